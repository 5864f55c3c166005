"""Cutting a stream of samples into frames, and the tapers that weigh a frame's samples."""

from functools import lru_cache

import numpy as np

from earmark.core.errors import OptionError
from earmark.core.lanes import LANES
from earmark.features.clock import Clock

_LONG_BLOCK = 2**17
_COSINE_TAPERS = {"rectangular": (1.0,), "hann": (0.5, 0.5), "hamming": (0.54, 0.46)}


class Framer:
    """Holds back the samples that later frames need."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._waiting = np.zeros(max(0, -clock.start), np.float32)
        self._skip = max(0, clock.start)
        self._samples = self._frames = 0

    def push(self, samples: np.ndarray, last: bool) -> tuple[np.ndarray, int]:
        """A signal in which frame i begins at i * hop, and the number of frames that are ready.

        Kernels may read frames up to the next multiple of `LANES`, and a hop and `LANES` samples further.
        """
        _, window, hop, _ = self._clock
        self._samples += len(samples)
        if self._skip:
            samples, self._skip = samples[self._skip :], max(0, self._skip - len(samples))
        held, length = len(self._waiting), len(self._waiting) + len(samples)
        count = self._clock.count(self._samples) - self._frames
        if not last:
            count = min(count, max(0, (length - window) // hop + 1))
        reach = whole_tiles(count) * hop + window + LANES if count else 0
        signal = np.empty(max(length, reach), np.float32)
        signal[:held], signal[held:length], signal[length:] = self._waiting, samples, 0
        self._waiting = signal[count * hop : length]
        self._skip += max(0, count * hop - length)
        self._frames += count
        return signal, count

    def pieces(self, samples: np.ndarray, last: bool) -> list[tuple[np.ndarray, int]]:
        """Like `push`, but of a long block only the two ends are copied."""
        _, window, hop, _ = self._clock
        if len(samples) < max(_LONG_BLOCK, 4 * (window + LANES * hop)):
            return [self.push(samples, last)]
        head = self.push(samples[:window], False)
        start = window - len(self._waiting) + self._skip
        count = (len(samples) - start - window - LANES) // hop // LANES * LANES
        end = start + count * hop
        self._waiting, self._skip = self._waiting[:0], 0
        self._samples += end - window
        self._frames += count
        return [head, (samples[start:], count), self.push(samples[end:], last)]


def whole_tiles(count: int) -> int:
    """`count`, rounded up to a multiple of `LANES`."""
    return -(-count // LANES) * LANES


@lru_cache(64)
def taper_weights(taper: str, length: int) -> np.ndarray:
    """The periodic form of a window: Kaldi's "povey", or any that SciPy knows by a name alone."""
    if taper == "povey" and length > 2:
        return np.hanning(length) ** 0.85
    if taper in _COSINE_TAPERS:  # SciPy's signal package takes a second to import
        phases = 2 * np.pi * np.arange(length) / length + np.pi
        return np.sum([size * np.cos(k * phases) for k, size in enumerate(_COSINE_TAPERS[taper])], axis=0)
    from scipy.signal import get_window

    try:
        return get_window(str(taper), length)
    except ValueError:
        raise OptionError(
            f"taper must name a window, such as hamming, hann, blackman or rectangular, not {taper!r}"
        ) from None
