"""A form's arithmetic, such as `total = q1 + q2`: parsing it, testing it, and weighing readings by it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from heapq import nlargest
from itertools import accumulate
from math import prod

Chances = dict[Fraction, float]  # of values. What they leave short of 1 is the chance of a value not listed.

# One addition in ten may be wrong, and then by any of several amounts: so little speaks for one wrong amount.
_IF_WRONG = 0.02
_MOST_SUMS = 100


@dataclass(frozen=True)
class Side:
    """A sum: how many times each field counts in it, and a constant."""

    fields: Mapping[str, int]
    constant: Fraction

    def total(self, values: Mapping[str, Fraction]) -> Fraction:
        return self.constant + sum(times * values[name] for name, times in self.fields.items())


@dataclass(frozen=True)
class Check:
    text: str
    left: Side
    right: Side

    @property
    def fields(self) -> dict[str, int]:
        """Each field's factor in left - right."""
        names = dict.fromkeys([*self.left.fields, *self.right.fields])
        factors = {name: self.left.fields.get(name, 0) - self.right.fields.get(name, 0) for name in names}
        return {name: factor for name, factor in factors.items() if factor}

    def holds(self, values: Mapping[str, Fraction]) -> bool:
        difference = self.left.constant - self.right.constant
        return difference + sum(factor * values[name] for name, factor in self.fields.items()) == 0


def parse_check(text: str, names: Collection[str]) -> Check:
    """Raises ValueError with the cause. A field's name stands bare, or in square brackets."""
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    token = re.compile(
        rf"\s*(?:\[(?P<bracketed>[^\]]*)\]|(?P<number>[0-9]{{1,30}}(?:\.[0-9]{{1,30}})?)(?=\s*[-+=)*/])"
        rf"|(?P<name>(?:{known})(?!\w)|\w+)|(?P<sign>==?|\S))"
    )
    sides: list[Side] = []
    fields, constant = Counter[str](), Fraction(0)
    brackets, sign, wants_term = [1], 1, True
    for found in token.finditer(f"{text} ="):
        kind, word = found.lastgroup, found[found.lastgroup or 0]
        if kind == "sign" and word not in ("+", "-", "(", ")", "=", "=="):
            raise ValueError(f"it can only add and subtract, so {word!r} cannot be used")
        if kind == "sign" and word in "+-":
            sign, wants_term = sign * (-1 if word == "-" else 1), True
        elif kind == "sign" and word != "(":
            if wants_term or (word == ")") != (len(brackets) > 1):
                raise ValueError("a field or a number is missing" if wants_term else "its brackets do not pair")
            if word == ")":
                brackets.pop()
            else:
                sides.append(Side({name: times for name, times in fields.items() if times}, constant))
                fields, constant, wants_term = Counter(), Fraction(0), True
        elif not wants_term:
            raise ValueError(f"+ or - is missing before {word!r}")
        elif kind == "sign":
            brackets, sign = [*brackets, sign * brackets[-1]], 1
        else:
            if kind == "number" and word in names:
                raise ValueError(f"{word} could be a field or a number; write [{word}] or {word}.0")
            if kind == "number":
                constant += sign * brackets[-1] * Fraction(word)
            elif word in names:
                fields[word] += sign * brackets[-1]
            else:
                raise ValueError(f"there is no field {word!r}")
            sign, wants_term = 1, False
    if len(sides) != 2:
        raise ValueError("it needs one = sign, as in 'total = q1 + q2'")
    if not (check := Check(text, *sides)).fields:
        raise ValueError("it depends on no field")
    return check


def weigh(checks: Sequence[Check], readings: Mapping[str, Chances]) -> dict[str, Chances]:
    """Each field's chances given that checks mostly hold, by belief propagation. Only listed values can gain."""
    # For each field and check: how much likelier each value is than one for which that check fails.
    support: dict[str, dict[int, Chances]] = defaultdict(dict)

    def belief(name: str, without: int | None = None) -> Chances:
        gains = [gain for index, gain in support[name].items() if index != without]
        weights = {value: chance * prod(gain[value] for gain in gains) for value, chance in readings[name].items()}
        total = sum(weights.values()) + max(0, 1 - sum(readings[name].values()))
        return {value: weight / total for value, weight in weights.items()}

    for _ in range(1 if len(checks) == 1 else 3):
        for index, check in enumerate(checks):
            factors = check.fields
            terms = [
                {factor * value: chance for value, chance in belief(name, index).items()}
                for name, factor in factors.items()
            ]
            before = list(accumulate(terms, _added, initial={check.left.constant - check.right.constant: 1.0}))
            after = list(accumulate(reversed(terms), _added, initial={Fraction(0): 1.0}))[::-1]
            for at, (name, factor) in enumerate(factors.items()):
                support[name][index] = {
                    value: 1
                    + sum(chance * after[at + 1].get(-part - factor * value, 0) for part, chance in before[at].items())
                    / _IF_WRONG
                    for value in readings[name]
                }
    return {name: belief(name) for name in list(support)}


def _added(first: Chances, second: Chances) -> Chances:
    """The likeliest values of the sum of two independent numbers."""
    sums: Chances = defaultdict(float)
    for one, chance in first.items():
        for other, other_chance in second.items():
            sums[one + other] += chance * other_chance
    return dict(nlargest(_MOST_SUMS, sums.items(), key=lambda item: item[1]))
