"""Vector quantisation and clustering."""

from earmark.core.lazy import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "agglomerative": ["AgglomerativeClustering"],
        "codebook": ["Codebook"],
        "distances": ["CustomDistance", "WeightedEuclidean", "centroid", "pairwise_distances"],
        "divisive": ["LBG", "DivisiveClustering", "TreeVQ"],
        "hierarchy": ["Hierarchy", "agglomerate"],
        "kmeans": ["KMeans"],
        "pruning": ["merge_cells", "prune_cells"],
        "selection": ["SizeSelection", "choose_clusters"],
        "tree": ["TreeCodebook"],
    },
)
