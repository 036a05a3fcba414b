"""Running the finder over a picture: coarse levels whole, and fine levels only where the writing is small."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil, log, log2
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.find.maps import CELL, CHANNELS, LIGHT, PAPER_VALUE, SHAPE, USUAL, Kind, contrast
from inkgrad.reader.networks import Network, usual_size
from inkgrad.reader.pyramid import Pyramid

Region = tuple[int, int, int, int]  # left, top, right and bottom, in a level's pixels

_WHOLE_PIXELS = 1_300_000  # levels up to this size are searched all over
_MOST_PIXELS = 16_000_000  # of one finer level
_LEAST_SIDE = 11  # of a level that can show a digit
_TIGHT_SIDE = 40  # a picture narrower than this is enlarged too
_CRAMPED = 12  # writing lower than this is looked at again, twice as large
_WORTH_A_LOOK = 0.3  # the chance of such writing in a cell
_ANY_DOUBT, _CHEAP_PIXELS = 0.02, 200_000
_BLOCK = 16  # the finder's input is made of squares of this many pixels
_CONTEXT = 3  # blocks round what is looked at
_SHARED_PIXELS = 100_000  # regions smaller than this go through the finder together


@dataclass
class Patch:
    """The finder's answer for a region of a level."""

    level: int
    region: Region
    chances: NDArray[np.float32]  # (kinds, rows, columns)
    outputs: NDArray[np.float32]  # (rows, columns, OUTPUTS), as the network gave them

    def too_small(self, printed: bool) -> NDArray[np.float32]:
        """Each cell's chance of writing that wants a finer level."""
        cramped = self.outputs[..., SHAPE.start + 1] < 2 * log(_CRAMPED / USUAL)
        small = self.chances[Kind.SMALL_HAND] + self.chances[Kind.NUMBER] * cramped
        return (
            small + self.chances[Kind.SMALL_PRINT] + self.chances[Kind.PRINTED_NUMBER] * cramped if printed else small
        )


def search(pyramid: Pyramid, finder: Network, printed: bool = False) -> list[Patch]:
    """Return patches from the coarsest level to the finest. `printed` looks closely at small print too."""
    shorter = min(pyramid.width, pyramid.height)
    level = max(0, ceil(log2(pyramid.width * pyramid.height / _WHOLE_PIXELS) / 2))
    level -= level == 0 and shorter < _TIGHT_SIDE
    levels = range(max(level, int(log2(shorter / _LEAST_SIDE))), level - 1, -1)
    patches = _look(pyramid, finder, [(one, region) for one in levels for region in _not_bare(pyramid, one)])
    while level > -1:
        finest = [patch for patch in patches if patch.level == level]
        # From afar, handwriting may pass for print or for paper. While nothing has been found, any doubt gets a look.
        is_empty = cells_of(patches, Kind.NUMBER, Kind.WORD) < 1
        regions = _finer_regions(pyramid, finest, True, _ANY_DOUBT, _CHEAP_PIXELS) if is_empty else []
        regions = regions or _finer_regions(pyramid, finest, printed, _WORTH_A_LOOK, _MOST_PIXELS)
        level -= 1
        patches += _look(pyramid, finder, [(level, region) for region in regions])
    return patches


def cells_of(patches: Sequence[Patch], *kinds: Kind) -> float:
    """How many cells show these kinds. Squaring keeps a faint haze over bare paper from adding up."""
    return sum(float(np.square(patch.chances[list(kinds)].sum(axis=0)).sum()) for patch in patches)


