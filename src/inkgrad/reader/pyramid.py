"""A picture at sizes that halve."""

from math import ceil
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.data.pictures import Picture

Pixels = NDArray[np.uint8]  # (height, width, 3) RGB, or (height, width) grey

WORKING_SIZE = 2000  # a decoder may shrink a picture to this longer side


def pixels_of(picture: Picture) -> Pixels:
    return picture.grey if picture.colour is None else picture.colour


class Pyramid:
    """Level 0 is the picture in RGB, and level 1 is half as wide. Each is made when first wanted."""

    def __init__(self, pixels: Pixels) -> None:
        self.height, self.width = pixels.shape[:2]
        colour = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
        self._levels: dict[int, Pixels] = {0: np.ascontiguousarray(colour, np.uint8)}

    def __getitem__(self, level: int) -> Pixels:
        if level not in self._levels:
            finer: Any = self[level - 1]
            odd_row, odd_column = len(finer) % 2, finer.shape[1] % 2
            if odd_row or odd_column:  # made even first, so that the scale is exact
                finer = cv2.copyMakeBorder(finer, 0, odd_row, 0, odd_column, cv2.BORDER_REPLICATE)
            half = cv2.resize(finer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            self._levels[level] = np.asarray(half, np.uint8)
        return self._levels[level]

    def size(self, level: int) -> tuple[int, int]:
        """A level's (width, height)."""
        return ceil(self.width / 2**level), ceil(self.height / 2**level)

    def region(self, level: int, left: int, top: int, right: int, bottom: int) -> Pixels:
        """Part of a level. Level -1, which is twice as wide as the picture, is made only in such parts."""
        if level >= 0:
            return self[level][top:bottom, left:right]
        part = self[0][top // 2 : bottom // 2, left // 2 : right // 2]
        return np.asarray(cv2.resize(part, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), np.uint8)
