"""Separating and thinning the strokes in a mask of ink."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Shades = NDArray[np.float32]

# Each neighbour's bit, clockwise from the top.
_NEIGHBOUR_BITS = np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)


def components(mask: Mask) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.intp]]:
    """Return labels, boxes as (left, top, right, bottom) and areas. Mark i has the label i + 1."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8))
    # OpenCV's own statistics visit all the bare paper too, which takes several times as long.
    inked = np.flatnonzero(mask)
    marks = np.asarray(labels, np.int32).ravel()[inked] - 1
    sides = np.zeros((4, count - 1), np.int32)
    sides[:2] = max(mask.shape)
    for axis, places in enumerate(np.divmod(inked.astype(np.int32), mask.shape[1])[::-1]):
        np.minimum.at(sides[axis], marks, places)
        np.maximum.at(sides[axis + 2], marks, places + 1)
    return np.asarray(labels), sides.T.copy(), np.bincount(marks, minlength=count - 1)


def thin(mask: Mask) -> Mask:
    """Peel strokes down to their centre lines (Guo and Hall, 1989)."""
    ink = mask.astype(np.uint8)
    before = -1
    while before != (before := cv2.countNonZero(ink)):
        for keeps in _peeling_tables():
            neighbours = cv2.filter2D(ink, -1, _NEIGHBOUR_BITS, borderType=cv2.BORDER_CONSTANT)
            ink &= np.asarray(cv2.LUT(neighbours, keeps), np.uint8)
    return ink.view(np.bool_)


@cache
def _peeling_tables() -> list[NDArray[np.uint8]]:
    """For each of the two passes, whether a pixel stays, given its 8 neighbours as a byte."""
    n, ne, e, se, s, sw, w, nw = (np.arange(256) >> np.arange(8)[:, None]) & 1 == 1
    pieces = np.sum([~n & (ne | e), ~e & (se | s), ~s & (sw | w), ~w & (nw | n)], axis=0)
    company = np.minimum(
        np.sum([nw | n, ne | e, se | s, sw | w], axis=0), np.sum([n | ne, e | se, s | sw, w | nw], axis=0)
    )
    spare = (pieces == 1) & (company >= 2) & (company <= 3)
    return [(~spare | inner).astype(np.uint8) for inner in ((s | sw | ~nw) & w, (n | ne | ~se) & e)]
