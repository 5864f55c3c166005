"""K-means, codebooks and clustering beside scikit-learn, faiss and SciPy, from the same start."""

from functools import partial

import faiss
import numpy as np
from scipy.cluster import hierarchy
from scipy.cluster.vq import vq as cluster_vq
from scipy.spatial.distance import cdist
from sklearn import cluster

from benchmarks.harness import options
from benchmarks.tables import Comparison, describe, overlapping, real_mfccs, scaling, start_rows
from earmark import vq


def faiss_kmeans(table, start, steps, spherical=False):
    model = faiss.Kmeans(
        table.shape[1],
        len(start),
        niter=steps,
        spherical=spherical,
        min_points_per_centroid=1,
        max_points_per_centroid=len(table),
    )
    model.train(table, init_centroids=start)


def compare_fit(results, table, size, target=1, steps=20, methods=()):
    start, work = start_rows(table, size), f"{size} codewords, {describe(table)}"
    ours = vq.KMeans(size, init=start, max_iter=steps, tol=0, n_jobs=1)
    theirs = cluster.KMeans(size, init=start, max_iter=steps, tol=0)
    peers = {"scikit-learn": partial(theirs.fit, table)}
    if table.dtype == np.float32:
        peers["faiss"] = partial(faiss_kmeans, table, start, steps)
    results.add(f"KMeans fit, {steps} steps, {work}", partial(ours.fit, table), peers, target)
    for method in methods:
        if results.options.wants(name := f"KMeans {method}, {work}"):
            own, peer = (partial(getattr(each.fit(table[:2000]), method), table) for each in (ours, theirs))
            search = {"faiss": partial(faiss.knn, table, start, 1)} if method == "predict" else {}
            results.add(name, own, {"scikit-learn": peer} | search)


def kmeans(results):
    compare_fit(results, overlapping(200_000, 39), 256, 2.5, methods=["predict", "score"])
    if real_mfccs() is not None:
        compare_fit(results, real_mfccs(), 256, 2.5)
    compare_fit(results, overlapping(2_000_000, 39), 64, steps=3)
    compare_fit(results, overlapping(2_000, 39), 16, methods=["predict"])
    compare_fit(results, overlapping(20_001, 39), 100, methods=["transform"])
    for width, size in [(2, 3), (2, 250), (13, 7), (128, 2), (128, 101)]:
        compare_fit(results, overlapping(20_001, width), size)
    compare_fit(results, overlapping(20_001, 17, np.float64), 37)
    compare_fit(results, np.asfortranarray(overlapping(20_001, 39)), 13)
    compare_fit(results, overlapping(100, 2, np.float64), 3, methods=["predict"])


