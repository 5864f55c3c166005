"""How time and memory grow when the input grows ten times."""

import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import earmark
from benchmarks.harness import Table, duration, in_turns, options
from benchmarks.library import demo, random_segments
from earmark.features import FrontEnd
from earmark.gmm import GaussianMixture
from earmark.hmm import GaussianHMM
from earmark.markov import MarkovChain
from earmark.recognition import dtw_distance
from earmark.vq import KMeans

PAGE = "benchmarks/library.md"


def rows(count):
    random = np.random.default_rng(count)
    centres = random.normal(size=(50, 39)).astype(np.float32)
    return centres[random.integers(50, size=count)] + random.standard_normal((count, 39), np.float32)


def label_file(folder, count):
    earmark.write_labels(folder / f"{count}.csv", random_segments(count, 3, 0))
    return folder / f"{count}.csv"


def jobs(folder):
    """Each job's smaller size, and how to prepare it at any size."""
    steps = {"max_iter": 5, "tol": 0, "random_state": 0}
    hmm = GaussianHMM(8, n_iter=5, tol=0, random_state=0)
    fitted = GaussianHMM(8, n_iter=1, random_state=0).fit(rows(2000))
    return {
        "`segment`, seconds of an array": (120, lambda n: partial(earmark.segment, demo(n, 16000), 16000)),
        "MFCCs, seconds": (120, lambda n: partial(FrontEnd(16000, "mfcc"), demo(n, 16000))),
        "`KMeans(64).fit`, rows": (50_000, lambda n: partial(KMeans(64, **steps).fit, rows(n))),
        "`GaussianMixture(64).fit`, diagonal, rows": (
            50_000,
            lambda n: partial(GaussianMixture(64, covariance_type="diag", **steps).fit, rows(n)),
        ),
        "`GaussianHMM(8).fit`, steps of one sequence": (50_000, lambda n: partial(hmm.fit, rows(n))),
        "`GaussianHMM(8).decode`, steps": (50_000, lambda n: partial(fitted.decode, rows(n))),
        "`MarkovChain(5).fit`, bases": (1_000_000, lambda n: partial(MarkovChain(5).fit, bases(n))),
        "`dtw_distance`, which is quadratic, frames": (
            300,
            lambda n: partial(dtw_distance, rows(n), rows(n + 1)),
        ),
        "`read_labels`, labels": (5000, lambda n: partial(earmark.read_labels, label_file(folder, n))),
        "`score_segments`, segments": (
            5000,
            lambda n: partial(earmark.score_segments, random_segments(n, 3, 0), random_segments(n, 3, 1)),
        ),
    }


def bases(count):
    return np.random.default_rng(0).choice(list(b"ACGT"), count).astype("u1").tobytes().decode()


def extra_megabytes(run):
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.1f} MB"


def main():
    chosen = options(__doc__)
    columns = ["Work", "Size", "Time", "At ten times", "Growth", "Peak memory", "At ten times the size"]
    table = Table("growth", columns, PAGE)
    warnings.simplefilter("ignore", earmark.EarmarkWarning)  # five steps do not converge
    with tempfile.TemporaryDirectory() as scratch:
        for name, (size, prepare) in jobs(Path(scratch)).items():
            if chosen.wants(name):
                runs = {"small": prepare(size), "large": prepare(10 * size)}
                small, large = in_turns(runs, budget=1.5).values()
                times = duration(small), duration(large), f"{large / small:.1f}"
                table.add(name, f"{size:,}", *times, *map(extra_megabytes, runs.values()))
    table.finish(chosen.record)


if __name__ == "__main__":
    main()
