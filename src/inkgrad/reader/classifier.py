"""Reading with an ordinary classifier: each digit is cut out and framed as MNIST's were."""

import math
from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from inkgrad.data.pictures import Grey
from inkgrad.errors import InkgradError
from inkgrad.nn.model import Model
from inkgrad.reader.alphabet import MARKS, OTHER
from inkgrad.reader.decode import Frames, Guesses
from inkgrad.reader.network import LineReader
from inkgrad.reader.strips import Strip
from inkgrad.reader.strokes import Mask, Shades, components, thin

_ZOOM = 4  # the pen is changed at this many times MNIST's size
_MNIST_STROKE = 2.6  # pixels


def frame_like_mnist(ink: Shades) -> Grey:
    """Return one digit as (28, 28) uint8, light on black. `ink` runs from 0 for paper to about 1.

    MNIST fitted each digit into 20 x 20 and centred it by mass. Its strokes are also much bolder than a
    ballpoint's, so thin ones are thickened until they match.
    """
    left, top, width, height = cv2.boundingRect((ink > 0.3 * ink.max()).view(np.uint8))
    if not width:
        return np.zeros((28, 28), np.uint8)
    zoom = 20 * _ZOOM / max(width, height)
    size = max(1, round(width * zoom)), max(1, round(height * zoom))
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
    large = cv2.resize(ink[top : top + height, left : left + width], size, interpolation=method)
    mask = np.pad(large > 0.4 * np.quantile(large[large > 0.2 * large.max()], 0.8), 3 * _ZOOM)
    stroke = mask.sum() / max(1.15 * thin(mask).sum(), 1)  # area over length
    distance = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
    bold = (distance <= max(0, (_MNIST_STROKE * _ZOOM - stroke) / 2)).astype(np.uint8) * 255

    left, top, width, height = cv2.boundingRect(bold)
    size = max(1, round(20 * width / max(width, height))), max(1, round(20 * height / max(width, height)))
    small = cv2.resize(bold[top : top + height, left : left + width], size, interpolation=cv2.INTER_AREA)
    mass = cv2.moments(small)
    x, y = (round(14 - mass[moment] / max(mass["m00"], 1)) for moment in ("m10", "m01"))
    x, y = min(max(x, 0), 28 - size[0]), min(max(y, 0), 28 - size[1])
    return np.pad(small, ((y, 28 - y - size[1]), (x, 28 - x - size[0])))


class ClassifierReader:
    """The classifier names each digit. `guide` finds the marks, and counts the digits that touch."""

    def __init__(self, model: Model, guide: LineReader) -> None:
        shape = [size for size in model.inputs.shape if size > 1]
        if len(shape) == 1 and math.isqrt(shape[0]) ** 2 == shape[0]:
            shape = [math.isqrt(shape[0])] * 2
        if model.classes is None or len(shape) not in (2, 3) or min(shape[:2]) < 8:
            raise InkgradError(
                "the model must be a line reader or a classifier of pictures, but it "
                + ("is no classifier" if model.classes is None else f"takes inputs of shape {model.inputs.shape}")
            )
        self._model, self._guide, self._shape = model, guide, shape
        self._classes = ("", *model.classes, *MARKS)

    def look(self, strip: Strip) -> Sequence[Frames]:
        pieces = self._pieces(strip)
        chances = np.zeros((2 * len(pieces), len(self._classes)), np.float32)
        chances[1::2, 0] = 1  # a blank after each character keeps repeats apart
        for row, (_, piece) in zip(chances[::2], pieces, strict=True):
            if isinstance(piece, str):
                row[MARKS.index(piece) - len(MARKS)] = 1
            else:
                row[1 : -len(MARKS)] = self._model.predict_proba(self.as_input(piece), check=False)
        return [Frames(chances, np.repeat([column for column, _ in pieces], 2), self._classes)]

    def chances(self, guesses: Guesses) -> Guesses:
        return guesses  # the classifier's own, since it is what the user came to see

    def seen(self, strip: Strip, start: int, end: int) -> Grey:
        digits = [
            piece for column, piece in self._pieces(strip) if start <= column < end and not isinstance(piece, str)
        ]
        return np.hstack(digits) if digits else np.zeros((28, 28), np.uint8)

    def _pieces(self, strip: Strip) -> list[tuple[float, Grey | str]]:
        """From left to right, each character's column with its framed picture, or with the mark it is."""
        if strip.pieces is not None:
            return strip.pieces
        masks = _separate(strip)
        spans = np.array([np.flatnonzero(mask.any(axis=0))[[0, -1]] for mask in masks]).reshape(-1, 2)
        said: list[str] = [""] * len(masks)
        for character, column in self._guide.glance(strip)[0].best_path() if masks else ():
            said[int(np.maximum(spans[:, 0] - column, column - spans[:, 1]).argmin())] += character
        strip.pieces = []
        for mask, (left, right), text in zip(masks, spans, said, strict=True):
            if text and not text.strip(MARKS):
                strip.pieces.append(((left + right) / 2, text[0]))
            elif text or mask.any(axis=1).sum() > 0.5 * strip.height:
                ink = strip.shades * (cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)
                count = min(max(1, sum(one not in MARKS + OTHER for one in text)), right - left + 1)
                slots = iter(pairwise(_cuts(ink, left, right + 1, count)))
                column = float(left)
                for character in text.replace(OTHER, "") if text.strip(MARKS + OTHER) else OTHER:
                    if character in MARKS:
                        strip.pieces.append((column, character))
                    elif slot := next(slots, None):
                        strip.pieces.append((sum(slot) / 2, frame_like_mnist(ink[:, slot[0] : slot[1]])))
                        column = slot[1]
        return strip.pieces

    def as_input(self, digit: Grey) -> np.ndarray:
        """In the size, channels, scale and polarity of the model's training pictures."""
        inputs = self._model.inputs
        pixels = cv2.resize(digit, self._shape[1::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
        if inputs.limits.darkest_border > inputs.low:
            pixels = 1 - pixels
        pixels = np.repeat(pixels[..., None], math.prod(self._shape[2:]), axis=2)
        return (inputs.low + (inputs.high - inputs.low) * pixels).astype(np.float32).reshape(inputs.shape)


def _separate(strip: Strip) -> list[Mask]:
    """The line's marks from left to right, with those that lie over one another joined."""
    labels, boxes, _ = components(strip.mask)
    groups: list[list[int]] = []
    for mark in boxes[:, 0].argsort().tolist():
        left, _, right, _ = boxes[mark]
        if groups:
            start, end = boxes[groups[-1], 0].min(), boxes[groups[-1], 2].max()
            if min(right, end) - left > 0.5 * min(right - left, end - start):
                groups[-1].append(mark)
                continue
        groups.append([mark])
    return [np.isin(labels, np.add(group, 1)) for group in groups]


def _cuts(ink: Shades, left: int, right: int, count: int) -> list[int]:
    """Columns that part touching digits: those with the least ink, near an even division."""
    profile, pitch = ink.sum(axis=0), (right - left) / count
    cuts = [left]
    for even in left + pitch * np.arange(1, count):
        start = max(int(even - 0.3 * pitch), cuts[-1] + 1)
        cuts.append(start + int(profile[start : max(int(even + 0.3 * pitch), start) + 1].argmin()))
    return [*cuts, right]
