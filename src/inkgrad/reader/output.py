"""Readings as text, CSV or JSON Lines, written as they arrive."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TextIO

from inkgrad.data.predictions import inert
from inkgrad.reader.results import Number, Reading

CSV_COLUMNS = (
    "file", "page", "line", "text", "confidence", "review", "flags", "raw", "left", "top", "right", "bottom",
    "page_review", "error", "kind",
)  # fmt: skip


class Record(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def write_text(readings: Iterable[Reading], stream: TextIO, *, names: bool = True) -> None:
    """Write each line of numbers, after its file's name if `names`. Errors are left to the caller."""
    for reading in readings:
        if reading.error is not None:
            continue
        lines = [" ".join(map(marked, line)) for line in reading.lines] or [""]
        if reading.unsure and not any(number.review for number in reading.numbers):
            lines[-1] = f"{lines[-1]} ?".lstrip()
        page = f" (page {reading.page})" if reading.page > 1 else ""
        heading = f"{printable(reading.file)}{page}: " if names or page else ""
        stream.writelines(f"{heading}{line}".rstrip() + "\n" for line in lines)


def write_csv(readings: Iterable[Reading], stream: TextIO) -> None:
    """Write a row for each number, and one for each page without any."""
    table = csv.writer(stream, lineterminator="\n")
    table.writerow(CSV_COLUMNS)
    for reading in readings:
        for row in csv_rows(reading):
            table.writerow(inert(printable(cell)) if isinstance(cell, str) else cell for cell in row)


def csv_rows(reading: Reading) -> Iterator[list[str | float]]:
    """A page's cells under CSV_COLUMNS."""
    file, page, page_review = reading.file, reading.page, "yes" if reading.review else "no"
    for number in reading.numbers:
        review, flags = "yes" if number.review else "no", " ".join(number.flags)
        yield [
            file, page, number.line, number.text, number.confidence, review, flags, number.raw, *number.box,
            page_review, "", number.kind,
        ]  # fmt: skip
    if not reading.numbers:
        confidence = reading.confidence if reading.error is None else ""
        yield [file, page, "", "", confidence, page_review, *[""] * 6, page_review, reading.error or "", ""]


def write_jsonl(readings: Iterable[Record], stream: TextIO) -> None:
    for reading in readings:
        stream.write(json.dumps(reading.to_dict()) + "\n")


def marked(number: Number) -> str:
    """A number's text, with `?` if it wants a look and with what a hint did to it."""
    notes = {"changed": f"read as {number.raw}", "no-match": f"no match for {number.raw}", "duplicate": "duplicate"}
    said = "; ".join(notes[flag] for flag in number.flags if flag in notes)
    return number.text + "?" * number.review + (f" [{said}]" if said else "")


def printable(name: str) -> str:
    """Spell out control characters, and bytes of a file name that are not valid text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda odd: ascii(odd[0])[1:-1], name)
