"""Reading the pages of a form: align each, lift its writing off the print, read the fields, apply the checks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.files import PathLike
from inkgrad.forms.align import Aligner, Alignment, NotThisForm
from inkgrad.forms.checks import weigh
from inkgrad.forms.entries import Guesses, Written, entry_of, read_entries
from inkgrad.forms.field import Field
from inkgrad.forms.form import Form, FormError
from inkgrad.forms.looking import print_in
from inkgrad.forms.ownership import Places, is_digit_sized
from inkgrad.forms.pages import ENOUGH, PageReader
from inkgrad.forms.pixels import (
    Box,
    Pixels,
    around,
    bounds,
    corners,
    darkness,
    grown,
    jpeg,
    marks_of,
    pixels_of,
    resized,
    union,
    whitened,
    window,
)  # fmt: skip
from inkgrad.forms.results import Entry, Sheet
from inkgrad.forms.review import RollCall, failure, flag_checks
from inkgrad.forms.stencil import Likeness, Piece, Stencil
from inkgrad.nn.model import Model
from inkgrad.reader import Reader
from inkgrad.reader.piles import after_all
from inkgrad.reader.results import REVIEW_BELOW

_FIELD_HEIGHT, _LONGEST_SIDE = 52, 2800  # small fields are enlarged to this height, while the page stays within this
_SUPPORTED = 0.05  # a check may choose only a reading that is at least this likely beside the best


@dataclass
class Zone:
    """A cluster of fields: its `frame` on the form's picture, and within that their boxes."""

    frame: Box
    fields: list[Field]
    boxes: list[Box]
    stencil: Stencil
    places: Places


