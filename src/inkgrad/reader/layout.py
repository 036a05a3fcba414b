"""Gathering marks of ink into lines of writing."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError
from inkgrad.reader.ink import Ink
from inkgrad.reader.strokes import Mask, components, usual_height

MAX_MARKS = 20_000


@dataclass
class Line:
    """Marks that follow each other from left to right."""

    marks: list[int]
    height: float  # of a usual digit
    doubtful: bool = False  # faint, small or cut off: worth reporting only if it reads clearly


@dataclass
class Layout:
    """`labels` holds i + 1 on the pixels of mark i, and `boxes[i]` is its (left, top, right, bottom)."""

    labels: NDArray[np.int32]
    boxes: NDArray[np.int32]
    lines: list[Line]


def find_lines(ink: Ink) -> Layout:
    """Chain each digit-sized mark to its neighbours, then give the smaller marks to the chains."""
    labels, boxes = _marks(ink)
    strength = np.zeros(len(boxes) + 1, np.float32)
    np.maximum.at(strength, labels[ink.mask], ink.shades[ink.mask])
    strength, areas = strength[1:], np.bincount(labels[ink.mask], minlength=len(boxes) + 1)[1:]
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    tall = (heights >= max(7, 2.2 * ink.stroke)) & (strength > 0.45) & (widths < 25 * heights)
    if tall.sum() > MAX_MARKS:
        raise DataError(f"the picture holds more than {MAX_MARKS:,} separate marks")
    rings = _rings(labels, boxes, tall & (strength > 0.7))
    tall[rings] = False

    # A thin upright mark near the side of the picture is more often the paper's edge than a 1.
    to_side = np.minimum(boxes[:, 0], labels.shape[1] - boxes[:, 2])
    edgy = (to_side < 0.06 * labels.shape[1]) & (areas < 0.12 * heights**2) & (widths < 0.25 * heights)
    weights = np.sqrt(areas * heights) * strength.clip(0, 1) ** 2 * np.where(edgy, 0.1, 1)

    lines: list[Line] = []
    free = np.ones(len(boxes), bool)
    free[rings] = False
    chains = sorted(_chains(boxes, np.flatnonzero(tall), edgy), key=lambda chain: -weights[chain].sum())
    in_company = np.zeros(len(boxes), bool)
    in_company[[mark for chain in chains if len(chain) > 2 for mark in chain]] = True
    for chain in chains:
        if chain := [mark for mark in chain if free[mark]]:
            lines.append(line := Line(chain, usual_height(heights[chain], areas[chain])))
            free[chain] = False
            # Small writing beside something huge, such as a pen on the page, is not a part of it.
            outside = (boxes[:, 2] < boxes[chain, 0].min()) | (boxes[:, 0] > boxes[chain, 2].max())
            apart = (edgy & (heights > 1.4 * line.height)) | (in_company & outside & (heights < 0.35 * line.height))
            _adopt(line, boxes, free, (strength > 0.45) & ~apart, tall)

    if lines:
        main = lines[0]
        for line in lines:
            left, top = boxes[line.marks, :2].min(axis=0)
            right, bottom = boxes[line.marks, 2:].max(axis=0)
            to_edge = min(left, top, labels.shape[1] - right, labels.shape[0] - bottom)
            line.doubtful = line is not main and bool(
                line.height < (0.6 if to_edge <= 1 else 0.4) * main.height
                or strength[line.marks].max() < 0.7
                or (to_edge <= 0.06 * max(labels.shape) and right - left < 0.6 * line.height)
                or (to_edge <= 1 and len(line.marks) == 1 and right - left < 1.5 * line.height)
            )
    return Layout(labels, boxes, lines + [Line([ring], 0) for ring in rings])


def reading_order(boxes: NDArray[np.float64], tilt: float) -> list[list[int]]:
    """Sort boxes into rows from the top, each from the left. `tilt` is the page's slope, dy / dx."""
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
    level = y - tilt * x
    heights = np.maximum(boxes[:, 3] - boxes[:, 1] - abs(tilt) * (boxes[:, 2] - boxes[:, 0]), 1)
    rows: list[list[int]] = []
    for index in np.argsort(level).tolist():
        row = rows[-1] if rows else []
        beside = all(boxes[other, 2] < x[index] or x[index] < boxes[other, 0] for other in row)
        if row and beside and level[index] - level[row].mean() < 0.55 * max(heights[index], heights[row].mean()):
            row.append(index)
        else:
            rows.append([index])
    return [sorted(row, key=x.__getitem__) for row in rows]


