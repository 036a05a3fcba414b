"""Cutting a line out of the page, level and alone, and sizing it for the network."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.data.pictures import Grey
from inkgrad.reader.alphabet import FRAME_WIDTH, LINE_HEIGHT
from inkgrad.reader.ink import Ink
from inkgrad.reader.layout import Layout, Line
from inkgrad.reader.strokes import Mask, Shades, quantile

# Each view: the writing's height in the network's pixels, a stretch along the line, and whether rules stay in.
View = tuple[int, float, bool]
VIEWS: tuple[View, ...] = ((26, 1.0, True), (28, 1.1, False), (26, 0.9, True))
MARGIN = 3 * FRAME_WIDTH
_WIDEST_VIEW = 12_000
_LEAN = 0.15
_DOTTED = 150  # paper with more stray marks than this is dotted or speckled


@dataclass
class Strip:
    """A straightened line. The writing fills `height` rows in the middle; (x, y) is each pixel's source."""

    shades: Shades
    ruled: Shades
    mask: Mask  # the line's own marks
    height: float
    tilt: float
    x: NDArray[np.float32]
    y: NDArray[np.float32]
    walls: list[float]  # columns where an upright rule crosses
    doubtful: bool
    pieces: list[tuple[float, Grey | str]] | None = None  # its characters, once a classifier has cut them out

    def view(self, tall: int, stretch: float, ruled: bool) -> tuple[Grey, float]:
        """Return the network's input, and how many of its columns one column of the strip became."""
        rows, columns = self.mask.shape
        zoom = tall / self.height
        size = min(max(1, round(columns * zoom * stretch)), _WIDEST_VIEW), round(rows * zoom)
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        line = cv2.resize(self.ruled if ruled else self.shades, size, interpolation=method)
        # Shrinking fades a hairline, so the contrast is set afterwards, by the line's own strokes.
        strokes = line[cv2.resize(self.mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0]
        firm = max(quantile(strokes, 0.9) if len(strokes) else float(line.max()), 1e-3)
        view = np.zeros((LINE_HEIGHT, -(-size[0] // FRAME_WIDTH) * FRAME_WIDTH + 2 * MARGIN), np.uint8)
        spare = (size[1] - LINE_HEIGHT) // 2
        line = line[max(spare, 0) :][:LINE_HEIGHT]
        view[max(-spare, 0) :][: len(line), MARGIN : MARGIN + size[0]] = np.minimum(line * (255 / firm), 255)
        return view, size[0] / columns

    def upright_strokes(self) -> NDArray[np.intp]:
        """Columns with a ruler-straight stroke that stays inside the picture and is not far taller than the rest."""
        upright = self.mask.sum(axis=0) > 0.75 * self.height
        if upright.any():
            rest = self.mask[:, ~cv2.dilate(upright[None].view(np.uint8), np.ones((1, 9), np.uint8))[0].view(bool)]
            upright &= ~(self.mask & (self.y < 1)).any(axis=0) & (rest.any(axis=1).sum() > 0.65 * self.height)
        return np.flatnonzero(upright)

    def leaning(self) -> "Strip":
        """A copy in italics, good only for its views."""
        lean = np.array([[1, -_LEAN, _LEAN * len(self.mask) / 2], [0, 1, 0]])
        shades, ruled, mask = (
            np.asarray(cv2.warpAffine(sheet.astype(np.float32), lean, sheet.shape[::-1]), np.float32)
            for sheet in (self.shades, self.ruled, self.mask)
        )
        return replace(self, shades=shades, ruled=ruled, mask=mask > 0.5)

    def shrunk(self, height: int) -> "Strip":
        """A copy that is small enough to keep by the thousand, and good only for its views."""
        zoom = min(1, height / self.height)
        shades, ruled, mask = (
            np.asarray(
                cv2.resize(sheet.astype(np.float32), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.float32
            )
            for sheet in (self.shades, self.ruled, self.mask)
        )
        nowhere = np.zeros((0, 0), np.float32)
        return replace(
            self, shades=shades, ruled=ruled, mask=mask > 0.1, height=zoom * self.height, x=nowhere, y=nowhere
        )

    def box(self, start: int, end: int) -> tuple[float, float, float, float]:
        """The (left, top, right, bottom) on the page of the ink between two columns."""
        own = self.mask[:, start:end] if self.mask[:, start:end].any() else slice(None)
        x, y = self.x[:, start:end][own], self.y[:, start:end][own]
        return float(x.min()), float(y.min()), float(x.max()) + 1, float(y.max()) + 1


def cut_strips(ink: Ink, layout: Layout) -> list[Strip]:
    owner = np.full(len(layout.boxes) + 1, -1, np.int32)  # by label
    for number, line in enumerate(layout.lines):
        owner[np.add(line.marks, 1)] = number
    if np.count_nonzero(stray := owner[1:] < 0) > _DOTTED:  # then a faint dot on a line is not a decimal point
        owner[1:][stray] = len(layout.lines)
    return [_cut(ink, layout, line, owner, number) for number, line in enumerate(layout.lines) if line.height]


def _cut(ink: Ink, layout: Layout, line: Line, owner: NDArray[np.int32], number: int) -> Strip:
    boxes = layout.boxes[line.marks]
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    # Dots and specks do not set the line's height, but a long flat stroke is part of a digit.
    shaping = np.zeros(len(owner), bool)
    shaping[np.add(line.marks, 1)] = (boxes[:, 2:] - boxes[:, :2]).max(axis=1) > 0.35 * line.height
    rows, columns = np.nonzero(shaping[layout.labels[top:bottom, left:right]])
    step = 1 + len(rows) // 4000
    x, y = columns[::step] + left, rows[::step] + top

    angle = _tilt(x, y, line.height)
    cos, sin = np.cos(angle), np.sin(angle)
    along, across = x * cos + y * sin, y * cos - x * sin
    reach = 0.6 * line.height
    corners = boxes[:, [0, 2]] * cos + boxes[:, [1, 3]].mean(axis=1, keepdims=True) * sin
    positions = np.arange(int(corners.min() - reach), corners.max() + reach)
    middle = _wander(along, across, positions, line.height)
    across = across - np.interp(along, positions, middle)
    height = float(np.ptp(across)) + 1
    margin = round(0.2 * height)
    offsets = np.arange(-margin, round(height) + margin)[:, None] + across.min() + middle
    from_x = (positions * cos - offsets * sin).astype(np.float32)
    from_y = (positions * sin + offsets * cos).astype(np.float32)

    labels = cv2.remap(layout.labels.view(np.float32), from_x, from_y, cv2.INTER_NEAREST).view(np.int32)
    owners = owner[labels]
    foreign = cv2.dilate(((owners >= 0) & (owners != number)).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    keep = ~foreign | (owners == number)
    shades = cv2.remap(ink.shades, from_x, from_y, cv2.INTER_LINEAR) * keep
    ruled = cv2.remap(ink.ruled, from_x, from_y, cv2.INTER_LINEAR) * keep
    centre = (top + bottom) / 2
    walls = [
        (rule.at(centre) * cos + centre * sin) - positions[0]
        for rule in ink.uprights
        if rule.start < centre < rule.end and left < rule.at(centre) < right
    ]
    return Strip(shades, ruled, owners == number, height, float(np.tan(angle)), from_x, from_y, walls, line.doubtful)


def _tilt(x: NDArray[np.intp], y: NDArray[np.intp], digit_height: float) -> float:
    """The angle at which the ink fits the narrowest band, if that is clearly narrower than a level one."""
    if np.ptp(x) < 2 * digit_height:
        return 0
    angles = np.radians(np.arange(-30, 31, 1.0))
    step = 1 + len(x) // 600
    across = np.outer(np.cos(angles), y[::step]) - np.outer(np.sin(angles), x[::step])
    spread = across.std(axis=1)
    return float(angles[spread.argmin()]) if spread.min() < 0.92 * spread[30] else 0


def _wander(
    along: NDArray[np.float64], across: NDArray[np.float64], positions: NDArray[np.intp], digit_height: float
) -> NDArray[np.float64]:
    """How far a long line has drifted up or down at each position."""
    if np.ptp(along) < 7 * digit_height:
        return np.zeros(len(positions))
    knots = np.arange(positions[0], positions[-1] + digit_height, digit_height)
    step = 1 + len(along) // 1000
    weights = np.exp(-0.5 * ((knots[:, None] - along[::step]) / (1.5 * digit_height)) ** 2) + 1e-9
    return np.interp(positions, knots, weights @ across[::step] / weights.sum(axis=1))
