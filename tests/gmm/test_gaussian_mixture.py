import numpy as np
import pytest
from scipy import stats
from sklearn import mixture
from sklearn.metrics import adjusted_rand_score

from earmark import gmm
from earmark.core.errors import ConvergenceWarning, EarmarkError
from tests.blobs import blobs

TYPES = ["diag", "full", "tied", "spherical"]
STARTS = ["kmeans", "lbg", "k-means++", "random_from_data", "random"]
ATTRIBUTES = [
    "weights_",
    "means_",
    "covariances_",
    "precisions_",
    "precisions_cholesky_",
    "lower_bound_",
    "n_iter_",
]
pytestmark = pytest.mark.filterwarnings("error")


def test_the_worked_example():
    rows = np.array([[2.0], [1.0], [-1.0], [-2.0]])

    def after(steps):
        start = {"means_init": [[1], [-1]], "weights_init": "equal", "precisions_init": "unit"}
        return gmm.GaussianMixture(2, **start, reg_covar=0, tol=0, max_iter=steps).fit(rows)

    np.testing.assert_allclose(
        after(0).predict_proba(rows)[:, 0], [0.982014, 0.880797, 0.119203, 0.017986], atol=1e-6
    )
    first = after(1)
    found = first.weights_[0], first.means_[0, 0], first.covariances_[0, 0, 0]
    np.testing.assert_allclose(found, [0.5, 1.344825, 0.691447], atol=1e-6)
    np.testing.assert_allclose(4 * after(3).objectives_, [-7.158187, -6.461856, -5.724278], atol=1e-6)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-3), (np.float64, 1e-8)])
@pytest.mark.parametrize("start", ["given", "seed"])
def test_equals_scikit_learn(kind, dtype, tolerance, start):
    rows = blobs(1500, 7, dtype=dtype)[0]
    arguments = {"random_state": 3}
    if start == "given":
        precisions = {"diag": np.ones((5, 7)), "spherical": np.ones(5), "tied": np.eye(7) + 0.1}
        arguments = {
            "weights_init": np.arange(1, 6) / 15,
            "means_init": rows[:5],
            "precisions_init": precisions.get(kind, np.tile(np.eye(7) + 0.1, (5, 1, 1))),
        }
    ours = gmm.GaussianMixture(5, covariance_type=kind, **arguments).fit(rows)
    theirs = mixture.GaussianMixture(5, covariance_type=kind, **arguments).fit(rows.astype(np.float64))
    assert ours.converged_
    for name in ATTRIBUTES:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), tolerance, tolerance)
    for name in ("score_samples", "score", "predict_proba", "aic", "bic"):
        np.testing.assert_allclose(
            getattr(ours, name)(rows), getattr(theirs, name)(rows), tolerance, tolerance
        )
    assert (ours.predict(rows) == theirs.predict(rows)).mean() > 0.999


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("start", STARTS)
def test_the_objective_never_falls(kind, start):
    rows = blobs(600, 3, spread=2)[0]
    model = gmm.GaussianMixture(
        4, covariance_type=kind, init_params=start, tol=0, max_iter=15, random_state=0
    ).fit(rows)
    assert (np.diff([*model.objectives_, model.score(rows)]) > -1e-9).all()
    assert (model.n_iter_, model.converged_) == (15, False)


def test_starting_weights_and_variances():
    rows, truth = blobs(500, 2, centres=2, spread=30)
    own = gmm.GaussianMixture(2, covariance_type="diag", init_params="lbg", max_iter=0).fit(2 * rows)
    assert adjusted_rand_score(truth, own.predict(2 * rows)) == 1
    np.testing.assert_allclose(np.sort(own.weights_), np.sort(np.bincount(truth)) / 500)
    np.testing.assert_allclose(own.covariances_, 4, rtol=0.25)
    plain = own.set_params(weights_init="equal", precisions_init="unit").fit(2 * rows)
    assert (plain.weights_ == 0.5).all() and (plain.covariances_ == 1).all()


