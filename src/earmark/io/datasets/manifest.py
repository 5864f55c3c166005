"""Manifests: tables of `file,label`, and optionally `start`, `end`, `group` and `fold`."""

import os
from collections.abc import Iterator

from earmark.core.errors import LabelError
from earmark.core.segments import unify_spellings
from earmark.io.datasets.examples import Example
from earmark.io.table import Table, parse_table
from earmark.io.text import quoted, read_text

_COLUMNS = {
    "file": ("filename", "path", "filepath", "audio", "recording", "wav"),
    "label": ("class", "category", "classname"),
    "start": ("begin", "onset", "starttime"),
    "end": ("stop", "offset", "endtime"),
    "duration": (),
    "group": (),
    "fold": (),
}


def read_manifest(path: str) -> list[Example]:
    """One example a row. Paths are absolute, or relative to the manifest."""
    table = parse_table(read_text(path), path, _COLUMNS, required=("file", "label"))
    if not table.rows:
        raise LabelError(f"{path}: lists no recordings")
    texts = {column: table.texts(column) for column in ("file", "label", "group", "fold")}
    for column in ("file", "label", "fold") if any(texts["fold"]) else ("file", "label"):
        if "" in texts[column]:
            raise table.error(texts[column].index(""), f"the {column} is empty")
    groups = unify_spellings(texts["group"] + texts["fold"])
    examples: dict[tuple[object, ...], Example] = {}
    for name, label, group, fold, (start, end) in zip(*texts.values(), _stretches(table), strict=True):
        file = _locate(name, os.path.dirname(path))
        example = Example(file, label, start, end, groups[group], groups[fold])
        examples.setdefault((file, label, start, end), example)  # a repeated row adds nothing
    if not any(os.path.exists(example.path) for example in examples.values()):
        problem = f"there is no {quoted(texts['file'][0])}, nor any other file listed"
        raise table.error(0, f"{problem}; paths start at the manifest's folder")
    return list(examples.values())


def _locate(name: str, folder: str) -> str:
    path = os.path.join(folder, name)
    if "\\" in name and not os.path.exists(path):  # written on Windows
        path = os.path.join(folder, name.replace("\\", "/"))
    return os.path.normpath(path)


def _stretches(table: Table) -> Iterator[tuple[float | None, float | None]]:
    spans = list(zip(table.times("start"), table.times("end"), strict=True))
    durations = table.times("duration", needed=[start is not None and end is None for start, end in spans])
    for row, ((start, end), duration) in enumerate(zip(spans, durations, strict=True)):
        if start is not None:
            end = start + duration if end is None and duration is not None else end
            if start < 0:
                raise table.error(row, f"the start, {start:g} s, is negative")
            if end is not None and end <= start:
                raise table.error(row, f"the end, {end:g} s, is not after the start, {start:g} s")
        elif end is not None:
            raise table.error(row, "there is an end, but the start is empty")
        yield start, end
