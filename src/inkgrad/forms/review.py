"""The flags that follow from the values alone, and so can be set again after a person corrects one."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from inkgrad.forms.checks import Check
from inkgrad.forms.form import Form
from inkgrad.forms.results import Sheet
from inkgrad.forms.values import shown


def flag_checks(form: Form, sheet: Sheet) -> list[str]:
    """Set and clear "check-failed" and "no-match" by the fields' texts. Returns a sentence for each failing check."""
    if sheet.error is not None:
        return []
    failures = {check.text: failure(form, check, sheet) for check in form.checks}
    failing = {name for check in form.checks if failures[check.text] for name in check.fields}
    for name, entry in sheet.fields.items():
        entry.flag("check-failed", name in failing)
        if entry.text:
            field = form.by_name[name]
            was_read = entry.text == entry.raw and not field.listed and field.allows_padded(entry.text)
            entry.flag("no-match", not (was_read or field.allows(entry.text)))
    return list(filter(None, failures.values()))


def failure(form: Form, check: Check, sheet: Sheet) -> str | None:
    """Why a check fails. An empty field counts as 0, and one that could not be read leaves the check open."""
    entries = {name: sheet.fields[name] for name in (*check.left.fields, *check.right.fields)}
    if any(entry.unread for entry in entries.values()):
        return None
    totals = []
    for decimal in ".,":  # a sheet keeps to one decimal mark, and the check may hold by either
        values = {}
        for name, entry in entries.items():
            if not (worth := form.by_name[name].values(entry.text, decimal) if entry.text else (Fraction(0),)):
                return f"{check.text}: {entry.text} cannot be added"
            values[name] = worth[0]
        if check.holds(values):
            return None
        totals.append([shown(side.total(values)) for side in (check.left, check.right)])
    return f"{check.text}: {totals[0][0]} is not {totals[0][1]}"


@dataclass
class Attendance:
    """Who on a field's roster is `absent` from the pile, and who is `doubled`, with those files and pages."""

    field: str
    absent: list[str]
    doubled: dict[str, list[tuple[str, int]]]


class RollCall:
    """`note` every sheet of a pile; then `flag` each, and ask for the `attendance`."""

    def __init__(self, form: Form) -> None:
        self._rosters = {field.name: field.roster for field in form.fields if field.roster}
        self._pages: dict[str, dict[str, list[tuple[str, int]]]] = {name: defaultdict(list) for name in self._rosters}

    def __bool__(self) -> bool:
        return bool(self._rosters)

    def note(self, sheet: Sheet) -> None:
        for name, pages in self._pages.items():
            if sheet.fields and sheet.fields[name].text:
                pages[sheet.fields[name].text].append((sheet.file, sheet.page))

    def flag(self, sheet: Sheet) -> Sheet:
        for name, pages in self._pages.items():
            if entry := sheet.fields.get(name):
                entry.flag("duplicate", len(pages.get(entry.text, ())) > 1)
        return sheet

    def attendance(self) -> list[Attendance]:
        return [
            Attendance(
                name,
                absent=[entry for entry in self._rosters[name].entries if entry not in pages],
                doubled={entry: places for entry, places in pages.items() if len(places) > 1},
            )
            for name, pages in self._pages.items()
        ]


def flag_rosters(form: Form, sheets: Iterable[Sheet]) -> list[Attendance]:
    """Set and clear "duplicate" throughout a pile, and say who is absent or doubled."""
    call, sheets = RollCall(form), list(sheets)
    for sheet in sheets:
        call.note(sheet)
    for sheet in sheets:
        call.flag(sheet)
    return call.attendance()
