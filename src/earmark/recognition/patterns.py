"""Many sequences of frames in one array."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.checks import check_array
from earmark.core.errors import DataError
from earmark.io.model_file import Saveable


@dataclass(frozen=True, eq=False)
class Patterns(Saveable):
    """Sequences end to end: number n is `frames[edges[n] : edges[n + 1]]`."""

    frames: np.ndarray
    edges: np.ndarray

    def __post_init__(self) -> None:
        check_array("a sequence", self.frames, (None, None))
        check_array("edges", self.edges, (None,), kinds="i")
        object.__setattr__(self, "frames", np.require(self.frames, np.float32, "CW"))
        object.__setattr__(self, "edges", np.require(self.edges, np.int64, "CW"))
        if (
            self.edges[0] != 0
            or self.edges[-1] != len(self.frames)
            or (self.edges[1:] <= self.edges[:-1]).any()
        ):
            raise DataError("edges must rise from 0 to the number of frames")

    @classmethod
    def of(cls, sequences: "Iterable[Any] | Patterns") -> "Patterns":
        """From arrays (frames, columns), or (frames,) for one column."""
        if isinstance(sequences, Patterns):
            return sequences
        arrays = [np.asarray(each, np.float32) for each in sequences]
        arrays = [each[:, None] if each.ndim == 1 else each for each in arrays]
        if not arrays or any(each.ndim != 2 or each.size == 0 for each in arrays):
            raise DataError("each sequence must be an array (frames, columns) with at least one frame")
        if len({each.shape[1] for each in arrays}) > 1:
            raise DataError("all sequences must have the same number of columns")
        return cls(np.concatenate(arrays), np.array([0, *itertools.accumulate(map(len, arrays))]))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def lengths(self) -> np.ndarray:
        return self.edges[1:] - self.edges[:-1]

    def take(self, chosen: np.ndarray) -> "Patterns":
        """The sequences with these numbers."""
        return self._spaced(self.edges[chosen], self.lengths[chosen], self.lengths[chosen])

    def resized(self, lengths: np.ndarray) -> "Patterns":
        """Each sequence at a new length, by leaving out or repeating frames evenly."""
        is_same = np.array_equal(lengths, self.lengths)
        return self if is_same else self._spaced(self.edges[:-1], self.lengths, lengths)

    def _spaced(self, starts: np.ndarray, spans: np.ndarray, lengths: np.ndarray) -> "Patterns":
        edges = np.concatenate([[0], np.cumsum(lengths)])
        owner = np.repeat(np.arange(len(lengths)), lengths)
        places = (np.arange(edges[-1]) - edges[owner]) * spans[owner] // lengths[owner]
        return Patterns(self.frames.take(starts[owner] + places, axis=0), edges)

    def means(self, rows: np.ndarray) -> np.ndarray:
        """Each sequence's mean of (frames, n) values."""
        return run_means(rows, self.lengths)


def run_means(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The mean of each run of consecutive rows."""
    return np.add.reduceat(rows, np.cumsum(lengths) - lengths, dtype=float) / lengths[:, None]


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` of the indices below `count`, spread evenly."""
    return np.arange(min(count, most)) * count // min(count, most)
