"""CSV, Audacity labels, pyAudioAnalysis segments and Raven selection tables, which share one reader."""

import functools
from collections.abc import Sequence

from earmark.core.errors import LabelError
from earmark.core.segments import Segment
from earmark.io.labels.base import COLUMNS, UNNAMED, Encoder, Entries, entries_of, format_confidence, one_line
from earmark.io.table import Table, csv_cell, csv_line, parse_table
from earmark.io.text import quoted
from earmark.io.times import format_seconds

_RAVEN_COLUMNS = {"selection": [], "view": [], "channel": [], "file offset": ["file offset (s)"]}


def read_rows(text: str, source: str, tier: str | None) -> Entries:
    columns = COLUMNS | _RAVEN_COLUMNS
    table = parse_table(text, source, columns, ["start"], headless=["start", "end", "label"])
    if not table.header:
        # After a backslash comes Audacity's frequency range for the label above.
        if "\\" in text:
            table.keep(not cell.startswith("\\") for cell in table.texts("start"))
        return entries_of(table, UNNAMED)
    if not table.places.keys() & {"end", "duration"}:
        raise LabelError(f"{source}: the header has no column 'end' or 'duration'")
    is_raven = "selection" in table.places or "Begin Time (s)" in table.header
    _choose_label_column(table, tier, is_raven)
    return _read_selections(table) if is_raven else entries_of(table)


def _choose_label_column(table: Table, tier: str | None, is_raven: bool) -> None:
    if tier is None and "label" in table.places:
        return
    # Raven's measurements carry a unit in brackets; its users name their own columns freely.
    spare = [
        place
        for place, name in enumerate(table.header)
        if name and place not in table.places.values() and not name.endswith((")", " File"))
    ]
    if tier is not None:
        chosen = [place for place, name in enumerate(table.header) if name.casefold() == tier.casefold()]
    else:
        chosen = spare if is_raven and len(spare) == 1 else []
    if chosen:
        table.places["label"] = chosen[0]
    elif tier is not None or spare or not is_raven:
        names = ", ".join(quoted(name) for name in table.header[:20] if name)
        problem = f"the header has no column {quoted(tier or 'label')}; choose one of {names} with --tier"
        raise LabelError(f"{table.source}: {problem}")


def _read_selections(table: Table) -> Entries:
    """Raven repeats a selection for each view, and counts time from the first file of a sequence."""
    if "file offset" not in table.places and len(set(table.texts("file"))) > 1:
        raise LabelError(
            f"{table.source}: covers several recordings, so it needs the column 'File Offset (s)'"
        )
    entries, offsets = entries_of(table, UNNAMED), table.times("file offset")
    repeats = _repeated_rows(table.texts("selection"), entries)
    for row, (start, offset) in enumerate(zip(entries.starts, offsets, strict=True)):
        if offset != start and offset is not None and row not in repeats:
            if not 0 <= offset <= start + 1:
                raise table.error(row, f"the file offset ({offset:g}) is not between 0 and the begin time")
            entries.starts[row], entries.ends[row] = offset, round(offset + (entries.ends[row] - start), 9)
    if repeats:
        for column in vars(entries).values():
            column[:] = [value for row, value in enumerate(column) if row not in repeats]
    return entries


def _repeated_rows(selections: list[str], entries: Entries) -> set[int]:
    if len(set(selections)) == len(selections):
        return set()
    firsts: dict[tuple[object, ...], int] = {}
    identities = enumerate(zip(selections, entries.files, entries.starts, entries.ends, strict=True))
    return {row for row, identity in identities if identity[0] and firsts.setdefault(identity, row) != row}


class CsvEncoder(Encoder):
    opening = "file,start,end,label,confidence\n"

    def encode(self, segments: Sequence[Segment], file: str) -> str:
        name, cell = csv_cell(file), functools.cache(csv_cell)
        return "".join(
            f"{name},{format_seconds(s.start)},{format_seconds(s.end)},"
            f"{cell(s.label)},{format_confidence(s.confidence)}\n"
            for s in segments
        )


class AudacityEncoder(Encoder):
    def encode(self, segments: Sequence[Segment], file: str) -> str:
        return "".join(f"{s.start:.6f}\t{s.end:.6f}\t{one_line(s.label)}\n" for s in segments)


class RavenEncoder(Encoder):
    opening = (
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
        "Begin Path\tFile Offset (s)\tAnnotation\tConfidence\n"
    )
    _BAND = (0, 8000)  # Raven draws a box, and a segment has no band of its own

    def __init__(self) -> None:
        self._count, self._file, self._file_start, self._end = 0, "", 0.0, 0.0

    def encode(self, segments: Sequence[Segment], file: str) -> str:
        if file != self._file:
            self._file, self._file_start = file, self._end
        lines = []
        for segment in segments:
            self._count += 1
            begin, end = self._file_start + segment.start, self._file_start + segment.end
            self._end = max(self._end, end)
            box = [self._count, "Spectrogram 1", 1, format_seconds(begin), format_seconds(end), *self._BAND]
            place = [one_line(file), format_seconds(segment.start)]
            notes = [one_line(segment.label), format_confidence(segment.confidence)]
            lines.append(csv_line([*box, *place, *notes], "\t"))
        return "".join(lines)
