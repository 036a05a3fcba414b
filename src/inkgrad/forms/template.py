"""A form's picture made ready for use: it takes a page, and gives back what is written in each field."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.forms.align import Aligner, Alignment, NotThisForm, print_of
from inkgrad.forms.entries import characters_in
from inkgrad.forms.field import Field
from inkgrad.forms.form import Form, FormError
from inkgrad.forms.groups import Written
from inkgrad.forms.looking import writing_in
from inkgrad.forms.ownership import Places, is_digit_sized
from inkgrad.forms.pages import ENOUGH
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
from inkgrad.forms.stencil import Likeness, Piece, Stencil
from inkgrad.reader import Reader

_FIELD_HEIGHT, _LONGEST_SIDE = 52, 2800  # small fields are enlarged to this height, while the page stays within this
_LEAST_IN_PLACE = 0.6  # of the print and the rules around a field
_REPEATED, _NEW = 0.85, 0.3  # of the picture's handwriting: what the same sheet has again, and has at most besides


@dataclass
class Lifted:
    """One field of a page. `box` is in the page's upright pixels, and `problem` flags one out of its place."""

    written: Written
    box: Box
    crop: bytes
    problem: str | None


@dataclass
class _Zone:
    """A cluster of fields: its `frame` on the form's picture, and within that their boxes."""

    frame: Box
    fields: list[Field]
    boxes: list[Box]
    stencil: Stencil
    places: Places

    def lift(self, white: Pixels, dark: Pixels, likeness: Likeness) -> list[Written]:
        layers = self.stencil.part(white, dark, likeness)
        marks = self.places.share_out(layers.writing, dark)
        return [Written(*one, layers) for one in zip(self.fields, self.boxes, marks, strict=True)]


