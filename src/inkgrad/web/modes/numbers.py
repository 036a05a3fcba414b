"""Every number on each page, in reading order."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from math import prod
from typing import Any, BinaryIO, TextIO

import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.forms import write_readings_xlsx
from inkgrad.reader import WORKING_SIZE, Number, Reader, Reading, flag_duplicates, write_csv
from inkgrad.web import images
from inkgrad.web.corrections import CheckedNumber, with_checks
from inkgrad.web.modes.mode import Cell, Mode
from inkgrad.web.store import Store, StoredPage


class Numbers(Mode[Reading]):
    kind, enough = "numbers", WORKING_SIZE

    def __init__(self, reader: Reader) -> None:
        self._reader, self.has_roster = reader, reader.choices is not None
        self._hints = [hint for hint in (reader.pattern, reader.choices) if hint is not None]

    def read(self, picture: Picture, name: str) -> tuple[dict[str, Any], dict[str, bytes]]:
        reading = self._reader.read_picture(picture, name)
        return asdict(replace(reading, numbers=[replace(number, seen=None) for number in reading.numbers])), {}

    def checked(self, stored: StoredPage) -> Reading:
        numbers = [Number(**{**number, "box": tuple(number["box"])}) for number in stored.reading["numbers"]]
        reading = Reading(**{**stored.reading, "numbers": numbers, "size": tuple(stored.reading["size"])})
        return with_checks(self._reader.flag_unsure(reading), stored.checks, self._hints, self._reader.review_below)

    def failed(self, name: str, page: int, error: str) -> Reading:
        return Reading(file=name, page=page, error=error)

    def flag_duplicates(self, results: list[Reading]) -> dict[str, Any]:
        flag_duplicates(results)
        return {}

    def cells(self, result: Reading) -> Iterator[Cell]:
        return (Cell(path_of(number), "", number) for number in result.numbers)

    def describe(self, result: Reading) -> dict[str, Any]:
        numbers = [described(number) for number in result.numbers]
        # Its doubtful numbers are reviewed one by one. Would the page be sure once they are?
        rest = prod(number.confidence for number in result.numbers if not number.review)
        look_over = result.unsure and result.complete * rest < self._reader.review_below
        doubt = {"unsure": result.unsure, "look_over": look_over}
        return doubt | {"turned": result.turned, "numbers": numbers}

    def write_csv(self, results: list[Reading], stream: TextIO) -> None:
        write_csv(map(without_dismissed, results), stream)

    def write_xlsx(self, results: dict[str, Reading], store: Store, stream: BinaryIO, decimal: str | None) -> None:
        for page, reading in results.items():
            doubtful = [number for number in reading.numbers if number.review]
            jpeg = store.jpeg(page) if doubtful else b""
            for number in doubtful:
                crop = images.crop(jpeg, reading.size, number.box, reading.turned)
                number.seen = 255 - np.asarray(crop.convert("L"))
        write_readings_xlsx(map(without_dismissed, results.values()), stream, decimal, ids=bool(self._hints))


def described(number: Number) -> dict[str, Any]:
    return number.to_dict() | {"checked": isinstance(number, CheckedNumber)}


def path_of(number: Number) -> str:
    return "checks/" + ",".join(map(str, number.box))


def without_dismissed(reading: Reading) -> Reading:
    return replace(reading, numbers=[one for one in reading.numbers if one.text or not isinstance(one, CheckedNumber)])
