"""BED files: stretches of named sequences, zero-based and half-open, counted in symbols."""

import re
from collections.abc import Sequence

from earmark.core.segments import Segment
from earmark.io.labels.base import UNNAMED, Encoder, Entries, entries_of, one_line, one_word
from earmark.io.table import parse_table

_FIELDS = ["file", "start", "end", "label", "score"]
_SETTINGS = re.compile(r"^(?:track[ \t]+\w+=|browser[ \t]+[a-z]).*", re.MULTILINE)
_TOP_SCORE = 1000


def read_bed(text: str, source: str, tier: str | None) -> Entries:
    table = parse_table(_SETTINGS.sub("", text), source, {}, [], _FIELDS)
    table.decimal_mark = "."  # genome browsers show positions as 38,319
    for row, (record, segment) in zip(table.rows, entries_of(table, UNNAMED), strict=True):
        if segment.start % 1 or segment.end % 1:
            raise row.error("BED positions are whole numbers")
        yield record, Segment(int(segment.start), int(segment.end), segment.label)


class BedEncoder(Encoder):
    def encode(self, segments: Sequence[Segment], file: str) -> str:
        record = one_word(file) or UNNAMED
        return "".join(
            f"{record}\t{round(s.start)}\t{round(s.end)}\t{one_line(s.label)}\t"
            f"{round((s.confidence or 0) * _TOP_SCORE)}\n"
            for s in segments
        )
