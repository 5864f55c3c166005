"""The Bayes decision: choose the class C with the largest P(x given C) * P(C).

Every function takes `log_likelihoods` (..., C), and `priors` (C,) that are equal if left out.
"""

from typing import Any

import numpy as np

from earmark.core.checks import check_choice
from earmark.core.errors import DataError, OptionError


def class_priors(priors: Any, counts: Any) -> np.ndarray:
    """Priors that sum to 1: "equal", "counted" from each class's `counts`, or in given proportions."""
    if isinstance(priors, str):
        check_choice("priors", priors, ("equal", "counted"))
        priors = np.ones(len(counts)) if priors == "equal" else counts
    given = np.asarray(priors, np.float64)
    if given.shape != (len(counts),) or not np.isfinite(given).all() or (given < 0).any() or not given.any():
        raise OptionError(f"priors must be {len(counts)} numbers, one a class, none negative and not all 0")
    return given / given.sum()


def log_discriminants(log_likelihoods: Any, priors: Any = "equal") -> np.ndarray:
    """log P(x given C) + log P(C)."""
    scores = np.asarray(log_likelihoods)
    if scores.ndim == 0 or np.isnan(scores).any():
        raise DataError("log-likelihoods must have one column a class, and no NaN")
    with np.errstate(divide="ignore"):
        return scores + np.log(class_priors(priors, np.ones(scores.shape[-1])))


def log_posteriors(log_likelihoods: Any, priors: Any = "equal") -> np.ndarray:
    """log P(C given x). What is impossible under every class gets the priors."""
    # NumPy reduces a short last axis slowly, so the classes go first.
    scores = np.ascontiguousarray(log_discriminants(log_likelihoods, priors).T)
    top = scores.max(axis=0)
    if np.isneginf(top).any():
        return log_posteriors(np.where(np.isneginf(top).T[..., None], 0, log_likelihoods), priors)
    scores -= top
    scores -= np.log(np.exp(scores).sum(axis=0))
    return scores.T


def posteriors(log_likelihoods: Any, priors: Any = "equal") -> np.ndarray:
    """P(C given x)."""
    return np.exp(log_posteriors(log_likelihoods, priors))


def decide(log_likelihoods: Any, priors: Any = "equal") -> np.ndarray:
    """The index of the most probable class."""
    return log_discriminants(log_likelihoods, priors).argmax(axis=-1)


def log_likelihood_ratio(log_likelihoods: Any, priors: Any = "equal") -> np.ndarray:
    """The log-odds of the first of two classes: above 0, it is chosen."""
    scores = log_discriminants(log_likelihoods, priors)
    if scores.shape[-1] != 2:
        raise DataError(f"a likelihood ratio compares two classes, not {scores.shape[-1]}")
    return scores[..., 0] - scores[..., 1]


def error_probability(log_likelihoods: Any, priors: Any = "equal") -> np.ndarray:
    """P(error given x) of the Bayes decision. Its mean over typical data is the Bayes error."""
    return -np.expm1(log_posteriors(log_likelihoods, priors).max(axis=-1))
