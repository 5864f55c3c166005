"""Each feature beside its fastest peer, on one core. `--only "1 hour"` adds the hour-long rows of all."""

import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
import wave
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import librosa
import numpy as np
from scipy.ndimage import uniform_filter1d
from threadpoolctl import threadpool_limits

from benchmarks import feature_peers as peers
from benchmarks.harness import EARMARK, ROOT, Table, duration, in_turns, options, peak_megabytes
from earmark import features as ours
from earmark import read_audio

PAGE = "benchmarks/features.md"
COLUMNS = ["Work", "Earmark", "Fastest peer", "Ratio", "Target"]
LENGTHS = {"1 s": 1, "1 minute": 60, "1 hour": 3600}


class Job(NamedTuple):
    name: str
    run: object
    peers: dict
    target: float  # from a minute up; on a second, it is 1
    rates: tuple[int, ...] = (8000, 16000, 44100)
    usual_hours: tuple[int, ...] = ()  # the rates at which every run includes an hour


def magnitude(transform):
    return lambda samples, rate: np.abs(transform(samples, rate))


STFTS = {"librosa": peers.librosa_stft, "SciPy": peers.scipy_stft}
JOBS = [
    Job("MFCC", ours.mfcc, {"librosa": peers.librosa_mfcc}, 8, usual_hours=(8000, 16000)),
    Job("Log-mel", ours.log_mel, {"librosa": peers.librosa_log_mel}, 8, usual_hours=(16000,)),
    Job(
        "MFCC, Kaldi preset",
        partial(ours.mfcc, preset="kaldi"),
        {"kaldi-native-fbank": peers.kaldi_mfcc},
        8,
        (16000,),
    ),
    Job(
        "MFCC, librosa preset",
        partial(ours.mfcc, preset="librosa"),
        {"librosa": lambda samples, rate: librosa.feature.mfcc(y=samples, sr=rate)},
        8,
        (22050,),
    ),
    Job("Complex STFT", ours.complex_stft, STFTS, 3, usual_hours=(16000,)),
    Job("STFT magnitudes", ours.stft, {name: magnitude(peer) for name, peer in STFTS.items()}, 3),
    Job("Cepstral envelope", ours.envelope, {"SciPy": peers.scipy_envelope}, 1, (16000,)),
    Job("LPC", ours.lpc, {"librosa": peers.librosa_lpc, "NumPy": peers.numpy_lpc}, 10, usual_hours=(8000,)),
    Job(
        "Energy",
        ours.energy,
        {"librosa": peers.librosa_energy, "NumPy": peers.numpy_energy},
        10,
        usual_hours=(16000,),
    ),
    Job(
        "Zero crossings",
        ours.zero_crossings,
        {"librosa": peers.librosa_crossings, "NumPy": peers.numpy_crossings},
        10,
        usual_hours=(16000,),
    ),
    Job(
        "Crossings of 2 levels",
        ours.level_crossings,
        {"NumPy": partial(peers.numpy_crossings, levels=(0.01, 0.1))},
        10,
        (16000,),
    ),
    Job("Bank of 32 filters", ours.filter_bank, {"sosfilt": peers.scipy_bank}, 5),
]


@lru_cache(1)
def sound(rate, seconds):
    """The demo's speech, music and other sound, repeated."""
    return np.resize(read_audio(ROOT / "examples" / "demo.ogg", rate)[0][rate:], rate * seconds)


def best_of_two(run):
    """On a virtual machine, the first touch of memory can cost many times the work."""
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=2))


def compare(table, name, run, others, target, is_long=False):
    runs = {"": run, **others}
    if is_long:
        times = {who: best_of_two(each) for who, each in runs.items()}
    else:
        run()
        times = in_turns(runs, clock=time.process_time, rounds=9, budget=0.5)
    own, peer = times.pop(""), min(times, key=times.get)
    table.add(
        name, duration(own), f"{peer}, {duration(times[peer])}", f"{times[peer] / own:.1f}x", f"{target}x"
    )


