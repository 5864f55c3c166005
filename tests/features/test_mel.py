import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import pytest
from scipy.fft import dct
from scipy.signal import get_window

from earmark import read_audio
from earmark.features import log_mel, mfcc
from tests.features.signals import frames_of, noise, syllables

RATES = [8000, 11025, 16000, 22050, 44100, 48000, 96000]


def recording(rate):
    """With digital silence, an offset, and a passage far below the loudest."""
    return np.concatenate([syllables(rate, 1), np.zeros(rate // 4, "f4"), noise(rate) / 300 + 0.001])


def from_kaldi(computer, options, signal, rate):
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    computer = computer(options)
    computer.accept_waveform(rate, (signal * 32768).tolist())
    computer.input_finished()
    return np.array([computer.get_frame(index) for index in range(computer.num_frames_ready)])


def agree(ours, theirs):
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs, atol=0.01, rtol=0)


def agree_with_both(signal, rate):
    agree(
        log_mel(signal, rate, preset="kaldi"),
        from_kaldi(kaldi.OnlineFbank, kaldi.FbankOptions(), signal, rate),
    )
    agree(mfcc(signal, rate, preset="kaldi"), from_kaldi(kaldi.OnlineMfcc, kaldi.MfccOptions(), signal, rate))
    decibels = librosa.power_to_db(librosa.feature.melspectrogram(y=signal, sr=rate))
    agree(log_mel(signal, rate, preset="librosa"), decibels.T)
    agree(mfcc(signal, rate, preset="librosa"), librosa.feature.mfcc(y=signal, sr=rate).T)


@pytest.mark.parametrize("rate", RATES)
def test_presets(rate):
    agree_with_both(recording(rate), rate)


def test_presets_on_real_speech(shared_data):
    for path in sorted((shared_data / "fsdd").rglob("*.*"))[:2000:200]:
        if path.suffix != ".csv":
            agree_with_both(np.tile(read_audio(path, end=2)[0], 2), 8000)


def test_options_override_the_kaldi_preset():
    options, signal = kaldi.FbankOptions(), recording(16000)
    options.mel_opts.num_bins, options.mel_opts.high_freq = 80, 7600
    expected = from_kaldi(kaldi.OnlineFbank, options, signal, 16000)
    agree(log_mel(signal, 16000, preset="kaldi", mels=80, high=7600), expected)


@pytest.mark.parametrize(("size", "window"), [(400, 400), (512, 401)])
def test_options_override_the_librosa_preset(size, window):
    signal, shape = recording(16000), {"window": window / 16000, "hop": 0.01, "fft_size": size}
    theirs = librosa.feature.mfcc(
        y=signal, sr=16000, n_fft=size, win_length=window, hop_length=160, n_mels=40, n_mfcc=13, lifter=22
    )
    agree(mfcc(signal, 16000, preset="librosa", mels=40, coefficients=13, lifter=22, **shape), theirs.T)


@pytest.mark.parametrize("mels", [1, 7, 40, 64, 81])
def test_log_mel_equals_its_plain_definition(mels):
    signal = syllables(seconds=1)
    bank = librosa.filters.mel(sr=16000, n_fft=512, n_mels=mels, fmin=20, htk=True, norm=None)
    power = np.abs(np.fft.rfft(frames_of(signal) * get_window("hann", 400), 512)) ** 2
    np.testing.assert_allclose(log_mel(signal, 16000, mels=mels), np.log(power @ bank.T), atol=1e-3)


def test_mfcc_is_the_cosine_transform_of_log_mel():
    signal = syllables(seconds=1)
    expected = dct(log_mel(signal, 16000), norm="ortho")[:, :13]
    np.testing.assert_allclose(mfcc(signal, 16000), expected, atol=1e-4)
    expected[:, 0] = np.log((frames_of(signal) ** 2).sum(axis=1))
    np.testing.assert_allclose(mfcc(signal, 16000, first="energy"), expected, atol=1e-4)
