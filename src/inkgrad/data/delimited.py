"""CSV as people save it: any common separator, with or without a header, below a title, among empty rows."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.source import Samples
from inkgrad.data.streams import reading, unpacked
from inkgrad.data.tables import LABEL_NAMES, Table, as_number
from inkgrad.errors import DataError

BLOCK_CHARACTERS = 2**18  # parsed at a time, so that the scratch stays in cache
MAX_ROW_CHARACTERS = 2**24
HEAD_ROWS = 30  # looked at to find the separator and the header
NOT_PLAIN = 1000  # more than three digits can write
DECIMAL_COMMA = re.compile(r",(?<=\d,)(?=\d)")
DECIMAL_POINT = re.compile(r"\.(?<=\d\.)\d")


def read_csv(path: Path) -> Samples:
    with reading(path), unpacked(path) as (stream, _):
        try:
            return _Reader(io.TextIOWrapper(stream, encoding="utf-8-sig")).samples()
        except UnicodeDecodeError as error:
            raise DataError("it is not UTF-8 text; save it as 'CSV UTF-8'") from error
        except csv.Error as error:
            raise DataError(f"it is not a table: {error}") from error


class _Reader:
    """Finds the layout in the first rows, then hands a `Table` the rest. Rows are named by their line."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._line_numbers: list[NDArray[Any]] = []  # of the rows of data, block by block
        head: list[str] = []
        filled: list[int] = []  # which lines of the head are not empty
        while len(filled) < HEAD_ROWS and (line := self._line()):
            head.append(line)
            if line.strip(' \t,;|"\n'):
                filled.append(len(head) - 1)
        if not filled:
            raise DataError("it is empty")
        self._separator = _separator([head[line] for line in filled])
        rows = [self._cells(self._with_points(head[line])) for line in filled]
        if head[filled[-1]].rstrip(" \n").endswith(self._separator):
            rows = _without_blank_label(rows)
        names, first = _header(rows)
        text_columns = _text_columns(rows[first : first + 5])
        self._table = Table(names, text_columns, lambda row: f"row {np.concatenate(self._line_numbers)[row]}")
        self._inner = _columns(self._table.inner)
        self._lines_done = filled[first] if first < len(rows) else len(head)
        self._head = "".join(head[self._lines_done :])

    def samples(self) -> Samples:
        table, inner = self._table, self._inner
        # Once it has freed something this large, glibc stops handing each block's scratch back to the system.
        np.empty(64 * BLOCK_CHARACTERS, np.uint8)
        for block in self._blocks():
            first_line = self._lines_done + 1
            plain = _plain_numbers(block, self._separator, len(table.names))
            if plain is not None and all(plain[:, c].max(initial=0) < NOT_PLAIN for c in (inner, table.apart)):
                self._lines_done += len(plain)
                self._line_numbers.append(first_line + np.arange(len(plain)))
                table.add(plain[:, inner], list(plain[:, table.apart].T))
            else:
                lines = [line.rstrip(self._separator + " ") for line in self._with_points(block).split("\n")]
                self._lines_done += len(lines) - 1
                kept = [number for number, line in enumerate(lines) if line.strip(self._separator + ' \t"')]
                self._line_numbers.append(first_line + np.array(kept, np.int64))
                lines = [lines[number] for number in kept]
                # A small file is not worth importing Numba for.
                if lines and not (len(block) >= BLOCK_CHARACTERS and '"' not in block and self._add_decimals(lines)):
                    self._add_lines(lines)
        return table.samples()

    def _blocks(self) -> Iterator[str]:
        """Whole lines, each ending in a newline."""
        block = self._head
        while block := block + self._text.read(BLOCK_CHARACTERS) + self._line():
            yield block if block.endswith("\n") else block + "\n"
            block = ""

    def _line(self) -> str:
        line = self._text.readline(MAX_ROW_CHARACTERS)
        if len(line) == MAX_ROW_CHARACTERS:
            raise DataError(f"a row is over the limit of {MAX_ROW_CHARACTERS:,} characters")
        return line

    def _with_points(self, text: str) -> str:
        """Semicolons come from places that write 0,5. Beside 1.234, either may mark thousands."""
        if self._separator == ";" and "," in text and not DECIMAL_POINT.search(text):
            return DECIMAL_COMMA.sub(".", text)
        return text

    def _cells(self, line: str) -> list[str]:
        line = line.rstrip(self._separator + " \n")
        return next(csv.reader([line], delimiter=self._separator, skipinitialspace=True))

    def _add_decimals(self, lines: list[str]) -> bool:
        """Add unquoted rows if their inputs are all plain decimals, and say whether they were."""
        from inkgrad.data.decimals import parse

        table, mark, width = self._table, self._separator, len(self._table.names)
        inner = parse(lines, mark, width)[:, self._inner]
        if not inner.size or np.isnan(inner).any():
            return False
        apart = [
            [line.split(mark, c + 1)[c] if 2 * c < width else line.rsplit(mark, width - c)[1] for line in lines]
            for c in table.apart
        ]
        table.add(inner, [_unpadded(cells) for cells in apart])
        return True

    def _add_lines(self, lines: list[str]) -> None:
        """Parse rows that may hold floats, quotes or text."""
        table = self._table
        cells: dict[int, list[str]] = {c: [] for c in set(range(len(table.names))).difference(table.inner)}
        try:
            numbers = np.loadtxt(
                lines,
                np.float32,
                comments=None,
                delimiter=None if self._separator == " " else self._separator,
                quotechar='"',
                converters={column: partial(_set_aside, found) for column, found in cells.items()},
                ndmin=2,
            )
        except ValueError as error:
            raise self._fault(lines) from error
        if numbers.shape != (len(lines), len(table.names)):
            raise self._fault(lines)
        table.add(numbers[:, self._inner], [_unpadded(cells[column]) for column in table.apart])

    def _fault(self, lines: list[str]) -> DataError:
        """Go through `lines` cell by cell, to name what could not be parsed."""
        table, width = self._table, len(self._table.names)
        rows_before = sum(map(len, self._line_numbers[:-1]))
        for row, line in enumerate(lines):
            cells, name = self._cells(line), f"row {self._line_numbers[-1][row]}"
            if line.count('"') % 2:
                return DataError(f"{name} opens a quote that it does not close")
            if len(cells) == width - 1:
                return DataError(f"{name} lacks a cell: it ends before {table.column_name(width - 1)}")
            if len(cells) != width:
                return DataError(f"{name} has {len(cells)} cell{'s' * (len(cells) > 1)}, where the table has {width}")
            for column in table.inner:
                if math.isnan(as_number(cells[column])):
                    return table.bad_cell(rows_before + row, column, cells[column])
        first, last = self._line_numbers[-1][[0, -1]]
        return DataError(f"rows {first} to {last} are not plain numbers; look for stray quotes or spaces")


