"""Gaussians, mixtures and classifiers beside scikit-learn, from the same start."""

from functools import partial

import numpy as np
from scipy import special, stats
from sklearn import discriminant_analysis, mixture, naive_bayes

from benchmarks.harness import options
from benchmarks.tables import Comparison, describe, overlapping, real_mfccs, scaling, start_rows
from earmark import gmm


def same_start(table, size, kind, steps=10):
    """Weights, means and precisions are all given, so that neither side runs K-means."""
    precisions = 1 / table[:5000].var(axis=0)
    shaped = {
        "diag": np.tile(precisions, (size, 1)),
        "spherical": np.full(size, precisions.mean()),
        "tied": np.diag(precisions),
        "full": np.tile(np.diag(precisions), (size, 1, 1)),
    }
    return {
        "n_components": size,
        "covariance_type": kind,
        "weights_init": np.full(size, 1 / size, table.dtype),
        "means_init": start_rows(table, size),
        "precisions_init": shaped[kind],
        "max_iter": steps,
        "tol": 0,
    }


def compare_fit(results, table, size, kind, target=1, steps=10, methods=()):
    arguments = same_start(table, size, kind, steps)
    if kind == "full" and table is real_mfccs():
        arguments["reg_covar"] = 1e-3  # with less, scikit-learn fails in float32 on digital silence
    ours, theirs = gmm.GaussianMixture(**arguments, n_jobs=1), mixture.GaussianMixture(**arguments)
    work = f"{size} {kind}, {describe(table)}"
    results.add(
        f"GaussianMixture fit, {steps} steps, {work}",
        partial(ours.fit, table),
        {"scikit-learn": partial(theirs.fit, table)},
        target,
    )
    for method in methods:
        if results.options.wants(name := f"GaussianMixture {method}, {work}"):
            models = [each if hasattr(each, "means_") else each.fit(table[:5000]) for each in (ours, theirs)]
            own, peer = (partial(getattr(each, method), table) for each in models)
            results.add(name, own, {"scikit-learn": peer}, target if method == "score_samples" else 1)


def mixtures(results):
    main, scoring = overlapping(200_000, 39), ["score_samples"]
    compare_fit(results, main, 64, "diag", 12, methods=[*scoring, "predict", "predict_proba"])
    compare_fit(results, main, 16, "full", 4, steps=5, methods=scoring)
    if real_mfccs() is not None:
        compare_fit(results, real_mfccs(), 64, "diag", 12, methods=scoring)
        compare_fit(results, real_mfccs(), 16, "full", 4, steps=5)
    compare_fit(results, overlapping(2_000_000, 39), 16, "diag", steps=2)
    for kind in ("diag", "full", "tied", "spherical"):
        compare_fit(results, overlapping(2_000, 39), 8, kind, methods=scoring)
        compare_fit(results, overlapping(20_001, 2), 3, kind)
        compare_fit(results, overlapping(10_001, 128), 5, kind, steps=5)
        compare_fit(results, overlapping(20_001, 17, np.float64), 13, kind, steps=5)
    compare_fit(results, np.asfortranarray(overlapping(20_001, 39)), 13, "diag")
    compare_fit(results, overlapping(100, 2, np.float64), 2, "full", methods=scoring)
    compare_fit(results, overlapping(20_001, 39), 1, "full", steps=2, methods=scoring)


