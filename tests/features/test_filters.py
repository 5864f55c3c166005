import numpy as np
import pytest
from scipy.signal import gammatone, get_window, sosfilt, unit_impulse

from earmark.features import EIH, FilterBank, eih, filter_bank, fir_band_pass, iir_band_pass
from earmark.features.interval_histogram import gammatone_sections
from tests.features.signals import frames_of, noise, syllables, tone


@pytest.mark.parametrize("design", [fir_band_pass, iir_band_pass])
def test_a_band_pass_filter(design):
    band = design(800, 1200, 16000)
    below, inside, above = np.abs(band.response([200, 1000, 4000]))
    assert inside == pytest.approx(1, abs=0.01)
    assert max(below, above) < 0.01
    for length in (0, 1, 100, 20000):
        by_convolution, by_product = (band.apply(noise(length), way) for way in ("convolution", "frequency"))
        assert by_convolution.shape == (length,)
        np.testing.assert_allclose(by_convolution, by_product, atol=1e-6)
    assert band.apply(tone(850))[8000:].max() == pytest.approx(0.5 * abs(band.response(850)[0]), rel=0.01)


@pytest.mark.parametrize("spacing", ["uniform", "log", "mel", "bark"])
@pytest.mark.parametrize(("rate", "high"), [(8000, 3000), (44100, 16000), (32000, 16000)])
def test_a_tone_lights_its_own_band(spacing, rate, high):
    options = {"bands": 20, "low": 100, "high": high, "spacing": spacing}
    edges = FilterBank(**options).edges(rate)
    for band in range(20):
        centre = np.sqrt(edges[band] * edges[band + 1])
        assert filter_bank(tone(centre, rate, 0.4), rate, **options)[30].argmax() == band


@pytest.mark.parametrize(("bands", "order"), [(32, 2), (3, 1), (37, 12)])
def test_the_bank_against_scipy(bands, order):
    signal, taper = noise(5000), get_window("hamming", 400)
    outputs = [sosfilt(each.sections, signal) for each in FilterBank(bands=bands, order=order).filters(16000)]
    expected = np.column_stack([frames_of(np.abs(output)) @ taper / taper.sum() for output in outputs])
    for compression, compress in (
        ("none", np.abs),
        ("root", np.cbrt),
        ("log", lambda x: np.log(x.clip(1e-6))),
    ):
        found = filter_bank(signal, 16000, bands=bands, order=order, compression=compression)
        np.testing.assert_allclose(found, compress(expected), rtol=1e-5, atol=1e-7)


def test_the_cochlear_filters_are_gammatones():
    ours = sosfilt(gammatone_sections(1000, 2000, 2, 16000)[0], unit_impulse(400))
    theirs = gammatone(1000, "fir", numtaps=400, fs=16000)[0]
    gains = [np.abs(np.fft.rfft(response, 1600)) for response in (ours, theirs)]
    np.testing.assert_allclose(*gains, atol=0.02)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("own", [2, 23, 60, 90])
def test_a_tone_peaks_in_its_own_bin(rate, own):
    histogram = eih(tone(EIH().frequencies(rate)[own], rate, 0.4, 0.05), rate)[10:-3].mean(axis=0)
    assert histogram.argmax() == own


def test_the_histogram_against_a_plain_loop():
    signal, expected = syllables(32000, 0.3), np.zeros((30, 50))
    for sections in gammatone_sections(100, 4000, 35, 32000):
        wave = np.concatenate([[0], sosfilt(sections, signal)])
        for level in np.geomspace(0.002, 0.128, 4):
            samples = np.flatnonzero((wave[:-1] < level) & (wave[1:] >= level))
            times = samples + (level - wave[samples]) / (wave[samples + 1] - wave[samples])
            for sample, interval in zip(samples[1:], np.diff(times), strict=True):
                if 100 <= (hertz := 32000 / interval) < 4000:
                    offsets = sample - (320 * np.arange(30) - 240)
                    expected[(offsets >= 0) & (offsets < 800), int((hertz - 100) / 78)] += interval / 800
    np.testing.assert_allclose(eih(signal, 32000, bands=35, levels=4, bins=50), expected, atol=1e-5)
