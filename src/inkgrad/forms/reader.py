"""Reading the pages of a form: lift each field's writing, read it, and apply the checks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

from inkgrad.data.pictures import Picture
from inkgrad.files import PathLike
from inkgrad.forms.align import NotThisForm
from inkgrad.forms.checks import weigh
from inkgrad.forms.entries import Guesses, entry_of, read_entries
from inkgrad.forms.form import Form
from inkgrad.forms.pages import PageReader
from inkgrad.forms.results import Entry, Sheet
from inkgrad.forms.review import RollCall, failure, flag_checks
from inkgrad.forms.template import Template
from inkgrad.nn.model import Model
from inkgrad.reader import Reader
from inkgrad.reader.piles import after_all, one_blas_thread
from inkgrad.reader.results import REVIEW_BELOW

_SUPPORTED = 0.05  # a check may choose only a reading that is at least this likely beside the best


class FormReader(PageReader[Sheet]):
    """Reads the pages of one form. One reader may be used from several threads.

    `form` is a Form or the path of a form file. `model` and `review_below` are `inkgrad.reader.Reader`'s.
    """

    _result = Sheet

    def __init__(
        self, form: Form | PathLike, model: Model | PathLike | None = None, *, review_below: float = REVIEW_BELOW
    ) -> None:
        self.form = form if isinstance(form, Form) else Form.open(form)
        self._reader, self.review_below = Reader(model, review_below=review_below, printed=True), review_below
        with one_blas_thread():
            self._template = Template(self.form, self._reader)

    def read_files(self, paths: Iterable[PathLike], *, annotate: PathLike | None = None) -> Iterator[Sheet]:
        """Yield a sheet for each page, in order. With a roster, none comes until all are read, to flag duplicates."""
        sheets, call = super().read_files(paths, annotate=annotate), RollCall(self.form)
        yield from map(call.flag, after_all(sheets, call.note)) if call else sheets

    @one_blas_thread()
    def read_picture(self, picture: Picture, name: str = "") -> Sheet:
        """Read a page that `open_pages` gave. One that cannot be aligned gives a sheet with `error` set."""
        sheet = Sheet(file=name, page=picture.page, size=picture.size)
        try:
            lifted = self._template.lift(picture)
        except NotThisForm as error:
            return replace(sheet, error=str(error))
        readable = {name: one.written for name, one in lifted.items() if one.problem != "out-of-frame"}
        read = dict(zip(readable, read_entries(self._reader, [*readable.values()]), strict=True))
        for field in self.form.fields:
            one = lifted[field.name]
            entry = read[field.name].entry if field.name in read else Entry("", 0.0)
            if one.problem:
                entry = replace(entry, confidence=min(entry.confidence, 0.5) if entry.text else 0.0)
                entry.flag(one.problem)
            sheet.fields[field.name] = replace(entry, box=one.box, crop=one.crop)
        apply_checks(self.form, sheet, {name: one.guesses for name, one in read.items()})
        return self.flag_unsure(sheet)

    def flag_unsure(self, sheet: Sheet) -> Sheet:
        """Mark what is below this reader's threshold, clear the mark on the rest, and return the sheet."""
        for entry in sheet.fields.values():
            entry.flag("unsure", not entry.unread and entry.confidence < self.review_below)
        return sheet


def apply_checks(form: Form, sheet: Sheet, guesses: dict[str, Guesses]) -> None:
    """Let the checks choose among the readings that the ink supports, and flag those that fail even so."""
    checks = [check for check in form.checks if not any(sheet.fields[name].unread for name in check.fields)]
    values: dict[str, dict[str, Fraction]] = {}  # by field and text
    for name in {name for check in checks for name in check.fields}:
        least = _SUPPORTED * max(guesses[name].values())
        worth = {text: form.by_name[name].values(text or "0") for text in guesses[name]}
        values[name] = {text: worth[text][0] for text in worth if worth[text] and guesses[name][text] >= least}
    before = {
        name: {value: sum(guesses[name][text] for text in some if some[text] == value) for value in some.values()}
        for name, some in values.items()
    }
    trial = replace(sheet, fields=dict(sheet.fields))
    for name, after in weigh(checks, before).items():
        weighed = {
            text: min(after[value] * guesses[name][text] / max(before[name][value], 1e-9), 0.999)
            for text, value in values[name].items()
        }
        old = sheet.fields[name]
        if weighed:
            new = entry_of(dict(sorted(weighed.items(), key=lambda item: -item[1])), old.raw)
            trial.fields[name] = replace(new, box=old.box, crop=old.crop, flags=old.flags)
            trial.fields[name].flag("changed", new.text != old.text or "changed" in old.flags)

    changed = {name for name, entry in trial.fields.items() if entry.text != sheet.fields[name].text}
    # A check that fails even so has no say, so that a wrong addition shows as it was written. Nor has one that
    # needs several fields changed: among enough readings, some will add up by chance.
    failing = [check for check in checks if failure(form, check, trial) or len(changed & check.fields.keys()) > 1]
    silenced = {name for check in failing for name in check.fields}
    sheet.fields |= {name: entry for name, entry in trial.fields.items() if name not in silenced}
    flag_checks(form, sheet)
