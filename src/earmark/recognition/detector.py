"""What the segmenter needs of a model: a stream that turns samples into scores."""

from typing import Protocol, runtime_checkable

import numpy as np

from earmark.core.samples import NO_SAMPLES
from earmark.core.tables import read_only


class ScoreStream(Protocol):
    """Gives float32 (steps, states). Row `i` of all that it gives is about the time from step `i` on."""

    def push(self, samples: np.ndarray) -> np.ndarray: ...

    def flush(self, samples: np.ndarray = NO_SAMPLES) -> np.ndarray:
        """Takes the last samples, if any: a short clip is then scored in one pass."""


@runtime_checkable
class Detector(Protocol):
    """Scores are log-probabilities, up to a constant for each step."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The label of each state. Several states may share one."""

    @property
    def rate(self) -> int:
        """The sample rate that `push` takes."""

    @property
    def step(self) -> float:
        """Seconds from one row of scores to the next."""

    @property
    def lookahead(self) -> float:
        """Seconds of sound after a step that its row waits for."""

    def stream(self) -> ScoreStream: ...


def for_kernel(array: np.ndarray) -> np.ndarray:
    """Contiguous, read-only float32, since a kernel is compiled anew for each other kind of array."""
    return read_only(np.ascontiguousarray(array, np.float32))


class Backlog:
    """Rows that have arrived and are not yet used."""

    def __init__(self, *row_shape: int) -> None:
        self._rows = np.empty((0, *row_shape), np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, rows: np.ndarray) -> None:
        self._rows = np.concatenate([self._rows, rows]) if len(self._rows) else rows

    def take(self, count: int) -> np.ndarray:
        # The copy lets go of a block that the caller may fill again.
        taken, self._rows = self._rows[:count], self._rows[count:].copy()
        return taken