def of_samples(table, chosen):
    for length, seconds in LENGTHS.items():
        for rate in (8000, 16000, 22050, 44100):
            for job in JOBS:
                name, is_hour = f"{job.name}, {length} at {rate / 1000:g} kHz", seconds == 3600
                if (
                    rate in job.rates
                    and chosen.wants(name)
                    and (chosen.only or not is_hour or rate in job.usual_hours)
                ):
                    samples = sound(rate, seconds)
                    others = {peer: partial(run, samples, rate) for peer, run in job.peers.items()}
                    for run in (job.run, *job.peers.values()):
                        run(samples[:rate], rate)
                    target = job.target if seconds > 1 else 1
                    compare(table, name, partial(job.run, samples, rate), others, target, is_hour)


def of_other_inputs(table, chosen):
    samples = sound(16000, 60)
    rows, clips, wide = ours.mfcc(samples, 16000), list(samples.reshape(60, -1)), samples.astype(float)
    whole, stereo = (samples * 32767).astype(np.int16), np.column_stack([samples, samples])
    odd = {"n_fft": 400, "hop_length": 160, "n_mels": 80}

    def live():
        stream = ours.FrontEnd(16000, ours.MFCC()).stream()
        return [stream.push(block) for block in samples.reshape(-1, 1600)]

    def sliding():
        mean = uniform_filter1d(rows, 301, axis=0)
        return (rows - mean) / np.sqrt(
            np.maximum(uniform_filter1d(rows * rows, 301, axis=0) - mean**2, 1e-10)
        )

    def pooled(cepstra):
        return np.concatenate([cepstra.mean(axis=1), cepstra.std(axis=1)])

    for name, run, peer, their_run in [
        (
            "MFCC, 1 minute of float64",
            lambda: ours.mfcc(wide, 16000),
            "librosa",
            lambda: peers.librosa_mfcc(wide, 16000),
        ),
        (
            "MFCC, 1 minute of int16",
            lambda: ours.mfcc(whole, 16000),
            "librosa",
            lambda: peers.librosa_mfcc(whole / np.float32(32768), 16000),
        ),
        (
            "MFCC, 1 minute of stereo",
            lambda: ours.mfcc(stereo, 16000),
            "librosa",
            lambda: peers.librosa_mfcc(librosa.to_mono(stereo.T), 16000),
        ),
        (
            "MFCC, 1 minute streamed in 0.1 s blocks",
            live,
            "kaldi-native-fbank",
            lambda: peers.kaldi_mfcc(samples, 16000),
        ),
        (
            "Log-mel, 1 minute, 80 bands of a 400-point FFT",
            lambda: ours.log_mel(samples, 16000, preset="librosa", fft_size=400, hop=0.01, mels=80),
            "librosa",
            lambda: librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=16000, **odd)),
        ),
        (
            "FeatureTransformer, MFCC of 60 clips of 1 s",
            lambda: ours.FeatureTransformer().transform(clips),
            "librosa",
            lambda: [pooled(peers.librosa_mfcc(clip, 16000)) for clip in clips],
        ),
        (
            "Deltas, 6,000 x 13",
            lambda: ours.deltas(rows),
            "librosa",
            lambda: [librosa.feature.delta(rows, width=5, order=order, axis=0) for order in (1, 2)],
        ),
        (
            "Deltas, 100 x 13",
            lambda: ours.deltas(rows[:100]),
            "librosa",
            lambda: [librosa.feature.delta(rows[:100], width=5, order=order, axis=0) for order in (1, 2)],
        ),
        (
            "Normalisation, 6,000 x 13",
            lambda: ours.normalise(rows),
            "NumPy",
            lambda: (rows - rows.mean(axis=0)) / rows.std(axis=0),
        ),
        (
            "Normalisation, 100 x 13",
            lambda: ours.normalise(rows[:100]),
            "NumPy",
            lambda: (rows[:100] - rows[:100].mean(axis=0)) / rows[:100].std(axis=0),
        ),
        ("Sliding normalisation, 6,000 x 13", lambda: ours.normalise(rows, reach=150), "SciPy", sliding),
    ]:
        if chosen.wants(name):
            compare(table, name, run, {peer: their_run}, 1)


def write_wave(path, minutes):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        for _ in range(minutes):
            file.writeframes((sound(16000, 60) * 32767).astype("<i2").tobytes())


