"""The rows of an .xlsx workbook, with each cell as the spreadsheet shows it."""

import datetime
import io
import re
import warnings
import zipfile
from contextlib import closing
from typing import Any

from inkgrad.data.tables.sheet import Row
from inkgrad.errors import DataError

MAX_UNPACKED_BYTES = 2**28
MAX_COLUMNS = 1024
EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits


def read_workbook(content: bytes) -> dict[str, list[Row]]:
    """The rows of each visible sheet that has any, by its name."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise DataError(f"unpacked, the workbook is over the limit of {MAX_UNPACKED_BYTES // 2**20} MiB")
        with (
            warnings.catch_warnings(action="ignore"),  # of styles and extensions that openpyxl leaves out
            closing(openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as book,
        ):
            sheets = {sheet.title: _rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}
    except DataError, MemoryError:
        raise
    except Exception as error:  # openpyxl raises every kind of error on other archives
        raise DataError(
            f"it is not an .xlsx workbook, or is a damaged one; save it as .xlsx or CSV ({error})"
        ) from error
    return {name: rows for name, rows in sheets.items() if rows}


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the table short
    rows = []
    for line, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_shown(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise DataError(f"row {line} is over the limit of {MAX_COLUMNS:,} columns")
        if cells:
            rows.append(Row(line, cells))
    width = max((len(row.cells) for row in rows), default=0)
    return [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):  # how it was typed is lost, so it must not pass for a number
        return f"{value.day} {value:%b %Y}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).strip()
    if abs(value) >= EXACT_BELOW:
        return f"{value:.14E}"
    form = re.sub(r'[\\"]', "", cell.number_format)
    if re.fullmatch(r"0[0 /-]*", form) and value == int(value) >= 0:  # 00000 or 00-000, which add zeros and marks
        digits = list(str(int(value)).zfill(form.count("0")))
        shown = "".join(digits.pop() if mark == "0" else mark for mark in reversed(form))
        return "".join(digits) + shown[::-1]
    if (decimals := re.search(r"0\.(0+)(?![0%E])", form)) and round(value, len(decimals[1])) == value:
        return f"{value:.{len(decimals[1])}f}"
    return f"{value:.15g}"
