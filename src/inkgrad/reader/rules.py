"""Printed lines: ruled and squared paper, underlines, boxes, tables and the edges of a page.

Digits have straight strokes too. What gives a rule away is its length beside the writing's height, or
that it is held at both ends by other rules.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.strokes import Mask, Shades, components, quantile, stroke_width, usual_height


@dataclass(eq=False)
class Rule:
    """A thin, nearly straight run of ink. An upright one is described with x and y exchanged."""

    upright: bool
    start: int
    middle: NDArray[np.float64]  # its y at each x from `start` on
    thickness: float

    @property
    def length(self) -> int:
        return len(self.middle)

    @property
    def end(self) -> int:
        return self.start + self.length

    @property
    def slope(self) -> float:
        return float(self.middle[-1] - self.middle[0]) / self.length

    def at(self, position: float) -> float:
        return float(self.middle[min(max(int(position) - self.start, 0), self.length - 1)])


def find_rules(mask: Mask) -> tuple[list[Rule], list[Rule]]:
    """Return the level rules and the upright rules in a mask of ink."""
    stroke = stroke_width(mask)
    level = _straight_runs(mask.view(np.uint8), stroke, upright=False)
    upright = _straight_runs(cv2.transpose(mask.view(np.uint8)), stroke, upright=True)
    if not level and not upright:
        return [], []
    page = _Page(mask, stroke)
    rules = page.boxes(level, upright)
    rules += page.long_level([run for run in level if run not in rules], rules)
    for _ in range(2):  # the longest first: a page's edge, then a table's columns
        found = page.long_upright([run for run in upright if run not in rules], rules)
        if not found:
            break
        rules += found
    return [rule for rule in rules if not rule.upright], [rule for rule in rules if rule.upright]


def erase(shades: Shades, rules: list[Rule]) -> Shades:
    """Take rules out, and keep each stroke that crosses one or is darker than it."""
    shades = shades.copy() if rules else shades
    for rule in rules:
        sheet = shades.T if rule.upright else shades
        reach = int(rule.thickness / 2 + 2)
        x = np.arange(rule.start, rule.end)
        y = np.rint(rule.middle).astype(np.intp) + np.arange(-reach - 1, reach + 2)[:, None]
        inside = (y >= 0) & (y < len(sheet))
        y = y.clip(0, len(sheet) - 1)
        band = sheet[y, x] * inside  # (rows across the rule, its length)
        # A slanted stroke comes out on the far side a little to the left or right.
        above, below = cv2.dilate(band[[0, -1]], np.ones((1, 2 * (reach // 2) + 1), np.uint8))
        own_shade = quantile(band.max(axis=0), 0.5)
        darker = np.where(band > 1.5 * own_shade, band, 0)
        kept = np.minimum(band, np.maximum(darker, np.minimum(above, below)))
        sheet[y[1:-1], x] = kept[1:-1]
    return shades


def _straight_runs(mask: NDArray[Any], stroke: float, upright: bool) -> list[Rule]:
    """Runs along x. Thickening the mask first lets a tilted line through the opening."""
    shortest = int(max(11, min(4 * stroke, mask.shape[1] / 3))) | 1
    thick = cv2.dilate(mask, np.ones((3, 1), np.uint8))
    flat = cv2.morphologyEx(thick, cv2.MORPH_OPEN, np.ones((1, shortest), np.uint8), borderValue=0)
    labels, boxes, _ = components(flat.view(np.bool_))
    runs = []
    for index in np.flatnonzero(boxes[:, 2] - boxes[:, 0] >= 1.5 * shortest).tolist():
        left, top, right, bottom = boxes[index].tolist()
        own = labels[top:bottom, left:right] == index + 1
        depth = own.sum(axis=0)
        usual = quantile(depth, 1 / 3)
        if right - left < 9 * (usual - 2) and right - left < mask.shape[1] - 2:
            continue
        # Fit only where nothing else touches the line. Paper curls, so a long line may bend a little.
        y = np.arange(top, bottom) @ own / depth
        powers = _powers(len(y))
        fitted = depth <= 1.3 * usual + 1
        for _ in range(2):
            chosen = powers.T * fitted
            middle = powers @ cv2.solve(chosen @ powers, chosen @ y[:, None], flags=cv2.DECOMP_SVD)[1][:, 0]
            fitted &= np.abs(middle - y) <= 1 + 0.004 * len(y)
            if np.count_nonzero(fitted) < 0.4 * len(y):
                break
        else:
            bow = np.abs(middle - np.linspace(middle[0], middle[-1], len(y))).max() if powers.shape[1] > 2 else 0
            if bow < 0.03 * len(y) and abs(middle[-1] - middle[0]) < 0.35 * len(y):
                runs.append(Rule(upright, int(left), middle, max(1, quantile(depth[fitted], 0.8) - 2)))
    return runs


@lru_cache(256)
def _powers(length: int) -> NDArray[Any]:
    return np.vander(np.linspace(-1, 1, length), 4 if length > 200 else 2)


class _Page:
    """A mask of ink, and the three tests that tell its rules from its digits' strokes."""

    def __init__(self, mask: Mask, stroke: float) -> None:
        self.mask, self.stroke = mask, stroke

    def boxes(self, level: list[Rule], upright: list[Rule]) -> list[Rule]:
        """The sides of boxes and tables that are taller than the writing."""
        held = _held_at_both_ends(level, upright, len(self.mask))
        if not held:
            return []
        writing = self._writing_height(held)
        level, upright = [run for run in held if not run.upright], [run for run in held if run.upright]
        if not writing and len(held) <= 5 and level[0].length < 0.8 * upright[0].length:
            return []  # a square-cornered 0 or 8
        return _held_at_both_ends(
            level, [run for run in upright if run.length > max(1.15 * writing, 10 * run.thickness)], len(self.mask)
        )

    def long_level(self, runs: list[Rule], known: list[Rule]) -> list[Rule]:
        """Ruled lines and underlines: they cross the picture, or are far longer than what touches them is tall."""
        if not runs:
            return []
        height, width = self.mask.shape
        labels, boxes, _ = components(self.mask)
        heights = {run: int(np.ptp(boxes[_mark_under(run, labels), 1::2])) for run in runs}
        across = [run for run in runs if _edge_to_edge(run, width)]
        if len(across) < 3 and width < 1.5 * height:  # unless they are the bars of a tightly cropped digit
            across = [run for run in across if heights[run] < 0.88 * height]
        ruled = [run for run in runs if run.length > 0.5 * width]
        if len(ruled) >= 4 and np.ptp([run.slope for run in ruled]) < 0.2 and width > 40 * self.stroke:
            across = ruled
        flat = [run for run in runs if run not in across and run.length > 2.3 * heights[run]]
        writing = self._writing_height(known + across + flat) if flat else 0
        return across + [run for run in flat if run.length > max(2 * writing, 16 * run.thickness)]

    def long_upright(self, runs: list[Rule], known: list[Rule]) -> list[Rule]:
        """Margins, borders and column lines: they dwarf the writing beside them."""
        height, width = self.mask.shape
        longest = max((run.length for run in runs), default=0)
        runs = [run for run in runs if run.length > 0.6 * longest]
        if not runs:
            return []
        across = [run for run in runs if _edge_to_edge(run, height)]
        writing = self._writing_height(known + runs, apart_from=[run for run in runs if run not in across])
        level = [rule for rule in known if not rule.upright]
        tilt = float(np.median([rule.slope for rule in level])) if level else 0
        found = []
        for run in runs:
            square = abs(run.slope + tilt) < 0.04
            at_side = abs(2 * run.at(height / 2) / width - 1) > 0.8 and width > 0.4 * height
            if run in across and not writing:
                least = 0 if at_side or len(across) > 2 or len(level) > 2 else 150 * run.thickness
            elif run in across:
                least = max((1.7 if square else 3) * writing, 0 if at_side else 16 * run.thickness)
            elif square and (run.start <= 1 or run.end >= height - 1) and any(_meet(rule, run) for rule in level):
                least = max(1.5 * writing, 18 * run.thickness)  # a cell whose other corner is out of view
            else:
                least = max(3 * writing, 22 * run.thickness) if writing else np.inf
            if run.length > least:
                found.append(run)
        return found

    def _writing_height(self, without: list[Rule], apart_from: Sequence[Rule] = ()) -> float:
        """The height of the taller marks once some runs are gone, or 0 if little is left.

        What touches a run in `apart_from` may be the rest of the same digit, so it does not count.
        """
        rest = erase(self.mask.astype(np.float32), [run for run in without if run not in apart_from]) > 0.5
        labels, boxes, areas = components(rest)
        heights = boxes[:, 3] - boxes[:, 1]
        counts = heights > max(2.5 * self.stroke, 6, 0.01 * len(rest))
        if counts.any():
            counts[[_mark_under(run, labels) for run in apart_from]] = False
        tall = np.flatnonzero(counts)
        if areas[tall].sum() < max((0.15 * run.length * run.thickness for run in apart_from), default=1):
            return 0
        return usual_height(heights[tall], areas[tall])


