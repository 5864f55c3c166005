"""Short-time energy: the sum of (taper * sample)^2 over a frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.checks import check_flag, check_number
from earmark.core.jit import kernel
from earmark.core.lanes import LANES, aligned_zeros, lane_sum, load, splat
from earmark.features.clock import Clock
from earmark.features.feature import Stage
from earmark.features.framewise import Framewise
from earmark.features.framing import taper_weights, whole_tiles
from earmark.features.front_end import extract
from earmark.features.spectrum import KALDI_GAIN, SMALLEST_FLOOR


@dataclass(frozen=True, kw_only=True)
class Energy(Framewise):
    """The mean power of each tapered frame, or ln(max(power, floor)). A sine of peak A has power A^2 / 2."""

    taper: str = "hamming"
    log: bool = True
    floor: float = 1e-10

    def __post_init__(self) -> None:
        check_flag("log", self.log)
        check_number("floor", self.floor, low=SMALLEST_FLOOR, high=1e30)

    def columns(self, rate: int) -> list[str]:
        return ["log_energy" if self.log else "energy"]

    def measure(self, rate: int) -> Stage:
        clock = self.clock(rate)
        squares = taper_weights(self.taper, clock.window) ** 2
        return _meter(clock.hop, squares / squares.sum(), self.floor if self.log else None)


@dataclass(frozen=True, kw_only=True)
class RawEnergy(Framewise):
    """The log of the untapered sum of squares, which can stand in for the first cepstral coefficient."""

    frames: Clock
    floor: float

    def clock(self, rate: int) -> Clock:
        return self.frames

    def columns(self, rate: int) -> list[str]:
        return ["raw_energy"]

    def measure(self, rate: int) -> Stage:
        is_kaldi = self.frames.alignment == "kaldi"
        weights = np.full(self.frames.window, KALDI_GAIN if is_kaldi else 1)
        return _meter(self.frames.hop, weights, self.floor, remove_mean=is_kaldi)


def energy(samples: Any, rate: int, **options: Any) -> np.ndarray:
    """Float32 (frames, 1). The options are those of `Energy`."""
    return extract(Energy, options, samples, rate)


def _meter(hop: int, weights: np.ndarray, floor: float | None, remove_mean: bool = False) -> Stage:
    padded = aligned_zeros(whole_tiles(len(weights)))
    padded[: len(weights)] = weights
    mean_share, lowest = remove_mean / float(weights.sum()), float(floor or 0)

    def measure(signal: np.ndarray, rows: np.ndarray) -> None:
        _weighted_squares(signal, hop, padded, mean_share, lowest, rows)
        if floor:
            np.log(rows, rows)

    return measure


@kernel
def _weighted_squares(
    signal: np.ndarray, hop: int, weights: np.ndarray, mean_share: float, floor: float, rows: np.ndarray
) -> None:
    if mean_share:
        for frame in range(len(rows)):
            total = squares = splat(0, signal)
            for at in range(0, len(weights), LANES):
                total += load(signal, frame * hop + at) * load(weights, at)
            mean = lane_sum(total) * mean_share
            for at in range(0, len(weights), LANES):
                values = load(signal, frame * hop + at) - mean
                squares += values * values * load(weights, at)
            rows[frame, 0] = max(lane_sum(squares), floor)
        return
    # Four frames at once share the weights and hide each other's latency. The rows have room to spare.
    for frame in range(0, len(rows), 4):
        sum0 = sum1 = sum2 = sum3 = splat(0, signal)
        for at in range(0, len(weights), LANES):
            weight, first = load(weights, at), frame * hop + at
            values0, values1 = load(signal, first), load(signal, first + hop)
            values2, values3 = load(signal, first + 2 * hop), load(signal, first + 3 * hop)
            sum0 += values0 * values0 * weight
            sum1 += values1 * values1 * weight
            sum2 += values2 * values2 * weight
            sum3 += values3 * values3 * weight
        rows[frame, 0], rows[frame + 1, 0] = max(lane_sum(sum0), floor), max(lane_sum(sum1), floor)
        rows[frame + 2, 0], rows[frame + 3, 0] = max(lane_sum(sum2), floor), max(lane_sum(sum3), floor)
