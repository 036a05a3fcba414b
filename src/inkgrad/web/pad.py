"""Reading what was written on the pad.

On a page, the reader must tell numbers from all else and find which way is up. On the pad all the ink is writing and
it is upright, so marks are grouped by their places alone, and the line network reads each group.
"""

from math import cos, prod, sin

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.pictures import Picture
from inkgrad.reader import Reading
from inkgrad.reader.answers import numbers_of
from inkgrad.reader.boxes import Box
from inkgrad.reader.judge.candidates import Candidate
from inkgrad.reader.page import Page
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.lines import Line
from inkgrad.reader.stages import Stages
from inkgrad.reader.strokes import components

_MOST_MARKS = 300
_DIGIT = 0.45  # of the tall marks' height; less is a point, a dash or a piece of a digit
_LEVEL = 0.3  # of the lower one's height, which neighbours in a line share
_SPACE = 1.2  # heights between one number and the next
_TALLEST = 1.3  # of the tall marks' height, for a digit in two parts
_LONG = 3  # heights; a shorter number is too short to show a slant
_SOME_DIGIT = 0.25  # digits that the network must count in a group
_SUREST_WITH_UNREAD_INK = 0.5
_SLANTS = np.radians(np.arange(-20, 21))


def read_pad(picture: Picture, stages: Stages) -> Reading | None:
    """None for what is no drawing: a photo's paper is never all of one shade."""
    grey, size = picture.grey, picture.size
    paper = int(np.bincount(grey.ravel()).argmax())
    contrast = abs(grey.astype(np.int16) - paper)
    ink = contrast > contrast.max() / 2
    labels, marks, _ = components(ink)
    if (grey == paper).mean() < 0.5 or len(marks) > _MOST_MARKS:
        return None
    if not len(marks):
        return Reading(confidence=1.0, size=size)
    groups, (y, x) = _grouped(marks), np.nonzero(ink)
    owners, is_light = groups[labels[y, x] - 1], grey[ink].mean() > paper
    boxes = [_box_round(x[owners == group] + 0.5, y[owners == group] + 0.5) for group in set(groups) - {-1}]
    lines = stages.lines.read(pyramid := Pyramid(grey), [(box, bool(is_light)) for box in boxes])
    found = [_candidate(line) for line in lines if line.guesses and _digits_in(line) > _SOME_DIGIT]
    complete = 1.0 if len(found) == len(lines) else _SUREST_WITH_UNREAD_INK
    numbers = numbers_of(Page(pyramid, 0, [], found, complete), size, stages, None, None)
    confidence = round(complete * prod(number.confidence for number in numbers), 4)
    return Reading(numbers, confidence, size=size, complete=complete)


def _grouped(marks: NDArray[np.integer]) -> NDArray[np.intp]:
    """A number for each of (marks, 4) bounds that is the same within one written number, or -1 for a stray dot."""
    left, top, right, bottom = marks.T
    height = bottom - top
    across = np.maximum.outer(left, left) - np.minimum.outer(right, right)  # gaps, which are negative for overlaps
    down = np.maximum.outer(top, top) - np.minimum.outer(bottom, bottom)
    lower, higher, tall = np.minimum.outer(height, height), np.maximum.outer(height, height), np.quantile(height, 0.9)
    is_digit = height >= _DIGIT * tall
    beside = (across < _SPACE * higher) & (-down > _LEVEL * lower)
    stacked = (across < 0) & (lower + higher + down < _TALLEST * tall)  # parts of one digit
    links = (beside | stacked) & np.outer(is_digit, is_digit)
    distance = np.where(is_digit, np.hypot(across.clip(0), 2 * down.clip(0)), np.inf)  # its own line comes first
    for small in np.flatnonzero(~is_digit):
        # A point or a dash goes with the nearest digit on each side, and so bridges the gap that it stands in.
        for side in (left <= left[small], left > left[small]):
            nearest = np.where(side, distance[small], np.inf).argmin()
            links[small, nearest] |= side[nearest] and distance[small, nearest] < height[nearest]
    groups = np.arange(len(marks))
    for one, other in zip(*np.nonzero(links), strict=True):
        groups[groups == groups[other]] = groups[one]
    return np.where(np.isin(groups, groups[is_digit]), groups, -1)


def _box_round(x: NDArray[np.floating], y: NDArray[np.floating]) -> Box:
    """The lowest box round these pixels."""
    angle = float(min(_SLANTS, key=lambda slant: np.ptp(y * cos(slant) - x * sin(slant))))
    if np.ptp(x) < _LONG * np.ptp(y * cos(angle) - x * sin(angle)):
        angle = 0.0
    along, across = x * cos(angle) + y * sin(angle), y * cos(angle) - x * sin(angle)
    u, v = float(along.max() + along.min()) / 2, float(across.max() + across.min()) / 2
    middle = u * cos(angle) - v * sin(angle), u * sin(angle) + v * cos(angle)
    return Box(*middle, float(np.ptp(along)) + 1, float(np.ptp(across)) + 1, angle)


def _digits_in(line: Line) -> float:
    return line.counts["written"] + line.counts["printed"]


def _candidate(line: Line) -> Candidate:
    """It is a number as far as the network saw no letter in it, and nothing crossed out."""
    chance = float(np.exp(-sum(line.counts[sign] for sign in ("letter", "printed letter", "struck"))))
    return Candidate(line, printed=False, levels=0, is_number=chance, is_whole=chance, is_right=chance * line.best[1])
