"""What the readers and writers of all formats share."""

import functools
from collections.abc import Iterable, Sequence

from earmark.core.segments import Segment
from earmark.io.table import Table
from earmark.io.times import format_seconds

# The recording that a segment is about ("" if the file does not say), and the segment.
Entries = Iterable[tuple[str, Segment]]

UNNAMED = "unnamed"
MAX_TIME = 1e15  # above any Unix time, genome or count of 100 ns, and still exact as a float

COLUMNS = {
    "file": ["filename", "path", "filepath", "begin path", "begin file", "audio", "audio file", "recording"],
    "start": ["start time", "begin", "begin time", "onset", "onset time", "from", "tmin", "xmin"],
    "end": ["end time", "stop", "stop time", "offset", "offset time", "to", "tmax", "xmax"],
    "duration": ["length", "delta time"],
    "label": [
        *("labels", "class", "event label", "annotation", "category", "species", "common name", "call type"),
        *("speaker", "tag", "tags", "text", "name", "type"),
    ],
    "confidence": ["conf", "probability"],
}


class Encoder:
    """Turns segments into the text of one label file, a batch at a time."""

    opening = ""

    def encode(self, segments: Sequence[Segment], file: str) -> str:
        raise NotImplementedError

    def closing(self) -> str:
        return ""


def entries_of(table: Table, default_label: str = "") -> list[tuple[str, Segment]]:
    """An entry for each row, which needs a start, an end or a duration, and a label."""
    starts, ends = table.times("start"), table.times("end")
    durations = table.times("duration") if None in ends else ends
    labels, confidences = table.texts("label"), table.texts("confidence")
    segments = []
    columns = zip(table.rows, starts, ends, durations, labels, confidences, strict=True)
    for row, start, end, duration, label, confidence in columns:
        if start is None:
            raise row.error("no start time")
        if end is None:
            if duration is None:
                raise row.error("no end time")
            end = round(start + duration, 9)
        if problem := span_problem(start, end):
            raise row.error(problem)
        if not label and not default_label:
            raise row.error("no label")
        # Adding 0.0 turns -0 into 0.
        segments.append(Segment(start + 0.0, end, label or default_label, _confidence(confidence)))
    return list(zip(table.texts("file"), segments, strict=True))


def span_problem(start: float, end: float) -> str | None:
    if 0 <= start <= end <= MAX_TIME:
        return None
    if start < 0:
        return f"the start ({start:g}) is negative"
    if end < start:
        return f"the end ({format_seconds(end)}) is before the start ({format_seconds(start)})"
    return f"the times ({start:g}, {end:g}) are out of range"


@functools.lru_cache(maxsize=2048)
def _confidence(text: str) -> float | None:
    """Other tools keep grades and log-scores under this name: only a probability counts."""
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    return value if 0 <= value <= 1 else None


def format_confidence(confidence: float | None, missing: str = "") -> str:
    return missing if confidence is None else f"{confidence:.3f}"


def one_line(text: str) -> str:
    """Text for a format that has no way to escape a tab or a line break."""
    return " ".join(text.replace("\t", " ").splitlines())


def one_word(text: str) -> str:
    return "_".join(text.split())
