"""Adds the label `silence` to a detector, from the level of the sound."""

from dataclasses import dataclass

import numpy as np

from earmark.core.checks import check_number
from earmark.core.errors import DataError
from earmark.core.samples import NO_SAMPLES
from earmark.core.segments import SILENCE
from earmark.io.model_file import Saveable
from earmark.recognition.detector import Backlog, Detector, log_probabilities

# The memory of a loud sound fades: slowly for the background, and quickly for the other labels.
_FADES = np.array([0.05, 3.0])  # dB a second
_OPENING = -65.0  # dB of full scale; before any louder sound there is nothing to compare with
_SOFTNESS = 1.0  # dB
_LEAST_SOUND = 1e-4  # Low enough to find a silent second, and not so low that a gap between words is one.
_LEAST_SILENCE = 1e-12


@dataclass(frozen=True, eq=False)
class SilenceGate(Saveable):
    """A step is silent if it lies below `floor` dB of full scale.

    So is a step that lies `depth` dB below the sound just before it, and a step of the `background` label
    that lies as far below any sound of the last minutes. So the tone of a room is silence, however loud the
    recording is, and a quiet talker is still speech.
    """

    detector: Detector
    background: str | None = None
    floor: float = -88.0
    depth: float = 40.0

    def __post_init__(self) -> None:
        if not isinstance(self.detector, Detector) or self.background not in (None, *self.detector.labels):
            raise DataError("a silence gate needs a detector that has its background label")
        check_number("floor", self.floor, high=0)
        check_number("depth", self.depth, positive=True)

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self.detector.labels, SILENCE)

    @property
    def rate(self) -> int:
        return self.detector.rate

    @property
    def step(self) -> float:
        return self.detector.step

    @property
    def lookahead(self) -> float:
        return self.detector.lookahead

    def stream(self) -> "GatedStream":
        return GatedStream(self)


class GatedStream:
    def __init__(self, gate: SilenceGate) -> None:
        self._gate, self._inner = gate, gate.detector.stream()
        self._step_samples = max(1, round(gate.step * gate.rate))
        self._is_background = np.array([label == gate.background for label in gate.detector.labels])
        self._samples, self._levels, self._scores = Backlog(), Backlog(), Backlog(len(self._is_background))
        self._loudest = np.full(len(_FADES), -np.inf)

    def push(self, samples: np.ndarray) -> np.ndarray:
        self._measure(samples)
        return self._gated(self._inner.push(samples))

    def flush(self, samples: np.ndarray = NO_SAMPLES) -> np.ndarray:
        self._measure(samples)
        if len(self._samples):
            self._levels.add(_decibels(self._samples.take(len(self._samples))[None]))
        return self._gated(self._inner.flush(samples))

    def _measure(self, samples: np.ndarray) -> None:
        self._samples.add(samples)
        self._levels.add(_decibels(self._samples.take_groups(self._step_samples)))

    def _gated(self, scores: np.ndarray) -> np.ndarray:
        self._scores.add(scores)
        count = min(len(self._scores), len(self._levels))
        levels, sounds = self._levels.take(count), np.exp(log_probabilities(self._scores.take(count)))
        faded = np.outer(self._gate.step * np.arange(1, count + 1), _FADES)
        loudest = np.maximum(np.maximum.accumulate(levels[:, None] + faded), self._loudest) - faded
        self._loudest = loudest[-1] if count else self._loudest

        background_limit, limit = np.maximum(loudest - self._gate.depth, self._gate.floor).T
        background_limit = np.where(loudest[:, 0] < _OPENING, _OPENING, background_limit)
        limits = np.where(self._is_background, background_limit[:, None], limit[:, None])
        hushed = sounds * (0.5 + 0.5 * np.tanh((limits - levels[:, None]) / (2 * _SOFTNESS)))
        silence = hushed.sum(axis=1)
        sounds = sounds - hushed
        sounds += _LEAST_SOUND * silence[:, None] + _LEAST_SILENCE
        return np.log(np.column_stack([sounds, silence + _LEAST_SILENCE]), dtype=np.float32)


def _decibels(steps: np.ndarray) -> np.ndarray:
    """The level of each row of samples. A constant offset makes no sound."""
    centred = steps - steps[:, :1]
    offsets = np.einsum("ij->i", centred) / steps.shape[1]
    power = np.einsum("ij,ij->i", centred, centred) / steps.shape[1] - np.square(offsets)
    return 10 * np.log10(np.maximum(power, 1e-20))
