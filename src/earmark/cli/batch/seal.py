"""Telling a lone result from a file that the user has made or edited, with no ledger beside it.

The last digits of a result's time of change are set from its size, and any later save gives it another time.
Where a disk keeps no such digits, every file counts as the user's.
"""

import contextlib
import os
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from earmark.core.errors import EarmarkError
from earmark.io.atomic import atomic_write

_SPAN, _UNIT = 10_000_000, 100  # nanoseconds; NTFS keeps no finer time


def _digits(size: int) -> int:
    return _UNIT * (1 + zlib.crc32(str(size).encode()) % (_SPAN // _UNIT - 1))


def seal(path: str) -> None:
    status = os.stat(path)
    changed = status.st_mtime_ns - (status.st_mtime_ns - _digits(status.st_size)) % _SPAN
    with contextlib.suppress(OSError):
        os.utime(path, ns=(status.st_atime_ns, changed))


def is_replaceable(path: str) -> bool:
    """Whether nothing of the user's is there. An empty file is as `mktemp` leaves it."""
    if not os.path.isfile(path):
        return True
    status = os.stat(path)
    return not status.st_size or status.st_mtime_ns % _SPAN == _digits(status.st_size)


def protect(path: str | None) -> None:
    if path is not None and not is_replaceable(path):
        raise EarmarkError(f"{path}: was edited, or made elsewhere, so it is kept; --force overwrites it")


@contextlib.contextmanager
def sealed_write(path: str, force: bool) -> Iterator[BinaryIO]:
    """`atomic_write`, which replaces only an untouched result unless it is forced."""
    guarded = None if force else path
    protect(guarded)
    with atomic_write(path) as file:
        yield file
        protect(guarded)  # The user may have saved it meanwhile.
    if os.path.isfile(path):
        seal(path)
