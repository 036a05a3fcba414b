"""Which field each mark of writing belongs to, although boxes are drawn tight or loose and pens stray."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np
from numpy.typing import NDArray

from inkgrad.forms.pixels import Box, Mask, Pixels, marks_of, union, window

_INSIDE = 0.35  # a mark with this much of its ink in a field is that field's
_SHARED = 0.28  # and with this much in each of two, it is two numbers that touch
_GRAIN = 18  # of 255: a mark no darker than this is the paper's
_CLOSE = 0.5  # in digit heights: the gap across which a number goes on beyond its box


@dataclass(eq=False)
class Mark:
    """A connected stroke or digit. `mask` covers `box`, and `strength` is the darkness of its core."""

    box: Box
    mask: Mask
    strength: float
    strayed: bool = False  # it may be somebody else's

    @property
    def width(self) -> int:
        return self.box[2] - self.box[0]

    @property
    def height(self) -> int:
        return self.box[3] - self.box[1]

    @cached_property
    def area(self) -> int:
        return int(self.mask.sum())


class Places:
    """The fields of one part of a form, with their boxes drawn in, or out, to the rules around them."""

    def __init__(self, boxes: Sequence[Box], level: Mask, upright: Mask) -> None:
        self.boxes = [_snapped(box, level, upright, inwards=True) for box in boxes]
        self._owners = _owners(self.boxes, level.shape)
        self.rooms = [union([box, _snapped(box, level, upright, inwards=False)]) for box in self.boxes]
        self._rooms = _owners(self.rooms, level.shape)
        self._rooms[self._owners > 0] = self._owners[self._owners > 0]
        self._near = np.zeros(level.shape, bool)
        for left, top, right, bottom in self.rooms:
            self._near[window((left - 2 * (bottom - top), top, right + 2 * (bottom - top), bottom))] = True

    def share_out(self, writing: Mask, dark: Pixels) -> list[list[Mark]]:
        """Each field's marks."""
        labels, boxes, areas = marks_of(writing)
        owned: list[list[Mark]] = [[] for _ in self.boxes]
        beside: list[list[Mark]] = [[] for _ in self.boxes]
        loose = []
        at = np.flatnonzero(writing)
        shades = np.sort(labels.ravel()[at] * 256 + dark.ravel()[at]) % 256
        strengths = np.r_[0, shades[np.cumsum(areas[1:]) - areas[1:] // 5 - 1]]
        near = np.bincount(labels.ravel()[at], self._near.ravel()[at], len(areas)) > 0
        for label in np.flatnonzero(near & (areas >= 5) & (strengths > _GRAIN)):
            box = tuple(boxes[label].tolist())
            mask, owners, rooms = labels[window(box)] == label, self._owners[window(box)], self._rooms[window(box)]
            mark = Mark(box, mask, float(strengths[label]))
            inside, in_room = (
                np.bincount(among[mask], minlength=len(self.boxes) + 1)[1:] / areas[label] for among in (owners, rooms)
            )
            if len(sharers := self._sharers(mark, in_room * (inside > 0))) > 1:
                for index in sharers:
                    owned[index].append(_cut(mark, mask & (rooms == index + 1)))
            elif inside.max() >= _INSIDE or inside.sum() >= 0.5 or (inside.any() and in_room.sum() > 0.9):
                owner = int((inside + in_room).argmax())
                mark.strayed = in_room[owner] < 0.5
                owned[owner].append(mark)
            elif in_room.max() >= 0.5:
                beside[in_room.argmax()].append(mark)
            else:
                loose.append(mark)
        for marks, spare, box in zip(owned, beside, self.boxes, strict=True):
            if not any(is_digit_sized(mark, box) for mark in marks):
                marks += spare
            else:
                self._continue(marks, spare, loose, box)
        return owned

    def _sharers(self, mark: Mark, inside: NDArray[np.float64]) -> list[int]:
        """The fields that each hold a digit's worth of a mark. One digit astride a wall is not shared."""
        some = np.flatnonzero(inside >= min(_SHARED, 0.4 * inside.max()) + 1e-9).tolist()
        if len(some) < 2:
            return some
        height = min(self.rooms[index][3] - self.rooms[index][1] for index in some)
        width = min(self.rooms[index][2] - self.rooms[index][0] for index in some)
        return some if mark.height > 1.3 * height or mark.width > min(0.9 * width, 1.2 * height) else []

    def _continue(self, marks: list[Mark], spare: list[Mark], loose: list[Mark], box: Box) -> None:
        """Take the marks that carry a number on, in its line, past the end of its box."""
        digits = [mark for mark in marks if is_digit_sized(mark, box)]
        left, top, right, bottom = union([mark.box for mark in digits])
        height = median(mark.height for mark in digits)

        def gap(mark: Mark) -> int:
            return max(left - mark.box[2], mark.box[0] - right)

        others = [(mark, 2 * _CLOSE) for mark in spare] + [(mark, _CLOSE) for mark in loose]
        others = [
            (mark, reach)
            for mark, reach in others
            if min(bottom, mark.box[3]) - max(top, mark.box[1]) > 0.6 * mark.height and mark.height < 1.8 * height
        ]
        for mark, reach in sorted(others, key=lambda other: gap(other[0])):
            beyond = max(box[0] - mark.box[2], mark.box[0] - box[2])
            if gap(mark) < reach * height and (reach > _CLOSE or beyond < 1.5 * height):
                mark.strayed = reach == _CLOSE and beyond > 0 and mark.height > 0.5 * height
                marks.append(mark)
                loose[:] = [other for other in loose if other is not mark]
                left, right = min(left, mark.box[0]), max(right, mark.box[2])


def is_digit_sized(mark: Mark, field: Box) -> bool:
    """Whether a mark is more than a speck or a dot. Large boxes get writing of the usual size."""
    return mark.height >= min(0.22 * (field[3] - field[1]), 13) and mark.area >= 1.2 * mark.height


def _cut(mark: Mark, part: Mask) -> Mark:
    ys, xs = np.nonzero(part)
    left, top, right, bottom = int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1
    box = mark.box[0] + left, mark.box[1] + top, mark.box[0] + right, mark.box[1] + bottom
    return Mark(box, part[top:bottom, left:right], mark.strength)


def _owners(boxes: Sequence[Box], shape: tuple[int, ...]) -> NDArray[np.int16]:
    """Each pixel's field, from 1. Where boxes overlap, it is the one that the pixel lies deeper in."""
    owners, depths = np.zeros(shape, np.int16), np.zeros(shape, np.int16)
    for index, box in enumerate(boxes, start=1):
        down, across = (np.minimum(np.arange(n) + 1, np.arange(n, 0, -1)) for n in owners[window(box)].shape)
        depth = 16 * np.minimum.outer(down, across) + np.minimum(np.maximum.outer(down, across) // 4, 15)
        depth = np.minimum(depth, 2**15 - 1)
        owners[window(box)][depth > depths[window(box)]] = index
        np.maximum(depths[window(box)], depth, out=depths[window(box)], casting="unsafe")
    return owners


def _snapped(box: Box, level: Mask, upright: Mask, *, inwards: bool) -> Box:
    """Move each side to the nearest rule that runs along it: a little way in, or else some way out."""
    left, top, right, bottom = box
    height = min(bottom - top, 2 * (right - left))
    sides = list(box)
    for side, (rules, start, end) in enumerate([(upright.T, top, bottom), (level, left, right)] * 2):
        outwards, quarter = (1 if side > 1 else -1), (end - start) // 4
        across = right - left if side % 2 == 0 else bottom - top
        reach = int(0.3 * min(height, across) if inwards else height * (1.5 if side % 2 == 0 else 0.8))
        places = box[side] + outwards * (-np.arange(-2, reach) if inwards else np.arange(-2, reach))
        places = places[(places >= 0) & (places < len(rules))]
        band = rules[places, start + quarter : end - quarter]
        # The rule may slope, so it is the first place by which most of its length has been met.
        met = np.logical_or.accumulate(band, axis=0).mean(axis=1) > 0.8 if band.size else np.zeros(0, bool)
        if met.any():
            sides[side] = int(places[np.median(band.argmax(axis=0)).astype(int)])
    return union(sides)
