"""What shows past the paper's edge: a scanner's black border, a sliver of desk, the wall of a cropped cell."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.data.pictures import Grey
from inkgrad.reader.strokes import Mask, Shades, components, quantile, usual_height

_LONGEST = 640  # borders are looked for in a copy of at most this size


@dataclass
class _Band:
    """Something dark along one side. `turns` of np.rot90 bring that side to the top."""

    turns: int
    start: int
    depths: NDArray[np.intp]  # how far in it reaches, at each place along the side

    def paint(self, mask: Mask) -> None:
        side = np.rot90(mask, self.turns)[: self.depths.max(), self.start : self.start + len(self.depths)]
        side |= np.arange(len(side))[:, None] < self.depths


def find_borders(grey: Grey, shades: Shades) -> Mask | None:
    """Where dark bands hug the picture's sides for longer than the writing is tall, or None.

    The straight strokes of a tightly cropped digit hug the sides too, but they are as tall as it is.
    """
    step = -(-max(grey.shape) // _LONGEST) if min(grey.shape) > _LONGEST / 8 else 1
    small = np.asarray(cv2.erode(grey, np.ones((step, step), np.uint8)), np.uint8)[step // 2 :: step, step // 2 :: step]
    bands = [band for turns in range(4) for band in _bands(small, turns)]
    if not bands:
        return None
    height, width = small.shape

    def covered(bands: list[_Band]) -> Mask:
        mask = np.zeros(small.shape, bool)
        for band in bands:
            band.paint(mask)
        return cv2.resize(mask.view(np.uint8), grey.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0

    inside = shades * ~covered(bands)
    darkest = float(cv2.blur(inside, (2, 2)).max())
    writing, extent = (size / step for size in _heights(inside > max(0.35 * darkest, 15)))
    if not writing and width < 0.45 * height:
        return None  # a tightly cropped 1

    def is_border(band: _Band) -> bool:
        length = len(band.depths)
        if band.turns % 2:
            return length > (min(1.3 * writing, 0.95 * height) if extent < 0.87 * height else 2.2 * writing)
        if writing < 0.5 * height:
            return length > 2 * writing
        # Digits may stand on it, and the network reads through a rule, so only a black one has to go.
        return length > 0.95 * width and extent < 0.87 * height and quantile(shades[covered([band])], 0.7) > darkest

    bands = list(filter(is_border, bands))
    return covered(bands) if bands else None


def _bands(grey: Grey, turns: int) -> Iterator[_Band]:
    side = np.rot90(grey, turns)
    deepest, length = len(side) // 5, side.shape[1]
    if deepest < 3:
        return
    side = np.ascontiguousarray(side[: deepest + 3])
    along = 1 + 2 * min(length // 24, 7)
    # Averaging along the side fades strokes that run off the picture, and evens out a desk's grain.
    even = cv2.blur(side, (along, 1))
    if (even[:2].min(axis=0) >= 0.8 * even.max(axis=0) - 4).all():
        return
    paper = np.sort(even, axis=0)[int(0.9 * len(even))]
    dark = (even < 0.8 * paper - 4) & (cv2.blur(side, (3, 1)) < 0.9 * paper)
    dark[:2] |= dark[1:3] & (np.arange(2) < len(side) // 20)[:, None]
    depths = np.argmin(cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, along), np.uint8)), axis=0)
    ends = np.flatnonzero(np.diff(depths > 0, prepend=False, append=False))
    for start, end in ends.reshape(-1, 2).tolist():
        usual = int(quantile(depths[start:end], 0.5))
        if end - start < max(12, 4 * usual) or (usual > 12 and _is_shadow(side[:, start:end], usual)):
            continue
        reach = cv2.medianBlur(depths[None, start:end].astype(np.uint8), 4 * along + 1)[0].astype(np.intp)
        before, after = min(along, start), min(along, length - end)
        yield _Band(turns, start - before, np.pad(reach + 1 + deepest // 30, (before, after), "edge"))


def _is_shadow(side: Grey, depth: int) -> bool:
    """Shaded paper may have writing on it. Unlike a desk, it is no rougher than the lit paper beside it."""
    rough = cv2.morphologyEx(side, cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8))
    return quantile(rough[:depth], 0.6) <= 1.3 * quantile(rough[depth:], 0.6) + 1


def _heights(mask: Mask) -> tuple[float, float]:
    """How tall the usual mark is, and how many rows hold ink."""
    _, boxes, areas = components(mask)
    heights = boxes[:, 3] - boxes[:, 1]
    tall = heights > 4
    return usual_height(heights[tall], areas[tall]) if tall.any() else 0, float(mask.any(axis=1).sum())
