"""HTK label files and master label files: `start end name [score]`, in units of 100 ns."""

import posixpath
import re
from collections.abc import Sequence

from earmark.core.segments import Segment
from earmark.io.labels.base import UNNAMED, Encoder, Entries, entries_of, one_line
from earmark.io.table import parse_table

_UNITS_PER_SECOND = 10_000_000
_ONE_FRAME = 100_000
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_MASTER_PATTERN = re.compile(r'"(?:\*/)?([^"]*)"')


def read_htk(text: str, source: str, tier: str | None) -> Entries:
    # A master file names each recording on a line of its own, and ends its labels with a full stop.
    lines, files, file, is_alternative = [], [], "", False
    for line in map(str.strip, text.split("\n")):
        if line[:1] == '"' and (pattern := _MASTER_PATTERN.fullmatch(line)):
            file, is_alternative, line = posixpath.splitext(pattern[1])[0], False, ""
        is_alternative = is_alternative or line == "///"
        lines.append("" if is_alternative or line == "." else line)
        files.append(file)
    table = parse_table("\n".join(lines), source, {}, [], ["start", "end", "label"])
    entries = entries_of(table, UNNAMED)
    # Other tools give the same extension to times in seconds.
    in_units = table.decimal_mark is None and max((s.end for _, s in entries), default=0) >= _ONE_FRAME
    scale = _UNITS_PER_SECOND if in_units else 1
    for row, (_, segment) in zip(table.rows, entries, strict=True):
        if match := _QUOTED.match(segment.label):
            label = re.sub(r"\\(.)", r"\1", match[1]).strip() or UNNAMED
        else:
            label = segment.label.split()[0] if in_units else segment.label  # a score may follow
        yield files[row.line - 1], Segment(segment.start / scale, segment.end / scale, label)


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
