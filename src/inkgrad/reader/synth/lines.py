"""Whole training lines, as the reader's own cropping would hand them to the network."""

from collections.abc import Sequence
from math import exp
from random import Random
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.data.dataset import Dataset
from inkgrad.reader.alphabet import CLASSES, FRAME_WIDTH, LINE_HEIGHT, MARKS
from inkgrad.reader.synth.glyphs import GlyphBank, Glyphs, Points, fresh_bank
from inkgrad.reader.synth.paper import Paper, Sheet
from inkgrad.reader.synth.writing import Writer

LINE_WIDTH = 160
_HEIGHT, _WIDTH = 2 * LINE_HEIGHT, 2 * LINE_WIDTH  # drawn at twice the size, for smooth edges


def draw_lines(count: int, mnist: Dataset, font: Glyphs, random: Random) -> Dataset:
    """Return `count` new lines, (count, LINE_HEIGHT, LINE_WIDTH) uint8, with their CTC labels.

    `mnist` supplies real digits, and `font` may be empty.
    """
    bank = fresh_bank(mnist, font, count // 2, random)
    paper = Paper((_HEIGHT, _WIDTH), random)
    lines, texts = zip(*(_draw_line(bank, paper, random) for _ in range(count)), strict=True)
    return Dataset(np.stack(lines), encode(texts, LINE_WIDTH))


def encode(texts: Sequence[str], line_width: int) -> NDArray[np.int64]:
    """Class numbers, padded with -1. Repeats need a blank between them, so half the frames is the most."""
    labels = np.full((len(texts), line_width // FRAME_WIDTH // 2), -1)
    for row, text in zip(labels, texts, strict=True):
        row[: len(text)] = [CLASSES.index(character) for character in text]
    return labels


def _draw_line(bank: GlyphBank, paper: Paper, random: Random) -> tuple[NDArray[np.uint8], str]:
    writer = Writer(bank, random)
    tall = _HEIGHT * random.triangular(0.6, 1.0, 0.86)
    room = (_WIDTH - 16) / tall * (1.08 if writer.tidy else 1.22)
    written = writer.write(room if random.random() < 0.9 else random.uniform(0.5, room))
    while len(written.text) > LINE_WIDTH // FRAME_WIDTH // 2 or not written.text.strip(MARKS):
        written = writer.write(room)
    width, height = written.points.max(axis=1).tolist()
    scale = tall / max(height, 0.9)
    scale_x = min(scale, (_WIDTH - 12) / max(width, 0.1))
    width, height = width * scale_x, height * scale
    left = random.uniform(5, _WIDTH - 5 - width)
    top = (_HEIGHT - height) * random.triangular(0, 1) + random.gauss(0, 1)
    points = written.points * np.array([[scale_x], [scale]], np.float32)
    points += np.array([[left], [top]], np.float32)
    text = written.text
    if random.random() < 0.02:
        points, text = points[:, :0], ""

    parts = [points]
    if random.random() < 0.12:  # the feet of the line above, or the heads of the line below
        other, reach = writer.write(room).points * scale, random.uniform(2, 9)
        other[1] += min(reach, top + 2) - other[1].max() if random.random() < 0.5 else _HEIGHT - reach
        parts.append(other)
    frame = [left + 2 - 40 * random.random() ** 2, left + width - 2 + 40 * random.random() ** 2]
    if random.random() < 0.12:
        parts.append(_sliver(writer, frame, left, left + width, top, scale))
    elif text[:1].isdigit() and text[-1:].isdigit() and random.random() < 0.15:  # a crop that grazes the end digits
        frame = [
            left + (text[0] != "1") * random.uniform(-3, 3),
            left + width - (text[-1] != "1") * random.uniform(-3, 3),
        ]

    ink: Any = _ink(np.hstack(parts), writer.solid, scale_x * min(writer.width, 1.1), paper, random)
    if random.random() < 0.7:
        background = paper.background(left, left + width, top, top + height)
        background *= (
            min(1, 1.25 * float(cv2.resize(ink, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).max())) or 1
        )
        ink = cv2.max(ink, background) if random.random() < 0.5 else ink + background * (1 - ink)
        ink = cv2.scaleAdd(paper.noise(random.choice([1, 2, 2, 4, 24])), 0.1 * random.random() ** 2, ink)
    if random.random() < 0.5:  # the picture ends close to the writing
        ink[:, : max(0, round(frame[0]))] = ink[:, round(frame[1]) :] = 0
        ink[: max(0, round(top - random.uniform(-2, 8)))] = 0
        ink[round(top + height + random.uniform(-2, 8)) :] = 0
    return _photograph(ink, bool(text), random), text


def _sliver(writer: Writer, frame: list[float], left: float, right: float, top: float, scale: float) -> Points:
    """The edge of a neighbouring digit that a crop cut through. Moves that side of `frame` up to it."""
    random = writer.random
    glyph = random.choice(writer.bank.pen[random.choice("02345689")]) * scale
    glyph[1] += top + random.gauss(0, 4)
    width, gap = glyph[0].max(), random.uniform(5, 16)
    shown = width * random.uniform(0.08, 0.33)
    if random.random() < 0.5:
        glyph[0] += left - gap - width
        frame[0] = left - gap - shown
        return glyph[:, glyph[0] > frame[0]]
    glyph[0] += right + gap
    frame[1] = right + gap + shown
    return glyph[:, glyph[0] < frame[1]]


def _ink(points: Points, solid: bool, digit_height: float, paper: Paper, random: Random) -> Sheet:
    """Draw with a pen whose width and flow vary: ink is whatever lies within its radius of a point."""
    x, y = points.astype(np.intp)
    inside = (x >= 0) & (x < _WIDTH) & (y >= 0) & (y < _HEIGHT)
    untouched: Any = np.ones((_HEIGHT, _WIDTH), np.uint8)
    untouched[y[inside], x[inside]] = 0
    if not solid and random.random() < 0.15:  # a broad nib: thick one way and thin the other
        untouched = cv2.erode(untouched, np.ones(random.choice([(1, 3), (1, 4), (3, 1)]), np.uint8))
    distance = cv2.distanceTransform(untouched, cv2.DIST_L2, 3)
    radius = random.uniform(0.7, 1.7) if solid else digit_height * exp(random.triangular(-4.0, -2.2, -3.15))
    swell = random.uniform(0, 0.25) if solid or random.random() < 0.9 else 0.45  # a dip pen blots
    reach = paper.noise(10) * np.float32(radius * swell) + np.float32(radius + 0.6)
    ink: Sheet = np.clip(reach - distance, 0, 1)
    if not solid and random.random() < 0.7:
        flow = paper.noise(random.choice([2, 4, 10, 10, 24])) * np.float32(random.uniform(0.05, 0.33))
        ink *= np.clip(flow + np.float32(0.8), 0.2, 1)
    return ink


def _photograph(ink: Sheet, has_writing: bool, random: Random) -> NDArray[np.uint8]:
    """Blur and shrink, then stretch the contrast as the reader does."""
    if random.random() < 0.08:  # a picture with few pixels
        shrink = random.uniform(0.28, 0.5)
        small = cv2.resize(ink, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_LINEAR)
        ink = np.asarray(cv2.resize(small, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_LINEAR), np.float32)
    line = cv2.resize(ink, (LINE_WIDTH, LINE_HEIGHT), interpolation=cv2.INTER_AREA)
    if random.random() < 0.5:
        line = cv2.GaussianBlur(line, (5, 5), random.triangular(0.3, 1.1, 0.35))
    floor = float(np.sort(line[::3, ::5], axis=None)[150]) * random.uniform(0.5, 1.3)
    peak = max(float(line.max()) - floor, 0.1) if has_writing else 1
    line = (line - np.float32(floor)) * np.float32(255 * random.uniform(0.85, 1.5) / peak)
    return np.clip(line, 0, 255).astype(np.uint8)