def test_stopping_rules_and_warm_start():
    rows = blobs(800, 4)[0]

    def model(**arguments):
        return gmm.GaussianMixture(4, means_init=rows[:4], **arguments)

    whole = model(tol=0, max_iter=30).fit(rows)
    gains = np.diff(whole.objectives_) / -whole.objectives_[1:]
    assert model(tol=0, min_gain=2e-4).fit(rows).n_iter_ == np.argmax(gains < 2e-4) + 2
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert not model(max_iter=2).fit(rows).converged_
    np.testing.assert_array_equal(
        model(tol=0, max_iter=15, warm_start=True).fit(rows).fit(rows).means_, whole.means_
    )


def test_restarts_keep_the_best():
    rows = blobs(400, 2, centres=8, spread=6)[0]
    fits = [
        gmm.GaussianMixture(8, init_params="random_from_data", n_init=count, random_state=0)
        for count in (1, 8)
    ]
    assert fits[0].fit(rows).lower_bound_ < fits[1].fit(rows).lower_bound_


@pytest.mark.parametrize("scale", [1e-40, 1, 1e40])
def test_weights_equal_repeats(scale):
    rows, repeats = blobs(300, 3, dtype=np.float32)[0], np.arange(300) % 4
    model = gmm.GaussianMixture(3, means_init=rows[:3])
    repeated = model.fit(rows.repeat(repeats, axis=0)).covariances_
    np.testing.assert_allclose(
        model.fit(rows, sample_weight=scale * repeats).covariances_, repeated, atol=1e-4
    )


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("offsets", [(10_000, 10_010), (-10_000, 10_000)])
def test_float32_near_ten_thousand(kind, offsets):
    rows = (np.random.default_rng(0).normal(size=(20_000, 3)) + np.resize(offsets, 20_000)[:, None]).astype(
        np.float32
    )
    model = gmm.GaussianMixture(2, covariance_type=kind, random_state=0).fit(rows)
    np.testing.assert_allclose(model.mixture_.variances, 1, atol=0.05)
    np.testing.assert_allclose(
        model.score_samples(rows), model.score_samples(rows.astype(np.float64)), atol=0.01
    )


@pytest.mark.parametrize("kind", TYPES)
def test_one_step_from_a_distant_start_gives_the_right_variance(kind):
    rows = np.random.default_rng(0).normal(10_000, size=(5000, 2)).astype(np.float32)
    start = {"means_init": [[0, 0]], "weights_init": "equal", "precisions_init": "unit"}
    model = gmm.GaussianMixture(covariance_type=kind, **start, max_iter=1, tol=0).fit(rows)
    np.testing.assert_allclose(model.mixture_.variances, 1, atol=0.05)


@pytest.mark.parametrize("kind", TYPES)
def test_tiny_units_give_the_same_clusters(kind):
    rows, truth = blobs(500, 6, spread=8, dtype=np.float32)
    model = gmm.GaussianMixture(4, covariance_type=kind, random_state=0)
    assert adjusted_rand_score(truth, model.fit_predict(rows * np.float32(1e-6))) == 1


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_and_repeated_columns(kind, dtype):
    rows, truth = blobs(3000, 6, spread=8)
    rows = np.column_stack([100 * rows, 100 * rows[:, 0], np.full(3000, 0.1)]).astype(dtype)
    model = gmm.GaussianMixture(4, covariance_type=kind, reg_covar=0, random_state=0).fit(rows)
    assert model.converged_ and adjusted_rand_score(truth, model.predict(rows)) == 1
    assert np.linalg.eigvalsh(model.mixture_.matrices).min() > 0


@pytest.mark.parametrize("kind", TYPES)
def test_the_floor_is_relative_to_the_data(kind):
    rows = blobs(500, 2, spread=10)[0]
    rows = 1000 * rows / rows.std(axis=0)
    model = gmm.GaussianMixture(4, covariance_type=kind, variance_floor=0.2, random_state=0).fit(rows)
    np.testing.assert_allclose(np.linalg.eigvalsh(model.mixture_.matrices), 0.2 * 1000**2)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("start", STARTS[:-1])
def test_two_distinct_points_and_five_components(kind, start):
    rows = np.tile(np.float32([[0.1, 0.7], [2.3, -1.9]]), (50, 1))
    with pytest.warns(ConvergenceWarning, match="kept 2 of 5"):
        model = gmm.GaussianMixture(5, covariance_type=kind, init_params=start, random_state=0).fit(rows)
    np.testing.assert_allclose(np.sort(model.means_[:, 0]), [0.1, 2.3], atol=1e-6)
    assert np.isfinite(model.score(rows)) and model.predict_proba(rows).shape == (100, 2)


