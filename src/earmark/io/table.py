"""Text tables as people save them: any separator, a title above the header, blank rows, decimal commas."""

import contextlib
import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from earmark.core.errors import LabelError
from earmark.io.cells import Grid, split_line, split_quoted
from earmark.io.text import line_error, quoted
from earmark.io.times import could_be_thousands, find_decimal_mark, parse_numbers, parse_seconds

Columns = Mapping[str, Sequence[str]]

_MAX_TITLE_LINES = 100
_MAX_HEADER_LENGTH = 100_000
_SEPARATORS = ("\t", ";", "|", " ", ",")  # the comma is last, since it may be a decimal mark
_TIME_COLUMNS = ("start", "end", "duration")
_UNITS = {"": 1.0, "s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 0.001, "milliseconds": 0.001}
_FORMULA = re.compile(r"'*\s*[=+\-@].", re.DOTALL)
_COMMENT = re.compile(r"\s*#(?![A-Z]+(/0)?[!?]|N/A|#+[\t;,])")  # not a spreadsheet's #REF! or ####
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")  # as we write a byte of a file name that is not UTF-8
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^#')


@dataclass
class Table:
    """Cells, and where each wanted column lies in them. It is read a column at a time."""

    source: str
    header: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)
    separator: str = ""
    missing: str = ""  # what a format writes for an empty cell
    grid: Grid = field(default_factory=Grid)
    rows: Sequence[int] = ()  # those of the grid that count
    line_of: Callable[[int], int] = lambda index: index + 1  # where a row of the grid is in the file

    @classmethod
    def from_header(cls, source: str, header: Sequence[str], columns: Columns) -> "Table":
        """Find each column by its name or its earliest alias, whatever the case and punctuation."""
        table = cls(source, [cell.strip() for cell in header])
        keys = {_column_key(cell): place for place, cell in reversed(list(enumerate(header)))}
        for name, aliases in columns.items():
            units = _UNITS if name in _TIME_COLUMNS else {"": 1.0}
            for alias, unit in itertools.product((name, *aliases), units):
                if (key := _column_key(alias) + unit) in keys:
                    table.places[name], table.units[name] = keys[key], units[unit]
                    break
        return table

    @functools.cached_property
    def decimal_mark(self) -> str | None:
        for cells in (self._cells(name) for name in _TIME_COLUMNS if name in self.places):
            joined = "".join(cells)
            if ("." in joined or "," in joined) and (mark := find_decimal_mark(cells)):
                return mark
        return None

    def texts(self, column: str) -> list[str]:
        """Each row's cell, trimmed, or "" if the row or the table has none."""
        if column not in self.places:
            return [""] * len(self.rows)
        texts = list(map(str.strip, self._cells(column)))
        if self.separator and self.header and "'" in "".join(texts):
            return [text[1:] if text[:1] == "'" and _FORMULA.match(text) else text for text in texts]
        return texts

    def times(self, column: str, needed: Sequence[bool] | None = None) -> Sequence[float | None]:
        """Each row's cell in seconds, or None if it is empty. One that is not `needed` may be no time."""
        if column not in self.places:
            return [None] * len(self.rows)
        unit = self.units.get(column, 1.0)
        if numbers := parse_numbers(self._cells(column), self.decimal_mark):
            return numbers if unit == 1 else [number * unit for number in numbers]
        return [
            self._time(column, row, text) if text and (needed is None or needed[row]) else None
            for row, text in enumerate(self.texts(column))
        ]

    def keep(self, wanted: Iterable[bool]) -> None:
        self.rows = list(itertools.compress(self.rows, wanted))

    def error(self, row: int, problem: str) -> LabelError:
        return line_error(self.source, self.line_of(self.rows[row]), problem)

    def _cells(self, column: str) -> list[str]:
        cells = self.grid.column(self.places[column])
        if self.missing and self.missing in cells:
            cells = ["" if cell == self.missing else cell for cell in cells]
        return cells if len(cells) == len(self.rows) else [cells[index] for index in self.rows]

    def _time(self, column: str, row: int, text: str) -> float:
        if self.decimal_mark is None and self.separator == "," and could_be_thousands(text):
            point, plain = text.replace(",", "."), text.replace(",", "")
            problem = f"the {column} {quoted(text)} could be {point} or {plain}; write one of those"
            raise self.error(row, problem)
        seconds = parse_seconds(text, self.decimal_mark, self.units.get(column, 1.0))
        if seconds is None:
            raise self.error(row, f"the {column} {quoted(text)} is not a time, such as 62.5 or 1:02.5")
        return seconds + 0.0  # turns -0 into 0


def parse_table(
    text: str, source: str, columns: Columns, required: Collection[str], headless: Sequence[str] = ()
) -> Table:
    """The rows under a header that names the `required` ones of `columns`, which maps names to aliases.

    With no header, the columns are those of `headless`, from the first row with times.
    """
    if "\\" in text:
        text = _ESCAPED_BYTE.sub(lambda match: chr(int(match[1], 16)), text)
    lines = text.removesuffix("\n").split("\n")
    table, first = _find_layout(lines, source, columns, required, headless)
    if not (lines := lines[first:]):
        return table
    separator = " " if _is_typed(table) and "\t" not in text else table.separator
    table.grid, table.line_of = Grid.from_lines(lines, separator), lambda index: first + 1 + index
    width, skipped = len(table.header or headless), set[int]()
    untidy = _untidy_lines(text, lines, table, separator, next(iter(required), "start"))
    for span, cells in _split_with_care(lines, untidy, table):
        skipped.update(span[1:])
        is_comment = _COMMENT.match(lines[span.start]) and _is_comment(cells, table, len(required))
        if is_comment or not "".join(cells).strip() or list(map(str.strip, cells)) == table.header:
            skipped.add(span.start)
        elif table.separator == "," and len(cells) > width and "".join(cells[width:]).strip():
            problem = f"{len(cells)} cells for {width} columns; put quotes around a cell that holds a comma"
            raise line_error(source, table.line_of(span.start), problem)
        else:
            table.grid.mended[span.start] = cells
    table.rows = range(len(lines))
    if skipped:
        table.keep(index not in skipped for index in table.rows)
    return table


