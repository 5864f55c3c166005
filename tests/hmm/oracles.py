"""Slow, plain answers: every path of a small model, and the recursions in logarithms."""

import itertools

import numpy as np
from scipy.special import logsumexp

from earmark.hmm import CategoricalHMM

ROLLS = (
    "315116246446644245311321631164152133625144543631656626566666"
    "651166453132651245636664631636663162326455236266666625151631"
    "222555441666566563564324364131513465146353411126414626253356"
    "366163666466232534413661661163252562462255265252266435353336"
    "233121625364414432335163243633665562466662632666612355245242"
)


def log_matrix(topology):
    matrix = np.full((topology.n_states, topology.n_states), -np.inf)
    matrix[topology.sources, topology.targets] = topology.log_weights
    return matrix


def path_scores(topology, scores, paths):
    paths = np.atleast_2d(paths)
    return (
        topology.log_start[paths[:, 0]]
        + log_matrix(topology)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        + scores[np.arange(len(scores)), topology.columns[paths]].sum(axis=1)
        + topology.log_end[paths[:, -1]]
    )


def every_path(topology, scores):
    paths = np.array(list(itertools.product(range(topology.n_states), repeat=len(scores))))
    return paths, path_scores(topology, scores, paths)


def in_logarithms(topology, scores):
    """The log-likelihood, posteriors, transition counts and best score."""
    matrix, scores = log_matrix(topology), scores[:, topology.columns]
    alpha, beta, best = [topology.log_start + scores[0]], [topology.log_end], topology.log_start + scores[0]
    for row, mirrored in zip(scores[1:], scores[:0:-1], strict=True):
        alpha.append(logsumexp(alpha[-1][:, None] + matrix, axis=0) + row)
        beta.insert(0, logsumexp(matrix + mirrored + beta[0], axis=1))
        best = (best[:, None] + matrix).max(axis=0) + row
    alpha, beta = np.array(alpha), np.array(beta)
    total = logsumexp(alpha[-1] + beta[-1])
    if total == -np.inf:
        return total, None, None, total
    counts = np.exp(alpha[:-1, :, None] + matrix + (scores + beta)[1:, None] - total).sum(axis=0)
    best_score = (best + topology.log_end).max()
    return total, np.exp(alpha + beta - total), counts[topology.sources, topology.targets], best_score


def recordings(estimator, count):
    """Sequences that pass through three levels, 0, 4 and 8, as rows or as symbols."""
    rng = np.random.default_rng(0)
    levels = [np.repeat([0, 4, 8], rng.integers(4, 14, 3)) for _ in range(count)]
    if isinstance(estimator, CategoricalHMM):
        return [each // 2 + rng.integers(3, size=len(each)) for each in levels]
    return [each[:, None] + rng.normal(size=(len(each), 2)) for each in levels]


def assert_same_model(first, second, tolerance=1e-8):
    for name in ("startprob_", "transmat_", *first.emission_attributes.values()):
        np.testing.assert_allclose(
            getattr(first, name), getattr(second, name), rtol=tolerance, atol=tolerance
        )
