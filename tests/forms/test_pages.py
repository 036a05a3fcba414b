"""Drawn copies of the example form, photographed, against what was written on them."""

import cv2
import numpy as np
import pytest
from forms.example import FOLDER, draw, png, sheet

from inkgrad.errors import DataError
from inkgrad.forms import Form, FormReader
from inkgrad.forms.align import Aligner, print_of
from inkgrad.forms.pixels import corners
from inkgrad.forms.reader import apply_checks

FIRST, SECOND, THIRD = draw.COPIES[:3]
RED = draw.PENS[1]


def texts(page):
    return tuple(page.texts.values())


def marked(page):
    return {name: entry.flags for name, entry in page.fields.items() if entry.review}


def reader_without_hints(picture, grow=0):
    fields = [
        {"name": name, "box": np.add(box, (-grow, -grow, grow, grow)).tolist()} for name, box in draw.BOXES.items()
    ]
    return FormReader(Form.from_dict({"picture": "p", "field": fields}, {"p": png(picture)}))


@pytest.fixture(scope="module")
def plain():
    return reader_without_hints(draw.blank())


@pytest.fixture(scope="module")
def comb():
    keys = {"picture": "cover.png", "field": [{"name": "n", "box": draw.BOXES["student"], "pattern": "######"}]}
    return FormReader(Form.from_dict(keys, FOLDER))


def with_one(text, x=165, y=500, **options):
    """A copy with nothing on it but `text`, by default in the middle of q1."""
    return draw.write(draw.blank(), text, x, y, np.random.default_rng(0), **options)


@pytest.mark.parametrize("seed, degrees", [(1, 25), (2, -100), (3, 180)])
def test_a_bent_and_turned_page_is_placed_to_within_a_stroke(seed, degrees):
    boxes, spotted = list(draw.BOXES.values()), np.full_like(draw.blank(), 255)
    middle = corners(boxes[seed]).mean(axis=0)
    cv2.circle(spotted, middle.astype(int), 6, (255, 0, 0), -1)
    page, spot = (draw.photographed(one, seed, degrees=degrees, bend=9, slant=0.08) for one in (draw.blank(), spotted))
    expected = np.argwhere((spot[..., 1] < 50) & (spot[..., 0] > 140)).mean(axis=0)[::-1]
    placed = Aligner(print_of(draw.blank()), boxes).align(page).to_page(middle[None])[0]
    assert np.abs(placed - expected).max() < 2.5


def test_another_form_under_the_same_heading_is_refused(reader):
    other = draw.filled(FIRST)
    other[380:690] = other[380:690, ::-1]
    with pytest.raises(DataError, match="another form"):
        reader.read(other)


def test_a_field_outside_the_photo_is_marked_and_not_empty(reader):
    read = reader.read(draw.filled(FIRST)[:, :860])
    assert texts(read) == (*FIRST[:5], "") and marked(read) == {"total": ["out-of-frame"]}


def test_a_field_under_another_sheet_is_marked_and_not_empty(reader):
    page = draw.filled(FIRST)
    page[380:570, 745:] = 245
    assert marked(reader.read(page)) == {"total": ["misaligned"]}


def test_the_print_in_a_field_is_no_value(plain):
    read = plain.read(draw.photographed(draw.blank()))
    assert texts(read) == ("",) * 6 and not read.review


@pytest.mark.parametrize("grow", [-14, 22])
def test_a_filled_copy_serves_as_the_picture_with_tight_or_loose_boxes(grow):
    reader = reader_without_hints(draw.filled(FIRST, 1), grow)
    assert texts(reader.read(draw.photographed(draw.filled(THIRD, 3), 3))) == THIRD
    assert texts(reader.read(draw.photographed(draw.blank(), 4))) == ("",) * 6
    assert texts(reader.read(draw.photographed(draw.filled(FIRST, 1), 5))) == FIRST


@pytest.mark.parametrize("x, y", [(222, 500), (165, 542)])
def test_writing_may_stray_over_the_edge(plain, x, y):
    assert texts(plain.read(with_one("37", x, y))) == ("", "37", "", "", "", "")


def test_two_numbers_in_a_field_are_marked(plain):
    page = draw.write(with_one("4", 285, 230, height=30), "7", 110, 500, np.random.default_rng(1), height=34)
    draw.write(page, "3", 222, 500, np.random.default_rng(1), height=34)
    assert "several-numbers" in plain.read(page).fields["q1"].flags