def _mark_under(run: Rule, labels: NDArray[np.int32]) -> int:
    sheet = labels.T if run.upright else labels
    under = sheet[np.rint(run.middle).astype(np.intp).clip(0, len(sheet) - 1), np.arange(run.start, run.end)]
    return int(np.bincount(under, minlength=2)[1:].argmax())


def _held_at_both_ends(level: list[Rule], upright: list[Rule], height: int) -> list[Rule]:
    """The runs that form boxes: each meets two others at a right angle, and so does each of those."""
    if len(level) < 2 or len(upright) < 2:
        return []
    # All pairs at once, with each run taken as a straight line: y = offset + slope * x.
    (start, end, offset, slope), (v_start, v_end, v_offset, v_slope) = (
        np.array([(run.start, run.end, run.middle[0] - run.slope * run.start, run.slope) for run in side]).T
        for side in (level, upright)
    )
    start, end, offset, slope = start[:, None], end[:, None], offset[:, None], slope[:, None]
    x = (v_offset + v_slope * offset) / (1 - v_slope * slope)
    y = offset + slope * x
    corners = (x > start - 5) & (x < end + 5) & (y > v_start - 5) & (y < v_end + 5) & (abs(slope + v_slope) < 0.1)
    # A box's side stops at its corners; the stem of a 4 runs on past its bar.
    slack = 6 + 0.08 * (v_end - v_start)
    stops = [
        (corners & (abs(y - tip) < slack)).any(axis=0) | (abs(tip - edge) < 2)
        for tip, edge in ((v_start, 0), (v_end, height))
    ]
    corners &= (stops[0] & stops[1]) | (corners.sum(axis=0) > 2)
    count = -1
    while count != (count := corners.sum()):
        corners &= (corners.sum(axis=1, keepdims=True) >= 2) & (corners.sum(axis=0) >= 2)
    held = np.r_[corners.any(axis=1), corners.any(axis=0)]
    return [run for run, is_held in zip(level + upright, held, strict=True) if is_held]


def _meet(level: Rule, upright: Rule) -> bool:
    x = upright.at(level.at(upright.middle[0]))
    return level.start - 5 < x < level.end + 5 and upright.start - 5 < level.at(x) < upright.end + 5


def _edge_to_edge(run: Rule, size: int) -> bool:
    return run.start <= 1 and run.end >= size - 1
