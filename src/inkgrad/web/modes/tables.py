"""The rows and columns of each page's tables."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from math import dist
from typing import Any, BinaryIO, TextIO

from inkgrad.data.pictures import Picture
from inkgrad.forms import TableNumber, TableReader, TableReading, write_tables_csv, write_tables_xlsx
from inkgrad.reader import Number
from inkgrad.web.boxes import Box, holds, middle, turn_to_match
from inkgrad.web.corrections import CheckedNumber, with_checks
from inkgrad.web.modes.mode import Cell, Mode
from inkgrad.web.modes.numbers import described, path_of
from inkgrad.web.store import Store, StoredPage

Place = tuple[int, int, int]  # table, row and column, from 1


@dataclass
class CheckedTableNumber(TableNumber, CheckedNumber):
    pass


class Tables(Mode[TableReading]):
    kind = "table"

    def __init__(self, reader: TableReader, review_below: float) -> None:
        self._reader, self._review_below, self.enough = reader, review_below, reader.enough

    def read(self, picture: Picture, name: str) -> tuple[dict[str, Any], dict[str, bytes]]:
        reading = self._reader.read_picture(picture, name)
        return reading.to_dict(), {path_of(number): number.crop for number in _of(reading) if number.crop}

    def checked(self, stored: StoredPage) -> TableReading:
        """A check of a cell's own box is that cell's value. Others lie over the numbers, as on any page."""
        reading = self._reader.flag_unsure(TableReading.from_dict(stored.reading))
        cells = {
            (table, row, column): box
            for table, rows in enumerate(reading.cells, 1)
            for row, boxes in enumerate(rows, 1)
            for column, box in enumerate(boxes, 1)
        }
        reading.turned = turn_to_match([(box, (x, y, x, y)) for (table, y, x), box in cells.items() if table == 1])
        if not stored.checks:
            return reading
        of_cells = {place: stored.checks[box] for place, box in cells.items() if box in stored.checks}
        cell_boxes, as_read = set(cells.values()), {one.box: (one.table, one.row, one.column) for one in _of(reading)}
        others = {box: text for box, text in stored.checks.items() if box not in cell_boxes}
        laid = with_checks(reading, others, [], self._review_below)

        found: dict[Place, list[Number]] = defaultdict(list, {place: [] for place in of_cells})
        for number in laid.numbers:
            if place := as_read.get(number.box) or _cell_holding(number.box, cells):
                found[place].append(number)
        numbers = [_in_cell(place, cells[place], found[place], of_cells.get(place)) for place in sorted(found)]
        return replace(reading, numbers=[*numbers], confidence=laid.confidence, unsure=laid.unsure)

    def failed(self, name: str, page: int, error: str) -> TableReading:
        return TableReading(file=name, page=page, error=error)

    def cells(self, result: TableReading) -> Iterator[Cell]:
        return (Cell(path_of(number), "", number) for number in result.numbers)

    def describe(self, result: TableReading) -> dict[str, Any]:
        """A missed number shows as an empty cell, so only a page with no table at all needs looking over."""
        shown = {"unsure": result.unsure, "look_over": not result.cells, "tables": result.to_dict()["tables"]}
        return shown | {"turned": result.turned, "numbers": [described(number) for number in result.numbers]}

    def write_csv(self, results: list[TableReading], stream: TextIO) -> None:
        write_tables_csv(results, stream)

    def write_xlsx(self, results: dict[str, TableReading], store: Store, stream: BinaryIO, decimal: str | None) -> None:
        for page, reading in results.items():
            crops = store.crops(page)
            for number in _of(reading):
                number.crop = crops.get(path_of(number)) if number.review else None
        write_tables_xlsx(results.values(), stream, decimal)


def _of(reading: TableReading) -> list[TableNumber]:
    return [number for number in reading.numbers if isinstance(number, TableNumber)]


def _cell_holding(box: Box, cells: dict[Place, Box]) -> Place | None:
    holding = [place for place, cell in cells.items() if holds(cell, middle(box))]
    return min(holding, key=lambda place: dist(middle(cells[place]), middle(box)), default=None)


def _in_cell(place: Place, cell: Box, numbers: list[Number], typed: str | None) -> TableNumber:
    """The one value of a cell that holds these numbers, and in which a person may have `typed` something."""
    numbers = [one for one in numbers if one.text or not isinstance(one, CheckedNumber)] or numbers[:1]
    raw = " ".join(one.raw for one in numbers)
    if typed is not None:
        number: Number = CheckedNumber(typed, 1.0, cell, raw=raw, flags=["corrected" if numbers else "added"])
    elif len(numbers) > 1:
        number = Number(" ".join(one.text for one in numbers), 0, cell, raw=raw, flags=["several-numbers"])
    else:
        (number,) = numbers
    kind = CheckedTableNumber if isinstance(number, CheckedNumber) else TableNumber
    table, row, column = place
    return kind(**{one.name: getattr(number, one.name) for one in fields(Number)}, table=table, row=row, column=column)
