"""A sheet being filled in: its layers of pen, print and rules, and a record of everything written on it."""

from dataclasses import dataclass, replace
from math import exp
from random import Random

import cv2
import numpy as np

from inkgrad.reader.alphabet import DIGITS, MARKS, PRINTED_DIGITS, PRINTED_LETTER, STRUCK
from inkgrad.reader.boxes import Box
from inkgrad.reader.draw.fonts import Fonts, Typeface
from inkgrad.reader.draw.glyphs import GlyphBank, Points, spline
from inkgrad.reader.draw.writing import Character, Writer, Written
from inkgrad.reader.find.maps import Kind

_AS_PRINTED = dict(zip(DIGITS + MARKS + " ", [*PRINTED_DIGITS, *MARKS, ""], strict=True))


@dataclass(frozen=True)
class Thing:
    """A number, a word or a filler. Its characters' places are in box heights from the box's middle."""

    kind: Kind
    box: Box
    characters: list[Character]
    hidden: bool = False  # in part, so that nobody could say what it is
    light_ink: bool = False

    @property
    def text(self) -> str:
        return "".join(label for label, _, _ in self.characters)

    def overhang(self, height: int) -> float:
        """How far it reaches above or below a picture of this height, in its own heights."""
        _, top, _, bottom = self.box.bounds
        return max(-top, bottom - height) / self.box.height


