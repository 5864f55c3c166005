"""Made-up sounds that are neither speech nor music, for kinds that the recordings lack."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from recipes.effects import equalise, limit_band, log_uniform, unit_level
from recipes.pool import RATE


def noise(length: int, random: Generator) -> np.ndarray:
    white = random.standard_normal(length, np.float32)
    return unit_level(equalise(limit_band(white, 20, log_uniform(50, 8000, random), 1), random, 5))


def hum(length: int, random: Generator) -> np.ndarray:
    """Mains, a motor or an insect: one buzz, steady or wandering."""
    wander = random.choice([0, 0.005, 0.03, 0.1]) * _wander(length, log_uniform(0.3, 8, random), random)
    pitch = random.choice([50, 60, 100, 120, log_uniform(30, 450, random)]) * np.exp(wander)
    swell = np.exp(random.uniform(0, 0.6) * _wander(length, log_uniform(0.3, 5, random), random))
    return unit_level(_tone(pitch, 30, random) * swell)


def beeps(length: int, random: Generator) -> np.ndarray:
    """An alarm, a line signal or a keyed tone."""
    unit = int(RATE * log_uniform(0.04, 0.6, random))
    lengths = random.choice([1, 1, 3, 5], 2 * random.choice([1, 2, 60])) * unit
    gate = np.resize(np.repeat(np.arange(len(lengths)) % 2, lengths), length).astype(np.float32)
    partials, pitches = random.choice([1, 1, 5]), range(random.choice([1, 1, 2]))
    tones = sum(_tone(np.full(length, log_uniform(350, 3500, random)), partials, random) for _ in pitches)
    return unit_level(tones * uniform_filter1d(gate, 60) if random.random() < 0.9 else tones)


def siren(length: int, random: Generator) -> np.ndarray:
    cycle = np.arange(length) / RATE * log_uniform(0.1, 5, random) + random.random()
    sweep = np.sin(2 * np.pi * cycle) if random.random() < 0.6 else 2 * (cycle % 1) - 1
    pitch = log_uniform(400, 1300, random) * np.exp(random.uniform(0.1, 0.45) * sweep)
    return unit_level(_tone(pitch, random.integers(1, 6), random))


def chirps(length: int, random: Generator) -> np.ndarray:
    """Bouts of short calls, as of birds, crickets or frogs, or of drops and bubbles."""
    sound = np.zeros(length, np.float32)
    for _ in range(random.integers(1, 4)):
        size, centre = int(RATE * log_uniform(0.015, 0.35, random)), log_uniform(600, 6000, random)
        period, variety = size * log_uniform(1.2, 6, random), random.choice([0.01, 0.1, 0.3])
        contour = random.uniform(0, 0.3) * _wander(size, random.uniform(1, 4) * RATE / size, random)
        shape = np.hanning(size) if random.random() < 0.6 else np.exp(-np.linspace(0, 6, size))
        start, partials = random.uniform(0, RATE), random.integers(1, 4)
        while start + size < length:
            call = _tone(centre * np.exp(contour + random.normal(0, variety)), partials, random)
            sound[int(start) : int(start) + size] += call * shape * np.exp(random.normal(0, 2 * variety))
            start += period * np.exp(random.normal(0, 2 * variety))
            start += RATE * random.uniform(0.2, 1.5) * (random.random() < 0.12)
    return unit_level(sound)


def knocks(length: int, random: Generator) -> np.ndarray:
    """Steps, keys, hooves or crackle: bursts of one noise, loosely in time."""
    period, looseness = RATE * log_uniform(0.06, 0.9, random), random.uniform(0.05, 0.8)
    starts = np.cumsum(period * np.exp(random.normal(0, looseness, int(length / period) + 2))).astype(int)
    decay = np.exp(-np.linspace(0, 7, int(RATE * log_uniform(0.01, 0.3, random))))
    envelope = np.zeros(length + len(decay))
    for start in starts[starts < length]:
        envelope[start : start + len(decay)] += decay * np.exp(random.normal(0, 0.6))
    return unit_level(equalise(noise(length, random) * envelope[:length].astype("f"), random, 8))


SIGNALS = [noise, hum, hum, beeps, siren, chirps, chirps, knocks, knocks]


def _wander(length: int, hertz: float, random: Generator) -> np.ndarray:
    points = random.standard_normal(int(length / RATE * hertz) + 2)
    return np.interp(np.arange(length) / RATE * hertz, np.arange(len(points)), points)


def _tone(pitch: np.ndarray, partials: int, random: Generator) -> np.ndarray:
    numbers = np.arange(1, max(1, min(partials, int(RATE / 2 / pitch.max()))) + 1)
    strengths = np.exp(random.normal(0, 0.7, len(numbers))) / numbers ** random.uniform(0.5, 2)
    cycle = np.sin(np.outer(np.linspace(0, 2 * np.pi, 2048, endpoint=False), numbers)) @ strengths
    return cycle[(np.cumsum(pitch) * (2048 / RATE)).astype(int) % 2048].astype(np.float32)
