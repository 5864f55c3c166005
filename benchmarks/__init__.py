"""Speed, memory and accuracy beside the peers. `python -m benchmarks` runs all, `benchmarks.NAME` one."""

import os
import sys
from pathlib import Path

AVX2_SWITCH = "EARMARK_BENCHMARK_AVX2"


def _give_peers_their_best_blas() -> None:
    """OpenBLAS reads these when it loads, and an older kernel would slow the peers."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    processors = Path("/proc/cpuinfo")
    if AVX2_SWITCH in os.environ:
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    elif processors.exists() and " avx512vl" in processors.read_text():
        # The OpenBLAS inside faiss does not know recent processors, and would use SSE alone.
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"


if sys.argv[:1] == ["-m"]:  # run as a benchmark, and not imported by a test
    _give_peers_their_best_blas()
