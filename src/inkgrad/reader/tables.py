"""The CSV tables that users bring: a roster of choices, and the labels of their own pictures."""

import csv
import io
import re
from pathlib import Path

from inkgrad.errors import DataError
from inkgrad.reader.alphabet import DIGITS, MARKS

NUMBER = re.compile(r"-?[.,]?[0-9]+([.,/-][0-9]+)*")
_ID_HEADING = re.compile(r"(?i:\b|_)(?i:id|no|nr|number|code)\b|[a-z]I[Dd]\b|(?i:matri)")
_ROUNDED = re.compile(r"[0-9][.,]?[0-9]*E\+[0-9]+")
_LONGEST_TEXT = 40


def _rows(table: str) -> list[list[str]]:
    """The cells of a CSV table, as a spreadsheet in any country saves it."""
    if "\0" in table:
        raise DataError("the table is not plain text; save it as CSV in UTF-8")
    lines = table[:100_000].splitlines()
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    try:
        return [
            [cell.strip() for cell in row] for row in csv.reader(io.StringIO(table, newline=""), delimiter=delimiter)
        ]
    except csv.Error as error:
        raise DataError(f"the table is not valid CSV: {error}") from error


def number_column(table: str, wanted: str | None) -> list[str]:
    """The column called `wanted`, or else the only one of numbers, or the one headed like an ID."""
    columns: dict[int, list[str]] = {}
    headings: dict[int, str] = {}
    rounded: dict[int, str] = {}
    for row in _rows(table):
        for index, cell in enumerate(cell.lstrip("'") for cell in row):
            if NUMBER.fullmatch(number := "".join(cell.split())):
                columns.setdefault(index, []).append(number)
            elif _ROUNDED.fullmatch(cell):
                rounded[index] = cell
            elif cell and index not in columns:
                headings[index] = cell
    most = max(map(len, columns.values()), default=0)
    found = [index for index, numbers in columns.items() if wanted or len(numbers) > most / 2]
    if not found:
        raise DataError("no column holds plain numbers; a choice is digits, with . , - / between them")
    names = {index: headings.get(index, str(index + 1)) for index in found}
    if wanted:
        found = [index for index in found if wanted.casefold() in (names[index].casefold(), str(index + 1))]
    elif len(found) > 1:
        found = [index for index in found if _ID_HEADING.search(names[index])]
    if len(found) != 1:
        problem = f"no single column of numbers is called {wanted!r}" if wanted else "several columns hold numbers"
        raise DataError(f"{problem}; pick one with --column: {', '.join(names.values())}")
    if found[0] in rounded:
        raise DataError(f"a spreadsheet has rounded a number to {rounded[found[0]]}; format its column as text")
    return columns[found[0]]


def is_label(text: str) -> bool:
    """Whether a line of this text can be trained on."""
    return 0 < len(text) <= _LONGEST_TEXT and set(text) <= set(DIGITS + MARKS)


def read_labels(path: Path) -> list[tuple[str, list[str]]]:
    if not path.is_file():
        raise DataError(f"{path.parent} needs a labels.csv, with the columns file and text")
    rows = [row for row in _rows(path.read_text("utf-8-sig", errors="replace")) if any(row)]
    while rows and not {"file", "text"} <= set(header := [cell.casefold() for cell in rows.pop(0)]):
        pass
    if not rows:
        raise DataError(f"{path} needs the columns file and text, and a row for each picture")
    labels = []
    for row in rows:
        cells = dict(zip(header, row, strict=False))
        file, text = cells.get("file", ""), cells.get("text", "").lstrip("'")
        if not file:
            raise DataError(f"{path}: the row with the text {text!r} names no file")
        texts = ["".join(line.split()) for line in text.replace("|", "\n").splitlines()]
        if not texts or not all(map(is_label, texts)):
            raise DataError(
                f"{path}: the text of {file} must be lines of 1 to {_LONGEST_TEXT} digits and . , - / but is {text!r}"
            )
        labels.append((file, texts))
    return labels