class Sheet:
    """`size` is the usual height of a handwritten digit. All lengths are in pixels."""

    def __init__(self, width: int, height: int, size: float, bank: GlyphBank, fonts: Fonts, random: Random) -> None:
        self.width, self.height, self.size, self.fonts, self.random = width, height, size, fonts, random
        self.writer = Writer(bank, fonts, random)
        self.typefaces = random.choices(fonts.typefaces, k=2)
        self.print_size = size * exp(random.triangular(-1.2, 0.25, -0.5))
        self.print_width = random.choice([1, random.uniform(0.7, 1.15)])  # condensed, or wide
        self.pen_radius = size * (
            random.uniform(0.015, 0.04) if self.writer.solid else exp(random.triangular(-4.4, -2, -3.3))
        )
        self.rule_width = max(1, round(size * exp(random.triangular(-4, -1.9, -3.2))))
        self.sloppiness = random.choice([1, 1, 0.5, 0.25])  # of the writing's place and size in a cell
        self.bold_dots = random.choice([0, 0, 1, 1, 2]) * (1 + (size > 48))  # pixels more than a rule's width
        self.rule_shade = 255 if random.random() < 0.7 else random.randint(50, 200)  # of the thin ones
        self.ruled_by_hand = random.random() < 0.05 and not self.writer.solid
        self.on_screen = False  # an even brush on pure white, as on a tablet
        self.strokes: list[Points] = []
        self.printed, self.ruled = np.zeros((2, height, width), np.uint8)
        self.things: list[Thing] = []

    def write(self, written: Written, kind: Kind, x: float, y: float, size: float, squeeze: float = 1.0) -> Thing:
        """Put writing with the middle of its left edge at (x, y)."""
        width, height = written.width * size * squeeze, written.height * size
        lean = self.random.gauss(0, self.random.choice([0.03, 0.03, 0.1])) * min(1, 3 * size / max(width, 1))
        points = written.points * np.array([[size * squeeze], [size]], np.float32)
        points[1] += lean * (points[0] - width / 2) + y - height / 2
        points[0] += x
        self.strokes.append(points)
        nib = 2 * self.pen_radius
        box = Box(x + width / 2, y, width + nib, max(height + nib, 0.6 * size), lean)
        scale, middle = size * squeeze / box.height, written.width / 2
        places = [(label, (start - middle) * scale, (end - middle) * scale) for label, start, end in written.characters]
        self.things.append(Thing(kind, box, places))
        return self.things[-1]

    def type(self, text: str, x: float, y: float, size: float, typeface: Typeface | None = None) -> float:
        """Print text from x, with its digits' middle at y. Return where it ends."""
        typeface = typeface or self.typefaces[self.random.random() < 0.15]
        zoom = size / typeface.digit_height
        wider = zoom * self.print_width
        for word in text.split():
            if x > self.width:
                break
            glyphs = [typeface.glyph(character) for character in word]
            line = np.hstack(glyphs)
            left, top, wide, tall = cv2.boundingRect(line)
            shape = max(1, round(line.shape[1] * wider)), max(1, round(len(line) * zoom))
            corner = round(x), round(y + size / 2 - typeface.baseline * zoom)
            paste(self.printed, np.asarray(cv2.resize(line, shape, interpolation=cv2.INTER_AREA), np.uint8), *corner)
            middle = corner[0] + (left + wide / 2) * wider, corner[1] + (top + tall / 2) * zoom
            box = Box(*middle, max(wide, 1) * wider, max(tall * zoom, 0.7 * size))
            edges = (
                (np.cumsum([0] + [glyph.shape[1] for glyph in glyphs]) - left - wide / 2) * wider / box.height
            ).tolist()
            labels = [_AS_PRINTED.get(character, PRINTED_LETTER) for character in word]
            kind = Kind.PRINTED_NUMBER if word.strip(MARKS + "()").replace(".", "")[:1].isdigit() else Kind.PRINT
            self.things.append(Thing(kind, box, list(zip(labels, edges, edges[1:], strict=False))))
            x += shape[0] + 0.4 * size
        return x

    def banner(self, first: int, top: float, bottom: float) -> None:
        """Make the things printed from number `first` on light, on a dark band."""
        band = self.printed[max(0, round(top)) : max(0, round(bottom))]
        band[...] = 255 - band
        self.things[first:] = [replace(thing, light_ink=True) for thing in self.things[first:]]

    def guide(self, character: str, x: float, y: float, size: float) -> None:
        """A faint character about (x, y), printed for the pen to write over."""
        typeface = self.typefaces[0]
        zoom = size / typeface.digit_height
        glyph = np.asarray(cv2.resize(typeface.glyph(character), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        paste(self.ruled, glyph // 6, round(x - glyph.shape[1] / 2), round(y + size / 2 - typeface.baseline * zoom))

    def typed_width(self, text: str, size: float) -> float:
        typeface = self.typefaces[0]
        return sum(typeface.glyph(one).shape[1] for one in text) * size * self.print_width / typeface.digit_height

    def rule(
        self, x0: float, y0: float, x1: float, y1: float, dash: float = 0, shade: int = 255, bold: int = 1
    ) -> None:
        """A level or upright line. `dash` is the pitch of a dotted or dashed one."""
        if self.ruled_by_hand and not dash and shade == 255:
            x0, x1 = (min(max(x, -self.size), self.width + self.size) for x in (x0, x1))
            y0, y1 = (min(max(y, -self.size), self.height + self.size) for y in (y0, y1))
            shake = min(0.07 * self.size, 0.02 * (abs(x1 - x0) + abs(y1 - y0)))
            places = np.linspace((x0, y0), (x1, y1), 4).tolist()
            self.stroke(*((self.random.gauss(x, shake), self.random.gauss(y, shake)) for x, y in places))
            return
        shade = min(shade, self.rule_shade) if bold == 1 and not dash else shade
        thick = self.rule_width * bold + self.bold_dots * (dash > 0)
        left, top = round(min(x0, x1) - thick / 2), round(min(y0, y1) - thick / 2)
        line = np.full((round(abs(y1 - y0)) + thick, round(abs(x1 - x0)) + thick), shade, np.uint8)
        if dash:
            along = line.ravel() if thick == 1 else line if len(line) > thick else line.T
            along[
                np.arange(len(along)) % max(dash, 2 * thick, 3) >= max(thick, 0.6 * dash * (dash > 0.22 * self.size))
            ] = 0
        paste(self.ruled, line, left, top)

    def frame(self, left: float, top: float, right: float, bottom: float, dash: float = 0) -> None:
        for y in (top, bottom):
            self.rule(left, y, right, y, dash)
        for x in (left, right):
            self.rule(x, top, x, bottom, dash)

    def stroke(self, *knots: tuple[float, float]) -> None:
        """A line of the pen that belongs to no character."""
        coarse = spline(list(knots))
        steps = np.arange(0, coarse.shape[1] - 1, min(1, 0.7 / max(float(np.abs(np.diff(coarse)).max()), 0.01)))
        self.strokes.append(np.array([np.interp(steps, np.arange(len(row)), row) for row in coarse], np.float32))

    def decorate(self) -> None:
        """Now and then circle, underline, tick or cross out the thing written last."""
        random, thing = self.random, self.things[-1]
        x, y, width, height, _ = thing.box
        left, right, kind = x - width / 2, x + width / 2, random.random()

        def shaky(*knots: tuple[float, float]) -> None:
            self.stroke(*((a + random.gauss(0, 0.05 * height), b + random.gauss(0, 0.05 * height)) for a, b in knots))

        if kind < 0.045:
            wide, tall = 0.55 * width + height * random.uniform(0.2, 0.6), height * random.uniform(0.65, 1.05)
            turns = random.uniform(0, 7) + np.linspace(0, random.uniform(5.9, 7.2), 10)
            shaky(*zip(x + wide * np.cos(turns), y + tall * np.sin(turns), strict=True))
        elif kind < 0.09:
            under, rise = y + height * random.uniform(0.5, 0.85), random.gauss(0.05, 0.1) * height
            for row in [under, under + 0.2 * height][: random.choice([1, 1, 2])]:
                shaky((left - 0.2 * height, row + rise), (x, row), (right + 0.3 * height, row - rise))
        elif kind < 0.105:
            foot = right + random.uniform(-0.3, 0.4) * height, y + random.uniform(0.3, 0.8) * height
            shaky(
                (foot[0] - 0.3 * height, foot[1] - 0.25 * height),
                foot,
                foot,
                (foot[0] + 1.2 * height, y - 0.6 * height),
            )
        elif kind < 0.135:
            left, right, style = left - 0.15 * height, right + 0.15 * height, random.randrange(4)
            if style == 0 and width > height:
                for _ in range(random.randint(1, 3)):
                    tilt, row = random.gauss(0, 0.12) * height, y + random.gauss(0, 0.08) * height
                    shaky((left - 0.1 * height, row + tilt), (x, row), (right + 0.1 * height, row - tilt))
            elif style == 1:
                for way in (0.5, -0.5):
                    shaky((left, y + way * height), (right, y - way * height))
            elif style == 2:
                count = random.randint(4, 9)
                shaky(*(((left, right)[turn % 2], y + height * 0.7 * (turn / count - 0.5)) for turn in range(count)))
            else:
                count = round(random.uniform(3, 12) * max(1, width / height))
                shaky(*((left + (right - left) * turn / count, y + height * (turn % 2 - 0.5)) for turn in range(count)))
            self.things[-1] = replace(
                thing, kind=Kind.WORD, characters=[(STRUCK, a, b) for _, a, b in thing.characters]
            )

    def is_free(self, x: float, y: float, reach: float) -> bool:
        boxes = (thing.box for thing in self.things)
        return all(abs(x - box.x) > box.width / 2 + reach or abs(y - box.y) > box.height / 2 + reach for box in boxes)


def paste(layer: np.ndarray, patch: np.ndarray, left: int, top: int) -> None:
    """Darken the layer with whatever of the patch falls on it."""
    part = patch[max(-top, 0) : max(len(layer) - top, 0), max(-left, 0) : max(layer.shape[1] - left, 0)]
    window = layer[max(top, 0) :, max(left, 0) :][: len(part), : part.shape[1]]
    np.maximum(window, part, out=window)