@pytest.mark.parametrize(
    "arguments",
    [
        {"n_components": 21},
        {"covariance_type": "round"},
        {"init_params": "best"},
        {"reg_covar": -1},
        {"variance_floor": 0},
        {"weights_init": [0.5]},
        {"means_init": [[0, 0, 0]]},
        {"precisions_init": [[[1, 2], [2, 1]]]},
    ],
)
def test_bad_options_are_named(arguments):
    with pytest.raises(EarmarkError, match=next(iter(arguments))):
        gmm.GaussianMixture(**arguments).fit(blobs(20, 2)[0])


def test_adaptation():
    prior = gmm.Mixture([0.25, 0.75], [[0.0], [100.0]], [[1.0], [1.0]])
    assert gmm.adapt(prior, np.empty((0, 1))).model is prior
    rows = np.tile([[1.0], [3.0]], (6, 1))
    means_only = gmm.adapt(prior, rows, relevance=4).model
    np.testing.assert_allclose(means_only.means, [[1.5], [100]])
    assert means_only.weights.tolist() == [0.25, 0.75] and means_only.covariances.tolist() == [[1], [1]]
    everything = gmm.adapt(prior, rows, relevance=4, learn="wmc", steps=9)
    np.testing.assert_allclose(everything.model.covariances, [[0.75 * 5 + 0.25 * 1 - 1.5**2], [1]])
    np.testing.assert_allclose(everything.model.weights, [14 / 20, 6 / 20])
    assert everything.converged and everything.objectives[0] == pytest.approx(prior.log_density(rows).mean())


@pytest.mark.parametrize("kind", TYPES)
def test_a_very_relevant_prior_stays(kind):
    prior = gmm.GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs(300, 2)[0]).mixture_
    adapted = gmm.adapt(prior, blobs(50, 2, seed=1)[0], relevance=1e12, learn="wmc").model
    for name in ("weights", "means", "covariances"):
        np.testing.assert_allclose(getattr(adapted, name), getattr(prior, name), atol=1e-8)


def test_four_components_overfit_four_points():
    random = np.random.default_rng(0)
    training, evaluation, test = random.random((4, 1)), random.random((500, 1)), random.random((500, 1))
    found = gmm.choose_components([1, 4], training, evaluation, test)
    assert found.training[1] > found.training[0] and found.evaluation[1] < found.evaluation[0]
    assert (found.size, found.test) == (1, found.model.score(test))


@pytest.mark.parametrize("width", [1, 5])
def test_one_gaussian_equals_scipy(width):
    rows = blobs(200, width)[0]
    full, diagonal = gmm.Gaussian().fit(rows), gmm.Gaussian("diag").fit(rows)
    mean, covariance = stats.multivariate_normal.fit(rows)
    np.testing.assert_allclose(full.mean_, mean)
    np.testing.assert_allclose(full.covariance_, covariance)
    np.testing.assert_allclose(
        full.score_samples(rows), stats.multivariate_normal(mean, covariance).logpdf(rows)
    )
    assert diagonal.log_likelihood(rows) == pytest.approx(
        stats.norm(mean, rows.std(axis=0)).logpdf(rows).sum()
    )
    np.testing.assert_allclose(full.sample(20_000, 0).mean(axis=0), mean, atol=0.05)


def test_independent_mixtures():
    random = np.random.default_rng(0)
    rows = random.choice([-5, 5], (2000, 3)) + random.normal(size=(2000, 3))
    model = gmm.IndependentMixtures(2, random_state=0).fit(rows)
    columns = [rows[:, [column]] for column in range(3)]
    expected = sum(mixture.GaussianMixture(2, random_state=0).fit(x).score_samples(x) for x in columns)
    np.testing.assert_allclose(model.score_samples(rows), expected, atol=1e-4)
    assert model.n_parameters_ == 15 and model.converged_
    assert len(np.unique(model.sample(500) > 0, axis=0)) == 8
