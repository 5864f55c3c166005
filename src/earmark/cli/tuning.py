"""Settings for the whole process, which a command may choose but a library must leave alone."""

import contextlib
import gc
import os
import sys

from earmark.core.forks import own_process

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's names for `mallopt`


def tune_process() -> None:
    own_process()
    # Earmark's kernels and its runner do the work; a pool of BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage.
    gc.set_threshold(50_000)
    if sys.platform == "linux":
        import ctypes

        # glibc would return each block's memory to the system, and fault it in again for the next block.
        with contextlib.suppress(AttributeError, OSError):
            library = ctypes.CDLL(None)
            library.mallopt(_MMAP_THRESHOLD, 16 << 20)
            library.mallopt(_TRIM_THRESHOLD, 32 << 20)
