"""Training data as CSV. `Sheet` finds the layout, and Arrow parses the numbers, a block of rows on each core."""

import io
import itertools
import math
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.csv
from numpy.typing import NDArray

from inkgrad.data.formats.streams import reading, unpacked
from inkgrad.data.source import Samples
from inkgrad.data.tables.columns import LABEL_NAMES, Table, as_number, narrowed
from inkgrad.data.tables.sheet import HEAD_ROWS, NOT_UTF_8, Row, Sheet, find_separator, parse_rows
from inkgrad.errors import DataError

BLOCK_CHARACTERS = 2**22
MAX_ROW_CHARACTERS = 2**24
MOST_LINES_IN_A_CELL = 100
FEW_VALUES = 100
MOST_THREADS = 8  # more would only wait for the file
MINUS_SIGN = "\N{MINUS SIGN}"
GROUPED = re.compile(r"-?[0-9]{1,3}([.,\s'][0-9]{3})+([.,][0-9]+)?")
DECIMAL_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+([eE][-+]?[0-9]+)?")
NOT_THOUSANDS = re.compile(r"(?<![0-9])0,[0-9]|[0-9],([0-9]{1,2}|[0-9]{4,})(?![0-9])")


class _Block(NamedTuple):
    inner: NDArray[Any]
    apart: list[NDArray[Any]]
    decimal_mark: str | None  # if it has fractions


def read_csv(path: Path) -> Samples:
    with reading(path), _opened(path) as text:
        try:
            return _Reader(path, text).samples()
        except UnicodeDecodeError as error:
            raise DataError(NOT_UTF_8) from error


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    with unpacked(path) as (stream, _):
        yield io.TextIOWrapper(stream, encoding="utf-8-sig")


