"""Silent states and emission on transitions, against every path written out."""

import itertools

import numpy as np
import pytest

from earmark.core.errors import DataError
from earmark.hmm import CategoricalHMM

SYMBOLS = [0, 1, 1]


def random_model(mask, start, **options):
    rng, size = np.random.default_rng(0), len(mask)
    model = CategoricalHMM(size, init_params="", n_iter=1, **options)
    weights = np.array(mask) * rng.uniform(0.2, 1, (size, size))
    model.startprob_, model.transmat_ = np.array(start), weights / weights.sum(axis=1, keepdims=True)
    model.emissionprob_ = rng.dirichlet([2, 2], (size, size) if "emit_on" in options else size)
    return model


def walks(model, path, weight, emitted):
    """Every walk, silent states included, that emits SYMBOLS. Silent loops are followed until negligible."""
    state = path[-1]
    if state not in model.silent_states:
        if emitted == len(SYMBOLS):
            return
        weight, emitted = weight * model.emissionprob_[state, SYMBOLS[emitted]], emitted + 1
    is_end = state not in model.silent_states if model.end_states is None else state in model.end_states
    if emitted == len(SYMBOLS) and is_end:
        yield path, weight
    if weight > 1e-13 and not (is_end and state in model.silent_states):
        for following in np.flatnonzero(model.transmat_[state]).tolist():
            yield from walks(model, [*path, following], weight * model.transmat_[state, following], emitted)


PROFILE = [
    [0, 1, 1, 0, 0, 0],
    [0, 1, 0, 1, 1, 0],
    [0, 0, 0, 1, 1, 0],
    [0, 0, 0, 1, 0, 1],
    [0, 1, 0, 1, 0, 1],
    [0, 0, 0, 0, 0, 1],
]


@pytest.mark.parametrize(
    ("mask", "start", "silent", "ends"),
    [
        (PROFILE, [1.0, 0, 0, 0, 0, 0], [0, 2, 4, 5], [5]),
        (PROFILE, [0.5, 0.2, 0.3, 0, 0, 0], [0, 2, 4], None),
        ([[1, 1, 1, 0], [1, 1, 0, 1], [1, 0, 0, 1], [0, 1, 0.2, 0]], [0.4, 0.3, 0.2, 0.1], [2, 3], [1]),
    ],
)
def test_silent_states(mask, start, silent, ends):
    model = random_model(mask, start, silent_states=silent, end_states=ends)
    found = [
        walk for state in np.flatnonzero(start).tolist() for walk in walks(model, [state], start[state], 0)
    ]
    total, (best, top) = sum(weight for _, weight in found), max(found, key=lambda walk: walk[1])
    assert model.score(SYMBOLS) == pytest.approx(np.log(total))
    score, path = model.decode(SYMBOLS)
    assert (score, path.tolist()) == (
        pytest.approx(np.log(top)),
        [each for each in best if each not in silent],
    )
    starts, moves, posteriors = np.zeros(len(mask)), np.zeros(np.shape(mask)), np.zeros((3, len(mask)))
    for states, weight in found:
        starts[states[0]] += weight / total
        np.add.at(moves, (states[:-1], states[1:]), weight)
        posteriors[range(3), [each for each in states if each not in silent]] += weight / total
    np.testing.assert_allclose(model.predict_proba(SYMBOLS), posteriors, atol=1e-7)
    left = moves.any(axis=1)
    model.fit(SYMBOLS)
    np.testing.assert_allclose(model.startprob_, starts, atol=1e-7)
    np.testing.assert_allclose(model.transmat_[left], (moves[left].T / moves[left].sum(axis=1)).T, atol=1e-7)


def test_samples_end_as_often_as_the_model_says():
    model = random_model(PROFILE, [1.0, 0, 0, 0, 0, 0], silent_states=[0, 2, 4, 5], end_states=[5])
    samples = [model.sample(50, seed)[0].ravel().tolist() for seed in range(1500)]
    assert samples.count([0]) / 1500 == pytest.approx(np.exp(model.score([0])), abs=0.03)


def test_a_silent_trap_is_refused():
    with pytest.raises(DataError, match="silent state 5"):
        random_model(PROFILE, [1.0, 0, 0, 0, 0, 0], silent_states=[5]).score(SYMBOLS)


def test_emission_on_transitions():
    model = random_model([[1, 1, 0], [1, 1, 1], [1, 0, 1]], [0.5, 0.3, 0.2], emit_on="transitions")
    paths = np.array(list(itertools.product(range(3), repeat=4)))
    arcs = paths[:, :-1], paths[:, 1:]
    weights = model.startprob_[paths[:, 0]] * (
        model.transmat_[arcs] * model.emissionprob_[(*arcs, SYMBOLS)]
    ).prod(axis=1)
    assert model.score(SYMBOLS) == pytest.approx(np.log(weights.sum()))
    np.testing.assert_array_equal(model.predict(SYMBOLS), np.stack(arcs, axis=-1)[weights.argmax()])
    counts = np.zeros((3, 3, 2))
    np.add.at(counts, (*arcs, SYMBOLS), weights[:, None] / weights.sum())
    np.testing.assert_allclose(model.predict_proba(SYMBOLS).sum(axis=0), counts.sum(axis=2))
    model.fit(SYMBOLS)
    used = counts.sum(axis=2)
    np.testing.assert_allclose(model.startprob_, np.bincount(paths[:, 0], weights / weights.sum()))
    np.testing.assert_allclose(model.transmat_, used / used.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(model.emissionprob_[used > 0], counts[used > 0] / used[used > 0, None])


def test_emission_on_transitions_is_learnt_from_known_paths():
    source = random_model([[1, 1], [1, 1]], [0.5, 0.5], emit_on="transitions")
    symbols, path = source.sample(40_000, 0)
    model = CategoricalHMM(2, emit_on="transitions").fit(symbols, states=path)
    np.testing.assert_allclose(model.transmat_, source.transmat_, atol=0.02)
    np.testing.assert_allclose(model.emissionprob_, source.emissionprob_, atol=0.03)
