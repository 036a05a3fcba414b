"""All that forms and tables ask of the reader's networks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inkgrad.forms.pixels import Box, Pixels, union
from inkgrad.reader import Frames, Reader, guess
from inkgrad.reader.boxes import Box as LineBox
from inkgrad.reader.pyramid import Pyramid

Guesses = dict[str, float]  # the likeliest first
Line = tuple[float, float, float, float, float]  # x and y of its middle, width, height and angle
Tile = list[tuple[Pixels, Line]]  # pictures of the same writing, each with its line


@dataclass
class Look:
    """What the line network makes of a tile. The counts are expected numbers of characters."""

    views: list[Frames]
    guesses: Guesses  # of the number alone, with fillers and crossed-out characters passed over
    digits: float
    letters: float
    struck: float
    fillers: float
    printed: float  # of the digits and the letters

    @property
    def characters(self) -> float:
        return self.digits + self.letters + self.struck

    @property
    def others(self) -> float:
        return self.letters + self.struck + self.fillers


def look_at(reader: Reader, tiles: Sequence[Tile]) -> list[Look]:
    """Read each tile as one number. The pictures lie side by side on one sheet, so that they are read together."""
    pictures = [picture for tile in tiles for picture in tile]
    if not pictures:
        return []
    width = max(2048, *(picture.shape[1] for picture, _ in pictures))
    places, x, y, bottom = [], 0, 0, 0
    for picture, _ in pictures:
        x, y = (x, y) if x + picture.shape[1] <= width else (0, bottom)
        places.append((x, y))
        x, bottom = x + picture.shape[1], max(bottom, y + len(picture))
    sheet, boxes = np.full((bottom, width, 3), 255, np.uint8), []
    for (picture, line), (x, y) in zip(pictures, places, strict=True):
        sheet[y : y + len(picture), x : x + picture.shape[1]] = np.atleast_3d(picture)
        boxes.append((LineBox(*line).moved(x, y), False))

    pyramid, stages, looks = Pyramid(sheet), reader.stages, []
    lines = iter(stages.lines.read(pyramid, boxes))
    for tile in tiles:
        some = [next(lines) for _ in tile]
        each = [stages.rereader.reread(pyramid, line)[0] if stages.rereader else line.views for line in some]
        most = max(map(len, each))  # a picture that left no doubt was read once, and counts no less for that
        views = [view for own in each for view in own * (most // len(own))]
        counts = {sign: sum(line.counts[sign] for line in some) / len(some) for sign in some[0].counts}
        guesses = {text: chance for text, chance in guess(views).items() if text.strip(".,-/+:")}
        digits, letters = counts["written"] + counts["printed"], counts["letter"] + counts["printed letter"]
        looks.append(
            Look(
                views,
                guesses,
                digits,
                letters,
                counts["struck"],
                counts["filler"],
                counts["printed"] + counts["printed letter"],
            )
        )
    return looks


def writing_in(reader: Reader, pixels: Pixels) -> tuple[list[Box], list[Box]]:
    """The boxes of a picture's words and numbers: the printed ones, and the handwritten."""
    found = [(union(one.box.bounds), one.kind.startswith("print")) for one in reader.find(pixels)]
    return [box for box, printed in found if printed], [box for box, printed in found if not printed]