def _marks(ink: Ink) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Connected ink, with the skips of a dry pen bridged and digits of neighbouring rows cut apart."""
    bridged = cv2.morphologyEx(np.pad(ink.mask, 2).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    mask: Mask = bridged[2:-2, 2:-2] > 0
    labels, boxes, _ = components(mask)
    heights = boxes[:, 3] - boxes[:, 1]
    digits = heights[heights >= max(7, 3 * ink.stroke)]
    if not 5 <= len(digits) <= MAX_MARKS:
        return labels, boxes
    usual = np.median(digits)
    normal = boxes[(heights > 0.6 * usual) & (heights < 1.5 * usual)]
    was_cut = False
    for mark in np.flatnonzero((heights > 1.7 * usual) & (heights < 6 * usual)):
        left, top, right, bottom = boxes[mark]
        middles = (normal[:, 1] + normal[:, 3]) / 2
        near = (normal[:, 2] > left - 2.5 * usual) & (normal[:, 0] < right + 2.5 * usual)
        rows = np.sort(middles[near & (middles > top + 0.2 * usual) & (middles < bottom - 0.2 * usual)])
        for step in np.flatnonzero(np.diff(rows) > 0.8 * usual):
            between = int(rows[step : step + 2].mean())
            mask[between, left:right] &= labels[between, left:right] != mark + 1
            was_cut = True
    return components(mask)[:2] if was_cut else (labels, boxes)


def _rings(labels: NDArray[np.int32], boxes: NDArray[np.int32], tall: Mask) -> list[int]:
    """Marks that go around other writing: a circled score, a box drawn freehand, the outline of a page."""
    heights = boxes[:, 3] - boxes[:, 1]
    candidates, rings = np.flatnonzero(tall), []
    if len(candidates) < 2:
        return []
    for mark in candidates[heights[candidates] > 1.3 * heights[candidates].min()][:500].tolist():
        left, top, right, bottom = boxes[mark]
        others = boxes[candidates]
        within = others[(others[:, :2] > (left, top)).all(axis=1) & (others[:, 2:] < (right, bottom)).all(axis=1)]
        shares = (within[:, 3] - within[:, 1]) / heights[mark]
        sides = 4 if len(within) < 3 else 2 if np.median(shares) < 0.35 else 3
        if len(within) < 3:
            within = within[shares > 0.3]
        for x, y in (within[:3, :2] + within[:3, 2:]) // 2:
            rays = labels[y, left:x], labels[y, x:right], labels[top:y, x], labels[y:bottom, x]
            if sum((ray == mark + 1).any() for ray in rays) >= sides:
                rings.append(mark)
                break
    return rings


def _chains(boxes: NDArray[np.int32], marks: NDArray[np.intp], edgy: Mask) -> list[list[int]]:
    """Link the closest, best aligned pairs first; a mark takes one neighbour on each side."""
    left, top, right, bottom = boxes[marks].T.astype(np.float32)
    heights, centres = bottom - top, (left + right) / 2
    links, edgy = [], edgy[marks]
    for one in range(len(marks)):
        overlap = np.minimum(bottom, bottom[one]) - np.maximum(top, top[one])
        smaller, larger = np.minimum(heights, heights[one]), np.maximum(heights, heights[one])
        gap = (left - right[one]) / larger
        fits = (centres > centres[one]) & (overlap > 0.4 * smaller) & (larger < 2.6 * smaller) & (gap < 3)
        fits &= ~(edgy | edgy[one]) | ((larger < 1.6 * smaller) & (gap < 1.6))
        cost = np.maximum(gap, 0) + 2.5 * (1 - overlap / larger)
        links += [(cost[other], one, other) for other in np.flatnonzero(fits).tolist()]
    following: dict[int, int] = {}
    followers = set()
    for _, one, other in sorted(links):
        if one not in following and other not in followers:
            following[one] = other
            followers.add(other)
    chains = [[first] for first in range(len(marks)) if first not in followers]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return [marks[chain].tolist() for chain in chains]


def _adopt(line: Line, boxes: NDArray[np.int32], free: Mask, eligible: Mask, tall: Mask) -> None:
    """Add the free marks that lie on the line: dots, dashes, the cap of a 5, the pieces of a broken stroke."""
    for _ in range(4):
        own = boxes[line.marks]
        own = own[own[:, 3] - own[:, 1] > 0.4 * line.height]
        reach = 1.1 * line.height
        nearby = (boxes[:, 2:] > own[:, :2].min(axis=0) - reach) & (boxes[:, :2] < own[:, 2:].max(axis=0) + reach)
        marks = np.flatnonzero(free & nearby.all(axis=1) & eligible)
        if not len(marks):
            return
        left, top, right, bottom = boxes[marks].T[:, :, None]  # against each of the line's own, as columns
        gap = np.maximum(left - own[:, 2], own[:, 0] - right) / line.height
        apart = np.maximum(top - own[:, 3], own[:, 1] - bottom) / line.height
        height, middle = (bottom - top) / line.height, (top + bottom) / 2
        beside = (gap < 1.1) & (middle > own[:, 1] - 0.1 * line.height) & (middle < own[:, 3] + 0.2 * line.height)
        stacked = (gap < 0.1) & (apart < 0.2) & (height < 0.35) & (right - left < 1.5 * line.height)
        if len(own) == 1 and own[0, 2] - own[0, 0] < 2 * line.height:  # a lone digit in two halves
            stacked |= (gap < 0) & (apart < 0.12)
        joins = marks[((beside & (height < 2)) | stacked).any(axis=1)]
        line.marks += joins.tolist()
        free[joins] = False
        if not tall[joins].any():
            return
