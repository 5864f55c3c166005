import librosa
import numpy as np
import pytest

from earmark.core.errors import DataError
from earmark.features import MFCC, Deltas, FrontEnd, Normalised, deltas, mfcc, normalise
from tests.features.signals import noise, syllables


def test_the_differences_of_a_parabola():
    time = np.arange(30.0)[:, None]
    expected = np.column_stack([2 * time, np.full(30, 2)])
    np.testing.assert_allclose(deltas(time**2)[4:-4], expected[4:-4], atol=1e-4)


@pytest.mark.parametrize("columns", [1, 13, 40])
def test_first_differences_against_librosa(columns):
    rows = noise(50 * columns).reshape(50, columns)
    expected = librosa.feature.delta(rows, axis=0, mode="nearest")
    np.testing.assert_allclose(deltas(rows, order=1, reach=4), expected, atol=1e-6)


@pytest.mark.parametrize("count", [0, 1])
def test_a_clip_of_one_frame_or_none(count):
    row = np.full((count, 3), 7.0)
    np.testing.assert_array_equal(deltas(row), np.zeros((count, 6)))
    np.testing.assert_array_equal(normalise(row), np.zeros((count, 3)))
    np.testing.assert_array_equal(normalise(row, reach=5), np.zeros((count, 3)))


@pytest.mark.parametrize("reach", [None, 1, 7, 500])
@pytest.mark.parametrize("variance", [True, False])
def test_normalisation_far_from_zero(reach, variance):
    rows = 10 * noise(500).reshape(100, 5) + 10_000
    windows = [rows[max(0, t - (reach or 100)) : t + (reach or 100) + 1].astype(float) for t in range(100)]
    expected = [
        (row - near.mean(0)) / (near.std(0) if variance else 1)
        for row, near in zip(rows, windows, strict=True)
    ]
    np.testing.assert_allclose(normalise(rows, reach=reach, variance=variance), expected, atol=1e-4)


def test_stages_equal_the_functions():
    signal = syllables()
    rows, stack = mfcc(signal, 16000), [Deltas(MFCC()), Normalised(MFCC()), Normalised(MFCC(), window=1)]
    expected = np.hstack([deltas(rows), normalise(rows), normalise(rows, reach=50)])
    np.testing.assert_array_equal(FrontEnd(16000, stack)(signal), expected)


@pytest.mark.parametrize("function", [deltas, normalise])
@pytest.mark.parametrize("frames", [np.ones(5), [[1.0, np.nan]], [["a"]]])
def test_unusable_frames_are_refused(function, frames):
    with pytest.raises(DataError):
        function(frames)
