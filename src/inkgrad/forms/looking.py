"""All that forms and tables ask of the reader's networks."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from inkgrad.forms.pixels import Box, Pixels, darkness
from inkgrad.reader import Reader
from inkgrad.reader.confidence import calibrated
from inkgrad.reader.decode import Frames, Guesses, guess
from inkgrad.reader.hints import apply_hints
from inkgrad.reader.network import shipped_reader

__all__ = ["BoxReading", "Tile", "apply_hints", "look_at", "print_in"]


@dataclass
class BoxReading:
    kinds: dict[str, float]
    views: list[Frames]
    guesses: Guesses
    box: Box

    @property
    def kind(self) -> str:
        return max(self.kinds, key=lambda kind: self.kinds[kind])


@dataclass
class Tile:
    """A small picture on white, and the box of the writing in it."""

    pixels: Pixels
    box: Box


def look_at(reader: Reader, tiles: Sequence[Tile]) -> list[BoxReading]:
    """Read each tile as one number."""
    readings = []
    for tile in tiles:
        left, top, right, bottom = tile.box
        ink = darkness(tile.pixels)[top:bottom, left:right]
        ink = cv2.resize(ink, (max(2, 26 * ink.shape[1] // len(ink)), 26), interpolation=cv2.INTER_AREA)
        line = np.pad(cv2.convertScaleAbs(ink, alpha=255 / max(ink.max(), 1)), ((3, 3), (16, 16 + -ink.shape[1] % 4)))
        chances = np.exp(shipped_reader()._logits(line.astype(np.uint8)))
        frames = Frames(chances / chances.sum(axis=1, keepdims=True), np.arange(len(chances), dtype=np.float64))
        word = sum(chance for text, chance in guess([frames]).items() if "?" in text)
        views = [frames.without_letters()]
        guesses = calibrated({text: chance for text, chance in guess(views).items() if text})
        kinds = {"number": 1 - word, "word": word} if guesses else {"empty": 1.0}
        readings.append(BoxReading(kinds, views, guesses, tile.box))
    return readings


def print_in(reader: Reader, pixels: Pixels) -> list[Box]:
    """The boxes of a picture's printed words and numbers."""
    return []
