"""JSON and JSON Lines: one object a segment, in an array or one a line."""

import json
import re
from collections.abc import Sequence
from typing import Any

from earmark.core.segments import Segment
from earmark.io.labels.base import COLUMNS, Encoder, Entries, entries_of
from earmark.io.table import Row, Table, line_error

_encode = json.JSONEncoder(ensure_ascii=False).encode
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")


def read_records(text: str, source: str, tier: str | None) -> Entries:
    """Objects are decoded one by one, so that an error can name the line."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    tables: dict[tuple[str, ...], Table] = {}
    position, counted, line, depth = 0, 0, 1, 0
    while gap := _BETWEEN_RECORDS.match(text, position):
        depth += gap[0].count("[") - gap[0].count("]")
        line += text.count("\n", counted, gap.end())
        counted = gap.end()
        if counted == len(text):
            break
        try:
            value, position = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise line_error(source, error.lineno, f"not valid JSON ({error.msg})") from None
        except RecursionError:
            raise line_error(source, line, "the JSON is nested too deeply") from None
        for record in _records(value):
            if not isinstance(record, dict):
                raise line_error(source, line, "expected an object with a start, an end and a label")
            keys = tuple(record)
            if keys not in tables:
                tables[keys] = Table.from_header(source, keys, COLUMNS)
                if tier in keys:
                    tables[keys].places["label"] = keys.index(tier)
            cells = [cell if isinstance(cell, str) else "" for cell in record.values()]
            tables[keys].rows.append(Row(tables[keys], line, cells))
    if depth:
        raise line_error(source, line, "the JSON array is cut short")
    return [entry for table in tables.values() for entry in entries_of(table)]


def _records(value: Any) -> list[Any]:
    if isinstance(value, dict) and isinstance(value.get("segments"), list):
        shared = {"file": value["file"]} if "file" in value else {}
        return [shared | item if isinstance(item, dict) else item for item in value["segments"]]
    return [value]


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
