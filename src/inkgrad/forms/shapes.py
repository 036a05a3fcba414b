"""Marks that their shape alone gives away: crosses and blobs that fill a box, and scribbles.

The network knows these too, but it reads a small digit beside a large cross badly.
"""

from math import dist

import cv2
import numpy as np

from inkgrad.forms.ownership import Mark
from inkgrad.forms.pixels import Pixels, window

_DIAGONALS = np.array([(1, -1, 1, -1), (1, -1, -1, 1)], float)


def is_scribble(mark: Mark) -> bool:
    """Whether the pen went to and fro, far more than any digit makes it."""
    runs = [(np.diff(mark.mask.view(np.int8), axis=axis, prepend=0) > 0).sum(axis=axis).mean() for axis in range(2)]
    return bool(max(runs) > 3 or (mark.area > 0.55 * mark.mask.size and mark.width > 0.6 * mark.height))


def is_cross(mark: Mark) -> bool:
    """All its ink lies along two straight strokes that join its four tips, and meet near the middle of each."""
    if not 0.45 < mark.width / mark.height < 2.2:
        return False
    points = np.argwhere(mark.mask) / (mark.height, mark.width)
    tips = list(points[(points @ _DIAGONALS).argmax(axis=0)])
    if min(dist(*tips[:2]), dist(*tips[2:])) < 0.9 or np.abs(points - np.mean(tips, axis=0)).max(axis=1).min() > 0.2:
        return False
    stroke = (
        2 * cv2.distanceTransform(np.pad(mark.mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1][mark.mask].mean()
    )
    slack, on_either = 0.04 + stroke / min(mark.width, mark.height), np.zeros(len(points), bool)
    for start, end, other_start, other_end in (tips, tips[2:] + tips[:2]):
        length = float(np.linalg.norm(end - start))
        along, across = (end - start) / length, (end - start)[::-1] * (1, -1) / length
        on = np.abs((points - start) @ across) < slack
        covered = np.histogram((points[on] - start) @ along, 8, (0, length))[0].all()
        sides = (other_start - start) @ across, (other_end - start) @ across
        if not covered or sides[0] * sides[1] > 0 or min(map(abs, sides)) < 0.25:
            return False
        on_either |= on
    return bool(on_either.mean() > 0.95 and slack < 0.2)


def is_blob(mark: Mark, dark: Pixels) -> bool:
    """Round, solid and darkest in the middle, which a small, blurred 0 is not."""
    if mark.area < 0.55 * max(mark.width, mark.height) ** 2:
        return False
    depths = cv2.distanceTransform(np.pad(mark.mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    middle = dark[window(mark.box)][depths > 0.7 * depths.max()]
    return bool(depths.max() > 0.36 * max(mark.width, mark.height) and middle.min() > 0.85 * mark.strength)
