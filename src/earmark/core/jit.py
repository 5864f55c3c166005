"""The decorators that compile Earmark's hot loops.

Kernels are serial and release the GIL: the runner owns parallelism. They do no bounds checks.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba.core import event

from earmark.core.kernel_cache import KernelCache

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Full fast-math would assume that -inf and NaN never occur.
    "fastmath": {"contract", "nsz"},
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on first use, and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """A part of a kernel. It compiles faster than a kernel, but Python cannot call it and it cannot allocate.

    It counts no references to its arrays, so slices and calls inside hot loops cost nothing.
    """
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function)


def inline(function: Callable[..., Any]) -> Any:
    """A small subroutine that is merged into each caller, so that lanes stay in registers."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False, forceinline=True)(function)


@contextlib.contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once, if any kernel has to be compiled inside this block."""

    class Listener(event.Listener):
        notified = False

        def on_start(self, _: Any) -> None:
            if not self.notified:
                self.notified = True
                notify()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
