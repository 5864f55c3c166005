"""Whether the Ensemble Interval Histogram withstands noise and reverberation better than MFCCs."""

import csv

import numpy as np
from scipy.fft import dct
from scipy.signal import fftconvolve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks.harness import DATA, Table
from earmark import read_audio
from earmark.features import eih, mfcc, normalise

RATE, PARTS = 8000, 8
CEPSTRA = {
    "MFCC": lambda clip: mfcc(clip, RATE),
    "EIH cepstra": lambda clip: dct(np.log1p(eih(clip, RATE)), norm="ortho")[:, :13],
}


def with_noise(decibels):
    return lambda clip, random: clip + random.normal(0, clip.std() * 10 ** (-decibels / 20), len(clip))


def in_a_room(seconds):
    """As much echo as direct sound, falling by 60 dB in this time."""

    def change(clip, random):
        length = int(seconds * RATE)
        echo = random.normal(size=length) * 10 ** np.linspace(0, -3, length)
        return fftconvolve(clip, np.concatenate([[1], echo / np.linalg.norm(echo)]))[: len(clip)]

    return change


CONDITIONS = {
    "Clean": lambda clip, random: clip,
    "White noise 20 dB below": with_noise(20),
    "White noise 10 dB below": with_noise(10),
    "White noise as loud": with_noise(0),
    "Reverberation of 0.5 s": in_a_room(0.5),
}


def load(split):
    with open(DATA / "fsdd" / f"{split}.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [read_audio(DATA / "fsdd" / row["file"], RATE)[0] for row in rows], [row["label"] for row in rows]


def describe(cepstra, clips):
    """Each clip at one peak level, as its normalised cepstra averaged over equal parts of it."""
    tracks = (normalise(cepstra(0.5 * clip / np.abs(clip).max())) for clip in clips)
    return [np.concatenate([part.mean(axis=0) for part in np.array_split(rows, PARTS)]) for rows in tracks]


def spoken_digits(page, record):
    (train, train_labels), (test, test_labels) = load("train"), load("test")
    models = {
        name: LinearDiscriminantAnalysis().fit(describe(each, train), train_labels)
        for name, each in CEPSTRA.items()
    }
    table = Table("features-robustness", ["Test sound", *CEPSTRA], page)
    for condition, change in CONDITIONS.items():
        random = np.random.default_rng(0)
        clips = [change(clip, random) for clip in test]
        table.add(
            condition,
            *(
                f"{models[name].score(describe(each, clips), test_labels):.1%}"
                for name, each in CEPSTRA.items()
            ),
        )
    table.finish(record)