def of_the_command(table, folder, name):
    script = (
        "import librosa, numpy, sys; y, sr = librosa.load(sys.argv[1], sr=None); numpy.save(sys.argv[2], "
        "librosa.feature.mfcc(y=y, sr=sr, n_mels=40, n_mfcc=13, n_fft=512, win_length=400, hop_length=160).T)"
    )
    source = folder / "hour.wav"
    commands = {
        "": [EARMARK, "features", source, "-o", folder / "ours.npy"],
        "librosa": [sys.executable, "-c", script, source, folder / "theirs.npy"],
    }
    times = in_turns(
        {who: partial(subprocess.run, line, check=True) for who, line in commands.items()}, budget=3
    )
    table.add(
        name,
        duration(times[""]),
        f"librosa, {duration(times['librosa'])}",
        f"{times['librosa'] / times['']:.1f}x",
        "1x",
    )


def in_passes(chosen):
    table = Table("features-passes", ["Work", "One pass", "Earmark, in passes", "NumPy, in passes"], PAGE)
    for job in JOBS:
        for rate in job.rates if job.run in (ours.energy, ours.zero_crossings, ours.level_crossings) else ():
            if chosen.wants(name := f"{job.name}, 1 minute at {rate / 1000:g} kHz"):
                samples = sound(rate, 60)
                runs = {"Earmark": job.run, "NumPy": job.peers["NumPy"]}
                runs = {"": samples.max} | {who: partial(run, samples, rate) for who, run in runs.items()}
                bare, *others = in_turns(runs, clock=time.process_time).values()
                table.add(name, duration(bare), *(f"{seconds / bare:.1f}" for seconds in others))
    table.finish(chosen.record)


def without_a_peer(chosen):
    table = Table("features-real-time", ["Work", "Times real time", "Target"], PAGE)
    for name, run, target in (("Ensemble Interval Histogram", ours.eih, 100), ("Texture", ours.texture, "")):
        for rate in (8000, 16000, 44100):
            if chosen.wants(row := f"{name}, 1 minute at {rate / 1000:g} kHz"):
                times = in_turns(
                    {"": partial(run, sound(rate, 60), rate)}, budget=0.5, clock=time.process_time
                )
                table.add(row, f"{60 / times['']:,.0f}", target)
    table.finish(chosen.record)


def memory(chosen, folder):
    table = Table("features-memory", ["Work", "Memory", "Target"], PAGE)
    kinds = {job.name: job.run for job in JOBS} | {"Texture": ours.texture}
    kinds["MFCC, deltas, normalised"] = ours.FrontEnd(16000, "mfcc,deltas,normalised")
    for kind, run in kinds.items():
        if chosen.wants(name := f"{kind}: beyond the input and output, 1 hour at 16 kHz"):
            samples = sound(16000, 3600)
            run(samples[:16000], 16000)
            tracemalloc.start()
            size = run(samples, 16000).nbytes
            table.add(name, f"{(tracemalloc.get_traced_memory()[1] - size) / 1e6:.0f} MB", "50 MB")
            tracemalloc.stop()
    for length in ("minute", "hour"):
        if chosen.wants(
            name := f"`earmark features -k log_mel,deltas,normalised`: the whole process, 1 {length}"
        ):
            line = [
                EARMARK,
                "features",
                folder / f"{length}.wav",
                "-k",
                "log_mel,deltas,normalised",
                "-o",
                folder / "out.npy",
            ]
            subprocess.run(line, check=True)  # compiles
            table.add(name, f"{peak_megabytes(line):.0f} MB", "constant")
    table.finish(chosen.record)


def main():
    chosen = options(__doc__)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), Table("features", COLUMNS, PAGE)
        write_wave(folder / "minute.wav", 1)
        write_wave(folder / "hour.wav", 60)
        of_samples(table, chosen)
        of_other_inputs(table, chosen)
        if chosen.wants(row := "`earmark features`, MFCC of an hour of WAV, the whole command"):
            of_the_command(table, folder, row)
        table.finish(chosen.record)
        in_passes(chosen)
        without_a_peer(chosen)
        memory(chosen, folder)


if __name__ == "__main__":
    main()
