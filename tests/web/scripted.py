"""Pages whose readings a test dictates, so that it tests the studio and not the reader's weights."""

import csv
import io
from copy import deepcopy
from math import prod

import numpy as np
from web.driving import encoded, when_read

from inkgrad.forms import Entry, FormReader, Sheet, TableNumber, TableReader, TableReading
from inkgrad.reader import Number, Reader, Reading

SIZE = 600, 400
PAPER = encoded(np.full(SIZE[::-1], 250, np.uint8))


def number(text, line=1, left=40, confidence=0.999, **details):
    """Characters are 30 pixels wide, and lines 60 apart."""
    box = left, 60 * line - 20, left + 30 * len(text), 60 * line + 20
    return Number(text, confidence, box, raw=text, line=line, **details)


def reading_of(numbers, complete=1.0, size=SIZE):
    confidence = round(complete * prod(one.confidence for one in numbers), 4)
    return Reading(deepcopy(list(numbers)), confidence, size=size, complete=complete)


def table_rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\N{BYTE ORDER MARK}"))))


class Script:
    def __init__(self, api, monkeypatch):
        self.api, self.pages = api, {}
        for reader, read in ((Reader, self._numbers), (FormReader, self._sheet), (TableReader, self._table)):
            monkeypatch.setattr(reader, "read_picture", lambda *arguments, read=read: read(*arguments))

    def add(self, name, page):
        """`page` is a Reading; for a form, (text, confidence) by field or an error; for a table, rows of those."""
        self.pages[name] = page
        self.api.post("files", params={"name": name}, content=PAPER).raise_for_status()
        return when_read(self.api)["files"][-1]["pages"][0]

    def numbers(self, *numbers, name="sheet.png", complete=1.0):
        """Add a page, and return the path of each number's check."""
        return [one["id"] for one in self.add(name, reading_of(numbers, complete))["numbers"]]

    def _numbers(self, reader, picture, name=""):
        reading = deepcopy(self.pages[name]) if name else Reading()
        for one in reading.numbers:
            if any(hint is not None and one.text not in hint for hint in (reader.pattern, reader.choices)):
                one.text, one.confidence, one.flags, reading.confidence = "", 0, ["no-match"], 0
        reading.file, reading.page = name, picture.page
        return reader.flag_unsure(reading)

    def _sheet(self, reader, picture, name):
        if isinstance(page := self.pages[name], str):
            return Sheet(file=name, size=SIZE, error=page)
        values = [*page.values(), *[("", 1)] * len(reader.form.fields)]
        entries = {
            field.name: Entry(text, chance, text, (20 + 90 * place, 100, 100 + 90 * place, 160))
            for place, (field, (text, chance)) in enumerate(zip(reader.form.fields, values, strict=False))
        }
        return Sheet(entries, name, size=SIZE)

    def _table(self, reader, picture, name):
        rows = self.pages[name]
        cells = [[(100 * x, 60 * y, 100 * x + 100, 60 * y + 60) for x in range(len(row))] for y, row in enumerate(rows)]
        numbers = [
            TableNumber(*cell, (100 * x + 20, 60 * y + 10, 100 * x + 80, 60 * y + 50), raw=cell[0], line=y + 1)
            for y, row in enumerate(rows)
            for x, cell in enumerate(row)
            if cell
        ]
        for one in numbers:
            one.row, one.column = one.line, one.box[0] // 100 + 1
        return TableReading(numbers, 0.5, file=name, size=SIZE, cells=[cells])


def marks(*values, doubtful=()):
    """A page of the example form. The values at the places in `doubtful` are read with little confidence."""
    return {place: (str(value), 0.5 if place in doubtful else 0.999) for place, value in enumerate(values)}


def open_example(api, folder):
    """Put the example form to use, and return it."""
    for path, name in (("form.toml", "exam.toml"), ("form/picture", "cover.png"), ("form/roster", "roster.csv")):
        api.put(path, params={"name": name}, content=(folder / name).read_bytes()).raise_for_status()
    return api.post("form/use").raise_for_status().json()["form"]
