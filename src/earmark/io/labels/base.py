"""What the readers and writers of all formats share."""

from collections.abc import Iterator, Sequence

from earmark.core.segments import Segment
from earmark.io.table import Row
from earmark.io.times import format_seconds

# The recording that a segment is about ("" if the file does not say), and the segment.
Entries = Iterator[tuple[str, Segment]]

UNNAMED = "unnamed"
MAX_SECONDS = 1e12  # above any Unix time or genome, and far from overflow in sample counts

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


def segment_of(row: Row, default_label: str = "") -> Segment:
    """The segment in a row with a start, an end or a duration, a label and perhaps a confidence."""
    start, end = row.seconds("start"), row.seconds("end")
    if start is None:
        raise row.error("no start time")
    if end is None:
        duration = row.seconds("duration")
        if duration is None:
            raise row.error("no end time")
        end = round(start + duration, 9)
    if problem := span_problem(start, end):
        raise row.error(problem)
    label = row.text("label") or default_label
    if not label:
        raise row.error("no label")
    return Segment(start + 0.0, end, label, _confidence(row.text("confidence")))  # + 0.0 turns -0 into 0


def span_problem(start: float, end: float) -> str | None:
    if 0 <= start <= end <= MAX_SECONDS:
        return None
    if start < 0:
        return f"the start ({start:g}) is negative"
    if end < start:
        return f"the end ({format_seconds(end)}) is before the start ({format_seconds(start)})"
    return f"the times ({start:g}, {end:g}) are out of range"


def _confidence(text: str) -> float | None:
    """Other tools keep grades and log-scores under this name: only a probability counts."""
    if not text:
        return None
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
