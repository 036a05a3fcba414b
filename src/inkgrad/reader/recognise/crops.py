"""Cutting out a box for the line network. Nothing is erased: rules, walls and neighbours stay."""

from math import cos, log2, sin

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.boxes import Box
from inkgrad.reader.pyramid import Pixels, Pyramid

Crop = NDArray[np.uint8]  # (LINE_HEIGHT, columns, 4): the ink in red, green and blue, and the box's columns

LINE_HEIGHT = 32
FRAME_WIDTH = 4  # the network gives one prediction for this many columns
BOX_HEIGHT = 25  # rows that the box fills
MARGIN = 16  # columns on each side of the box, which show whether the number goes on
_WIDEST = 4000
_WIDEST_STROKE = 14


def box_columns(box: Box, stretch: float = 1.0) -> int:
    return min(max(1, round(box.width / box.height * BOX_HEIGHT * stretch / FRAME_WIDTH)) * FRAME_WIDTH, _WIDEST)


def cut(pyramid: Pyramid, box: Box, light_ink: bool = False, stretch: float = 1.0) -> Crop:
    """The line network's input. `stretch` widens the writing."""
    return with_box_marked(ink_of(pyramid, box, light_ink, stretch)[0])


def with_box_marked(ink: Pixels) -> Crop:
    crop = np.asarray(cv2.cvtColor(ink, cv2.COLOR_RGB2RGBA), np.uint8)
    crop[:, :MARGIN, 3] = crop[:, -MARGIN:, 3] = 0
    return crop


def ink_of(pyramid: Pyramid, box: Box, light_ink: bool, stretch: float = 1.0, zoom: int = 1) -> tuple[Pixels, int]:
    """Return the box and its margins, level, as light ink on black, at `zoom` times the line network's size.

    With it comes how many grey levels the ink stood out by, before it was brought to full strength.
    """
    columns, margin = box_columns(box, stretch) * zoom, MARGIN * zoom
    level = max(0, int(log2(box.height / BOX_HEIGHT / zoom)))
    x, y, width, height, angle = box.scaled(0.5**level)
    across = height / BOX_HEIGHT / zoom
    # A narrow box is not stretched to fill its columns, which were rounded by a large share.
    along = max(width / columns, across / stretch) if columns > BOX_HEIGHT * zoom else across / stretch
    over = 2 if across > 1.15 else 1  # sampled twice as finely, so that a hairline is not missed
    size = (columns + 2 * margin) * over, LINE_HEIGHT * zoom * over
    steps = np.array([[cos(angle) * along, -sin(angle) * across], [sin(angle) * along, cos(angle) * across]]) / over
    warp = np.column_stack([steps, (x - 0.5, y - 0.5) - steps @ (np.array(size) - 1) / 2])
    source = pyramid[level]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    line = cv2.warpAffine(source, warp, size, flags=flags, borderMode=cv2.BORDER_REFLECT)
    if over > 1:
        line = cv2.resize(line, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if light_ink:
        line = cv2.bitwise_not(line)
    paper = cv2.blur(
        cv2.morphologyEx(line, cv2.MORPH_CLOSE, np.ones((_WIDEST_STROKE * zoom + 1,) * 2, np.uint8)), (5, 5)
    )
    ink = np.asarray(cv2.subtract(paper, line), np.uint8)

    corners = warp @ [[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]]
    if corners.min() < 0 or (corners.max(axis=1) > source.shape[1::-1]).any():  # there is no ink beyond the picture
        rows, places = np.arange(len(ink))[:, None], np.arange(ink.shape[1])
        for (step_x, step_y, start), side in zip(warp.tolist(), source.shape[1::-1], strict=True):
            ink[abs(step_x * over * places + (step_y * over * rows + start + 0.5 - side / 2)) > side / 2] = 0

    shades = np.sort(cv2.cvtColor(ink[4:-4, margin - 2 : 2 - margin], cv2.COLOR_RGB2GRAY), axis=None, kind="stable")
    grain = int(shades[int(0.3 * len(shades))])
    strength = int(shades[int(0.985 * len(shades))]) - grain
    gain = 240 / max(strength, 10)
    return np.asarray(cv2.addWeighted(ink, gain, ink, 0, -grain * gain), np.uint8), strength


def as_grey(crop: Crop) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(crop, cv2.COLOR_RGBA2GRAY), np.uint8)
