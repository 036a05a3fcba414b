"""Writing rows as an xlsx workbook, with each doubtful cell coloured and shown again beside its crop."""

import re
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.drawing.image import Image
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.hyperlink import Hyperlink

from inkgrad.errors import InkgradError
from inkgrad.files import PathLike
from inkgrad.forms.values import values_of
from inkgrad.reader.output import printable

Target = PathLike | IO[bytes]

MAX_ROWS = 1_048_576  # Excel's own
MAX_CROPS = 20_000  # Excel crawls beyond this many pictures; later doubts are listed without theirs
_MOST_DIGITS = 11  # a longer whole number shows as 2.04812E+11, and is a key rather than a quantity
_CROP = 300, 64  # the most pixels across and down
_DOUBT_FILL, _HEADING_FILL = (PatternFill("solid", fgColor=colour) for colour in ("FFFFD699", "FFE8EAED"))
_REVIEW_COLUMNS = {"cell": 8, "where": 34, "written": 45, "read as": 15, "confidence": 12, "or perhaps": 22, "why": 52}


@dataclass(frozen=True)
class Doubt:
    """What a person needs to check a cell. `crop` is a picture file's bytes."""

    where: str
    why: str
    confidence: float | None = None
    others: Sequence[str] = ()
    crop: bytes | None = None


@dataclass(frozen=True)
class Cell:
    """`value` goes into a workbook in place of `text`, if there is one."""

    text: str
    value: float | None = None
    doubt: Doubt | None = None


Row = Sequence[Cell | str | float]


def number_cell(
    text: str, doubt: Doubt | None = None, *, values: Callable[[str], Sequence[Fraction]] = values_of
) -> Cell:
    """A number, unless it has a leading zero, has no one value, or is too long to be a quantity."""
    worth, digits = values(text), len(re.sub("[^0-9]", "", text))
    if len(worth) != 1 or re.match("[+-]?0[0-9]", text) or digits > (_MOST_DIGITS if text.isdigit() else 15):
        return Cell(text, None, doubt)
    return Cell(text, int(worth[0]) if worth[0].denominator == 1 else float(worth[0]), doubt)


def write_workbook(
    target: Target,
    title: str,
    heading: Sequence[str],
    rows: Iterable[Row],
    more: Callable[[], Mapping[str, Sequence[Row]]] = dict,
) -> None:
    """Write `rows`, then their doubts, then the sheets that `more` gives by title, each with its heading first."""
    book = Workbook(write_only=True)
    with tempfile.TemporaryDirectory() as folder:
        try:
            main, review = book.create_sheet(title), _ReviewSheet(book.create_sheet("Review"), title, Path(folder))
            _fill(main, heading, rows, review.add)
            review.close()
            for name, (first, *rest) in more().items():
                _fill(book.create_sheet(name), [str(cell) for cell in first], rest, lambda *_: None)
        except BaseException:
            for sheet in book:  # or their writers complain when they are collected
                sheet.close()
            raise
        book.save(target)


def _fill(sheet: Any, heading: Sequence[str], rows: Iterable[Row], doubted: Callable[[str, Cell], None]) -> None:
    rows = iter(rows)
    first = list(islice(rows, 20))  # widths are written before any row
    widths: dict[int, int] = {}
    for row in (heading, *first):
        for column, cell in enumerate(row, start=1):
            widths[column] = max(widths.get(column, 5), len(cell.text if isinstance(cell, Cell) else str(cell)))
    for column, width in widths.items():
        sheet.column_dimensions[get_column_letter(column)].width = min(width + 4, 60)
    if heading:
        _start(sheet, heading)
    for number, row in enumerate(chain(first, rows), start=2 if heading else 1):
        if number > MAX_ROWS:
            raise InkgradError(f"a workbook holds at most {MAX_ROWS:,} rows; write CSV or JSONL")
        sheet.append([_written(sheet, cell) for cell in row])
        for column, cell in enumerate(row, start=1):
            if isinstance(cell, Cell) and cell.doubt:
                doubted(f"{get_column_letter(column)}{number}", cell)


def _start(sheet: Any, heading: Iterable[str]) -> None:
    sheet.freeze_panes = "A2"
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    cells = [_written(sheet, name) for name in heading]
    for cell in cells:
        cell.font, cell.fill, cell.alignment = Font("Calibri", 11, bold=True), _HEADING_FILL, Alignment("center")
    sheet.append(cells)


def _written(sheet: Any, cell: Cell | str | float) -> Any:
    value = (cell.text if cell.value is None else cell.value) if isinstance(cell, Cell) else cell
    if isinstance(value, str):
        written = WriteOnlyCell(sheet, printable(value) or None)
        if value:
            written.data_type = "s"  # never a formula or an error code, whatever it starts with
            written.quotePrefix = value.startswith(("=", "+", "-", "@"))  # nor after it is edited
            if isinstance(cell, Cell):
                written.alignment = Alignment("right")
            else:
                written.alignment = Alignment("left", indent=1)  # clear of a number in the cell before
            if value.isdigit():
                written.number_format = "@"  # a retyped ID keeps its zeros
    else:
        written = WriteOnlyCell(sheet, value)
    if isinstance(cell, Cell) and cell.doubt:
        written.fill = _DOUBT_FILL
    return written


class _ReviewSheet:
    """The crops wait in `folder` until the workbook is saved."""

    def __init__(self, sheet: Any, main: str, folder: Path) -> None:
        self._sheet, self._main, self._folder, self._rows = sheet, main, folder, 1
        for column, width in enumerate(_REVIEW_COLUMNS.values(), start=1):
            sheet.column_dimensions[get_column_letter(column)].width = width
        sheet.sheet_format.defaultRowHeight, sheet.sheet_format.customHeight = 0.75 * _CROP[1] + 4, True  # points
        sheet.row_dimensions[1].height = 18
        _start(sheet, _REVIEW_COLUMNS)

    def add(self, address: str, cell: Cell) -> None:
        assert cell.doubt
        doubt, self._rows = cell.doubt, self._rows + 1
        confidence = "" if doubt.confidence is None else doubt.confidence
        values = (
            address,
            doubt.where,
            "",
            "" if doubt.confidence is None else cell.text,
            confidence,
            "  ".join(doubt.others),
            doubt.why,
        )
        link, _, _, reading, chance, other, _ = cells = [_written(self._sheet, value) for value in values]
        for one in cells:
            one.alignment = Alignment("center" if one in (reading, chance, other) else "left", "center", wrap_text=True)
        reading.font, chance.number_format = Font("Calibri", 14, bold=True), "0%"
        if self._rows <= MAX_CROPS:
            link.row, link.column = self._rows, 1
            link.hyperlink = Hyperlink(f"A{self._rows}", location=f"'{self._main}'!{address}", display=address)
            link.font = Font("Calibri", 11, color="FF0563C1", underline="single")
        if doubt.crop and self._rows <= MAX_CROPS:
            crop = Image(BytesIO(doubt.crop))
            crop.ref = str(self._folder / str(self._rows))
            Path(crop.ref).write_bytes(doubt.crop)
            zoom = min(_CROP[0] / crop.width, _CROP[1] / crop.height)
            crop.width, crop.height = zoom * crop.width, zoom * crop.height
            self._sheet.add_image(crop, f"C{self._rows}")
        self._sheet.append(cells)

    def close(self) -> None:
        if self._rows == 1:
            self._sheet.append([None, "No cell wants a look."])
