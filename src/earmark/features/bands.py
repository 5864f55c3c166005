"""Weighted sums of neighbouring rows of a tile, such as the triangles of a mel bank."""

from typing import Any, NamedTuple

import numpy as np

from earmark.core.checks import check_number
from earmark.core.errors import OptionError
from earmark.core.jit import inline, subroutine
from earmark.core.lanes import LANES, load, splat, transpose_square


class Bands(NamedTuple):
    """A matrix with one run of weights in each row."""

    firsts: np.ndarray  # (bands,): the column at which each run begins
    edges: np.ndarray  # (bands + 1,): where each run lies in `weights`
    weights: np.ndarray


def pack_bands(matrix: np.ndarray) -> Bands:
    runs = [np.trim_zeros(row) for row in matrix]
    edges = np.cumsum([0, *map(len, runs)])
    return Bands((matrix != 0).argmax(axis=1), edges, np.concatenate(runs).astype(np.float32))


def check_band(low: float, high: float, rate: int, strictly: bool = False) -> None:
    """`strictly` rules out 0 Hz and half the sample rate themselves."""
    check_number("low", low, low=0, positive=strictly)
    check_number("high", high, positive=True)
    if high > rate / 2 or (strictly and high == rate / 2):
        limit = "below" if strictly else "at most"
        raise OptionError(f"high must be {limit} half the sample rate, {rate / 2:g} Hz, not {high:g}")
    if low >= high:
        raise OptionError(f"low must be below high, {high:g} Hz, not {low:g}")


@inline
def band_sum(tile: np.ndarray, bands: Bands, band: int) -> Any:
    firsts, edges, weights = bands
    total, at = splat(0, tile), firsts[band] * LANES
    for index in range(edges[band], edges[band + 1]):
        total += load(tile, at) * weights[np.uint64(index)]
        at += LANES
    return total


@subroutine
def scatter_frames(tile: np.ndarray, rows: np.ndarray, first: int) -> None:
    """Write a tile's lanes to `LANES` rows, from row `first`. The tile has `whole_tiles(columns)` rows.

    Rows narrower than `LANES` spill into the next, which is written later: allocate with `spare_rows`.
    """
    columns = rows.shape[1]
    for next_column in range(0, columns, LANES):
        column = max(0, min(next_column, columns - LANES))
        transpose_square(tile, column * LANES, LANES, rows, first * columns + column, columns)


def spare_rows(count: int, columns: int) -> np.ndarray:
    """(count, columns), with room behind it for what `scatter_frames` writes past the end."""
    return np.empty((count + 2 * LANES, columns), np.float32)[:count]
