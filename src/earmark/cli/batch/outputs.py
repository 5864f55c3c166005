"""Where a batch's results go: a folder of files, or one table."""

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import earmark
from earmark.cli.batch.ledger import Entry, Ledger
from earmark.cli.batch.seal import is_replaceable, seal
from earmark.cli.batch.task import SMALL, STORAGE_ERRORS, Outcome, Recording, Task, file_digest
from earmark.cli.terminal import describe
from earmark.core.errors import EarmarkError


class Verdict(NamedTuple):
    """Why a recording is not done now."""

    seconds: Mapping[str, float] = {}
    edited: bool = False
    warning: str = ""
    failure: str = ""


class Output:
    """Results that are kept from one run to the next."""

    drafts: str | None = None

    def __init__(self, path: str, ledger: Ledger, task: Task, force: bool) -> None:
        self._path, self._ledger, self._task, self._force = path, ledger, task, force
        settings = json.dumps([earmark.__version__, task.settings], sort_keys=True, default=str)
        self._settings = hashlib.sha256(settings.encode()).hexdigest()[:32]

    def judge(self, recording: Recording) -> Verdict | None:
        """`None` if the recording has to be done."""
        raise NotImplementedError

    def store(self, finished: Sequence[tuple[Recording, Outcome]]) -> None:
        """Keep these results. One that cannot be kept becomes a failure."""
        raise NotImplementedError

    def _key(self, recording: Recording) -> str:
        name = recording.name if self._task.shows_name else ""
        return f"{self._settings} {recording.size} {recording.modified} {name}"


class Folder(Output):
    """One file a recording.

    The ledger hears of a result before it is moved into place. So whenever a run dies, each file is one
    that the ledger knows, and any other content is the user's.
    """

    def __init__(self, path: str, ledger: Ledger, task: Task, force: bool) -> None:
        super().__init__(path, ledger, task, force)
        self.drafts = ledger.drafts

    def judge(self, recording: Recording) -> Verdict | None:
        try:
            return self._inspect(recording)[0]
        except OSError as error:
            return Verdict(failure=describe(error))

    def store(self, finished: Sequence[tuple[Recording, Outcome]]) -> None:
        entries: dict[str, Entry] = {}
        moves = []
        for recording, outcome in finished:
            with _as_failure(outcome):
                # The user may have saved a file there while this one was being done.
                verdict, present = self._inspect(recording)
                if recording.result in entries:
                    outcome.failure = f"{recording.name}: another input's result is {recording.result} too"
                elif verdict:
                    outcome.failure = verdict.failure or verdict.warning
                else:
                    key, stamp = self._key(recording), _stamp(outcome.draft)
                    entry = Entry(recording.path, key, outcome.seconds, outcome.digest, stamp, present)
                    entries[recording.result] = entry
                    moves.append((outcome, os.path.join(self._path, recording.result)))
        self._ledger.put(entries.items())
        for outcome, target in moves:
            with _as_failure(outcome, target):
                os.makedirs(os.path.dirname(target), exist_ok=True)
                _replace(outcome.draft, target)

    def _inspect(self, recording: Recording) -> tuple[Verdict | None, str]:
        """The verdict, and the digest of the file that is in the result's place."""
        target = os.path.join(self._path, recording.result)
        if not os.path.lexists(target):
            return None, ""
        if _same_file(target, recording.path):
            return Verdict(failure=f"{recording.name}: its result would overwrite it"), ""
        entry = self._ledger.get(recording.result)
        present = _digest(target, entry)
        if self._force:
            return None, present
        if entry is None:
            return Verdict(failure=f"{target}: is in the way of a result; --force overwrites it"), present
        if os.path.exists(entry.source) and not _same_file(entry.source, recording.path):
            return Verdict(
                failure=f"{target}: is the result of {entry.source}; --force overwrites it"
            ), present
        current = entry.key == self._key(recording)
        if present not in (entry.digest, entry.earlier_digest) and not _lost_in_power_cut(target, entry):
            warning = "" if current else f"{target}: was edited, so it is kept; --force overwrites it"
            return Verdict(entry.seconds, edited=True, warning=warning), present
        return Verdict(entry.seconds) if current and present == entry.digest else None, present