class FormReader(PageReader[Sheet]):
    """Reads the pages of one form. One reader may be used from several threads.

    `form` is a Form or the path of a form file. `model` and `review_below` are `inkgrad.reader.Reader`'s.
    """

    _result = Sheet

    def __init__(
        self, form: Form | PathLike, model: Model | PathLike | None = None, *, review_below: float = REVIEW_BELOW
    ) -> None:
        self.form = form = form if isinstance(form, Form) else Form.open(form)
        self._reader, self.review_below = Reader(model, review_below=review_below), review_below
        longest, height = max(form.size), float(np.median([field.box[3] - field.box[1] for field in form.fields]))
        zoom = max(min(1, ENOUGH / longest), min(_FIELD_HEIGHT / height, _LONGEST_SIDE / longest))
        self._unit = int(np.clip(height * zoom, 30, 64))  # the room that a line of writing takes
        self._boxes = {field.name: union(np.rint(np.array(field.box) * zoom)) for field in form.fields}
        picture = pixels_of(form.page)
        white = whitened(resized(picture, zoom * longest / max(picture.shape)), self._unit)
        self._zones = list(self._zones_of(white))

        ink = darkness(white)
        for zone in self._zones:
            self._sort_ink(zone)
            ink[window(zone.frame)][grown(zone.stencil.handwriting(), 2)] = 0
        self._aligner = Aligner(ink, list(self._boxes.values()))
        if not self._aligner.has_enough_print:
            raise FormError(f"picture {form.picture!r} has too little print on it to align pages by")

    def read_files(self, paths: Iterable[PathLike], *, annotate: PathLike | None = None) -> Iterator[Sheet]:
        """Yield a sheet for each page, in order. With a roster, none comes until all are read, to flag duplicates."""
        sheets, call = super().read_files(paths, annotate=annotate), RollCall(self.form)
        yield from map(call.flag, after_all(sheets, call.note)) if call else sheets

    def read_picture(self, picture: Picture, name: str = "") -> Sheet:
        """Read a page that `open_pages` gave. One that cannot be aligned gives a sheet with `error` set."""
        sheet, pixels = Sheet(file=name, page=picture.page, size=picture.size), pixels_of(picture)
        try:
            alignment = self._aligner.align(pixels)
        except NotThisForm as error:
            return replace(sheet, error=str(error))
        written, crops = self._writing(pixels, alignment)
        read = dict(zip((one.field.name for one in written), read_entries(self._reader, written), strict=True))
        guesses = {}
        for field in self.form.fields:
            box, (entry, guesses[field.name]) = self._boxes[field.name], read[field.name]
            outline = alignment.to_page(corners(box)) * picture.size[0] / pixels.shape[1]
            inner = outline + 0.1 * (outline.mean(axis=0) - outline)
            if (inner < 0).any() or (inner > picture.size).any():
                entry, guesses[field.name] = Entry("", 0.0, entry.raw, flags=["out-of-frame"]), {}
            elif not alignment.vouches_for(box):
                entry, guesses[field.name] = Entry("", 0.0, entry.raw, flags=["misaligned"]), {}
            sheet.fields[field.name] = replace(entry, box=bounds(outline, picture.size), crop=crops[field.name])
        self._apply_checks(sheet, guesses)
        return self.flag_unsure(sheet)

    def flag_unsure(self, sheet: Sheet) -> Sheet:
        """Mark what is below this reader's threshold, clear the mark on the rest, and return the sheet."""
        for entry in sheet.fields.values():
            entry.flag("unsure", not entry.unread and entry.confidence < self.review_below)
        return sheet

    def _zones_of(self, white: Pixels) -> Iterator[Zone]:
        frames = {name: around(box, 2 * self._unit, white.shape) for name, box in self._boxes.items()}
        covered = np.zeros(white.shape[:2], bool)
        for frame in frames.values():
            covered[window(frame)] = True
        labels, clusters, _ = marks_of(covered)
        for label, frame in enumerate(map(union, clusters[1:]), start=1):
            fields = [field for field in self.form.fields if labels[frames[field.name][1::-1]] == label]
            boxes = [union(self._boxes[field.name] - np.array(frame[:2] * 2)) for field in fields]
            stencil = Stencil(white[window(frame)], int(0.6 * self._unit))
            yield Zone(frame, fields, boxes, stencil, Places(boxes, stencil.level, stencil.upright))

    def _sort_ink(self, zone: Zone) -> None:
        """Decide, as far as one picture can tell, which of the marks in its fields are handwriting."""
        stencil = zone.stencil
        for box in zone.places.rooms:
            stencil.call(Piece.UNKNOWN, box)
        if (stencil.kinds[1:] == Piece.UNKNOWN).any():
            for box in print_in(self._reader, stencil.white):
                stencil.call(Piece.PRINT, box)
        layers = stencil.part(stencil.white, stencil.dark, Likeness.SAME_SHEET)
        marks = zone.places.share_out(layers.writing, layers.dark)
        written = [
            Written(Field(field.name, box), box, some, layers)
            for field, box, some in zip(zone.fields, zone.boxes, marks, strict=True)
        ]
        for one, (entry, _) in zip(written, read_entries(self._reader, written), strict=True):
            for mark in one.marks if entry.text and entry.confidence > 0.5 else ():
                if mark.height > self._unit / 5:
                    stencil.call(Piece.HAND, mark.box)

    def _writing(self, page: Pixels, alignment: Alignment) -> tuple[list[Written], dict[str, bytes]]:
        """The page's own marks in each field, and a crop of each."""
        straight = [alignment.straighten(page, zone.frame) for zone in self._zones]
        whites = [whitened(part, self._unit) for part in straight]
        darks = [darkness(white) for white in whites]
        again, handwritten = np.sum([z.stencil.repeats(dark) for z, dark in zip(self._zones, darks, strict=True)], 0)

        def lifted(likeness: Likeness) -> list[Written]:
            written = []
            for zone, white, dark in zip(self._zones, whites, darks, strict=True):
                layers = zone.stencil.part(white, dark, likeness)
                marks = zone.places.share_out(layers.writing, dark)
                written += [Written(*one, layers) for one in zip(zone.fields, zone.boxes, marks, strict=True)]
            return written

        written = lifted(Likeness.ALL if again > 0.85 * handwritten else Likeness.FEW)
        new = sum(mark.area for one in written for mark in one.marks if is_digit_sized(mark, one.box))
        if again > 0.85 * handwritten and new < 0.3 * handwritten:
            written = lifted(Likeness.SAME_SHEET)
        crops = {}
        for one, part in zip(
            written, (p for z, p in zip(self._zones, straight, strict=True) for _ in z.fields), strict=True
        ):
            shown = union([one.box, *(mark.box for mark in one.marks)])
            crops[one.field.name] = jpeg(part[window(around(shown, self._unit / 6, part.shape))])
        return written, crops

    def _apply_checks(self, sheet: Sheet, guesses: dict[str, Guesses]) -> None:
        """Let the checks choose among the readings that the ink supports, and flag those that fail even so."""
        form = self.form
        checks = [check for check in form.checks if not any(sheet.fields[name].unread for name in check.fields)]
        values: dict[str, dict[str, Fraction]] = {}
        for name in {name for check in checks for name in check.fields}:
            least = _SUPPORTED * max(guesses[name].values())
            worth = {text: form.by_name[name].values(text or "0") for text in guesses[name]}
            values[name] = {text: worth[text][0] for text in worth if worth[text] and guesses[name][text] >= least}
        chances = {
            name: {value: sum(guesses[name][t] for t in some if some[t] == value) for value in some.values()}
            for name, some in values.items()
        }
        trial = replace(sheet, fields=dict(sheet.fields))
        for name, after in weigh(checks, chances).items():
            old = sheet.fields[name]
            weighed = {
                text: min(after[value] * guesses[name][text] / max(chances[name][value], 1e-9), 0.999)
                for text, value in values[name].items()
            }
            new = entry_of(dict(sorted(weighed.items(), key=lambda item: -item[1])), old.raw)
            if weighed and (new.text or not old.text):
                trial.fields[name] = entry = replace(new, box=old.box, crop=old.crop, flags=old.flags)
                entry.flag("changed", "changed" in new.flags)
        # A check that fails even so has no say, so that a wrong addition shows just as it was written.
        silenced = {name for check in checks if failure(form, check, trial) for name in check.fields}
        sheet.fields |= {name: entry for name, entry in trial.fields.items() if name not in silenced}
        flag_checks(form, sheet)
