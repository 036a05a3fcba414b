"""Scenes as the line network's training data: boxes as the finder might give them, with their texts."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from math import exp
from random import Random

import numpy as np

from inkgrad import Dataset
from inkgrad.reader.alphabet import CLASSES, FILLER, GAP, MARKS, MORE
from inkgrad.reader.boxes import Box, spanning
from inkgrad.reader.draw.scenes import Scene, Scenes
from inkgrad.reader.draw.sheet import Thing
from inkgrad.reader.find.maps import Kind
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.crops import FRAME_WIDTH, LINE_HEIGHT, Crop, box_columns, cut

LINE_WIDTH = 256
_LINES_FROM = {Kind.NUMBER: 1.0, Kind.WORD: 0.4, Kind.PRINTED_NUMBER: 0.35, Kind.PRINT: 0.12}  # chances
_PARTS = {Kind.NUMBER: 0.12, Kind.WORD: 0.45, Kind.PRINTED_NUMBER: 0.1, Kind.PRINT: 0.45}  # boxes on only part
_MOST_LINES = 16  # from one scene, so that a dense table's one hand does not outweigh the others


def draw_lines(scenes: Scenes, documents: int) -> list[tuple[Crop, str]]:
    return [line for scene in scenes.mixture(documents) for line in lines_of(scene, scenes.random)]


def roughly(box: Box, random: Random) -> Box:
    """The box with its place, height and angle a little wrong."""
    rough = random.choice([0.6, 1, 1.8])
    return box.moved(0, random.gauss(0, 0.045 * rough) * box.height)._replace(
        height=box.height * exp(random.gauss(0, 0.09 * rough)),
        angle=box.angle + random.gauss(0, 0.06) * min(1, 1.5 * box.height / box.width),
    )


def lines_of(scene: Scene, random: Random) -> Iterable[tuple[Crop, str]]:
    """Boxes as the finder might give them: mostly whole, but also parts, pairs and bare paper."""
    height, width = scene.pixels.shape[:2]
    pyramid = Pyramid(scene.pixels)
    things = [thing for thing in scene.things if not thing.hidden and thing.box.height > 10]
    things = [thing for thing in things if thing.overhang(height) < 0.15]
    chosen = [thing for thing in things if len(things) == 1 or random.random() < _LINES_FROM[thing.kind]]
    chosen *= 2 if len(things) == 1 and things[0].kind == Kind.NUMBER and len(things[0].text) > 2 else 1
    for thing in random.sample(chosen, min(len(chosen), _MOST_LINES)):
        if example := _boxed(thing, things, width, random):
            box, text = example
            if random.random() < (0.5 if "," in text else 0.08 * (len(text) > 2)):  # a box may miss the tails
                box = box.moved(0, -0.07 * box.height)._replace(height=0.86 * box.height)
            box = roughly(box, random)
            stretch = min(exp(random.gauss(0.03, 0.13)), (LINE_WIDTH - 40) / box_columns(box))
            if stretch > 0.65:
                yield cut(pyramid, box, thing.light_ink, stretch), text
    bare = Box(random.uniform(0, width), random.uniform(0, height), scene.size * random.uniform(0.3, 2), scene.size)
    if (len(things) > 1 or random.random() < 0.3) and not any(
        abs(bare.x - box.x) < (bare.width + box.width) / 2 + 4
        and abs(bare.y - box.y) < 0.4 * (bare.height + box.height)
        for box in (thing.box for thing in scene.things)
    ):
        yield cut(pyramid, bare), ""


def _boxed(thing: Thing, things: Sequence[Thing], width: int, random: Random) -> tuple[Box, str] | None:
    """A box on the thing, on part of it or on it and its neighbours, and what the line network should say of it."""
    box, unit = thing.box, thing.box.height
    before, after = _neighbours(thing, things)
    if after and random.random() < (0.3 if thing.text == FILLER else 0.22) and box.bounds[0] > 0:
        row = [thing, *takewhile(lambda other: other.box.bounds[2] < width, after[: random.choice([1, 1, 2, 4])])]
        return spanning([one.box for one in row]), GAP.join(one.text for one in row)

    labels, starts, ends = zip(*((label, a * unit, b * unit) for label, a, b in thing.characters), strict=True)
    shown = [
        at for at in range(len(labels)) if box.x + starts[at] > -0.1 * unit and box.x + ends[at] < width + 0.1 * unit
    ]
    if not shown:
        return None
    # Where the picture's edge cuts a number, the character beyond the box must still be in view.
    first, last = shown[0] + (shown[0] > 0), shown[-1] - (shown[-1] < len(labels) - 1)
    if last > first and (random.random() < _PARTS[thing.kind] or ends[last] - starts[first] > 8 * unit):
        first, last = sorted([random.randint(first, last), random.choice([first, last])])
    text, left_out = "".join(labels[first : last + 1]), ("".join(labels[:first]), "".join(labels[last + 1 :]))
    if not text.strip(MARKS):
        return None
    if thing.kind in (Kind.NUMBER, Kind.PRINTED_NUMBER):  # a sign or a point that the box just misses is still read
        text = (MORE if left_out[0].strip(MARKS) else left_out[0]) + text + MORE * bool(left_out[1].strip(MARKS))
    rooms = (
        starts[first] - ends[first - 1] if first else _gap(thing, before[0]) if before else unit,
        starts[last + 1] - ends[last] if last < len(labels) - 1 else _gap(thing, after[0]) if after else unit,
    )
    outward = [
        min(
            unit * max(random.gauss(0.04, 0.11) + random.random() * (random.random() < 0.2), -0.2),
            0.8 * max(room, 0) + 1,
        )
        for room in rooms
    ]
    end = ends[last] + outward[1]
    return box.between(min(starts[first] - outward[0], end - 0.15 * unit), end), text


def _neighbours(thing: Thing, things: Sequence[Thing]) -> tuple[list[Thing], list[Thing]]:
    """The things that carry on its row to the left and to the right, the nearest first."""
    places = [(thing.box.place_of(other.box), other) for other in things if other is not thing]
    row = sorted((one for one in places if abs(one[0][1]) < 0.35 * thing.box.height), key=lambda one: abs(one[0][0]))
    sides: tuple[list[Thing], list[Thing]] = [], []
    for (along, _), other in row:
        side = sides[along > 0]
        if _gap(side[-1] if side else thing, other) < 2.3 * thing.box.height:
            side.append(other)
    return sides


def _gap(one: Thing, other: Thing) -> float:
    return abs(one.box.place_of(other.box)[0]) - (one.box.width + other.box.width) / 2


def packed(lines: Sequence[tuple[Crop, str]], width: int = LINE_WIDTH) -> Dataset:
    """Crops side by side, as the reader lays them too, in rows of `width` with their CTC labels."""
    rows: list[tuple[list[Crop], list[str]]] = []
    unfilled: list[tuple[int, int]] = []  # (columns left, row)
    for crop, text in lines:
        needs = max(crop.shape[1], 2 * FRAME_WIDTH * len(text))  # a repeat needs a blank before it
        if needs > width:
            continue
        fitting = [one for one in unfilled if one[0] >= needs]
        if fitting:
            unfilled.remove(spot := min(fitting))
        else:
            spot = width, len(rows)
            rows.append(([], []))
        rows[spot[1]][0].append(crop)
        rows[spot[1]][1].append(text)
        unfilled = [*unfilled[-30:], (spot[0] - needs, spot[1])]
    x = np.zeros((len(rows), LINE_HEIGHT, width, 4), np.uint8)
    y = np.full((len(rows), width // FRAME_WIDTH // 2), -1)
    for pixels, labels, (crops, texts) in zip(x, y, rows, strict=True):
        row, text = np.hstack(crops), "".join(texts)
        pixels[:, : row.shape[1]] = row
        labels[: len(text)] = [CLASSES.index(character) for character in text]
    return Dataset(x, y)
