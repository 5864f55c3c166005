import numpy as np
import pytest
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

from earmark import vq
from earmark.core.errors import ConvergenceWarning, DataError, OptionError
from tests.blobs import blobs

STARTS = ["k-means++", "random", "divisive", "agglomerative"]


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize(("count", "width", "size"), [(200, 1, 3), (1001, 13, 7), (15_000, 39, 70)])
def test_equals_scikit_learn_from_the_same_start(count, width, size, tol):
    rows = blobs(count, width)[0]
    weights = None if tol else np.random.default_rng(0).random(count)
    ours, theirs = (
        kind(size, init=rows[:size], tol=tol, max_iter=40).fit(rows, sample_weight=weights)
        for kind in (vq.KMeans, cluster.KMeans)
    )
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(ours.transform(rows[:50]), theirs.transform(rows[:50]), atol=1e-6)
    assert (ours.inertia_, ours.score(rows)) == pytest.approx((theirs.inertia_, theirs.score(rows)))


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_equals_scikit_learn_from_the_same_seed(init):
    rows = blobs(500, 4)[0]
    ours, theirs = (
        kind(9, init=init, n_init=3, random_state=5).fit(rows) for kind in (vq.KMeans, cluster.KMeans)
    )
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


@pytest.mark.parametrize(
    "init", [*STARTS, lambda X, size, random_state: X[random_state.choice(len(X), size)]]
)
def test_every_start_finds_clear_clusters(init):
    rows, truth = blobs(600, 6, spread=8, dtype=np.float32)
    model = vq.KMeans(4, init=init, random_state=0).fit(rows)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert model.converged_ and model.cluster_centers_.dtype == np.float32


@pytest.mark.parametrize("init", STARTS)
@pytest.mark.parametrize(
    "distance", ["euclidean", vq.WeightedEuclidean([1, 2, 3, 4, 5]), "cosine", "taxicab", "hamming"]
)
def test_distortion_never_rises_and_ends_at_the_centroids(distance, init):
    rows = blobs(400, 5)[0].round()
    model = vq.KMeans(6, init=init, n_init=1, distance=distance, tol=0, random_state=0).fit(rows)
    assert model.converged_ and (np.diff([*model.objectives_, model.inertia_]) <= 1e-9).all()
    for code, codeword in enumerate(model.cluster_centers_):
        np.testing.assert_allclose(codeword, vq.centroid(rows[model.labels_ == code], distance), atol=1e-12)


def test_cosine_with_a_row_of_zeros():
    rows = blobs(300, 4)[0]
    model = vq.KMeans(5, init=3 * rows[:5], distance="cosine", tol=0)
    codewords, objectives = model.fit(rows).cluster_centers_, model.objectives_
    model.fit(np.vstack([rows, np.zeros(4)]))
    np.testing.assert_allclose(model.cluster_centers_, codewords)
    np.testing.assert_allclose(model.objectives_[:5], objectives[:5] + 1)


def test_a_function_as_the_distance():
    rows = blobs(300, 3)[0]
    own = vq.KMeans(5, distance=lambda rows, codeword: ((rows - codeword) ** 2).sum(axis=1), random_state=0)
    np.testing.assert_allclose(
        own.fit(rows).cluster_centers_, vq.KMeans(5, random_state=0).fit(rows).cluster_centers_
    )


def test_stopping_rules():
    rows = blobs(3000, 8)[0]

    def fit(**rule):
        return vq.KMeans(12, init=rows[:12], tol=0, **rule).fit(rows)

    whole = fit()
    assert whole.converged_ and whole.objectives_[-1] == pytest.approx(whole.inertia_)
    capped = fit(max_iter=3)
    assert (capped.n_iter_, capped.converged_) == (3, False)
    gains = 1 - whole.objectives_[1:] / whole.objectives_[:-1]
    assert fit(min_gain=0.005).n_iter_ == np.argmax(gains < 0.005) + 2 < whole.n_iter_
    assert fit(target_distortion=whole.objectives_[4] / 3000 + 1e-9).n_iter_ == 5
    assert fit(target_distortion=1e-9).n_iter_ == whole.n_iter_


@pytest.mark.parametrize("distance", ["euclidean", "taxicab"])
def test_empty_cells_are_refilled(distance):
    rows = blobs(300, 2)[0]
    start = np.vstack([rows[:2], rows[:1], [[99, 99]]])
    model = vq.KMeans(4, init=start, distance=distance).fit(rows)
    assert np.bincount(model.labels_, minlength=4).all() and (np.diff(model.objectives_) <= 0).all()
    if distance == "euclidean":
        assert model.inertia_ == pytest.approx(cluster.KMeans(4, init=start).fit(rows).inertia_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "model",
    [*(vq.KMeans(5, init=init, tol=0) for init in STARTS), vq.LBG(5), vq.TreeVQ(5), vq.DivisiveClustering(5)],
    ids=repr,
)
def test_two_distinct_points(model, dtype):
    rows = np.tile(np.array([[0.1, 0.7], [2.3, -1.9]], dtype), (5000, 1))
    with pytest.warns(ConvergenceWarning, match="2 distinct clusters"):
        model.fit(rows)
    assert model.converged_ and model.inertia_ < 1e-15


def test_float32_near_ten_thousand():
    rows = (blobs(5000, 6, spread=3)[0] + 10_000).astype(np.float32)
    single, double = (vq.KMeans(4, random_state=0).fit(each) for each in (rows, rows.astype(np.float64)))
    np.testing.assert_allclose(single.cluster_centers_, double.cluster_centers_, atol=2e-3)
    assert single.inertia_ == pytest.approx(double.inertia_, rel=1e-5)


def test_a_rare_distant_cluster_is_found_in_a_large_table():
    rows = blobs(300_000, 2, spread=10, dtype=np.float32)[0]
    rows[123_456:123_459] += 5000
    for seed in range(4):
        labels = vq.KMeans(5, random_state=seed).fit(rows).labels_
        assert np.count_nonzero(labels == labels[123_456]) == 3


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_clusters": 0},
        {"init": "best"},
        {"n_init": 0},
        {"tol": -1},
        {"max_iter": 0},
        {"min_gain": -1},
        {"random_state": "1"},
        {"n_jobs": 0},
    ],
)
def test_bad_options_are_named(arguments):
    with pytest.raises(OptionError, match=next(iter(arguments))):
        vq.KMeans(**arguments).fit(blobs(20, 2)[0])


def test_a_start_of_the_wrong_shape():
    with pytest.raises(DataError, match=r"init must have the shape \(3, 2\)"):
        vq.KMeans(3, init=np.eye(3)).fit(blobs(20, 2)[0])


@pytest.mark.parametrize("width", [2, 12, 39])
def test_choosing_the_number_of_clusters(width):
    rows = blobs(900, width, centres=4, spread=40 / width**0.5)[0]
    sets = np.split(rows, 3)
    found = vq.choose_clusters([1, 2, 4, 8, 16, 32], *sets)
    assert found.size == found.model.n_clusters == 4
    assert (np.diff(found.training) < 0).all() and found.evaluation[-1] > found.training[-1]
    assert found.test == pytest.approx(found.model.codebook_.distortion(sets[2]))
