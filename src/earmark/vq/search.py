"""Kernels that compare rows with codewords, by a sum over columns of one of three terms."""

from typing import Any

import numpy as np

from earmark.core.jit import inline, kernel, subroutine
from earmark.core.lanes import (
    WIDE,
    lane_count,
    lane_sum,
    load,
    load_first,
    maximum,
    minimum,
    splat,
    store,
    store_first,
    where,
)
from earmark.core.rows import read_only
from earmark.core.tiles import TILE_REGISTERS, fill_tile, new_tile

SQUARE, ABSOLUTE, UNEQUAL = range(3)
MAX_CODEWORDS = 2**24  # lanes hold codes as floats


def nearest_codes(rows: np.ndarray, codewords: np.ndarray, term: int) -> np.ndarray:
    """The nearest codeword of each row; the first, if several are as near.

    Squared distances are found as |c|² - 2 x·c, with half the operations. That form cancels, so the few
    rows whose best two codewords lie within its rounding error are searched again directly.
    """
    codes, width = np.empty(len(rows), np.int32), rows.shape[1]
    tile, found = new_tile(width, rows.dtype), new_tile(1, rows.dtype)[0]
    origin = np.zeros(width, rows.dtype)
    if term != SQUARE or len(codewords) < 4:
        _search_directly(rows, origin, codewords, term, tile, found, codes)
        return codes
    if _search_by_products(rows, *expand(codewords), product_error(rows), tile, found, codes):
        unsure = np.flatnonzero(codes < 0)
        settled = np.empty(len(unsure), np.int32)
        _search_directly(read_only(rows[unsure]), origin, codewords, term, tile, found, settled)
        codes[unsure] = settled
    return codes