def _untidy_lines(text: str, lines: list[str], table: Table, separator: str, needed: str) -> Sequence[int]:
    """The lines that may be no row, or whose cells may not be what lies between their separators."""
    grid, place = table.grid, table.places[needed]
    if separator in ", " and grid.width > len(table.header or table.places):
        return range(len(lines))
    # A blank row, a repeated header and a row of unusual length all lack a value that every row needs.
    values = list(map(str.strip, grid.column(place)))
    untidy = {index for value in ("", *table.header[place : place + 1]) for index in _find_all(value, values)}
    for mark in filter(text.__contains__, '"#'):
        untidy.update(index for index, line in enumerate(lines) if mark in line)
    if _is_typed(table):
        untidy.update(index // grid.width for index in _find_all("", grid.cells))
    if separator == " " and not "".join(lines).isprintable():  # tabs and other spaces separate too
        untidy.update(index for index, line in enumerate(lines) if not line.isprintable())
    return range(len(lines)) if _is_typed(table) and grid.width < 3 else sorted(untidy)


def _find_all(value: str, cells: list[str]) -> list[int]:
    is_present = value in cells if value else not all(cells)
    return [index for index, cell in enumerate(cells) if cell == value] if is_present else []


def _is_typed(table: Table) -> bool:
    """Whether any run of spaces and tabs may stand for one separator."""
    return table.separator == " " or (table.separator == "\t" and not table.header)


def _split_with_care(
    lines: list[str], wanted: Sequence[int], table: Table
) -> Iterable[tuple[range, list[str]]]:
    width = len(table.header or table.places) if _is_typed(table) else 0
    rows = split_quoted(lines, wanted, table.separator, table.source, table.line_of(0))
    if table.separator not in "\t ":
        return rows
    if not width:
        # Spreadsheets quote cells between tabs too, but to Raven a quote is a letter like any other.
        with contextlib.suppress(LabelError):
            return list(rows)
    return ((range(index, index + 1), split_line(lines[index], table.separator, width)) for index in wanted)


def _find_layout(
    lines: list[str], source: str, columns: Columns, required: Collection[str], headless: Sequence[str]
) -> tuple[Table, int]:
    """An empty table, and the index of the line at which its rows begin."""
    filled = ((index, line) for index, line in enumerate(lines) if line.strip())
    opening = list(itertools.islice(filled, _MAX_TITLE_LINES))
    time_places = [place for place, name in enumerate(headless) if name in _TIME_COLUMNS]

    def count_times(line: str, separator: str) -> int:
        cells = [] if _COMMENT.match(line) else split_line(line, separator, len(headless))
        return sum(parse_seconds(cells[place]) is not None for place in time_places if 1 < len(cells) > place)

    nearest, nearest_line = Table(source), opening[0][0] + 1 if opening else 1
    for (index, line), separator in itertools.product(opening, _SEPARATORS):
        if len(line) > _MAX_HEADER_LENGTH:
            continue
        table = Table.from_header(source, split_line(line, separator), columns)
        table.separator = separator
        # In a title such as "Start and end of each label", the spaces separate nothing.
        is_prose = separator == " " and (len(table.places) < len(table.header) or "," in line)
        if required and all(name in table.places for name in required) and not is_prose:
            _refuse_twin_columns(table, index + 1)
            return table, index + 1
        if len(table.places) > len(nearest.places) and not is_prose:
            nearest, nearest_line = table, index + 1
        if headless and count_times(line, separator) == len(time_places):
            if nearest.places.keys() & _TIME_COLUMNS and len(nearest.places) > 1:
                break  # a header that we half understand may give the columns another meaning
            # A line above with one good time is a row with a mistake, not a title.
            first = next(above for above, text in opening if count_times(text, separator))
            return Table(source, [], {name: n for n, name in enumerate(headless)}, {}, separator), first
    if headless and all(line.lstrip().startswith(("#", ";;")) for _, line in opening):
        return Table(source), len(lines)
    if nearest.places or not headless:
        missing = " or ".join(repr(name) for name in required if name not in nearest.places)
        raise line_error(source, nearest_line, f"the header has no column {missing}")
    found = quoted(opening[0][1])
    raise line_error(source, nearest_line, f"expected {', '.join(headless)}, but found {found}")


def _refuse_twin_columns(table: Table, line: int) -> None:
    keys = [_column_key(cell) for cell in table.header]
    for place in table.places.values():
        if keys.count(keys[place]) > 1:
            raise line_error(table.source, line, f"two columns are named {quoted(table.header[place])}")


def _is_comment(cells: list[str], table: Table, least: int) -> bool:
    """Whether a line that starts with `#` is a comment, and not a row about a file such as `#1.wav`."""
    return not table.header or cells[0].startswith("# ") or sum(map(bool, cells)) < least


@functools.lru_cache(maxsize=1024)
def _column_key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def csv_line(cells: Iterable[object], separator: str = ",") -> str:
    """One row. Text that a spreadsheet would run as a formula gets a leading `'`, which reading takes off."""
    return separator.join(map(csv_cell, cells)) + "\n"


def csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    if _FORMULA.match(value):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value
