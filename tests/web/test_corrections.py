"""One piece of ink gives one number, however it is checked."""

from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from web.scripted import SIZE, number, reading_of

from inkgrad.reader import Number, Pattern
from inkgrad.web.boxes import turn_to_match
from inkgrad.web.corrections import with_checks

LEFT, RIGHT, BOTH = number("1234"), number("5678", left=180), (34, 35, 306, 86)
JOINED = Number("12345678", 0.99, (40, 40, 300, 80), raw="12345678")
# Rows that climb by most of their spacing, so that each upright box holds a corner of its neighbours.
SLANTED = [Number(str(n) * 10, 0.99, (50, 100 * n - 550, 1050, 100 * n - 370), line=n - 5) for n in range(6, 10)]


def laid(numbers, *checks, hints=(), size=(2000, 2000), complete=1.0):
    return with_checks(reading_of(numbers, complete, size), dict(checks), hints, 0.9)


def rows(*arguments, **options):
    return [(one.text, *one.flags) for one in laid(*arguments, **options).numbers]


def grown(box, by):
    return box[0] - by, box[1] - by, box[2] + by, box[3] + by


def test_a_box_round_two_checked_halves_joins_them():
    halves = (LEFT.box, "1234"), (RIGHT.box, "5678")
    assert rows([LEFT, RIGHT], *halves, (BOTH, "12345679")) == [("12345679", "corrected")]
    assert rows([LEFT, RIGHT], *halves) == [("1234", "confirmed"), ("5678", "confirmed")]


@pytest.mark.parametrize("margins", list(permutations([-4, 3, 14], 2)))
@pytest.mark.parametrize("found", [[], [LEFT]])
def test_a_box_that_is_drawn_again_takes_the_place_of_the_first(margins, found):
    first, second = (grown(LEFT.box, margin) for margin in margins)
    assert [row[0] for row in rows(found, (first, "1284"), (second, "284"))] == ["284"]


def test_a_correction_survives_a_pattern_that_cuts_its_number_in_two():
    assert rows([LEFT, RIGHT], (JOINED.box, "12345679")) == [("12345679", "corrected")]


def test_a_pattern_that_joins_a_corrected_half_gives_one_row_to_review():
    assert rows([JOINED], (LEFT.box, "1284"), hints=[Pattern("8")]) == [("12845678", "joined")]
    assert rows([JOINED], (LEFT.box, "1284"), (RIGHT.box, "5679"), hints=[Pattern("8")]) == [("12845679", "joined")]
    assert [row[0] for row in rows([JOINED], (LEFT.box, "12845678"), hints=[Pattern("8")])] == ["12845678"]
    accepted = (LEFT.box, "1284"), (JOINED.box, "12845678")
    assert rows([JOINED], *accepted, hints=[Pattern("8")]) == [("12845678", "corrected")]


def test_boxing_part_of_a_number_leaves_the_rest_to_review():
    assert rows([JOINED], (RIGHT.box, "5678")) == [("1234", "remainder"), ("5678", "added")]
    assert [row[0] for row in rows([JOINED], (RIGHT.box, "5678"), (LEFT.box, "1284"))] == ["1284", "5678"]


@pytest.mark.parametrize("margin", [-10, 5, 45])
def test_boxing_slanted_rows_leaves_the_one_between_and_keeps_their_order(margin):
    checks = [(grown(SLANTED[index].box, margin), text) for index, text in ((3, "9" * 9), (1, "7" * 9))]
    numbers = laid(SLANTED, *checks).numbers
    assert [(one.line, one.text) for one in numbers] == [(1, "6" * 10), (2, "7" * 9), (3, "8" * 10), (4, "9" * 9)]


def test_a_missed_slanted_row_takes_its_place_between_the_others():
    numbers = laid([SLANTED[0], *SLANTED[2:]], (SLANTED[1].box, "7" * 10)).numbers
    assert [one.text[0] for one in numbers] == list("6789")
    assert len({one.line for one in numbers}) == 4


def test_single_digits_of_the_next_slanted_row_are_not_swallowed():
    def digit(text, line, place):
        return Number(
            text,
            0.99,
            (100 * place, 100 * line - 12 * place, 100 * place + 50, 100 * line - 12 * place + 60),
            line=line,
        )

    digits = [digit(text, line, place) for line, text in ((2, "7"), (3, "8")) for place in range(10)]
    assert [one.text for one in laid(digits, ((0, 85, 955, 265), "7" * 10)).numbers] == ["7" * 10, *"8" * 10]


def test_a_box_round_a_stacked_fraction_takes_both_its_parts():
    assert rows([number("1"), number("2", line=2)], ((30, 30, 80, 150), "1/2")) == [("1/2", "corrected")]


def test_what_lies_in_a_box_but_was_not_typed_stays_and_is_flagged():
    above, below = number("12"), number("3", line=2)
    assert rows([above, below], ((30, 30, 110, 150), "12")) == [("12", "confirmed"), ("3", "overlap")]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(-3, 8)), max_size=6))
def test_boxes_that_are_typed_truly_never_change_the_digits_of_a_line(drags):
    line = [number(f"{place}{place}", left=20 + 90 * place) for place in range(6)]
    checks = {}
    for one, other, margin in drags:
        first, last = sorted((one, other))
        box = grown((*line[first].box[:2], *line[last].box[2:]), margin)
        checks.pop(box, None)
        checks[box] = "".join(piece.text for piece in line[first : last + 1])
    numbers = laid(line, *checks.items()).numbers
    assert "".join(one.text for one in numbers) == "001122334455" or any(one.review for one in numbers)


def test_on_a_sideways_page_lines_run_down_the_picture():
    def sideways(box):  # the page lay a quarter turn clockwise, in a picture 400 wide
        return 400 - box[3], box[0], 400 - box[1], box[2]

    found = [replace(one, box=sideways(one.box)) for one in (LEFT, RIGHT, number("9", line=2))]
    reading = replace(reading_of(found, size=(400, 600)), turned=90)
    numbers = with_checks(reading, {sideways(BOTH): "12345"}, [], 0.9).numbers
    assert [(one.text, one.box) for one in numbers] == [("12345", sideways(BOTH)), ("9", found[2].box)]
    assert turn_to_match([(sideways(one.box), one.box) for one in (LEFT, RIGHT)]) == 90


def test_a_page_stays_unsure_until_its_doubt_is_gone():
    doubtful = [number("1", confidence=0.5), number("2", line=2, confidence=0.6)]
    checks = [(one.box, one.text) for one in doubtful]
    assert [laid(doubtful, *checks[:count]).unsure for count in (1, 2)] == [True, False]
    assert laid(doubtful, *checks, complete=0.7).unsure
    looked_over = laid(doubtful, ((0, 0, *SIZE), ""), size=SIZE, complete=0.7)
    assert not looked_over.unsure and len(looked_over.numbers) == 2
