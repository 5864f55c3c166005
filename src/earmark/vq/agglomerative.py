"""Agglomerative clustering, with scikit-learn's interface."""

from typing import Any, Self

import numpy as np

from earmark.core.errors import ModelError, OptionError
from earmark.core.rows import Rows
from earmark.core.table_estimator import TableEstimator
from earmark.io.model_file import Saveable
from earmark.vq.codebook import Codebook
from earmark.vq.hierarchy import Hierarchy, agglomerate, check_leaves
from earmark.vq.kmeans import KMeans

_SCIKIT_LEARN_NAMES = {"l2": "euclidean", "l1": "taxicab", "manhattan": "taxicab", "cityblock": "taxicab"}


class AgglomerativeClustering(TableEstimator, Saveable):
    """Join clusters until `n_clusters` are left or, if that is None, all are `distance_threshold` apart.

    The leaves are the rows, or `seeds`: codewords (K, D), or a number of K-means clusters to find first.
    Each seed counts as one point, and its rows follow it. `metric` is any of Earmark's distances. After
    `fit`, `hierarchy_` holds the whole tree, for other cuts and the dendrogram. `distances_` is always there,
    whatever `compute_distances` says.
    """

    estimator_type = "clusterer"

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = True,
        seeds: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.seeds = seeds
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise OptionError("exactly one of n_clusters and distance_threshold must be None")
        distance = (
            _SCIKIT_LEARN_NAMES.get(self.metric, self.metric) if isinstance(self.metric, str) else self.metric
        )
        rows = Rows(X)
        rows.require(2, "the least to join")
        if self.seeds is None:
            check_leaves(len(rows))
            leaf_of_row = np.arange(len(rows))
            leaves = rows.take(leaf_of_row)
        elif np.ndim(self.seeds) == 0:
            seeds = KMeans(self.seeds, distance=distance, random_state=self.random_state).fit(X)
            leaves, leaf_of_row = seeds.cluster_centers_, seeds.labels_
        else:
            codebook = Codebook(self.seeds, distance)
            leaves, leaf_of_row = codebook.codewords, rows.apply(codebook.encode)
        hierarchy = agglomerate(leaves, self.linkage, distance)
        clusters = hierarchy.cut(self.n_clusters, height=self.distance_threshold)
        self.hierarchy_, self.labels_, self.n_clusters_ = (
            hierarchy,
            clusters[leaf_of_row],
            int(clusters.max()) + 1,
        )
        self._record_columns(X, rows.width)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).labels_

    @property
    def children_(self) -> np.ndarray:
        return self.hierarchy_.children

    @property
    def distances_(self) -> np.ndarray:
        return self.hierarchy_.heights

    @property
    def n_leaves_(self) -> int:
        return self.hierarchy_.size

    def _check_loaded(self) -> None:
        if not isinstance(self.hierarchy_, Hierarchy):
            raise ModelError("it has no hierarchy")
