import numpy as np
import pytest
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

from earmark import load_model
from earmark.core.errors import DataError, NotFittedError
from earmark.recognition import (
    DTWRecogniser,
    GaussianRecogniser,
    GMMRecogniser,
    HMMRecogniser,
    KernelRecogniser,
    MarkovRecogniser,
    VQRecogniser,
    dtw_distances,
)

ORDERED = [
    HMMRecogniser(),
    HMMRecogniser(n_mix=2),
    HMMRecogniser(n_symbols=8),
    DTWRecogniser(),
    MarkovRecogniser(),
]
ALL = [GaussianRecogniser(), KernelRecogniser(), GMMRecogniser(), VQRecogniser(), *ORDERED]
ALL += [HMMRecogniser(topology="ergodic"), DTWRecogniser(1, n_neighbours=1, metric="euclidean", band=2)]
PATHS = {"a": [0, 1, 2], "b": [3, 4, 1], "c": [5, 2, 3], "backwards": [2, 1, 0]}


def words(names, each, seed):
    """Each visits three of six corners, for a random time. One column is constant."""
    random = np.random.default_rng(seed)
    labels = [name for name in names for _ in range(each)]
    paths = [np.repeat(PATHS[name], random.integers(4, 9, 3)) for name in labels]
    return [
        np.eye(7)[path] + np.pad(random.normal(0, 0.1, (len(path), 6)), [(0, 0), (0, 1)]) for path in paths
    ], labels


@pytest.mark.parametrize("recogniser", ALL, ids=repr)
def test_learns_saves_and_takes_more_classes_and_examples(recogniser, tmp_path):
    clone(recogniser).fit(*words("bc", 6, 0)).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.score(*words("bc", 10, 1)) == 1
    assert model.partial_fit(*words("ab", 6, 2)).classes_.tolist() == ["a", "b", "c"]
    assert model.score(*words("abc", 10, 3)) >= 0.9
    np.testing.assert_allclose(model.predict_proba([np.zeros((1, 7)), np.full((900, 7), 50)]).sum(axis=1), 1)


@pytest.mark.parametrize("recogniser", ALL, ids=repr)
def test_one_example_a_class_is_enough(recogniser):
    assert clone(recogniser).fit(*words("abc", 1, 0)).score(*words("abc", 10, 1)) >= 0.9


@pytest.mark.parametrize("recogniser", ORDERED, ids=repr)
def test_order_tells_a_word_from_its_reverse(recogniser):
    assert (
        clone(recogniser).fit(*words(["a", "backwards"], 20, 0)).score(*words(["a", "backwards"], 10, 1)) == 1
    )


def test_a_gaussian_that_is_added_to_equals_one_that_saw_everything():
    (first, first_labels), (second, second_labels) = words("abc", 8, 0), words(["b", "backwards"], 8, 1)
    first, second = ([each[:, :6] for each in part] for part in (first, second))
    whole = GaussianRecogniser(spread=False).fit(first + second, first_labels + second_labels)
    parts = GaussianRecogniser(spread=False).fit(first, first_labels).partial_fit(second, second_labels)
    np.testing.assert_allclose(parts.decision_function(first), whole.decision_function(first), rtol=1e-3)


def test_the_kernel_recogniser_is_kernel_ridge_regression():
    sequences, labels = words("abc", 6, 0)
    model = KernelRecogniser(spread=False).fit(sequences, labels)
    rows, targets = model.rows_ / model.units_, np.repeat(np.eye(3), 6, axis=0) - 1 / 3
    expected = KernelRidge(alpha=0.05, kernel="rbf", gamma=1).fit(rows, targets).predict(rows)
    np.testing.assert_allclose(model.decision_function(sequences), expected, atol=1e-4)


def test_dtw_averages_the_nearest_references_of_classes_of_any_size():
    sequences, labels = words("cabacbaccc", 1, 0)
    model = DTWRecogniser(n_neighbours=3, stride=1).fit(sequences[:4], labels[:4])
    model.decision_function(sequences)  # what this remembers must not outlive the next examples
    model.partial_fit(sequences[4:], labels[4:])
    queries = words("abc", 2, 1)[0]
    scaled = (
        [((x - model.mean_) / model.scale_).clip(-10, 10) for x in part] for part in (queries, sequences)
    )
    distances = dtw_distances(*scaled, metric="cosine", normalise=True)
    nearest = [np.sort(distances[:, np.equal(labels, name)])[:, :3].mean(axis=1) for name in "abc"]
    np.testing.assert_allclose(model.decision_function(queries), -np.log(np.transpose(nearest) + 1e-3), 1e-4)


def test_priors_decide_between_classes_that_sound_alike():
    sequences, _ = words("a", 4, 0)
    labels = ["rare"] * 4 + ["common"] * 12
    for priors, chance in (("equal", 0.5), ("counted", 0.75), ([1, 9], 0.1)):
        model = GaussianRecogniser(priors=priors).fit(sequences * 4, labels)
        np.testing.assert_allclose(model.predict_proba(sequences)[:, 0], chance, atol=1e-4)


def test_works_in_a_grid_search():
    search = GridSearchCV(HMMRecogniser(), {"n_states": [1, 3]}, cv=2).fit(*words(["a", "backwards"], 8, 0))
    assert search.best_params_ == {"n_states": 3}


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        VQRecogniser().predict([np.ones((3, 7))])
    with pytest.raises(DataError, match="as many labels"):
        VQRecogniser().fit([np.ones((3, 7))], ["a", "b"])
    with pytest.raises(DataError, match="7 columns, not 2"):
        VQRecogniser().fit(*words("ab", 2, 0)).predict([np.ones((3, 2))])
