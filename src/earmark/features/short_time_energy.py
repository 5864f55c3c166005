"""Short-time energy: the sum of (taper * sample)^2 over a frame."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from earmark.core.checks import check_number
from earmark.core.jit import kernel
from earmark.core.lanes import LANES, aligned_zeros, lane_sum, load, splat
from earmark.features.clock import Clock
from earmark.features.feature import Feature, Node, Stage
from earmark.features.framing import Framer, taper_weights, whole_tiles
from earmark.features.front_end import extract
from earmark.features.mel import SMALLEST_FLOOR


@dataclass(frozen=True)
class FrameEnergy(Node):
    """Gives (frames, 1): the energy times `gain`, or its logarithm if there is a `floor`."""

    frames: Clock
    taper: str
    gain: float
    floor: float | None
    remove_mean: bool = False

    def clock(self, rate: int) -> Clock:
        return self.frames

    def stage(self, rate: int) -> Stage:
        framer, weights = Framer(self.frames), _squared_taper(self.taper, self.frames.window, self.gain)
        mean_share = np.float32(self.remove_mean / (self.frames.window * self.gain))

        def push(samples: np.ndarray, last: bool) -> np.ndarray:
            signal, count = framer.push(samples, last)
            energies = np.empty(whole_tiles(count), np.float32)
            _weighted_squares(signal, self.frames.hop, weights, mean_share, energies)
            rows = energies[:count, None]
            return rows if self.floor is None else np.log(np.maximum(rows, self.floor, out=rows), out=rows)

        return push


@dataclass(frozen=True, kw_only=True)
class Energy(Feature):
    """The mean power of each tapered frame, or ln(max(power, floor)). A sine of peak A has power A^2 / 2."""

    window: float = 0.025
    hop: float = 0.01
    taper: str = "hamming"
    log: bool = True
    floor: float = 1e-10

    def __post_init__(self) -> None:
        check_number("floor", self.floor, low=SMALLEST_FLOOR)

    def sources(self, rate: int) -> tuple[Node, ...]:
        clock = Clock.of(rate, self.window, self.hop)
        gain = 1 / float(np.sum(taper_weights(self.taper, clock.window) ** 2))
        return (FrameEnergy(clock, self.taper, gain, self.floor if self.log else None),)

    def columns(self, rate: int) -> list[str]:
        return ["log_energy" if self.log else "energy"]

    def stage(self, rate: int) -> Stage:
        return lambda rows, last: rows


def energy(samples: Any, rate: int, **options: Any) -> np.ndarray:
    """Float32 (frames, 1). The options are those of `Energy`."""
    return extract(Energy(**options), samples, rate)


@lru_cache(64)
def _squared_taper(taper: str, length: int, gain: float) -> np.ndarray:
    weights = aligned_zeros(whole_tiles(length))
    weights[:length] = gain * taper_weights(taper, length) ** 2
    return weights


@kernel
def _weighted_squares(
    signal: np.ndarray, hop: int, weights: np.ndarray, mean_share: float, energies: np.ndarray
) -> None:
    for frame in range(len(energies)):
        total, mean = splat(0, signal), np.float32(0)
        if mean_share:
            for at in range(0, len(weights), LANES):
                total += load(signal, frame * hop + at) * load(weights, at)
            total, mean = splat(0, signal), lane_sum(total) * mean_share
        for at in range(0, len(weights), LANES):
            values = load(signal, frame * hop + at) - mean
            total += values * values * load(weights, at)
        energies[frame] = lane_sum(total)
