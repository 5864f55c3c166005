"""Kernels that score rows under Gaussians: log p = constant - |factor @ (x - centre) - shift|².

Squaring last keeps float32 accurate for a narrow component far from the rest. The usual expansion into
x² and x terms needs as many operations, and cancels.
"""

from typing import NamedTuple

import numpy as np

from earmark.core.jit import kernel, subroutine
from earmark.core.lane_math import exp, log
from earmark.core.lanes import WIDE, lane_count, load, maximum, splat, store
from earmark.core.matrices import transpose
from earmark.core.tiles import fill_tile

LOG_DENSITY, RESPONSIBILITIES, LOG_JOINT = range(3)


class Packed(NamedTuple):
    """C components of S mixtures, in the type of the rows. For full covariances, D is padded to P."""

    centre: np.ndarray  # (D,)
    factors: np.ndarray  # (C, D), or lower triangles (C, P, D)
    shifts: np.ndarray  # (C, D) or (C, P)
    constants: np.ndarray  # (C,)


@subroutine
def _score_diagonal(
    tile: np.ndarray, factors: np.ndarray, shifts: np.ndarray, constants: np.ndarray, scores: np.ndarray
) -> None:
    length, last = tile.shape[1], len(constants) - 1
    for lane in range(0, length, WIDE * lane_count(tile)):
        for k0 in range(0, last + 1, 4):
            # Past the end, the last component is scored again, which spares a loop for the remainder.
            k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
            sum0 = sum1 = sum2 = sum3 = splat(0, tile, WIDE)
            for column in range(tile.shape[0]):
                values = load(tile, column * length + lane, WIDE)
                white0 = values * factors[k0, column] - shifts[k0, column]
                sum0 += white0 * white0
                white1 = values * factors[k1, column] - shifts[k1, column]
                sum1 += white1 * white1
                white2 = values * factors[k2, column] - shifts[k2, column]
                sum2 += white2 * white2
                white3 = values * factors[k3, column] - shifts[k3, column]
                sum3 += white3 * white3
            store(scores, k0 * length + lane, constants[k0] - sum0)
            store(scores, k1 * length + lane, constants[k1] - sum1)
            store(scores, k2 * length + lane, constants[k2] - sum2)
            store(scores, k3 * length + lane, constants[k3] - sum3)


@subroutine
def _score_full(
    tile: np.ndarray, factors: np.ndarray, shifts: np.ndarray, constants: np.ndarray, scores: np.ndarray
) -> None:
    width, length = tile.shape
    for lane in range(0, length, WIDE * lane_count(tile)):
        for k in range(len(constants)):
            total = splat(0, tile, WIDE)
            for row in range(0, width, 4):
                white0, white1 = splat(shifts[k, row], tile, WIDE), splat(shifts[k, row + 1], tile, WIDE)
                white2, white3 = splat(shifts[k, row + 2], tile, WIDE), splat(shifts[k, row + 3], tile, WIDE)
                for column in range(min(row + 4, width)):
                    values = load(tile, column * length + lane, WIDE)
                    white0 -= values * factors[k, row, column]
                    white1 -= values * factors[k, row + 1, column]
                    white2 -= values * factors[k, row + 2, column]
                    white3 -= values * factors[k, row + 3, column]
                total = total + white0 * white0 + white1 * white1 + white2 * white2 + white3 * white3
            store(scores, k * length + lane, constants[k] - total)


@subroutine
def score_tile(
    tile: np.ndarray, factors: np.ndarray, shifts: np.ndarray, constants: np.ndarray, scores: np.ndarray
) -> None:
    """scores[k] = log(weight * density) of each component. Only the branch that is taken gets compiled."""
    if factors.ndim == 2:
        _score_diagonal(tile, factors, shifts, constants, scores)
    else:
        _score_full(tile, factors, shifts, constants, scores)


@subroutine
def log_sum_exp(scores: np.ndarray, densities: np.ndarray, scales: np.ndarray) -> None:
    """The log-density of each mixture. Afterwards, `scores` times `scales` are the responsibilities."""
    mixtures, length = densities.shape
    span = scores.size // mixtures
    for mixture in range(mixtures):
        for lane in range(0, length, WIDE * lane_count(scores)):
            start, end = mixture * span + lane, (mixture + 1) * span
            top = load(scores, start, WIDE)
            for offset in range(start + length, end, length):
                top = maximum(top, load(scores, offset, WIDE))
            total = splat(0, scores, WIDE)
            for offset in range(start, end, length):
                share = exp(load(scores, offset, WIDE) - top)
                store(scores, offset, share)
                total += share
            store(densities, mixture * length + lane, top + log(total))
            store(scales, mixture * length + lane, 1 / total)


@kernel
def score_rows(
    rows: np.ndarray,
    centre: np.ndarray,
    factors: np.ndarray,
    shifts: np.ndarray,
    constants: np.ndarray,
    tile: np.ndarray,
    scores: np.ndarray,
    densities: np.ndarray,
    scales: np.ndarray,
    wanted: int,
    out: np.ndarray,
) -> None:
    """Fill `out`, which has a column for each mixture if `wanted` is LOG_DENSITY, or else each component."""
    length, size = tile.shape[1], len(scores) // len(densities)
    for first in range(0, len(rows), length):
        count = fill_tile(rows, first, centre, tile)
        score_tile(tile, factors, shifts, constants, scores)
        results = scores
        if wanted == RESPONSIBILITIES or (wanted == LOG_DENSITY and size > 1):
            log_sum_exp(scores, densities, scales)
            if wanted == LOG_DENSITY:
                results = densities
        if wanted == RESPONSIBILITIES:
            for k in range(len(scores)):
                mixture = k // size
                for row in range(length):
                    scores[k, row] *= scales[mixture, row]
        transpose(results[: out.shape[1], :count], out[first : first + count])
