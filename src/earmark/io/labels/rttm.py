"""NIST's RTTM files: `SPEAKER file channel start duration _ _ name confidence _`."""

from collections.abc import Sequence
from pathlib import PurePath

from earmark.core.segments import Segment
from earmark.io.labels.base import (
    UNNAMED,
    Encoder,
    Entries,
    entries_of,
    format_confidence,
    map_distinct,
    one_word,
)
from earmark.io.table import parse_table
from earmark.io.text import quoted
from earmark.io.times import format_seconds

_FIELDS = ["type", "file", "channel", "start", "duration", "word", "subtype", "label", "confidence", "rest"]
_OTHER_TYPES = {
    *("SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT"),
    *("IP", "SU", "CB", "A/P", "SPKR-INFO"),
}


def read_rttm(text: str, source: str, tier: str | None) -> Entries:
    table = parse_table(text, source, {}, [], _FIELDS)
    kinds = map_distinct(str.upper, table.texts("type"))
    for row, kind in enumerate(kinds):
        if kind != "SPEAKER" and kind not in _OTHER_TYPES and not kind.startswith(";;"):
            raise table.error(row, f"expected SPEAKER, but found {quoted(table.texts('type')[row])}")
    table.keep(kind == "SPEAKER" for kind in kinds)
    table.missing = "<NA>"
    return entries_of(table, UNNAMED)


class RttmEncoder(Encoder):
    """A recording is known by its name with no extension, or by its path if that name is taken."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}

    def encode(self, segments: Sequence[Segment], file: str) -> str:
        name = one_word(PurePath(file).stem) or "<NA>"
        if self._owners.setdefault(name, file) != file:
            name = one_word(file)
        return "".join(
            f"SPEAKER {name} 1 {format_seconds(s.start)} {_duration(s)} "
            f"<NA> <NA> {one_word(s.label) or '<NA>'} {format_confidence(s.confidence, '<NA>')} <NA>\n"
            for s in segments
        )


def _duration(segment: Segment) -> str:
    """From the rounded times, so that neighbours still touch."""
    return format_seconds(round(segment.end, 6) - round(segment.start, 6))
