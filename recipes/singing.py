"""Turns speech into song and rap with the WORLD vocoder, since few openly licensed recordings are sung.

Plain speech goes through the vocoder too, so that its artefacts say nothing of the class.
"""

from dataclasses import dataclass

import numpy as np
import pyworld
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

from recipes.effects import log_uniform, unit_level
from recipes.pool import RATE

_FRAME_RATE = 100
_SCALES = [[0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 7, 10]]


@dataclass(frozen=True)
class Voice:
    pitch: np.ndarray  # in Hz; 0 where unvoiced
    envelope: np.ndarray
    vowels: np.ndarray  # the loudest frame of each syllable

    @classmethod
    def analyse(cls, speech: np.ndarray) -> "Voice":
        speech = speech.astype(float)
        pitch, times = pyworld.dio(speech, RATE, frame_period=1000 / _FRAME_RATE, allowed_range=0.2, speed=4)
        envelope = pyworld.cheaptrick(speech, pitch, times, RATE)
        pitch *= envelope[:, :100].sum(axis=1) > envelope[:, 200:].sum(axis=1)  # a hiss is not a vowel
        loudness = gaussian_filter1d(np.sqrt(envelope[:, 16:200].sum(axis=1)) * (pitch > 0), 1.5)
        vowels, _ = find_peaks(loudness, distance=11, prominence=0.08 * loudness.max())
        return cls(pitch, envelope, vowels)

    @property
    def semitones(self) -> np.ndarray:
        """The pitch above 1 Hz, bridged over unvoiced frames."""
        voiced = np.flatnonzero(self.pitch)
        return np.interp(np.arange(len(self.pitch)), voiced, 12 * np.log2(self.pitch[voiced]))


def speak(voice: Voice, random: Generator) -> np.ndarray:
    """The same words, with another pace, pitch and liveliness."""
    places = np.arange(0, len(voice.pitch) - 1, random.uniform(0.8, 1.3))
    spoken = _at(voice.semitones, places)
    centre = np.median(spoken)
    semitones = centre + random.uniform(-4, 6) + (spoken - centre) * random.uniform(0.6, 1.6)
    return _synthesise(voice, places, semitones, random, evenness=0)


def rap(voice: Voice, random: Generator) -> np.ndarray:
    """Syllables on a fast grid, on a raised and level pitch."""
    beats = random.choice([1, 2], len(voice.vowels), p=[0.85, 0.15])
    places, _ = _fit_syllables(voice, beats * random.uniform(0.14, 0.22))
    spoken = _at(voice.semitones, places)
    centre = np.median(spoken)
    semitones = centre + random.uniform(0, 6) + (spoken - centre) * random.uniform(0.3, 0.9)
    return _synthesise(voice, places, semitones, random, evenness=random.uniform(0.2, 0.6))


def sing_aria(voice: Voice, random: Generator) -> np.ndarray:
    return sing(voice, random, operatic=True)


def half_sing(voice: Voice, random: Generator) -> np.ndarray:
    """As in the blues, where the tune keeps much of the slide of speech."""
    return sing(voice, random, speech_like=0.5)


