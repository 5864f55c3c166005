"""Zero and level crossings: how many times a second the signal passes a level, in either direction."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.checks import check_number
from earmark.core.errors import OptionError
from earmark.core.jit import inline, kernel
from earmark.core.lanes import LANES, lane_sum, load, load_first, mask_bits, splat
from earmark.features.feature import Stage
from earmark.features.framewise import Framewise
from earmark.features.front_end import extract
from earmark.features.sample_range import SAFE_ENERGY

_WORD_REGISTERS = 64 // LANES


@dataclass(frozen=True, kw_only=True)
class LevelCrossings(Framewise):
    """Crossings a second of each of `levels`, one a column. A sample at a level counts as above it."""

    levels: tuple[float, ...] = (0.01, 0.1)

    def __post_init__(self) -> None:
        levels = tuple(np.ravel(self.levels).tolist())
        if not 1 <= len(levels) <= 256:
            raise OptionError(f"levels must hold from 1 to 256 numbers, not {len(levels)}")
        for level in levels:
            check_number("levels", level, low=-(2**31), high=2**31)
        object.__setattr__(self, "levels", levels)

    def columns(self, rate: int) -> list[str]:
        return [f"crossings_{level:g}" for level in self.levels]

    def measure(self, rate: int) -> Stage:
        return _counter(self, rate, self.levels)


@dataclass(frozen=True, kw_only=True)
class ZeroCrossings(Framewise):
    """Changes of sign a second: a tone of f Hz gives 2 f."""

    def columns(self, rate: int) -> list[str]:
        return ["zero_crossings"]

    def measure(self, rate: int) -> Stage:
        return _counter(self, rate, (0.0,))


def zero_crossings(samples: Any, rate: int, **options: Any) -> np.ndarray:
    """Float32 (frames, 1). The options are those of `ZeroCrossings`."""
    return extract(ZeroCrossings, options, samples, rate)


def level_crossings(samples: Any, rate: int, **options: Any) -> np.ndarray:
    """Float32 (frames, levels). The options are those of `LevelCrossings`."""
    return extract(LevelCrossings, options, samples, rate)


def _counter(feature: Framewise, rate: int, levels: tuple[float, ...]) -> Stage:
    clock, heights = feature.clock(rate), np.array(levels, np.float32)
    return lambda signal, rows: _count_crossings(signal, clock.window, clock.hop, rate, heights, rows)


@inline
def _count_bits(word: np.uint64) -> Any:
    """LLVM knows this sum of ever wider fields, and emits one instruction for it."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@inline
def _crossings_through(words: np.ndarray, sample: int) -> Any:
    word, bit = np.uint64(sample >> 6), np.uint64(sample & 63)
    return words[word, 1] + _count_bits(words[word, 0] << (np.uint64(63) - bit))


@kernel
def _count_crossings(
    signal: np.ndarray, window: int, hop: int, rate: int, levels: np.ndarray, rows: np.ndarray
) -> bool:
    length = (len(rows) - 1) * hop + window
    # For every 64 samples: a bit at each crossing, and the number of earlier crossings.
    words = np.empty(((length + 63) // 64, 2), np.uint64)
    per_second = np.float32(rate / (window - 1))
    squares = splat(0, signal, _WORD_REGISTERS)
    for column in range(len(levels)):
        level, carry, total = levels[column], np.uint64(0), np.uint64(0)
        for word in range(len(words)):
            if word + 1 < len(words):
                values = load(signal, word * 64, _WORD_REGISTERS)
            else:
                values = load_first(signal, word * 64, length - word * 64, _WORD_REGISTERS)
            squares += values * values
            above = np.uint64(mask_bits(values >= level))
            changes = above ^ ((above << np.uint64(1)) | carry)
            words[word, 0], words[word, 1] = changes, total
            carry, total = above >> np.uint64(63), total + _count_bits(changes)
        for frame in range(len(rows)):
            count = _crossings_through(words, frame * hop + window - 1) - _crossings_through(
                words, frame * hop
            )
            rows[frame, column] = np.float32(np.int32(count)) * per_second
    return lane_sum(squares) < SAFE_ENERGY
