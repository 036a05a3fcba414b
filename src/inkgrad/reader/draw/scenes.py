"""Drawn pictures of documents, each with everything that is written on it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, log
from random import Random

from inkgrad import datasets
from inkgrad.reader.draw import layouts
from inkgrad.reader.draw.camera import photograph
from inkgrad.reader.draw.clutter import add_clutter, add_dirt, add_staples
from inkgrad.reader.draw.fonts import Fonts
from inkgrad.reader.draw.glyphs import fresh_bank
from inkgrad.reader.draw.paper import Paper
from inkgrad.reader.draw.sheet import Sheet, Thing
from inkgrad.reader.pyramid import Pixels

DOCUMENT_SIDE = 384
_LAYOUTS = {layouts.table: 36, layouts.form: 33, layouts.notes: 22, layouts.digit_rows: 9}


@dataclass
class Scene:
    """Dark ink on light paper. `size` is the usual height of a handwritten digit."""

    pixels: Pixels
    things: list[Thing]
    size: float


class Scenes:
    """Draws from a stock of about `glyphs` digits of each kind. One seed always gives the same scenes."""

    def __init__(self, seed: str, fonts: Fonts, glyphs: int = 3000) -> None:
        self.random, self._fonts = Random(seed), fonts
        mnist = datasets.mnist(valid=0).train  # never the test digits: the reader is measured on those
        self._bank = fresh_bank(mnist, glyphs, self.random)
        self._paper = Paper(self.random, patterns=2 + glyphs // 300)

    def mixture(self, documents: int) -> Iterator[Scene]:
        """Square documents, each followed by three crops."""
        for _ in range(documents):
            yield self.document(DOCUMENT_SIDE, DOCUMENT_SIDE)
            yield from (self.crop() for _ in range(3))

    def document(self, width: int, height: int) -> Scene:
        """Part of a table, a form or a page of notes."""
        random = self.random
        sheet = self._sheet(width, height, exp(random.triangular(log(17), log(96), log(32))))
        random.choices(list(_LAYOUTS), list(_LAYOUTS.values()))[0](sheet)
        sheet.on_screen = random.random() < 0.05
        add_clutter(sheet)
        if not sheet.on_screen:
            add_staples(sheet)
        angle = random.gauss(0, 0.025 if random.random() < 0.8 else 0.14)
        return Scene(*photograph(sheet, self._paper, angle), sheet.size)

    def crop(self) -> Scene:
        """One number or word, in a picture that ends near it."""
        size = self.random.uniform(24, 64)
        sheet = self._sheet(round(12 * size), round(4 * size), size)
        sheet.on_screen = self.random.random() < (0.3 if sheet.writer.tidy else 0.06)
        if self.random.random() < (0.5 if sheet.on_screen else 0.08):  # a marker, or a drawing program's brush
            sheet.pen_radius = size * self.random.uniform(0.015 if sheet.writer.solid else 0.05, 0.1)
        frame = layouts.alone(sheet)
        if not sheet.on_screen:
            add_clutter(sheet)
        return Scene(*photograph(sheet, self._paper, self.random.gauss(0, 0.02), frame), size)

    def close_up(self, side: int) -> Scene:
        """Writing too large for the finder, whose strokes must not pass for numbers of their own."""
        sheet = self._sheet(side, side, exp(self.random.uniform(log(64), log(420))))
        sheet.rule_width = min(sheet.rule_width, 6)
        self.random.choice([layouts.notes, layouts.digit_rows, layouts.table])(sheet)
        add_clutter(sheet)
        return Scene(*photograph(sheet, self._paper, self.random.gauss(0, 0.1)), sheet.size)

    def portrait(self) -> Scene:
        """One large number or word on a sheet with specks, as in a photograph taken from close by."""
        size = self.random.uniform(90, 260)
        sheet = self._sheet(round(3.5 * size), round(2.6 * size), size)
        sheet.rule_width = min(sheet.rule_width, 4)
        written, kind = layouts.handwriting(sheet, self.random.choice(["digit", "digit", "short", "word"]), room=2.5)
        sheet.write(written, kind, (sheet.width - written.width * size) / 2, sheet.height / 2, size)
        add_clutter(sheet)
        add_dirt(sheet)
        return Scene(*photograph(sheet, self._paper, self.random.gauss(0, 0.05)), size)

    def _sheet(self, width: int, height: int, size: float) -> Sheet:
        return Sheet(width, height, size, self._bank, self._fonts, self.random)
