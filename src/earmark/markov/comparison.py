"""Chains against each other: log-odds, and the choice of order."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.checks import check_integer, check_number
from earmark.core.errors import OptionError
from earmark.markov.alphabets import Alphabet, alphabet_size
from earmark.markov.chain import MarkovChain, infer_alphabet
from earmark.markov.sequences import join_symbols


def log_odds(
    chain: MarkovChain,
    null: MarkovChain,
    sequences: Any,
    lengths: ArrayLike | None = None,
    *,
    prior: float = 0.5,
) -> np.ndarray:
    """For each sequence, log P(chain | x) - log P(null | x), where `prior` is P(chain). NaN if both are 0."""
    with np.errstate(invalid="ignore"):
        difference = chain.score_sequences(sequences, lengths) - null.score_sequences(sequences, lengths)
    return difference + _log_prior_odds(prior)


def sliding_log_odds(
    chain: MarkovChain, null: MarkovChain, sequence: Any, window: int, *, prior: float = 0.5
) -> np.ndarray:
    """(steps - window + 1,) the log-odds of the window at each start. Symbols keep their whole context."""
    with np.errstate(invalid="ignore"):
        steps = chain.score_symbols(sequence) - null.score_symbols(sequence)
    check_integer("window", window, high=len(steps))
    is_finite = np.isfinite(steps)
    if is_finite.all():
        return _window_sums(steps, window) + _log_prior_odds(prior)
    # An infinity in a running sum would spoil every later window.
    odds = _window_sums(np.where(is_finite, steps, 0), window) + _log_prior_odds(prior)
    for infinity in (np.inf, -np.inf):
        with np.errstate(invalid="ignore"):
            odds[_window_sums(~is_finite & (steps != -infinity), window) > 0] += infinity
    return odds


def _window_sums(values: np.ndarray, window: int) -> np.ndarray:
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums[window:] - sums[:-window]


def _log_prior_odds(prior: float) -> float:
    check_number("prior", prior)
    if not 0 < prior < 1:
        raise OptionError(f"prior must lie between 0 and 1, not {prior!r}")
    return math.log(prior / (1 - prior))


def counts_per_word(n_symbols: int, order: int, alphabet: Alphabet) -> float:
    """How often a word of `order` + 1 symbols occurs on average: the evidence for each probability."""
    check_integer("order", order, low=0)
    return n_symbols / alphabet_size(alphabet) ** (order + 1)


class OrderChoice(NamedTuple):
    chain: MarkovChain  # the best on the held-out sequences
    orders: list[int]
    training_scores: np.ndarray  # log probability a symbol, at each order
    held_out_scores: np.ndarray


def choose_order(
    training: Any,
    held_out: Any,
    orders: Iterable[int] = range(6),
    *,
    alphabet: Alphabet | None = None,
    pseudocount: float = 1.0,
) -> OrderChoice:
    """Fit a chain of each order to `training`, and keep the one that best predicts `held_out`."""
    alphabet, orders = infer_alphabet(training) if alphabet is None else alphabet, list(orders)
    if not orders:
        raise OptionError("orders is empty")
    coded = [join_symbols(part, None, alphabet) for part in (training, held_out)]
    parts = [(codes, np.diff(edges)) for codes, edges in coded]
    chains = [
        MarkovChain(order, alphabet=alphabet, pseudocount=pseudocount).fit(*parts[0]) for order in orders
    ]
    seen, unseen = (np.array([chain.score(*part) / len(part[0]) for chain in chains]) for part in parts)
    return OrderChoice(chains[unseen.argmax()], orders, seen, unseen)
