"""Reading a table with no set-up: level the page, find the numbers and the rules, and give each number its cell."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import compress
from math import prod

import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.files import PathLike
from inkgrad.forms.bends import Floats
from inkgrad.forms.cells import as_one, read_cells, settle, split_between_columns
from inkgrad.forms.columns import blocks, column_of_each, edges_between, row_of_each
from inkgrad.forms.edges import edges_of
from inkgrad.forms.lattice import Lattice, find_lattices
from inkgrad.forms.levelling import Levelled
from inkgrad.forms.pages import PageReader
from inkgrad.forms.pixels import (
    Pixels,
    around,
    bounds,
    corners,
    darkness,
    jpeg,
    union,
    whitened,
    window,
)
from inkgrad.forms.results import TableNumber, TableReading
from inkgrad.forms.rules import inked, ruling
from inkgrad.nn.model import Model
from inkgrad.reader import Number, Reader, Reading
from inkgrad.reader.piles import one_blas_thread
from inkgrad.reader.results import REVIEW_BELOW

_READS_WELL = 0.4
_IF_TURNED = 0.7  # a turned page must read clearly better


@dataclass
class _Table:
    """`numbers` is by row and column from 0, and `to_level` takes the edges' coordinates to the level picture's."""

    xs: list[float]
    ys: list[float]
    numbers: dict[tuple[int, int], Number]
    to_level: Callable[[Floats], Floats] = lambda points: points
    written: int = 0  # cells with anything in them

    @property
    def worth(self) -> float:
        """About how many numbers were read rightly."""
        return sum(number.confidence for number in self.numbers.values())


@dataclass
class _Attempt:
    """The tables of a page that was `turned` anticlockwise to be `level`, and what the reader `found` there."""

    level: Levelled
    turned: int
    found: Reading
    tables: list[_Table]

    @property
    def worth(self) -> float:
        return sum(table.worth for table in self.tables)

    @property
    def reads_badly(self) -> bool:
        written = sum(max(table.written, len(table.numbers)) for table in self.tables)
        return written >= 4 and self.worth < _READS_WELL * written


class TableReader(PageReader[TableReading]):
    """Reads numbers with their rows and columns. The options are `inkgrad.reader.Reader`'s."""

    _result = TableReading

    def __init__(self, model: Model | PathLike | None = None, *, review_below: float = REVIEW_BELOW) -> None:
        self._reader = Reader(model, review_below=review_below, printed=True)

    @one_blas_thread()
    def read_picture(self, picture: Picture, name: str = "") -> TableReading:
        """Read a page that `open_pages` gave."""
        attempts = [self._attempt(Levelled.of(picture))]
        if attempts[0].reads_badly:  # digits alone can leave the reader unsure which way is up
            attempts += [self._attempt(attempts[0].level.turned(by), attempts[0].turned + by) for by in (90, 180, 270)]
        best = max(attempts, key=lambda attempt: attempt.worth * (1 if attempt is attempts[0] else _IF_TURNED))
        level, found, tables = best.level, best.found, best.tables

        reading = TableReading(file=name, page=picture.page, size=picture.size)
        for index, table in enumerate(tables, start=1):
            grid = np.dstack(np.meshgrid(table.xs, table.ys))
            grid = level.to_original(table.to_level(grid.reshape(-1, 2))).reshape(grid.shape)
            reading.cells.append(
                [
                    [
                        bounds(grid[row : row + 2, column : column + 2].reshape(4, 2), picture.size)
                        for column in range(len(table.xs) - 1)
                    ]
                    for row in range(len(table.ys) - 1)
                ]
            )
            lines_above = reading.numbers[-1].line if reading.numbers else 0
            for (row, column), number in sorted(table.numbers.items()):
                height = number.box[3] - number.box[1]
                crop = jpeg(level.pixels[window(around(number.box, max(height / 3, 2), level.pixels.shape))])
                known = {field.name: getattr(number, field.name) for field in fields(Number)}
                known |= {"box": bounds(level.to_original(corners(number.box)), picture.size)}
                known |= {"line": lines_above + row + 1, "page": picture.page}
                reading.numbers.append(TableNumber(**known, table=index, row=row + 1, column=column + 1, crop=crop))
        chances = [number.confidence for number in reading.numbers]
        reading.complete, reading.turned, reading.note = found.complete, best.turned, "" if chances else found.note
        reading.confidence = round(found.complete * prod(chances), 4)
        return self.flag_unsure(reading)

    def flag_unsure(self, reading: TableReading) -> TableReading:
        """Mark what is below this reader's threshold, clear the mark on the rest, and return the reading."""
        self._reader.flag_unsure(reading)
        return reading

    def _attempt(self, level: Levelled, turned: int = 0) -> _Attempt:
        found = self._reader.read_picture(level.picture)
        numbers = found.numbers
        if found.turned:
            before, level = level, level.turned(found.turned)
            size = level.pixels.shape[1], level.pixels.shape[0]
            outlines = (level.from_original(before.to_original(corners(number.box))) for number in numbers)
            numbers = [replace(one, box=bounds(outline, size)) for one, outline in zip(numbers, outlines, strict=True)]
        return _Attempt(level, (turned + found.turned) % 360, found, self._tables(level.pixels, numbers))

    def _tables(self, pixels: Pixels, numbers: list[Number]) -> list[_Table]:
        """The tables from top to bottom, and after them the far smaller ones, such as a number that stands alone."""
        length = max(24, max(pixels.shape) // 48)
        white = whitened(pixels, length)
        tables = []
        for lattice in find_lattices(*ruling(inked(darkness(white)), length), length):
            table, numbers = self._ruled(lattice, white, numbers, length)
            tables += [table] if table and table.numbers else []
        if numbers:
            numbers = split_between_columns(self._reader, white, numbers, length)
            boxes = np.array([number.box for number in numbers], float)
            tables += [_unruled([numbers[index] for index in block]) for block in blocks(boxes)]

        most = max((table.worth for table in tables), default=0)

        def order(table: _Table) -> tuple[bool, float, float]:
            x, y = table.to_level(np.array([[table.xs[0], table.ys[0]]]))[0]
            return table.worth < most / 4, y // (2 * length), x

        return sorted(tables, key=order)

    def _ruled(
        self, lattice: Lattice, white: Pixels, numbers: list[Number], length: int
    ) -> tuple[_Table | None, list[Number]]:
        """A lattice's table, and the numbers that lie outside it."""
        flat = lattice.to_flat(np.array([corners(number.box) for number in numbers]).reshape(-1, 2)).reshape(-1, 4, 2)
        boxes = np.stack([flat[:, (0, 3), 0], flat[:, :2, 1], flat[:, 1:3, 0], flat[:, 2:, 1]], axis=1).mean(axis=2)
        middles = (boxes[:, :2] + boxes[:, 2:]) / 2
        reach = union([lattice.reach, (lattice.xs[0], lattice.ys[0], lattice.xs[-1], lattice.ys[-1])])
        inside = ((middles > reach[:2]) & (middles < reach[2:])).all(axis=1)
        if not inside.any() or not (edges := edges_of(lattice, boxes[inside])):
            return None, numbers
        read = read_cells(self._reader, lattice.flatten(white), *edges, length)
        for number in read.values():
            number.box = bounds(lattice.from_flat(corners(number.box)), (white.shape[1], white.shape[0]))
        found, outside = list(compress(numbers, inside)), list(compress(numbers, ~inside))
        return _Table(*edges, settle(read, found, boxes[inside], *edges), lattice.from_flat, len(read)), outside


def _unruled(numbers: list[Number]) -> _Table:
    boxes = np.array([number.box for number in numbers], float)
    columns = column_of_each(boxes)
    rows = row_of_each(boxes, columns)
    held = defaultdict(list)
    for number, row, column in zip(numbers, rows.tolist(), columns.tolist(), strict=True):
        held[row, column].append(number)
    left, top, right, bottom = union(boxes)
    xs, ys = [left, *edges_between(boxes, columns, 0), right], [top, *edges_between(boxes, rows, 1), bottom]
    return _Table(xs, ys, {cell: as_one(some) for cell, some in held.items()})
