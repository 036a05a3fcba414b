"""Which of a field's marks stand together as one number."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np

from inkgrad.forms.field import Field
from inkgrad.forms.ownership import Mark, is_digit_sized
from inkgrad.forms.pixels import Box, around, marks_of, union, window
from inkgrad.forms.shapes import is_blob, is_cross
from inkgrad.forms.stencil import Layers

# Gaps in digit heights that, if they are also much wider than the rest, part two numbers surely or perhaps.
APART, PERHAPS_APART = 1.3, 0.85
_BESIDE = 0.8  # a point or a dash this near belongs to the number
_MOST_STACKS = 24


@dataclass
class Written:
    """The marks in one field's `box`, on a straightened part of a page."""

    field: Field
    box: Box
    marks: list[Mark]
    layers: Layers

    @cached_property
    def crosses(self) -> list[Mark]:
        return [mark for mark in self.marks if is_digit_sized(mark, self.box) and is_cross(mark)]

    @cached_property
    def blobs(self) -> list[Mark]:
        return [mark for mark in self.marks if is_blob(mark, self.layers.dark)]


def groups_of(written: Written, marks: list[Mark]) -> list[list[Mark]]:
    """The marks that stand together, each group with its points and dashes. Plain fillers are left out."""
    fillers = fillers_in(written, marks)
    marks = [mark for mark in marks if mark not in fillers]
    if not (digits := [mark for mark in marks if is_digit_sized(mark, written.box)]):
        return []
    strongest, tallest = max(mark.strength for mark in digits), max(mark.height for mark in digits)
    lines: list[list[Mark]] = []
    small = []
    for mark in sorted((mark for mark in marks if mark.strength > 0.3 * strongest), key=lambda mark: -mark.height):
        shared = [_shared_height(mark.box, box_of(line)) for line in lines]
        if mark not in digits or mark.height < 0.28 * tallest:
            small.append(mark)
        elif shared and max(shared) > 0.3 * mark.height:
            lines[int(np.argmax(shared))].append(mark)
        else:
            lines.append([mark])
    groups = [part for line in lines for part in parted(written, line, small, APART)]
    boxes = [box_of(group) for group in groups]
    for mark in small if groups else ():
        gaps = [
            max(box[0] - mark.box[2], mark.box[0] - box[2], -3 * _shared_height(mark.box, box)) / (box[3] - box[1])
            for box in boxes
        ]
        if min(gaps) < _BESIDE and not _hangs_on_a_wall(written, mark):
            groups[int(np.argmin(gaps))].append(mark)
    return [group + _printed_separators(written, group) for group in groups]


def fillers_in(written: Written, marks: list[Mark]) -> list[Mark]:
    """Crosses beside a number, and dots and dashes before it. A blob elsewhere may be a digit or a point."""
    crosses, blobs = ([mark for mark in some if mark in marks] for some in (written.crosses, written.blobs))
    digits = [mark for mark in marks if is_digit_sized(mark, written.box) and mark not in crosses + blobs]
    if not digits:
        return crosses + blobs
    left, top, right, bottom = box_of(digits)
    before = [mark for mark in blobs if mark.box[2] <= left]
    if len(before) == 1 and before[0].height < 0.4 * (bottom - top):  # as in .75, unless it has a box to itself
        between = before[0].box[2], top, left, bottom
        before = before if left - between[0] > _BESIDE * (bottom - top) or _has_wall(written, between) else []
    ahead = [mark for mark in marks if mark.box[2] <= left and top < mark.box[1] < bottom]
    dashes = [mark for mark in ahead if mark.width > max(2.5 * mark.height, 0.3 * (bottom - top))]
    if len(dashes) == 1:  # a minus, unless the field has no negative numbers and the dash has a place to itself
        between = dashes[0].box[2], top, left, max(bottom, written.box[3] - 4)
        is_apart = left - between[0] > _BESIDE * (bottom - top) / 2 or _has_wall(written, between)
        dashes *= is_apart and written.field.hint is not None and not written.field.hint.could_begin("-")
    return before + dashes + [mark for mark in crosses if not left < (mark.box[0] + mark.box[2]) / 2 < right]


