"""Finding a batch's recordings, in a stable order, and a place for each result."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earmark.cli.batch.task import Recording
from earmark.cli.terminal import describe
from earmark.core.errors import OptionError


@dataclass
class Inputs:
    recordings: list[Recording] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    strays: int = 0  # files in the folders that are not recordings
    lone: bool = False  # One file was named, and nothing else.


def is_folder(output: str | os.PathLike[str] | None) -> bool:
    """Whether an output names a folder: one that exists, or any name that ends in a slash."""
    return output is not None and (os.fspath(output).endswith(("/", os.sep)) or os.path.isdir(output))


def find_inputs(
    named: Sequence[str], files_from: str | None, accepts: Callable[[str], bool], suffix: str
) -> Inputs:
    if not named and files_from is None:
        raise OptionError("name a recording or a folder, or give --files-from")
    if "-" in named:
        raise OptionError("only `earmark segment -` reads sound from standard input, with no other inputs")
    names = [*map(os.fspath, named), *(_listed(files_from) if files_from is not None else ())]
    inputs = Inputs(lone=len(names) == 1 and files_from is None and not os.path.isdir(names[0]))
    roots: set[str] = set()
    found: dict[str, tuple[str, int, int]] = {}
    for name in names:
        folder = os.path.isdir(name)
        # Even a missing file counts, so that the others' results keep their places.
        roots.add(os.path.abspath(name) if folder else os.path.dirname(os.path.abspath(name)))
        for file in _walk(name, accepts, inputs, ()) if folder else [name]:
            try:
                status = os.stat(file)
            except OSError as error:
                inputs.failures.append(describe(error))
            except ValueError:
                inputs.failures.append(f"{file[:80]}: is not a file name")
            else:
                found.setdefault(_absolute(file), (file, status.st_size, status.st_mtime_ns))
    if found:
        places = _places(list(found), os.path.commonpath(roots), suffix)
        for (path, (name, size, modified)), place in zip(found.items(), places, strict=True):
            inputs.recordings.append(Recording(name, path, size, modified, place))
    return inputs


def _absolute(name: str) -> str:
    """`abspath`, unless dropping `link/..` would lead to another file."""
    path = os.path.abspath(name)
    if os.pardir in name and os.path.realpath(name) != os.path.realpath(path):
        return os.path.realpath(name)
    return path


def _listed(files_from: str) -> list[str]:
    """One name a line, or separated by NUL as `find -print0` writes them."""
    data = sys.stdin.buffer.read() if files_from == "-" else Path(files_from).read_bytes()
    utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell redirects
    text = data.decode("utf-16", "replace") if utf16 else os.fsdecode(data).removeprefix("\ufeff")
    lines = text.split("\0") if "\0" in text else text.replace("\r", "\n").split("\n")
    # Spreadsheets and "copy as path" add quotes, and typing leaves spaces.
    return [line if os.path.lexists(line) else line.strip().strip('"') for line in lines if line.strip()]


def _walk(
    folder: str, accepts: Callable[[str], bool], inputs: Inputs, ancestors: tuple[str, ...]
) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in ancestors:
        return  # a link back up the tree
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        inputs.failures.append(describe(error))
        return
    for entry in entries:
        path = entry.path.removeprefix(os.curdir + os.sep)
        if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():
            if not entry.name.startswith("."):
                yield from _walk(path, accepts, inputs, (*ancestors, real))
        elif accepts(path) and (entry.is_symlink() or entry.is_file()):
            yield path
        else:
            inputs.strays += 1


def _places(paths: list[str], root: str, suffix: str) -> list[str]:
    """Each path under `root`, with the suffix for its extension; or after it, where names would clash."""
    root = os.path.join(root, "")
    inside = [path.removeprefix(root).lstrip(os.sep) for path in paths]
    stems = Counter(os.path.splitext(path)[0].casefold() for path in inside)
    return [
        (stem if stems[(stem := os.path.splitext(path)[0]).casefold()] == 1 else path) + suffix
        for path in inside
    ]
