"""One table of every timed row, sorted by ratio, from the Markdown tables that the benchmarks write."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

COLUMNS = ["Ratio", "Target", "Area", "Work", "Earmark", "Beside"]

_TABLE = re.compile(r"(?:^\|.*\|$\n?)+", re.MULTILINE)
_RATIO_HEADER = re.compile(r"\bratio\b|times (as )?fast", re.IGNORECASE)
_NUMBER = r"\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?"
_POINTER = "The timed rows are in [the sorted table](#every-timed-row).\n\n"
_SECONDS = {"s": 1, "ms": 1e-3, "µs": 1e-6}
_SELF_EXPLAINING = re.compile(r"peer|baseline|its time", re.IGNORECASE)


class Row(NamedTuple):
    ratio: float  # the peer's time over ours
    cells: tuple[str, ...]  # under COLUMNS


def timed_rows(text: str, area: str) -> Iterator[Row]:
    """The rows of all tables in `text` that have a ratio."""
    for table in _TABLE.findall(text):
        header, *lines = table.splitlines()
        yield from filter(None, (_read_row(header, line, area) for line in lines))


def without_timed_rows(text: str) -> str:
    """What the sorted table does not show already."""

    def keep_the_rest(table: re.Match[str]) -> str:
        header, *lines = table[0].splitlines()
        rest = [line for line in lines if _read_row(header, line, "") is None]
        pointer = _POINTER if len(rest) < len(lines) else ""
        return pointer + ("\n".join([header, *rest, ""]) if len(rest) > 1 else "")

    return _TABLE.sub(keep_the_rest, text)


def worst_first(rows: Iterable[Row]) -> list[tuple[str, ...]]:
    return [row.cells for row in sorted(rows)]


def _read_row(header: str, line: str, area: str) -> Row | None:
    names, values = ([cell.strip() for cell in text[1:-1].split("|")] for text in (header, line))
    cells = dict(zip(names[1:], values[1:], strict=False))
    shown = cells.pop(next(filter(_RATIO_HEADER.search, cells), ""), "")
    if not (number := re.match(_NUMBER, shown)):
        return None
    ratio, target, ours = _to_float(number[0]), cells.pop("Target", ""), cells.pop("Earmark", "")
    beside = ", ".join(
        value if _SELF_EXPLAINING.search(name) else f"{name}: {value}"
        for name, value in cells.items()
        if value
    )
    own_time, peer_time = _last_time(ours), _last_time(beside)
    # A ratio that is upside down would put the best rows first, and hide the worst.
    if (
        own_time
        and peer_time
        and abs(ratio - own_time / peer_time) + 0.11 < abs(ratio - peer_time / own_time)
    ):
        raise ValueError(f"{area}: the ratio of {values[0]!r} must be the peer's time over Earmark's")
    return Row(ratio, (number[0], target, area, values[0], ours, beside))


def _to_float(number: str) -> float:
    return float(number.replace(",", ""))


def _last_time(text: str) -> float | None:
    """The last, since a peer's name comes before its time, and may mention one too."""
    found = re.findall(rf"({_NUMBER}) (s|ms|µs)\b", text)
    return _to_float(found[-1][0]) * _SECONDS[found[-1][1]] if found else None
