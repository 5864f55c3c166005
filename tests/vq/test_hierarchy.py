import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

from earmark import vq
from earmark.core.errors import DataError, OptionError
from tests.blobs import blobs


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward"])
def test_equals_scipy_and_scikit_learn(linkage):
    rows = blobs(300, 5)[0]
    np.testing.assert_allclose(vq.agglomerate(rows, linkage).merges, hierarchy.linkage(rows, linkage))
    metric = "euclidean" if linkage == "ward" else "manhattan"
    for cut in ({"n_clusters": 6}, {"n_clusters": None, "distance_threshold": 3.0}):
        ours, theirs = (
            kind(linkage=linkage, metric=metric, compute_distances=True, **cut).fit(rows)
            for kind in (vq.AgglomerativeClustering, cluster.AgglomerativeClustering)
        )
        assert (
            adjusted_rand_score(ours.labels_, theirs.labels_) == 1 and ours.n_clusters_ == theirs.n_clusters_
        )
        np.testing.assert_allclose(ours.distances_, theirs.distances_)


def test_heights_cuts_and_dendrogram():
    tree = vq.agglomerate([[10.0], [0.0], [1.0], [4.0]], "single")
    assert tree.heights.tolist() == [1, 3, 6]
    assert [tree.cut(size).tolist() for size in (1, 2, 4)] == [[0, 0, 0, 0], [0, 1, 1, 1], [0, 1, 2, 3]]
    assert tree.cut(height=2).tolist() == [0, 1, 1, 2]
    assert tree.dendrogram()["leaves"] == [0, 3, 1, 2]


def test_from_seed_clusters():
    rows, truth = blobs(40_000, 4, spread=10, dtype=np.float32)
    for seeds in (30, rows[:50]):
        model = vq.AgglomerativeClustering(4, seeds=seeds, linkage="average", random_state=0).fit(rows)
        assert adjusted_rand_score(truth, model.labels_) == 1
    with pytest.raises(DataError, match="not 40,000: start from seed clusters"):
        vq.AgglomerativeClustering(4).fit(rows)


def test_refusals():
    with pytest.raises(OptionError, match="Euclidean"):
        vq.agglomerate(np.eye(3), "ward", "cosine")
    with pytest.raises(OptionError, match="exactly one"):
        vq.AgglomerativeClustering(2, distance_threshold=1).fit(np.eye(3))
    with pytest.raises(DataError, match="merges"):
        vq.Hierarchy(np.array([[0.0, 3, 1, 2], [1, 2, 2, 3]]))
