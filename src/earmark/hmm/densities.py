"""Emissions of vectors: a mixture of Gaussians for each emitter, on the statistics and update of `gmm`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from earmark.gmm.mixture import Mixture
from earmark.gmm.moments import Moments, column_variances
from earmark.gmm.statistics import state_moments
from earmark.gmm.updates import update
from earmark.hmm.trellis import Scores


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
