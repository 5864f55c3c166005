"""The E step: moments of the rows, weighted by each component's responsibility for them.

Responsibilities exist for one tile at a time. Sums are taken about each component's own mean, so that
float32 is enough within a chunk.
"""

import operator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from earmark.core.errors import DataError
from earmark.core.jit import kernel, subroutine
from earmark.core.lanes import (
    WIDE,
    add_into,
    aligned_zeros,
    convert,
    lane_count,
    lane_sum,
    load,
    load_first,
    prefetch,
    store,
    where,
)
from earmark.core.matrices import multiply
from earmark.core.rows import MAX_CHUNK_ROWS, as_rows, check_finite, read_only
from earmark.core.tiles import TILE_REGISTERS, fill_tile, lanes_of, new_tile
from earmark.gmm.mixture import Mixture
from earmark.gmm.moments import Moments, squares
from earmark.gmm.scoring import log_sum_exp, score_tile


@dataclass(frozen=True)
class MixtureStatistics:
    moments: Moments
    objective: float  # the weighted log-likelihood of the rows

    def __add__(self, other: "MixtureStatistics") -> "MixtureStatistics":
        return MixtureStatistics(self.moments + other.moments, self.objective + other.objective)


def accumulate(mixture: Mixture, rows: Any, weights: Any = None) -> MixtureStatistics:
    """Statistics of `rows` (n, D) with `weights` (n,), or (n, S) for a stack, whose moments come flat."""
    return _accumulate(mixture, rows, weights, scored=True)


def state_moments(stack: Mixture, rows: Any, occupancy: Any) -> Moments:
    """The moments of all S * K components, given the probability (n, S) that each row belongs to a state."""
    return _accumulate(stack, rows, occupancy, scored=stack.size > 1).moments


def _accumulate(mixture: Mixture, data: Any, weights: Any, scored: bool) -> MixtureStatistics:
    rows = as_rows(data, mixture.width)
    shape = (len(rows), *mixture.weights.shape[:-1])
    weights = np.ones(shape, rows.dtype) if weights is None else np.ascontiguousarray(weights, rows.dtype)
    if weights.shape != shape:
        raise DataError(f"the weights must have the shape {shape}, not {weights.shape}")
    weights = read_only(weights if mixture.is_stack else weights[:, None])
    spans = [slice(first, first + MAX_CHUNK_ROWS) for first in range(0, len(rows) or 1, MAX_CHUNK_ROWS)]
    return reduce(operator.add, (_accumulate_span(mixture, rows[at], weights[at], scored) for at in spans))


def _accumulate_span(
    mixture: Mixture, rows: np.ndarray, weights: np.ndarray, scored: bool
) -> MixtureStatistics:
    means = mixture.means.reshape(-1, mixture.width)
    statistics = _sum_about(means, mixture, rows, weights, scored)
    moments = statistics.moments
    # A mean that moves by very many of its new deviations, as from a poor start, leaves rounding error
    # in place of a variance. Sums about the new means do not.
    moves = (moments.means - means) ** 2
    scatter = moments.scatter.diagonal(0, 1, 2) if moments.is_full else moments.scatter
    lost = moves * (moments.counts[:, None] * np.finfo(rows.dtype).eps) > 1e-4 * scatter
    if lost.any():
        lost &= (moves > 0.01 * mixture.variances.reshape(means.shape)) & (moments.counts[:, None] > 1.5)
    return _sum_about(moments.means, mixture, rows, weights, scored) if lost.any() else statistics


def _sum_about(
    means: np.ndarray, mixture: Mixture, rows: np.ndarray, weights: np.ndarray, scored: bool
) -> MixtureStatistics:
    dtype, (size, width), full = rows.dtype, means.shape, mixture.form.is_matrix
    packed, scratch, lanes = mixture.packed(dtype), mixture.scratch(dtype), lanes_of(dtype)
    length, padded = scratch[0].shape[1], width + lanes - width % lanes
    origins = np.zeros((size, padded), dtype)
    origins[:, :width] = means - packed.centre
    origins[:, width] = -1  # makes a column of ones, whose products with the others are the first moments
    counts = np.zeros(size)
    if full:
        sums, work = (
            np.zeros((size, width + 1, padded)),
            aligned_zeros((2 * length + width + 1, padded), dtype),
        )
    else:
        sums, work = aligned_zeros((size, width, 2, lanes), dtype), np.empty((0, 0), dtype)
    negligible = 1e-10 if dtype == np.float32 else 1e-20
    weighing = (weights, np.zeros(weights.shape[1], dtype), new_tile(weights.shape[1], dtype))
    objective = _sum_rows(rows, *packed, *scratch, *weighing, scored, negligible, origins, work, counts, sums)
    if full:
        first, lower = sums[:, width, :width], np.tril(sums[:, :width, :width])
        second = lower + np.tril(lower, -1).mT
    else:
        first, second = _add_lanes(sums)
    check_finite(rows, objective + second.sum())
    shifts = first / np.where(counts > 0, counts, 1)[:, None]
    new_means = packed.centre.astype(np.float64) + origins[:, :width] + shifts
    return MixtureStatistics(Moments(counts, new_means, second - squares(shifts, counts, full)), objective)


