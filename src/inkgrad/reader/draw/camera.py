"""From a sheet's layers to a photograph or a scan: inks, paper, light, desk, blur and noise."""

from dataclasses import replace
from math import cos, exp, sin
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.boxes import Box
from inkgrad.reader.draw.paper import Paper
from inkgrad.reader.draw.sheet import Sheet, Thing
from inkgrad.reader.pyramid import Pixels

# How much red, green and blue each ink takes out of the light.
_BLACK, _BLUE, _NAVY, _RED, _GREEN, _VIOLET = (
    (1, 1, 1),
    (1, 0.85, 0.3),
    (1, 0.95, 0.65),
    (0.25, 1, 0.85),
    (1, 0.5, 0.8),
    (0.7, 1, 0.4),
)
_PENS = [_BLACK] * 7 + [_BLUE] * 4 + [_NAVY] * 4 + [_RED] * 2 + [_GREEN, _VIOLET]
_PRINTS = [_BLACK] * 20 + [_BLUE, _NAVY, _RED, _GREEN]


def photograph(sheet: Sheet, paper: Paper, angle: float, frame: Box | None = None) -> tuple[Pixels, list[Thing]]:
    """Return the picture of the sheet turned by `angle`, or of a frame on it, and where its things now lie."""
    random = sheet.random
    frame = frame or Box.from_bounds(0, 0, sheet.width, sheet.height)
    shape = max(8, round(frame.height)), max(8, round(frame.width))
    turn = np.array([[cos(angle), -sin(angle)], [sin(angle), cos(angle)]], np.float32)
    shift = (np.array(shape[::-1]) / 2 - turn @ frame[:2]).astype(np.float32)
    places = np.array([thing.box[:2] for thing in sheet.things]).reshape(-1, 2) @ turn.T + shift
    things = [
        replace(thing, box=Box(x, y, thing.box.width, thing.box.height, thing.box.angle + angle))
        for thing, (x, y) in zip(sheet.things, places.tolist(), strict=True)
    ]
    warp = np.column_stack([turn, shift])
    printed, ruled = (cv2.warpAffine(layer, warp, shape[::-1]) for layer in (sheet.printed, sheet.ruled))
    pen = _pen(sheet, paper, turn @ np.hstack([np.zeros((2, 0), np.float32), *sheet.strokes]) + shift[:, None], shape)
    if random.random() < 0.4:  # print is seldom crisp
        spread = cv2.GaussianBlur(printed, (5, 5), random.uniform(0.4, max(0.5, sheet.print_size / 22)))
        printed = _scaled(spread, paper.noise(2, shape) * random.uniform(0, 0.3) + random.uniform(0.9, 1.6))
    if random.random() < 0.3:
        ruled = _scaled(ruled, paper.noise(random.choice([4, 24]), shape) * random.uniform(0.1, 0.4) + 0.8)

    strength = random.uniform(0.55, 1) if random.random() < 0.72 else random.uniform(0.11, 0.55)
    strength = random.uniform(0.8, 1.15) if sheet.on_screen else strength
    print_ink = np.array(random.choice(_PRINTS)) * random.uniform(0.45, 0.97)
    rule_ink = print_ink if random.random() < 0.6 else np.array(random.choice(_PRINTS + _PENS))
    if random.random() < 0.75:
        rule_ink = rule_ink * min(1, strength * random.uniform(0.4, 3))
    pen_ink = (np.array(random.choice(_PENS)) + [random.gauss(0, 0.04) for _ in range(3)]) * strength
    if strength > 0.55 and random.random() < 0.3:  # only its shapes tell the pen from the print
        pen_ink = print_ink * random.uniform(0.9, 1.05)
    clean = sheet.on_screen or random.random() < 0.15  # or a scan with its paper made white
    tint = np.ones(3) if clean else np.exp([random.gauss(0, random.choice([0.02, 0.02, 0.12])) for _ in range(3)])
    tint *= 255 / tint.max() * (1 if clean else random.triangular(0.35, 1, 0.9))
    # Where layers cross, the darker one hides most of the other.
    under = cv2.bitwise_not(_scaled(pen, min(1, strength * 1.1)))
    printed, ruled = (cv2.multiply(layer, under, scale=1 / 255) for layer in (printed, ruled))
    layers = cv2.merge([pen, printed, ruled, _backdrop(sheet, paper, cv2.max(pen, printed), strength)])
    inks = np.column_stack([pen_ink, print_ink, rule_ink, random.choice(_PENS), np.full(3, -255)])
    picture: Any = cv2.transform(layers, -inks * tint[:, None] / 255)

    if not clean:
        picture = cv2.multiply(picture, cv2.merge([_light(sheet, paper, shape, strength)] * 3), scale=1 / 200)
    if sheet.things and not sheet.on_screen and random.random() < 0.22:
        things = _add_desk(picture, things, sheet, paper, angle)
    return _degraded(picture, sheet, paper, 0 if clean else strength), things


