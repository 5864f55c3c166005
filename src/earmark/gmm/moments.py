"""Counts, means and scatter of groups of rows: all that a Gaussian needs to know of its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.checks import check_array
from earmark.core.errors import DataError
from earmark.core.jit import kernel
from earmark.core.lanes import aligned_zeros
from earmark.core.matrices import multiply
from earmark.core.rows import Chunk, Rows, members_by_code
from earmark.core.tables import check_finite
from earmark.core.tiles import lanes_of
from earmark.io.model_file import Saveable


@dataclass(frozen=True, eq=False)
class Moments(Saveable):
    """`counts` (C,), `means` (C, D), and `scatter` about those means, (C, D, D) or its diagonal (C, D).

    Moments of two sets of rows add to those of both. Being centred, they lose nothing to a large mean.
    """

    counts: np.ndarray
    means: np.ndarray
    scatter: np.ndarray

    def _check_loaded(self) -> None:
        check_array("counts", self.counts, (None,))
        check_array("means", self.means, (len(self.counts), None))
        shape = self.means.shape
        check_array("scatter", self.scatter, (*shape, shape[1]) if self.is_full else shape)

    @classmethod
    def of(
        cls, data: Any, labels: Any = None, size: int = 1, *, full: bool = False, weights: Any = None
    ) -> "Moments":
        """The moments of `size` groups, given each row's group. Without `labels`, all are in the first."""
        rows = data if isinstance(data, Rows) else Rows(data, weights, jobs=1)
        if labels is not None:
            labels = np.asarray(labels)
            check_array("labels", labels, (len(rows),), kinds="iu")
            if labels.min() < 0 or labels.max() >= size:
                raise DataError(f"labels must be from 0 to {size - 1}")
        return rows.sum(_labelled_moments, (labels, size, full))

    @property
    def is_full(self) -> bool:
        return self.scatter.ndim == 3

    @property
    def covariances(self) -> np.ndarray:
        """Maximum-likelihood estimates, which divide by n. They are 0 for an empty group."""
        return (self.scatter.T / np.where(self.counts > 0, self.counts, 1)).T

    def __add__(self, other: "Moments") -> "Moments":
        counts = self.counts + other.counts
        share = other.counts / np.where(counts > 0, counts, 1)
        gaps = other.means - self.means
        scatter = self.scatter + other.scatter + squares(gaps, self.counts * share, self.is_full)
        means = np.where(self.counts[:, None] > 0, self.means + share[:, None] * gaps, other.means)
        return Moments(counts, means, scatter)

    def scaled(self, factor: float) -> "Moments":
        """As if each row counted `factor` times."""
        return self if factor == 1 else Moments(self.counts * factor, self.means, self.scatter * factor)

    def about(self, origins: np.ndarray) -> "Moments":
        """With the means held at `origins`, and the scatter taken about them."""
        extra = squares(self.means - origins, self.counts, self.is_full)
        return Moments(self.counts, origins, self.scatter + extra)

    def pooled(self) -> "Moments":
        """All groups as one."""
        total, largest = self.counts.sum(keepdims=True), self.means[self.counts.argmax()]
        mean = largest + self.counts @ (self.means - largest) / (total if total > 0 else 1)
        gaps = self.means - mean
        between = (gaps.T * self.counts) @ gaps if self.is_full else self.counts @ gaps**2
        return Moments(total, mean[None], (self.scatter.sum(axis=0) + between)[None])


def squares(vectors: np.ndarray, weights: np.ndarray, full: bool) -> np.ndarray:
    """The weighted outer product of each vector with itself, or its diagonal."""
    scaled = vectors * np.sqrt(weights)[:, None]
    return scaled[:, :, None] * scaled[:, None, :] if full else scaled * scaled


def column_variances(moments: Moments) -> np.ndarray:
    """The variance of each column over all groups, as a scale for floors. A constant one gets the mean."""
    counts, total = moments.counts, np.add.reduce(moments.counts) or 1.0
    gaps = moments.means - moments.means[counts.argmax()]  # so that a constant column gives exactly 0
    gaps -= counts.dot(gaps) / total
    within = np.add.reduce(moments.scatter.diagonal(0, 1, 2) if moments.is_full else moments.scatter)
    return without_zeros((within + counts.dot(gaps * gaps)) / total)


def without_zeros(variances: np.ndarray) -> np.ndarray:
    varies = variances > 0
    if np.count_nonzero(varies) == len(varies):
        return variances
    return np.where(varies, variances, variances[varies].mean() if varies.any() else 1.0)


def group_moments(chunk: Chunk, labels: np.ndarray | None, size: int, full: bool) -> Moments:
    """The moments of one chunk, in float64."""
    rows, weights, width = chunk.rows, chunk.weights, chunk.rows.shape[1]
    groups: Any = [slice(None)] if labels is None else members_by_code(labels, size)
    counts, means = np.zeros(size), np.zeros((size, width))
    scatter = np.zeros((size, width, width) if full else (size, width))
    with np.errstate(invalid="ignore", over="ignore"):
        for group, members in enumerate(groups):
            gaps = rows[members].astype(np.float64)
            if not len(gaps):
                continue
            shares = np.ones(len(gaps)) if weights is None else weights[members]
            counts[group] = shares.sum()
            # Measured from a member, a constant column has a scatter of exactly 0.
            origin = gaps[shares.argmax()].copy()
            gaps -= origin
            shift = np.einsum("i,ij->j", shares, gaps) / (counts[group] or 1)
            gaps -= shift
            if weights is not None:
                gaps *= np.sqrt(shares)[:, None]
            means[group] = origin + shift
            scatter[group] = _scatter_matrix(gaps) if full else np.einsum("ij,ij->j", gaps, gaps)
    check_finite(rows, scatter)
    return Moments(counts, means, scatter)


def _scatter_matrix(gaps: np.ndarray) -> np.ndarray:
    """gaps.T @ gaps, without BLAS, whose rounding depends on the number of threads that a worker has."""
    width = gaps.shape[1]
    padded = aligned_zeros((len(gaps), width + -width % lanes_of(np.float64)), np.float64)
    padded[:, :width] = gaps
    products = aligned_zeros((width, padded.shape[1]), np.float64)
    _add_products(padded, products)
    return products[:, :width]


@kernel
def _add_products(padded: np.ndarray, products: np.ndarray) -> None:
    for first in range(0, len(padded), 64):
        block = padded[first : first + 64]
        multiply(block[:, : len(products)].T, block, products, True)


def _labelled_moments(grouping: tuple[np.ndarray | None, int, bool], chunk: Chunk) -> Moments:
    labels, size, full = grouping
    own = None if labels is None else labels[chunk.first : chunk.first + len(chunk.rows)]
    return group_moments(chunk, own, size, full)