class Table(Output):
    """One file for all. Its parts wait in the ledger until every recording has had its turn."""

    def __init__(self, path: str, ledger: Ledger, task: Task, force: bool) -> None:
        super().__init__(path, ledger, task, force)
        self._name = os.path.basename(path)
        self.drafts = ledger.drafts if task.bulky else None
        self._present()

    def judge(self, recording: Recording) -> Verdict | None:
        entry = None if self._force else self._part(recording)
        return entry and Verdict(entry.seconds)

    def store(self, finished: Sequence[tuple[Recording, Outcome]]) -> None:
        entries = {}
        for recording, outcome in finished:
            name, stamp = self._part_name(recording), outcome.draft and _stamp(outcome.draft)
            if outcome.draft:
                os.replace(outcome.draft, self._ledger.place_of(name))
            key = self._key(recording)
            entries[name] = Entry(
                recording.path, key, outcome.seconds, outcome.digest, stamp, "", outcome.content
            )
        self._ledger.put(entries.items())

    def write(self, recordings: Iterable[Recording]) -> None:
        assert self._task.join
        # Beside the ledger, so that a run that dies leaves nothing in sight.
        draft = os.path.join(self._ledger.drafts, "table")
        with open(draft, "wb") as file:
            self._task.join(self._open_parts(recordings), file)
            file.flush()
            os.fsync(file.fileno())
        seal(draft)  # The next run may have a lone input, and so no ledger.
        entry = Entry("", "", {}, file_digest(draft), _stamp(draft), self._present())
        self._ledger.put([(f"{self._name}\0", entry)])
        _replace(draft, self._path)

    def _open_parts(self, recordings: Iterable[Recording]) -> Iterator[BinaryIO]:
        for recording in recordings:
            if entry := self._part(recording):
                place = entry.digest and self._ledger.place_of(self._part_name(recording))
                with Outcome(content=entry.content, draft=place).open() as part:
                    yield part

    def _part_name(self, recording: Recording) -> str:
        return f"{self._name}\0{recording.path}"

    def _part(self, recording: Recording) -> Entry | None:
        entry = self._ledger.get(name := self._part_name(recording))
        if entry is None or entry.key != self._key(recording):
            return None
        if entry.digest:
            place = self._ledger.place_of(name)
            return entry if os.path.exists(place) and _digest(place, entry) == entry.digest else None
        return entry

    def _present(self) -> str:
        """The digest of the table that is there, which must not be one that the user has made or edited."""
        if not os.path.exists(self._path):
            return ""
        entry = self._ledger.get(f"{self._name}\0")
        present = _digest(self._path, entry)
        is_recorded = entry and present in (entry.digest, entry.earlier_digest)
        if self._force or is_recorded or is_replaceable(self._path):
            return present
        cause = "was edited" if entry else "is not the table of an earlier batch"
        raise EarmarkError(f"{self._path}: {cause}, so it is kept; --force overwrites it")


@contextlib.contextmanager
def _as_failure(outcome: Outcome, target: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in STORAGE_ERRORS:
            raise
        outcome.failure = f"{target}: {error.strerror}" if target else describe(error)


def _replace(draft: str, target: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        shutil.copymode(target, draft)
    os.replace(draft, target)


def _stamp(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


def _digest(path: str, entry: Entry | None) -> str:
    """Small results, which people edit, are always read: some disks keep time only to two seconds."""
    large = entry is not None and os.path.getsize(path) > SMALL
    return entry.digest if entry and large and entry.stamp == _stamp(path) else file_digest(path)


def _lost_in_power_cut(path: str, entry: Entry) -> bool:
    """A file whose data never reached the disk is empty or all zeros, yet bears the time of its writing."""
    status = os.stat(path)
    untouched = entry.stamp.endswith(f" {status.st_mtime_ns}") and status.st_size <= SMALL
    return untouched and not any(Path(path).read_bytes())


def _same_file(first: str, second: str) -> bool:
    return first == second or os.path.samefile(first, second)
