"""`earmark segment` as a whole command, and reading audio, beside their peers. Needs the ffmpeg program."""

import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np

import earmark
from benchmarks.harness import EARMARK, Table, duration, in_turns, options, peak_megabytes
from benchmarks.segment_inputs import DEMO, FFMPEG, PEER, peer_model, recording, run, runner
from earmark.core.samples import as_mono

PAGE = "benchmarks/segment.md"
BARE_TYPER = """
import typer
def main(name: str): pass
application = typer.Typer(add_completion=False, rich_markup_mode=None)
application.command()(main)
application()
"""
LIBROSA_MFCC = (
    "import librosa, sys; y, r = librosa.load(sys.argv[1], sr=16000); librosa.feature.mfcc(y=y, sr=r)"
)
KINDS = {
    "44.1 kHz stereo MP3": (".mp3", 44100, 2, "-b:a", "128k"),
    "48 kHz stereo AAC": (".m4a", 48000, 2, "-b:a", "128k"),
    "48 kHz stereo Opus": (".opus", 48000, 2, "-b:a", "96k"),
    "48 kHz stereo WAV": (".wav", 48000, 2),
    "16 kHz mono WAV": (".wav", 16000, 1),
}


@cache
def sound(folder, kind, minutes):
    extension, *settings = KINDS[kind]
    return recording(folder / f"{minutes} min of {kind}{extension}", minutes, *settings)


def clip(folder):
    run(*FFMPEG, "-t", "10", "-i", sound(folder, "44.1 kHz stereo MP3", 1), folder / "clip.wav")
    return folder / "clip.wav"


def commands(folder, chosen):
    table = Table(
        "segment-commands", ["Whole command", "Earmark", "Peer", "Its time", "Ratio", "Target"], PAGE
    )

    def compare(name, ours, peer_name, peer, target, rounds):
        times = in_turns({"ours": ours, "peer": peer}, rounds=rounds, budget=15, warm_up=False)
        ratio = f"{times['peer'] / times['ours']:.2f}x"
        table.add(name, duration(times["ours"]), peer_name, duration(times["peer"]), ratio, target)

    run(EARMARK, "segment", DEMO)
    for kind in list(KINDS)[:4]:
        if chosen.wants(name := f"`earmark segment`, an hour of {kind}"):
            path, headline = sound(folder, kind, 60), "MP3" in kind
            decode = runner(*FFMPEG, "-i", path, "-ac", "1", "-ar", "16000", "-f", "null", "-")
            ours = runner(EARMARK, "segment", path)
            compare(name, ours, "ffmpeg, only decoding", decode, "0.91x" if headline else "", 3)
    if chosen.wants(name := "`earmark segment`, an hour of 16 kHz mono WAV"):
        path, peer = sound(folder, "16 kHz mono WAV", 60), partial(runner, *PEER, "file", peer_model(folder))
        peer(DEMO)()
        compare(name, runner(EARMARK, "segment", path), "librosa and scikit-learn", peer(path), "2x", 2)
    if chosen.wants(name := "`earmark segment`, a 10 s clip"):
        path = clip(folder)
        (peer := runner(sys.executable, "-c", LIBROSA_MFCC, path))()
        compare(name, runner(EARMARK, "segment", path), "librosa, only MFCCs", peer, "2x", 3)
    if chosen.wants(name := "`earmark --help`"):
        bare = runner(sys.executable, "-c", BARE_TYPER, "--help")
        compare(name, runner(EARMARK, "--help"), "a bare Typer program", bare, "0.67x", 11)
    table.finish(chosen.record)


def costs(folder, chosen):
    table = Table("segment-costs", ["Cost", "Earmark", "Target"], PAGE)
    model = folder / "demo.earmark"
    for command in ["segment", DEMO], ["train", DEMO, "-o", model]:
        if chosen.wants(name := f"The first `earmark {command[0]}` of the demo, which compiles"):
            began = time.perf_counter()
            first = run(EARMARK, *command, NUMBA_CACHE_DIR=str(folder / f"kernels of {command[0]}"))
            assert "Compiling" in first.stderr
            table.add(name, duration(time.perf_counter() - began), "15 s")
    for hours in 1, 10:
        if chosen.wants(name := f"Peak memory, {hours} h of 44.1 kHz stereo MP3"):
            path = sound(folder, "44.1 kHz stereo MP3", 60 * hours)
            table.add(name, f"{peak_megabytes([EARMARK, 'segment', path]):.0f} MB", "350 MB")
    table.finish(chosen.record)


def functions(folder, chosen):
    import librosa

    table = Table("segment-reading", ["Function", "Earmark", "librosa", "Ratio", "Target"], PAGE)

    def compare(name, ours, peer):
        times = in_turns({"ours": ours, "peer": peer}, budget=1.5)
        table.add(name, *map(duration, times.values()), f"{times['peer'] / times['ours']:.2f}x", "1x")

    for kind in KINDS:
        if "AAC" not in kind and chosen.wants(name := f"`read_audio`, 1 min of {kind} to 16 kHz"):
            path = sound(folder, kind, 1)
            compare(name, partial(earmark.read_audio, path, 16000), partial(librosa.load, path, sr=16000))
    if chosen.wants(name := "`read_audio`, 0.5 s from the middle of a WAV"):
        path = sound(folder, "16 kHz mono WAV", 1)
        peer = partial(librosa.load, path, sr=None, offset=30, duration=0.5)
        compare(name, partial(earmark.read_audio, path, None, 30, 30.5), peer)
    if chosen.wants(name := "`as_mono`, a minute of stereo"):
        stereo = np.random.default_rng(0).standard_normal((2, 60 * 44100), np.float32)
        compare(name, partial(as_mono, stereo), partial(librosa.to_mono, stereo))
    table.finish(chosen.record)


if __name__ == "__main__":
    chosen = options(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for part in commands, costs, functions:
            part(Path(scratch), chosen)
