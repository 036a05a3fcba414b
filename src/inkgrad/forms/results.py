"""What reading a form or a table gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from inkgrad.forms.pixels import Box
from inkgrad.reader import Number, Reading

FLAG_MEANINGS = {
    "unsure": "the reading is doubtful",
    "changed": "a pattern, range, roster or check chose this over the first reading",
    "no-match": "what is written is not allowed here",
    "rewritten": "something else here is crossed out",
    "not-a-number": "the writing here is not a number",
    "several-numbers": "more than one number is written here",
    "out-of-frame": "this is not wholly in the picture",
    "misaligned": "the form's print is hidden or out of place here",
    "check-failed": "a check does not add up",
    "duplicate": "the same number is on another page",
}
_UNREAD = {"no-match", "not-a-number", "several-numbers", "out-of-frame", "misaligned"}


@dataclass
class Entry:
    """One field of one page. `text` is "" if the field is empty, and also if it could not be read: see `unread`.

    `raw` is what was read before the field's hints and the checks had their say. `box` is the field's place on
    the page, in its upright pixels, and `crop` a JPEG of it. `flags` are keys of FLAG_MEANINGS.
    """

    text: str
    confidence: float
    raw: str = ""
    box: Box = (0, 0, 0, 0)
    alternatives: list[tuple[str, float]] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    crop: bytes | None = field(default=None, repr=False, compare=False)

    @property
    def review(self) -> bool:
        """Whether a person should look at it."""
        return bool(self.flags)

    @property
    def unread(self) -> bool:
        """Whether it has no text although it is not known to be empty."""
        return not self.text and not _UNREAD.isdisjoint(self.flags)

    def flag(self, flag: str, on: bool = True) -> None:
        self.flags = [other for other in FLAG_MEANINGS if (on if other == flag else other in self.flags)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "confidence": self.confidence,
            "review": self.review,
            "flags": self.flags,
            "raw": self.raw,
            "box": list(self.box),
            "alternatives": [{"text": text, "confidence": chance} for text, chance in self.alternatives],
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Entry:
        return cls(**_reading_of(record))


@dataclass
class Sheet:
    """One page of a form: its fields by name, or the `error` that kept it from being read."""

    fields: dict[str, Entry] = field(default_factory=dict)
    file: str = ""
    page: int = 1
    size: tuple[int, int] = (0, 0)
    error: str | None = None

    @property
    def review(self) -> bool:
        """Whether a person should look at it."""
        return self.error is not None or any(entry.review for entry in self.fields.values())

    @property
    def numbers(self) -> list[Number]:
        """The fields as a plain reading would have them."""
        return [
            Number(one.text, one.confidence, one.box, one.alternatives, one.raw, one.flags, page=self.page)
            for one in self.fields.values()
        ]

    @property
    def texts(self) -> dict[str, str]:
        return {name: entry.text for name, entry in self.fields.items()}

    def to_dict(self) -> dict[str, Any]:
        record = {"file": self.file, "page": self.page}
        if self.error is not None:
            return record | {"error": self.error}
        fields = {name: entry.to_dict() for name, entry in self.fields.items()}
        return record | {"size": list(self.size), "review": self.review, "fields": fields}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Sheet:
        fields = {name: Entry.from_dict(entry) for name, entry in record.get("fields", {}).items()}
        return cls(fields, record["file"], record["page"], tuple(record.get("size", (0, 0))), record.get("error"))


@dataclass
class TableNumber(Number):
    """A number with its place, counted from 1, and a JPEG of it."""

    table: int = 1
    row: int = 1
    column: int = 1
    crop: bytes | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"table": self.table, "row": self.row, "column": self.column}


@dataclass
class TableReading(Reading):
    """A reading whose numbers are TableNumbers. `cells[table][row][column]`, from 0, is each cell's box."""

    cells: list[list[list[Box]]] = field(default_factory=list)

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each table's rows and columns."""
        return [(len(table), len(table[0])) for table in self.cells]

    def to_dict(self) -> dict[str, Any]:
        if self.error is not None:
            return super().to_dict()
        tables = [
            {"rows": len(table), "columns": len(table[0]), "cells": [[list(box) for box in row] for row in table]}
            for table in self.cells
        ]
        return super().to_dict() | {"size": list(self.size), "tables": tables}

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> TableReading:
        if "error" in record:
            return cls(file=record["file"], page=record.get("page", 1), error=record["error"])
        kept = "line", "table", "row", "column", "kind"
        numbers: list[Number] = [
            TableNumber(**_reading_of(number), **{key: number[key] for key in kept}, page=record["page"])
            for number in record["numbers"]
        ]
        cells = [[[tuple(box) for box in row] for row in table["cells"]] for table in record["tables"]]
        start = numbers, record["confidence"], record["review"], record["file"], record["page"]
        return cls(*start, size=tuple(record["size"]), cells=cells)


def grids(reading: TableReading) -> list[list[list[TableNumber | None]]]:
    """Each table as rows of cells, with None for an empty cell."""
    tables: list[list[list[TableNumber | None]]] = [[[None] * len(row) for row in table] for table in reading.cells]
    for number in reading.numbers:
        if isinstance(number, TableNumber):
            tables[number.table - 1][number.row - 1][number.column - 1] = number
    return tables


def _reading_of(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: record[key] for key in ("text", "confidence", "raw")} | {
        "box": tuple(record["box"]),
        "flags": list(record["flags"]),
        "alternatives": [(other["text"], other["confidence"]) for other in record["alternatives"]],
    }