def other_uses(results):
    table = overlapping(20_001, 39)
    start, small = start_rows(table, 64), table[:3000]
    their_default = {"scikit-learn": partial(cluster.KMeans(64, random_state=0).fit, table)}
    bisecting = {"scikit-learn, bisecting": partial(cluster.BisectingKMeans(64, random_state=0).fit, table)}
    for init in ("k-means++", "divisive", "agglomerative"):
        ours = vq.KMeans(64, init=init, random_state=0, n_jobs=1)
        results.add(
            f"KMeans fit to the end from {init}, 64 codewords, 20,001 x 39",
            partial(ours.fit, table),
            their_default,
        )
    results.add("LBG fit, 64 codewords, 20,001 x 39", partial(vq.LBG(64, n_jobs=1).fit, table), their_default)
    for kind in (vq.TreeVQ, vq.DivisiveClustering):
        results.add(
            f"{kind.__name__} fit, 64 codewords, 20,001 x 39",
            partial(kind(64, n_jobs=1).fit, table),
            bisecting,
        )
    tree, their_tree = (
        vq.TreeVQ(256, n_jobs=1).fit(small),
        cluster.BisectingKMeans(256, random_state=0).fit(small),
    )
    results.add(
        "TreeVQ predict, 256 codewords, 20,001 x 39",
        partial(tree.predict, table),
        {"scikit-learn, bisecting": partial(their_tree.predict, table)},
    )
    results.add(
        "KMeans fit, cosine, 20 steps, 64 codewords, 20,001 x 39",
        partial(vq.KMeans(64, init=start, max_iter=20, tol=0, distance="cosine", n_jobs=1).fit, table),
        {"faiss": partial(faiss_kmeans, table, start, 20, spherical=True)},
    )

    def median_step():
        codes = cdist(table, start, "cityblock").argmin(axis=1)
        return [np.median(table[codes == code], axis=0) for code in range(64)]

    results.add(
        "KMeans fit, taxicab, 1 step, 64 codewords, 20,001 x 39",
        partial(vq.KMeans(64, init=start, max_iter=1, tol=0, distance="taxicab", n_jobs=1).fit, table),
        {"SciPy and NumPy": median_step},
    )
    weights = np.linspace(1, 2, 39)
    for name, distance, theirs in [
        ("euclidean", "euclidean", {}),
        ("weighted", vq.WeightedEuclidean(weights), {"w": weights}),
        ("cosine", "cosine", {"metric": "cosine"}),
        ("taxicab", "taxicab", {"metric": "cityblock"}),
        ("hamming", "hamming", {"metric": "hamming"}),
    ]:
        results.add(
            f"pairwise_distances, {name}, 64 codewords, 20,001 x 39",
            partial(vq.pairwise_distances, table, start, distance),
            {"SciPy": partial(cdist, table, start, **theirs)},
        )
    for link in ("ward", "single"):
        results.add(
            f"AgglomerativeClustering fit, {link}, 3,000 x 39",
            partial(vq.AgglomerativeClustering(8, linkage=link).fit, small),
            {
                "scikit-learn": partial(cluster.AgglomerativeClustering(8, linkage=link).fit, small),
                "SciPy": partial(hierarchy.linkage, small, link),
            },
        )
    results.add(
        "choose_clusters, 4 sizes, 3,000 x 39",
        lambda: vq.choose_clusters(
            [4, 8, 16, 32], small, table, estimator=vq.KMeans(random_state=0, n_jobs=1)
        ),
        {
            "scikit-learn": lambda: [
                cluster.KMeans(size, random_state=0).fit(small).score(table) for size in (4, 8, 16, 32)
            ]
        },
    )


def codebooks(results):
    table = overlapping(20_001, 39)
    codebook = vq.Codebook(start_rows(table, 64))
    codes, merges = codebook.encode(table), hierarchy.linkage(table[:1000], "ward")

    def count_cells():
        return np.bincount(cluster_vq(table, codebook.codewords)[0])

    for name, ours, peer, theirs in [
        (
            "Codebook encode, 64 codewords",
            partial(codebook.encode, table),
            "faiss",
            partial(faiss.knn, table, codebook.codewords, 1),
        ),
        (
            "Codebook decode, 64 codewords",
            partial(codebook.decode, codes),
            "NumPy",
            lambda: codebook.codewords[codes],
        ),
        (
            "prune_cells, none to drop, 64 codewords",
            partial(vq.prune_cells, codebook, table, 1),
            "SciPy's count",
            count_cells,
        ),
        (
            "merge_cells, none to join, 64 codewords",
            partial(vq.merge_cells, codebook, table, 1),
            "SciPy's count",
            count_cells,
        ),
        ("centroid, euclidean", partial(vq.centroid, table), "NumPy", partial(table.mean, 0, np.float64)),
        ("centroid, taxicab", partial(vq.centroid, table, "taxicab"), "NumPy", partial(np.median, table, 0)),
    ]:
        results.add(f"{name}, 20,001 x 39", ours, {peer: theirs})
    results.add(
        "Hierarchy cut, 8 clusters of 1,000 leaves",
        partial(vq.Hierarchy(merges).cut, 8),
        {"SciPy": partial(hierarchy.fcluster, merges, 8, "maxclust")},
    )


def main():
    chosen = options(__doc__)
    results = Comparison("vq", chosen)
    kmeans(results)
    other_uses(results)
    codebooks(results)
    results.finish()
    table = overlapping(200_000, 39)
    settings = {"init": start_rows(table, 256), "max_iter": 20, "tol": 0}
    fits = {"KMeans fit, 256 codewords": lambda jobs: vq.KMeans(256, **settings, n_jobs=jobs).fit(table)}
    memory = {
        "KMeans fit, 256 codewords": "vq.KMeans(256, max_iter=4).fit(X)",
        "KMeans fit, taxicab": "vq.KMeans(2, max_iter=1, distance='taxicab').fit(X)",
        "LBG fit": "vq.LBG(4, max_iter=1).fit(X)",
        "TreeVQ fit": "vq.TreeVQ(32, max_iter=1).fit(X)",
    }
    scaling("vq-scaling", chosen, fits, memory)


if __name__ == "__main__":
    main()
