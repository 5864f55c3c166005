"""Plots of long recordings, from the file to the PNG, beside librosa's."""

import io
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import EARMARK, ROOT, Table, duration, in_turns, options, peak_megabytes
from earmark import Segment, views

PAGE = "benchmarks/plots.md"


def recording(folder, minutes):
    """The demo over and over, as 16 kHz mono WAV."""
    path, demo = folder / f"{minutes}.wav", ROOT / "examples" / "demo.ogg"
    if not path.exists():
        source = demo if minutes == 1 else recording(folder, 1)
        looped = ["-stream_loop", "-1", "-i", source, "-t", str(60 * minutes)]
        subprocess.run(["ffmpeg", "-v", "error", *looped, "-ar", "16000", path], check=True)
    return path


def to_png(draw, path):
    figure = Figure((10, 4), layout="constrained")
    draw(path, ax=figure.subplots())
    figure.savefig(io.BytesIO())


def with_librosa(analyse, y_axis, path, ax):
    samples, rate = librosa.load(path, sr=None)
    image = librosa.display.specshow(analyse(samples), sr=rate, x_axis="time", y_axis=y_axis, ax=ax)
    ax.figure.colorbar(image)


def main():
    chosen = options(__doc__)
    table = Table("plots", ["Work", "Earmark", "librosa's specshow", "Ratio", "Target"], PAGE)
    mel = partial(librosa.feature.melspectrogram, sr=16_000, n_fft=1024, n_mels=80)
    with tempfile.TemporaryDirectory() as scratch:
        for minutes in (1, 20):
            segments = [Segment(start, start + 10, "abc"[start % 3]) for start in range(0, 60 * minutes, 10)]
            plots = {
                "plot_timeline": (
                    partial(views.plot_timeline, segments=segments),
                    partial(with_librosa, lambda samples: librosa.power_to_db(mel(y=samples)), "mel"),
                ),
                "plot_spectrogram": (
                    views.plot_spectrogram,
                    partial(
                        with_librosa,
                        lambda samples: librosa.amplitude_to_db(
                            np.abs(librosa.stft(samples, n_fft=1024, hop_length=512))
                        ),
                        "linear",
                    ),
                ),
                "plot_features, MFCCs": (
                    views.plot_features,
                    partial(
                        with_librosa,
                        lambda samples: librosa.feature.mfcc(
                            y=samples, sr=16_000, n_mfcc=13, n_fft=512, n_mels=40
                        ),
                        None,
                    ),
                ),
            }
            for name, (ours, peer) in plots.items():
                if chosen.wants(name := f"{name}, {minutes} min of WAV to PNG"):
                    path = recording(Path(scratch), minutes)
                    runs = {"ours": partial(to_png, ours, path), "peer": partial(to_png, peer, path)}
                    times = in_turns(runs, rounds=3, warm_up=minutes == 1)
                    table.add(name, *map(duration, times.values()), f"{times['peer'] / times['ours']:.2f}", 1)
        table.finish(chosen.record)

        table = Table("plots-memory", ["`earmark segment --plot`", "Peak memory"], PAGE)
        for minutes in (1, 180):
            if chosen.wants(name := f"{minutes} min of WAV"):
                path = recording(Path(scratch), minutes)
                command = [EARMARK, "segment", path, "--plot", path.with_suffix(".png")]
                subprocess.run(
                    [*command[:2], recording(Path(scratch), 1), *command[3:]], capture_output=True
                )  # compiles
                table.add(name, f"{peak_megabytes(command):.0f} MB")
        table.finish(chosen.record)


if __name__ == "__main__":
    main()
