"""JSON and JSON Lines: one object a segment, in an array or one a line."""

import collections
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from earmark.core.segments import Segment
from earmark.io.cells import Grid
from earmark.io.labels.base import COLUMNS, Encoder, Entries, entries_of
from earmark.io.table import Table
from earmark.io.text import line_error

_encode = json.JSONEncoder(ensure_ascii=False).encode
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")


def read_records(text: str, source: str, tier: str | None) -> Entries:
    try:
        # As one array, whether or not it is JSON Lines. No string can hold a bare line break.
        records = _records(_DECODER.decode("[" + text.replace("}\n{", "},{") + "]"))
    except (json.JSONDecodeError, RecursionError):
        records = [record for _, record in _walk(text, source)]

    def line_of(number: int) -> int:
        position, _ = next(itertools.islice(_walk(text, source), number, None))
        return _line_at(text, position)

    if set(map(type, records)) - {dict}:
        number = next(number for number, record in enumerate(records) if not isinstance(record, dict))
        raise line_error(source, line_of(number), "expected an object with a start, an end and a label")
    numbers: dict[tuple[str, ...], list[int]] = collections.defaultdict(list)
    for number, keys in enumerate(map(tuple, records)):
        numbers[keys].append(number)

    def table_of(keys: tuple[str, ...], members: list[int]) -> Table:
        table = Table.from_header(source, keys, COLUMNS)
        if tier in keys:
            table.places["label"] = keys.index(tier)
        cells = [cell if type(cell) is str else "" for number in members for cell in records[number].values()]
        table.grid, table.rows = Grid(cells, len(keys)), range(len(members))
        table.line_of = lambda index: line_of(members[index])
        return table

    return Entries.joined(entries_of(table_of(keys, members)) for keys, members in numbers.items())


def _records(values: list[Any]) -> list[Any]:
    """The values, with arrays and objects that hold `segments` opened up."""
    records = []
    for value in values:
        if type(value) is list:
            records += _records(value)
        elif type(value) is dict and "segments" in value and type(value["segments"]) is list:
            shared = {"file": value["file"]} if "file" in value else {}
            records += [shared | item if isinstance(item, dict) else item for item in value["segments"]]
        else:
            records.append(value)
    return records


def _walk(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Each record and where it starts, for naming a line, and for getting past stray commas and brackets."""
    position = depth = 0
    while gap := _BETWEEN_RECORDS.match(text, position):
        depth += gap[0].count("[") - gap[0].count("]")
        if gap.end() == len(text):
            break
        try:
            value, position = _DECODER.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise line_error(source, error.lineno, f"not valid JSON ({error.msg})") from None
        except RecursionError:
            raise line_error(source, _line_at(text, gap.end()), "the JSON is nested too deeply") from None
        yield from ((gap.end(), record) for record in _records([value]))
    if depth:
        raise line_error(source, _line_at(text, len(text)), "the JSON array is cut short")


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _object(segment: Segment, file: str) -> str:
    record = {
        "file": file,
        "start": round(float(segment.start), 6),
        "end": round(float(segment.end), 6),
        "label": segment.label,
        "confidence": None if segment.confidence is None else round(float(segment.confidence), 3),
    }
    return _encode(record)


class JsonLinesEncoder(Encoder):
    def encode(self, segments: Sequence[Segment], file: str) -> str:
        return "".join(_object(segment, file) + "\n" for segment in segments)


class JsonEncoder(Encoder):
    opening = "["

    def __init__(self) -> None:
        self._comma = ""

    def encode(self, segments: Sequence[Segment], file: str) -> str:
        if not segments:
            return ""
        text = self._comma + ",".join("\n  " + _object(segment, file) for segment in segments)
        self._comma = ","
        return text

    def closing(self) -> str:
        return "\n]\n"
