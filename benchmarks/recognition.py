"""The speed and memory of training, classifying and DTW, beside librosa, scikit-learn and dtaidistance."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import earmark
from benchmarks import recognition_peer as peer
from benchmarks.harness import DATA, EARMARK, ROOT, Table, duration, in_turns, options, peak_megabytes
from earmark.features import FrontEnd
from earmark.io.audio import read_audio
from earmark.io.datasets import Example, load_dataset
from earmark.io.table import csv_line
from earmark.recognition import dtw_distance, dtw_distances

Row = tuple[str, str, str, Callable[[], tuple[Callable[[], object], Callable[[], object]]]]
SCRIPT = [sys.executable, "-m", "benchmarks.recognition_peer"]


def command(*words: str | Path) -> Callable[[], object]:
    return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True, cwd=ROOT)


@cache
def digits() -> tuple[Example, ...]:
    return load_dataset(DATA / "fsdd" / "test.csv").examples


def dtw_rows() -> Iterator[Row]:
    from dtaidistance import dtw_ndim

    def all_pairs(make: Callable[[], list[np.ndarray]], band: int | None = None) -> tuple[Callable, Callable]:
        clips = [np.ascontiguousarray(clip, float) for clip in make()]
        ours = partial(dtw_distances, clips, metric="sqeuclidean", band=band, n_jobs=1)
        theirs = partial(dtw_ndim.distance_matrix_fast, clips, window=band and band + 1, parallel=False)
        np.testing.assert_allclose(np.sqrt(ours()), theirs(), rtol=1e-4)
        return ours, theirs

    def one_pair(frames: int) -> tuple[Callable, Callable]:
        pair = np.random.default_rng(0).normal(size=(2, frames, 13))
        return partial(dtw_distance, *pair, metric="sqeuclidean"), partial(dtw_ndim.distance_fast, *pair)

    def cepstra() -> list[np.ndarray]:
        return [FrontEnd(8000, "mfcc")(read_audio(each.path)[0]) for each in digits()]

    def wide() -> list[np.ndarray]:
        return list(np.random.default_rng(0).normal(size=(21, 333, 39)))

    yield "DTW, all pairs of 300 digits", "dtaidistance", "4x", partial(all_pairs, cepstra)
    yield "DTW, the same in a band of 5", "dtaidistance", "1x", partial(all_pairs, cepstra, 5)
    yield "DTW, all pairs of 21 x 333 x 39", "dtaidistance", "1x", partial(all_pairs, wide)
    for frames in (50, 2000):
        yield f"DTW, one pair of {frames:,} frames", "dtaidistance", "1x", partial(one_pair, frames)


def command_rows(folder: Path) -> Iterator[Row]:
    sounds = load_dataset(DATA / "esc10" / "manifest.csv").examples
    manifest, ours, theirs = folder / "train.csv", folder / "model.earmark", folder / "model.pickle"
    rows = [("file", "label", "fold"), *((e.path, e.label, e.fold) for e in sounds if e.fold != "5")]
    manifest.write_text("".join(map(csv_line, rows)))
    train = command(EARMARK, "train", manifest, "-o", ours, "-j", "2"), command(*SCRIPT, manifest, theirs)
    clips = [each.path for each in sounds if each.fold == "5"]

    def trained(pair: Callable[[], tuple[Callable, Callable]]) -> tuple[Callable, Callable]:
        for run, path in zip(train, (ours, theirs), strict=True):
            if not path.exists():
                run()
        return pair()

    def first_train() -> tuple[Callable, Callable]:
        train[0]()  # compiles whatever is not yet compiled
        return train

    def classify(paths: list[str]) -> tuple[Callable, Callable]:
        return command(EARMARK, "classify", "-m", ours, *paths), command(*SCRIPT, theirs, *paths)

    def in_python() -> tuple[Callable, Callable]:
        model, mixtures = earmark.load_model(ours), pickle.loads(theirs.read_bytes())
        return (
            lambda: [earmark.classify(path, model=model) for path in clips[:20]],
            lambda: [peer.answer(mixtures, peer.frames(path)) for path in clips[:20]],
        )

    def segment() -> tuple[Callable, Callable]:
        model, (samples, rate) = earmark.load_model(ours), read_audio(ROOT / "examples" / "demo.ogg")
        mixtures, samples = pickle.loads(theirs.read_bytes()), np.tile(samples, 5)
        return (
            partial(earmark.segment, samples, rate, model=model),
            lambda: [
                each.score_samples(frames)
                for frames in [peer.cepstra(samples, rate)]
                for each in mixtures.values()
            ],
        )

    yield "`earmark train`, one ESC-10 fold", "the script", "under 30 s", first_train
    yield "`earmark classify`, 80 clips", "the script", "1x", partial(trained, partial(classify, clips))
    yield "`earmark classify`, one clip", "the script", "1x", partial(trained, partial(classify, clips[:1]))
    yield "`earmark.classify`, 20 clips", "the script", "1x", partial(trained, in_python)
    yield (
        "`earmark.segment`, 5 minutes, trained model",
        "the script's scores",
        "1x",
        partial(trained, segment),
    )


def main() -> None:
    chosen = options(__doc__)
    table = Table(
        "recognition-speed",
        ["Work", "Earmark", "Peer", "Its time", "Ratio", "Target"],
        "benchmarks/recognition.md",
    )
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for name, other, target, prepare in [*dtw_rows(), *command_rows(Path(folder))]:
            if not chosen.wants(name):
                continue
            ours, theirs = prepare()
            is_command = name.startswith("`earmark ")
            ours_took, theirs_took = in_turns(
                {"ours": ours, "theirs": theirs}, warm_up=not is_command
            ).values()
            table.add(
                name,
                duration(ours_took),
                other,
                duration(theirs_took),
                f"{theirs_took / ours_took:.1f}x",
                target,
            )
            if "train`" in name:
                table.add(
                    "Its peak memory", f"{peak_megabytes(ours.args[0]):.0f} MB", "", "", "", "under 1,000 MB"
                )
    table.finish(chosen.record)


if __name__ == "__main__":
    main()
