from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pytest
from forms.example import sheet

from inkgrad.forms import flag_checks, flag_rosters
from inkgrad.forms.checks import parse_check, weigh
from inkgrad.forms.values import Range, values_of


@pytest.mark.parametrize(
    "text, decimal, values",
    [
        ("2½", None, [2.5]), ("½", None, [0.5]), ("-3,5", None, [-3.5]), (".86", None, [0.86]), ("007", None, [7]),
        ("1,250", None, [1.25, 1250]), ("1,250", ",", [1.25]), ("1,250", ".", [1250]), ("0.125", None, [0.125]),
        ("1.234,5", None, [1234.5]), ("1,20,000", None, [120000]), ("1.234.567", None, [1234567]),
        ("1234.567", None, [1234.567]), ("3.5", ",", [3.5]), ("16.12.22", None, []), ("1/2/23", None, []),
    ],
)  # fmt: skip
def test_what_a_text_is_worth(text, decimal, values):
    assert list(map(float, values_of(text, decimal))) == values


def test_a_range_never_cuts_off_the_beginning_of_a_text_that_it_allows():
    limits = Range(Fraction(-2), Fraction(12), Fraction(1, 2))
    texts = ["".join(some) for count in range(1, 5) for some in product("0125-.½", repeat=count)]
    allowed = [text for text in texts if text in limits]
    assert {"-2", "-1.5", "½", "11½", "12", "02"} <= set(allowed) and not {"-2½", "12½", "1.2", "21"} & set(allowed)
    assert all(limits.could_begin(text[:end]) for text in allowed for end in range(len(text) + 1))


def test_weighing_one_check_is_bayes_rule():
    rng, check = np.random.default_rng(0), parse_check("t = a + b - 1", "abt")
    readings = {name: dict(zip(map(Fraction, range(4)), rng.dirichlet([1] * 4), strict=True)) for name in "abt"}
    joint = {
        values: prod(readings[name][value] for name, value in zip("abt", values, strict=True))
        * (51 if values[2] == values[0] + values[1] - 1 else 1)
        for values in product(range(4), repeat=3)
    }
    expected = [sum(joint[values] for values in joint if values[1] == b) / sum(joint.values()) for b in range(4)]
    assert list(weigh([check], readings)["b"].values()) == pytest.approx(expected)


def test_flags_follow_a_correction(form):
    page = sheet("204817", "8", "", "6½", "0,5", "16")
    assert flag_checks(form, page) == ["total = q1 + q2 + q3 + q4: 16 is not 15"]
    assert [name for name, entry in page.fields.items() if not entry.review] == ["student"]
    page.fields["total"].text = "15"
    assert flag_checks(form, page) == [] and not page.review
    page.fields["student"].text = "111111"
    flag_checks(form, page)
    assert page.fields["student"].flags == ["no-match"]


def test_a_field_that_was_not_read_is_not_taken_for_zero(form):
    page = sheet("204817", "8", "", "6", "1", "20")
    page.fields["q2"].flags = ["out-of-frame"]
    assert flag_checks(form, page) == []


def test_absent_and_doubled_people_are_listed(form):
    ids = "204817", "315926", "204817", "582034", "730561"
    pile = [sheet(student, *[""] * 5, file=f"{n}.jpg") for n, student in enumerate(ids)]
    (attendance,) = flag_rosters(form, pile)
    assert attendance.absent == ["047392", "869145"]
    assert attendance.doubled == {"204817": [("0.jpg", 1), ("2.jpg", 1)]}
    assert [page.review for page in pile] == [True, False, True, False, False]
