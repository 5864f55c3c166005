"""Kernels that compare rows with codewords, by a sum over columns of one of three terms."""

from typing import Any, NamedTuple

import numpy as np

from earmark.core.jit import inline, kernel, subroutine
from earmark.core.lane_math import sqrt
from earmark.core.lanes import (
    LANES,
    WIDE,
    lane_count,
    lane_sum,
    load,
    load_first,
    maximum,
    minimum,
    prefetch,
    splat,
    store,
    store_first,
    where,
)
from earmark.core.rows import read_only
from earmark.core.tiles import TILE_REGISTERS, fill_tile, new_tile

SQUARE, ABSOLUTE, UNEQUAL = range(3)
# A group of codewords fills this many registers, and is a multiple of the 4 that are searched at once.
GROUP_REGISTERS = 1 if LANES >= 8 else 2
BLOCK = 512  # rows whose bounds lie together
MAX_CODEWORDS = 2**24  # lanes hold codes as floats


class Expanded(NamedTuple):
    """Codewords c, measured from a centre, for squared distances as |x|² + |c|² - 2 x·c.

    That takes half the operations, but cancels. Times |x|² + distance², `error` bounds its rounding error.
    """

    centre: np.ndarray
    slopes: np.ndarray  # -2c
    norms: np.ndarray  # |c|²
    error: float

    @classmethod
    def of(cls, codewords: np.ndarray) -> "Expanded":
        centre = codewords.sum(axis=0) / len(codewords)
        centred = codewords - centre
        error = 5 * (codewords.shape[1] + 4) * float(np.finfo(codewords.dtype).eps)
        return cls(centre, -2 * centred, np.vecdot(centred, centred), error)


def nearest_codes(rows: np.ndarray, codewords: np.ndarray, term: int) -> np.ndarray:
    """The nearest codeword of each row; the first, if several are as near."""
    if term != SQUARE or len(codewords) < 4 or _is_few(codewords) or rows.size * len(codewords) < 2**19:
        return search_directly(rows, codewords, term)
    codes = search_expanded(
        rows, Expanded.of(codewords), np.arange(len(rows)), np.empty((0, 0, 0), rows.dtype)
    )
    if (unsure := np.flatnonzero(codes < 0)).size:
        codes[unsure] = search_directly(read_only(rows[unsure]), codewords, term)
    return codes


def _is_few(codewords: np.ndarray) -> bool:
    """Whether turning rows into tiles would cost more than it saves."""
    return 12 * len(codewords) <= codewords.shape[1] + 10


def search_directly(rows: np.ndarray, codewords: np.ndarray, term: int) -> np.ndarray:
    codes, width = np.empty(len(rows), np.int32), rows.shape[1]
    if _is_few(codewords):
        _search_by_row(rows, codewords, term, codes)
        return codes
    space = new_tile(width + 1, rows.dtype)
    _search_directly(rows, np.zeros(width, rows.dtype), codewords, term, space[:width], space[width], codes)
    return codes


