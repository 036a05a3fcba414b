"""Laying a person's checks over what the network read, so that one piece of ink gives one number.

A check is a box on a page and the text in it. Since it names a place and not a reading, it outlives any change of
pattern, roster or model. Checks are laid oldest first, and each takes the ink under it from whatever held that ink
before: the network's numbers or older checks. Ink that it does not surely cover stays, and is flagged.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from math import prod
from statistics import median

from inkgrad.reader import Choices, Number, Pattern, Reading
from inkgrad.web.boxes import Box, area, height, likeness, middle, shared, turned, width

VERDICTS = ("confirmed", "corrected", "added")
_LEVEL = 0.6  # a box is level with a number if it spans this much of the number's height
_INSIDE = 0.7  # a box lies in another if this much of its area does
_CHARACTER = 0.6  # a strip this much as wide as a number's characters may hold one


@dataclass
class CheckedNumber(Number):
    """A number that a person has looked at. Its first flag says what they did; empty text is "no number"."""

    @property
    def review(self) -> bool:
        return any(flag not in VERDICTS for flag in self.flags)


@dataclass(eq=False)
class _Ink:
    """A number as it now stands. The network had `read` its ink, as all or part of the number `source`."""

    number: Number
    read: str
    source: Number | None

    @property
    def box(self) -> Box:
        return self.number.box

    @property
    def written(self) -> str:
        return self.number.text or self.number.raw

    @property
    def is_dismissed(self) -> bool:
        return isinstance(self.number, CheckedNumber) and not self.number.text


def with_checks(
    reading: Reading, checks: dict[Box, str], hints: Sequence[Pattern | Choices], threshold: float
) -> Reading:
    """The page as the person left it. A checked text that the hints rule out is kept, and flagged.

    An empty check of the whole page says that nothing on it is missing.
    """
    if not checks:
        return reading
    whole, size, turn = (0, 0, *reading.size), reading.size, reading.turned
    _, _, *upright = turned(whole, size, turn)  # lines run across the page as it was read
    as_read = [replace(number, box=turned(number.box, size, turn)) for number in reading.numbers]
    page = [_Ink(number, number.text or number.raw, number) for number in as_read]
    for box, text in checks.items():
        if text or box != whole or any(number.box == whole for number in reading.numbers):
            _lay(turned(box, size, turn), text, page)
    numbers = [
        replace(number, box=turned(number.box, upright, -turn), page=reading.page) for number in _joined(page, hints)
    ]
    for number in numbers:
        if isinstance(number, CheckedNumber) and number.text and not _fits(number.text, hints):
            number.flags = [*number.flags, "no-match"]
    confidence = 1.0 if whole in checks else round(reading.complete * prod(one.confidence for one in numbers), 4)
    return replace(reading, numbers=numbers, confidence=confidence, unsure=confidence < threshold)


def _lay(box: Box, text: str, page: list[_Ink]) -> None:
    same = [ink for ink in page if ink.box == box]
    touched = same or _line_under(box, text, page)
    taken = [ink for ink in touched if not _rests(ink, box)]
    spare = len(text) - sum(len(ink.written) for ink in taken)  # characters that those do not account for
    cut = [ink for ink in touched if ink not in taken and (spare > 0 or not taken)]
    if len(cut) == 1 and spare >= len(cut[0].written):  # all of it was typed, though the box is short
        taken, cut = [*taken, *cut], []

    taken.sort(key=lambda ink: ink.box[0])
    read, raw = "".join(ink.read for ink in taken), "".join(ink.number.raw for ink in taken)
    verdict = "added" if not read else "confirmed" if text == read else "corrected"
    source = (taken + cut)[0].source if len(taken + cut) == 1 else None
    kind = touched[0].number.kind if taken + cut else Number.kind
    new = _Ink(CheckedNumber(text, 1.0, box, raw=raw, flags=[verdict], kind=kind), read, source)

    if not taken + cut:
        _insert(new, page)
    else:
        new.number.line = touched[0].number.line
        rests = [rest for ink in cut for rest in _cut(ink, box, spare * (len(cut) == 1))]
        place = min(page.index(ink) for ink in taken + cut)
        page[:] = [ink for ink in page if ink not in taken + cut]
        page[place:place] = sorted([new, *rests], key=lambda ink: ink.box[0])
    for ink in page if text and not same else ():
        if ink is not new and not ink.is_dismissed and (_lies_in(ink.box, box) or _lies_in(box, ink.box)):
            ink.number = replace(ink.number, flags=list(dict.fromkeys([*ink.number.flags, "overlap"])))


def _line_under(box: Box, text: str, page: list[_Ink]) -> list[_Ink]:
    """What a box was drawn round: one line of writing, the best covered first.

    The upright box of a slanted row has parts of the rows above and below in its corners. Those are told from the
    row itself by standing over or under it.
    """
    level = [ink for ink in page if _is_level(ink, box, text)]
    cover: dict[int, float] = defaultdict(float)
    for ink in level:
        cover[ink.number.line] += likeness(ink.box, box)
    found: list[_Ink] = []
    for ink in sorted(level, key=lambda ink: -cover[ink.number.line]):
        typed = ink.written in text and len(text) >= sum(len(other.written) for other in (ink, *found))
        if typed or not any(_stacked(ink.box, other.box) for other in found if other.number.line != ink.number.line):
            found.append(ink)
    return found


def _is_level(ink: _Ink, box: Box, text: str) -> bool:
    if _lies_in(box, ink.box) and 2 * len(text) >= len(ink.written):  # a tighter box round the same writing
        return True
    both = shared(ink.box, box)
    least = min(_CHARACTER * _pitch(ink), width(ink.box) / 2, width(box) / 2)
    return height(both) >= _LEVEL * height(ink.box) and width(both) >= least


def _rests(ink: _Ink, box: Box) -> list[Box]:
    """The ends of a number that lie beside a box, where there is room for a character."""
    left, top, right, bottom = ink.box
    ends = (left, top, box[0], bottom), (box[2], top, right, bottom)
    return [end for end in ends if width(end) >= _CHARACTER * _pitch(ink)]


def _cut(ink: _Ink, box: Box, typed: int) -> list[_Ink]:
    """What is left of a number, of which `typed` characters are now in the box; 0 if that is not known."""
    if ink.is_dismissed:
        return []
    rests, pieces = _rests(ink, box), []
    for rest in rests:
        count = len(ink.written) - typed if typed and len(rests) == 1 else max(1, round(width(rest) / _pitch(ink)))
        text = ink.written[:count] if rest[0] == ink.box[0] else ink.written[-count:]
        number = Number(text, 0.0, rest, raw=text, flags=["remainder"], line=ink.number.line)
        pieces.append(_Ink(number, text, ink.source))
    return pieces


def _joined(page: list[_Ink], hints: Sequence[Pattern | Choices]) -> list[Number]:
    """Where the hints made one number of what was checked in pieces, and only that fits them, offer it as one."""
    numbers = []
    for _, run in groupby(page, lambda ink: id(ink.source or ink)):
        first, *rest = run
        pieces = [ink.number for ink in (first, *rest)]
        text = "".join(piece.text for piece in pieces)
        if rest and first.source and _fits(text, hints) and not any(_fits(piece.text, hints) for piece in pieces):
            confidence = first.source.confidence * (text == first.source.text)
            pieces = [replace(first.source, text=text, confidence=confidence, alternatives=[], flags=["joined"])]
        numbers += pieces
    return numbers


def _insert(new: _Ink, page: list[_Ink]) -> None:
    """Put a number in the line that it stands in, or on a new one, and leave the others in their order."""
    x, y = middle(new.box)
    neighbours = [(a.box, b.box) for a, b in pairwise(page) if a.number.line == b.number.line and a.box[2] < b.box[2]]
    slopes = [(middle(b)[1] - middle(a)[1]) / max(middle(b)[0] - middle(a)[0], 1) for a, b in neighbours]
    slant = median(slopes or [0])
    nearest = {ink.number.line: ink.box for ink in sorted(page, key=lambda ink: -abs(middle(ink.box)[0] - x))}
    below = {line: y - middle(box)[1] - slant * (x - middle(box)[0]) for line, box in nearest.items()}
    level = [
        line for line, box in nearest.items() if abs(below[line]) <= height(box) / 2 and not _stacked(box, new.box)
    ]
    if level:
        line = min(level, key=lambda line: abs(below[line]))
    else:
        line = 1 + max((line for line in below if below[line] > 0), default=0)
        for ink in page if line in below else ():
            ink.number = replace(ink.number, line=ink.number.line + (ink.number.line >= line))
    new.number.line = line
    page.insert(sum((ink.number.line, ink.box[0]) <= (line, new.box[0]) for ink in page), new)


def _fits(text: str, hints: Sequence[Pattern | Choices]) -> bool:
    return all(text in hint for hint in hints)


def _lies_in(box: Box, other: Box) -> bool:
    return area(shared(box, other)) >= _INSIDE * area(box)


def _stacked(box: Box, other: Box) -> bool:
    return width(shared(box, other)) > min(width(box), width(other)) / 4


def _pitch(ink: _Ink) -> float:
    return width(ink.box) / max(len(ink.written), 1)
