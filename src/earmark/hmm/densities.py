"""Emissions of vectors: a mixture of Gaussians for each emitter, on the statistics and update of `gmm`."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from earmark.core.errors import DataError
from earmark.core.rows import as_rows
from earmark.gmm.covariances import Form
from earmark.gmm.mixture import Mixture
from earmark.gmm.moments import Moments, column_variances
from earmark.gmm.statistics import state_moments
from earmark.gmm.updates import update
from earmark.hmm.batches import Batches
from earmark.hmm.trellis import Scores
from earmark.markov.sequences import edges_of

_START_ROWS = 2**14


class Prior(NamedTuple):
    """A normal-inverse-Wishart prior as imagined data, for each of the C components of all emitters."""

    means: np.ndarray  # (C, D)
    mean_counts: np.ndarray  # (C,) rows imagined at `means`
    scatter: (
        np.ndarray
    )  # (G, D) or (G, D, D), for each of G equal groups of components that share a covariance
    scatter_counts: np.ndarray  # rows imagined behind `scatter`, in a shape that fits it


@dataclass(frozen=True, eq=False)
class Densities:
    stack: Mixture

    def score(self, steps: np.ndarray) -> Scores:
        return Scores(self.stack.log_density(steps).astype(np.float64, copy=False))

    def accumulate(self, steps: np.ndarray, posteriors: np.ndarray) -> Moments:
        return state_moments(self.stack, steps, posteriors)

    def sample(self, emitters: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        draws = np.empty((len(emitters), self.stack.width))
        for emitter, count in zip(*np.unique(emitters, return_counts=True), strict=True):
            draws[emitters == emitter] = self.stack[emitter].sample(int(count), generator)[0]
        return draws

    def update(self, moments: Moments, prior: Prior, learn: str, variance_floor: float) -> "Densities":
        """The MAP means and covariances. Weights stay as they are."""
        stack, groups = self.stack, len(prior.scatter)
        joint = moments
        if prior.mean_counts.any():
            joint += Moments(prior.mean_counts, prior.means, np.zeros_like(moments.scatter))
        if "m" not in learn:
            joint = joint.about(stack.means.reshape(joint.means.shape))
        scatter = joint.scatter.reshape(groups, -1, *joint.scatter.shape[1:]).sum(axis=1) + prior.scatter
        counts = moments.counts.reshape(groups, -1).sum(axis=1).reshape(-1, *[1] * (scatter.ndim - 1))
        covariances = np.repeat(
            scatter / np.maximum(counts + prior.scatter_counts, 1e-5), len(joint.counts) // groups, 0
        )
        # Whatever shares a covariance changes together; an emitter that saw nothing keeps its mean.
        is_seen = joint.counts > 1e-10
        changes = np.repeat(is_seen.reshape(groups, -1).any(axis=1), len(is_seen) // groups).astype(float)
        means = np.where(is_seen[:, None], joint.means, stack.means.reshape(joint.means.shape))
        posterior = Moments(changes, means, (covariances.T * changes).T)
        floor = variance_floor * column_variances(moments)
        return Densities(update(stack, posterior, floor=floor, learn="".join(set(learn) & set("mc"))))

    def with_weights(self, weights: np.ndarray) -> "Densities":
        return Densities(replace(self.stack, weights=weights))


def join_frames(data: Any, lengths: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows and edges of one (steps, columns) table, a list of them, or several joined with `lengths`."""
    is_list = isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and data.dtype.kind == "O")
    if (is_list and len(data) and np.ndim(data[0]) == 2) or getattr(data, "ndim", 0) == 3:
        if lengths is not None:
            raise DataError("give a list of sequences, or one array and lengths, but not both")
        try:
            data, lengths = np.concatenate(list(data)), [len(part) for part in data]
        except ValueError:
            raise DataError("all sequences must be (steps, columns), with the same columns") from None
    elif is_list and len({np.shape(row) for row in data}) > 1:
        raise DataError("each sequence must be (steps, columns): reshape one of single values with (-1, 1)")
    rows = as_rows(data)
    return rows, edges_of(lengths, len(rows))


def start_stack(
    batches: Batches,
    stretches: np.ndarray | None,
    shape: tuple[int, int],
    form: Form,
    min_covar: float,
    variance_floor: float,
    random_state: Any,
) -> tuple[np.ndarray, np.ndarray]:
    """First means (emitters, components, D), and each emitter's covariance matrix or diagonal.

    Emitters get their rows from known paths, from `stretches`, or else by K-means.
    """
    emitters, components = shape
    rows, labels = batches.sample(max(_START_ROWS, 32 * emitters * components), stretches)
    generator = np.random.default_rng(random_state)
    whole = Moments.of(rows, full=form.is_matrix)
    if labels is None:
        if len(rows) < emitters:
            raise DataError(f"X has too few rows: n_samples={len(rows)} should be >= {emitters} states")
        labels = _cluster(rows, emitters, 3, generator)[1]
    groups = Moments.of(rows, labels, emitters, full=form.is_matrix)
    centres = np.where(groups.counts[:, None] > 0, groups.means, whole.means)
    means = np.repeat(centres[:, None], components, axis=1)
    if components > 1:
        for emitter in np.flatnonzero(groups.counts >= components):
            found = _cluster(rows[labels == emitter], components, 1, generator)[0]
            means[emitter] = np.resize(found, means.shape[1:])
    # A few rows' worth of the overall covariance keeps a thin group from starting too narrow.
    borrowed = rows.shape[1] + 1 if form.is_matrix else 2
    spreads = ((groups.scatter + borrowed * whole.covariances).T / (groups.counts + borrowed)).T
    added = min_covar + variance_floor * column_variances(whole)
    return means, spreads + (np.diag(added) if form.is_matrix else added)


def _cluster(
    rows: np.ndarray, size: int, tries: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    from earmark.vq import KMeans

    found = KMeans(
        size, n_init=tries, max_iter=30, random_state=int(generator.integers(2**31)), n_jobs=1
    ).fit(rows)
    return found.cluster_centers_, found.labels_
