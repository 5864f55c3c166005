"""Mean and variance normalisation, over a whole signal or a sliding window."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from earmark.core.checks import check_integer, check_number
from earmark.core.jit import kernel, subroutine
from earmark.features.derived import Derived, as_frames
from earmark.features.feature import Stage

_VARIANCE_FLOOR = 1e-10


@dataclass(frozen=True)
class Normalised(Derived):
    """Another feature less its mean, and over its standard deviation if `variance`.

    With a `window` in seconds, they are taken around each row. Without, they are taken over the whole
    signal, so a stream gives no row before its end.
    """

    _: KW_ONLY
    window: float | None = None
    variance: bool = True

    keeps_source = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window is not None:
            check_number("window", self.window, positive=True, high=86_400)

    def columns(self, rate: int) -> list[str]:
        return self.of.columns(rate)

    def stage(self, rate: int) -> Stage:
        reach = None if self.window is None else max(1, round(self.window / self.clock(rate).step) // 2)
        return _Normaliser(reach, self.variance).push


def normalise(frames: Any, *, reach: int | None = None, variance: bool = True) -> np.ndarray:
    """Float32 (frames, columns), normalised over all rows, or over `reach` rows on each side of each."""
    if reach is not None:
        check_integer("reach", reach, high=2**40)
    return _Normaliser(reach, variance).push(as_frames(frames), True)


class _Normaliser:
    def __init__(self, reach: int | None, variance: bool) -> None:
        self._reach, self._variance = 2**40 if reach is None else int(reach), bool(variance)
        self._held: list[np.ndarray] = []
        self._length = self._done = 0
        self._sums: np.ndarray | None = None

    def push(self, rows: np.ndarray, last: bool) -> np.ndarray:
        self._held.append(rows)
        self._length += len(rows)
        end = self._length if last else self._length - self._reach
        if end <= self._done:
            return rows[:0]
        rows = np.concatenate(self._held) if len(self._held) > 1 else rows
        if self._sums is None:
            self._sums = np.zeros((5, rows.shape[1]))
            self._sums[0] = rows[0]
        out = np.empty((end - self._done, rows.shape[1]), np.float32)
        _normalise_rows(rows, self._done, self._reach, self._variance, self._sums, out)
        self._held = [rows[max(0, end - self._reach - 1) :]]
        self._length, self._done = len(self._held[0]), min(end, self._reach + 1)
        return out


@subroutine
def _count_row(row: np.ndarray, sign: float, sums: np.ndarray) -> None:
    for column in range(len(row)):
        deviation = row[column] - sums[0, column]
        sums[1, column] += sign * deviation
        sums[2, column] += sign * deviation * deviation


@kernel
def _normalise_rows(
    rows: np.ndarray, first: int, reach: int, variance: bool, sums: np.ndarray, out: np.ndarray
) -> None:
    """`sums` holds an origin, the window's sum and sum of squares about it, then its mean and scale."""
    if first == 0:
        for row in range(min(reach, len(rows))):
            _count_row(rows[row], 1.0, sums)
    for row in range(first, first + len(out)):
        enters, leaves = row + reach < len(rows), row > reach
        if enters:
            _count_row(rows[row + reach], 1.0, sums)
        if leaves:
            _count_row(rows[row - reach - 1], -1.0, sums)
        if enters or leaves or row == 0:
            share = 1 / (min(row + reach + 1, len(rows)) - max(row - reach, 0))
            for column in range(rows.shape[1]):
                mean = sums[1, column] * share
                spread = max(sums[2, column] * share - mean * mean, _VARIANCE_FLOOR) if variance else 1.0
                sums[3, column], sums[4, column] = sums[0, column] + mean, 1 / np.sqrt(spread)
        for column in range(rows.shape[1]):
            out[row - first, column] = (rows[row, column] - sums[3, column]) * sums[4, column]
