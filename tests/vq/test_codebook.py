import numpy as np
import pytest
from scipy.spatial.distance import cdist

from earmark import vq
from earmark.core.errors import DataError, EarmarkError, ModelError
from tests.blobs import blobs


def chebyshev(rows, codeword):
    return np.abs(rows - codeword).max(axis=1)


def distances(width):
    mixing = np.random.default_rng(0).normal(size=(width, 2 * width))
    inverse, weights = mixing @ mixing.T, np.linspace(0.5, 2, width)
    return [
        ("euclidean", {"metric": "euclidean"}),
        (vq.WeightedEuclidean(weights), {"metric": "euclidean", "w": weights}),
        (vq.WeightedEuclidean(inverse), {"metric": "mahalanobis", "VI": inverse}),
        ("cosine", {"metric": "cosine"}),
        ("taxicab", {"metric": "cityblock"}),
        ("hamming", {"metric": "hamming"}),
        (chebyshev, {"metric": "chebyshev"}),
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("count", "width", "size"), [(1, 1, 1), (300, 2, 3), (129, 16, 5), (257, 39, 70)])
def test_distances_and_codes_equal_scipy(dtype, count, width, size):
    table = blobs(count + size, width)[0].round().astype(dtype) + 0.5
    rows, codewords = table[:count], table[count:]
    for distance, theirs in distances(width):
        expected = cdist(rows, codewords, **theirs)
        np.testing.assert_allclose(vq.pairwise_distances(rows, codewords, distance), expected, 1e-5, 1e-5)
        codebook = vq.Codebook(codewords, distance)
        codes, distortions = codebook.nearest(rows)
        np.testing.assert_allclose(expected[np.arange(count), codes], expected.min(axis=1), 1e-5, 1e-5)
        power = 2 if theirs["metric"] in ("euclidean", "mahalanobis") else 1
        np.testing.assert_allclose(distortions, expected.min(axis=1) ** power, 1e-4, 1e-5)


def test_ties_go_to_the_first_codeword():
    bits = np.random.default_rng(0).integers(2, size=(530, 6)).astype(np.float32)
    np.testing.assert_array_equal(vq.Codebook(bits[:30]).encode(bits), cdist(bits, bits[:30]).argmin(axis=1))


def test_float32_finds_the_nearest_among_groups_that_are_far_apart():
    rows = blobs(2000, 5)[0]
    rows = (rows + 10_000 * (np.arange(2000) % 3)[:, None]).astype(np.float32)
    np.testing.assert_array_equal(vq.Codebook(rows[:40]).encode(rows), cdist(rows, rows[:40]).argmin(axis=1))


def test_cosine_of_zero_is_one():
    found = vq.pairwise_distances([[0, 0], [3, 0]], [[0, 0], [1, 0], [-1, 0]], "cosine")
    np.testing.assert_allclose(found, [[1, 1, 1], [1, 0, 2]])


def test_centroids():
    rows = np.array([[0, 3], [0, 4], [3, 4], [9, 0]])
    np.testing.assert_allclose(vq.centroid(rows), [3, 2.75])
    np.testing.assert_allclose(vq.centroid(rows, vq.WeightedEuclidean([1, 9])), [3, 2.75])
    np.testing.assert_allclose(vq.centroid(rows, "cosine"), np.array([1.6, 2.8]) / np.hypot(1.6, 2.8))
    np.testing.assert_allclose(vq.centroid(rows, "taxicab"), [1.5, 3.5])
    np.testing.assert_allclose(vq.centroid(rows, "hamming"), [0, 4])
    for distance in ("taxicab", "hamming"):
        np.testing.assert_allclose(vq.centroid(rows, distance, [1, 1, 1, 4]), [9, 0])
    midrange = vq.CustomDistance(chebyshev, lambda rows, _: (rows.min(axis=0) + rows.max(axis=0)) / 2)
    np.testing.assert_allclose(vq.centroid(rows, midrange), [4.5, 2])


def test_coding():
    codebook = vq.Codebook([[0, 0], [0, 4], [4, 0], [4, 4]])
    rows = [[1, 0], [4, 6]]
    np.testing.assert_array_equal(codebook.decode(codebook.encode(rows)), [[0, 0], [4, 4]])
    assert (codebook.distortion(rows), codebook.distortion(rows, [2, 1])) == (2.5, 2)
    assert (codebook.bits, codebook.bits_per_parameter) == (2, 1)
    assert codebook.decode(codebook.encode(np.empty((0, 2)))).shape == (0, 2)
    for codes in ([4], [-1], [0.5]):
        with pytest.raises(DataError, match="from 0 to 3"):
            codebook.decode(codes)


@pytest.mark.parametrize("distance", [distance for distance, _ in distances(2)])
def test_bad_rows_are_refused(distance):
    codebook = vq.Codebook(blobs(5, 2)[0], distance)
    for rows, cause in [([[0, np.nan]], "NaN"), ([[np.inf, 0]], "infinity"), ([[1, 2, 3]], "3 features")]:
        with pytest.raises(DataError, match=cause):
            codebook.encode(rows)


def test_bad_distances_are_refused():
    for weights in ([1, -1], [[1, 2], [2, 1]], [1, 1, 1]):
        with pytest.raises(DataError, match="weigh"):
            vq.pairwise_distances(np.eye(2), np.eye(2), vq.WeightedEuclidean(weights))
    for distance in ("nearness", lambda rows, codeword: 1.0):
        with pytest.raises(EarmarkError, match="distance"):
            vq.pairwise_distances(np.eye(2), np.eye(2), distance)


def test_saving(tmp_path):
    rows = blobs(50, 3)[0]
    for distance, _ in distances(3)[:-1]:
        codebook = vq.Codebook(rows[:6], distance)
        codebook.save(tmp_path / "codebook")
        np.testing.assert_array_equal(
            vq.Codebook.load(tmp_path / "codebook").nearest(rows), codebook.nearest(rows)
        )
    with pytest.raises(ModelError, match="no code"):
        vq.Codebook(rows, chebyshev).save(tmp_path / "codebook")


@pytest.mark.parametrize(("count", "width", "size"), [(50, 3, 2), (50, 131, 7), (3000, 20, 9)])
def test_each_search_finds_the_first_nearest_and_refuses_bad_values(count, width, size):
    rows = np.random.default_rng(0).integers(3, size=(count, width)).astype(np.float32)
    codebook = vq.Codebook(rows[:size])
    squares = np.square(rows[:, None] - rows[:size]).sum(axis=2)
    np.testing.assert_array_equal(codebook.encode(rows), squares.argmin(axis=1))
    for value, cause in [
        (np.nan, "NaN, in column 2"),
        (-np.inf, "infinity, in column 2"),
        (1e30, "too large"),
    ]:
        rows[-1, 2] = value
        with pytest.raises(DataError, match=cause):
            codebook.encode(rows)
