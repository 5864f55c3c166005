"""Praat's TextGrids, long and short.

praatio writes them. Its reader is not used: it takes a file that was cut short for a whole one, drops
minus signs, refuses times such as 1e-05, and cannot name a line.
"""

import itertools
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any

from earmark.core.errors import EarmarkWarning, LabelError
from earmark.core.segments import Segment
from earmark.io.labels.base import Encoder, Entries, span_problem
from earmark.io.table import line_error, quoted

_OUR_TIER = "earmark"
# Praat reads only free-standing texts and numbers. All the rest of the long form is comment.
_TOKEN = re.compile(r'(?:[^"!\d.+-]++|!.*+|(?<=[^\s=])[^"])*+("(?:[^"]|"")*+"|[^\s"]++|"|\Z)')


class _Tokens:
    def __init__(self, text: str, source: str) -> None:
        self._text, self._source = text, source
        self._tokens: list[str] = _TOKEN.findall(text)  # the last is empty
        self._taken = 0

    def text(self) -> str:
        token = self._tokens[self._taken]
        self._taken += 1
        if len(token) < 2 or token[0] != '"':
            raise self._unexpected(token, "a text in quotes")
        return token[1:-1].replace('""', '"')

    def number(self) -> float:
        token = self._tokens[self._taken]
        self._taken += 1
        try:
            number = float(token)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self._unexpected(token, "a number")
        return number + 0.0  # Praat writes -0

    def expect_end(self) -> None:
        if self._tokens[self._taken]:
            self._taken += 1
            raise self.error("more intervals or tiers than the stated size")

    def error(self, problem: str) -> LabelError:
        match = next(itertools.islice(_TOKEN.finditer(self._text), self._taken - 1, None))
        position = min(match.start(1), len(self._text.rstrip()))
        return line_error(self._source, self._text.count("\n", 0, position) + 1, problem)

    def _unexpected(self, token: str, wanted: str) -> LabelError:
        return self.error(
            f"expected {wanted}, but found {quoted(token)}" if token else "the TextGrid is cut short"
        )


def read_textgrid(text: str, source: str, tier: str | None) -> Entries:
    tokens = _Tokens(text, source)
    if not tokens.text().startswith("ooTextFile") or tokens.text() != "TextGrid":
        raise tokens.error("not a TextGrid")
    tokens.number(), tokens.number()
    count = 0 if re.search(r"<absent>\s*\Z", text[-100:]) else int(tokens.number())
    tiers = [_read_tier(tokens) for _ in range(count)]
    tokens.expect_end()
    for segments in _choose_tiers(tiers, tier, source):
        yield from (("", segment) for segment in segments)


def _read_tier(tokens: _Tokens) -> tuple[str, list[Segment]]:
    kind = tokens.text()
    if kind not in ("IntervalTier", "TextTier"):
        raise tokens.error(f"expected IntervalTier or TextTier, but found {quoted(kind)}")
    name = tokens.text().strip()
    tokens.number(), tokens.number()
    segments = []
    for _ in range(int(tokens.number())):
        start = tokens.number()
        end = tokens.number() if kind == "IntervalTier" else start
        if label := tokens.text().strip():
            if problem := span_problem(start, end):
                raise tokens.error(problem)
            segments.append(Segment(start, end, label))
    return name, segments


def _choose_tiers(
    tiers: list[tuple[str, list[Segment]]], wanted: str | None, source: str
) -> list[list[Segment]]:
    names = ", ".join(quoted(name) for name, _ in tiers[:20])
    if wanted is not None:
        chosen = [segments for name, segments in tiers if name.casefold() == wanted.casefold()] or [
            segments for number, (_, segments) in enumerate(tiers, 1) if wanted in (str(number), "all")
        ]
        if not chosen:
            raise LabelError(f"{source}: has no tier {quoted(wanted)}, only {names}")
        return chosen
    if ours := [segments for name, segments in tiers if name.partition(" ")[0] == _OUR_TIER]:
        return ours
    filled = [tier for tier in tiers if any(s.duration for s in tier[1])] or [
        tier for tier in tiers if tier[1]
    ]
    if len(filled) > 1:
        message = f"{source}: read the tier {quoted(filled[0][0])} of {names}; --tier picks another, or all"
        warnings.warn(message, EarmarkWarning, stacklevel=2)
    return [segments for _, segments in filled[:1]]


class TextGridEncoder(Encoder):
    """The header holds counts, so nothing is written until the end."""

    def __init__(self) -> None:
        self._segments: list[Segment] = []

    def encode(self, segments: Sequence[Segment], file: str) -> str:
        self._segments.extend(segments)
        return ""

    def closing(self) -> str:
        from praatio.utilities.textgrid_io import getTextgridAsStr

        # Within a tier nothing may overlap, so each entry goes to the first tier that has room.
        intervals: list[list[tuple[Any, ...]]] = [[]]
        points: list[list[tuple[Any, ...]]] = []
        spans = sorted((round(float(s.start), 6), round(float(s.end), 6), s.label) for s in self._segments)
        for start, end, label in spans:
            if start < end:
                layers, entry = intervals, (start, end, label)
                layer = next((layer for layer in layers if not layer or layer[-1][1] <= start), None)
            else:
                layers, entry = points, (start, label)  # type: ignore[assignment]
                layer = next((layer for layer in layers if layer[-1][0] < start), None)
            if layer is None:
                layers.append(layer := [])
            layer.append(entry)
        domain = {"xmin": 0.0, "xmax": max((end for _, end, _ in spans), default=0.0) or 1.0}
        kinds = ["IntervalTier"] * len(intervals) + ["TextTier"] * len(points)
        tiers = [
            {"class": kind, "name": f"{_OUR_TIER} {n + 1}" if n else _OUR_TIER, "entries": entries, **domain}
            for n, (kind, entries) in enumerate(zip(kinds, intervals + points, strict=True))
        ]
        return getTextgridAsStr({"tiers": tiers, **domain}, "long_textgrid", includeBlankSpaces=True)
