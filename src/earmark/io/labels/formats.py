"""The table of formats, and how one is picked."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from earmark.core.errors import OptionError
from earmark.io.labels.base import Encoder, Entries
from earmark.io.labels.bed import BedEncoder, read_bed
from earmark.io.labels.htk import HtkEncoder, read_htk
from earmark.io.labels.json_records import JsonEncoder, JsonLinesEncoder, read_records
from earmark.io.labels.rttm import RttmEncoder, read_rttm
from earmark.io.labels.tables import AudacityEncoder, CsvEncoder, RavenEncoder, read_rows
from earmark.io.labels.textgrid import TextGridEncoder, read_textgrid


@dataclass(frozen=True)
class Format:
    extension: str
    read: Callable[[str, str, str | None], Entries]  # from the text, the file's name and the tier
    encoder: type[Encoder]
    many_files: bool = False


FORMATS = {
    "csv": Format(".csv", read_rows, CsvEncoder, many_files=True),
    "json": Format(".json", read_records, JsonEncoder, many_files=True),
    "jsonl": Format(".jsonl", read_records, JsonLinesEncoder, many_files=True),
    "audacity": Format(".txt", read_rows, AudacityEncoder),
    "textgrid": Format(".TextGrid", read_textgrid, TextGridEncoder),
    "rttm": Format(".rttm", read_rttm, RttmEncoder, many_files=True),
    "raven": Format(".selections.txt", read_rows, RavenEncoder, many_files=True),
    "htk": Format(".lab", read_htk, HtkEncoder),
    "bed": Format(".bed", read_bed, BedEncoder, many_files=True),
    "segments": Format(".segments", read_rows, AudacityEncoder),
}
_WRITTEN = {format.extension.lower(): name for name, format in FORMATS.items()} | {".ndjson": "jsonl"}
_READ = _WRITTEN | {".tsv": "csv", ".mlf": "htk", ".rec": "htk"}
LABEL_EXTENSIONS = frozenset(_READ)

_SIGNATURES = {
    "textgrid": re.compile(r'\s*File type = "ooTextFile'),
    "json": re.compile(r'\s*(\[\s*[{\]]|\{\s*")'),
    "rttm": re.compile(r"(\s*;;.*\n)*+\s*(SPEAKER|SPKR-INFO) \S+ \d"),
    "htk": re.compile(r"\s*#!MLF!#"),
}


def choose_format(format: str | None = None, path: str | os.PathLike[str] | None = None) -> str:
    """The name of the format to write: `format` if given, or else the one that the extension stands for."""
    name = format.lower() if format else _by_extension(path or "", _WRITTEN)
    if name not in FORMATS:
        problem = (
            f"unknown label format {format!r}" if format else f"{path}: the extension names no label format"
        )
        raise OptionError(f"{problem}; choose one of {', '.join(FORMATS)}")
    return name


def detect_format(text: str, path: str | os.PathLike[str]) -> str:
    """The name of the format to read: by what the text starts with, then by the extension."""
    signed = (name for name, signature in _SIGNATURES.items() if signature.match(text, 0, 4096))
    return next(signed, None) or _by_extension(path, _READ) or "csv"


def _by_extension(path: str | os.PathLike[str], names: dict[str, str]) -> str:
    lower = os.fspath(path).lower()
    return names.get(max((ending for ending in names if lower.endswith(ending)), key=len, default=""), "")