def expand(codewords: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A centre, and for the codewords c measured from it, -2c and |c|²."""
    centre = codewords.sum(axis=0) / len(codewords)
    centred = codewords - centre
    return centre, -2 * centred, np.einsum("ij,ij->i", centred, centred)


def product_error(rows: np.ndarray) -> float:
    """Times |x|² + distance², this bounds the rounding error in a difference of two expanded distances."""
    return 5 * (rows.shape[1] + 4) * float(np.finfo(rows.dtype).eps)


def all_distortions(rows: np.ndarray, codewords: np.ndarray, term: int) -> np.ndarray:
    """(codewords, rows)."""
    out = np.empty((len(codewords), len(rows)), rows.dtype)
    origin = np.zeros(rows.shape[1], rows.dtype)
    _measure_all(rows, origin, codewords, term, new_tile(rows.shape[1], rows.dtype), out)
    return out


@inline
def _add_term(total: Any, gap: Any, term: int) -> Any:
    if term == SQUARE:
        return total + gap * gap
    if term == ABSOLUTE:
        return total + abs(gap)
    return where(gap != 0, total + 1, total)


@inline
def tile_distortions(tile: np.ndarray, codewords: np.ndarray, code: int, term: int) -> Any:
    total = splat(0, tile, TILE_REGISTERS)
    for column in range(tile.shape[0]):
        gap = load(tile, column * tile.shape[1], TILE_REGISTERS) - codewords[code, column]
        total = _add_term(total, gap, term)
    return total


@inline
def row_distortion(rows: np.ndarray, row: int, codewords: np.ndarray, code: int, term: int) -> Any:
    width, total = rows.shape[1], splat(0, rows)
    for column in range(0, width, lane_count(rows)):
        values = load_first(rows, row * width + column, width - column)
        total = _add_term(total, values - load_first(codewords, code * width + column, width - column), term)
    return lane_sum(total)


@kernel
def _measure_all(
    rows: np.ndarray, origin: np.ndarray, codewords: np.ndarray, term: int, tile: np.ndarray, out: np.ndarray
) -> None:
    for first in range(0, len(rows), tile.shape[1]):
        count = fill_tile(rows, first, origin, tile)
        for code in range(len(codewords)):
            store_first(out, code * len(rows) + first, tile_distortions(tile, codewords, code, term), count)


@kernel
def _search_directly(
    rows: np.ndarray,
    origin: np.ndarray,
    codewords: np.ndarray,
    term: int,
    tile: np.ndarray,
    found: np.ndarray,
    codes: np.ndarray,
) -> None:
    for first in range(0, len(rows), tile.shape[1]):
        count = fill_tile(rows, first, origin, tile)
        least, best = splat(np.inf, tile, TILE_REGISTERS), splat(0, tile, TILE_REGISTERS)
        for code in range(len(codewords)):
            distortions = tile_distortions(tile, codewords, code, term)
            best = where(distortions < least, code, best)
            least = minimum(distortions, least)
        store(found, 0, best)
        for row in range(count):
            codes[np.uint64(first + row)] = found[row]


@inline
def _keep_best(scores: Any, code: int, least: Any, second: Any, best: Any) -> tuple[Any, Any, Any]:
    return minimum(scores, least), minimum(maximum(scores, least), second), where(scores < least, code, best)


@subroutine
def _search_tile(
    tile: np.ndarray, slopes: np.ndarray, norms: np.ndarray, error: float, found: np.ndarray
) -> None:
    length, last = tile.shape[1], len(norms) - 1
    for lane in range(0, length, WIDE * lane_count(tile)):
        least = second = splat(np.inf, tile, WIDE)
        best = own_norm = splat(0, tile, WIDE)
        for k0 in range(0, last + 1, 4):
            k1, k2, k3 = min(k0 + 1, last), min(k0 + 2, last), min(k0 + 3, last)
            sum0, sum1 = splat(norms[k0], tile, WIDE), splat(norms[k1] if k1 > k0 else np.inf, tile, WIDE)
            sum2 = splat(norms[k2] if k2 > k1 else np.inf, tile, WIDE)
            sum3 = splat(norms[k3] if k3 > k2 else np.inf, tile, WIDE)
            for column in range(tile.shape[0]):
                values = load(tile, column * length + lane, WIDE)
                sum0 += values * slopes[k0, column]
                sum1 += values * slopes[k1, column]
                sum2 += values * slopes[k2, column]
                sum3 += values * slopes[k3, column]
            least, second, best = _keep_best(sum0, k0, least, second, best)
            least, second, best = _keep_best(sum1, k1, least, second, best)
            least, second, best = _keep_best(sum2, k2, least, second, best)
            least, second, best = _keep_best(sum3, k3, least, second, best)
        for column in range(tile.shape[0]):
            values = load(tile, column * length + lane, WIDE)
            own_norm += values * values
        store(found, lane, where(second - least > (own_norm * 2 + second) * error, best, -1))


@kernel
def _search_by_products(
    rows: np.ndarray,
    centre: np.ndarray,
    slopes: np.ndarray,
    norms: np.ndarray,
    error: float,
    tile: np.ndarray,
    found: np.ndarray,
    codes: np.ndarray,
) -> int:
    """Gives the number of rows that were too close to call. Their code is -1."""
    unsure = 0
    for first in range(0, len(rows), tile.shape[1]):
        count = fill_tile(rows, first, centre, tile)
        _search_tile(tile, slopes, norms, error, found)
        for row in range(count):
            codes[np.uint64(first + row)] = found[row]
            unsure += found[row] < 0
    return unsure


@kernel
def paired_distortions(rows: np.ndarray, codewords: np.ndarray, codes: np.ndarray, term: int) -> np.ndarray:
    """From each row to its own codeword."""
    out = np.empty(len(rows), rows.dtype)
    for row in range(len(rows)):
        out[row] = row_distortion(rows, row, codewords, codes[row], term)
    return out


@kernel
def descend(rows: np.ndarray, codewords: np.ndarray, children: np.ndarray, term: int) -> np.ndarray:
    """The leaf that each row reaches from node 0. A node's two children are neighbours; a leaf has -1."""
    nodes = np.zeros(len(rows), np.int32)
    for first in range(0, len(rows), 64):
        moved = True
        # Many rows take each step together, since one row's steps would have to wait for each other.
        while moved:
            moved = False
            for row in range(first, min(first + 64, len(rows))):
                left = children[nodes[row]]
                if left >= 0:
                    to_left = row_distortion(rows, row, codewords, left, term)
                    nodes[row] = left + (row_distortion(rows, row, codewords, left + 1, term) < to_left)
                    moved = True
    return nodes
