import librosa
import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, find_peaks, get_window

from earmark.features import STFT, Envelope, complex_stft, envelope, stft
from tests.features.signals import FORMANTS, frames_of, noise, vowel


@pytest.mark.parametrize("taper", ["hamming", "hann", "blackmanharris", "rectangular"])
def test_against_scipy(taper):
    signal = noise(5000)
    theirs = ShortTimeFFT(get_window(taper, 400), 160, 16000, mfft=512, phase_shift=None)
    expected = theirs.stft(signal, p0=0, p1=30, k_offset=80).T
    np.testing.assert_allclose(complex_stft(signal, 16000, taper=taper)[1:30], expected[1:], atol=1e-5)


@pytest.mark.parametrize("size", [4, 6, 8, 16, 30, 128, 400, 1024, 1102, 2048, 3000, 8192])
def test_any_even_size(size):
    signal, length = noise(9000), size - 1
    expected = np.fft.rfft(frames_of(signal, length) * get_window("hamming", length), size)
    options = {"window": length / 16000, "fft_size": size}
    np.testing.assert_allclose(complex_stft(signal, 16000, **options), expected, atol=2e-5)
    np.testing.assert_allclose(stft(signal, 16000, **options), np.abs(expected), atol=2e-5)


def test_forms():
    magnitude = stft(noise(2000), 16000)
    np.testing.assert_allclose(stft(noise(2000), 16000, form="power"), magnitude**2, rtol=1e-5)
    np.testing.assert_allclose(stft(noise(2000), 16000, form="decibels"), 20 * np.log10(magnitude), atol=1e-4)


def test_the_librosa_preset():
    signal = noise(10240)
    np.testing.assert_allclose(
        complex_stft(signal, 22050, preset="librosa"), librosa.stft(signal).T, atol=1e-4
    )


def test_a_long_window_resolves_harmonics_and_a_short_one_pitch_pulses():
    voice = vowel(10000, pitch=100)
    narrow = stft(voice, 10000, window=0.05, form="decibels")[50]
    harmonics = STFT(window=0.05).frequencies(10000)[find_peaks(narrow, prominence=15)[0]]
    np.testing.assert_allclose(harmonics[:25], np.arange(1, 26) * 100, atol=15)

    def loudness(window):
        return stft(voice, 10000, window=window, hop=0.001, form="power")[100:900].sum(axis=1)

    assert set(np.diff(find_peaks(loudness(0.005), prominence=loudness(0.005).mean())[0])) == {10}
    assert np.ptp(loudness(0.05)) < 0.02 * loudness(0.05).mean()


def test_a_bin_is_the_output_of_its_filter():
    signal, k = noise(4000), 37
    response = (get_window("hamming", 400) * np.exp(-2j * np.pi * k * np.arange(400) / 512))[::-1]
    last_samples = STFT().clock(16000).start + 399 + 160 * np.arange(25)
    output = np.convolve(signal, response)[last_samples]
    np.testing.assert_allclose(complex_stft(signal, 16000)[:, k], output, atol=1e-5)


@pytest.mark.parametrize("method", ["cepstral", "lpc"])
def test_an_envelope_finds_the_formants(method):
    curve = envelope(vowel(10000), 10000, method=method)[50]
    peaks = Envelope().frequencies(10000)[find_peaks(curve, prominence=1)[0]]
    np.testing.assert_allclose(peaks[:3], FORMANTS, rtol=0.06)


def test_cepstral_smoothing_against_numpy():
    cepstra = np.fft.irfft(stft(noise(3000), 16000, form="decibels"))
    cepstra[:, 57:-56] = 0
    np.testing.assert_allclose(envelope(noise(3000), 16000), np.fft.rfft(cepstra).real, atol=1e-3)


def test_the_lpc_envelope_has_the_power_of_the_spectrum():
    model = 10 ** (envelope(noise(3000), 16000, method="lpc") / 10)
    np.testing.assert_allclose(model.mean(axis=1), stft(noise(3000), 16000, form="power").mean(axis=1), 0.02)
