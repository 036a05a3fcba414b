"""The options of `inkgrad read` as the studio keeps them, and the way of reading that they ask for."""

import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from inkgrad.errors import DataError, InkgradError
from inkgrad.forms import Form, FormReader, TableReader
from inkgrad.nn.model import Model
from inkgrad.reader import Choices, Reader
from inkgrad.reader.results import REVIEW_BELOW
from inkgrad.reader.roster import ColumnChoiceError, Roster, read_roster
from inkgrad.web.modes.forms import Forms
from inkgrad.web.modes.mode import Mode
from inkgrad.web.modes.numbers import Numbers
from inkgrad.web.modes.tables import Tables
from inkgrad.web.store import Store

ModeName = Literal["numbers", "table", "form"]
_SETTINGS = "mode", "pattern", "column", "printed", "review_below", "form"
_FOLDERS = "roster_file", "form_files"


@dataclass(frozen=True)
class Hints:
    """`form` is a form file's table. The files are by name, and `roster_file` holds at most one."""

    mode: ModeName = "numbers"
    pattern: str = ""
    column: str = ""
    printed: bool = False
    review_below: float = REVIEW_BELOW
    form: dict[str, Any] | None = None
    roster_file: Mapping[str, bytes] = field(default_factory=dict)
    form_files: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def kept_in(cls, store: Store) -> Hints:
        settings = {name: value for name, value in store.settings().items() if name in _SETTINGS}
        settings |= {name: store.attachments(name) for name in _FOLDERS}
        hints = cls(**settings)
        with suppress(DataError):
            try:
                _ = hints.roster
            except ColumnChoiceError as error:
                hints = replace(hints, column=_column_in_use(store, hints, error.candidates))
                hints.keep(store, ["column"])
        return hints

    def keep(self, store: Store, names: Collection[str]) -> None:
        settings = {name: getattr(self, name) for name in names if name in _SETTINGS}
        store.save_settings(settings, **{name: getattr(self, name) for name in names if name in _FOLDERS})

    @cached_property
    def roster(self) -> Roster | None:
        return next((read_roster(content, self.column or None) for content in self.roster_file.values()), None)

    def way_of_reading(self, model: Model | Path) -> Mode[Any]:
        """Hints that cannot be used raise an error, also those that this mode leaves aside."""
        choices = None if self.roster is None else Choices(self.roster)
        reader = Reader(
            model,
            pattern=self.pattern.strip() or None,
            choices=choices,
            review_below=self.review_below,
            printed=self.printed,
        )
        if self.mode == "numbers":
            return Numbers(reader)
        if self.mode == "table":
            return Tables(TableReader(model, review_below=self.review_below), self.review_below)
        if self.form is None:
            raise InkgradError("there is no form yet; make or open one first")
        form = Form.from_dict(self.form, self.form_files)
        picture = _digest(self.form_files[self.form["picture"]])
        return Forms(FormReader(form, model, review_below=self.review_below), picture, self.steering())

    def steering(self) -> str:
        """A digest of what decides the readings. The threshold changes only their flags."""
        used = {
            "numbers": (self.pattern, self.column, self.printed, self.roster_file),
            "form": (self.form, self.form_files),
        }
        return _digest(json.dumps([self.mode, used.get(self.mode)], default=_digest, sort_keys=True).encode())

    def to_dict(self) -> dict[str, Any]:
        shown = {"mode": self.mode, "pattern": self.pattern, "printed": self.printed, "review_below": self.review_below}
        shown["form"] = self.form and {
            "picture": self.form["picture"],
            "fields": [f["name"] for f in self.form["field"]],
        }
        return shown | {"roster": self.roster and {"name": next(iter(self.roster_file)), **describe(self.roster)}}


def describe(roster: Roster) -> dict[str, Any]:
    shown = {"choices": len(roster.entries), "column": roster.column, "columns": roster.candidates}
    return shown | {"problems": roster.problems[:20]}


def _column_in_use(store: Store, hints: Hints, candidates: tuple[str, ...]) -> str:
    """A store of format 1 may not name its roster's column, but its readings were taken from that column."""
    pages = [store.page(id_) for id_, _, _ in store.overview()[1]]
    texts = {number["text"] for page in pages for number in page.reading.get("numbers", ())}

    def evidence(column: str) -> tuple[int, int]:
        (content,) = hints.roster_file.values()
        with suppress(DataError):
            entries = read_roster(content, column).entries
            return sum(text in entries for text in texts), len(entries)
        return -1, 0

    return max(candidates, key=evidence)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
