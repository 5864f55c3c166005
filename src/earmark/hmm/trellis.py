"""The one trellis: inference from a topology and a matrix of log scores, with no knowledge of emissions.

`scores` is (steps, columns), and `lengths` cuts the steps into sequences. With `rows`, step t reads
`scores[rows[t]]`, so a table of symbols needs no row for each step.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.errors import DataError
from earmark.core.lanes import aligned_zeros
from earmark.hmm.all_paths import SCRATCH_ROWS, TILE, backward_pass, forward_pass
from earmark.hmm.best_path import EVERY_ROW, best_paths
from earmark.hmm.topology import Topology
from earmark.markov.sequences import edges_of


class Scores(NamedTuple):
    """Checked scores, with a column for each state."""

    table: np.ndarray  # float64 (rows, states)
    rows: np.ndarray = EVERY_ROW


class Expectations(NamedTuple):
    log_likelihoods: np.ndarray  # (sequences,)
    posteriors: np.ndarray  # (steps, states)
    transition_counts: np.ndarray  # (transitions,) in the topology's order


def forward(topology: Topology, scores: ArrayLike, lengths: ArrayLike | None = None) -> np.ndarray:
    """Each sequence's log-likelihood, summed over all paths: -inf if there is none."""
    return sum_paths(topology, *_check(topology, scores, lengths))


def forward_backward(topology: Topology, scores: ArrayLike, lengths: ArrayLike | None = None) -> Expectations:
    """The posterior of each state at each step, and how often each transition is expected."""
    return expect(topology, *_check(topology, scores, lengths))


def viterbi(
    topology: Topology, scores: ArrayLike, lengths: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The log score of each sequence's best path, and the (steps,) states of those paths."""
    return find_paths(topology, *_check(topology, scores, lengths))


def _check(topology: Topology, scores: ArrayLike, lengths: ArrayLike | None) -> tuple[Scores, np.ndarray]:
    table = topology.state_scores(scores)
    return Scores(table), edges_of(lengths, len(table))


def sum_paths(topology: Topology, scores: Scores, edges: np.ndarray) -> np.ndarray:
    return _run_forward(topology, scores, edges, np.zeros((2, 0, topology.n_states)))


def _run_forward(topology: Topology, scores: Scores, edges: np.ndarray, lattice: np.ndarray) -> np.ndarray:
    height = -(-len(scores.table) // 4) * 4 if len(scores.rows) else TILE
    space = aligned_zeros((SCRATCH_ROWS + height, topology.width), np.float64)
    work = space[:SCRATCH_ROWS], space[SCRATCH_ROWS:], np.empty(height)
    graph, log_likelihoods = (
        (topology.forward_blocks, topology.inflow, topology.log_ends),
        np.empty(len(edges) - 1),
    )
    forward_pass(*graph, *scores, edges, *work, lattice, log_likelihoods)
    return log_likelihoods


def expect(topology: Topology, scores: Scores, edges: np.ndarray) -> Expectations:
    lattice = np.empty((2, edges[-1], topology.n_states))
    log_likelihoods = _run_forward(topology, scores, edges, lattice)
    require_paths(log_likelihoods)
    blocks = topology.backward_blocks
    products, counts = aligned_zeros(blocks.weights.shape, np.float64), np.zeros(len(blocks.places))
    space = aligned_zeros((SCRATCH_ROWS + 3 * (TILE + 1), topology.width), np.float64)
    work = space[:SCRATCH_ROWS], space[SCRATCH_ROWS:].reshape(3, -1)
    backward_pass(blocks, topology.inflow, *scores, edges, *work, lattice, products, counts)
    return Expectations(log_likelihoods, lattice[1], counts + (products * blocks.weights).take(blocks.places))


def find_paths(topology: Topology, scores: Scores, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pointers = np.empty((np.diff(edges).max(), topology.width), np.float32)
    pointers[0] = 0
    paths, log_scores = np.empty(edges[-1], np.int64), np.empty(len(edges) - 1)
    best = aligned_zeros(2 * topology.width, np.float64)
    best_paths(topology.log_blocks, topology.log_ends, *scores, edges, best, pointers, paths, log_scores)
    require_paths(log_scores)
    return log_scores, paths


def require_paths(log_scores: np.ndarray) -> None:
    if not log_scores.min() > -np.inf:
        raise DataError("no path: a sequence is impossible under this model")
