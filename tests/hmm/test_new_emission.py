from dataclasses import dataclass

import numpy as np
import pytest

from earmark.core.errors import DataError
from earmark.hmm import BaseHMM


@dataclass(frozen=True)
class Exponential:
    rates: np.ndarray

    def score(self, steps):
        return np.log(self.rates) - steps * self.rates

    def accumulate(self, steps, posteriors):
        return np.stack([posteriors.sum(axis=0), steps[:, 0] @ posteriors])


class ExponentialHMM(BaseHMM):
    emission_attributes = {"e": "rates_"}  # noqa: RUF012

    def start_emission(self, batches, stretches):
        return [np.arange(1.0, self.n_components + 1)]

    def make_emission(self, rates):
        return Exponential(rates)

    def update_emission(self, emission, statistics):
        return Exponential(statistics[0] / statistics[1])


PATH = np.repeat([0, 1, 0, 1], 500)
WAITS = np.random.default_rng(0).exponential(np.array([2, 0.1])[PATH])[:, None]


@pytest.mark.parametrize("states", [None, PATH])
def test_three_public_methods_give_learning_and_saving(states, tmp_path):
    model = ExponentialHMM(2, n_iter=30).fit(WAITS, states=states)
    assert model.rates_ == pytest.approx([0.5, 10], rel=0.1)
    assert model.n_parameters == 5
    model.save(tmp_path / "waits.earmark")
    assert ExponentialHMM.load(tmp_path / "waits.earmark").score(WAITS) == model.score(WAITS)


@pytest.mark.parametrize("shape", [(2000, 3), (1999, 2)])
def test_scores_of_the_wrong_shape_never_reach_a_kernel(shape, monkeypatch):
    monkeypatch.setattr(Exponential, "score", lambda *_: np.zeros(shape))
    with pytest.raises(DataError, match="scores"):
        ExponentialHMM(2).fit(WAITS)
