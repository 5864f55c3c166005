"""Every plot, from its input to the PNG, beside what users write today."""

import io
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import librosa
import numpy as np
from matplotlib.figure import Figure

from benchmarks.harness import EARMARK, ROOT, Table, duration, in_turns, options, peak_megabytes
from benchmarks.plot_cases import CASES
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


def to_png(draw):
    figure = Figure((10, 4), layout="constrained")
    draw(ax=figure.subplots())
    figure.savefig(io.BytesIO())


def beside_librosa(ours, analyse, y_axis, minutes, folder):
    path = recording(folder, minutes)

    def baseline(ax):
        samples, rate = librosa.load(path, sr=None)
        image = librosa.display.specshow(analyse(samples), sr=rate, x_axis="time", y_axis=y_axis, ax=ax)
        ax.figure.colorbar(image)

    return partial(ours, path), "librosa's `specshow`", baseline


def mel_levels(samples):
    return librosa.power_to_db(librosa.feature.melspectrogram(y=samples, sr=16_000, n_fft=1024, n_mels=80))


def levels(samples):
    return librosa.amplitude_to_db(np.abs(librosa.stft(samples, n_fft=1024, hop_length=512)))


def cepstra(samples):
    return librosa.feature.mfcc(y=samples, sr=16_000, n_mfcc=13, n_fft=512, n_mels=40)


def timeline(minutes, folder, classes=3):
    segments = [Segment(10 * n, 10 * n + 10, f"class {n % classes}") for n in range(6 * minutes)]
    return beside_librosa(partial(views.plot_timeline, segments=segments), mel_levels, "mel", minutes, folder)


spectrogram = partial(beside_librosa, views.plot_spectrogram, levels, "linear")
features = partial(beside_librosa, views.plot_features, cepstra, None)
RECORDING_CASES = [
    ("plot_timeline, {} min of WAV", timeline, (1, 20)),
    ("plot_timeline, 100 classes, {} min of WAV", partial(timeline, classes=100), (20,)),
    ("plot_spectrogram, {} min of WAV", spectrogram, (1, 20)),
    ("plot_features, MFCCs, {} min of WAV", features, (1, 20)),
]


def main():
    chosen = options(__doc__)
    table = Table("plots", ["Work", "Earmark", "Baseline", "Its time", "Ratio", "Target"], PAGE)
    with tempfile.TemporaryDirectory() as scratch:
        for title, make, sizes in RECORDING_CASES + CASES:
            for size in sizes:
                if chosen.wants(name := title.format(size)):
                    ours, baseline_name, baseline = make(size, Path(scratch))
                    runs = {"ours": partial(to_png, ours), "baseline": partial(to_png, baseline)}
                    times = in_turns(runs, budget=1, warm_up=size == sizes[0])
                    own, other = times.values()
                    table.add(name, duration(own), baseline_name, duration(other), f"{other / own:.2f}", 1)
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
