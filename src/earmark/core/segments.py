"""Labelled stretches of a recording."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

SPEECH = "speech"
SPEECH_OVER_MUSIC = "speech_over_music"
SILENCE = "silence"


@dataclass(frozen=True, slots=True)
class Segment:
    """A label from `start` to `end`, in seconds. `confidence` is the chance that the label is right."""

    start: float
    end: float
    label: str
    confidence: float | None = None

    @property
    def duration(self) -> float:
        return self.end - self.start


def label_key(label: str) -> str:
    """What two spellings of one label share: `Speech` and `speech ` have the same key."""
    return " ".join(label.split()).casefold()


def seconds_by_label(segments: Iterable[Segment]) -> dict[str, float]:
    """The total time under each label, the longest first."""
    totals: dict[str, float] = {}
    for segment in segments:
        totals[segment.label] = totals.get(segment.label, 0.0) + segment.duration
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def merge_labels(segments: Iterable[Segment], merge: Mapping[str, str]) -> list[Segment]:
    """Rename labels by `merge`, then join the neighbours that touch and share a label."""
    renamed = {label_key(old): new for old, new in merge.items()}
    merged: list[Segment] = []
    for segment in segments:
        segment = replace(segment, label=renamed.get(label_key(segment.label), segment.label))
        if merged and merged[-1].label == segment.label and merged[-1].end == segment.start:
            segment = _join(merged.pop(), segment)
        merged.append(segment)
    return merged


def _join(first: Segment, second: Segment) -> Segment:
    confidence = None
    if first.confidence is not None and second.confidence is not None:
        weight = second.duration / (second.end - first.start) if second.duration else 0.0
        confidence = first.confidence + weight * (second.confidence - first.confidence)
    return Segment(first.start, second.end, first.label, confidence)
