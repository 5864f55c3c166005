"""What the readers and writers of all formats share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from earmark.core.segments import Segment
from earmark.io.table import Table
from earmark.io.times import format_seconds

Item = TypeVar("Item")
Result = TypeVar("Result")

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


@dataclass
class Entries:
    """What a label file says, as columns. `files` are the recordings, or "" if it names none."""

    files: list[str] = field(default_factory=list)
    starts: list[float] = field(default_factory=list)
    ends: list[float] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    confidences: list[float | None] = field(default_factory=list)

    @classmethod
    def joined(cls, parts: Iterable["Entries"]) -> "Entries":
        whole = cls()
        for part in parts:
            for name, column in vars(whole).items():
                column += getattr(part, name)
        return whole


class Encoder:
    """Turns segments into the text of one label file, a batch at a time."""

    opening = ""

    def encode(self, segments: Sequence[Segment], file: str) -> str:
        raise NotImplementedError

    def closing(self) -> str:
        return ""


def entries_of(table: Table, default_label: str = "") -> Entries:
    """An entry for each row, which needs a start, an end or a duration, and a label."""
    starts: Any = table.times("start")
    ends: Any = table.times("end")
    if not all(ends) and None in ends:
        durations = table.times("duration", needed=[end is None for end in ends])
        ends = [
            round(start + duration, 9) if end is None and start is not None and duration is not None else end
            for start, end, duration in zip(starts, ends, durations, strict=True)
        ]
    labels = table.texts("label")
    if not all(labels):
        labels = [label or default_label for label in labels]
    for row, (start, end, label) in enumerate(zip(starts, ends, labels, strict=True)):
        if start is None or end is None:
            raise table.error(row, "no start time" if start is None else "no end time")
        if not (0.0 <= start <= end <= MAX_TIME and label):
            raise table.error(row, span_problem(start, end) or "no label")
    return Entries(
        table.texts("file"), starts, ends, labels, map_distinct(_confidence, table.texts("confidence"))
    )


def map_distinct(function: Callable[[Item], Result], column: Sequence[Item]) -> list[Result]:
    """`map`, with one call for each distinct value. A column of labels has few."""
    results = {value: function(value) for value in set(column)}
    return [*results.values()] * len(column) if len(results) == 1 else [results[value] for value in column]


def span_problem(start: float, end: float) -> str | None:
    if 0.0 <= start <= end <= MAX_TIME:
        return None
    if start < 0:
        return f"the start ({start:g}) is negative"
    if end < start:
        return f"the end ({format_seconds(end)}) is before the start ({format_seconds(start)})"
    return f"the times ({start:g}, {end:g}) are out of range"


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