def _plain_numbers(block: str, separator: str, width: int) -> NDArray[np.uint16] | None:
    """The usual case, all at once: rows of `width` cells that hold only digits. Otherwise None.

    A cell that is empty or has over three digits comes out as NOT_PLAIN or more.
    """
    characters = np.frombuffer(b"\n\n\n\n" + block.encode(), np.uint8)
    is_end = (characters == ord(separator)) | (is_newline := characters == ord("\n"))
    digits = characters - np.uint8(ord("0"))
    is_digit = digits < 10
    if not (is_digit | is_end).all():
        return None
    ends = np.flatnonzero(is_end[4:])
    rows = np.count_nonzero(is_newline[4:])
    if len(ends) != rows * width or not is_newline[4:][ends[width - 1 :: width]].all():
        return None
    # At each position, the number that the three characters before it would make if a cell ended there.
    digits *= is_digit
    one, two, three, four = (slice(4 - back, -back) for back in (1, 2, 3, 4))
    hundreds = digits[three] * is_digit[two]
    too_long = is_digit[two] & is_digit[three] & is_digit[four]
    hundreds += np.uint8(NOT_PLAIN // 100) * (too_long | ~is_digit[one])
    numbers = np.uint16(100) * hundreds + (np.uint8(10) * digits[two] + digits[one])
    return numbers.take(ends).reshape(rows, width)


def _separator(lines: list[str]) -> str:
    """The first that most lines hold. Commas come late, since they can also be decimal marks."""
    lines = lines[len(lines) // 2 :]  # below any title
    return next((mark for mark in ";\t|," if 2 * sum(mark in line for line in lines) > len(lines)), " ")


def _header(rows: list[list[str]]) -> tuple[list[str], int]:
    """The names of the columns, empty if they have none, and which of `rows` is the first with data."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    for position, cells in enumerate(rows):
        filled = [cell for cell in cells if cell.strip()]
        words = sum(map(_is_text, filled))
        if len(cells) == width and (2 * words > len(filled) or _numbers_columns(filled)):
            return cells, position + 1
        if len(cells) >= width or 2 * words < len(filled):  # anything shorter and wordy is a title
            if 2 * words > len(filled) and 2 * len(filled) > width:
                raise DataError(f"its header has {len(cells)} names, but its rows have {width} cells")
            return [""] * width, position
    raise DataError("it has no rows of data")


def _without_blank_label(rows: list[list[str]]) -> list[list[str]]:
    """Drop a last column that has the label's name and, as in a file to predict, nothing under it."""
    header = max(rows, key=len)
    if sum(len(cells) == len(header) for cells in rows) == 1 and header[-1].strip().lower() in LABEL_NAMES:
        return [cells[: len(header) - 1] for cells in rows]
    return rows


def _numbers_columns(cells: list[str]) -> bool:
    """Whether a row reads 0, 1, 2..., which is how pandas heads columns that have no names."""
    numbers = [cell.strip() for cell in cells if not _is_text(cell)]
    start = 1 if len(numbers) > 10 and numbers[0] == "1" else 0
    return len(numbers) > 3 and numbers == [str(start + column) for column in range(len(numbers))]


def _text_columns(rows: list[list[str]]) -> list[int]:
    """Those that start with text and hold no number. Text above numbers is a bad cell."""
    starts = [column for column, cell in enumerate(rows[0] if rows else []) if _is_text(cell)]
    return [c for c in starts if all(math.isnan(as_number(cells[c])) for cells in rows if c < len(cells))]


def _is_text(cell: str) -> bool:
    return bool(cell.strip()) and math.isnan(as_number(cell))


def _columns(columns: list[int]) -> slice | list[int]:
    """A slice where that picks the same, since it needs no copy."""
    unbroken = columns and columns == list(range(columns[0], columns[-1] + 1))
    return slice(columns[0], columns[-1] + 1) if unbroken else columns


def _unpadded(cells: list[str]) -> NDArray[Any]:
    """07 as 7, which is how a block of plain numbers reads it."""
    return np.array([cell.lstrip("0") or "0" if cell.isdecimal() else cell for cell in cells])


def _set_aside(found: list[str], cell: str) -> int:
    found.append(cell)
    return 0