def _not_bare(pyramid: Pyramid, level: int) -> list[Region]:
    """The whole level, less any margins of one flat shade, such as a drawing has."""
    width, height = pyramid.size(level)
    if width * height < _SHARED_PIXELS / 4 or level < 0:
        return [(0, 0, width, height)]
    green = np.asarray(cv2.extractChannel(pyramid[level], 1))
    left, top, wide, tall = cv2.boundingRect((green != green[0, 0]).view(np.uint8))
    margin = _CONTEXT * _BLOCK
    corner = (max(0, side - margin) // _BLOCK * _BLOCK for side in (left, top))
    return [(next(corner), next(corner), min(left + wide + margin, width), min(top + tall + margin, height))] * (
        wide > 0
    )


def _finer_regions(
    pyramid: Pyramid, patches: Sequence[Patch], printed: bool, least: float, most_pixels: int
) -> list[Region]:
    """Rectangles of the next level, none overlapping, that hold all the writing that was too small on this one.

    There are none if they would hold more than `most_pixels`.
    """
    if not patches:
        return []
    width, height = pyramid.size(patches[0].level - 1)
    wanted: Any = np.zeros((ceil(height / _BLOCK) + 1, ceil(width / _BLOCK) + 1), np.uint8)
    for patch in patches:
        rows, columns = np.nonzero(patch.too_small(printed) > least)
        wanted[(patch.region[1] + rows * CELL) * 2 // _BLOCK, (patch.region[0] + columns * CELL) * 2 // _BLOCK] = 1
    if not wanted.any():
        return []
    wanted = cv2.dilate(wanted, np.ones((2 * _CONTEXT - 1, 2 * _CONTEXT + 1), np.uint8))
    while True:
        rectangles = cv2.connectedComponentsWithStats(wanted, connectivity=4)[2][1:].tolist()
        if all(wide * tall == area for _, _, wide, tall, area in rectangles):
            break
        for left, top, wide, tall, _ in rectangles:
            wanted[top : top + tall, left : left + wide] = 1
    if wanted.sum() * _BLOCK**2 > most_pixels:
        return []
    return [
        (left * _BLOCK, top * _BLOCK, min((left + wide) * _BLOCK, width), min((top + tall) * _BLOCK, height))
        for left, top, wide, tall, _ in rectangles
    ]


def _look(pyramid: Pyramid, finder: Network, wanted: Sequence[tuple[int, Region]]) -> list[Patch]:
    inputs = [contrast(pyramid.region(level, *region)) for level, region in wanted]
    patches = []
    for (level, region), outputs in zip(wanted, _answers(finder, inputs), strict=True):
        chances = np.moveaxis(outputs[..., :LIGHT], 2, 0).copy()
        chances -= chances.max(axis=0)
        np.exp(chances, out=chances)
        patches.append(Patch(level, region, chances / chances.sum(axis=0), outputs))
    return patches


def _answers(finder: Network, inputs: Sequence[NDArray[np.uint8]]) -> Iterator[NDArray[np.float32]]:
    """The finder's outputs for each input. Small ones lie side by side, a block apart, and take one call."""
    block, cell = _BLOCK // 2, CELL // 2  # the inputs are at half size
    groups: list[list[NDArray[np.uint8]]] = []
    for x in inputs:
        if groups and sum(one.size for one in (*groups[-1], x)) // CHANNELS * 4 < _SHARED_PIXELS:
            groups[-1].append(x)
        else:
            groups.append([x])
    for group in groups:
        sides = np.array([[-(-side // block) * block for side in x.shape[:2]] for x in group])
        padded = sides + block
        axis = int(padded[:, 1].sum() * padded[:, 0].max() < padded[:, 0].sum() * padded[:, 1].max())
        corners = np.zeros_like(sides)
        corners[:, axis] = np.cumsum(padded[:, axis]) - padded[:, axis]
        canvas = np.full(
            (*(usual_size(int(side), block) for side in (corners + sides).max(axis=0)), CHANNELS), PAPER_VALUE, np.uint8
        )
        for x, (top, left) in zip(group, corners, strict=True):
            canvas[top : top + len(x), left : left + x.shape[1]] = x
        outputs = finder(canvas)
        for x, (top, left) in zip(group, corners // cell, strict=True):
            yield outputs[top : top + ceil(len(x) / cell), left : left + ceil(x.shape[1] / cell)]
