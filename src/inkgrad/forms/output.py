"""Forms, tables and plain readings as rows: for text, CSV and xlsx alike."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import chain, islice
from typing import TextIO

from inkgrad.data.predictions import inert
from inkgrad.forms.field import Field
from inkgrad.forms.form import Form
from inkgrad.forms.pixels import jpeg
from inkgrad.forms.results import FLAG_MEANINGS, Entry, Sheet, TableNumber, TableReading, grids
from inkgrad.forms.review import RollCall, failure
from inkgrad.forms.values import values_of
from inkgrad.forms.workbook import Cell, Doubt, Row, Target, number_cell, write_workbook
from inkgrad.reader import Number, Reading
from inkgrad.reader.output import CSV_COLUMNS, csv_rows, marked, printable

UNREAD = "?"  # stands in a cell whose field is not known to be empty
_SHORTEST_ID = 5  # digits, of a pattern or of a table's printed key


def write_sheets_text(sheets: Iterable[Sheet], stream: TextIO) -> None:
    """Write a line for each page. Errors are left to the caller."""
    for sheet in sheets:
        if sheet.error is None:
            fields = (f"{name}={entry.text}{'?' * entry.review}" for name, entry in sheet.fields.items())
            stream.write(printable(f"{_place(sheet.file, sheet.page)}: {' '.join(fields)}") + "\n")


def write_sheets_csv(form: Form, sheets: Iterable[Sheet], stream: TextIO) -> None:
    """Write a row for each page and a column for each field."""
    _write_csv(chain([_sheet_heading(form)], (_sheet_row(form, sheet, None) for sheet in sheets)), stream)


def write_sheets_xlsx(form: Form, sheets: Iterable[Sheet], target: Target, decimal: str | None = None) -> None:
    """`decimal` is the mark, "." or ",", that decides what 1,250 is. With a roster, a third sheet calls the roll."""
    call = RollCall(form)

    def rows() -> Iterator[Row]:
        for sheet in sheets:
            call.note(sheet)
            yield _sheet_row(form, sheet, decimal)

    def roll() -> dict[str, list[Row]]:
        listed: list[Row] = [["field", "who", "problem", "pages"]]
        for attendance in call.attendance():
            field = form.by_name[attendance.field]
            for entry, pages in [*attendance.doubled.items(), *((entry, []) for entry in attendance.absent)]:
                places = ", ".join(_place(*page) for page in pages)
                listed.append([field.name, field.who(entry), "doubled" if pages else "absent", places])
        return {"Roster": listed} if call else {}

    write_workbook(target, "Forms", _sheet_heading(form), rows(), roll)


def _sheet_heading(form: Form) -> list[str]:
    file, page, *last = (
        f"({name})" if name in form.columns else name for name in ("file", "page", "review", "flags", "error")
    )
    return [file, page, *form.columns, *last]


def _sheet_row(form: Form, sheet: Sheet, decimal: str | None) -> Row:
    place = _place(sheet.file, sheet.page)
    if sheet.error is not None:
        return [sheet.file, sheet.page, *form.row(sheet), Cell("yes", doubt=Doubt(place, sheet.error)), "", sheet.error]
    failures: dict[str, list[str]] = {name: [] for name in sheet.fields}
    summed = {name for check in form.checks for name in check.fields}
    for check in form.checks:
        for name in check.fields if (why := failure(form, check, sheet)) else ():
            failures[name].append(str(why))
    cells: list[Cell | str] = []
    for column, text in zip(form.columns, form.row(sheet), strict=True):
        if column not in form.by_name:
            cells.append(text)
            continue
        field, entry = form.by_name[column], sheet.fields[column]
        doubt = _doubt(entry, f"{place}: {column}", entry.crop, failures[column])
        if entry.unread or (column not in summed and _is_id(field, text)):
            cells.append(Cell(text or UNREAD * entry.unread, None, doubt))
        else:
            cells.append(number_cell(text, doubt, values=partial(field.values, decimal=decimal)))
    flags = "; ".join(f"{name}: {' '.join(entry.flags)}" for name, entry in sheet.fields.items() if entry.flags)
    return [sheet.file, sheet.page, *cells, "yes" if sheet.review else "no", flags, ""]


def _is_id(field: Field, text: str) -> bool:
    if field.hint and field.hint.range:
        return False
    return bool(field.roster) or (bool(field.hint or field.listed) and text.isdigit() and len(text) >= _SHORTEST_ID)


def write_tables_text(readings: Iterable[TableReading], stream: TextIO) -> None:
    """Write each table in aligned columns. Errors are left to the caller."""
    for reading, named in _named(readings):
        if named and reading.error is None:
            stream.write(f"{printable(_place(reading.file, reading.page))}:\n")
        for index, grid in enumerate(grids(reading)):
            rows = [[marked(number) if number else "_" for number in row] for row in grid]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            stream.write("\n" * (index > 0))
            stream.writelines("  ".join(map(str.rjust, row, widths)) + "\n" for row in rows)


def write_tables_csv(readings: Iterable[TableReading], stream: TextIO) -> None:
    """Write the grids, with an empty row between them. Of several pages, each is headed by its name."""
    _write_csv(_table_rows(readings, None), stream)


def write_tables_xlsx(readings: Iterable[TableReading], target: Target, decimal: str | None = None) -> None:
    write_workbook(target, "Tables", (), _table_rows(readings, decimal))


def _named(readings: Iterable[TableReading]) -> Iterator[tuple[TableReading, bool]]:
    readings = iter(readings)
    first = list(islice(readings, 2))
    return ((reading, len(first) > 1) for reading in chain(first, readings))


def _table_rows(readings: Iterable[TableReading], decimal: str | None) -> Iterator[Row]:
    def cell(number: TableNumber | None, place: str) -> Cell | str:
        if number is None:
            return ""
        doubt = _doubt(number, f"{place}: row {number.row}, column {number.column}", number.crop)
        is_key = number.kind == "printed" and number.text.isdigit() and len(number.text) >= _SHORTEST_ID
        if is_key or not number.text:
            return Cell(number.text or UNREAD * number.review, None, doubt)
        return number_cell(number.text, doubt, values=partial(values_of, decimal=decimal))

    for position, (reading, named) in enumerate(_named(readings)):
        place = _place(reading.file, reading.page)
        if position:
            yield []
        if reading.error is not None:
            yield [place, Cell(UNREAD, doubt=Doubt(place, reading.error)), reading.error]
        elif named:
            yield [place]
        for index, grid in enumerate(grids(reading)):
            if index:
                yield []
            yield from ([cell(number, place) for number in row] for row in grid)


def write_readings_xlsx(
    readings: Iterable[Reading], target: Target, decimal: str | None = None, *, ids: bool = False
) -> None:
    """Write the rows of `inkgrad.reader.write_csv`. With `ids`, long whole numbers stay text."""
    at, raw_at = CSV_COLUMNS.index("text"), CSV_COLUMNS.index("raw")

    def values(text: str) -> Sequence[Fraction]:
        return () if ids and text.isdigit() and len(text) >= _SHORTEST_ID else values_of(text, decimal)

    def rows() -> Iterator[Row]:
        for reading in readings:
            place = _place(reading.file, reading.page)
            numbers: Sequence[Number | None] = reading.numbers or [None]
            for plain, number in zip(csv_rows(reading), numbers, strict=True):
                row: list[Cell | str | float] = [*plain]
                if number is not None:
                    crop = None if number.seen is None or not number.review else jpeg(255 - number.seen)
                    row[at] = number_cell(number.text, _doubt(number, place, crop), values=values)
                    row[raw_at] = Cell(number.raw)
                elif reading.review:
                    row[at] = Cell("", doubt=Doubt(place, reading.error or "there may be a number that was not read"))
                yield row

    write_workbook(target, "Numbers", CSV_COLUMNS, rows())


def _doubt(read: Entry | Number, where: str, crop: bytes | None, failures: Sequence[str] = ()) -> Doubt | None:
    if not read.review:
        return None
    reasons = [FLAG_MEANINGS.get(flag, flag) for flag in read.flags if not (failures and flag == "check-failed")]
    others = dict.fromkeys([read.raw, *(text for text, _ in read.alternatives)])
    shown = [text for text in others if text and text != read.text]
    return Doubt(where, "; ".join([*reasons, *failures]), read.confidence, shown, crop)


def _place(file: str, page: int) -> str:
    return f"{file} (page {page})" if page > 1 else file


def _write_csv(rows: Iterable[Row], stream: TextIO) -> None:
    table = csv.writer(stream, lineterminator="\n")
    for row in rows:
        table.writerow(inert(printable(cell.text if isinstance(cell, Cell) else str(cell))) for cell in row)
