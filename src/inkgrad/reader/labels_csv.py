"""labels.csv: what is written in each of a user's own pictures."""

from pathlib import Path

from inkgrad.data.formats.streams import reading
from inkgrad.data.tables.sheet import (
    HEAD_ROWS,
    Sheet,
    as_typed,
    decoded,
    find_separator,
    parse_rows,
    require_not_rounded,
    text_lines,
)
from inkgrad.errors import DataError
from inkgrad.reader.alphabet import DIGITS, WRITTEN

_LONGEST_TEXT = 40
_SIGNS = " ".join(WRITTEN[len(DIGITS) :])
_HEADINGS = "file", "text"


def is_label(text: str) -> bool:
    """Whether a line of this text can be trained on."""
    return 0 < len(text) <= _LONGEST_TEXT and set(text) <= set(WRITTEN)


def read_labels(path: Path) -> list[tuple[str, list[str]]]:
    """Each picture's file name, and the text of each of its lines."""
    if not path.is_file():
        raise DataError(f"{path.parent} needs a labels.csv, with the columns file and text")
    with reading(path):
        lines = text_lines(decoded(path.read_bytes()))
        rows = list(parse_rows(lines, find_separator(lines[: 2 * HEAD_ROWS], ";\t,") or "|"))
        sheet = Sheet(rows[:HEAD_ROWS], is_label, _HEADINGS)
        names = [name.casefold() for name in sheet.names]
        if any(names.count(name) != 1 for name in _HEADINGS) or rows[-1].line <= sheet.lines_above:
            raise DataError("it needs the columns file and text, once each, and a row for each picture")
        file, text = map(names.index, _HEADINGS)
        labels = []
        for line, cells in sheet.data(rows):
            if names[text + 1 : text + 2] == [""] and cells[text + 1].isdecimal():
                raise DataError(f"row {line} has {cells[text + 1]} under no heading; is it the end of the text?")
            if not cells[file]:
                raise DataError(f"row {line} names no file")
            labels.append((as_typed(cells[file]), _texts(as_typed(cells[text]), cells[file], line)))
    return labels


def _texts(cell: str, file: str, line: int) -> list[str]:
    require_not_rounded(cell, line)
    texts = ["".join(part.split()) for part in cell.replace("|", "\n").splitlines()]
    if not texts or not all(map(is_label, texts)):
        raise DataError(
            f"row {line}: the text of {file} must be lines of 1 to {_LONGEST_TEXT} digits and {_SIGNS} but is {cell!r}"
        )
    return texts
