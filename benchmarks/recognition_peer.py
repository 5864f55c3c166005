"""The usual script: librosa's MFCCs and deltas, and one scikit-learn mixture a class.

`python -m benchmarks.recognition_peer MANIFEST MODEL` trains, and `... MODEL CLIP...` classifies.
"""

import csv
import pickle
import sys
import warnings
from pathlib import Path

import librosa
import numpy as np
from scipy.special import softmax

# Other benchmarks need pandas. scikit-learn would import it, and so start more slowly than it has to.
sys.modules.setdefault("pandas", None)
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.mixture import GaussianMixture  # noqa: E402

if sys.modules["pandas"] is None:
    del sys.modules["pandas"]


def frames(path: str) -> np.ndarray:
    return cepstra(*librosa.load(path, sr=None))


def cepstra(samples: np.ndarray, rate: int) -> np.ndarray:
    window = round(0.025 * rate)
    size = 1 << (window - 1).bit_length()
    plain = librosa.feature.mfcc(
        y=samples, sr=rate, n_mfcc=13, n_mels=40, n_fft=size, win_length=window, hop_length=rate // 100
    )
    return np.vstack([plain, *(librosa.feature.delta(plain, order=n, mode="nearest") for n in (1, 2))]).T


def fit(clips: list[np.ndarray], labels: list[str]) -> dict[str, GaussianMixture]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    return {
        name: GaussianMixture(16, covariance_type="diag", reg_covar=1e-2, random_state=0).fit(
            np.vstack([clip for clip, label in zip(clips, labels, strict=True) if label == name], dtype=float)
        )
        for name in sorted(set(labels))
    }


def answer(mixtures: dict[str, GaussianMixture], clip: np.ndarray) -> tuple[str, float]:
    chances = softmax([mixture.score(clip) for mixture in mixtures.values()])
    return list(mixtures)[chances.argmax()], float(chances.max())


if __name__ == "__main__":
    first, *others = sys.argv[1:]
    if first.endswith(".csv"):
        rows = list(csv.DictReader(Path(first).read_text().splitlines()))
        trained = fit([frames(row["file"]) for row in rows], [row["label"] for row in rows])
        Path(others[0]).write_bytes(pickle.dumps(trained))
    else:
        trained = pickle.loads(Path(first).read_bytes())
        for path in others:
            print(path, *answer(trained, frames(path)), sep=",")
