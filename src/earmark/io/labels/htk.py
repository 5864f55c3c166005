"""HTK label files and master label files: `start end name [score]`, in units of 100 ns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from earmark.core.segments import Segment
from earmark.io.labels.base import UNNAMED, Encoder, Entries, one_line, segment_of
from earmark.io.table import Row, parse_table

_UNITS_PER_SECOND = 10_000_000
_ONE_FRAME = 100_000
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_MASTER_PATTERN = re.compile(r'^[ \t]*"(?:\*/)?([^"\n]*)"[ \t]*$', re.MULTILINE)
_MASTER_END = re.compile(r"^[ \t]*\.[ \t]*$", re.MULTILINE)


def read_htk(text: str, source: str, tier: str | None) -> Entries:
    # A master file names each recording on a line of its own, and ends its labels with a full stop.
    names = {
        number: str(PurePosixPath(match[1]).parent / PurePosixPath(match[1]).stem)
        for number, line in enumerate(text.split("\n"), 1)
        if (match := _MASTER_PATTERN.match(line))
    }
    text = _MASTER_END.sub("", _MASTER_PATTERN.sub("", text))
    rows = parse_table(text, source, {}, [], ["start", "end", "label"]).rows
    # Other tools give the same extension to times in seconds.
    times = [row.text(name) for row in rows if row.text("end") for name in ("start", "end")]
    in_units = all(map(str.isdecimal, times)) and max(map(float, times), default=0) >= _ONE_FRAME
    file, is_alternative, last_line = "", False, 0
    for row in rows:
        for line in range(last_line, row.line):
            if line in names:
                file, is_alternative = names[line], False
        last_line = row.line
        is_alternative = is_alternative or row.text("start") == "///"
        if not is_alternative:
            yield file, _in_htk_units(row) if in_units else _unquoted(segment_of(row, UNNAMED))


def _in_htk_units(row: Row) -> Segment:
    row.table.units = dict.fromkeys(("start", "end"), 1 / _UNITS_PER_SECOND)
    segment = segment_of(row, UNNAMED)
    name = segment.label if segment.label.startswith('"') else segment.label.split()[0]  # a score may follow
    return _unquoted(Segment(round(segment.start, 7), round(segment.end, 7), name))


def _unquoted(segment: Segment) -> Segment:
    match = _QUOTED.match(segment.label)
    return replace(segment, label=re.sub(r"\\(.)", r"\1", match[1]).strip() or UNNAMED) if match else segment


class HtkEncoder(Encoder):
    def encode(self, segments: Sequence[Segment], file: str) -> str:
        return "".join(
            f"{round(s.start * _UNITS_PER_SECOND)} {round(s.end * _UNITS_PER_SECOND)} {_name(s.label)}\n"
            for s in segments
        )


def _name(label: str) -> str:
    if not re.search(r"""[\s\\]|^["']""", label):
        return label
    return '"' + re.sub(r'(["\\])', r"\\\1", one_line(label)) + '"'
