"""Where a piece of writing lies."""

from collections.abc import Sequence
from math import cos, sin
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_AT_ONCE = 256  # boxes compared with all others, which bounds the memory


class Box(NamedTuple):
    """A rectangle about (x, y), in pixels. `angle` is in radians, clockwise from level."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def from_bounds(cls, left: float, top: float, right: float, bottom: float) -> Box:
        return cls((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The (left, top, right, bottom) that hold it."""
        level, steep = abs(cos(self.angle)) / 2, abs(sin(self.angle)) / 2
        wide, tall = self.width * level + self.height * steep, self.width * steep + self.height * level
        return self.x - wide, self.y - tall, self.x + wide, self.y + tall

    def scaled(self, zoom: float) -> Box:
        return Box(self.x * zoom, self.y * zoom, self.width * zoom, self.height * zoom, self.angle)

    def moved(self, right: float, down: float) -> Box:
        return Box(self.x + right, self.y + down, self.width, self.height, self.angle)

    def between(self, start: float, end: float) -> Box:
        """The stretch of its line from `start` to `end`, which are measured from its middle."""
        along = (start + end) / 2
        x, y = self.x + along * cos(self.angle), self.y + along * sin(self.angle)
        return Box(x, y, end - start, self.height, self.angle)

    def place_of(self, other: Box) -> tuple[float, float]:
        """How far the other's middle lies along this one's line, and below it."""
        x, y = other.x - self.x, other.y - self.y
        return x * cos(self.angle) + y * sin(self.angle), y * cos(self.angle) - x * sin(self.angle)


Boxes = Sequence[Box] | NDArray[np.float32]  # as an array, (boxes, 5)


def spanning(boxes: Sequence[Box]) -> Box:
    """One box along several that lie in a row."""
    if len(boxes) == 1:
        return boxes[0]
    x, y, width, height, angle = np.array(boxes).T
    weight = width * height
    middle = np.average(x, weights=weight), np.average(y, weights=weight)
    # A least-squares line through the boxes' own lines. A short row is held level.
    own, dx, dy = weight * width**2 / 12, x - middle[0], y - middle[1]
    slope = (weight @ (dx * dy) + own @ np.tan(angle)) / (weight @ dx**2 + own.sum() + 0.3 * weight @ height**2)
    turn = float(np.arctan(slope))
    along, across = dx * cos(turn) + dy * sin(turn), dy * cos(turn) - dx * sin(turn)
    top, bottom = float((across - height / 2).min()), float((across + height / 2).max())
    line = Box(float(middle[0]), float(middle[1]) + (top + bottom) / 2, 0, bottom - top, turn)
    return line.between(float((along - width / 2).min()), float((along + width / 2).max()))


def shared_areas(these: Boxes, those: Boxes) -> NDArray[np.float32]:
    """(these, those): about how much of its area each box shares with each other, from 0 to 1."""
    x, y, width, height, angle = np.array(these, np.float32).reshape(-1, 5).T[:, :, None]
    other_x, other_y, other_width, other_height, other_angle = np.array(those, np.float32).reshape(-1, 5).T
    turn = np.where(width > other_width, angle, other_angle)
    dx, dy = other_x - x, other_y - y
    along, across = abs(dx * np.cos(turn) + dy * np.sin(turn)), abs(dy * np.cos(turn) - dx * np.sin(turn))
    wide = np.clip((width + other_width) / 2 - along, 0, np.minimum(width, other_width))
    tall = np.clip((height + other_height) / 2 - across, 0, np.minimum(height, other_height))
    return wide * tall / (width * height)


def overlapping(boxes: Boxes, least: float = 0.3) -> list[list[int]]:
    """For each box, the others with which it shares `least` of the smaller one's area."""
    every = np.array(boxes, np.float32).reshape(-1, 5)
    found: list[list[int]] = []
    for start in range(0, len(every), _AT_ONCE):
        some = every[start : start + _AT_ONCE]
        shares = shared_areas(some, every)
        shares *= np.maximum(1, (some[:, 2] * some[:, 3])[:, None] / (every[:, 2] * every[:, 3]))
        np.fill_diagonal(shares[:, start:], 0)
        found += [np.flatnonzero(row).tolist() for row in shares > least]
    return found
