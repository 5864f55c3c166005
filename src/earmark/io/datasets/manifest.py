"""Manifests: tables of `file,label`, and optionally `start`, `end`, `group` and `fold`."""

import os

from earmark.core.errors import LabelError
from earmark.core.segments import unify_spellings
from earmark.io.datasets.examples import Example
from earmark.io.table import Row, quoted, read_table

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
    rows = read_table(path, _COLUMNS, required=("file", "label"))
    if not rows:
        raise LabelError(f"{path}: lists no recordings")
    required = ["file", "label"] + (["fold"] if any(row.text("fold") for row in rows) else [])
    groups = unify_spellings(row.text(column) for row in rows for column in ("group", "fold"))
    examples: dict[tuple[object, ...], Example] = {}
    for row in rows:
        for column in required:
            if not row.text(column):
                raise row.error(f"the {column} is empty")
        file, (start, end) = _locate(row.text("file"), os.path.dirname(path)), _stretch(row)
        example = Example(
            file, row.text("label"), start, end, groups[row.text("group")], groups[row.text("fold")]
        )
        examples.setdefault((file, example.label, start, end), example)  # a repeated row adds nothing
    if not any(os.path.exists(example.path) for example in examples.values()):
        name = quoted(rows[0].text("file"))
        raise rows[0].error(
            f"there is no {name}, nor any other file listed; paths start at the manifest's folder"
        )
    return list(examples.values())


def _locate(name: str, folder: str) -> str:
    path = os.path.join(folder, name)
    if "\\" in name and not os.path.exists(path):  # written on Windows
        path = os.path.join(folder, name.replace("\\", "/"))
    return os.path.normpath(path)


def _stretch(row: Row) -> tuple[float | None, float | None]:
    start, end = row.seconds("start"), row.seconds("end")
    if start is not None and end is None and (duration := row.seconds("duration")) is not None:
        end = start + duration
    if start is None and end is None:
        return None, None
    if start is None:
        raise row.error("there is an end, but the start is empty")
    if start < 0:
        raise row.error(f"the start, {start:g} s, is negative")
    if end is not None and end <= start:
        raise row.error(f"the end, {end:g} s, is not after the start, {start:g} s")
    return start, end
