"""Synthetic sounds with known properties."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

FORMANTS = (700, 1220, 2600)


def tone(hertz, rate=16000, seconds=1.0, peak=0.5):
    return (peak * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate + 0.3)).astype("f4")


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, length).astype("f4")


def vowel(rate=10000, pitch=100, seconds=1.0):
    """Pulses through the three resonances of the vowel in "father"."""
    signal = np.zeros(round(rate * seconds))
    signal[:: round(rate / pitch)] = 1
    for hertz in FORMANTS:
        pole = np.exp((2j * np.pi * hertz - np.pi * 90) / rate)
        signal = lfilter([1], np.poly([pole, pole.conjugate()]).real, signal)
    return (0.5 * signal / np.abs(signal).max()).astype("f4")


def syllables(rate=16000, seconds=3.0):
    """A vowel and a hiss that swell four times a second."""
    voice = vowel(rate, 125, seconds) + 0.1 * noise(round(rate * seconds))
    return voice * (0.52 + tone(4, rate, seconds))


def frames_of(signal, window=400, hop=160):
    """Float64 frames, centred on their hops, with zeros past the ends."""
    padded = np.pad(signal.astype(float), window + hop)
    first = window + hop + hop // 2 - window // 2
    return sliding_window_view(padded, window)[first::hop][: -(-len(signal) // hop)]