def search_expanded(
    rows: np.ndarray, expanded: Expanded, numbers: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The codes of the rows of these rising `numbers`; -1 where the best two lie within rounding error.

    `bounds` (blocks, groups, BLOCK) gets for each a lower bound on its distance to the other codewords of
    each group.
    """
    codes, width = np.empty(len(numbers), np.int32), rows.shape[1]
    space = new_tile(width + 1 + bounds.shape[1], rows.dtype)
    gathered = read_only(np.empty((space.shape[1], width), rows.dtype))  # typed as the rows are
    _search_expanded(
        rows, numbers, *expanded, gathered, space[:width], space[width], space[width + 1 :], codes, bounds
    )
    return codes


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
    lanes, width, total = lane_count(rows), rows.shape[1], splat(0, rows)
    start, own, last = row * width, code * width, (width - 1) // lanes * lanes
    for column in range(0, last, lanes):
        total = _add_term(total, load(rows, start + column) - load(codewords, own + column), term)
    gap = load_first(rows, start + last, width - last) - load_first(codewords, own + last, width - last)
    return lane_sum(_add_term(total, gap, term))


@kernel
def _search_by_row(rows: np.ndarray, codewords: np.ndarray, term: int, codes: np.ndarray) -> None:
    for row in range(len(rows)):
        least, best = row_distortion(rows, row, codewords, 0, term), 0
        for code in range(1, len(codewords)):
            distortion = row_distortion(rows, row, codewords, code, term)
            best += (code - best) * (distortion < least)
            least = min(least, distortion)
        codes[row] = best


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


@inline
def lower_bound(scores: Any, own_norms: Any, error: float) -> Any:
    """A distance that the true one is sure to exceed, from |c|² - 2 x·c and |x|²."""
    return sqrt(maximum(scores * (1 - error) + own_norms * (1 - 2 * error), 0))


@subroutine
def _search_tile(
    tile: np.ndarray,
    slopes: np.ndarray,
    norms: np.ndarray,
    error: float,
    found: np.ndarray,
    minima: np.ndarray,
) -> None:
    lanes, length, last = lane_count(tile), tile.shape[1], len(norms) - 1
    for lane in range(0, length, WIDE * lanes):
        least = second = splat(np.inf, tile, WIDE)
        best = own_norms = splat(0, tile, WIDE)
        for group in range(len(minima)):
            store(minima, group * length + lane, least)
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
            if len(minima):
                offset, lowest = (
                    k0 // (GROUP_REGISTERS * lanes) * length + lane,
                    minimum(minimum(sum0, sum1), minimum(sum2, sum3)),
                )
                store(minima, offset, minimum(lowest, load(minima, offset, WIDE)))
        for column in range(tile.shape[0]):
            values = load(tile, column * length + lane, WIDE)
            own_norms += values * values
        is_sure = second - least > (own_norms * 2 + second) * error
        store(found, lane, where(is_sure, best, -1))
        for offset in range(lane, minima.size, length):
            others = maximum(load(minima, offset, WIDE), second)
            store(minima, offset, where(is_sure, lower_bound(others, own_norms, error), 0))


@subroutine
def _gather(rows: np.ndarray, numbers: np.ndarray, gathered: np.ndarray) -> None:
    width = rows.shape[1]
    for place in range(min(len(numbers), len(gathered))):
        start, ahead = numbers[place] * width, numbers[min(place + 16, len(numbers) - 1)] * width
        for column in range(0, width, lane_count(rows)):
            prefetch(rows, ahead + column)
            values = load_first(rows, start + column, width - column)
            store_first(gathered, place * width + column, values, width - column)


@kernel
def _search_expanded(
    rows: np.ndarray,
    numbers: np.ndarray,
    centre: np.ndarray,
    slopes: np.ndarray,
    norms: np.ndarray,
    error: float,
    gathered: np.ndarray,
    tile: np.ndarray,
    found: np.ndarray,
    minima: np.ndarray,
    codes: np.ndarray,
    bounds: np.ndarray,
) -> None:
    for first in range(0, len(numbers), tile.shape[1]):
        if len(numbers) == len(rows):
            count = fill_tile(rows, first, centre, tile)
        else:
            _gather(rows, numbers[first:], gathered)
            count = fill_tile(gathered[: len(numbers) - first], 0, centre, tile)
        _search_tile(tile, slopes, norms, error, found, minima)
        for row in range(count):
            codes[np.uint64(first + row)] = found[row]
        for row in range(count if len(minima) else 0):
            block, place = divmod(np.uint64(numbers[first + row]), np.uint64(BLOCK))
            for group in range(len(minima)):
                bounds[block, group, place] = minima[group, row]


@kernel
def unit_rows(rows: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Scale each row that is not all 0 to length 1, into the first columns of `out`. Gives the lengths."""
    lanes, width, lengths = lane_count(rows), rows.shape[1], np.empty(len(rows), rows.dtype)
    for row in range(len(rows)):
        total = splat(0, rows)
        for column in range(0, width, lanes):
            values = load_first(rows, row * width + column, width - column)
            total += values * values
        lengths[row] = np.sqrt(lane_sum(total))
    for row in range(len(rows)):
        scale = splat(1 / lengths[row] if lengths[row] > 0 else 0, rows)
        for column in range(0, width, lanes):
            values = load_first(rows, row * width + column, width - column) * scale
            store_first(out, row * out.shape[1] + column, values, width - column)
    return lengths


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
