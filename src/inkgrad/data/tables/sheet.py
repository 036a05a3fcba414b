"""The one reader of tables as people save them: any common separator, below a title, among empty rows.

Training data, rosters and labels.csv all come through `Sheet`, so they agree on what the header is, and on the
rule that a row with more or fewer cells than the header is an error.
"""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from inkgrad.errors import DataError

HEAD_ROWS = 30  # looked at to find the separator and the header
SEPARATORS = ";\t|,"  # commas come last, since they can also be decimal marks
NOT_UTF_8 = "it is not UTF-8 text; save it as 'CSV UTF-8'"
_QUOTED = re.compile(r'"[^"]*"')
_AS_TEXT = re.compile(r'="(.*)"|\'(.*)', re.DOTALL)
ROUNDED = re.compile(r"-?[0-9]([.,][0-9]+)?[Ee]\+[0-9]+")


class Row(NamedTuple):
    line: int  # where it starts in the file, from 1
    cells: list[str]


class Sheet:
    """The layout of a table, found in its first rows that are not empty.

    is_value    whether a cell looks like data, as against a heading
    known       headings to expect, in lower case
    loose_ends  forgives empty cells after the last column. Only for tables whose cells may not be empty:
                in others, a stray separator can push an empty last cell out

    `names` has a heading for each column, or empty ones. The data starts after `lines_above` lines.
    """

    def __init__(
        self,
        head: Sequence[Row],
        is_value: Callable[[str], bool],
        known: Collection[str] = (),
        *,
        loose_ends: bool = False,
    ) -> None:
        if not head:
            raise DataError("it is empty")
        is_value = functools.cache(is_value)  # a wide table repeats a few values many times
        self._head, self._is_value, self._known, self._loose_ends = head, is_value, known, loose_ends
        body = [row.cells for row in head[len(head) // 2 :]]  # below any title
        self._width = Counter(map(self._length, reversed(body))).most_common(1)[0][0]
        columns = ([cell for cell in column if cell] for column in itertools.zip_longest(*body))
        self._of_values = [c for c, cells in enumerate(columns) if 2 * sum(map(is_value, cells)) >= len(cells) > 0]
        self._several = any(any(cells[1:]) for cells in body)
        header = self._header()
        if header is None:
            self.names = [""] * self._width
            first = next((row for row in head if not self._is_title(row.cells)), head[0])
            self.lines_above = first.line - 1
        else:
            cells = head[header].cells
            self.names = cells[: max(self._length(cells), self._width)]
            self.lines_above = head[header + 1].line - 1 if header + 1 < len(head) else head[header].line
        self.has_header = header is not None

    def data(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Those of `rows` that lie below the header, each checked to have a cell for every column."""
        width = len(self.names)
        for line, cells in rows:
            if line <= self.lines_above:
                continue
            if len(cells) != width and not (self._loose_ends and len(cells) > width and not any(cells[width:])):
                count, shown = len(cells), f" ({' | '.join(cells)[:80]})" if len(cells) < 12 else ""
                advice = "; a cell that holds the separator needs quotes around it" * (count > width)
                raise DataError(
                    f"row {line} has {count} cell{'s' * (count > 1)}{shown}, "
                    f"where the {'header' if self.has_header else 'table'} has {width}{advice}"
                )
            yield Row(line, cells[:width])

    def _header(self) -> int | None:
        """The fullest row of headings that has only titles above it. The first of equals: the rest are data."""
        found: dict[int, tuple[int, int, bool]] = {}
        with_values: list[list[str]] = []
        for position, (line, cells) in enumerate(self._head):
            after_gap = position > 0 and line > self._head[position - 1].line + 1
            if self._is_heading(position):
                # Lines such as "Year, 2024" may stand above a header, if they are clearly apart from the table.
                if all(
                    above[0].endswith(":")
                    or (_filled(above) < _filled(cells) and (after_gap or len(above) != len(cells)))
                    for above in with_values
                ):
                    found[position] = self._known_in(cells), _filled(cells), after_gap
            elif self._values_in(cells):
                with_values.append(cells)
        return max(found, key=found.__getitem__, default=None)

    def _is_heading(self, position: int) -> bool:
        line, cells = self._head[position]
        words = {c for c, cell in enumerate(cells) if cell and not self._is_value(cell)}
        over_values = [cells[c] for c in words.intersection(self._of_values)]
        if self._known_in(cells) > 1 or self._known_in(over_values) or _numbers_columns(cells, words):
            return True
        if self._length(cells) != self._width:  # a title, unless it is much like a header that rows fail to match
            before_gap = position + 1 < len(self._head) and self._head[position + 1].line > line + 1
            return not before_gap and len(words) == _filled(cells) >= max(2, self._width / 2)
        if self._several and not any(cells[1:]):  # a title, padded by a spreadsheet
            return False
        if not self._of_values:
            return 2 * len(words) > _filled(cells)
        return len(over_values) + self._known_in(cells) > self._values_in(cells) and bool(over_values)

    def _is_title(self, cells: list[str]) -> bool:
        sparse = self._length(cells) != self._width or (self._several and not any(cells[1:]))
        return sparse and not self._values_in(cells)

    def _values_in(self, cells: list[str]) -> int:
        return sum(self._is_value(cells[c]) for c in self._of_values if c < len(cells) and cells[c])

    def _known_in(self, cells: list[str]) -> int:
        return sum(cell.casefold() in self._known for cell in cells)

    def _length(self, cells: list[str]) -> int:
        return max(c + 1 for c, cell in enumerate(cells) if cell) if self._loose_ends else len(cells)


def find_separator(lines: Sequence[str], among: str = SEPARATORS) -> str | None:
    """The one that most of a table's first lines hold outside quotes, if any."""
    lines = [line for line in _QUOTED.sub("x", "".join(lines)).split("\n") if line.strip(f'{SEPARATORS} "\r')]
    above, body = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    marks = [mark for mark in among if 2 * sum(mark in line for line in body) > len(body)]
    marks = marks or [mark for mark in among if 2 * sum(mark in line for line in lines) >= len(lines) > 0]
    for line in reversed(above):  # where rows hold two, as with a;b in a cell, the header holds the right one
        if len(held := [mark for mark in marks if mark in line]) == 1 and held[0] in body[0]:
            return held[0] if line.count(held[0]) == body[0].count(held[0]) else marks[0]
    return marks[0] if marks else None


def parse_rows(lines: Iterable[str], separator: str | None, lines_before: int = 0) -> Iterator[Row]:
    """The rows that are not empty, with their cells stripped. With no separator, each has one cell."""
    if separator == " ":  # np.savetxt starts its header with "# "
        lines = (line.strip().removeprefix("# ").replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator or "\x1f", skipinitialspace=True, strict=True)
    line = lines_before + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(line, cells)
            line = lines_before + reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"row {line} has a stray quote, or one that is never closed ({error})") from error


def decoded(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise DataError(NOT_UTF_8) from error


def text_lines(text: str) -> list[str]:
    if "\0" in text:
        raise DataError(NOT_UTF_8)
    return [line + "\n" for line in re.split(r"\r*\n|\r", text.removeprefix("\ufeff"))]


def as_typed(cell: str) -> str:
    """0522 from '0522 or ="0522", the two ways to make a spreadsheet keep a number as text."""
    return (kept[1] or kept[2] or "") if (kept := _AS_TEXT.fullmatch(cell)) else cell


def require_not_rounded(cell: str, line: int) -> None:
    if ROUNDED.fullmatch(cell):
        raise DataError(
            f"row {line}: a spreadsheet has rounded a number to {cell}, and its last digits are lost; "
            "format the column as text, and enter or import its numbers again"
        )


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _numbers_columns(cells: list[str], words: Collection[int]) -> bool:
    """Whether a row reads 0, 1, 2..., which is how pandas heads columns that have no names."""
    numbers = [cell for c, cell in enumerate(cells) if cell and c not in words]
    start = 1 if len(numbers) > 10 and numbers[0] == "1" else 0
    return len(numbers) > 3 and numbers == [str(start + column) for column in range(len(numbers))]
