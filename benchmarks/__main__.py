"""Run the benchmarks of each area in turn, and list every timed row by its ratio, the worst first."""

import argparse
import itertools
import os
import re
import subprocess
import sys

from benchmarks import AVX2_SWITCH
from benchmarks.harness import ROOT, Table
from benchmarks.ranking import COLUMNS, timed_rows, worst_first

PAGES = ROOT / "docs" / "benchmarks"
# An area is a module that takes the harness's options.
AREAS = sorted(
    path.stem
    for path in (ROOT / "benchmarks").glob("[a-z]*.py")
    if re.search(r"\boptions\(__doc__\)", path.read_text(encoding="utf-8"))
)
# The rows that `--avx2` runs, as each area's `--only`.
HEADLINES = {
    "features": "^(MFCC|Log-mel), 1 minute at 16 kHz",
    "mixtures": "(fit|score_samples), .*(64 diag|16 full), 200,000 x 39$",
    "segment": "`earmark segment`, (an hour of .*(MP3|mono WAV)|a 10 s clip)",
    "sequences": "^GaussianHMM, 8 states, 100 x 1,000: ",
    "vq": "^KMeans fit, .*256 codewords, 200,000 x 39$",
}


def run_area(area: str, arguments: list[str], environment: dict[str, str]) -> tuple[str, bool]:
    """Its output, which is also shown as it comes, and whether it ran to the end."""
    print(f"\n## {area}", flush=True)
    command, lines = [sys.executable, "-m", f"benchmarks.{area}", *arguments], []
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, encoding="utf-8"
    ) as child:
        for line in child.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    return "".join(lines), child.returncode == 0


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
    chosen, outputs, failed = parse_arguments(arguments), {}, []
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"} | (avx2_environment() if chosen.avx2 else {})
    for area in chosen.areas:
        options = ["--only", HEADLINES[area]] if chosen.avx2 else ["--record"] * chosen.record
        outputs[area], is_whole = run_area(area, options, environment)
        if not is_whole:
            failed.append(area)
    if not chosen.avx2 and (chosen.record or chosen.collect):
        outputs = {page.stem: page.read_text(encoding="utf-8") for page in PAGES.glob("*.md")}
    rows = {area: list(timed_rows(text, area)) for area, text in outputs.items()}
    if chosen.avx2:  # a pattern of HEADLINES may no longer match
        failed += [area for area in rows if not rows[area] and area not in failed]

    print("\n## Every timed row, the worst first")
    table = Table("avx2" if chosen.avx2 else "ranking", COLUMNS)
    for cells in worst_first(itertools.chain(*rows.values())):
        table.add(*cells)
    table.finish((chosen.record or chosen.collect) and not (chosen.avx2 and failed))
    if failed:
        sys.exit(f"these did not finish, so their rows are missing or old: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
