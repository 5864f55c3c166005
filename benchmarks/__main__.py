"""Run the benchmarks of each area in turn, and list every timed row by its ratio, the worst first."""

import argparse
import os
import re
import subprocess
import sys

from benchmarks import AVX2_SWITCH
from benchmarks.harness import ROOT, Table
from benchmarks.ranking import COLUMNS, Row, timed_rows, worst_first

PAGES = ROOT / "docs" / "benchmarks"
# An area is a module that takes the harness's options.
AREAS = sorted(
    path.stem
    for path in (ROOT / "benchmarks").glob("[a-z]*.py")
    if re.search(r"\boptions\(__doc__\)", path.read_text(encoding="utf-8"))
)
# The rows that `--avx2` runs, as each area's `--only`.
HEADLINES = {}


def run_area(area: str, arguments: list[str], environment: dict[str, str]) -> tuple[list[Row], bool]:
    """Its timed rows, and whether it ran to the end. Its output is shown as it comes."""
    print(f"\n## {area}", flush=True)
    command, lines = [sys.executable, "-m", f"benchmarks.{area}", *arguments], []
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, encoding="utf-8"
    ) as child:
        for line in child.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    return list(timed_rows("".join(lines), area)), child.returncode == 0


def recorded_rows() -> list[Row]:
    pages = sorted(PAGES.glob("*.md"))
    return [row for page in pages for row in timed_rows(page.read_text(encoding="utf-8"), page.stem)]


def avx2_environment() -> dict[str, str]:
    """Settings that keep OpenBLAS, Numba, NumPy and faiss from AVX-512."""
    from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

    if not __cpu_features__.get("AVX2"):
        sys.exit("this processor has no AVX2")
    return {
        AVX2_SWITCH: "1",
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma",
        "NPY_DISABLE_CPU_FEATURES": " ".join(filter(re.compile("AVX512|X86_V4").match, __cpu_dispatch__)),
        "FAISS_OPT_LEVEL": "avx2",
        "FAISS_SIMD_LEVEL": "AVX2",
    }


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=f"of {', '.join(AREAS)}; by default all")
    parser.add_argument("--record", action="store_true", help="write the tables into the docs")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--avx2", action="store_true", help="run the headline rows, with both sides held to AVX2"
    )
    mode.add_argument(
        "--collect", action="store_true", help="run nothing: sort the recorded rows into the docs"
    )
    chosen = parser.parse_args(arguments)
    known = list(HEADLINES) if chosen.avx2 else AREAS
    if unknown := set(chosen.areas) - set(known):
        parser.error(f"there is no area {min(unknown)}; choose from {', '.join(known)}")
    if chosen.areas and (chosen.collect or (chosen.avx2 and chosen.record)):
        parser.error("this table is written whole, so name no area")
    chosen.areas = [] if chosen.collect else chosen.areas or known
    return chosen


def main(arguments: list[str]) -> None:
    chosen, rows, failed = parse_arguments(arguments), [], []
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"} | (avx2_environment() if chosen.avx2 else {})
    for area in chosen.areas:
        options = ["--only", HEADLINES[area]] if chosen.avx2 else ["--record"] * chosen.record
        found, is_whole = run_area(area, options, environment)
        rows += found
        if not is_whole or (chosen.avx2 and not found):
            failed.append(area)
    if not chosen.avx2 and (chosen.record or chosen.collect):
        rows = recorded_rows()

    print("\n## Every timed row, the worst first")
    table = Table("avx2" if chosen.avx2 else "ranking", COLUMNS)
    for cells in worst_first(rows):
        table.add(*cells)
    table.finish((chosen.record or chosen.collect) and not (chosen.avx2 and failed))
    if failed:
        sys.exit(f"these did not finish, so their rows are missing or old: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
