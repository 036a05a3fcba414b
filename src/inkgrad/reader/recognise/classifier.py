"""Reading with an ordinary classifier: each digit is cut out and framed as MNIST's were."""

import math
from itertools import pairwise

import cv2
import numpy as np

from inkgrad import Model
from inkgrad.data.pictures import Grey
from inkgrad.errors import InkgradError
from inkgrad.reader.alphabet import DIGITS, WRITTEN
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.crops import BOX_HEIGHT, MARGIN, ink_of
from inkgrad.reader.recognise.decode import Frames
from inkgrad.reader.recognise.lines import Line
from inkgrad.reader.strokes import Mask, Shades, components, thin

_NOT_DIGITS = WRITTEN[len(DIGITS) :]
_FINENESS = 3  # digits are cut out at this many times the line network's size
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
    """The classifier names each digit. The line network has found the marks, and counted the digits that touch."""

    def __init__(self, model: Model) -> None:
        shape = [size for size in model.inputs.shape if size > 1]
        if len(shape) == 1 and math.isqrt(shape[0]) ** 2 == shape[0]:
            shape = [math.isqrt(shape[0])] * 2
        if model.classes is None or len(shape) not in (2, 3) or min(shape[:2]) < 8:
            raise InkgradError(
                "the model must be a line reader or a classifier of pictures, but it "
                + ("is no classifier" if model.classes is None else f"takes inputs of shape {model.inputs.shape}")
            )
        self._model, self._shape = model, shape
        self._classes = ("", *model.classes, *_NOT_DIGITS)

    def reread(self, pyramid: Pyramid, line: Line) -> tuple[list[Frames], Grey]:
        pieces = _pieces(pyramid, line)
        chances = np.zeros((2 * len(pieces), len(self._classes)), np.float32)
        chances[1::2, 0] = 1  # a blank after each character keeps repeats apart
        for row, piece in zip(chances[::2], pieces, strict=True):
            if isinstance(piece, str):
                row[_NOT_DIGITS.index(piece) - len(_NOT_DIGITS)] = 1
            else:
                row[1 : -len(_NOT_DIGITS)] = self._model.predict_proba(self.as_input(piece), check=False)
        digits = [piece for piece in pieces if not isinstance(piece, str)] or [np.zeros((28, 28), np.uint8)]
        return [Frames(chances, np.arange(len(chances), dtype=float), self._classes)], np.hstack(digits)

    def as_input(self, digit: Grey) -> np.ndarray:
        """In the size, channels, scale and polarity of the model's training pictures."""
        inputs = self._model.inputs
        pixels = cv2.resize(digit, self._shape[1::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
        if inputs.limits.darkest_border > inputs.low:
            pixels = 1 - pixels
        pixels = np.repeat(pixels[..., None], math.prod(self._shape[2:]), axis=2)
        return (inputs.low + (inputs.high - inputs.low) * pixels).astype(np.float32).reshape(inputs.shape)


def _pieces(pyramid: Pyramid, line: Line) -> list[Grey | str]:
    """From left to right, each digit's framed picture, or the mark that stands there."""
    shades = np.asarray(ink_of(pyramid, line.box, line.light_ink, zoom=_FINENESS)[0].max(axis=2) / 255, np.float32)
    masks = _separate(_own_ink(shades)) or [np.ones(shades.shape, bool)]
    spans = np.array([np.flatnonzero(mask.any(axis=0))[[0, -1]] for mask in masks])
    said = [""] * len(masks)
    for character, place in line.views[0].best_path():
        column = shades.shape[1] / 2 + place * BOX_HEIGHT * _FINENESS / line.box.height
        said[int(np.maximum(spans[:, 0] - column, column - spans[:, 1]).argmin())] += character
    pieces: list[Grey | str] = []
    for mask, (left, right), text in zip(masks, spans, said, strict=True):
        ink = shades * (cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)
        count = min(max(1, sum(one in DIGITS for one in text)), right - left + 1)
        slots = pairwise(_cuts(ink, left, right + 1, count))
        for character in text:
            if character not in DIGITS:
                pieces.append(character)
            elif slot := next(slots, None):
                pieces.append(frame_like_mnist(ink[:, slot[0] : slot[1]]))
    return pieces


def _own_ink(shades: Shades) -> Mask:
    """The ink in the box, less rules that cross the whole crop: a classifier has seen only lone digits."""
    mask = shades > 0.35
    mask[mask.mean(axis=1) > 0.85] = False
    mask[:, mask.all(axis=0)] = False
    outside = (MARGIN - 3) * _FINENESS
    mask[:, :outside] = mask[:, -outside:] = False
    return mask


def _separate(ink: Mask) -> list[Mask]:
    """The line's marks from left to right, with those that lie over one another joined."""
    labels, boxes, _ = components(ink)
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
