"""One field of a form: its place, and what may be written there."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from math import isfinite
from typing import Any

from inkgrad.errors import InkgradError
from inkgrad.forms.pixels import Box
from inkgrad.forms.values import Range, values_of
from inkgrad.reader import Choices, Pattern
from inkgrad.reader.roster import ColumnChoiceError, Roster, read_roster

KEYS = ("name", "box", "pattern", "choices", "column", "min", "max", "step")
_SMALLEST_SIDE = 4
_MOST_FILLERS = 16
_OVERHANG = 0.02  # of the picture: a box dragged a little past its edge is cut there
_OTHER_MARK = str.maketrans(".,", ",.")


@dataclass(frozen=True)
class Hint:
    """A field's pattern and range, as the decoder asks about them. A comma may stand for a point."""

    pattern: Pattern | None
    range: Range | None

    def __contains__(self, text: str) -> bool:
        return (self.pattern is None or text in self.pattern or text.translate(_OTHER_MARK) in self.pattern) and (
            self.range is None or text in self.range
        )

    def could_begin(self, text: str) -> bool:
        return (self.pattern is None or any(map(self.pattern.could_begin, (text, text.translate(_OTHER_MARK))))) and (
            self.range is None or self.range.could_begin(text)
        )


@dataclass(frozen=True)
class Field:
    """The keys of a `[[field]]`, and after them what they come to."""

    name: str
    box: Box
    pattern: str | None = None
    choices: str | tuple[str, ...] | None = None
    column: str | None = None
    min: float | None = None
    max: float | None = None
    step: float | None = None
    hint: Hint | None = None
    listed: Choices | None = None
    roster: Roster | None = None  # if the choices are a file's

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any], size: tuple[int, int], load: Callable[[str], bytes]) -> Field:
        """`size` is the picture's, and `load` gives a file by its name. Raises InkgradError."""
        if "checks" in keys or "picture" in keys:
            raise InkgradError("picture and checks belong at the top of the file, before the first [[field]]")
        refuse_unknown(keys, KEYS)
        name, pattern, choices, column = (keys.get(key) for key in ("name", "pattern", "choices", "column"))
        if not isinstance(name, str) or not name.strip():
            raise InkgradError('it needs a name in quotes, as in name = "total"')
        if not isinstance(pattern, str | None):
            raise InkgradError(f'the pattern goes in quotes, as in "####", unlike {pattern!r}')
        if column is not None and not isinstance(choices, str):
            raise InkgradError("column picks a column of a file of choices, and there is none")
        column = None if column is None else str(column)
        box, limits = _box(keys.get("box"), size), _range(keys)
        hint = Hint(None if pattern is None else Pattern(pattern), limits) if pattern is not None or limits else None
        listed = roster = None
        if isinstance(choices, str):
            try:
                roster = read_roster(load(choices), column)
            except ColumnChoiceError as error:
                pick = f'pick one with column = "...": {", ".join(error.candidates)}'
                raise InkgradError(f"{choices}: {error.problem}; {pick}") from error
            listed = Choices(roster)
        elif isinstance(choices, list | tuple) and all(isinstance(one, str | int | float) for one in choices):
            listed = Choices(choices := tuple(map(str, choices)))
        elif choices is not None:
            raise InkgradError("choices is the name of a file, or a list of numbers")
        if hint and listed and not any(one in hint for one in (roster.entries if roster else choices or ())):
            raise InkgradError("none of its choices fits its pattern and range")
        least, most, step = keys.get("min"), keys.get("max"), keys.get("step")
        return cls(name, box, pattern, choices, column, least, most, step, hint, listed, roster)

    def to_dict(self) -> dict[str, Any]:
        values = {key: getattr(self, key) for key in KEYS}
        return {key: list(one) if isinstance(one, tuple) else one for key, one in values.items() if one is not None}

    def allows(self, text: str) -> bool:
        return all(hint is None or text in hint for hint in (self.hint, self.listed))

    def allows_padded(self, text: str) -> bool:
        """Whether it would be allowed with zeros in place of the fillers before it, as XX7 fits ###."""
        return any(self.allows("0" * zeros + text) for zeros in range(_MOST_FILLERS))

    def who(self, entry: str) -> str:
        """An entry of the roster, with its other cells."""
        details = ", ".join(filter(None, self.roster.details(entry).values())) if self.roster else ""
        return f"{entry} ({details})" if details else entry

    def values(self, text: str, decimal: str | None = None) -> tuple[Fraction, ...]:
        """What `text` may be worth. The range can settle whether 1,250 is a thousand and more."""
        values, limits = values_of(text, decimal), self.hint and self.hint.range
        return (tuple(filter(limits.allows, values)) if limits else ()) or values


def refuse_unknown(keys: Mapping[str, Any], known: tuple[str, ...]) -> None:
    for key in keys:
        if key not in known:
            meant = get_close_matches(key.lower(), known, 1, 0.5)
            advice = f"did you mean {meant[0]}?" if meant else f"the keys are {', '.join(known)}"
            raise InkgradError(f"there is no key {key!r}; {advice}")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e30 and isfinite(value)


def _box(box: Any, size: tuple[int, int]) -> Box:
    if not (isinstance(box, list | tuple) and len(box) == 4 and all(map(_is_number, box))):
        raise InkgradError("it needs a box of four numbers, as in box = [left, top, right, bottom]")
    left, top, right, bottom = map(round, box)
    if min(right - left, bottom - top) < _SMALLEST_SIDE:
        raise InkgradError(
            f"its box is [left, top, right, bottom] in pixels, so right must be at least {_SMALLEST_SIDE} more "
            f"than left and bottom than top, unlike {list(box)}"
        )
    cut = max(left, 0), max(top, 0), min(right, size[0]), min(bottom, size[1])
    overhang = max(-left, -top, right - size[0], bottom - size[1])
    if overhang > _OVERHANG * max(size) or min(cut[2] - cut[0], cut[3] - cut[1]) < _SMALLEST_SIDE:
        raise InkgradError(f"its box {list(box)} lies outside the picture, which is {size[0]} x {size[1]} pixels")
    return cut


def _range(keys: Mapping[str, Any]) -> Range | None:
    given = {key: keys[key] for key in ("min", "max", "step") if keys.get(key) is not None}
    for key, value in given.items():
        if not _is_number(value):
            raise InkgradError(f"{key} must be a number without quotes, not {value!r}")
    least, most, step = (Fraction(str(given[key])) if key in given else None for key in ("min", "max", "step"))
    if least is not None and most is not None and least > most:
        raise InkgradError(f"min ({given['min']}) is more than max ({given['max']})")
    if step is not None and step <= 0:
        raise InkgradError(f"step must be more than 0, not {given['step']}")
    return Range(least, most, step) if given else None
