"""Putting boxes in reading order."""

from collections.abc import Sequence

import numpy as np

from inkgrad.reader.boxes import Box

_SAME_ROW = 0.6  # heights between the middles of neighbours
_TILTS = np.tan(np.radians(np.arange(-15, 15.1, 0.5)))
_MOST_COMPARED = 300


def in_rows(boxes: Sequence[Box]) -> list[list[int]]:
    """The boxes' indices, row by row and from left to right. A row follows its last box, so it may bend."""
    if len(boxes) < 2:
        return [[0]] * len(boxes)
    x, y, _, height, _ = np.array(boxes).T
    level = y - x * _tilt(boxes)
    rows: list[list[int]] = []
    for index in np.argsort(x, kind="stable").tolist():
        last = [row[-1] for row in rows]
        apart = abs(level[last] - level[index]) / np.maximum(height[last], height[index])
        if rows and apart.min() < _SAME_ROW:
            rows[apart.argmin()].append(index)
        else:
            rows.append([index])
    return sorted(rows, key=lambda row: level[row].mean())


def _tilt(boxes: Sequence[Box]) -> float:
    """The slope at which most boxes line up with others, and with their own length."""
    x, y, width, height, angle = np.array(boxes[:_MOST_COMPARED], np.float32).T
    first, second = np.triu_indices(len(x), 1)
    dx, dy, tall = x[first] - x[second], y[first] - y[second], (height[first] + height[second]) / 2
    near = abs(dy) < 0.3 * abs(dx) + tall
    # A box's own two ends count as one more pair, and a level page is the likeliest.
    dx, dy, tall = np.r_[dx[near], width], np.r_[dy[near], width * np.tan(angle)], np.r_[tall[near], height]
    misses = (dy - _TILTS[:, None].astype(np.float32) * dx) / (0.3 * tall)
    return float(_TILTS[(np.exp(-np.minimum(misses**2, 20)).sum(axis=1) - 12 * abs(_TILTS)).argmax()])