def sing(voice: Voice, random: Generator, *, operatic: bool = False, speech_like: float = 0) -> np.ndarray:
    """Vowels held on the notes of a tune, with glides, scoops and vibrato."""
    wordy, held = [0.68, 0.2, 0.06, 0.05, 0.01], [0.45, 0.28, 0.12, 0.1, 0.05]
    beats = random.choice(
        [1, 2, 3, 4, 8], len(voice.vowels), p=wordy if random.random() < 0.7 and not operatic else held
    )
    places, starts = _fit_syllables(voice, beats * log_uniform(0.16, 0.4, random))
    times = np.arange(len(places)) / _FRAME_RATE
    ornaments = random.integers(0, len(places), int(len(starts) * random.uniform(0, 0.5)))
    starts = np.unique([0, *starts, *ornaments])
    note = np.searchsorted(starts, np.arange(len(places)), "right") - 1
    age = times - times[starts][note]

    tune = _tune(len(starts), random)[note]
    scoops = -np.abs(random.normal(0, random.uniform(0, 2), len(starts)))[note] * np.exp(-age / 0.08)
    vibrato_rate = random.uniform(4.5, 7) + gaussian_filter1d(random.normal(0, 3, len(places)), 20)
    vibrato = np.sin(2 * np.pi * np.cumsum(vibrato_rate) / _FRAME_RATE)
    if operatic:
        vibrato *= random.uniform(0.6, 1.7)
    else:
        vibrato *= random.choice([0.05, 0.2, 0.4, 0.8]) * np.minimum(age / random.uniform(0.05, 0.6), 1)
    drift = gaussian_filter1d(random.normal(0, random.uniform(0.2, 1.2), len(places)), 5)
    spoken = _at(voice.semitones, places)
    intonation = np.clip(spoken - np.median(spoken), -4, 4) * (random.uniform(0, 0.45) + speech_like)
    key = min(
        np.median(spoken) + random.uniform(0, 12) + 9 * operatic, 12 * np.log2(750 if operatic else 450)
    )
    semitones = key + gaussian_filter1d(tune + scoops, random.uniform(1.5, 5)) + vibrato + drift + intonation
    return _synthesise(voice, places, semitones, random, evenness=random.uniform(0.3, 0.8))


def _tune(notes: int, random: Generator) -> np.ndarray:
    scale = np.concatenate([np.array(_SCALES[random.integers(3)]) + octave for octave in (-12, 0, 12)])
    scale = scale[(scale >= -7) & (scale <= 9)]
    degree, tune = random.integers(len(scale)), []
    for leap in random.choice([-3, -2, -1, 0, 1, 2, 3], notes, p=[0.04, 0.1, 0.22, 0.28, 0.22, 0.1, 0.04]):
        degree = np.clip(degree + leap, 0, len(scale) - 1)
        tune.append(scale[degree])
    return np.array(tune, float)


def _fit_syllables(voice: Voice, seconds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spoken frame behind each new frame, and where each syllable starts. Vowels take the extra time."""
    vowels = voice.vowels
    edges = [0, *((vowels[:-1] + 2 * vowels[1:]) // 3), len(voice.pitch) - 1]
    pieces = []
    for first, vowel, last, length in zip(edges[:-1], vowels, edges[1:], seconds * _FRAME_RATE, strict=True):
        frames = np.arange(first, last)
        hold = np.exp(-0.5 * ((frames - vowel) / 2.5) ** 2) * (voice.pitch[frames] > 0) + 1e-6
        dwell = min(1, length / len(frames)) + max(0, length - len(frames)) * hold / hold.sum()
        pieces.append(np.interp(np.arange(int(length)), np.cumsum(dwell), frames))
    return np.concatenate(pieces), np.cumsum([0] + [len(piece) for piece in pieces[:-1]])


def _at(track: np.ndarray, places: np.ndarray) -> np.ndarray:
    before = np.minimum(places.astype(int), len(track) - 2)
    share = (places - before).reshape(-1, *[1] * (track.ndim - 1))
    return track[before] * (1 - share) + track[before + 1] * share


def _synthesise(
    voice: Voice, places: np.ndarray, semitones: np.ndarray, random: Generator, evenness: float
) -> np.ndarray:
    voiced = voice.pitch[np.round(places).astype(int)] > 0
    envelope = np.exp(_at(np.log(voice.envelope + 1e-16), places))
    bins = envelope.shape[1]
    envelope = _at(envelope.T, np.minimum(np.arange(bins) * random.uniform(0.88, 1.1), bins - 1)).T
    power = gaussian_filter1d(envelope.sum(axis=1), 3)
    envelope = envelope * (np.maximum(power / power.mean(), 0.05) ** -evenness)[:, None]
    breath = 10 ** np.interp(np.arange(bins), [0, random.uniform(0.2, 0.8) * bins, bins], [-2.5, -0.6, -0.1])
    tracks = voiced * 2 ** (semitones / 12), envelope, np.where(voiced[:, None], breath, 0.999)
    return unit_level(pyworld.synthesize(*map(np.ascontiguousarray, tracks), RATE, 1000 / _FRAME_RATE))
