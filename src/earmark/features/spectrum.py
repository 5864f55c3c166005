"""The short-time power spectrum, which every feature that asks for the same frames shares."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from earmark.core.checks import check_number
from earmark.core.jit import kernel, subroutine
from earmark.core.lanes import LANES, aligned_zeros, load, splat, store, transpose_square
from earmark.features.clock import Clock
from earmark.features.feature import Node, Stage
from earmark.features.fft import FFTPlan, fft_size_for, plan_fft, power_spectrum
from earmark.features.framing import Framer, taper_weights, whole_tiles


class PowerTiles(NamedTuple):
    """Valid until the next block."""

    tiles: np.ndarray  # (tiles, bins, LANES), with a frame in each lane
    frames: int


class Shaping(NamedTuple):
    """What is done to a frame before its transform."""

    weights: np.ndarray  # half the taper, since the transform doubles
    preemphasis: np.float32
    mean_share: np.float32  # 1 / window to remove the mean, or 0


@dataclass(frozen=True)
class Spectrum(Node):
    """Gives `PowerTiles`. The transform's size is the window's, rounded up to a power of two."""

    frames: Clock
    taper: str = "hann"
    preemphasis: float = 0.0
    remove_mean: bool = False

    def __post_init__(self) -> None:
        check_number("preemphasis", self.preemphasis, low=0, high=1)

    @property
    def size(self) -> int:
        return fft_size_for(self.frames.window)

    @property
    def frequencies(self) -> np.ndarray:
        return np.arange(self.size // 2 + 1) * (self.frames.rate / self.size)

    def clock(self, rate: int) -> Clock:
        return self.frames

    def stage(self, rate: int) -> Stage:
        framer, plan, shaping = Framer(self.frames), plan_fft(self.size), shaping_of(self)
        tile = aligned_zeros((whole_tiles(self.size), LANES))
        power = np.empty((0, self.size // 2 + 1, LANES), np.float32)

        def push(samples: np.ndarray, last: bool) -> PowerTiles:
            nonlocal power
            signal, count = framer.push(samples, last)
            tiles = whole_tiles(count) // LANES
            if tiles > len(power):
                power = aligned_zeros((tiles + 1, *power.shape[1:]))
            _power_tiles(signal, self.frames.hop, shaping, plan, tile, power[:tiles])
            return PowerTiles(power[:tiles], count)

        return push


@lru_cache(64)
def shaping_of(spectrum: Spectrum) -> Shaping:
    weights = (taper_weights(spectrum.taper, spectrum.frames.window) / 2).astype(np.float32)
    return Shaping(weights, np.float32(spectrum.preemphasis), np.float32(spectrum.remove_mean / len(weights)))


@subroutine
def gather_frames(signal: np.ndarray, first: int, hop: int, shaping: Shaping, tile: np.ndarray) -> None:
    """Put `LANES` frames, from frame `first`, into the lanes of a tile, shaped and padded with zeros."""
    weights, preemphasis, mean_share = shaping
    for row in range(0, len(weights), LANES):
        transpose_square(signal, first * hop + row, hop, tile, row * LANES, LANES)
    mean = splat(0, tile)
    if mean_share:
        for row in range(len(weights)):
            mean += load(tile, row * LANES)
        mean *= mean_share
    previous = load(tile, 0) - mean
    for row in range(len(weights)):
        value = load(tile, row * LANES) - mean
        store(tile, row * LANES, (value - previous * preemphasis) * weights[row])
        previous = value
    for row in range(len(weights), len(tile)):
        store(tile, row * LANES, splat(0, tile))


@kernel
def _power_tiles(
    signal: np.ndarray, hop: int, shaping: Shaping, plan: FFTPlan, tile: np.ndarray, power: np.ndarray
) -> None:
    for index in range(len(power)):
        gather_frames(signal, index * LANES, hop, shaping, tile)
        power_spectrum(tile, plan, power[index])
