"""Drawn photographs with known texts: a digit, a number or a page, under random pens, paper and light.

They go through the whole reader, from finding the ink onwards, so its confidence is fitted on them.
"""

from collections.abc import Iterator
from math import exp
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad import datasets
from inkgrad.data.pictures import Grey
from inkgrad.reader.alphabet import DIGITS
from inkgrad.reader.synth.glyphs import fresh_bank
from inkgrad.reader.synth.writing import Writer

Sheet = NDArray[np.float32]


def photos(kind: str, count: int, seed: int = 0) -> Iterator[tuple[Grey, str]]:
    """Yield pictures of "digits", "numbers" or "pages", each with its text. MNIST's test digits are not used."""
    bank = fresh_bank(datasets.mnist().train, {}, 2000, Random(seed))
    for index in range(count):
        random = Random(f"{kind} {seed} {index}")
        while not (writer := Writer(bank, random)).tidy and random.random() < 0.5:
            pass  # people write more neatly for a camera than the training lines do
        rows = [_text(kind, random) for _ in range(random.randint(2, 7) if kind == "pages" else 1)]
        height = exp(random.uniform(3.0, {"digits": 5.7, "numbers": 4.9, "pages": 4.3}[kind]))
        ink, pitch = _written(writer, rows, height, random)
        yield _photographed(ink, height, pitch, random), "\n".join(rows)


def _text(kind: str, random: Random) -> str:
    digits = "".join(random.choices(DIGITS, k=1 if kind == "digits" else random.randint(2, 9)))
    if len(digits) > 1 and random.random() < 0.15:
        cut = random.randrange(1, len(digits))
        return digits[:cut] + random.choice("..,") + digits[cut:]
    return digits


def _written(writer: Writer, rows: list[str], height: float, random: Random) -> tuple[Sheet, float]:
    """The ink, cropped tightly, and the distance between its rows."""
    pitch, indent = height * random.uniform(1.45, 2.6), random.choice([0.1, 0.1, 2])
    lines = [writer.write(number=row).points * height for row in rows]
    points = np.hstack(
        [
            line + np.array([[random.uniform(0, indent * height)], [row * pitch - line[1].mean()]])
            for row, line in enumerate(lines)
        ]
    )
    turn = random.gauss(0, 0.06)
    points = np.array([[1, -turn], [turn, 1]]) @ points
    radius = max(0.7, height / 70 if writer.solid else height * exp(random.uniform(-4.6, -2.7)))
    x, y = (points - points.min(axis=1, keepdims=True) + radius + 1).astype(int)
    untouched = np.ones((int(y.max() + radius + 2), int(x.max() + radius + 2)), np.uint8)
    near = np.flatnonzero(np.hypot(np.diff(x), np.diff(y)) < 0.04 * height)
    cv2.polylines(
        untouched, list(np.stack([x[near], y[near], x[near + 1], y[near + 1]], 1).reshape(-1, 2, 2)), False, 0
    )
    untouched[y, x] = 0
    if not writer.solid:  # a centre line from MNIST is a row of separate points at this size
        gap = 1 + 2 * round(height / 60)
        untouched = cv2.morphologyEx(untouched, cv2.MORPH_OPEN, np.ones((gap, gap), np.uint8))
    return np.clip(radius + 0.5 - cv2.distanceTransform(untouched, cv2.DIST_L2, 3), 0, 1), pitch