class Template:
    def __init__(self, form: Form, reader: Reader) -> None:
        longest, height = max(form.size), float(np.median([field.box[3] - field.box[1] for field in form.fields]))
        zoom = max(min(1, ENOUGH / longest), min(_FIELD_HEIGHT / height, _LONGEST_SIDE / longest))
        self._unit = int(np.clip(height * zoom, 30, 64))  # the room that a line of writing takes
        self._boxes = {field.name: union(np.rint(np.array(field.box) * zoom)) for field in form.fields}
        picture = pixels_of(form.page)
        picture = resized(picture, zoom * longest / max(picture.shape))
        white = whitened(picture, self._unit)
        self._zones = list(self._zones_of(form, white))

        ink, (printed, by_hand) = print_of(picture), writing_in(reader, white)
        for zone in self._zones:
            _sort_ink(zone, reader, printed)
            ink[window(zone.frame)][grown(zone.stencil.handwriting(), 2)] = 0
        if not any((zone.stencil.kinds == Piece.HAND).any() for zone in self._zones):  # the picture is a blank
            for zone in self._zones:
                zone.stencil.kinds[zone.stencil.kinds == Piece.LABEL] = Piece.PRINT
        self._aligner = Aligner(ink, list(self._boxes.values()), by_hand)
        if not self._aligner.has_enough_print:
            raise FormError(f"picture {form.picture!r} has too little print on it to align pages by")

    def lift(self, picture: Picture) -> dict[str, Lifted]:
        """Each field of a page, by name. Raises NotThisForm."""
        page = pixels_of(picture)
        alignment = self._aligner.align(page)
        parts = [alignment.straighten(page, zone.frame) for zone in self._zones]
        lifted = {}
        for zone, part, fields in zip(self._zones, parts, self._writing(parts), strict=True):
            for written in fields:
                outline = alignment.to_page(corners(self._boxes[written.field.name])) * picture.size[0] / page.shape[1]
                inner = outline + 0.1 * (outline.mean(axis=0) - outline)  # a box has a margin to spare
                problem = None
                if (inner < 0).any() or (inner > picture.size).any():
                    problem = "out-of-frame"
                elif not self._is_in_place(zone, written, alignment):
                    problem = "misaligned"
                shown = around(union([written.box, *(mark.box for mark in written.marks)]), self._unit / 6, part.shape)
                box, crop = bounds(outline, picture.size), jpeg(part[window(shown)])
                lifted[written.field.name] = Lifted(written, box, crop, problem)
        problems = [one.problem for one in lifted.values()]
        if 2 * problems.count("misaligned") > problems.count(None):
            raise NotThisForm("this is another form, or cannot be aligned: many fields are not where they belong")
        return lifted

    def _zones_of(self, form: Form, white: Pixels) -> Iterator[_Zone]:
        frames = {name: around(box, 2 * self._unit, white.shape) for name, box in self._boxes.items()}
        covered = np.zeros(white.shape[:2], bool)
        for frame in frames.values():
            covered[window(frame)] = True
        labels, clusters, _ = marks_of(covered)
        for label, frame in enumerate(map(union, clusters[1:]), start=1):
            fields = [field for field in form.fields if labels[frames[field.name][1::-1]] == label]
            boxes = [union(self._boxes[field.name] - np.array(frame[:2] * 2)) for field in fields]
            stencil = Stencil(white[window(frame)], boxes, int(0.6 * self._unit))
            yield _Zone(frame, fields, boxes, stencil, Places(boxes, stencil.level, stencil.upright))

    def _writing(self, parts: list[Pixels]) -> list[list[Written]]:
        """The page's own marks, by zone and field."""
        whites = [whitened(part, self._unit) for part in parts]
        zones = [(zone, white, darkness(white)) for zone, white in zip(self._zones, whites, strict=True)]
        again, by_hand = np.sum([zone.stencil.repeats(dark) for zone, _, dark in zones], axis=0)
        likeness = Likeness.ALL if again > _REPEATED * by_hand else Likeness.FEW
        writing = [zone.lift(white, dark, likeness) for zone, white, dark in zones]
        new = (mark.area for some in writing for one in some for mark in one.marks if is_digit_sized(mark, one.box))
        if likeness == Likeness.ALL and sum(new) < _NEW * by_hand:
            return [zone.lift(white, dark, Likeness.SAME_SHEET) for zone, white, dark in zones]
        return writing

    def _is_in_place(self, zone: _Zone, written: Written, alignment: Alignment) -> bool:
        """Whether the form is there around a field, and not hidden, torn off, folded or laid out otherwise."""
        dark = written.layers.dark
        rules = zone.stencil.rules_found(dark, around(written.box, self._unit / 4, dark.shape))
        shares = [rules, alignment.print_found_near(self._boxes[written.field.name])]
        known = [share for share in shares if share is not None]
        return sum(known) >= _LEAST_IN_PLACE * len(known)


def _sort_ink(zone: _Zone, reader: Reader, labels: list[Box]) -> None:
    """Decide, as far as one picture can tell, which of the marks in its fields are print and which handwriting."""
    stencil = zone.stencil
    for box in zone.places.rooms:
        stencil.call(Piece.UNKNOWN, box)
    fields = zone.lift(stencil.white, stencil.dark, Likeness.SAME_SHEET)
    for box in labels:
        stencil.call(Piece.LABEL, union(box - np.array(zone.frame[:2] * 2)))
    # What the finder took for print is read apart from the rest, for a second opinion: a neat hand can fool it.
    parts = [
        replace(one, marks=[mark for mark in one.marks if stencil.is_label(mark.box) == is_label])
        for one in fields
        for is_label in (True, False)
    ]
    by_hand = [
        mark
        for mark, printed in characters_in(reader, parts)
        if printed < (0.9 if stencil.is_in_pen(mark.box) else 0.5 if stencil.is_label(mark.box) else 0.7)
    ]
    for mark in [mark for mark in by_hand if stencil.is_label(mark.box)]:  # its points are no print either
        stencil.call(Piece.UNKNOWN, around(mark.box, mark.height / 2, stencil.dark.shape))
    for mark in by_hand:
        stencil.call(Piece.HAND, mark.box)
