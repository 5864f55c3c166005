import numpy as np
import pytest
from scipy import special, stats
from sklearn import covariance, discriminant_analysis, naive_bayes

from earmark import gmm
from earmark.core.errors import DataError, OptionError
from tests.blobs import blobs


def test_the_bayes_decision():
    scores = np.log([[0.2, 0.1], [0.1, 0.4]]) - 5000
    np.testing.assert_allclose(gmm.posteriors(scores), [[2 / 3, 1 / 3], [0.2, 0.8]])
    np.testing.assert_allclose(gmm.posteriors(scores[0], [1, 3]), [0.4, 0.6])
    np.testing.assert_allclose(gmm.log_discriminants(scores, [1, 3]), scores + np.log([0.25, 0.75]))
    np.testing.assert_allclose(gmm.log_likelihood_ratio(scores), np.log([2, 0.25]))
    np.testing.assert_allclose(gmm.error_probability(scores), [1 / 3, 0.2])
    assert gmm.decide(scores).tolist() == [0, 1] and gmm.decide(scores, [1, 3]).tolist() == [1, 1]


def test_priors():
    assert gmm.class_priors("equal", [1, 3]).tolist() == [0.5, 0.5]
    assert gmm.class_priors("counted", [1, 3]).tolist() == [0.25, 0.75]
    np.testing.assert_allclose(
        gmm.posteriors([[-np.inf, -np.inf], [0, -np.inf]], [1, 3]), [[0.25, 0.75], [1, 0]]
    )
    for priors in ("fair", [1], [1, -1], [0, 0]):
        with pytest.raises(OptionError, match="priors"):
            gmm.class_priors(priors, [1, 3])


@pytest.mark.parametrize("shape", [(3,), (0, 3), (131, 1), (131, 101), (5, 27, 9)])
def test_decisions_equal_their_definitions(shape):
    scores = np.random.default_rng(0).normal(-900, 400, shape)
    priors = np.arange(shape[-1]) + (shape[-1] == 1)
    joint = gmm.log_discriminants(scores, priors)
    np.testing.assert_array_equal(gmm.decide(scores, priors), joint.argmax(axis=-1))
    np.testing.assert_allclose(gmm.posteriors(scores, priors), special.softmax(joint, -1), atol=1e-12)
    np.testing.assert_allclose(gmm.log_posteriors(scores, priors), special.log_softmax(joint, -1), atol=1e-12)


@pytest.mark.parametrize("function", [gmm.decide, gmm.posteriors, gmm.log_posteriors, gmm.log_discriminants])
@pytest.mark.parametrize("scores", [1.0, [[0, 1], [0, np.nan]], [0, np.inf]])
def test_bad_log_likelihoods_are_refused(function, scores):
    with pytest.raises(DataError, match="log-likelihoods"):
        function(scores)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [gmm.GaussianClassifier, gmm.LinearDiscriminantAnalysis])
def test_far_and_impossible_classes(kind, dtype):
    classes = np.arange(300) % 3
    rows = (np.random.default_rng(0).normal(size=(300, 2)) + 100 * classes[:, None]).astype(dtype)
    model = kind(priors=[0, 1, 3]).fit(rows, classes)
    np.testing.assert_array_equal(model.predict(rows), np.maximum(classes, 1))
    logs = model.predict_log_proba(rows)
    assert np.isneginf(logs[:, 0]).all() and logs[:, 1:].min() < -1000
    np.testing.assert_allclose(logs, special.log_softmax(model.decision_function(rows), 1), 1e-5, 1e-6)
    with pytest.raises(DataError, match="NaN, in column 1"):
        model.predict(np.array([[0, np.nan]], dtype))


def test_the_bayes_error_of_two_gaussians():
    rows = gmm.Mixture([0.5, 0.5], [[-1], [1]], [[1], [1]]).sample(50_000, 0)[0]
    assert gmm.error_probability(stats.norm([-1, 1]).logpdf(rows)).mean() == pytest.approx(
        stats.norm.cdf(-1), abs=0.003
    )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("priors", [None, "equal"])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (gmm.LinearDiscriminantAnalysis(), discriminant_analysis.LinearDiscriminantAnalysis("eigen")),
        (gmm.GaussianClassifier("tied"), discriminant_analysis.LinearDiscriminantAnalysis("lsqr")),
        (gmm.GaussianClassifier("full"), discriminant_analysis.QuadraticDiscriminantAnalysis()),
        (gmm.GaussianClassifier("diag"), naive_bayes.GaussianNB()),
    ],
)
def test_equals_scikit_learn(ours, theirs, classes, priors):
    rows = blobs(1200, 6, classes)[0]
    names = np.array(list("dcba"))[np.argsort(np.argsort(rows[:, 0] + rows[:, 1])) % 600 * classes // 600]
    ours.set_params(priors=priors).fit(rows, names)
    theirs.set_params(priors=priors and np.full(classes, 1 / classes)).fit(rows, names)
    np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), atol=1e-6)
    np.testing.assert_array_equal(ours.predict(rows), theirs.predict(rows))


def test_the_projection_equals_scikit_learns():
    rows, labels = blobs(600, 8)
    ours = gmm.LinearDiscriminantAnalysis(n_components=2).fit(rows, labels)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis("eigen", n_components=2).fit(rows, labels)
    np.testing.assert_allclose(
        np.abs(ours.transform(rows)), np.abs(theirs.transform(rows - rows.mean(axis=0))), atol=1e-9
    )
    np.testing.assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    np.testing.assert_allclose(rows @ ours.coef_.T + ours.intercept_, ours.decision_function(rows), atol=1e-9)
    with pytest.raises(OptionError, match="n_components"):
        ours.set_params(n_components=4).fit(rows, labels)


def test_shrinkage():
    rows = stats.zscore(blobs(40, 9)[0])
    moments = gmm.Moments.of(rows, full=True)
    np.testing.assert_allclose(
        gmm.shared_covariance(moments, 0.3), covariance.shrunk_covariance(rows.T @ rows / 40, 0.3)
    )
    np.testing.assert_allclose(gmm.shared_covariance(moments, "auto"), covariance.oas(rows)[0])


@pytest.mark.parametrize(
    "model",
    [
        gmm.LinearDiscriminantAnalysis(shrinkage="auto"),
        gmm.GaussianClassifier("tied", shrinkage=0.5),
        gmm.GaussianClassifier(shrinkage="auto"),
    ],
)
def test_fewer_rows_than_columns_in_any_units(model):
    rows, labels = blobs(260, 100)
    rows = np.column_stack([rows * np.logspace(-4, 4, 100), np.ones(260)]).astype(np.float32)
    assert model.fit(rows[:60], labels[:60]).score(rows[60:], labels[60:]) > 0.97


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_class_with_one_row(kind):
    rows, labels = blobs(101, 3, centres=1)
    rows[0], labels[0] = 20, 1
    assert gmm.GaussianClassifier(kind).fit(rows, labels).score(rows, labels) == 1