def parted(written: Written, line: list[Mark], small: list[Mark], apart: float) -> list[list[Mark]]:
    """Part a line at a gap far wider than the others, unless a pattern, a dash, a comb or print accounts for it."""
    line = sorted(line, key=lambda mark: mark.box[0])
    _, top, _, bottom = box_of(line)
    ends = np.maximum.accumulate([mark.box[2] for mark in line]).tolist()
    gaps = [mark.box[0] - end for end, mark in zip(ends, line[1:], strict=False)]
    dashes = [mark.box[0] for mark in small if top < mark.box[1] < bottom and mark.width > 0.2 * (bottom - top)]
    cuts = [
        at + 1
        for at, gap in enumerate(gaps)
        if not written.field.pattern
        and gap > max(apart * (bottom - top), 2 * median(gaps[:at] + gaps[at + 1 :] or [0]))
        and not any(ends[at] <= dash < ends[at] + gap for dash in dashes)
        and not _has_wall(written, (ends[at], top, ends[at] + gap, max(bottom, written.box[3] - 4)))
    ]
    return [line[start:end] for start, end in pairwise([0, *cuts, len(line)])]


def stacks_of(marks: list[Mark]) -> list[list[Mark]]:
    """The parts of a line that stand side by side and are as large as a digit."""
    stacks: list[list[Mark]] = []
    for mark in sorted(marks, key=lambda mark: mark.box[0]):
        if stacks and mark.box[0] + 0.3 * mark.width < box_of(stacks[-1])[2]:
            stacks[-1].append(mark)
        else:
            stacks.append([mark])
    least = max(0.5 * max(mark.height for mark in marks), 10)
    return [stack for stack in stacks if max(mark.height for mark in stack) > least][:_MOST_STACKS]


def box_of(marks: list[Mark]) -> Box:
    left, top, right, bottom = zip(*(mark.box for mark in marks), strict=True)
    return min(left), min(top), max(right), max(bottom)


def _printed_separators(written: Written, group: list[Mark]) -> list[Mark]:
    """The points, colons, dashes and slashes that the form prints between digits. Without them 12.5 would be 125."""
    left, top, right, bottom = box_of(group)
    layers, height = written.layers, bottom - top
    frame = union((left, max(0, top - height // 3), right, bottom + height // 3))
    if not layers.print[window(frame)].any():
        return []
    labels, boxes, areas = marks_of(layers.print[window(frame)])
    found = []
    for label in np.flatnonzero(areas[1:] > 5) + 1:
        box, mask = union(boxes[label] + frame[:2] * 2), labels[window(boxes[label])] == label
        mark, near = Mark(box, mask, float(layers.dark[window(box)].max())), window(around(box, 3, layers.dark.shape))
        ys, xs = np.nonzero(mask)
        is_slash = (
            mark.height > 2 * mark.width > 0.3 * mark.height
            and np.cov(xs, ys, bias=True)[0, 1] < -0.85 * xs.std() * ys.std()
        )
        is_small = mark.height < 0.3 * height and mark.width < 0.6 * height and top < box[1] < bottom + 2
        in_a_column = ((boxes[1:, 0] < boxes[label, 2]) & (boxes[1:, 2] > boxes[label, 0])).sum() > 2  # a dotted wall
        is_clear = not any(other.box[0] < (box[0] + box[2]) / 2 < other.box[2] for other in group)
        is_bold = mark.strength > 0.6 * max(other.strength for other in group)
        if (is_slash or (is_small and not layers.rules[near].any())) and is_clear and is_bold and not in_a_column:
            found.append(mark)
    return found


def _has_wall(written: Written, gap: Box) -> bool:
    columns = (written.layers.rules[window(gap)] | written.layers.print[window(gap)]).sum(axis=0)
    return bool(len(columns) and columns.max() >= max(8, 2 * np.median(columns)))


def _hangs_on_a_wall(written: Written, mark: Mark) -> bool:
    """Whether a small mark is the end of a stroke from the next cell, which would pass for a minus or a point."""
    at_side = min(mark.box[0] - written.box[0], written.box[2] - mark.box[2]) < 0.2 * (written.box[3] - written.box[1])
    near = window(around(mark.box, 2, written.layers.dark.shape))
    return at_side and bool((written.layers.rules[near] & ~written.layers.dots[near]).any())


def _shared_height(one: Box, other: Box) -> int:
    return min(one[3], other[3]) - max(one[1], other[1])
