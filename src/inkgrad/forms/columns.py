"""Rows and columns from where numbers stand, with no rules to go by. Boxes are (n, 4) arrays."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from inkgrad.forms.bends import Floats

Indices = NDArray[np.intp]


def blocks(boxes: Floats) -> list[Indices]:
    """Part numbers at level gaps of several rows, from top to bottom."""
    middles = (boxes[:, 1] + boxes[:, 3]) / 2
    order = np.argsort(middles)
    return np.split(order, np.flatnonzero(np.diff(middles[order]) > 3.3 * row_pitch(boxes)) + 1)


def row_pitch(boxes: Floats) -> float:
    """The usual distance from a number to the next one below it, leaving out the longer steps over empty cells."""
    height, middles = float(np.median(boxes[:, 3] - boxes[:, 1])), (boxes[:, 1] + boxes[:, 3]) / 2
    steps = []
    for box, middle in zip(boxes, middles, strict=True):
        below = (boxes[:, 0] < box[2]) & (boxes[:, 2] > box[0]) & (middles > middle + 0.6 * height)
        if below.any():
            steps.append(middles[below].min() - middle)
    return min(float(np.quantile(steps, 0.35)), 5 * height) if steps else 1.5 * height


def gaps_crossed(boxes: Floats) -> list[list[float]]:
    """For each box, the x of the gaps that it spans and that at least two rows nearby have between their numbers."""
    across, down = ((boxes[:, :2] + boxes[:, 2:]) / 2).T
    pitch, found = row_pitch(boxes), []
    for box, level in zip(boxes, down, strict=True):
        under = np.flatnonzero((across > box[0]) & (across < box[2]) & (np.abs(down - level) < 8 * pitch))
        under = under[np.lexsort((across[under], np.rint((down[under] - level) / pitch)))]
        beside = (np.abs(np.diff(down[under])) < 0.5 * pitch) & (np.diff(across[under]) > 0)
        gaps = np.sort((boxes[under[:-1], 2] + boxes[under[1:], 0])[beside] / 2)
        alike = np.split(gaps, np.flatnonzero(np.diff(gaps) > box[3] - box[1]) + 1)
        found.append([float(np.median(some)) for some in alike if len(some) > 1])
    return found


def column_of_each(boxes: Floats) -> Indices:
    """Follow each column down the page, so that it may drift, and be set left, right or centred."""
    height = np.median(boxes[:, 3] - boxes[:, 1])
    padded = boxes[:, ::2] + (-0.3 * height, 0.3 * height)
    columns: list[list[int]] = []
    spans = np.zeros((0, 2))
    for index in np.argsort(boxes[:, 1] + boxes[:, 3]).tolist():
        left, right = padded[index]
        shared = np.minimum(spans[:, 1], right) - np.maximum(spans[:, 0], left)
        shared /= np.minimum(spans[:, 1] - spans[:, 0], right - left)
        if shared.max(initial=0) > 0.3:
            columns[at := int(shared.argmax())].append(index)
            spans[at] = np.median(padded[columns[at][-3:]], axis=0)
        else:
            columns.append([index])
            spans = np.vstack([spans, padded[index]])

    # A column that strayed for a row or two comes back as a neighbour that is never on the same line.
    def place(column: list[int]) -> float:
        return float(np.median(boxes[column, ::2].mean(axis=1)))

    def side_by_side(one: list[int], other: list[int]) -> bool:
        return bool(
            (np.abs(boxes[one, 1::2].mean(axis=1)[:, None] - boxes[other, 1::2].mean(axis=1)) < 0.7 * height).any()
        )

    columns.sort(key=place)
    gaps = np.diff([place(column) for column in columns])
    near = max(0.4 * np.quantile(gaps, 0.75), 1.2 * height) if len(gaps) else 0
    found, count = np.zeros(len(boxes), np.intp), 0
    for at, column in enumerate(columns[1:], start=1):
        count += gaps[at - 1] > near or side_by_side(columns[at - 1], column)
        found[column] = count
    return found


def row_of_each(boxes: Floats, columns: Indices) -> Indices:
    """Follow the rows from the fullest column outwards, so that they may slope and sag."""
    middles, pitch = (boxes[:, 1] + boxes[:, 3]) / 2, row_pitch(boxes)
    counts = np.bincount(columns)
    first = int(counts.argmax())
    levels = np.zeros(0)  # of each row, at the column last taken
    rows = np.zeros(len(boxes), np.intp)
    for side in (range(first, len(counts)), range(first - 1, -1, -1)):
        if side.step < 0:  # back to the levels at the first column
            members = np.flatnonzero(columns == first)
            order = np.argsort(levels[rows[members]])
            known = levels[rows[members]][order]
            levels = levels + np.interp(levels, known, middles[members][order] - known)
        for column in side:
            members = np.flatnonzero(columns == column)
            members = members[np.argsort(middles[members])]
            if len(levels) and len(members):
                misses = middles[members, None] - levels
                misses = misses[np.arange(len(members)), np.abs(misses).argmin(axis=1)]
                close = misses[np.abs(misses) < 0.5 * pitch]
                levels = levels + (np.median(close) if len(close) > 1 else 0)
            taken: dict[int, int] = {}
            for index in members.tolist():
                row = int(np.abs(levels - middles[index]).argmin()) if len(levels) else -1
                # Two in one column are in one row only if they are side by side.
                below = row in taken and middles[index] - middles[taken[row]] > 0.6 * (
                    boxes[index, 3] - boxes[index, 1]
                )
                if row < 0 or abs(levels[row] - middles[index]) > 0.5 * pitch or below:
                    row, levels = len(levels), np.append(levels, middles[index])
                levels[row] = (levels[row] + middles[index]) / 2
                rows[index], taken[row] = row, index
    return _without_stray_rows(np.argsort(np.argsort(levels))[rows], np.sort(levels))


def _without_stray_rows(rows: Indices, levels: Floats) -> Indices:
    """A tail read as a 1, or a correction, starts a sparse row squeezed in between two. It joins the nearer."""
    counts = np.bincount(rows)
    full = np.flatnonzero(counts > np.median(counts[rows]) / 2)
    if len(full) < 3:
        return rows
    nearest = full[np.abs(levels[:, None] - levels[full]).argmin(axis=1)]
    stray = np.abs(levels - levels[nearest]) < 0.65 * np.quantile(np.diff(levels[full]), 0.4)
    return np.unique(np.where(stray, nearest, np.arange(len(levels)))[rows], return_inverse=True)[1]


def edges_between(boxes: Floats, indices: Indices, axis: int) -> list[float]:
    """The places along `axis` that part each row or column from the next."""
    spans = [np.median(boxes[indices == index][:, axis::2], axis=0) for index in np.unique(indices)]
    return sorted(float(before[1] + after[0]) / 2 for before, after in pairwise(spans))
