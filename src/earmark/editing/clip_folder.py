"""A folder of clips, and the manifest that lists them."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from earmark.core.errors import LabelError, OptionError
from earmark.core.segments import label_key
from earmark.io.atomic import atomic_write
from earmark.io.labels.base import format_confidence
from earmark.io.table import csv_line, parse_table
from earmark.io.text import read_text
from earmark.io.times import format_seconds

MANIFEST = "manifest.csv"
# To `earmark train`, `start` and `end` would be times within the clip, and `group` keeps a source together.
_COLUMNS = ["file", "label", "confidence", "seconds", "group", "source_start", "source_end"]
_CLIP_NAME = re.compile(r"([^/\\]+)_[0-9]{4,9}_[^_/\\]*\.[a-z0-9]+")


@dataclass(frozen=True)
class Clip:
    """The stretch of the source from `start` to `end`, in seconds, which was written to `path`."""

    path: Path
    start: float
    end: float
    label: str
    confidence: float | None = None

    @property
    def duration(self) -> float:
        return self.end - self.start


class ClipFolder:
    """Collects the clips of any number of recordings. Use it in a `with` block, which writes the manifest.

    Cutting a recording again replaces its clips of the labels asked for. Nothing else in the folder is
    touched, nor any of `inputs`.
    """

    def __init__(self, path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
        self.path = Path(path)
        self._inputs: set[str] = set()
        self._listed: set[str] = set()
        self.protect(inputs)
        self._rows: dict[str, dict[str, list[str]]] = {}  # by source, then by clip
        self._changed = False
        if self.path.exists() and not self.path.is_dir():
            raise OptionError(f"{self.path}: is a file, not a folder")
        names = os.listdir(self.path) if self.path.exists() else []
        self._taken = {match[1].casefold() for name in names if (match := _CLIP_NAME.fullmatch(name))}
        if MANIFEST in names:
            self._read_manifest()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._changed:  # after an error too, so that the manifest matches the folder
            with atomic_write(self.path / MANIFEST) as file:
                rows = (
                    row for clips in self._rows.values() for _, row in sorted(clips.items(), key=_by_number)
                )
                file.write("".join(map(csv_line, [_COLUMNS, *rows])).encode("utf-8", "backslashreplace"))

    def protect(self, inputs: Iterable[str | os.PathLike[str]]) -> None:
        self._inputs.update(map(os.path.realpath, inputs))

    def lists(self, path: str) -> bool:
        """Whether a file is a clip from an earlier run."""
        folder, name = os.path.split(path)
        return name in self._listed and os.path.samefile(folder or os.curdir, self.path)

    def prefix_for(self, source: str | os.PathLike[str]) -> str:
        """What the names of the source's clips start with. No other source has it."""
        for name in self._rows.get(self._group(source), ()):
            return _prefix_of(name)
        stem = re.sub(r"[^\w .()-]", "_", Path(source).stem).lstrip(". ")[:50] or "clip"
        prefix, number = stem, 1
        while prefix.casefold() in self._taken:
            number += 1
            prefix = f"{stem}-{number}"
        self._taken.add(prefix.casefold())
        return prefix

    def clip_path(self, prefix: str, number: int, label: str, format: str) -> Path:
        word = re.sub(r"[\W_]+", "-", label).strip("-")[:20]
        path = self.path / f"{prefix}_{number:04}_{word}.{format}"
        if os.path.realpath(path) in self._inputs:
            raise OptionError(f"{path}: is an input, and would be overwritten")
        self.path.mkdir(parents=True, exist_ok=True)
        return path

    def add(self, source: str | os.PathLike[str], clip: Clip) -> None:
        group = self._group(source)
        times = [format_seconds(clip.start), format_seconds(clip.end)]
        figures = [format_confidence(clip.confidence), format_seconds(clip.duration)]
        self._rows.setdefault(group, {})[clip.path.name] = [
            clip.path.name,
            clip.label,
            *figures,
            group,
            *times,
        ]
        self._changed = True

    def remove_earlier(
        self, source: str | os.PathLike[str], clips: Iterable[Clip], label_keys: Collection[str]
    ) -> None:
        """Remove the source's other clips: those of `label_keys`, or all if it is empty."""
        rows = self._rows.get(self._group(source), {})
        for name in rows.keys() - {clip.path.name for clip in clips}:
            if label_keys and label_key(rows[name][_COLUMNS.index("label")]) not in label_keys:
                continue
            if os.path.realpath(self.path / name) not in self._inputs:
                (self.path / name).unlink(missing_ok=True)
            del rows[name]
            self._changed = True

    def _group(self, source: str | os.PathLike[str]) -> str:
        try:
            return Path(os.path.relpath(os.path.realpath(source), self.path.resolve())).as_posix()
        except ValueError:  # on another drive
            return os.path.realpath(source)

    def _read_manifest(self) -> None:
        path = self.path / MANIFEST
        foreign = OptionError(
            f"{path}: was not written by `earmark cut`, or was changed; choose another folder"
        )
        try:
            table = parse_table(read_text(path), str(path), dict.fromkeys(_COLUMNS, ()), _COLUMNS)
        except LabelError:
            raise foreign from None
        names = table.texts("file")
        if table.header != _COLUMNS or not all(map(_CLIP_NAME.fullmatch, names)):
            raise foreign
        for name, group, *row in zip(names, table.texts("group"), *map(table.texts, _COLUMNS), strict=True):
            self._rows.setdefault(group, {})[name] = row
        self._listed.update(names)
        self._taken.update(_prefix_of(name).casefold() for name in names)


def _prefix_of(name: str) -> str:
    return name.rsplit("_", 2)[0]


def _by_number(item: tuple[str, list[str]]) -> int:
    return int(item[0].rsplit("_", 2)[1])
