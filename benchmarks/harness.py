"""Timing in turns, peak memory, and the tables of docs/benchmarks.md."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("EARMARK_DATA", ROOT.parent / "shared" / "data"))
EARMARK = str(Path(sys.executable).with_name("earmark"))


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", default="", metavar="PATTERN", help="run the rows whose name matches")
    parser.add_argument("--record", action="store_true", help="write the tables into the docs")
    parsed = parser.parse_args()
    if parsed.only and parsed.record:
        parser.error("--record needs every row")
    parsed.wants = lambda name: re.search(parsed.only, name) is not None
    return parsed


def in_turns(
    runs: dict[str, Callable[[], object]],
    *,
    rounds: int = 5,
    budget: float = 4.0,
    warm_up: bool = True,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Median seconds of each run. Taking turns spreads the machine's noise over all of them alike.

    No new round starts after `budget` seconds, and runs that are too short to time are repeated.
    """
    repeats = dict.fromkeys(runs, 1)
    for name, run in runs.items() if warm_up else ():
        if _seconds(run, 1, clock) < 0.5:
            repeats[name] = max(1, int(0.01 / max(_seconds(run, 1, clock), 1e-6)))
    samples: dict[str, list[float]] = {name: [] for name in runs}
    deadline = time.perf_counter() + budget
    for _ in range(rounds):
        for name, run in runs.items():
            samples[name].append(_seconds(run, repeats[name], clock))
        if time.perf_counter() > deadline:
            break
    return {name: statistics.median(times) for name, times in samples.items()}


def _seconds(run: Callable[[], object], repeats: int, clock: Callable[[], float]) -> float:
    began = clock()
    for _ in range(repeats):
        run()
    return (clock() - began) / repeats


def peak_megabytes(command: Sequence[str | Path]) -> float:
    """The largest resident size of any process of a command."""
    # A child starts with its parent's high-water mark, so a small process stands in between.
    probe = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", probe, *map(str, command)]))
    return peak / 1e6 * (1 if sys.platform == "darwin" else 1024)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


class Table:
    """Prints rows as they come. `finish` can put them into the docs, at the comment that bears the name."""

    def __init__(self, name: str, columns: Sequence[str], page: str = "benchmarks.md") -> None:
        self.name, self.page, self.lines = name, ROOT / "docs" / page, []
        print()
        self.add(*columns)
        self.add(*["---"] * len(columns))

    def add(self, *cells: object) -> None:
        self.lines.append("| " + " | ".join(map(str, cells)) + " |")
        print(self.lines[-1], flush=True)

    def finish(self, record: bool) -> None:
        if record:
            opening, closing = f"<!-- table: {self.name} -->", "<!-- end -->"
            before, rest = self.page.read_text(encoding="utf-8").split(opening)
            table = "\n".join([opening, "", *self.lines, "", closing])
            self.page.write_text(before + table + rest.split(closing, 1)[1], encoding="utf-8")
