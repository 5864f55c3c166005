import numpy as np
import pytest
from scipy.linalg import solve_toeplitz
from scipy.signal import get_window, lfilter

from earmark.features import lpc
from tests.features.signals import frames_of, noise, syllables, tone


@pytest.mark.parametrize("order", [1, 2, 12, 17, 150])
def test_against_a_toeplitz_solver(order):
    signal = syllables(seconds=0.2)
    found, reflection = lpc(signal, 16000, order=order), lpc(signal, 16000, order=order, form="reflection")
    for index, frame in enumerate(frames_of(signal) * get_window("hamming", 400)):
        r = np.correlate(frame, frame, "full")[399 : 400 + order]
        a = solve_toeplitz(r[:-1], -r[1:])
        np.testing.assert_allclose(found[index], [np.sqrt(r[0] + a @ r[1:]), *a], atol=1e-4)
        ks = [solve_toeplitz(r[:n], -r[1 : n + 1])[-1] for n in range(1, order + 1)]
        np.testing.assert_allclose(reflection[index], [found[index, 0], *ks], atol=1e-4)


def test_preemphasis_is_within_each_frame():
    frame = frames_of(noise(3000))[9]
    emphasised = frame - 0.9 * np.concatenate([frame[:1], frame[:-1]])
    expected = lpc(emphasised, 16000, hop=0.025)[0]
    np.testing.assert_allclose(lpc(noise(3000), 16000, preemphasis=0.9)[9], expected, atol=1e-5)


def test_it_recovers_an_autoregressive_process():
    process = lfilter([1], [1, -1.3, 0.8, -0.2], noise(48000))
    gain, *a = lpc(process, 16000, order=3, window=3, hop=3, taper="rectangular")[0]
    assert a == pytest.approx([-1.3, 0.8, -0.2], abs=0.02)
    assert gain == pytest.approx(0.1 * np.sqrt(48000), rel=0.02)


def test_cepstra_are_those_of_the_model_spectrum():
    signal = noise(3000)
    gain, *a = lpc(signal, 16000)[9]
    real_cepstrum = np.fft.irfft(np.log(gain / np.abs(np.fft.rfft([1, *a], 4096))))
    expected = [real_cepstrum[0], *2 * real_cepstrum[1:13]]
    np.testing.assert_allclose(lpc(signal, 16000, form="cepstra")[9], expected, atol=1e-5)


@pytest.mark.parametrize("taper", ["hamming", "hann"])
@pytest.mark.parametrize("order", [12, 32])
@pytest.mark.parametrize("hertz", [0, 50, 440, 4000, 7990])
def test_a_pure_tone_or_silence_gives_a_stable_filter(hertz, order, taper):
    signal = np.concatenate([tone(hertz, seconds=0.2), np.zeros(1000, "f4")])
    assert np.abs(lpc(signal, 16000, order=order, taper=taper, form="reflection")[:, 1:]).max() < 1
    for gain, *a in lpc(signal, 16000, order=order, taper=taper).astype(float):
        assert gain > 0
        assert np.abs(np.roots([1, *a])).max() < 1
