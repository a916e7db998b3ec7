"""The shape of a delimited file: its separator, its titles, its header and its rows."""

import csv
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from statistics import mode
from typing import NamedTuple

from kernelopt.core.errors import InputError
from kernelopt.io.cells import FEW, is_missing, is_number

# Commas come last, because they may be decimal marks.
SEPARATORS = "\t;|,"
# Enough rows to tell the shape of a file by.
SAMPLE = 200


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def reach(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return next((i for i in range(len(self.cells), 0, -1) if self.cells[i - 1]), 0)


class Grid(NamedTuple):
    """Rows of one width, and what stood above them."""

    separator: str
    titles: list[Row]
    header: Row | None
    rows: list[Row]


def split(text: str, header: bool | None) -> Grid:
    """Cut text into a grid. With `header=None`, the rows show whether the first is a header."""
    separator = _separator(text)
    rows = list(_rows(text, separator))
    if len(rows) < 2:
        raise InputError("The file holds no table: it needs one line for each sample.")
    usual = mode(len(row.cells) for row in rows)
    width = max(row.reach for row in rows if len(row.cells) == usual)
    if width < 2:
        raise InputError(
            "The file has only one column. It needs features and a label, separated by commas, "
            "semicolons or tabs."
        )
    full = [row for row in rows if row.reach <= width <= len(row.cells)]
    first = next((row for row in full if len(row.filled) > width / 2), full[0])
    if header and (short := rows[0]).line < first.line and len(short.filled) == width - 1 > 1:
        _cut(short, width)  # A header that lacks a name is no title: refuse it.
    if header is None:
        header = _is_header(first, [row for row in full if row.line > first.line][:SAMPLE], width)
    # With no header to mark where the table starts, only a lone piece of text is surely a title.
    above = rows[: rows.index(first)]
    titles = [row for row in above if header or _is_lone_text(row)]
    body = [row for row in above if row not in titles] + rows[len(above) + header :]
    return Grid(
        separator, titles, _cut(first, width) if header else None, [_cut(r, width) for r in body]
    )


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # An unclosed quotation mark would silently swallow the rows after it.
            if reader.line_num > line and any(
                cell.count(separator) >= max(len(cells) - 1, 1) and "\n" in cell for cell in cells
            ):
                raise csv.Error("a quotation mark is not closed")
            if any(stripped := [cell.strip() for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read as CSV: {error}.") from error


def _separator(text: str) -> str:
    """Pick the separator that lays bare the most numbers, then the one with the evenest rows."""
    scores = {}
    for separator in SEPARATORS:
        try:
            rows = list(islice(_rows(text, separator), SAMPLE))
        except InputError:
            continue
        widths = Counter(len(row.cells) for row in rows).most_common(1)
        if widths and widths[0][0] > 1:
            numbers = sum(is_number(cell) for row in rows[-FEW:] for cell in row.cells)
            scores[separator] = numbers, widths[0][1]
    spaces = not any(separator in text for separator in SEPARATORS)
    return max(scores, key=scores.__getitem__, default=" " if spaces else ",")


def _is_header(first: Row, below: list[Row], width: int) -> bool:
    """Count the cells that are unlike their column, and those that are like it."""
    unlike = alike = 0
    for index, cell in enumerate(first.cells[:width]):
        column = [row.cells[index].casefold() for row in below if not is_missing(row.cells[index])]
        if is_missing(cell) or not column:
            continue
        if sum(map(is_number, column[: 2 * FEW])) > len(column[: 2 * FEW]) / 2:
            alike, unlike = alike + is_number(cell), unlike + (not is_number(cell))
        elif cell.casefold() in column:
            alike += 1
        elif len(set(column)) <= min(FEW, len(column) / 2):
            unlike += 1
    if unlike > alike:
        return True
    if alike and not unlike and not _counts_columns(first.filled):
        return False
    raise InputError(
        f"Line {first.line} could be a header or a sample: {', '.join(first.filled[:6])[:60]}. "
        "Say which with --header or --no-header."
    )


def _counts_columns(cells: list[str]) -> bool:
    """Whether the cells run 0, 1, 2 or 1, 2, 3, except perhaps for a label at the end."""
    count = max(len(cells) - 1, 3)
    return any(cells[:count] == [str(start + i) for i in range(count)] for start in (0, 1))


def _is_lone_text(row: Row) -> bool:
    return row.reach == 1 and not any(is_number(word) for word in row.cells[0].split()[:1])


def _cut(row: Row, width: int) -> Row:
    if len(row.cells) < width or row.reach > width:
        raise InputError(
            f"Line {row.line} has {row.reach} of the table's {width} columns, and starts with "
            f"{row.filled[0][:40]!r}. Correct or remove that line."
            if row.reach < width
            else f"Line {row.line} has {row.reach} columns, but the table has {width}. Correct "
            "that line, and put quotation marks around any value that holds the separator."
        )
    return Row(row.line, row.cells[:width])
