"""Laying a person's checks over what the network read.

A check is a box on a page and the text in it. Since it names a place and not a reading, it outlives
any change of pattern, roster or model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from inkgrad.reader import Choices, Number, Pattern, Reading

Box = tuple[int, int, int, int]

_VERDICTS = ("confirmed", "corrected", "added")
_COVERED = 0.7  # of a box's area


@dataclass
class CheckedNumber(Number):
    """A number that a person has looked at. Its first flag says what they did; empty text is "no number"."""

    @property
    def review(self) -> bool:
        return any(flag not in _VERDICTS for flag in self.flags)


def number_as_dict(number: Number) -> dict[str, Any]:
    return {**number.to_dict(), "checked": isinstance(number, CheckedNumber)}


def with_checks(reading: Reading, checks: dict[Box, str], hints: Sequence[Pattern | Choices]) -> Reading:
    """The page as the person left it. A checked text that the hints rule out is kept, and flagged."""
    as_read = {number.box: number for number in reading.numbers}
    # These were drawn by hand, or checked when the page was cut into numbers differently.
    strays = [box for box in checks if box not in as_read]

    def checked(number: Number, verdict: str) -> Number:
        text = checks[number.box]
        misfit = ["no-match"] if text and not all(text in hint for hint in hints) else []
        return CheckedNumber(text, 1.0, number.box, [], number.raw, [verdict, *misfit], number.line, reading.page)

    numbers = []
    for number in reading.numbers:
        if number.box in checks:
            agrees = checks[number.box] == (number.text or number.raw)
            numbers.append(checked(number, "confirmed" if agrees else "corrected"))
        elif sum(_share_inside(number.box, stray) for stray in strays) < _COVERED:
            overlaps = any(_share_inside(stray, number.box) >= _COVERED for stray in strays)
            numbers.append(replace(number, flags=[*number.flags, "overlap"]) if overlaps else number)
    for box in strays:
        _insert(checked(Number("", 0, box), "added"), numbers)
    return replace(reading, numbers=numbers, unsure=reading.unsure and not checks)


def _insert(new: Number, numbers: list[Number]) -> None:
    """Put a number in the line that it stands in, or on a new one, and leave the others in their order."""
    left, top, _, bottom = new.box
    middle = (top + bottom) / 2
    if level := [number for number in numbers if number.box[1] <= middle <= number.box[3]]:
        new.line = min(level, key=lambda number: abs(number.box[0] - left)).line
    else:
        new.line = 1 + max((number.line for number in numbers if number.box[3] < middle), default=0)
        if any(number.line == new.line for number in numbers):
            numbers[:] = [replace(number, line=number.line + (number.line >= new.line)) for number in numbers]
    numbers.insert(sum((number.line, number.box[0]) <= (new.line, left) for number in numbers), new)


def _share_inside(box: Box, other: Box) -> float:
    width = min(box[2], other[2]) - max(box[0], other[0])
    height = min(box[3], other[3]) - max(box[1], other[1])
    return max(width, 0) * max(height, 0) / max((box[2] - box[0]) * (box[3] - box[1]), 1)
