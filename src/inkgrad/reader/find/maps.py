"""What the finder is shown and what it answers: the contract between training and reading."""

from enum import IntEnum
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.pyramid import Pixels

CELL = 4  # the finder answers once for each square of this many pixels
PAPER_VALUE, UNIT = 128, 31  # in its input: bare paper, and the usual contrast of the neighbourhood
CHANNELS = 6
SMALLEST, USUAL, LARGEST = 8, 20, 48  # heights of the writing that it can name, in pixels
END_REACH = 1.0  # a cell says how far its line's ends are, up to this many heights


class Kind(IntEnum):
    """What a cell shows."""

    PAPER = 0  # or rules, clutter, or writing that is too large for this level
    NUMBER = 1
    WORD = 2  # any handwriting but a number
    PRINTED_NUMBER = 3
    PRINT = 4
    SMALL_HAND = 5  # too small to name at this level
    SMALL_PRINT = 6
    TURNED_ONCE = 7  # writing that lies a quarter turn anticlockwise from upright
    TURNED_TWICE = 8
    TURNED_THRICE = 9


# After a logit for each kind come a logit for light ink on dark, and the box that the cell belongs to:
# the way down to its middle in quarter heights, 2 log(height / USUAL), and the way to each end in half heights.
LIGHT = len(Kind)
SHAPE = slice(LIGHT + 1, LIGHT + 5)
OUTPUTS = SHAPE.stop

_FAINTEST = 4  # grey levels: below this, contrast is not brought up to full strength


def contrast(pixels: Pixels) -> NDArray[np.uint8]:
    """(height / 2, width / 2, CHANNELS): each RGB pixel against its surroundings, whatever the light.

    As in a JPEG, each 2 x 2 square has four channels of darkness and two of colour.
    """
    height, width = (-(-side // 4) * 4 for side in pixels.shape[:2])
    whole = cv2.copyMakeBorder(pixels, 0, height - len(pixels), 0, width - pixels.shape[1], cv2.BORDER_REPLICATE)
    half, quarter = (width // 2, height // 2), (width // 4, height // 4)

    def surroundings(values: Any) -> NDArray[np.float32]:
        small = cv2.resize(values, quarter, interpolation=cv2.INTER_AREA)
        for _ in range(2):
            small = cv2.blur(small, (5, 5), borderType=cv2.BORDER_REFLECT)
        return np.asarray(cv2.resize(small, half), np.float32)

    grey = np.asarray(cv2.cvtColor(whole, cv2.COLOR_RGB2GRAY))
    tones = cv2.cvtColor(cv2.resize(whole, half, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb)
    light, *hues = (np.asarray(plane, np.float32) for plane in cv2.split(tones))
    paper = surroundings(light)
    planes = [paper - grey[row::2, column::2] for row in range(2) for column in range(2)]
    gain = UNIT / (np.sqrt(np.abs(surroundings(sum(plane * plane for plane in planes) / np.float32(4)))) + _FAINTEST)
    planes += [2 * (surroundings(hue) - hue) for hue in hues]
    scaled = [cv2.add(_evened(plane * gain), PAPER_VALUE, dtype=cv2.CV_8U) for plane in planes]
    return np.asarray(cv2.merge(scaled), np.uint8)[: (len(pixels) + 1) // 2, : (pixels.shape[1] + 1) // 2]


def _evened(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """About the square root, in UNITs, so that a faint pen still shows beside a black rule."""
    return np.asarray(values / np.sqrt(np.abs(values) * np.float32(0.65 / UNIT) + np.float32(0.3)), np.float32)
