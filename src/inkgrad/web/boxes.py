"""Upright boxes, as left, top, right and bottom."""

from cmath import phase
from collections.abc import Sequence
from math import pi

Box = tuple[int, int, int, int]


def width(box: Box) -> int:
    return max(box[2] - box[0], 0)


def height(box: Box) -> int:
    return max(box[3] - box[1], 0)


def area(box: Box) -> int:
    return width(box) * height(box)


def middle(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def shared(box: Box, other: Box) -> Box:
    return max(box[0], other[0]), max(box[1], other[1]), min(box[2], other[2]), min(box[3], other[3])


def holds(box: Box, point: tuple[float, float]) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def likeness(box: Box, other: Box) -> float:
    """The share of what either covers that both do."""
    both = area(shared(box, other))
    return both / max(area(box) + area(other) - both, 1)


def turned(box: Box, size: Sequence[int], degrees: int) -> Box:
    """Where a box lies once its picture, of `size`, is turned anticlockwise by a multiple of 90 degrees."""
    if degrees % 360 == 0:
        return box
    return turned((box[1], size[0] - box[2], box[3], size[0] - box[0]), (size[1], size[0]), degrees - 90)


def turn_to_match(pairs: Sequence[tuple[Box, Box]]) -> int:
    """The multiple of 90 degrees, anticlockwise, that best lays each pair's first box out as the second ones are."""
    points = [(complex(*middle(box)), complex(*middle(wanted))) for box, wanted in pairs]
    centre = sum(wanted for _, wanted in points) / max(len(points), 1)
    return round(phase(sum(point * (wanted - centre).conjugate() for point, wanted in points)) / (pi / 2)) % 4 * 90
