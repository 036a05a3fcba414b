"""Each stage alone, on inputs made for it."""

import numpy as np
import pytest
from reader.drawn import page, ruled, scanned, written

from inkgrad.reader import Reader
from inkgrad.reader.boxes import Box, overlapping, spanning
from inkgrad.reader.find.maps import OUTPUTS, PAPER_VALUE, Kind, contrast
from inkgrad.reader.find.patches import search
from inkgrad.reader.judge.candidates import Candidate
from inkgrad.reader.judge.choice import choose
from inkgrad.reader.order import in_rows
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.crops import cut
from inkgrad.reader.recognise.lines import Line


def test_contrast_ignores_the_light():
    ink = page(200, 100, (written("58"), 60, 20))
    bright, dim = (contrast(Pyramid(scanned(ink, paper=paper))[0]).astype(int) for paper in (250, 150))
    assert abs(bright - dim).mean() < 2 and bright.max() > 190 and (bright[:, :5] == PAPER_VALUE).all()


def test_only_where_the_writing_is_small_is_a_finer_level_searched():
    def finder(x):  # takes any ink for writing that is too small
        outputs = np.zeros((len(x) // 2, x.shape[1] // 2, OUTPUTS), np.float32)
        outputs[..., Kind.PAPER] = 20
        outputs[..., Kind.SMALL_HAND] = 40 * (x[::2, ::2, 0] > 160)
        return outputs

    picture = np.full((2000, 3000), 250, np.uint8)
    picture[1500:1516, 400:440] = 0
    (full_size,) = (patch for patch in search(Pyramid(picture), finder) if patch.level == 0)
    left, top, right, bottom = full_size.region
    assert left < 400 < 440 < right < left + 250 and top < 1500 < 1516 < bottom < top + 200


def test_a_crop_keeps_the_rules_and_has_no_ink_beyond_the_picture():
    crop = cut(Pyramid(scanned(ruled(page(200, 100), ys=[50]))), Box(25, 50, 50, 25))
    assert crop[15:17, 20:, 0].max(axis=0).min() > 200 and not crop[:, :12].any()
    assert np.flatnonzero(crop[0, :, 3])[[0, -1]].tolist() == [16, 16 + 47]


def test_the_line_network_says_when_a_box_is_too_short_or_too_long():
    first, second = written("20384"), written("57")
    pyramid = Pyramid(scanned(page(500, 120, (first, 40, 30), (second, 90 + first.shape[1], 30))))
    inked = np.flatnonzero((pyramid[0][..., 0] < 150).any(axis=0))
    ends = inked[np.r_[np.diff(inked) > 1, True]]  # of the digits
    boxes = [(Box.from_bounds(inked[0], 37, ends[last], 79), False) for last in (2, 4, 6)]
    short, whole, long = Reader().stages.lines.read(pyramid, boxes)
    assert (short.best[0], whole.best[0]) == ("203", "20384")
    assert short.counts["more"] > 0.5 > whole.counts["more"] and long.counts["gap"] > 0.5 > whole.counts["gap"]


def judged(text, left, is_number, is_whole):
    line = Line(Box.from_bounds(left, 0, left + 20 * len(text), 20), False, None, 200)
    line.guesses = {text: 1.0}
    return Candidate(line, False, 1, is_number, is_whole, is_whole)


@pytest.mark.parametrize(("whole", "parts", "kept"), [(0.7, 0.4, ["1234"]), (0.2, 0.8, ["12", "34"])])
def test_a_number_is_kept_whole_or_in_parts_and_never_both(whole, parts, kept):
    chosen, complete = choose([judged("12", 0, 1, parts), judged("34", 40, 1, parts), judged("1234", 0, 1, whole)])
    assert (sorted(one.line.best[0] for one in chosen), complete) == (kept, 1)


def test_what_is_left_out_counts_against_the_page():
    chosen, complete = choose([judged("12", 0, 1, 1), judged("7", 200, 0.25, 0.2)])
    assert (len(chosen), complete) == (1, 0.75)


def test_rows_follow_a_tilted_table():
    boxes = [Box(100 * column, 30 * row + 12 * column, 40, 20) for row in range(4) for column in range(5)]
    assert in_rows(boxes) == np.arange(20).reshape(4, 5).tolist()


def test_boxes_span_and_overlap_along_their_line():
    row = [Box(x, 0.2 * x, 20, 20, np.arctan(0.2)) for x in (0, 100, 200)]
    whole = spanning(row)
    assert whole[:4] == pytest.approx((100, 20, 20 + np.hypot(200, 40), 20), abs=1.5)
    assert overlapping([whole, row[2], Box(200, 5, 20, 20)]) == [[1], [0], []]
