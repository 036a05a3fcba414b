"""Reading a table with no set-up: level the page, find the numbers and the rules, and give each number its cell."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from math import prod

import cv2
import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.files import PathLike
from inkgrad.forms.bends import Floats
from inkgrad.forms.columns import blocks, column_of_each, edges_between, row_of_each
from inkgrad.forms.entries import Written, read_entries
from inkgrad.forms.field import Field
from inkgrad.forms.lattice import Lattice, find_lattices
from inkgrad.forms.levelling import Levelled
from inkgrad.forms.ownership import Places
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
from inkgrad.forms.stencil import Layers, bridged
from inkgrad.nn.model import Model
from inkgrad.reader import Number, Reader
from inkgrad.reader.results import REVIEW_BELOW

MAX_CELLS = 10_000  # more is squared paper or a texture, and no table


@dataclass
class _Table:
    """`numbers` is by row and column from 0, and `to_level` takes the edges' coordinates to the level picture's."""

    xs: list[float]
    ys: list[float]
    numbers: dict[tuple[int, int], Number]
    to_level: Callable[[Floats], Floats] = lambda points: points


class TableReader(PageReader[TableReading]):
    """Reads numbers with their rows and columns. The options are `inkgrad.reader.Reader`'s."""

    _result = TableReading

    def __init__(self, model: Model | PathLike | None = None, *, review_below: float = REVIEW_BELOW) -> None:
        self._reader = Reader(model, review_below=review_below, printed=True)

    def read_picture(self, picture: Picture, name: str = "") -> TableReading:
        """Read a page that `open_pages` gave."""
        level = Levelled.of(picture)
        found = self._reader.read_picture(level.picture)
        numbers = found.numbers
        if found.turned:
            before, level = level, level.turned(found.turned)
            size = level.pixels.shape[1], level.pixels.shape[0]
            outlines = (level.from_original(before.to_original(corners(number.box))) for number in numbers)
            numbers = [replace(one, box=bounds(outline, size)) for one, outline in zip(numbers, outlines, strict=True)]
        tables = self._tables(level.pixels, numbers)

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
        reading.complete, reading.turned, reading.note = found.complete, found.turned, "" if chances else found.note
        reading.confidence = round(found.complete * prod(chances), 4)
        return self.flag_unsure(reading)

    def flag_unsure(self, reading: TableReading) -> TableReading:
        """Mark what is below this reader's threshold, clear the mark on the rest, and return the reading."""
        self._reader.flag_unsure(reading)
        return reading

    def _tables(self, pixels: Pixels, numbers: list[Number]) -> list[_Table]:
        """The tables from top to bottom, and after them the numbers that stand alone or in one row."""
        length = max(24, max(pixels.shape) // 48)
        white = whitened(pixels, length)
        tables = []
        for lattice in find_lattices(*ruling(inked(darkness(white)), length), length):
            table, numbers = self._ruled(lattice, white, numbers, length)
            tables += [table] if table and table.numbers else []
        if numbers:
            boxes = np.array([number.box for number in numbers], float)
            tables += [_unruled([numbers[index] for index in block]) for block in blocks(boxes)]

        def order(table: _Table) -> tuple[bool, float, float]:
            x, y = table.to_level(np.array([[table.xs[0], table.ys[0]]]))[0]
            return len(table.numbers) < 4 or len(table.ys) < 3, y // (2 * length), x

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
        boxes, middles = boxes[inside], middles[inside]
        xs, ys = (
            _with_open_ends(_without_slivers(lines, middles[:, axis]), reach[axis::2], middles[:, axis])
            for axis, lines in enumerate((lattice.xs, lattice.ys))
        )
        if not 2 <= (len(xs) - 1) * (len(ys) - 1) <= MAX_CELLS or _is_squared_paper(xs, ys, boxes):
            return None, numbers
        xs = _with_unruled_columns(xs, boxes)
        ys = _with_unruled_rows(ys, xs, boxes)

        held = defaultdict(list)
        astride = set()
        for number, box in zip((n for n, is_in in zip(numbers, inside, strict=True) if is_in), boxes, strict=True):
            row, column = _band(ys, box[1::2].mean()), _band(xs, box[::2].mean())
            held[row, column].append(number)
            overhang = min(0.6 * (box[3] - box[1]), 0.4 * (box[2] - box[0]))
            spanned = range(_band(xs, box[0] + overhang), _band(xs, box[2] - overhang) + 1)
            astride |= {(row, other) for other in spanned} if len(spanned) > 1 else set()
        table = _Table(xs, ys, {}, lattice.from_flat)
        again = self._cells(
            table, lattice.flatten(white), length, {cell for cell in held if len(held[cell]) == 1} - astride
        )
        table.numbers = {cell: _as_one(some) for cell, some in held.items() if cell not in astride} | again
        return table, [number for number, is_in in zip(numbers, inside, strict=True) if not is_in]

    def _cells(
        self, table: _Table, white: Pixels, length: int, settled: set[tuple[int, int]]
    ) -> dict[tuple[int, int], Number]:
        """Read as a field each cell that has ink but not just one number: it was missed, split, or run together."""
        dark = darkness(white)
        ink = inked(dark)
        level, upright = ruling(ink, length)
        rules = _on_edges(level, table.ys, length // 5) | _on_edges(upright.T, table.xs, length // 5).T
        rules = ink & (cv2.dilate(rules.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0)
        layers = Layers(white, dark, bridged(ink & ~rules, rules), rules, *[np.zeros_like(ink)] * 3)
        cells = {
            (row, column): union((left, top, right, bottom))
            for row, (top, bottom) in enumerate(pairwise(table.ys))
            for column, (left, right) in enumerate(pairwise(table.xs))
        }
        marks = Places(list(cells.values()), level, upright).share_out(layers.writing, dark)
        written = {
            cell: Written(Field("", box), box, some, layers)
            for (cell, box), some in zip(cells.items(), marks, strict=True)
            if some and cell not in settled
        }
        numbers = {}
        for (cell, one), (entry, _) in zip(
            written.items(), read_entries(self._reader, [*written.values()]), strict=True
        ):
            if entry.text:
                outline = table.to_level(corners(union([mark.box for mark in one.marks])))
                box = union([*outline.min(axis=0).clip(0), *outline.max(axis=0)])
                numbers[cell] = Number(entry.text, entry.confidence, box, entry.alternatives, entry.raw, entry.flags)
        return numbers


def _unruled(numbers: list[Number]) -> _Table:
    boxes = np.array([number.box for number in numbers], float)
    columns = column_of_each(boxes)
    rows = row_of_each(boxes, columns)
    held = defaultdict(list)
    for number, row, column in zip(numbers, rows.tolist(), columns.tolist(), strict=True):
        held[row, column].append(number)
    left, top, right, bottom = union(boxes)
    xs, ys = [left, *edges_between(boxes, columns, 0), right], [top, *edges_between(boxes, rows, 1), bottom]
    return _Table(xs, ys, {cell: _as_one(some) for cell, some in held.items()})


def _as_one(numbers: list[Number]) -> Number:
    """A cell's one entry. Several numbers in it are all kept, with spaces between."""
    if len(numbers) == 1:
        return numbers[0]
    numbers = sorted(numbers, key=lambda number: number.box)
    text, box = " ".join(number.text for number in numbers), union([number.box for number in numbers])
    confidence = min(0.5, *(number.confidence for number in numbers))
    return replace(
        numbers[0], text=text, raw=text, box=box, confidence=confidence, alternatives=[], flags=["several-numbers"]
    )


def _band(edges: list[float], place: float) -> int:
    return int(np.clip(np.searchsorted(edges, place) - 1, 0, len(edges) - 2))


def _on_edges(rules: Pixels, edges: list[float], slack: int) -> Pixels:
    """The level rules that lie along the table's own lines; other straight strokes are writing."""
    near = np.abs(np.arange(len(rules))[:, None] - np.array(edges)).min(axis=1) <= 2 * slack
    return rules & near[:, None]


def _without_slivers(lines: list[float], middles: Floats) -> list[float]:
    """Drop the line that makes an empty band far narrower than the rest: a wide double rule, or a shadow."""
    bands, kept = np.diff(lines), list(lines)
    for at, band in enumerate(bands):
        if band < 0.45 * np.median(bands) and not ((middles > lines[at]) & (middles < lines[at + 1])).any():
            outer = lines[at] if at < len(bands) / 2 else lines[at + 1]
            kept = [line for line in kept if line != outer]
    return kept


def _with_open_ends(lines: list[float], reach: tuple[int, ...], middles: Floats) -> list[float]:
    """Add the outer row or column of a table with no border, if it holds numbers or is as large as the others."""
    enough = 0.7 * np.median(np.diff(lines)) if len(lines) > 1 else 0
    first = lines[0] - reach[0] > enough or (middles < lines[0]).any()
    last = reach[1] - lines[-1] > enough or (middles > lines[-1]).any()
    return [reach[0]] * bool(first) + lines + [reach[1]] * bool(last)


def _is_squared_paper(xs: list[float], ys: list[float], boxes: Floats) -> bool:
    """Whether the lines are the paper's own, which the writing does not keep within."""
    width, height = np.median(np.diff(xs)), np.median(np.diff(ys))
    if not len(boxes) or not 0.8 < width / height < 1.25:
        return False
    return min(len(xs), len(ys)) > (12 if np.median(boxes[:, 3] - boxes[:, 1]) > 0.95 * height else 20)


def _with_unruled_columns(xs: list[float], boxes: Floats) -> list[float]:
    """Part a ruled column in which row after row has numbers side by side."""
    bands = np.array([_band(xs, middle) for middle in boxes[:, ::2].mean(axis=1)])
    more = []
    for band in np.unique(bands):
        some = boxes[bands == band]
        columns = column_of_each(some)
        counts, (widths, heights) = np.bincount(columns), (some[:, 2:] - some[:, :2]).T
        full = (counts >= max(3, counts.max() / 3))[columns]
        roomy = xs[band + 1] - xs[band] > len(set(columns[full])) * (np.median(widths) + 0.8 * np.median(heights))
        more += edges_between(some[full], columns[full], 0) if roomy else []
    return sorted(xs + more)


def _with_unruled_rows(ys: list[float], xs: list[float], boxes: Floats) -> list[float]:
    """Part a ruled row that holds lines of numbers, as a ledger's body does. One correction above a value is none."""
    bands = np.array([_band(ys, middle) for middle in boxes[:, 1::2].mean(axis=1)])
    more = []
    for band in np.unique(bands):
        some = boxes[bands == band]
        rows = row_of_each(some, np.array([_band(xs, middle) for middle in some[:, ::2].mean(axis=1)]))
        counts = np.bincount(rows)
        roomy = ys[band + 1] - ys[band] > len(counts) * np.median(some[:, 3] - some[:, 1])
        if roomy and (len(counts) > 2 or counts.min() > 1):
            more += edges_between(some, rows, 1)
    return sorted(ys + more)
