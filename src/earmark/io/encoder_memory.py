"""Keeping PyAV's encoders small.

Each holds a few of its frames in a reference cycle. Python's collector counts objects and not bytes, so
hundreds of megabytes could pile up before it ran by itself.
"""

import gc
import itertools
from collections.abc import Iterator

import av
import numpy as np

_FRAME_VALUES, _ENCODERS_A_COLLECTION = 2**16, 32
_spent = itertools.count(1)


def small_frames(
    samples: np.ndarray, format: str, layout: str, rate: int, position: int
) -> Iterator[av.AudioFrame]:
    """Contiguous (samples, channels) that begin at `position`, in FFmpeg's sample `format`."""
    size = _FRAME_VALUES // samples.shape[1]
    for first in range(0, len(samples), size):
        frame = av.AudioFrame.from_ndarray(samples[first : first + size].reshape(1, -1), format, layout)
        frame.sample_rate, frame.pts = rate, position + first
        yield frame


def note_spent_encoder() -> None:
    if next(_spent) % _ENCODERS_A_COLLECTION == 0:
        gc.collect()