def _photographed(ink: Sheet, height: float, pitch: float, random: Random) -> Grey:
    rng, writing = np.random.default_rng(random.getrandbits(64)), ink
    room = random.choice([0.1, 0.3, 0.6, 1.5, min(6, 500 / height)])
    ink = np.pad(ink, (height * room * rng.uniform(0.3, 1, (2, 2))).astype(int))
    if random.random() < 0.2:  # a drawing on a screen
        return (255 * random.choice([ink, 1 - ink])).astype(np.uint8)
    rows, columns = ink.shape

    def cloud(size: float) -> Sheet:
        coarse = rng.standard_normal((int(rows / size) + 2, int(columns / size) + 2), np.float32)
        return np.asarray(cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC))

    contrast = random.uniform(0.3, 0.9)
    marks = contrast * ink * np.clip(0.85 + random.uniform(0, 0.22) * cloud(height / 4), 0.25, 1)
    if random.random() < 0.15:  # writing on the back of the sheet
        behind = np.roll(ink[:, ::-1], (random.randrange(rows), random.randrange(columns)), (0, 1))
        marks = np.maximum(marks, contrast * random.uniform(0.1, 0.25) * cv2.GaussianBlur(behind, None, 1.5))
    if random.random() < 0.35:
        marks = np.maximum(marks, contrast * _ruling(ink.shape, height, pitch, random))
    for _ in range(random.choice([0, 0, 0, 2, 6]) if room > 0.5 else 0):
        speck = random.randrange(columns), random.randrange(rows)
        cv2.circle(marks, speck, round(height * random.uniform(0, 0.02)), contrast * random.uniform(0.2, 0.7), -1)

    light = random.uniform(110, 245) * (1 + random.uniform(0, 0.08) * cloud(max(ink.shape) / 1.5))
    if random.random() < 0.25:
        shadow = cv2.GaussianBlur((cloud(max(ink.shape)) > 0).astype(np.float32), None, random.uniform(1, 9))
        light *= 1 - random.uniform(0.2, 0.55) * shadow
    grey = light * (1 - marks)
    if ink.size > 2.5 * writing.size and random.random() < 0.4:
        grey = _on_a_desk(grey, height, random, rng)
    grey = cv2.GaussianBlur(grey, None, random.uniform(0.4, 0.6 + height / 120))
    grey += cv2.GaussianBlur(rng.standard_normal(grey.shape, np.float32), None, 0.6) * random.uniform(1, 8)
    quality = [cv2.IMWRITE_JPEG_QUALITY, random.randint(50, 95)]
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", grey.clip(0, 255).astype(np.uint8), quality)[1], 0))


def _ruling(shape: tuple[int, ...], height: float, pitch: float, random: Random) -> Sheet:
    """Ruled, squared or dotted paper."""
    rows, columns = shape
    lines, kind = np.zeros(shape, np.uint8), random.choice(["ruled"] * 4 + ["squared"] * 3 + ["dotted"])
    pitch *= random.choice([1, 1, 0.5]) if kind == "ruled" else random.uniform(0.25, 0.6)
    tilt, thickness = random.gauss(0, 0.03), max(1, round(height * random.uniform(0.01, 0.03)))
    xs, ys = (np.arange(random.uniform(-3, -2) * pitch, side + 2 * pitch, pitch).astype(int) for side in shape[::-1])
    for y in ys.tolist():
        if kind != "dotted":
            cv2.line(lines, (0, y), (columns, int(y + tilt * columns)), 255, thickness, cv2.LINE_AA)
        for x in xs.tolist() if kind == "dotted" else ():
            cv2.circle(lines, (x, int(y + tilt * x)), thickness, 255, -1)
    for x in xs.tolist() if kind == "squared" else ():
        cv2.line(lines, (x, 0), (int(x - tilt * rows), rows), 255, thickness, cv2.LINE_AA)
    return lines * np.float32(random.uniform(0.2, 0.8 if kind == "ruled" else 0.55) / 255)


def _on_a_desk(sheet: Sheet, height: float, random: Random, rng: np.random.Generator) -> Sheet:
    """What shows past one or more edges of the sheet: wood, cloth, black, or the pages below."""
    margins = [[int(random.choice([0, 0.02, 0.15]) * side * random.random()) for _ in "ab"] for side in sheet.shape]
    covered, sheet = np.pad(np.ones_like(sheet), margins), np.pad(sheet, margins, "edge")
    rows, columns = sheet.shape
    turn = cv2.getRotationMatrix2D((columns / 2, rows / 2), random.gauss(0, 1.5), 1)
    covered = cv2.warpAffine(covered, turn, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
    grain = random.choice([(3, 60), (60, 3), (3, 3), (12, 12)])
    coarse = rng.standard_normal((rows // grain[0] + 2, columns // grain[1] + 2), np.float32)
    texture = cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC)
    desk = sheet.mean() * random.uniform(0.03, 1) * (1 + random.uniform(0, 0.2) * texture)
    shadow = 1 - 0.8 * cv2.GaussianBlur(covered, None, 1 + height / 40)
    return np.asarray(covered * sheet + (1 - covered) * desk * shadow, np.float32)
