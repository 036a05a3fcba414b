from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest

from inkgrad.errors import InkgradError
from inkgrad.reader import Choices, Pattern
from inkgrad.reader.alphabet import WRITTEN
from inkgrad.reader.answers import with_best_at
from inkgrad.reader.hints import apply_hints
from inkgrad.reader.recognise.decode import Frames, beam_search, guess

CLASSES = ("", *WRITTEN)


def spelled(*characters):
    """Frames for a line. A character is certain, or a dict of what it may be; "" is the blank."""
    chances = np.zeros((2 * len(characters), len(CLASSES)), np.float32)
    chances[1::2, 0] = 1
    for row, character in zip(chances[::2], characters, strict=True):
        for name, chance in ({character: 1} if isinstance(character, str) else character).items():
            row[CLASSES.index(name)] = chance
    return [Frames(chances, np.arange(len(chances)))]


def hinted(views, pattern=None, choices=None):
    return apply_hints(views, guess(views), pattern and Pattern(pattern), choices and Choices(choices))


@pytest.mark.parametrize("seed", range(5))
def test_beam_search_sums_the_same_paths_as_brute_force(seed):
    chances = np.random.default_rng(seed).dirichlet([1, 1, 1], 4).astype(np.float32)
    expected = Counter()
    for path in product(range(3), repeat=4):
        expected["".join(CLASSES[index] for index, _ in groupby(path))] += chances[range(4), path].prod()
    found = beam_search(Frames(chances, np.arange(4)))
    for text, chance in expected.most_common(3):
        assert found[text] == pytest.approx(chance, abs=5e-3)


def test_a_closing_dot_costs_no_confidence():
    assert guess(spelled("4", "0", {".": 0.5, "": 0.5})) == pytest.approx({"40": 1})


def test_a_pattern_settles_a_doubt():
    views = spelled("1", {"": 0.7, "1": 0.3}, "5")
    assert next(iter(guess(views))) == "15"
    assert hinted(views, "###")["115"] > 0.9


def test_a_pattern_does_not_invent_digits_or_drop_a_clear_dot():
    assert hinted(spelled(*"123"), "####") == hinted(spelled(*"7.5"), "##") == {}


@pytest.mark.parametrize(
    ("pattern", "fits", "misfits"),
    [
        ("####", ["0042"], ["042", "00042", "0.42"]),
        ("#{1,2}:##", ["9:30", "12:05"], ["930", "9.30"]),
        ("2-3", ["12", "123"], ["1", "1234", "2-3"]),
        ("##/##/20##", ["01/02/2031"], ["01/02/1931", "01.02.2031"]),
        ("#{1,3}.##", ["1.50", "120.00"], ["1.5", "1x50", ".50"]),
    ],
)
def test_pattern_syntax(pattern, fits, misfits):
    pattern = Pattern(pattern)
    assert all(text in pattern for text in fits) and not any(text in pattern for text in misfits)
    assert all(pattern.could_begin(text[:end]) for text in fits for end in range(len(text) + 1))


@pytest.mark.parametrize("pattern", ["", "abc", r"\d+", "8-6", "#{0}", "#" * 65])
def test_a_bad_pattern_is_explained(pattern):
    with pytest.raises(InkgradError, match="pattern"):
        Pattern(pattern)


def test_a_roster_settles_a_doubt():
    assert list(hinted(spelled("5", {"1": 0.6, "7": 0.4}, *"30"), choices=["5730", "8214"])) == ["5730"]


def test_an_id_missing_from_a_consecutive_roster_does_not_snap():
    roster = [str(number) for number in range(2040, 2060) if number != 2047]
    assert hinted(spelled(*"204", {"7": 0.6, "1": 0.4}), choices=roster) == {}


def test_a_clear_stranger_does_not_snap():
    assert hinted(spelled("5", {"1": 0.999, "7": 0.001}, *"30"), choices=["5730", "8214"]) == {}


@pytest.mark.parametrize(
    "table",
    [
        "0071\n0152\n",
        "id\r\n0071\r\n\r\n0152",
        'name,id\n"Ng, Ada",0071\nBo,0152\n',
        "Class 4b\n\nName;Student ID;Age\nAda;0071;19\nBo; 0152 ;20\n",
        "name\tnumber\nAda\t'0071\nBo\t'0152\n",
    ],
)
def test_rosters_as_people_save_them(table):
    choices = Choices.from_text(table)
    assert len(choices) == 2 and "0071" in choices and "0152" in choices


def test_an_ambiguous_roster_asks_for_its_column():
    table = "seat,badge\n1,500\n2,600\n"
    with pytest.raises(InkgradError, match="--column: seat, badge"):
        Choices.from_text(table)
    assert "500" in Choices.from_text(table, "Badge")


def test_an_id_that_a_spreadsheet_rounded_is_not_lost_silently():
    with pytest.raises(InkgradError, match=r"2.04E\+11"):
        Choices.from_text("id\n20412\n2.04E+11\n20413\n")


def test_a_slash_where_no_date_or_score_has_one_is_a_one():
    doubt = {"/": 0.7, "1": 0.3}
    assert next(iter(guess(spelled(*"5705", doubt, *"8403")))) == "570518403"
    assert next(iter(guess(spelled(*"24", doubt, *"12", doubt, *"25")))) == "24/12/25"


def test_calibration_keeps_the_order_and_the_total():
    for best in (0.05, 0.4, 0.7, 0.95, 1):
        chances = with_best_at({"17": 0.6, "77": 0.3, "11": 0.05}, best)
        assert list(chances.values()) == sorted(chances.values(), reverse=True)
        assert chances["17"] == best and sum(chances.values()) <= 1
