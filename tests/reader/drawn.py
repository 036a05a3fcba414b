"""Test pictures pasted together from MNIST's test digits, which the reader never trains on."""

from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkgrad import datasets
from inkgrad.reader.strokes import thin

SIZE = 4  # each MNIST pixel becomes this many


@cache
def digits(typical):
    """Each digit's pictures. With `typical`, only those nearest their class's mean, for tests of layout."""
    x, y = datasets.mnist().test
    by_digit = {str(digit): x[y == digit] for digit in range(10)}
    if not typical:
        return by_digit
    distances = {name: ((some - some.mean(axis=0)) ** 2).sum(axis=(1, 2)) for name, some in by_digit.items()}
    return {name: some[distances[name].argsort()[:12]] for name, some in by_digit.items()}


def mark(character, rng):
    """A mark or a space, in a cell as tall as an MNIST digit's."""
    cell = np.zeros((28 * SIZE, 28 * SIZE), np.uint8)
    strokes = {
        ".": [(8, 22.5), (8, 22.7)],
        ",": [(9, 21.5), (7.3, 26.5)],
        "-": [(4, 14), (4 + rng.uniform(6, 11), 14 + rng.normal(0, 0.5))],
        "/": [(4 + rng.uniform(7, 11), rng.uniform(1.5, 3.5)), (4, rng.uniform(24.5, 26.5))],
    }
    strokes |= {
        "·": [(8, 13), (8, 13.2)],
        ":": [(8, 10), (8, 10.2), (8, 20), (8, 20.2)],
        "+": [(4, 14), (16, 14), (10, 8), (10, 20)],
    }
    if character == " ":
        return cell
    thickness = round(SIZE * rng.uniform(1.7, 2.6) * (1.4 if character in ".·:" else 1))
    for start, end in (np.array(strokes[character]) * SIZE).round().astype(int).reshape(-1, 2, 2):
        cv2.line(cell, start, end, 255, thickness)
    return cv2.GaussianBlur(cell, None, 1.5)


def written(text, *, height=40, seed=0, gap=4, pen=None, typical=True):
    """Ink from 0 to 1, with digits `height` pixels tall. `pen` redraws the strokes that many pixels wide."""
    rng = np.random.default_rng(seed)
    line, x = np.zeros((28 * SIZE, (28 + abs(gap)) * SIZE * (len(text) + 1)), np.uint8), 4 * SIZE
    for character in text:
        if character.isdigit():
            some = digits(typical)[character]
            cell = cv2.resize(some[rng.integers(len(some))], None, fx=SIZE, fy=SIZE, interpolation=cv2.INTER_CUBIC)
        else:
            cell = mark(character, rng)
        if cell.any():
            inked = np.flatnonzero((cell > 60).any(axis=0))
            cell = cell[:, inked[0] : inked[-1] + 1]
        np.maximum(line[:, x : x + cell.shape[1]], cell, out=line[:, x : x + cell.shape[1]])
        x += cell.shape[1] + round(SIZE * (gap + rng.uniform(-1, 1)))
    zoom = height / (20 * SIZE)
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    line = cv2.resize(line[:, : x + 4 * SIZE], None, fx=zoom, fy=zoom, interpolation=method)
    if pen:
        nib = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (pen, pen))
        line = cv2.dilate(thin(line > 110).astype(np.uint8) * 255, nib)
    return line / np.float32(255)


def with_a_half(whole, stacked, seed=0):
    """Ink of a whole number and then a small 1 and 2, either side of a bar or of a slash."""
    ink, one, two = (written(text, height=tall, seed=seed) for text, tall in ((whole, 40), ("1", 22), ("2", 22)))
    x, apart = 82 + ink.shape[1], 0 if stacked else 13
    placed = (one, x - one.shape[1] // 2 - apart, 55), (two, x - two.shape[1] // 2 + apart, 90 - apart // 2)
    ends = [(x - 12, 88), (x + 12, 88)] if stacked else [(x + 10, 64), (x - 10, 110)]
    return cv2.line(page(300, 180, (ink, 60, 60), *placed), *ends, 1, 2)


def page(width, height, *placed):
    """A sheet of ink with each (ink, x, y) put on it."""
    sheet = np.zeros((height, width), np.float32)
    for ink, x, y in placed:
        window = sheet[y : y + ink.shape[0], x : x + ink.shape[1]]
        np.maximum(window, ink[: len(window), : window.shape[1]], out=window)
    return sheet


def scanned(ink, *, paper=240, contrast=0.85, noise=0, seed=0):
    """Dark ink on paper, as uint8. `paper` may be a picture of the light."""
    grey = paper * (1 - contrast * ink) + np.random.default_rng(seed).normal(0, noise, ink.shape)
    return grey.clip(0, 255).astype(np.uint8)


def printed(text, size=40):
    sheet = Image.new("L", (size * len(text), 2 * size))
    ImageDraw.Draw(sheet).text((5, size // 4), text, 255, ImageFont.load_default(size))
    return np.asarray(sheet.crop((0, 0, sheet.getbbox()[2] + 5, 2 * size))) / np.float32(255)


def ruled(ink, xs=(), ys=(), *, shade=1.0, thickness=2, inside=False):
    """Add upright and level lines. They cross the sheet, or with `inside` form a table."""
    lines = np.zeros_like(ink)
    (left, right), (top, bottom) = ((xs[0], xs[-1]), (ys[0], ys[-1])) if inside else ((0, 9999), (0, 9999))
    for x in xs:
        cv2.line(lines, (x, top), (x, bottom), shade, thickness)
    for y in ys:
        cv2.line(lines, (left, y), (right, y), shade, thickness)
    return np.maximum(ink, lines)


def turned(picture, degrees, border=0):
    height, width = picture.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(picture, turn, (width, height), borderValue=border)


def punctuated(count, seed):
    """Yield (kind, text, picture) for decimals, negatives and dates, from any of the test digits."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        kind = ("decimals", "negatives", "dates")[index % 3]
        whole = f"{rng.integers(10 ** rng.integers(1, 4))}{rng.choice(list('..,'))}"
        decimal = f"{whole}{rng.integers(100):0{rng.integers(1, 3)}}"
        date = [
            f"{rng.integers(1, 29):02}",
            f"{rng.integers(1, 13):02}",
            str(rng.integers(1950, 2040))[rng.choice([0, 2]) :],
        ]
        text = {
            "decimals": decimal,
            "negatives": f"-{rng.choice([decimal, str(rng.integers(1, 1000))])}",
            "dates": str(rng.choice(list("//-."))).join(date),
        }[kind]
        ink = written(
            text, height=rng.integers(20, 60), seed=rng.integers(2**32), gap=int(rng.integers(2, 7)), typical=False
        )
        yield kind, text, scanned(np.pad(ink, 10), noise=3, seed=index)
