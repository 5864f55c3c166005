"""Lloyd's algorithm: give each row to its nearest codeword, move each codeword to its centroid, repeat."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from earmark.core.checks import check_integer, check_number
from earmark.core.fitting import Fit, Step, fit_loop
from earmark.core.rows import Chunk, Rows
from earmark.vq.cells import Cells, accumulate_cells, centroids
from earmark.vq.codebook import Codebook


@dataclass(frozen=True)
class Stopping:
    """Lloyd's algorithm has converged when no assignment changes, or when any of these thresholds is met."""

    max_iter: int = 300
    min_shift: float = 0.0  # the sum of the codewords' squared moves
    min_gain: float | None = None  # 1 - D(n + 1) / D(n)
    target_distortion: float | None = None  # a row's mean distortion

    def __post_init__(self) -> None:
        check_integer("max_iter", self.max_iter)
        for name in ("min_gain", "target_distortion"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), low=0)

    def is_met(self, step: Step[Codebook, Cells]) -> bool:
        # The same assignments give the very same centroids, so no label has to be kept to compare them.
        moves = step.after.codewords.astype(np.float64) - step.before.codewords
        if not moves.any() or np.square(moves).sum() < self.min_shift:
            return True
        *earlier, latest = step.objectives[-2:]
        if (
            self.target_distortion is not None
            and latest <= self.target_distortion * step.statistics.counts.sum()
        ):
            return True
        return (
            self.min_gain is not None and bool(earlier) and earlier[0] - latest <= self.min_gain * earlier[0]
        )


def lloyd(start: Codebook, rows: Rows, stopping: Stopping) -> Fit[Codebook]:
    """Refine a codebook. The objective is the total distortion."""
    return fit_loop(
        Codebook(start.codewords.astype(rows.dtype), start.distance),
        partial(rows.sum, accumulate_cells),
        partial(_update, rows),
        max_steps=stopping.max_iter,
        has_converged=stopping.is_met,
    )


def _update(rows: Rows, codebook: Codebook, cells: Cells) -> Codebook:
    if cells.counts.all() or cells.objective == 0:
        return Codebook(centroids(codebook, cells, rows), codebook.distance)
    return Codebook(_refill(rows, codebook, cells), codebook.distance)


def _refill(rows: Rows, codebook: Codebook, cells: Cells) -> np.ndarray:
    """The centroids, after each empty cell has taken one of the rows that lie farthest from their codewords."""
    empty = np.flatnonzero(cells.counts == 0)
    found = list(rows.map(partial(_farthest, codebook, len(empty))))
    distortions, numbers, donors = (np.concatenate(part) for part in zip(*found, strict=True))
    chosen = np.argsort(-distortions, kind="stable")[: len(empty)]
    numbers, donors, empty = numbers[chosen], donors[chosen], empty[: len(chosen)]
    weights = np.ones(len(chosen)) if rows.weights is None else rows.weights[numbers]
    moved = codebook.measure.summands(rows.take(numbers)) * weights[:, None]
    counts, sums = cells.counts.copy(), cells.sums.copy()
    np.subtract.at(counts, donors, weights)
    np.subtract.at(sums, donors, moved)
    counts[counts < 1e-12 * cells.counts] = 0  # a donor that gave all it had
    counts[empty], sums[empty] = weights, moved
    if cells.codes:
        codes = np.concatenate(cells.codes)
        codes[numbers] = empty
        cells = replace(cells, codes=(codes,))
    return centroids(codebook, replace(cells, counts=counts, sums=sums), rows)


def _farthest(codebook: Codebook, count: int, chunk: Chunk) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    codes, distortions = codebook.nearest(chunk.rows)
    # A row that only rounding error parts from its codeword would be passed back and forth for ever.
    summands = codebook.measure.summands(chunk.rows)
    scores = np.where(True if chunk.weights is None else chunk.weights > 0, distortions, 0)
    chosen = np.sort(np.argpartition(-scores, min(count, len(scores)) - 1)[:count])
    own = codebook.codewords[codes[chosen]]
    rounding = 64 * np.finfo(own.dtype).eps if own.dtype == np.float64 else np.finfo(own.dtype).eps
    chosen = chosen[
        (scores[chosen] > 0) & (np.abs(summands[chosen] - own) > rounding * np.abs(own)).any(axis=1)
    ]
    return distortions[chosen], chunk.first + chosen, codes[chosen]
