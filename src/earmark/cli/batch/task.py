"""What a command asks of a batch, and how one recording is done wherever it runs."""

import contextlib
import errno
import hashlib
import io
import os
import secrets
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, BinaryIO, NamedTuple

from earmark.cli.terminal import describe
from earmark.core.errors import EarmarkError, EarmarkWarning, ModelError

Work = Callable[[str, str, BinaryIO], Mapping[str, float]]
Join = Callable[[Iterable[BinaryIO], BinaryIO], None]

# Errors that the next recording would meet too.
STORAGE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)

# Waiting for the disk would cost more than a short clip's work, so results up to this size are checked on the
# next run instead.
SMALL = 1 << 20  # bytes

# While a lone recording is done: `report(seconds done, seconds in all or None)`.
current_progress: ContextVar[Callable[..., None] | None] = ContextVar("current_progress", default=None)


@dataclass(frozen=True)
class Task:
    """`work(path, name, file)` writes one recording's result, and returns the seconds of each label.

    It must pickle. `join(results, file)` makes one file of the results. A change in `settings` redoes them.
    """

    work: Work
    suffix: str
    settings: Mapping[str, Any]
    join: Join | None = None
    needs: Sequence[str] = ()  # other files that the work reads, such as a model
    shows_name: bool = True  # whether a result holds its recording's name
    accepts: Callable[[str], bool] | None = None  # which files of a folder to take, if not recordings
    bulky: bool = False  # A result may not fit in memory, so a part of a table waits in a file.


class Recording(NamedTuple):
    name: str  # as the user would write it
    path: str
    size: int
    modified: int  # nanoseconds
    result: str  # its result's place under the output folder


@dataclass
class Outcome:
    seconds: Mapping[str, float] = field(default_factory=dict)
    content: bytes = b""  # the result, unless it is in `draft`
    draft: str = ""
    digest: str = ""
    warnings: list[str] = field(default_factory=list)
    failure: str = ""
    fatal: Exception | None = None  # ends the batch

    def open(self) -> BinaryIO:
        return open(self.draft, "rb") if self.draft else io.BytesIO(self.content)


def file_digest(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return _digest(file)


def _digest(file: BinaryIO) -> str:
    digest = hashlib.sha256()
    while block := file.read(1 << 16):
        digest.update(block)
    return digest.hexdigest()


def cached_model(path: str | os.PathLike[str]) -> Any:
    """A model, loaded once in each process. A cluster's workers outlive a model that is trained again."""
    status = os.stat(path)
    return _load_model(os.fspath(path), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4)
def _load_model(path: str, size: int, modified: int) -> Any:
    from earmark.io.model_file import load_model

    return load_model(path)


def perform(work: Work, drafts: str | None, recording: Recording) -> Outcome:
    """Do one recording, into a new file under `drafts` or into memory."""
    if drafts is None:
        buffer = io.BytesIO()
        return Outcome(work(recording.path, recording.name, buffer), buffer.getvalue())
    # A cluster may run one task twice, so each attempt has a name of its own.
    draft = os.path.join(drafts, secrets.token_hex(8))
    try:
        with open(draft, "x+b") as file:
            seconds = work(recording.path, recording.name, file)
            if file.seek(0, os.SEEK_END) > SMALL:
                os.fsync(file.fileno())
            file.seek(0)
            return Outcome(seconds, draft=draft, digest=_digest(file))
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def attempt(work: Work, drafts: str | None, recording: Recording) -> Outcome:
    """`perform` for a worker: errors and warnings come back in the outcome."""
    _divert_warnings()
    _caught.messages = []
    try:
        outcome = perform(work, drafts, recording)
    except Exception as error:
        if isinstance(error, ModelError) or getattr(error, "errno", None) in STORAGE_ERRORS:
            return Outcome(fatal=error)
        expected = isinstance(error, EarmarkError | OSError | MemoryError)
        outcome = Outcome(failure=_named(describe(error) if expected else repr(error), recording))
    outcome.warnings = [_named(message, recording) for message in _caught.messages]
    del _caught.messages
    return outcome


def _named(message: str, recording: Recording) -> str:
    return f"{recording.name}: {message.removeprefix(f'{recording.path}: ')}"


_caught = threading.local()


@cache
def _divert_warnings() -> None:
    """Keep each thread's warnings apart, as `catch_warnings` cannot on a worker with several threads."""
    show = warnings.showwarning

    def divert(message: Any, *place: Any, **more: Any) -> None:
        if hasattr(_caught, "messages"):
            _caught.messages.append(str(message))
        else:
            show(message, *place, **more)

    warnings.simplefilter("always", EarmarkWarning)
    warnings.showwarning = divert
