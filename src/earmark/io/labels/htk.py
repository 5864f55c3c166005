"""HTK label files and master label files: `start end name [score]`, in units of 100 ns."""

import posixpath
import re
from collections.abc import Sequence

from earmark.core.segments import Segment
from earmark.io.labels.base import UNNAMED, Encoder, Entries, entries_of, map_distinct, one_line
from earmark.io.table import parse_table

_UNITS_PER_SECOND = 10_000_000
_ONE_FRAME = 100_000
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
# A master file names each recording on a line of its own, and ends its labels with a full stop.
_DIVIDER = re.compile(r'\n("[^"\n]*"|///|\.)(?=\n|\Z)')


def read_htk(text: str, source: str, tier: str | None) -> Entries:
    text, files = _without_dividers(text)
    table = parse_table(text, source, {}, [], ["start", "end", "label"])
    entries = entries_of(table, UNNAMED)
    # Other tools give the same extension to times in seconds.
    in_units = table.decimal_mark is None and max(entries.ends, default=0) >= _ONE_FRAME
    if in_units:
        entries.starts = [start / _UNITS_PER_SECOND for start in entries.starts]
        entries.ends = [end / _UNITS_PER_SECOND for end in entries.ends]
    if any(files):
        entries.files = [files[table.line_of(index) - 1] for index in table.rows]
    entries.labels = map_distinct(lambda cell: _label(cell, in_units), entries.labels)
    return entries


def _without_dividers(text: str) -> tuple[str, list[str]]:
    """The text with dividers and alternative transcriptions blanked, and the recording of each line."""
    opening, *rest = _DIVIDER.split("\n".join(["", *map(str.strip, text.split("\n"))]))
    parts, files, file, is_alternative = [opening], [""] * opening.count("\n"), "", False
    for divider, part in zip(rest[::2], rest[1::2], strict=True):
        if divider[0] == '"':
            file, is_alternative = posixpath.splitext(divider[1:-1].removeprefix("*/"))[0], False
        is_alternative = is_alternative or divider == "///"
        parts.append("\n" * part.count("\n") if is_alternative else part)
        files += [file] * (1 + part.count("\n"))
    return "\n".join(parts)[1:], files


def _label(cell: str, in_units: bool) -> str:
    if match := _QUOTED.match(cell):
        return re.sub(r"\\(.)", r"\1", match[1]).strip() or UNNAMED
    return cell.split()[0] if in_units else cell  # a score may follow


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