def other_uses(results):
    table = overlapping(20_001, 39)
    training, unseen = table[:10_000], table[10_000:]
    settings = {"covariance_type": "diag", "random_state": 0}
    ours, theirs = gmm.GaussianMixture(16, **settings, n_jobs=1), mixture.GaussianMixture(16, **settings)

    def add(name, own, peer, peer_name="scikit-learn"):
        results.add(name, own, {peer_name: peer})

    add(
        "GaussianMixture fit with the default start, 16 diag, 20,001 x 39",
        partial(ours.fit, table),
        partial(theirs.fit, table),
    )
    ours.fit(training), theirs.fit(training)
    add(
        "GaussianMixture score_samples, 16 diag, 1 x 39",
        partial(ours.score_samples, table[:1]),
        partial(theirs.score_samples, table[:1]),
    )
    add("GaussianMixture bic, 16 diag, 20,001 x 39", partial(ours.bic, table), partial(theirs.bic, table))
    add(
        "GaussianMixture sample, 16 diag, 20,000 x 39",
        partial(ours.sample, 20_000),
        partial(theirs.sample, 20_000),
    )
    add(
        "adapt, 16 diag, 20,001 x 39",
        lambda: gmm.adapt(ours.mixture_, table, n_jobs=1),
        lambda: theirs.predict_proba(table).T @ table,
        "scikit-learn's E step",
    )
    add(
        "choose_components, 4 sizes, 10,000 x 39",
        lambda: gmm.choose_components([2, 4, 8, 16], training, unseen, estimator=ours),
        lambda: [
            mixture.GaussianMixture(size, **settings).fit(training).score(unseen) for size in (2, 4, 8, 16)
        ],
    )
    add(
        "IndependentMixtures fit, 4 components, 20,001 x 8",
        lambda: gmm.IndependentMixtures(4, random_state=0, n_jobs=1).fit(table[:, :8]),
        lambda: [mixture.GaussianMixture(4, **settings).fit(table[:, [column]]) for column in range(8)],
    )
    add(
        "Gaussian fit and score_samples, 20,001 x 39",
        lambda: gmm.Gaussian(n_jobs=1).fit(table).score_samples(table),
        lambda: stats.multivariate_normal(*stats.multivariate_normal.fit(table)).logpdf(table),
        "SciPy",
    )
    add(
        "Moments.of, full, 20,001 x 39",
        partial(gmm.Moments.of, table, full=True),
        partial(np.cov, table.T),
        "NumPy",
    )
    classes = np.arange(len(table)) % 10
    add(
        "lda from the rows, 10 classes, 20,001 x 39",
        lambda: gmm.lda(gmm.Moments.of(table, classes, 10, full=True)),
        partial(discriminant_analysis.LinearDiscriminantAnalysis("eigen").fit, table, classes),
    )
    add(
        "accumulate and update, 16 diag, 20,001 x 39",
        lambda: gmm.update(ours.mixture_, gmm.accumulate(ours.mixture_, table).moments, floor=1e-6),
        lambda: theirs.predict_proba(table).T @ table,
        "scikit-learn's E step",
    )
    add(
        "IndependentMixtures score_samples, 4 components, 20,001 x 8",
        partial(
            gmm.IndependentMixtures(4, random_state=0, n_jobs=1).fit(table[:500, :8]).score_samples,
            table[:, :8],
        ),
        partial(
            score_columns,
            [mixture.GaussianMixture(4, **settings).fit(table[:500, [column]]) for column in range(8)],
            table,
        ),
    )


def score_columns(models, table):
    return sum(model.score_samples(table[:, [column]]) for column, model in enumerate(models))


def decisions(results):
    for classes in (5, 100):
        scores = overlapping(20_001, classes, np.float64)
        priors = np.arange(1, classes + 1)
        log_priors = np.log(priors / priors.sum())
        for function, peer in [
            (gmm.posteriors, lambda joint: special.softmax(joint, 1)),
            (gmm.log_posteriors, lambda joint: special.log_softmax(joint, 1)),
            (gmm.error_probability, lambda joint: 1 - special.softmax(joint, 1).max(axis=1)),
            (gmm.decide, lambda joint: joint.argmax(axis=1)),
        ]:
            results.add(
                f"{function.__name__}, 20,001 x {classes}",
                partial(function, scores, priors),
                {"SciPy and NumPy": lambda peer=peer, s=scores, p=log_priors: peer(s + p)},
            )


def classifiers(results, table, count):
    classes = np.arange(len(table)) % count
    for name, own, peer in [
        (
            "LDA",
            gmm.LinearDiscriminantAnalysis(n_jobs=1),
            discriminant_analysis.LinearDiscriminantAnalysis("eigen"),
        ),
        (
            "GaussianClassifier full",
            gmm.GaussianClassifier(n_jobs=1),
            discriminant_analysis.QuadraticDiscriminantAnalysis(),
        ),
        ("GaussianClassifier diag", gmm.GaussianClassifier("diag", n_jobs=1), naive_bayes.GaussianNB()),
    ]:
        work = f"{count} classes, {describe(table)}"
        fits = [partial(each.fit, table, classes) for each in (own, peer)]
        results.add(f"{name} fit, {work}", fits[0], {"scikit-learn": fits[1]})
        for method in ("predict", "predict_proba", "transform")[: 3 if name == "LDA" else 2]:
            if results.options.wants(row := f"{name} {method}, {work}"):
                ours, theirs = (partial(getattr(fit(), method), table) for fit in fits)
                results.add(row, ours, {"scikit-learn": theirs})


def fit_on(arguments, table, jobs):
    gmm.GaussianMixture(**arguments, n_jobs=jobs).fit(table)


def main():
    chosen = options(__doc__)
    results = Comparison("mixtures", chosen)
    mixtures(results)
    other_uses(results)
    decisions(results)
    classifiers(results, overlapping(20_001, 39), 10)
    classifiers(results, overlapping(20_001, 39), 100)
    classifiers(results, overlapping(100, 2, np.float64), 3)
    results.finish()
    table, fits, memory = overlapping(200_000, 39), {}, {}
    for size, kind, steps in [(64, "diag", 10), (16, "full", 3)]:
        fits[f"GaussianMixture fit, {size} {kind}"] = partial(
            fit_on, same_start(table, size, kind, steps), table
        )
        model = f"gmm.GaussianMixture({size}, covariance_type='{kind}', init_params='k-means++', max_iter=1)"
        memory[f"GaussianMixture fit and score, {size} {kind}"] = f"{model}.fit(X).score(X)"
    scaling("mixtures-scaling", chosen, fits, memory)


if __name__ == "__main__":
    main()
