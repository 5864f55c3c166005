"""The record of what a batch has done, in one hidden folder beside its results."""

import contextlib
import errno
import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from earmark.core.errors import EarmarkError

FOLDER = ".earmark"


class Entry(NamedTuple):
    source: str  # the recording's path
    key: str  # stands for the audio, the model and the options
    seconds: Mapping[str, float]
    digest: str = ""  # of the result's file
    stamp: str = ""  # its size and time, which spare reading it again
    earlier_digest: str = ""  # of the result that it replaces, in case the run dies before that happens
    content: bytes = b""  # the result, if it is a small part of a table


class Ledger:
    """Entries by name. Several runs may share a ledger; each has a folder of its own for drafts."""

    def __init__(self, database: sqlite3.Connection, drafts: str) -> None:
        self._database, self.drafts = database, drafts

    def place_of(self, name: str) -> str:
        """The file for a result that is too large to lie in its entry."""
        return os.path.join(
            os.path.dirname(self.drafts), f"part-{hashlib.sha256(os.fsencode(name)).hexdigest()}"
        )

    def get(self, name: str) -> Entry | None:
        query = "SELECT facts, content FROM results WHERE name = ?"
        row = self._database.execute(query, [os.fsencode(name)]).fetchone()
        return row and Entry(*json.loads(row[0]))._replace(content=row[1])

    def put(self, entries: Iterable[tuple[str, Entry]]) -> None:
        rows = [(os.fsencode(name), json.dumps(entry[:-1]), entry.content) for name, entry in entries]
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)


@contextlib.contextmanager
def open_ledger(folder: str) -> Iterator[Ledger]:
    home = os.path.join(os.path.abspath(folder), FOLDER)
    try:
        os.makedirs(home, exist_ok=True)
        if not os.access(folder, os.W_OK) or not os.access(home, os.W_OK):
            raise OSError(errno.EACCES, "the folder cannot be written to")
    except OSError as error:
        raise OSError(error.errno, error.strerror, folder) from error
    path = os.path.join(home, "ledger.sqlite")
    try:
        with contextlib.ExitStack() as stack:
            database = stack.enter_context(contextlib.closing(sqlite3.connect(path, timeout=60)))
            database.execute("CREATE TABLE IF NOT EXISTS results (name BLOB PRIMARY KEY, facts, content)")
            with database:
                # No other run looks at the drafts between the making of this folder and its locking.
                database.execute("BEGIN IMMEDIATE")
                _remove_abandoned_drafts(home)
                drafts = tempfile.mkdtemp(prefix="drafts-", dir=home)
                stack.callback(shutil.rmtree, drafts, ignore_errors=True)
                shutil.copymode(home, drafts)  # A cluster's workers may be another user.
                stack.enter_context(_locked(drafts))
            yield Ledger(database, drafts)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), folder) from error
        raise EarmarkError(f"{path}: cannot keep the record of finished files ({error})") from error


@contextlib.contextmanager
def _locked(drafts: str) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with its process."""
    with contextlib.closing(sqlite3.connect(os.path.join(drafts, "lock"), timeout=0)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _remove_abandoned_drafts(home: str) -> None:
    for name in os.listdir(home):
        if name.startswith("drafts-"):
            with contextlib.suppress(sqlite3.Error):
                with _locked(os.path.join(home, name)):
                    pass
                shutil.rmtree(os.path.join(home, name), ignore_errors=True)
