"""Praat's TextGrids, long and short.

praatio writes them. Its reader is not used: it takes a file that was cut short for a whole one, drops
minus signs, refuses times such as 1e-05, and cannot name a line.
"""

import itertools
import math
import re
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from earmark.core.errors import EarmarkWarning, LabelError
from earmark.core.segments import Segment
from earmark.io.labels.base import Encoder, Entries, span_problem
from earmark.io.text import line_error, quoted

_OUR_TIER = "earmark"
# Praat reads only free-standing texts and numbers. All the rest of the long form is comment.
_TOKEN = re.compile(
    r'[^"!0-9.+-]*+(?:(?:!.*+|(?<=[^\s=])[0-9.+-]++)[^"!0-9.+-]*+)*+("[^"]*+(?:""[^"]*+)*+"|[^\s"]++|"|\Z)'
)


def _text(token: str) -> str | None:
    return token[1:-1].replace('""', '"') if len(token) > 1 and token[0] == '"' else None


def _number(token: str) -> float | None:
    try:
        number = float(token)
    except ValueError:
        return None
    return number + 0.0 if math.isfinite(number) else None  # Praat writes -0


_ENTRY_TOKENS = {"IntervalTier": (_number, _number, _text), "TextTier": (_number, _text)}


class _Tokens:
    def __init__(self, text: str, source: str) -> None:
        self._text, self._source = text, source
        self._tokens: list[str] = _TOKEN.findall(text)  # the last is empty
        self.taken = 0

    def take(self, *kinds: Callable[[str], Any]) -> list[Any]:
        """A token of each kind, which is `_text` or `_number`."""
        return [column[0] for column in self.columns(1, *kinds)]

    def columns(self, rows: int, *kinds: Callable[[str], Any]) -> list[list[Any]]:
        """As `take`, so many times over, with a list for each kind."""
        first, width = self.taken, len(kinds)
        self.taken += max(rows, 0) * width
        columns = [
            list(map(kind, self._tokens[first + n : self.taken : width])) for n, kind in enumerate(kinds)
        ]
        if wrong := [width * column.index(None) + n for n, column in enumerate(columns) if None in column]:
            token = self._tokens[first + min(wrong)]
            wanted = "a number" if kinds[min(wrong) % width] is _number else "a text in quotes"
            problem = (
                f"expected {wanted}, but found {quoted(token)}" if token else "the TextGrid is cut short"
            )
            raise self.error(problem, first + min(wrong))
        return columns

    def expect_end(self) -> None:
        if self._tokens[self.taken]:
            raise self.error("more intervals or tiers than the stated size", self.taken)

    def error(self, problem: str, index: int) -> LabelError:
        match = next(itertools.islice(_TOKEN.finditer(self._text), index, None))
        position = min(match.start(1), len(self._text.rstrip()))
        return line_error(self._source, self._text.count("\n", 0, position) + 1, problem)


def read_textgrid(text: str, source: str, tier: str | None) -> Entries:
    tokens = _Tokens(text, source)
    if not tokens.take(_text)[0].startswith("ooTextFile") or tokens.take(_text) != ["TextGrid"]:
        raise tokens.error("not a TextGrid", tokens.taken - 1)
    tokens.take(_number, _number)
    count = 0 if re.search(r"<absent>\s*\Z", text[-100:]) else int(*tokens.take(_number))
    tiers = [_read_tier(tokens) for _ in range(count)]
    tokens.expect_end()
    return Entries.joined(_choose_tiers(tiers, tier, source))


def _read_tier(tokens: _Tokens) -> tuple[str, Entries]:
    (kind,) = tokens.take(_text)
    if kind not in _ENTRY_TOKENS:
        raise tokens.error(f"expected IntervalTier or TextTier, but found {quoted(kind)}", tokens.taken - 1)
    name, _, _, size = tokens.take(_text, _number, _number, _number)
    first, width = tokens.taken, len(_ENTRY_TOKENS[kind])
    *times, texts = tokens.columns(int(size), *_ENTRY_TOKENS[kind])
    columns: tuple[list[Any], ...] = times[0], times[-1], list(map(str.strip, texts))
    for count, (start, end, label) in enumerate(zip(*columns, strict=True), 1):
        if label and (problem := span_problem(start, end)):
            raise tokens.error(problem, first + count * width - 1)
    starts, ends, labels = (list(itertools.compress(column, columns[-1])) for column in columns)
    return name.strip(), Entries([""] * len(labels), starts, ends, labels, [None] * len(labels))


def _choose_tiers(tiers: list[tuple[str, Entries]], wanted: str | None, source: str) -> list[Entries]:
    names = ", ".join(quoted(name) for name, _ in tiers[:20])
    if wanted is not None:
        chosen = [entries for name, entries in tiers if name.casefold() == wanted.casefold()] or [
            entries for number, (_, entries) in enumerate(tiers, 1) if wanted in (str(number), "all")
        ]
        if not chosen:
            raise LabelError(f"{source}: has no tier {quoted(wanted)}, only {names}")
        return chosen
    if ours := [entries for name, entries in tiers if name.partition(" ")[0] == _OUR_TIER]:
        return ours
    filled = [tier for tier in tiers if tier[1].starts != tier[1].ends] or [
        tier for tier in tiers if tier[1].labels
    ]
    if len(filled) > 1:
        message = f"{source}: read the tier {quoted(filled[0][0])} of {names}; --tier picks another, or all"
        warnings.warn(message, EarmarkWarning, stacklevel=2)
    return [entries for _, entries in filled[:1]]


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
