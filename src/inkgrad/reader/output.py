"""Readings as text, CSV or JSON Lines, written as they arrive."""

import csv
import json
import re
from collections.abc import Iterable
from typing import TextIO

from inkgrad.data.predictions import inert
from inkgrad.reader.results import Number, Reading

CSV_COLUMNS = (
    "file", "page", "line", "text", "confidence", "review", "flags", "raw", "left", "top", "right", "bottom",
    "page_review", "error",
)  # fmt: skip


def write_text(readings: Iterable[Reading], stream: TextIO, *, names: bool = True) -> None:
    """Write each line of numbers, after its file's name if `names`. Errors are left to the caller."""
    for reading in readings:
        if reading.error is not None:
            continue
        lines = [" ".join(map(marked, line)) for line in reading.lines] or [""]
        if reading.unsure and not any(number.review for number in reading.numbers):
            lines[-1] = f"{lines[-1]} ?".lstrip()
        page = f" (page {reading.page})" if reading.page > 1 else ""
        heading = f"{_printable(reading.file)}{page}: " if names or page else ""
        stream.writelines(f"{heading}{line}".rstrip() + "\n" for line in lines)


def write_csv(readings: Iterable[Reading], stream: TextIO) -> None:
    """Write a row for each number, and one for each page without any."""
    table = csv.writer(stream, lineterminator="\n")
    table.writerow(CSV_COLUMNS)
    for reading in readings:
        start, page_review = [inert(_printable(reading.file)), reading.page], "yes" if reading.review else "no"
        for number in reading.numbers:
            review, flags = "yes" if number.review else "no", " ".join(number.flags)
            cells = number.line, inert(number.text), number.confidence, review, flags, inert(number.raw)
            table.writerow([*start, *cells, *number.box, page_review, ""])
        if not reading.numbers:
            confidence = reading.confidence if reading.error is None else ""
            table.writerow(
                [*start, "", "", confidence, page_review, *[""] * 6, page_review, inert(reading.error or "")]
            )


def write_jsonl(readings: Iterable[Reading], stream: TextIO) -> None:
    for reading in readings:
        stream.write(json.dumps(reading.to_dict()) + "\n")


def marked(number: Number) -> str:
    """A number's text, with `?` if it wants a look and with what a hint did to it."""
    notes = {"changed": f"read as {number.raw}", "no-match": f"no match for {number.raw}", "duplicate": "duplicate"}
    said = "; ".join(notes[flag] for flag in number.flags if flag in notes)
    return number.text + "?" * number.review + (f" [{said}]" if said else "")


def _printable(name: str) -> str:
    """Spell out control characters, and bytes of a file name that are not valid text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda odd: ascii(odd[0])[1:-1], name)
