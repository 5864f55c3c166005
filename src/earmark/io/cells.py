"""Splitting the lines of a table into cells, which are then taken a column at a time."""

import csv
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from earmark.io.text import line_error

# Audacity never quotes, but a spreadsheet that saves its file does, for a tab, a comma or a quote in a label.
_QUOTED_BY_SPREADSHEET = re.compile(r'\t"[^"\t,]*+([\t,]|"")([^"]|"")*+"(\t|$)')


@dataclass
class Grid:
    """Rows of `width` cells, end to end in one list, since a list for each row would cost more than all else.

    The rows of `mended` stand in for those in the list, and may have any length.
    """

    cells: list[str] = field(default_factory=list)
    width: int = 1
    mended: dict[int, list[str]] = field(default_factory=dict)

    @classmethod
    def from_lines(cls, lines: Sequence[str], separator: str) -> "Grid":
        """A row for each line, cut at every separator. One with an unusual number of cells is left empty."""
        if not lines:
            return cls()
        counts = list(map(str.count, lines, itertools.repeat(separator)))
        usual = statistics.median_high(counts)
        if counts.count(usual) < len(lines):
            empty = separator * usual
            lines = [line if count == usual else empty for line, count in zip(lines, counts, strict=True)]
        return cls(separator.join(lines).split(separator), usual + 1)

    def __len__(self) -> int:
        return len(self.cells) // self.width

    def column(self, place: int) -> list[str]:
        """A cell of each row, or "" where the row is too short."""
        column = self.cells[place :: self.width] if place < self.width else [""] * len(self)
        for index, row in self.mended.items():
            column[index] = row[place] if place < len(row) else ""
        return column


def split_quoted(
    lines: Sequence[str], wanted: Iterable[int], separator: str, source: str, first_line: int
) -> Iterator[tuple[range, list[str]]]:
    """The lines and the cells of each CSV row that begins at a `wanted` index. A cell may span lines."""
    position = 0

    def following() -> Iterator[str]:
        nonlocal position
        while position < len(lines):
            position += 1
            yield lines[position - 1] + "\n"

    reader = csv.reader(following(), delimiter=separator, skipinitialspace=True, strict=True)
    for index in wanted:
        if index >= position:
            position = index
            try:
                cells = next(reader)
            except csv.Error as error:
                problem = f"a misplaced quote or an overlong cell ({error})"
                raise line_error(source, first_line + index, problem) from None
            yield range(index, position), cells


def split_line(line: str, separator: str, width: int = 0) -> list[str]:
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
