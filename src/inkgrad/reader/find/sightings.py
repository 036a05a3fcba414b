"""From the finder's cells to boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.boxes import Box, shared_areas
from inkgrad.reader.find.maps import CELL, LIGHT, SHAPE, SMALLEST, USUAL, Kind
from inkgrad.reader.find.patches import Patch
from inkgrad.reader.pyramid import Pyramid

KINDS = {"number": Kind.NUMBER, "word": Kind.WORD, "printed number": Kind.PRINTED_NUMBER, "print": Kind.PRINT}
_SAME_END = 0.35  # boxes whose ends are this close, in heights, hold the same characters
_SAME_AREA = 0.55
_THUMBNAIL, _PLAIN, _LONGEST_INK = 128, 20, 12  # pixels, grey levels and heights


@dataclass
class Sighting:
    """A run of cells of one kind. `box` is in the picture's pixels, and `size` is its height where it was seen."""

    box: Box
    kind: str
    chance: float
    light_ink: bool
    size: float
    levels: int = 1  # how many saw the same box

    @property
    def weight(self) -> float:
        """Its say among sightings of one thing: the finder is at its best on writing of the usual size."""
        return self.chance**2 * min(self.size / USUAL, 1.5 * USUAL / self.size, 1) ** 2


def sightings_in(patch: Patch, kind: str, least: float = 0.4, along_with: str | None = None) -> list[Sighting]:
    """Each run of cells whose chance of the kind, or of the two kinds together, is at least `least`."""
    own = patch.chances[KINDS[kind]]
    chances = own + patch.chances[KINDS[along_with]] if along_with else own
    mask = chances > least
    if not mask.any():
        return []
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    rows, columns = np.nonzero(mask)
    run, first, wide = labels[rows, columns] - 1, stats[1:, 0], stats[1:, 2]
    cells, weight = patch.outputs[rows, columns], chances[rows, columns] ** 2

    def mean(values: NDArray[np.floating], among: NDArray[np.bool_] | bool = True) -> NDArray[np.float64]:
        return np.bincount(run, weight * among * values, count - 1) / np.bincount(run, weight * among, count - 1)

    down, log_height, to_start, to_end = cells[:, SHAPE].T
    height = USUAL * np.exp(np.clip(mean(log_height) / 2, -2, 2))
    x, y = (columns + 0.5) * CELL, (rows + 0.5) * CELL + down * height[run] / 4
    start = mean(x - to_start * height[run] / 2, columns <= first[run] + 1)
    end = mean(x + to_end * height[run] / 2, columns >= (first + wide)[run] - 2)
    middle_x, middle_y = mean(x), mean(y)
    dx, dy = x - middle_x[run], y - middle_y[run]
    slope = mean(dx * dy) / (mean(dx * dx) + 0.03 * height**2)  # a short run is held level
    centre = (start + end) / 2
    width = np.maximum(end - start, 0.15 * height) * np.hypot(1, slope)
    boxes = np.column_stack(
        [centre + patch.region[0], middle_y + slope * (centre - middle_x) + patch.region[1], width, height]
    )
    found = boxes * 2.0**patch.level, np.arctan(slope), mean(own[rows, columns]), mean(cells[:, LIGHT]) > 0, height
    return [
        Sighting(Box(x, y, width, height, angle), kind, chance, light, size)
        for (x, y, width, height), angle, chance, light, size in zip(*(one.tolist() for one in found), strict=True)
    ]


def merged(sightings: Sequence[Sighting]) -> list[Sighting]:
    """One sighting for each set that agree on a box, the weightiest first."""
    ordered = sorted(sightings, key=lambda one: -one.weight)
    boxes = np.array([one.box for one in ordered], np.float32).reshape(-1, 5)
    weights, taken, result = np.array([one.weight for one in ordered]) + 1e-9, np.zeros(len(ordered), bool), []
    x, y, width, height = boxes.T[:4]
    for index, one in enumerate(ordered):
        if taken[index]:
            continue
        box = one.box
        ends = abs(x - box.x) + abs(width - box.width) / 2 < _SAME_END * box.height
        same = np.flatnonzero(ends & (abs(y - box.y) + abs(height - box.height) / 2 < _SAME_END * box.height) & ~taken)
        taken[same] = True
        levels = len({round(np.log2(ordered[other].box.height / ordered[other].size)) for other in same})
        average = Box(*(weights[same] @ boxes[same] / weights[same].sum()).tolist())
        result.append(Sighting(average, one.kind, one.chance, one.light_ink, one.size, levels))
    return result


def clearest(patches: Sequence[Patch], kinds: Sequence[str] = tuple(KINDS)) -> list[Sighting]:
    """The finder's own view of a picture: its best sighting of each thing."""
    found = merged([one for patch in patches for kind in kinds for one in sightings_in(patch, kind)])
    found.sort(key=lambda one: -one.weight * (one.box.width / one.box.height + 1) ** 0.3)  # a whole before its parts
    boxes = np.array([one.box for one in found], np.float32).reshape(-1, 5)
    beaten, kept = np.zeros(len(found), bool), []
    for index, one in enumerate(found):
        if not beaten[index]:
            kept.append(one)
            own = boxes[index : index + 1]
            beaten |= np.maximum(shared_areas(boxes, own)[:, 0], shared_areas(own, boxes)[0]) > _SAME_AREA
    return kept


def all_the_ink(pyramid: Pyramid) -> list[Sighting]:
    """One box round all that stands out from a plain background, as in a drawing. No level has seen it."""
    level = max(0, int(np.log2(max(pyramid.width, pyramid.height) / _THUMBNAIL)))
    grey = np.asarray(cv2.cvtColor(pyramid[level], cv2.COLOR_RGB2GRAY), np.int16)
    darkness = int(np.median(grey[::2, ::2])) - grey
    light_ink = bool(-darkness.min() > darkness.max())
    ink = -darkness if light_ink else darkness
    left, top, wide, tall = cv2.boundingRect((ink > max(0.4 * ink.max(), _PLAIN)).view(np.uint8))
    is_border = left == 0 or left + wide == grey.shape[1]
    if is_border or tall < SMALLEST or np.mean(abs(darkness) > _PLAIN / 2) > 0.4 or wide > _LONGEST_INK * tall:
        return []
    return [
        Sighting(Box.from_bounds(left, top, left + wide, top + tall).scaled(2**level), "number", 0, light_ink, tall, 0)
    ]


def chances_along(
    patches: Sequence[Patch], points: NDArray[np.float64], levels: NDArray[np.intp]
) -> NDArray[np.float32]:
    """(..., kinds): the chances at each (x, y) of the picture on its level, or NaN where the finder did not look."""
    found = np.full((*points.shape[:-1], len(Kind)), np.nan, np.float32)
    for patch in patches:
        column, row = np.moveaxis((points / 2.0**patch.level - patch.region[:2]) // CELL, -1, 0).astype(np.intp)
        _, rows, columns = patch.chances.shape
        inside = (levels == patch.level) & (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        found[inside] = patch.chances[:, row[inside], column[inside]].T
    return found
