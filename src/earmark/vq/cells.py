"""Statistics of the cells of a codebook, and the centroids that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.jit import kernel
from earmark.core.lanes import add_into, aligned_zeros, convert, lane_count, load_first
from earmark.core.rows import WORKING_BYTES, Chunk, Rows, as_rows, check_finite, members_by_code
from earmark.core.tiles import lanes_of
from earmark.vq.codebook import Codebook
from earmark.vq.distances import Distance


@dataclass(frozen=True)
class Cells:
    counts: np.ndarray  # (K,)
    sums: np.ndarray  # (K, D)
    objective: float  # the total distortion
    codes: tuple[np.ndarray, ...] = ()  # of each chunk, only where centroids do not follow from sums

    def __add__(self, other: "Cells") -> "Cells":
        totals = self.counts + other.counts, self.sums + other.sums, self.objective + other.objective
        return Cells(*totals, self.codes + other.codes)


def accumulate_cells(codebook: Codebook, chunk: Chunk) -> Cells:
    return summarise(codebook, chunk, *codebook.nearest(chunk.rows))


def summarise(codebook: Codebook, chunk: Chunk, codes: np.ndarray, distortions: np.ndarray) -> Cells:
    measure = codebook.measure
    counts, sums = sum_by_code(measure.summands(chunk.rows), codes, chunk.weights, codebook.size)
    return Cells(counts, sums, chunk.total(distortions), () if measure.is_summable else (codes,))


def sum_by_code(
    rows: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The weight (K,) and the weighted sum (K, D) of each cell's rows, in float64."""
    width = rows.shape[1]
    counts, sums = np.zeros(size), aligned_zeros((size, width + -width % lanes_of(np.float32)), np.float64)
    _sum_by_code(as_rows(rows), codes, None if weights is None else weights.copy(), counts, sums)
    return counts, sums[:, :width]


@kernel
def _sum_by_code(
    rows: np.ndarray, codes: np.ndarray, weights: Any, counts: np.ndarray, sums: np.ndarray
) -> None:
    width = rows.shape[1]
    for row in range(len(rows)):
        weight = 1.0 if weights is None else weights[row]
        counts[np.uint32(codes[row])] += weight
        for column in range(0, width, lane_count(rows)):
            values = convert(load_first(rows, row * width + column, width - column), sums) * weight
            add_into(sums, codes[row] * sums.shape[1] + column, values)


def centroids(codebook: Codebook, cells: Cells, rows: Rows) -> np.ndarray:
    """The centroid of each cell. An empty cell keeps its codeword."""
    measure, codewords, used = codebook.measure, codebook.codewords.copy(), cells.counts > 0
    if measure.is_summable:
        codewords[used] = measure.from_means(cells.sums[used] / cells.counts[used, None])
    else:
        _gather_centroids(measure, rows, np.concatenate(cells.codes), np.flatnonzero(used), codewords)
    return codewords


def _gather_centroids(
    measure: Distance, rows: Rows, codes: np.ndarray, used: np.ndarray, codewords: np.ndarray
) -> None:
    """Medians and modes need a cell's rows together, so all rows are read a few columns at a time."""
    members = members_by_code(codes, len(codewords))
    step = (
        max(1, WORKING_BYTES // (2 * len(rows) * codewords.itemsize)) if measure.is_columnwise else rows.width
    )
    for first in range(0, rows.width, step):
        columns = slice(first, first + step)
        values = rows.columns(columns)
        for code in used:
            weights = None if rows.weights is None else rows.weights[members[code]]
            codewords[code, columns] = measure.centroid(values.take(members[code], axis=0), weights)


def cell_deviations(codebook: Codebook, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's weight (K,), and the root mean square of its rows' differences from its codeword (K, D)."""
    cells = rows.sum(_accumulate_squares, codebook)
    return cells.counts, np.sqrt(cells.sums / np.where(cells.counts > 0, cells.counts, 1)[:, None])


def _accumulate_squares(codebook: Codebook, chunk: Chunk) -> Cells:
    codes = codebook.encode(chunk.rows)
    gaps = codebook.measure.summands(chunk.rows) - codebook.codewords.take(codes, axis=0)
    return Cells(*sum_by_code(np.square(gaps, out=gaps), codes, chunk.weights, codebook.size), 0.0)


def mean_variance(rows: Rows, measure: Distance) -> float:
    """The mean variance of the columns that are averaged for centroids."""
    first = rows.take(np.array([0 if rows.weights is None else rows.weights.argmax()]))
    check_finite(first)
    origin = Codebook(measure.summands(first))
    cells = rows.sum(_accumulate_variance, (origin, measure))
    mean = cells.sums[0] / cells.counts[0] - origin.codewords[0]
    return max(0.0, float(cells.objective / cells.counts[0] - mean @ mean)) / rows.width


def _accumulate_variance(model: tuple[Codebook, Distance], chunk: Chunk) -> Cells:
    origin, measure = model
    return accumulate_cells(origin, chunk._replace(rows=measure.summands(chunk.rows)))