def _scaled(layer: Any, by: Any) -> NDArray[np.uint8]:
    return np.asarray(cv2.multiply(layer, by, dtype=cv2.CV_8U), np.uint8)


def _pen(sheet: Sheet, paper: Paper, points: NDArray[np.float32], shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Draw with a pen whose width and flow vary: ink is whatever lies within its radius of a point."""
    random = sheet.random
    if sheet.size > 56:  # fill in between a large glyph's points
        steps = np.diff(points)
        near = np.abs(steps).max(axis=0) < 0.06 * sheet.size
        points = np.hstack([points, *(points[:, :-1][:, near] + steps[:, near] * share for share in (0.25, 0.5, 0.75))])
    x, y = points.astype(np.intp)
    inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    untouched: Any = np.ones(shape, np.uint8)
    untouched[y[inside], x[inside]] = 0
    if not sheet.writer.solid and sheet.size > 30 and random.random() < 0.12:  # a broad nib
        untouched = cv2.erode(untouched, np.ones(random.choice([(1, 3), (1, 4), (3, 1)]), np.uint8))
    radius = max(sheet.pen_radius, 0.45, sheet.size / 90 * sheet.writer.solid)
    swell = random.uniform(0, 0.25) if random.random() < 0.9 else 0.45  # a dip pen blots
    even = sheet.on_screen or random.random() < (0.5 if sheet.writer.neat else 0.06)  # or a felt tip
    swell *= not even
    reach = paper.noise(10 if sheet.size < 80 else 80, shape) * np.float32(radius * swell) + np.float32(radius + 0.5)
    ink = cv2.subtract(reach, np.minimum(cv2.distanceTransform(untouched, cv2.DIST_L2, 3), 99))
    flow = (
        paper.noise(random.choice([2, 4, 10, 10, 24]), shape)
        * random.uniform(0, 75)
        * (not even and random.random() < 0.75)
    )
    if not even and random.random() < 0.2:  # the pen is dipped, or pressed harder, now and then
        flow = flow + paper.noise(80, shape) * 45 - 30
    return _scaled(np.clip(ink, 0, 1), np.clip(flow + (255 if even else 220), 55, 255))


def _backdrop(sheet: Sheet, paper: Paper, writing: Any, strength: float) -> NDArray[np.uint8]:
    """Security printing, a shaded band, and the other side showing through."""
    random, backdrop = sheet.random, np.zeros_like(writing)
    if sheet.on_screen:
        return backdrop
    if random.random() < 0.15:
        backdrop = _scaled(paper.pattern(writing.shape), 255 * strength * random.uniform(0.05, 0.48))
    if random.random() < 0.12:
        behind = np.roll(writing[:, ::-1], random.randrange(len(writing)), axis=0)
        faint = _scaled(cv2.GaussianBlur(behind, (7, 7), random.uniform(1, 2)), strength * random.uniform(0.05, 0.25))
        backdrop = np.maximum(backdrop, faint)
    if random.random() < 0.1:
        band = backdrop if random.random() < 0.6 else backdrop.T
        top = random.randrange(len(band))
        band[top : top + round(sheet.size * random.uniform(1, 3))] += np.uint8(random.triangular(10, 115, 20))
    return backdrop


def _light(sheet: Sheet, paper: Paper, shape: tuple[int, int], strength: float) -> NDArray[np.uint8]:
    """Uneven light, the paper's grain and perhaps a shadow. 200 leaves the picture as it is."""
    random = sheet.random
    light = paper.noise(80, shape) * random.uniform(0, 8) + 195
    light += paper.noise(random.choice([2, 4, 10, 24]), shape) * (13 * strength * random.random() ** 2)
    if strength > 0.5 and random.random() < 0.15:  # rough or crumpled paper, lit from one side
        fibres = np.asarray(
            cv2.blur(paper.noise(random.choice([2, 4, 10]), shape), random.choice([(1, 1), (7, 1), (1, 7)]))
        )
        light += (fibres - np.roll(fibres, 2, random.randrange(2))) * random.uniform(2, 9)
    if random.random() < 0.2:
        edge = _beyond(shape, random.uniform(0, 7), random.uniform(-0.4, 0.4) * min(shape))
        light *= 1 - random.uniform(0.1, 0.55) * np.clip(edge / exp(random.uniform(0.5, 4)), 0, 1)
    return _scaled(light, 1)


def _beyond(shape: tuple[int, ...], direction: float, distance: float) -> NDArray[np.float32]:
    """How far each pixel lies beyond a line at `distance` from the middle."""
    y, x = np.indices(shape[:2], np.float32, sparse=True)
    return np.asarray((x - shape[1] / 2) * cos(direction) + ((y - shape[0] / 2) * sin(direction) - distance))


def _add_desk(picture: Pixels, things: list[Thing], sheet: Sheet, paper: Paper, angle: float) -> list[Thing]:
    """Cover one side with a desk or a scanner's border, and return the things that are left."""
    random, (height, width) = sheet.random, picture.shape[:2]
    direction = random.randrange(4) * np.pi / 2 + angle + random.gauss(0, 0.04)
    right, down = cos(direction), sin(direction)
    boxes = np.array([thing.box for thing in things])
    middles = (boxes[:, 0] - width / 2) * right + (boxes[:, 1] - height / 2) * down
    halves = (abs(right) * boxes[:, 2] + abs(down) * boxes[:, 3]) / 2
    distance = random.uniform(0.1, 0.5) * (abs(right) * width + abs(down) * height)
    if len(things) < 4:
        distance = max(distance, float((middles + halves).max()) + 2)
    edge = _beyond(picture.shape, direction, distance) + paper.noise(10, picture.shape) * random.choice([0, 0, 1.5])
    streaks = paper.noise(random.choice([2, 4, 10]), picture.shape)
    if random.random() < 0.4:  # wood, or cloth
        streaks = 3 * np.asarray(cv2.blur(streaks, random.choice([(1, 31), (31, 1)])), np.float32)
    shade = random.choice([5, 25, random.uniform(0, 255), random.uniform(60, 200), 255])
    grain = streaks * random.uniform(0, 22) * (25 <= shade < 255) + shade
    desk = cv2.merge([_scaled(grain, share) for share in random.choice([(1, 1, 1), (1, 0.8, 0.6), (0.8, 0.9, 1)])])
    cv2.copyTo(desk, (edge > 0).view(np.uint8), picture)
    seen = zip(things, (middles - halves < distance).tolist(), (middles + halves > distance + 1).tolist(), strict=True)
    return [replace(thing, hidden=cut) for thing, shows, cut in seen if shows]


def _degraded(picture: Any, sheet: Sheet, paper: Paper, noisy: float) -> Pixels:
    random, shape = sheet.random, picture.shape[:2]
    if random.random() < 0.5:
        picture = cv2.GaussianBlur(picture, (0, 0), random.triangular(0.3, max(0.7, min(sheet.size / 14, 4)), 0.4))
    elif random.random() < 0.1:  # a shaken camera
        length = round(min(sheet.size, 60) * random.uniform(0.03, 0.08)) * 2 + 1
        picture = cv2.blur(picture, random.choice([(1, length), (length, 1)]))
    if noisy:
        noise = paper.noise(random.choice([1, 1, 2]), shape) * (18 * noisy * random.random() ** 2)
        picture = cv2.add(picture, cv2.merge([noise] * 3), dtype=cv2.CV_8U)
    if random.random() < 0.2:  # a phone sharpens, which leaves a halo round each stroke
        soft, more = cv2.GaussianBlur(picture, (0, 0), random.uniform(1, 2.5)), random.uniform(0.4, 1.5)
        picture = cv2.addWeighted(picture, 1 + more, soft, -more, 0)
    if random.random() < 0.22:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        if random.random() < 0.3 and sheet.pen_radius > 0.9 and noisy > 0.6:  # a fax, or a scan in black and white
            around = cv2.blur(picture, (61, 61)).astype(np.float32) * (1 - noisy * random.uniform(0.1, 0.22))
            picture = (picture > around) * np.uint8(255)
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    shrink = min(1, random.uniform(13, 26) / sheet.size) if random.random() < 0.25 else 1  # a picture with few pixels
    if shrink < 1:
        small = max(2, round(shape[1] * shrink)), max(2, round(shape[0] * shrink))
        picture = cv2.resize(picture, small, interpolation=cv2.INTER_AREA)
    if random.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, random.randint(30, 90)]
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
    if shrink < 1:
        picture = cv2.resize(picture, shape[::-1], interpolation=random.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    return np.asarray(picture, np.uint8)
