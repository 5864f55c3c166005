"""Dynamic time warping: D(i, j) = min(D(i-1, j) + d, D(i, j-1) + d, D(i-1, j-1) + w·d), d = d(x_i, y_j).

The recurrence is serial within a pair, so each lane of a vector holds another reference pattern.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from earmark.core import lane_math
from earmark.core.checks import check_choice, check_integer
from earmark.core.errors import DataError
from earmark.core.jit import inline, kernel
from earmark.core.lanes import LANES, aligned_zeros, load, maximum, minimum, splat, store, where
from earmark.core.runner import Jobs, ordered_map
from earmark.recognition.patterns import Patterns

METRICS = ("euclidean", "sqeuclidean", "cosine")
_NO_BAND = 2**23  # float32 counts exactly up to twice this
_CELLS_FOR_THREADS = 2_000_000


def dtw_distance(first: Any, second: Any, **options: Any) -> float:
    """The distance of two sequences (frames, columns), with the options of `dtw_distances`."""
    return float(dtw_distances([first], [second], **options)[0, 0])


def dtw_distances(
    queries: Sequence[Any] | Patterns,
    references: Sequence[Any] | Patterns | None = None,
    *,
    metric: str = "euclidean",
    band: int | None = None,
    normalise: bool = False,
    n_jobs: Jobs = None,
) -> np.ndarray:
    """The cost of the best alignment of each query with each reference, as (queries, references).

    Sequences are (frames, columns); with no `references`, the queries are compared with each other. The cost
    is the sum of `metric` over aligned frames: dtaidistance's distance is the root of the "sqeuclidean" cost.
    A path strays at most `band` frames from the diagonal, beyond the gap in lengths. `normalise` counts
    diagonal steps twice and divides by the sum of the lengths, so that long and short patterns compare.
    """
    check_choice("metric", metric, METRICS)
    if band is not None:
        check_integer("band", band, low=0)
    rows = Patterns.of(queries)
    columns = rows if references is None else Patterns.of(references)
    if rows.frames.shape[1] != columns.frames.shape[1]:
        raise DataError("queries and references must have the same number of columns")
    if metric == "cosine":
        rows, columns = _on_sphere(rows), _on_sphere(columns)

    # References of like length share a vector, so that few lanes idle.
    order = np.argsort(columns.lengths, kind="stable")
    bundles = [order[first : first + LANES] for first in range(0, len(order), LANES)]
    everyone = np.arange(len(rows.lengths))
    tasks = [
        (order[: (number + 1) * LANES] if references is None else everyone, bundle)
        for number, bundle in enumerate(bundles)
    ]
    width = _NO_BAND if band is None else min(band, _NO_BAND)
    align = partial(_align_bundle, rows, columns, metric == "euclidean", 2.0 if normalise else 1.0, width)
    is_small = len(rows.frames) * len(columns.frames) < _CELLS_FOR_THREADS
    costs = np.empty((len(everyone), len(order)))
    for (chosen, bundle), found in zip(
        tasks, ordered_map(align, tasks, 1 if is_small else n_jobs), strict=True
    ):
        costs[chosen[:, None], bundle] = found
        if references is None:
            costs[bundle[:, None], chosen] = found.T
    return costs / np.add.outer(rows.lengths, columns.lengths) if normalise else costs


def _on_sphere(patterns: Patterns) -> Patterns:
    """Frames whose squared distance is their cosine distance. Zero frames get an axis of their own."""
    norms = np.sqrt(np.einsum("ij,ij->i", patterns.frames, patterns.frames, dtype=float))[:, None]
    scales = np.sqrt(0.5) / np.where(norms > 0, norms, 1)
    frames = np.concatenate([patterns.frames * scales, (norms == 0) * scales], axis=1, dtype=np.float32)
    return Patterns(frames, patterns.edges)


def _align_bundle(
    queries: Patterns, references: Patterns, root: bool, diagonal: float, band: int, task: tuple[Any, Any]
) -> np.ndarray:
    chosen, bundle = task
    starts, lengths = references.edges[bundle], np.ones(LANES, np.float32)
    lengths[: len(bundle)] = references.edges[bundle + 1] - starts
    longest = int(lengths[len(bundle) - 1])
    interleaved = aligned_zeros((longest, references.frames.shape[1], LANES))
    _interleave(references.frames, starts, lengths, interleaved)
    costs = np.empty((len(chosen), LANES), np.float32)
    totals = aligned_zeros((longest, LANES))
    _align(queries.frames, queries.edges, chosen, interleaved, lengths, root, diagonal, band, totals, costs)
    return costs[:, : len(bundle)]


@kernel
def _interleave(frames: np.ndarray, starts: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    for lane in range(len(starts)):
        for frame in range(int(lengths[lane])):
            for column in range(frames.shape[1]):
                out[frame, column, lane] = frames[starts[lane] + frame, column]


@inline
def _cell(
    squared: Any, root: bool, diagonal: float, corner: Any, above: Any, left: Any, off_band: Any
) -> Any:
    distance = lane_math.sqrt(squared) if root else squared
    return where(off_band, np.inf, minimum(minimum(above, left) + distance, corner + distance * diagonal))


@kernel
def _align(
    frames: np.ndarray,
    edges: np.ndarray,
    chosen: np.ndarray,
    references: np.ndarray,
    lengths: np.ndarray,
    root: bool,
    diagonal: float,
    band: int,
    totals: np.ndarray,
    costs: np.ndarray,
) -> None:
    """`totals` is one row of the table. Four rows advance at once, sharing each load of the references."""
    longest, columns, _ = references.shape
    infinity, zero = splat(np.inf, totals), splat(0, totals)
    for place in range(len(chosen)):
        first, end = edges[chosen[place]], edges[chosen[place] + 1]
        gap = load(lengths, 0) - (end - first)
        lowest, highest = minimum(gap, 0) - band, maximum(gap, 0) + band  # of frame - row, lane by lane
        behind = band + max(0, end - first - int(lengths.min()))
        ahead = band + max(0, longest - (end - first))
        totals[:] = np.inf
        for row0 in range(first, end, 4):
            row1, row2, row3 = min(row0 + 1, end - 1), min(row0 + 2, end - 1), min(row0 + 3, end - 1)
            row, remaining = row0 - first, end - row0
            begin = max(0, row - behind)
            corner = load(totals, (begin - 1) * LANES) if begin else infinity if row else zero
            left0 = left1 = left2 = left3 = infinity
            for frame in range(begin, min(longest, row + 4 + ahead)):
                sum0 = sum1 = sum2 = sum3 = zero
                for column in range(columns):
                    values = load(references, (frame * columns + column) * LANES)
                    step0, step1 = values - frames[row0, column], values - frames[row1, column]
                    step2, step3 = values - frames[row2, column], values - frames[row3, column]
                    sum0 += step0 * step0
                    sum1 += step1 * step1
                    sum2 += step2 * step2
                    sum3 += step3 * step3
                above = load(totals, frame * LANES)
                under, over = lowest - (frame - row), highest - (frame - row)
                cell0 = _cell(sum0, root, diagonal, corner, above, left0, (under > 0) | (over < 0))
                cell1 = _cell(sum1, root, diagonal, left0, cell0, left1, (under > -1) | (over < -1))
                cell2 = _cell(sum2, root, diagonal, left1, cell1, left2, (under > -2) | (over < -2))
                cell3 = _cell(sum3, root, diagonal, left2, cell2, left3, (under > -3) | (over < -3))
                corner, left0, left1, left2, left3 = above, cell0, cell1, cell2, cell3
                last = (
                    cell3 if remaining > 3 else cell2 if remaining > 2 else cell1 if remaining > 1 else cell0
                )
                store(totals, frame * LANES, last)
        for lane in range(LANES):
            costs[place, lane] = totals[int(lengths[lane]) - 1, lane]
