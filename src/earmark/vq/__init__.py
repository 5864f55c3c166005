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
        "selection": ["SizeSelection", "choose_clusters"],
        "splitting": ["merge_cells", "prune_cells"],
        "tree": ["TreeCodebook"],
    },
)