class _Reader:
    def __init__(self, path: Path, text: IO[str]) -> None:
        self._path, self._text = path, text
        lines, filled = [], 0
        while filled < HEAD_ROWS and (line := self._rest_of_row("")):
            lines += io.StringIO(line).readlines()
            filled += bool(line.strip(' \t,;|"\n'))
        self._separator = find_separator(lines) or " "
        head = list(parse_rows(lines, self._separator))
        self._sheet = Sheet(head, _is_number, LABEL_NAMES, loose_ends=True)
        first = [row.cells for row in itertools.islice(self._sheet.data(head), 5)]
        text_columns = _text_columns(first)
        self._table = Table(self._sheet.names, text_columns, lambda row: f"row {self._line_of(row)}")
        self._table.require_no_pictures(first)
        self._table.require_numbers(text_columns)
        self._head = "".join(lines[self._sheet.lines_above :])
        self._cells = len(head[-1].cells) if first else 0  # with any empty ones after the last column

    def samples(self) -> Samples:
        marks = set()
        for block in self._parsed_blocks():
            marks.add(block.decimal_mark)
            if marks >= {".", ","}:
                raise DataError("some of its rows have decimal points and others decimal commas; use one of the two")
            self._table.add(block.inner, block.apart)
        return self._table.samples()

    def _parsed_blocks(self) -> Iterator[_Block]:
        threads = min(pyarrow.cpu_count(), MOST_THREADS)
        pending: deque[Future[_Block | None]] = deque()
        block, lines_before = self._head, self._sheet.lines_above
        with ThreadPoolExecutor(threads) as pool:
            while (block := self._rest_of_row(block + self._text.read(BLOCK_CHARACTERS))) or pending:
                if block:
                    content = block.encode()
                    lines = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
                    pending.append(pool.submit(self._parse, content, lines_before, lines))
                    lines_before += lines
                if (not block or len(pending) > threads) and (parsed := pending.popleft().result()):
                    yield parsed
                block = ""

    def _rest_of_row(self, start: str) -> str:
        """`start`, continued to the end of a line that is not inside quotes."""
        for _ in range(MOST_LINES_IN_A_CELL):
            line = self._text.readline(MAX_ROW_CHARACTERS)
            if len(line) == MAX_ROW_CHARACTERS:
                raise DataError(f"a row is over the limit of {MAX_ROW_CHARACTERS:,} characters")
            start += line
            if not (line and '"' in start and start.count('"') % 2):
                break
        return start if start.endswith("\n") or not start else start + "\n"

    def _parse(self, content: bytes, lines_before: int, lines: int) -> _Block | None:
        """Arrow takes a regular block as it is. Any other is first laid out by the `Sheet`, which names its faults."""
        marks = "." if self._separator == "," or b"," not in content else self._marks(content.decode())
        for mark in marks if self._table.inner else "":
            with suppress(pyarrow.ArrowInvalid):
                block = self._numbers(content, self._separator, self._cells, mark)
                if b'"' not in content or len(block.inner) == lines:  # an open quote swallows rows
                    return block
        rows = list(
            self._sheet.data(
                parse_rows(io.StringIO(content.decode().replace(MINUS_SIGN, "-")), self._separator, lines_before)
            )
        )
        if not rows:
            return None
        tidy = "".join("\x1f".join(row.cells).replace("\n", " ").replace('"', "'") + "\n" for row in rows)
        for mark in (marks := self._marks(tidy)):
            with suppress(pyarrow.ArrowInvalid):
                return self._numbers(tidy.encode(), "\x1f", len(self._sheet.names), mark)
        raise self._bad_cell(rows, marks)

    def _marks(self, text: str) -> str:
        """The decimal marks to try. Semicolons come from places that write 0,5; elsewhere 1,234 may be thousands."""
        return ".," if self._separator == ";" or NOT_THOUSANDS.search(text) else "."

    def _numbers(self, content: bytes, separator: str, cells: int, mark: str) -> _Block:
        table, width = self._table, len(self._sheet.names)
        names = [str(column) for column in range(max(cells, width))]
        inner, others = [names[c] for c in table.inner], [names[c] for c in table.apart] + names[width:]
        parsed = pyarrow.csv.read_csv(
            pyarrow.BufferReader(content),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(inner, pyarrow.float32()) | dict.fromkeys(others, pyarrow.string()),
                include_columns=inner + others,
                null_values=[],
                decimal_point=mark,
            ),
        )
        if any(any(parsed[name].to_pylist()) for name in names[width:]):
            raise pyarrow.ArrowInvalid("a cell lies beyond the last column")
        numbers = np.empty((parsed.num_rows, 0), np.uint8)
        if inner and parsed.num_rows:
            numbers = narrowed(parsed.select(inner).combine_chunks().to_batches()[0].to_tensor().to_numpy())
        has_fractions = self._separator != "," and numbers.dtype.kind == "f" and (numbers != np.rint(numbers)).any()
        apart = [self._labels_or_numbers(parsed[names[column]]) for column in table.apart]
        return _Block(numbers, apart, mark if has_fractions else None)

    def _labels_or_numbers(self, column: Any) -> NDArray[Any]:
        """A column that is set apart. A few different fractions stay text, so that 1.1 and 1.10 can be two classes."""
        column = column.combine_chunks()
        few = len(column[: 2 * FEW_VALUES].unique()) <= FEW_VALUES
        for kind in ("int64",) if few else ("int64", "float64"):
            with suppress(pyarrow.ArrowInvalid):
                column[:FEW_VALUES].cast(kind)  # failing on all of it would take long
                return column.cast(kind).to_numpy()
        coded = column.dictionary_encode()
        cells = [cell.strip() for cell in coded.dictionary.to_pylist()]
        commas = "," in self._marks(" ".join(cells))
        for place, cell in enumerate(cells):
            if cell.isdecimal():  # 07 is 7, as it is in a block of whole numbers
                cells[place] = cell.lstrip("0") or "0"
            elif commas and DECIMAL_COMMA.fullmatch(cell):
                cells[place] = cell.replace(",", ".")
        return np.array(cells, str)[coded.indices.to_numpy()]

    def _bad_cell(self, rows: list[Row], marks: str) -> DataError:
        for line, cells in rows:
            for column in self._table.inner:
                cell = cells[column]
                fitting = "".join(mark for mark in marks if {".": ",", ",": "."}[mark] not in cell)
                if not (fitting and _is_number(cell)):
                    advice = "; save it without thousands separators" * bool(GROUPED.fullmatch(cell))
                    return DataError(f"{self._table.bad_cell(f'row {line}', column, cell)}{advice}")
                marks = fitting
        return DataError(f"rows {rows[0].line} to {rows[-1].line} hold something that is not a plain number")

    def _line_of(self, row: int) -> int:
        """Only errors need this, so it is found by reading the file again."""
        with _opened(self._path) as text:
            return next(itertools.islice(self._sheet.data(parse_rows(text, self._separator)), row, None)).line


def _is_number(cell: str) -> bool:
    cell = cell.replace(MINUS_SIGN, "-")
    return not math.isnan(as_number(cell)) or bool(DECIMAL_COMMA.fullmatch(cell))


def _text_columns(rows: list[list[str]]) -> list[int]:
    """Those that start with text and hold no number. Text above numbers is a bad cell."""
    return [
        c
        for c, cells in enumerate(zip(*rows, strict=True))
        if cells[0] and not any(_is_number(cell) or GROUPED.fullmatch(cell) for cell in cells)
    ]
