"""Log-mel: the logarithm of the power in triangular bands that are evenly spaced in mels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from earmark.core.checks import check_choice, check_integer, check_number
from earmark.core.errors import OptionError
from earmark.core.jit import kernel
from earmark.core.lane_math import log
from earmark.core.lanes import LANES, aligned_zeros, maximum, store
from earmark.features.bands import Bands, band_sum, check_band, pack_bands, scatter_frames, spare_rows
from earmark.features.clock import Clock
from earmark.features.feature import Feature, Node, Stage, numbered
from earmark.features.framing import whole_tiles
from earmark.features.front_end import extract
from earmark.features.scales import SCALES, spaced, triangles
from earmark.features.spectrum import PowerTiles, Spectrum

KALDI_GAIN = 32768.0**2  # in power: Kaldi reads samples at 16-bit scale
SMALLEST_FLOOR = 1e-37
_LIBROSA_RANGE = 80  # decibels below the loudest value of the whole signal
_DEFAULTS: dict[str | None, dict[str, Any]] = {
    None: {"mels": 40, "low": 20.0, "floor": 1e-10, "taper": "hann", "preemphasis": 0.0},
    "kaldi": {"mels": 23, "low": 20.0, "floor": 2.0**-23, "taper": "povey", "preemphasis": 0.97},
    "librosa": {"mels": 128, "low": 0.0, "floor": 1e-10, "taper": "hann", "preemphasis": 0.0},
}


@dataclass(frozen=True, kw_only=True)
class LogMel(Feature):
    """ln(max(power, floor)) in `mels` bands from `low` to `high` Hz.

    An option left at None follows the preset. With no preset: 40 bands from 20 Hz to half the rate, a Hann
    taper of 25 ms every 10 ms, no pre-emphasis, and a floor of 1e-10. The presets "kaldi" and "librosa" also
    bring those libraries' frame positions, band shapes and units.
    """

    mels: Any = None
    window: float | None = None
    hop: float | None = None
    low: Any = None
    high: float | None = None
    floor: Any = None
    taper: Any = None
    preemphasis: Any = None
    preset: str | None = None

    def __post_init__(self) -> None:
        if self.preset is not None:
            check_choice("preset", self.preset, ("kaldi", "librosa"))
        self._fill(_DEFAULTS[self.preset])
        check_integer("mels", self.mels, high=1024)
        check_number("floor", self.floor, low=SMALLEST_FLOOR)

    def _fill(self, defaults: dict[str, Any]) -> None:
        for name, value in defaults.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, value)

    def clock(self, rate: int) -> Clock:
        window, hop = (2048 / rate, 512 / rate) if self.preset == "librosa" else (0.025, 0.01)
        window, hop = window if self.window is None else self.window, hop if self.hop is None else self.hop
        return Clock.of(rate, window, hop, self.preset or "cell")

    def sources(self, rate: int) -> tuple[Node, ...]:
        return (self._spectrum(rate),)

    def _spectrum(self, rate: int) -> Spectrum:
        return Spectrum(self.clock(rate), self.taper, self.preemphasis, remove_mean=self.preset == "kaldi")

    def columns(self, rate: int) -> list[str]:
        return numbered("mel", self.mels)

    def bank(self, rate: int) -> np.ndarray:
        """(mels, bins): the weight of each bin's power in each band."""
        high = rate / 2 if self.high is None else self.high
        check_band(self.low, high, rate)
        frequencies = self._spectrum(rate).frequencies
        corners = spaced("slaney" if self.preset == "librosa" else "mel", self.low, high, self.mels + 2)
        if self.preset == "kaldi":  # its triangles are straight in mels, not in hertz
            to_mels = SCALES["mel"][0]
            bank = KALDI_GAIN * triangles(to_mels(corners), to_mels(frequencies))
        else:
            bank = triangles(corners, frequencies)
        if not bank.any(axis=1).all():
            raise OptionError(
                f"mels={self.mels} leaves a band with no frequency bin in it: use fewer, or a longer window"
            )
        return bank * (2 / (corners[2:] - corners[:-2]))[:, None] if self.preset == "librosa" else bank

    def stage(self, rate: int) -> Stage:
        plan, tile = _plan(self, rate), aligned_zeros((whole_tiles(self.mels), LANES))

        def push(power: PowerTiles, last: bool) -> np.ndarray:
            rows = spare_rows(power.frames, self.mels)
            _log_bands(power.tiles, plan, tile, rows)
            return rows

        return _limit_range(push) if self.preset == "librosa" else push


def log_mel(samples: Any, rate: int, **options: Any) -> np.ndarray:
    """Float32 (frames, mels). The options are those of `LogMel`."""
    return extract(LogMel(**options), samples, rate)


def _limit_range(stage: Stage) -> Stage:
    """librosa's floor follows the loudest value of all, so no row is known before the end."""
    held: list[np.ndarray] = []

    def push(power: PowerTiles, last: bool) -> np.ndarray:
        held.append(stage(power, last))
        if not last:
            return held[-1][:0]
        rows = np.concatenate(held)
        held.clear()
        return np.maximum(rows, rows.max(initial=-np.inf) - _LIBROSA_RANGE, out=rows)

    return push


class _Plan(NamedTuple):
    bands: Bands
    floor: np.float32
    unit: np.float32


@lru_cache(64)
def _plan(feature: LogMel, rate: int) -> _Plan:
    unit = 10 / np.log(10) if feature.preset == "librosa" else 1
    return _Plan(pack_bands(feature.bank(rate)), np.float32(feature.floor), np.float32(unit))


@kernel
def _log_bands(power: np.ndarray, plan: _Plan, tile: np.ndarray, rows: np.ndarray) -> None:
    bands, floor, unit = plan
    for index in range(len(power)):
        for band in range(rows.shape[1]):
            store(tile, band * LANES, log(maximum(band_sum(power[index], bands, band), floor)) * unit)
        scatter_frames(tile, rows, index * LANES)
