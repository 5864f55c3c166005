import numpy as np
import pytest
from scipy.signal import get_window

from earmark.features import energy, level_crossings, zero_crossings
from tests.features.signals import frames_of, noise, tone


def test_a_sine_has_its_known_power():
    np.testing.assert_allclose(energy(tone(1000), 16000, log=False)[2:-2], 0.125, rtol=1e-3)
    np.testing.assert_allclose(energy(tone(1000), 16000)[2:-2], np.log(0.125), atol=1e-3)


def test_silence_lies_on_the_floor():
    np.testing.assert_allclose(energy(np.zeros(999), 16000, floor=1e-7), np.log(1e-7), rtol=1e-6)


@pytest.mark.parametrize("hertz", [440, 1234, 7000])
def test_a_tone_crosses_zero_twice_a_period(hertz):
    assert zero_crossings(tone(hertz), 16000)[2:-2].mean() == pytest.approx(2 * hertz, rel=0.005)


def test_no_level_above_the_peak_is_crossed():
    rates = level_crossings(tone(440), 16000, levels=[-0.6, -0.3, 0.3, 0.6])[2:-2].mean(axis=0)
    assert rates == pytest.approx([0, 880, 880, 0], rel=0.005)


@pytest.mark.parametrize(
    ("window", "hop"), [(400, 160), (441, 147), (2, 1), (65, 64), (31, 500), (1001, 333)]
)
@pytest.mark.parametrize("length", [5003, 1_100_001])
def test_against_plain_numpy(window, hop, length):
    signal, options = noise(length), {"window": window / 16000, "hop": hop / 16000}
    frames, taper = frames_of(signal, window, hop), get_window("hamming", window)
    power = frames**2 @ taper**2 / np.sum(taper**2)
    np.testing.assert_allclose(energy(signal, 16000, log=False, **options)[:, 0], power, rtol=1e-5)
    crossings = np.diff(frames >= 0.125).sum(axis=1) * 16000 / (window - 1)
    np.testing.assert_allclose(level_crossings(signal, 16000, levels=0.125, **options)[:, 0], crossings, 1e-6)