def test_a_value_out_of_range_is_not_forced_into_it(reader):
    entry = reader.read(with_one("37")).fields["q1"]
    assert (entry.text, entry.raw, entry.flags) == ("", "37", ["no-match"])


def test_a_wrong_addition_shows_as_it_was_written(reader):
    read = reader.read(FOLDER / "scans" / "4.jpg")
    assert texts(read) == draw.COPIES[3]
    assert [name for name, flags in marked(read).items() if "check-failed" in flags] == list(draw.BOXES)[1:]


def test_boxes_are_given_on_the_page(reader):
    page = np.rot90(np.pad(draw.filled(FIRST), ((0, 0), (0, 100), (0, 0)), constant_values=255))
    assert reader.read(page).fields["q1"].box == pytest.approx((450, 1200 - 250, 550, 1200 - 80), abs=3)


@pytest.mark.parametrize("written, value", [("xxx407", "407"), ("....52", "52"), ("xxxxxx", "")])
def test_fillers_are_no_digits_but_fill_a_pattern(comb, written, value):
    read = comb.read(with_one(written, 460, 230, pitch=70))
    assert texts(read) == (value,) and "no-match" not in read.fields["n"].flags


def test_a_pale_pen_is_not_taken_for_an_empty_field(plain):
    page, rng = draw.blank(), np.random.default_rng(0)
    for text, x in (("27", 165), ("30", 335), ("46", 505)):
        draw.write(page, text, x, 500, rng, pen=(250, 226, 226))
    assert texts(plain.read(page)) == ("", "27", "30", "46", "", "")


@pytest.mark.parametrize("make", ["ticks", "boxes", "band"])
def test_the_walls_of_a_comb_on_a_filled_picture_are_no_writing(make):
    blank = draw.blank()
    blank[160:300, 240:690] = (30, 150, 200) if make == "band" else 255
    cv2.rectangle(blank, (250, 190), (670, 270), (255, 255, 255), -1)
    for x in range(250, 670, 70):
        corner = {"ticks": (x + 1, 250), "boxes": (x + 52, 198), "band": (x + 70, 190)}[make]
        cv2.rectangle(blank, (x, 270), corner, (0, 0, 0), 2)
    if make == "ticks":
        cv2.line(blank, (250, 270), (670, 270), (0, 0, 0), 2)
    first, second = (
        draw.write(blank.copy(), text, 452 if make == "boxes" else 460, 232, np.random.default_rng(0), pitch=70)
        for text in ("315926", "204837")
    )
    assert reader_without_hints(first).read(draw.photographed(second)).fields["student"].text == "204837"


def test_a_value_that_was_crossed_out_gives_way_to_the_new_one(plain):
    page = draw.write(with_one("3", 125), "8", 195, 500, np.random.default_rng(1))
    cv2.polylines(page, [np.int32([(125 + 24 * (-1) ** n, 478 + 7 * n) for n in range(7)])], False, draw.PENS[0], 3)
    entry = plain.read(page).fields["q1"]
    assert entry.text == "8" and "rewritten" in entry.flags


def test_a_word_is_marked(plain):
    page = cv2.putText(draw.blank(), "absent", (95, 515), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, 1.4, RED, 2, cv2.LINE_AA)
    assert "not-a-number" in plain.read(page).fields["q1"].flags


def test_a_printed_decimal_point_belongs_to_the_number():
    blank = cv2.circle(draw.blank(), (180, 518), 4, (0, 0, 0), -1)
    page = draw.write(blank.copy(), "37", 132, 500, np.random.default_rng(0))
    draw.write(page, "2", 210, 500, np.random.default_rng(0))
    assert reader_without_hints(blank).read(page).fields["q1"].text == "37.2"


@pytest.mark.parametrize(
    "chance, text, flags", [(0.3, "1", ["changed"]), (0.001, "7", ["check-failed"])], ids=["supported", "not"]
)
def test_a_check_chooses_only_what_the_ink_supports(form, chance, text, flags):
    page = sheet("204817", "7", "2", "3", "4", "10")
    guesses = {name: {entry.text: 0.85} for name, entry in page.fields.items()}
    apply_checks(form, page, guesses | {"q1": {"7": 1 - chance, "1": chance}})
    assert (page.fields["q1"].text, page.fields["q1"].flags) == (text, flags)
    assert text == "7" or page.fields["q2"].confidence > 0.9
