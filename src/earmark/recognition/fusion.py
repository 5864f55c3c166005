"""Fusion: a weighted sum of recognisers' scores gives log-odds, and a test says whether any class fits."""

from dataclasses import dataclass

import numpy as np

from earmark.core.checks import check_array, check_number
from earmark.core.errors import DataError
from earmark.io.model_file import Saveable
from earmark.recognition.recogniser import Recogniser
from earmark.recognition.views import View

_RIDGE = 0.02
_LEAST_SHARE = 0.08  # of the sum of weights; a member with less is not worth its time
_QUANTILES = 200


@dataclass(frozen=True, eq=False)
class Member(Saveable):
    """A recogniser, the view of a clip that it works on, and the weight of its scores."""

    name: str
    view: View
    recogniser: Recogniser
    weight: float = 1.0

    def __post_init__(self) -> None:
        if not (
            isinstance(self.name, str)
            and isinstance(self.view, View)
            and isinstance(self.recogniser, Recogniser)
        ):
            raise DataError("a member needs a name, a view and a recogniser")
        check_number("weight", self.weight, low=0)


def fit_weights(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The weights (members,), none negative, whose sum of `scores` (n, classes, members) best predicts `truth`.

    This is logistic regression in which every class counts alike. With one member, it is temperature
    scaling. A class that could not be scored is NaN.
    """
    from scipy.optimize import minimize

    count, is_scored = len(truth), ~np.isnan(scores[..., 0])
    gaps = np.nan_to_num(scores - np.nanmax(scores, axis=1, keepdims=True))
    scales = -gaps.sum(axis=(0, 1)) / is_scored.sum() + 1e-9
    gaps /= scales
    shares = 1 / np.bincount(truth)[truth]
    shares /= shares.sum()
    # As in Platt scaling, n answers that are all right still leave a chance of 1 in n + 2 to be wrong.
    targets = is_scored / (is_scored.sum(axis=1, keepdims=True) * (count + 2))
    targets[np.arange(count), truth] += 1 - 1 / (count + 2)
    target_gaps, excluded = np.einsum("n,nc,ncm->m", shares, targets, gaps), np.where(is_scored, 0, -np.inf)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        fused = gaps @ weights + excluded
        top = fused.max(axis=1, keepdims=True)
        odds = np.exp(fused - top)
        total = odds.sum(axis=1, keepdims=True)
        # Few examples say little about which member is best, so weights are drawn towards each other.
        apart = weights - weights.mean()
        value = (
            shares @ (top + np.log(total))[:, 0] - target_gaps @ weights + _RIDGE / count**0.5 * apart @ apart
        )
        slope = np.tensordot(odds * (shares[:, None] / total), gaps) - target_gaps
        return value, slope + 2 * _RIDGE / count**0.5 * apart

    members = scores.shape[2]
    # A weight of exactly 0 for all would tie every class.
    return minimize(loss, np.ones(members), jac=True, bounds=[(1e-3, 1e3)] * members).x / scales


def fit_sparse_weights(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """As `fit_weights`, with 0 for the members that add little."""
    weights = fit_weights(scores, truth)
    influence = weights * np.nanmean(np.nanmax(scores, axis=1, keepdims=True) - scores, axis=(0, 1))
    kept = influence >= min(_LEAST_SHARE * influence.sum(), influence.max())
    weights[:] = 0
    weights[kept] = fit_weights(scores[..., kept], truth)
    return weights


@dataclass(frozen=True, eq=False)
class FitTest(Saveable):
    """Tests the hypothesis that a sound belongs to its best class, against held-back sounds that did.

    The statistic adds how well the class fits, beside its `typical` fused score (classes,), and how far it
    leads the others, each in units of its spread. `quantiles` are its own on the held-back sounds.
    """

    typical: np.ndarray
    fit_spread: float
    lead_spread: float
    quantiles: np.ndarray

    def __post_init__(self) -> None:
        check_array("typical", self.typical, (None,))
        check_array("quantiles", self.quantiles, (None,))
        check_number("fit_spread", self.fit_spread, positive=True)
        check_number("lead_spread", self.lead_spread, positive=True)

    @classmethod
    def of(cls, fused: np.ndarray) -> "FitTest":
        """From the fused scores (n, classes) of held-back sounds."""
        best, fits, leads = _best_fit_and_lead(fused)
        overall = np.median(fits)
        typical = np.array([np.median([overall, *fits[best == index]]) for index in range(fused.shape[1])])
        spreads = (
            float(np.mean(np.abs(each))) + 1e-6 for each in (fits - typical[best], leads - np.median(leads))
        )
        statistics = cls(typical, *spreads, np.zeros(1)).statistics(fused)  # type: ignore[call-arg, arg-type]
        spreads = (
            float(np.mean(np.abs(each))) + 1e-6 for each in (fits - typical[best], leads - np.median(leads))
        )
        return cls(typical, *spreads, np.quantile(statistics, np.linspace(0, 1, min(len(fits), _QUANTILES))))

    def statistics(self, fused: np.ndarray) -> np.ndarray:
        best, fits, leads = _best_fit_and_lead(fused)
        return (fits - self.typical[best]) / self.fit_spread + LEAD * leads / self.lead_spread

    def p_values(self, fused: np.ndarray) -> np.ndarray:
        """The share of held-back sounds that fitted worse than each of these."""
        return np.searchsorted(self.quantiles, self.statistics(fused)) / len(self.quantiles)


LEAD = 1


def _best_fit_and_lead(fused: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    scores = np.nan_to_num(fused, nan=-np.inf)
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return scores.argmax(axis=1), first, first - second
