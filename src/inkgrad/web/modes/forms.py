"""A row for each page, and a cell for each of a form's fields."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO, TextIO
from urllib.parse import urlencode

from inkgrad.data.pictures import Picture
from inkgrad.errors import InkgradError
from inkgrad.forms import (
    Entry,
    Field,
    FormReader,
    Sheet,
    flag_checks,
    flag_rosters,
    write_sheets_csv,
    write_sheets_xlsx,
)
from inkgrad.forms.review import failure
from inkgrad.web.boxes import likeness, turn_to_match
from inkgrad.web.modes.mode import Cell, Mode
from inkgrad.web.store import FieldCheck, Store, StoredPage

_SAME_PLACE = 0.55  # of two boxes' joint area; just over what half of a field that was split has


@dataclass
class CheckedSheet(Sheet):
    verdicts: dict[str, str] = field(default_factory=dict)  # what a person did, by field


class Forms(Mode[CheckedSheet]):
    """`picture` is a digest of the form's picture, and `digest` one of the whole form."""

    def __init__(self, reader: FormReader, picture: str, digest: str) -> None:
        self._reader, self._form, self._picture = reader, reader.form, picture
        self.kind, self.enough = f"form {digest}", reader.enough
        self.has_roster = any(one.roster for one in self._form.fields)

    def read(self, picture: Picture, name: str) -> tuple[dict[str, Any], dict[str, bytes]]:
        sheet = self._reader.read_picture(picture, name)
        crops = {name: entry.crop for name, entry in sheet.fields.items() if entry.crop}
        return sheet.to_dict() | {"size": picture.size}, crops

    def checked(self, stored: StoredPage) -> CheckedSheet:
        sheet = CheckedSheet(**vars(self._reader.flag_unsure(Sheet.from_dict(stored.reading))))
        typed = {one.name: check.text for check in stored.field_checks for one in self._fields_of(check)}
        if typed and sheet.error is not None:  # a person is typing in a page that could not be aligned
            sheet.error, sheet.fields = None, {name: Entry("", 0, flags=["misaligned"]) for name in self._form.by_name}
        for name, text in typed.items():
            entry = sheet.fields[name]
            sheet.verdicts[name] = "confirmed" if text == (entry.text or entry.raw) else "corrected"
            sheet.fields[name] = replace(entry, text=text, confidence=1.0, alternatives=[], flags=[])
        flag_checks(self._form, sheet)
        return sheet

    def with_check(self, checks: list[FieldCheck], name: str, text: str | None) -> list[FieldCheck]:
        """A page's checks, with this text as that of one field, or with none for it."""
        if (chosen := self._form.by_name.get(name)) is None:
            raise InkgradError(f"the form has no field called {name!r}")
        others = [check for check in checks if all(one is not chosen for one in self._fields_of(check))]
        return others if text is None else [*others, FieldCheck(name, self._picture, chosen.box, text)]

    def _fields_of(self, check: FieldCheck) -> list[Field]:
        """The field, if any, that a check belongs to: a renamed one keeps its checks, and one moved away does not."""
        named = self._form.by_name.get(check.field)
        if check.picture != self._picture:  # places on two pictures cannot be compared
            return [named] if named else []
        if named and named.box == check.box:
            return [named]
        nearest = max(self._form.fields, key=lambda one: likeness(one.box, check.box))
        return [nearest] if likeness(nearest.box, check.box) > _SAME_PLACE else []

    def failed(self, name: str, page: int, error: str) -> CheckedSheet:
        return CheckedSheet(file=name, page=page, error=error)

    def flag_duplicates(self, results: list[CheckedSheet]) -> dict[str, Any]:
        absent = {
            call.field: map(self._form.by_name[call.field].who, call.absent)
            for call in flag_rosters(self._form, results)
        }
        return {"attendance": [{"field": name, "absent": list(people)} for name, people in absent.items()]}

    def cells(self, result: CheckedSheet) -> Iterator[Cell]:
        for name in self._form.by_name:
            yield Cell(f"field?{urlencode({'name': name})}", name, result.fields.get(name) or Entry("", 0))

    def describe(self, result: CheckedSheet) -> dict[str, Any]:
        form, numbers = self._form, []
        failing = [(check, why) for check in form.checks if result.fields and (why := failure(form, check, result))]
        for _, name, entry in self.cells(result):
            verdict, roster = [result.verdicts[name]] if name in result.verdicts else [], form.by_name[name].roster
            own = {
                "field": name,
                "box": entry.box if any(entry.box) else None,
                "checked": bool(verdict),
                "flags": verdict + entry.flags,
                "unread": entry.unread,
                "failed_checks": [why for check, why in failing if name in check.fields],
                "details": roster.details(entry.text) if roster else {},
            }
            numbers.append(entry.to_dict() | own)
        doubt = {"unsure": result.error is not None, "look_over": result.error is not None, "error": result.error}
        found = [(one["box"], form.by_name[one["field"]].box) for one in numbers if one["box"]]
        return doubt | {"turned": turn_to_match(found), "numbers": numbers}

    def write_csv(self, results: list[CheckedSheet], stream: TextIO) -> None:
        write_sheets_csv(self._form, results, stream)

    def write_xlsx(self, results: dict[str, CheckedSheet], store: Store, stream: BinaryIO, decimal: str | None) -> None:
        for page, sheet in results.items():
            for name, crop in store.crops(page).items() if sheet.review else ():
                if name in sheet.fields and sheet.fields[name].review:
                    sheet.fields[name].crop = crop
        write_sheets_xlsx(self._form, results.values(), stream, decimal)