@kernel
def _add_lanes(sums: np.ndarray) -> np.ndarray:
    size, width, _, lanes = sums.shape
    totals = np.empty((2, size, width))
    for k in range(size):
        for column in range(width):
            for power in range(2):
                offset = ((k * width + column) * 2 + power) * lanes
                totals[power, k, column] = lane_sum(convert(load(sums, offset), totals))
    return totals


@subroutine
def _add_diagonal(tile: np.ndarray, shares: np.ndarray, origin: np.ndarray, sums: np.ndarray) -> None:
    """Add one component's first and second moments to `sums` (D, 2, lanes), with its shares in registers."""
    lanes, length = lane_count(tile), tile.shape[1]
    held = (
        load(shares, 0),
        load(shares, lanes),
        load(shares, 2 * lanes),
        load(shares, 3 * lanes),
        load(shares, 4 * lanes),
        load(shares, 5 * lanes),
        load(shares, 6 * lanes),
        load(shares, 7 * lanes),
    )
    for column in range(tile.shape[0]):
        first, second = load(sums, 2 * column * lanes), load(sums, (2 * column + 1) * lanes)
        for register in range(TILE_REGISTERS):
            gap = load(tile, column * length + register * lanes) - origin[column]
            weighted = gap * held[register]
            first += weighted
            second += weighted * gap
        store(sums, 2 * column * lanes, first)
        store(sums, (2 * column + 1) * lanes, second)


@subroutine
def _add_full(
    rows: np.ndarray,
    centre: np.ndarray,
    shares: np.ndarray,
    origin: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add to the lower triangle of `sums` (D + 1, padded) the products of the rows that have a share."""
    lanes, length, width, padded = lane_count(rows), len(shares), rows.shape[1], work.shape[1]
    gaps, weighted, products = work[:length], work[length : 2 * length], work[2 * length :]
    used = 0
    for column in range(0, padded, lanes):
        used, middle, mean = 0, load_first(centre, column, width - column), load(origin, column)
        for row in range(len(rows)):
            gap = load_first(rows, row * width + column, width - column) - middle - mean
            store(gaps, used * padded + column, gap)
            store(weighted, used * padded + column, gap * shares[row])
            used += shares[row] > 0
    for column in range(0, width, WIDE * lanes):
        end = min(column + WIDE * lanes, (width + lanes - 1) // lanes * lanes)
        multiply(
            weighted[:used, column : width + 1].T,
            gaps[:used, column:end],
            products[column:, column:end],
            False,
        )
        for row in range(column, width + 1):
            for offset in range(row * padded + column, row * padded + end, lanes):
                add_into(sums, offset, convert(load(products, offset), sums))


@kernel
def _sum_rows(
    rows: np.ndarray,
    centre: np.ndarray,
    factors: np.ndarray,
    shifts: np.ndarray,
    constants: np.ndarray,
    tile: np.ndarray,
    scores: np.ndarray,
    densities: np.ndarray,
    scales: np.ndarray,
    weights: np.ndarray,
    zeros: np.ndarray,
    weight_tile: np.ndarray,
    scored: bool,
    negligible: float,
    origins: np.ndarray,
    work: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> float:
    length, size, objective = tile.shape[1], len(scores) // len(densities), 0.0
    # The next tile's rows are fetched a little with each component, while the arithmetic goes on.
    lines = -(-TILE_REGISTERS * rows.shape[1] // len(scores))
    for first in range(0, len(rows), length):
        count = fill_tile(rows, first, centre, tile)
        fill_tile(weights, first, zeros, weight_tile)
        if scored:
            score_tile(tile, factors, shifts, constants, scores)
            log_sum_exp(scores, densities, scales)
        for mixture in range(len(densities)):
            scale = load(weight_tile, mixture * length, TILE_REGISTERS)
            # Denormal numbers would slow all that follows.
            scale = where(scale > 1e-25, scale, 0)
            if scored:
                objective += lane_sum(
                    convert(scale * load(densities, mixture * length, TILE_REGISTERS), counts)
                )
                scale *= load(scales, mixture * length, TILE_REGISTERS)
            for k in range(mixture * size, (mixture + 1) * size):
                shares = scale
                if scored:
                    relative = load(scores, k * length, TILE_REGISTERS)
                    shares *= where(relative > negligible, relative, 0)
                for line in range(k * lines, (k + 1) * lines):
                    prefetch(rows, (first + length) * rows.shape[1] + line * lane_count(rows))
                total = lane_sum(shares)
                if total > 0:
                    counts[k] += total
                    store(scores, k * length, shares)
                    if factors.ndim == 2:
                        _add_diagonal(tile, scores[k], origins[k], sums[k])
                    else:
                        _add_full(rows[first : first + count], centre, scores[k], origins[k], work, sums[k])
    return objective
