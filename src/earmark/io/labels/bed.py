"""BED files: stretches of named sequences, zero-based and half-open, counted in symbols."""

import math
import re
from collections.abc import Sequence

from earmark.core.segments import Segment
from earmark.io.labels.base import UNNAMED, Encoder, Entries, entries_of, one_line, one_word
from earmark.io.table import parse_table

_FIELDS = ["file", "start", "end", "label", "score"]
_SETTINGS = re.compile(r"\n(?:track[ \t]+\w+=|browser[ \t]+[a-z]).*")
_TOP_SCORE = 1000


def read_bed(text: str, source: str, tier: str | None) -> Entries:
    table = parse_table(_SETTINGS.sub("\n", "\n" + text)[1:], source, {}, [], _FIELDS)
    table.decimal_mark = "."  # genome browsers show positions as 38,319
    entries = entries_of(table, UNNAMED)
    starts, ends = entries.starts, entries.ends
    if not all(map(float.is_integer, starts + ends)):
        row = next(row for row, start in enumerate(starts) if start % 1 or ends[row] % 1)
        raise table.error(row, "BED positions are whole numbers")
    entries.starts, entries.ends = list(map(math.trunc, starts)), list(map(math.trunc, ends))
    return entries


class BedEncoder(Encoder):
    def encode(self, segments: Sequence[Segment], file: str) -> str:
        record = one_word(file) or UNNAMED
        return "".join(
            f"{record}\t{round(s.start)}\t{round(s.end)}\t{one_line(s.label)}\t"
            f"{round((s.confidence or 0) * _TOP_SCORE)}\n"
            for s in segments
        )
