"""What a written number is worth, and ranges of values as a hint to the decoder."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from math import inf

_PLAIN = re.compile(r"([0-9]*)[.,]([0-9]+)")
# Thousands, also grouped in pairs as in India, and then perhaps the other mark with decimals.
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,])(?:[0-9]{2,3}\2)*[0-9]{3})(?:(?!\2)[.,]([0-9]+))?")
_BEGINNING = re.compile(r"([+-]?)([0-9]*)([.,][0-9.,]*|½)?[.,/-]*")


@lru_cache(4096)
def values_of(text: str, decimal: str | None = None) -> tuple[Fraction, ...]:
    """What `text` may stand for: nothing for a date, and two values for 1,250 unless `decimal` gives the mark."""
    sign, body = -1 if text.startswith("-") else 1, re.sub("^[+-]", "", text)
    if len(body) > 60:
        return ()
    if re.fullmatch("[0-9]+|[0-9]*½", body):
        return (sign * (int(body.rstrip("½") or 0) + Fraction(body.endswith("½"), 2)),)
    found = {}
    if plain := _PLAIN.fullmatch(body):
        found["decimal"] = sign * Fraction(f"0{plain[1]}.{plain[2]}")
    if grouped := _GROUPED.fullmatch(body):
        found["thousands"] = sign * Fraction(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    if len(found) == 2 and decimal:
        return (found["decimal" if decimal in body else "thousands"],)
    return tuple(found.values())


def shown(value: Fraction) -> str:
    return str(value.numerator) if value.denominator == 1 else str(float(value))


@dataclass(frozen=True)
class Range:
    """The values from `least` to `most`, in steps counted from `least` or else from 0. Any may be None."""

    least: Fraction | None = None
    most: Fraction | None = None
    step: Fraction | None = None

    def allows(self, value: Fraction) -> bool:
        return (
            (self.least is None or value >= self.least)
            and (self.most is None or value <= self.most)
            and (self.step is None or (value - (self.least or 0)) % self.step == 0)
        )

    def __contains__(self, text: str) -> bool:
        return any(map(self.allows, values_of(text)))

    def could_begin(self, text: str) -> bool:
        """Writing more only takes a number further from zero."""
        if not (parts := _BEGINNING.fullmatch(text)):
            return False
        least, most = self._reach
        return least <= -int(parts[2] or 0) and least < 0 if parts[1] == "-" else int(parts[2] or 0) <= most

    @cached_property
    def _reach(self) -> tuple[float, float]:
        return -inf if self.least is None else float(self.least), inf if self.most is None else float(self.most)
