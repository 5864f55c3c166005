"""The tables of features that the clustering and mixture benchmarks share, and how their rows are run."""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import DATA, Table, duration, in_turns, peak_megabytes

PAGE = "benchmarks/mixtures.md"


@cache
def overlapping(rows: int, width: int, dtype: type = np.float32) -> np.ndarray:
    """Rows from 64 clusters of unit variance, whose centres are half as spread out as their members."""
    random = np.random.default_rng(0)
    table = random.standard_normal((rows, width), np.float32)
    centres = random.standard_normal((64, width), np.float32) / 2
    for first in range(0, rows, 10_000):
        block = table[first : first + 10_000]
        block += centres[random.integers(64, size=len(block))]
    return table.astype(dtype, copy=False)


@cache
def real_mfccs() -> np.ndarray | None:
    """200,000 frames of 13 MFCCs and their two differences, from speech, music and other sound."""
    from earmark import features, read_audio

    paths = sorted((DATA / "dev" / "clips").glob("*/*"))
    if not paths:
        return None
    cepstra = [np.asarray(features.mfcc(*read_audio(path, 16_000))) for path in paths]
    static = np.concatenate(cepstra)[:200_000]
    slopes = np.gradient(static, axis=0)
    return np.hstack([static, slopes, np.gradient(slopes, axis=0)]).astype(np.float32)


def describe(table: np.ndarray) -> str:
    notes = ["MFCCs"] if table.shape == (200_000, 39) and table is not overlapping(200_000, 39) else []
    notes = (
        ["float64"] if table.dtype == np.float64 else notes if table.flags.c_contiguous else ["by columns"]
    )
    return " ".join([f"{len(table):,} x {table.shape[1]}", *notes])


def start_rows(table: np.ndarray, size: int) -> np.ndarray:
    return table[np.random.default_rng(1).choice(len(table), size, replace=False)]


class Comparison:
    """A table of our time beside the fastest peer's, on one core."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        warnings.simplefilter("ignore")
        self.options = options
        self.table = Table(name, ["Work", "Earmark", "Peer", "Its time", "Ratio", "Target"], PAGE)

    def add(
        self, name: str, ours: Callable[[], object], peers: dict[str, Callable[[], object]], target: float = 1
    ) -> None:
        if not self.options.wants(name):
            return
        with threadpool_limits(1):
            ours()  # compiles
            times = in_turns({"": ours} | peers, rounds=1, warm_up=False)
            if (spent := sum(times.values())) < 0.5 or target > 1:
                times = in_turns({"": ours} | peers, rounds=3, budget=0.5 + spent, warm_up=spent < 0.1)
        own = times.pop("")
        peer = min(times, key=times.__getitem__)
        self.table.add(
            name, duration(own), peer, duration(times[peer]), f"{times[peer] / own:.1f}x", f"{target}x"
        )

    def finish(self) -> None:
        self.table.finish(self.options.record)


def scaling(
    name: str, options: argparse.Namespace, fits: dict[str, Callable[[int], object]], memory: dict[str, str]
) -> None:
    """Two threads against one, and the memory that statements on `X`, 2,000,000 x 39, take beyond it."""
    table = Table(name, ["Work", "Measured", "Target"], PAGE)
    for label, fit in fits.items():
        if options.wants(label := f"Two threads against one: {label}"):
            times = in_turns({"one": lambda fit=fit: fit(1), "two": lambda fit=fit: fit(2)}, budget=2)
            table.add(label, f"{times['one'] / times['two']:.2f}", 1.7)
    for label, statement in memory.items():
        if options.wants(label := f"Memory beyond 2,000,000 x 39: {label}"):
            table.add(
                label,
                f"{_peak(statement, 'whole') - _peak(statement, 'whole[:3000]'):.0f} MB",
                "under 100 MB",
            )
    table.finish(options.record)


def _peak(statement: str, rows: str) -> float:
    script = (
        "import warnings; warnings.simplefilter('ignore'); from earmark import gmm, vq;"
        "from benchmarks.tables import overlapping; whole = overlapping(2_000_000, 39);"
        f"X = {rows}; {statement}"
    )
    return peak_megabytes([sys.executable, "-c", script])
