"""What people use today for each feature, set to the same frames: 25 ms every 10 ms."""

from functools import cache

import kaldi_native_fbank as kaldi
import librosa
import numpy as np
import scipy.fft
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

from earmark.features import FilterBank


def sizes(rate):
    """Samples in the window, the hop and the transform."""
    window = rate // 40
    return window, rate // 100, 1 << (window - 1).bit_length()


@cache
def hamming(rate):
    return scipy.signal.get_window("hamming", rate // 40).astype(np.float32)


def frames(samples, rate):
    return sliding_window_view(samples, rate // 40)[:: rate // 100]


def librosa_frames(rate):
    return dict(zip(("win_length", "hop_length", "n_fft"), sizes(rate), strict=True))


def librosa_log_mel(samples, rate):
    power = librosa.feature.melspectrogram(y=samples, sr=rate, n_mels=40, **librosa_frames(rate))
    return np.log(np.maximum(power, 1e-10))


def librosa_mfcc(samples, rate):
    return librosa.feature.mfcc(y=samples, sr=rate, n_mels=40, n_mfcc=13, **librosa_frames(rate))


def kaldi_mfcc(samples, rate):
    options = kaldi.MfccOptions()
    options.frame_opts.dither, options.frame_opts.samp_freq = 0, rate
    computer = kaldi.OnlineMfcc(options)
    computer.accept_waveform(rate, (samples * 32768).tolist())  # it takes a list faster than an array
    computer.input_finished()
    return np.array([computer.get_frame(index) for index in range(computer.num_frames_ready)])


def librosa_stft(samples, rate):
    return librosa.stft(samples, window="hamming", **librosa_frames(rate))


def scipy_stft(samples, rate):
    """Faster than `scipy.signal.stft` and `ShortTimeFFT`."""
    return scipy.fft.rfft(frames(samples, rate) * hamming(rate), sizes(rate)[2])


def scipy_envelope(samples, rate):
    cepstra = scipy.fft.irfft(20 * np.log10(np.maximum(np.abs(scipy_stft(samples, rate)), 1e-5)))
    kept = round(0.0035 * rate)
    cepstra[:, kept + 1 : -kept] = 0
    return scipy.fft.rfft(cepstra).real


def librosa_energy(samples, rate):
    return librosa.feature.rms(y=samples, frame_length=rate // 40, hop_length=rate // 100)


def numpy_energy(samples, rate):
    return np.log(
        np.maximum(np.einsum("fn,n->f", frames(samples * samples, rate), hamming(rate) ** 2), 1e-10)
    )


def librosa_crossings(samples, rate):
    return librosa.feature.zero_crossing_rate(samples, frame_length=rate // 40, hop_length=rate // 100)


def numpy_crossings(samples, rate, levels=(0.0,)):
    changes = [np.diff(samples >= level).view(np.uint8) for level in levels]
    return [frames(each, rate)[:, :-1].sum(axis=1, dtype=np.uint16) for each in changes]


def librosa_lpc(samples, rate):
    return librosa.lpc(frames(samples, rate) * hamming(rate), order=12)


def numpy_lpc(samples, rate, order=12):
    """Autocorrelation in float64, and Levinson-Durbin on all frames at once."""
    tapered = frames(samples, rate) * hamming(rate).astype(float)
    length = tapered.shape[1]
    r = np.array([np.vecdot(tapered[:, lag:], tapered[:, : length - lag]) for lag in range(order + 1)])
    a, error = np.zeros_like(r), r[0] + 1e-20
    a[0] = 1
    for n in range(1, order + 1):
        k = -(a[:n] * r[n:0:-1]).sum(axis=0) / error
        a[1 : n + 1] += k * a[n - 1 :: -1]
        error *= 1 - k * k
    return a, np.sqrt(error)


@cache
def _bank(rate):
    return [each.sections for each in FilterBank().filters(rate)]


def scipy_bank(samples, rate):
    """The filters alone, with nothing rectified or summed."""
    wide = samples.astype(float)
    for sections in _bank(rate):
        scipy.signal.sosfilt(sections, wide)
