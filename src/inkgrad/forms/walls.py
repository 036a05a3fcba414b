"""The rules of a form's picture, down to the walls of its combs, and without the straight strokes of a pen."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.forms.pixels import Box, Mask, grown, marks_of, window
from inkgrad.forms.rules import ruling

_SHORTEST_TICK = 5  # pixels
_ALIKE = 2  # pixels by which two walls of one comb may differ
_SLOPE = 1 / 16  # of a comb in a photograph


def printed_rules(ink: Mask, fields: Sequence[Box], length: int) -> tuple[Mask, Mask]:
    """The level and the upright ones. `length` is about that of a tall digit, in pixels."""
    (level, upright), small = ruling(ink, length), ruling(ink, length // 2, only_boxes=True)
    upright = _without_strokes(upright, level, length)
    level = _without_strokes(level.T, upright.T, length).T | small[0]
    return np.ascontiguousarray(level), upright | small[1] | _ticks(ink, level, fields, length)


def _without_strokes(upright: Mask, level: Mask, length: int) -> Mask:
    """A 1 that stands on a rule is as straight as a wall. But a short wall joins two rules, or has its like."""
    labels, boxes, _ = marks_of(upright)
    kept = (boxes[:, 3] - boxes[:, 1] > 3 * length) | (boxes[:, 1] == 0) | (boxes[:, 3] == len(upright))
    for label in np.flatnonzero(~kept):
        left, top, right, bottom = boxes[label]
        kept[label] = all(level[window((left - 3, y - 2, right + 3, y + 2))].any() for y in (top, bottom))
    return upright & (kept | _have_their_like(boxes, length, least=2))[labels]


def _ticks(ink: Mask, level: Mask, fields: Sequence[Box], length: int) -> Mask:
    """The short walls of combs. Some stand alone on a level rule, side by side, and give the height of the rest."""
    inside = np.zeros_like(ink)
    for left, top, right, bottom in fields:
        inside[window((left + length // 2, top - length // 2, right - length // 2, bottom + length // 2))] = True
    loose = ink & inside & ~grown(level, 1)
    labels, boxes, areas = marks_of(loose)
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    thickness = int(level.sum()) / max(int((level[1:] & ~level[:-1]).sum()), 1)
    stands = np.bincount(labels[grown(level, 2)], minlength=len(areas)) > 0
    is_thin = width <= np.minimum(thickness + _ALIKE, height / 1.5)
    stubs = boxes[stands & is_thin & (height >= _SHORTEST_TICK) & (height < length)]
    if not len(ticks := stubs[_have_their_like(stubs, length, least=1)]):
        return np.zeros_like(ink)
    tall = int(np.median(ticks[:, 3] - ticks[:, 1]))
    within = loose & cv2.dilate(level.astype(np.uint8), np.ones((2 * tall + 5, 1), np.uint8)).view(np.bool_)
    runs = cv2.morphologyEx(within.view(np.uint8), cv2.MORPH_OPEN, np.ones(((tall - _ALIKE) | 1, 1), np.uint8))
    return grown(runs.view(np.bool_), 1) & ink & ~level


def _have_their_like(boxes: NDArray[np.int32], length: int, least: int) -> Mask:
    """Which upright strokes have at least `least` others of their height in their row, a few digits away at most."""
    left, top, _, bottom = boxes.T
    found = np.zeros(len(boxes), bool)
    for at in range(len(boxes)):
        across, height = np.abs(left - left[at]), bottom - top
        in_row = (across > length / 2) & (across < 5 * length) & (np.abs(top - top[at]) < _ALIKE + _SLOPE * across)
        found[at] = (in_row & (np.abs(height - height[at]) <= _ALIKE)).sum() >= least
    return found
