"""Proposing a form's fields from one sheet, blank or filled: its boxes, cells, combs and lines to write on."""

import cv2
import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.forms.levelling import Levelled
from inkgrad.forms.looking import writing_in
from inkgrad.forms.pixels import Box, Mask, around, bounds, darkness, grown, marks_of, union, whitened, window
from inkgrad.forms.rules import FAINT, dotted_rules, inked, ruling
from inkgrad.reader import Reader

_DARK_GROUND = 0.5  # of the sheet's brightness: nobody writes on a heading's band
_CROWDED = 0.25  # the share of a box that print, or another box, may take up


def propose_fields(picture: Picture) -> list[Box]:
    """Boxes in the picture's upright pixels, in reading order. A comb is one box, and a printed cell is none."""
    page = Levelled.of(picture)
    length = max(24, max(page.pixels.shape) // 70)
    white = whitened(page.pixels, 1.5 * length)
    dark = darkness(white)
    ink = inked(dark)
    level, upright = ruling(ink, length)
    labels, by_hand = writing_in(Reader(printed=True), white)
    printed = _covering(labels, ink.shape)

    cells = _cells(level | upright, length)
    combs = [box for box in _with_combs_joined(cells) if box not in cells]
    in_combs = _covering(combs, ink.shape)
    cells = _cells(level | _without_pen_strokes(upright, by_hand), length)
    cells = combs + [box for box in cells if in_combs[window(box)].mean() < 0.5]
    lit = np.median(page.pixels[::8, ::8])
    cells = [box for box in cells if np.median(page.pixels[window(box)]) > _DARK_GROUND * lit]
    bare = [box for box in cells if not printed[window(around(box, -length / 4, ink.shape))].any()]
    boxes = [box for box in cells if not _is_label(printed[window(box)]) and not _heads_a_row(box, printed, bare)]
    taken = _covering(cells, ink.shape)
    bold = dark > 2 * FAINT  # not the grain of a desk, or a tinted ground
    lines = (level & bold) | dotted_rules(ink & bold & ~level & ~upright, length)
    for box in _over_lines(lines & ~grown(taken | upright, length // 3), printed, length):
        is_labelled = printed[window(around(box, 1.5 * length, ink.shape))].any()
        if is_labelled and (taken[window(box)] | printed[window(box)] | level[window(box)]).mean() < _CROWDED:
            boxes.append(box)
            taken[window(box)] = True

    proposed = []
    for left, top, right, bottom in _in_reading_order(boxes):
        x, y = (left + right) / 2, (top + bottom) / 2  # by the middles of its sides, a tilted box does not grow
        proposed.append(
            bounds(page.to_original(np.array([(left, y), (right, y), (x, top), (x, bottom)])), picture.size)
        )
    return [box for box in proposed if min(box[2] - box[0], box[3] - box[1]) >= 8]


def _covering(boxes: list[Box], shape: tuple[int, ...]) -> Mask:
    covered = np.zeros(shape, bool)
    for box in boxes:
        covered[window(box)] = True
    return covered


def _without_pen_strokes(upright: Mask, by_hand: list[Box]) -> Mask:
    """A tall 1 that touches the rules above and below it would cut its cell in two."""
    labels, boxes, areas = marks_of(upright)
    written = np.bincount(labels[_covering(by_hand, upright.shape)], minlength=len(boxes)) > 0.7 * areas
    return upright & ~written[labels]


def _is_label(printed: Mask) -> bool:
    """Whether print fills a box or stands in the middle of it, as a unit or a "/ 10" does not."""
    height, width = printed.shape
    middle = printed[height // 3 : -height // 3, 2 * width // 5 : -2 * width // 5]
    return bool(printed.mean() > _CROWDED or middle.mean() > 0.1)


def _heads_a_row(box: Box, printed: Mask, bare: list[Box]) -> bool:
    """Whether a cell starts with a printed word, and a cell with no print follows in its row."""
    _, top, right, bottom = box
    height = bottom - top
    columns = printed[window(box)][height // 4 : -height // 4].any(axis=0)
    starts_with_a_word = bool(columns[:height].any() and columns.sum() > height / 2)
    return starts_with_a_word and any(other[2] > right and abs(other[1] - top) < height / 2 for other in bare)


def _cells(rules: Mask, length: int) -> list[Box]:
    """The rectangles that rules enclose, of a size to write a number in."""
    gap = max(2, length // 8)
    labels, boxes, areas = marks_of(~grown(rules, gap))
    cells = []
    for label, (left, top, right, bottom) in enumerate(boxes.tolist()):
        fits = 0.4 * length < bottom - top < 8 * length and right - left > 0.4 * length
        closed = label > 0 and min(left, top) > 0 and right < rules.shape[1] and bottom < rules.shape[0]
        if fits and closed:
            points = cv2.findNonZero((labels[top:bottom, left:right] == label).view(np.uint8))
            (x, y), sides, degrees = cv2.minAreaRect(points)
            width, height = sides if abs((degrees + 90) % 180 - 90) < 45 else sides[::-1]
            if areas[label] > 0.85 * width * height and min(width, height) > 0.4 * length:
                x, y, width, height = left + x, top + y, width / 2 + gap + 1, height / 2 + gap + 1
                cells.append(union((x - width, y - height, x + width, y + height)))
    return cells


def _with_combs_joined(cells: list[Box]) -> list[Box]:
    """Join narrow cells that stand in a row, unless each has a cell above or below it, as in a table."""
    every = np.array(cells).reshape(-1, 4)

    def is_tooth(box: Box) -> bool:
        width, height = box[2] - box[0], box[3] - box[1]
        in_line = np.abs(every[:, ::2] - box[::2]).max(axis=1) < width / 4
        stacked = np.minimum(np.abs(every[:, 1] - box[3]), np.abs(every[:, 3] - box[1])) < height / 8
        return width < 1.15 * height and not (in_line & stacked).any()

    joined: list[Box] = []
    last_teeth: dict[int, Box] = {}
    for box in sorted(cells):
        height, tooth = box[3] - box[1], is_tooth(box)
        before = [
            at
            for at, last in last_teeth.items()
            if box[0] - last[2] < height / 3 and max(abs(box[1] - last[1]), abs(box[3] - last[3])) < height / 4
        ]
        if tooth and before:
            joined[before[0]], last_teeth[before[0]] = union([joined[before[0]], box]), box
        else:
            last_teeth |= {len(joined): box} if tooth else {}
            joined.append(box)
    return joined


def _over_lines(lines: Mask, printed: Mask, length: int) -> list[Box]:
    """The room above each line that is long enough to write on and too short to be an ornament."""
    joined = cv2.morphologyEx(grown(lines, 1).view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 2 * length + 1), np.uint8))
    joined[grown(printed, 4)] = 0  # a label parts two lines
    return [
        (left, max(0, (top + bottom) // 2 - 2 * length), right, (top + bottom) // 2 + length // 4)
        for left, top, right, bottom in marks_of(joined.view(np.bool_))[1][1:].tolist()
        if 3 * length < right - left < 0.55 * lines.shape[1] and bottom - top < 6 + (right - left) / 15
    ]


def _in_reading_order(boxes: list[Box]) -> list[Box]:
    rows: list[list[Box]] = []
    for box in sorted(boxes):
        level = [row for row in rows if abs(sum(row[-1][1::2]) - sum(box[1::2])) < 0.8 * (box[3] - box[1])]
        if level:
            level[0].append(box)
        else:
            rows.append([box])
    return [box for row in sorted(rows, key=lambda row: np.mean([sum(box[1::2]) for box in row])) for box in row]
