"""Text tables as people save them: any separator, a title above the header, blank rows, decimal commas."""

import codecs
import contextlib
import csv
import functools
import itertools
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from earmark.core.errors import LabelError
from earmark.io.times import could_be_thousands, find_decimal_mark, parse_seconds

Columns = Mapping[str, Sequence[str]]

MAX_TEXT_BYTES = 512 * 2**20
_MAX_TITLE_LINES = 100
_MAX_HEADER_LENGTH = 100_000
_SEPARATORS = ("\t", ";", "|", " ", ",")  # the comma is last, since it may be a decimal mark
_TIME_COLUMNS = ("start", "end", "duration")
_UNITS = {"": 1.0, "s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 0.001, "milliseconds": 0.001}
_FORMULA = re.compile(r"'*\s*[=+\-@].", re.DOTALL)
_COMMENT = re.compile(r"\s*#(?![A-Z]+(/0)?[!?]|N/A|#+[\t;,])")  # not a spreadsheet's #REF! or ####
# Audacity never quotes, but a spreadsheet that saves its file does, for a tab, a comma or a quote in a label.
_QUOTED_BY_SPREADSHEET = re.compile(r'\t"[^"\t,]*+([\t,]|"")([^"]|"")*+"(\t|$)')
_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")  # as we write a byte of a file name that is not UTF-8
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^#')


def line_error(source: str, line: int, problem: str) -> LabelError:
    return LabelError(f"{source}, line {line}: {problem}")


def quoted(text: str) -> str:
    """A user's text, made fit for a one-line message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def read_text(path: str | os.PathLike[str]) -> str:
    """A UTF-8 or UTF-16 file, with `\\n` at the end of each line."""
    with open(path, "rb") as file:
        too_large = os.fstat(file.fileno()).st_size > MAX_TEXT_BYTES
        content = file.read(4096)
        wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if b"\0" in content and not wide:
            raise LabelError(f"{path}: not a text file; save it as text or CSV in UTF-8")
        if len(content) == 4096 and not too_large:
            content += file.read(MAX_TEXT_BYTES)
    if too_large or len(content) > MAX_TEXT_BYTES:
        raise LabelError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 20} MB for labels")
    try:
        text = content.decode("utf-16" if wide else "utf-8")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise line_error(os.fspath(path), line, "not UTF-8 text; save the file as UTF-8") from None
    # Files joined end to end have byte-order marks in the middle too.
    return re.sub("\r+\n?", "\n", text.replace("\ufeff", "")).rstrip("\x1a")


@dataclass
class Table:
    """Rows, and where each wanted column lies in them."""

    source: str
    header: list[str] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)
    separator: str = ""
    rows: list["Row"] = field(default_factory=list)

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
        cells = (cell for name in _TIME_COLUMNS if name in self.places for cell in self.texts(name))
        return find_decimal_mark(cell for cell in cells if "." in cell or "," in cell)

    def texts(self, column: str) -> list[str]:
        """`Row.text` of every row. A clean column is taken in one sweep."""
        if column not in self.places:
            return [""] * len(self.rows)
        place = self.places[column]
        texts = [row.cells[place].strip() if place < len(row.cells) else "" for row in self.rows]
        return [row.text(column) for row in self.rows] if "'" in "".join(texts) else texts

    def times(self, column: str) -> Sequence[float | None]:
        """`Row.seconds` of every row. A column of plain numbers is taken in one sweep."""
        if column not in self.places:
            return [None] * len(self.rows)
        texts, unit = self.texts(column), self.units.get(column, 1.0)
        if "".join(texts).replace(".", "").isdecimal() and self.decimal_mark != ",":
            with contextlib.suppress(ValueError):
                times = [float(text) * unit for text in texts]
                if max(times) < math.inf:
                    return times
        return [row.seconds(column) for row in self.rows]


@dataclass(slots=True, eq=False)
class Row:
    table: Table = field(repr=False)
    line: int
    cells: list[str]

    def text(self, column: str) -> str:
        """The cell, trimmed, or "" if the row or the table has none."""
        try:
            text = self.cells[self.table.places[column]].strip()
        except LookupError:
            return ""
        guarded = text[:1] == "'" and self.table.separator and self.table.header and _FORMULA.match(text)
        return text[1:] if guarded else text

    def seconds(self, column: str) -> float | None:
        """The cell as a time, or None if it is empty."""
        text, table = self.text(column), self.table
        if not text:
            return None
        unit, mark = table.units.get(column, 1.0), table.decimal_mark
        if mark is None and table.separator == "," and could_be_thousands(text):
            point, plain = text.replace(",", "."), text.replace(",", "")
            raise self.error(f"the {column} {quoted(text)} could be {point} or {plain}; write one of those")
        parsed = parse_seconds(text, mark, unit)
        if parsed is None:
            raise self.error(f"the {column} {quoted(text)} is not a time, such as 62.5 or 1:02.5")
        return parsed

    def error(self, problem: str) -> LabelError:
        return line_error(self.table.source, self.line, problem)


def read_table(path: str | os.PathLike[str], columns: Columns, required: Collection[str]) -> list[Row]:
    """The rows under a header that names the `required` ones of `columns`, which maps names to aliases."""
    return parse_table(read_text(path), os.fspath(path), columns, required).rows


def parse_table(
    text: str, source: str, columns: Columns, required: Collection[str], headless: Sequence[str] = ()
) -> Table:
    """As `read_table`. With no header, the columns are those of `headless`, from the first row with times."""
    lines = _ESCAPED_BYTE.sub(lambda match: chr(int(match[1], 16)), text).split("\n")
    table, first = _find_layout(lines, source, columns, required, headless)
    width, title, has_hashes = len(table.header or headless), table.header[:1], "#" in text
    for number, cells in _split_rows(lines, first, table):
        leading = cells[0].strip() if cells else ""
        if not leading and not "".join(cells).strip():
            continue
        if has_hashes and _COMMENT.match(lines[number - 1]) and _is_comment(cells, table, len(required)):
            continue
        if leading in title and _repeats_header(cells, table):
            continue
        if len(cells) > width and table.separator == "," and "".join(cells[width:]).strip():
            problem = f"{len(cells)} cells for {width} columns; put quotes around a cell that holds a comma"
            raise line_error(source, number, problem)
        table.rows.append(Row(table, number, cells))
    return table


def _find_layout(
    lines: list[str], source: str, columns: Columns, required: Collection[str], headless: Sequence[str]
) -> tuple[Table, int]:
    """An empty table, and the index of the line at which its rows begin."""
    filled = ((index, line) for index, line in enumerate(lines) if line.strip())
    opening = list(itertools.islice(filled, _MAX_TITLE_LINES))
    time_places = [place for place, name in enumerate(headless) if name in _TIME_COLUMNS]

    def count_times(line: str, separator: str) -> int:
        cells = [] if _COMMENT.match(line) else _split(line, separator, len(headless))
        return sum(parse_seconds(cells[place]) is not None for place in time_places if 1 < len(cells) > place)

    nearest, nearest_line = Table(source), opening[0][0] + 1 if opening else 1
    for (index, line), separator in itertools.product(opening, _SEPARATORS):
        if len(line) > _MAX_HEADER_LENGTH:
            continue
        table = Table.from_header(source, _split(line, separator), columns)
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


def _split_rows(lines: list[str], first: int, table: Table) -> Iterator[tuple[int, list[str]]]:
    if table.separator not in ("\t", " ", ""):
        return _split_quoted(lines, first, table)
    width = 0 if table.header and table.separator == "\t" else len(table.header or table.places)
    if not width and any('"' in line for line in lines):
        # Spreadsheets quote cells between tabs too, but to Raven a quote is a letter like any other.
        with contextlib.suppress(LabelError):
            return iter(list(_split_quoted(lines, first, table)))
    return ((index + 1, _split(lines[index], table.separator, width)) for index in range(first, len(lines)))


def _split_quoted(lines: list[str], first: int, table: Table) -> Iterator[tuple[int, list[str]]]:
    rest = (line + "\n" for line in itertools.islice(lines, first, None))
    reader = csv.reader(rest, delimiter=table.separator, skipinitialspace=True, strict=True)
    number = first + 1
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise line_error(table.source, number, f"a misplaced quote or an overlong cell ({error})") from None


def _split(line: str, separator: str, width: int = 0) -> list[str]:
    """The cells of one line. `width` is their number in a format such as Audacity's, which has no quoting."""
    if '"' in line and (not width or line.startswith('"') or _QUOTED_BY_SPREADSHEET.search(line)):
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            pass
    if separator == " ":
        return line.split(None, width - 1)
    cells = line.split(separator)
    if (
        width
        and separator == "\t"
        and (len(cells) < min(width, 3) or "" in cells[:width])
        and not line[:1].isspace()
    ):
        return line.split(None, width - 1)  # typed with spaces, or with several tabs
    return cells


def _is_comment(cells: list[str], table: Table, least: int) -> bool:
    """Whether a line that starts with `#` is a comment, and not a row about a file such as `#1.wav`."""
    return not table.header or cells[0].startswith("# ") or sum(map(bool, cells)) < least


def _repeats_header(cells: list[str], table: Table) -> bool:
    return [cell.strip() for cell in cells] == table.header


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
