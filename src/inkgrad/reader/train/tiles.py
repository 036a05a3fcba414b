"""Scenes as the finder's training data: tiles, and for each cell its kind and its box."""

from collections.abc import Iterable
from dataclasses import replace
from math import cos, exp, log, sin
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad import Dataset
from inkgrad.reader.draw.scenes import DOCUMENT_SIDE, Scene, Scenes
from inkgrad.reader.draw.sheet import Thing
from inkgrad.reader.find.maps import CELL, CHANNELS, END_REACH, LARGEST, PAPER_VALUE, SMALLEST, USUAL, Kind, contrast
from inkgrad.reader.pyramid import Pixels

TILE = DOCUMENT_SIDE // 2
IGNORED = -1  # a cell whose kind nobody could tell
_LIGHT_INK, _COLOURLESS = 0.1, 0.12  # shares of the pictures


def tiles_of(drawn: Iterable[Scene], scenes: Scenes) -> Dataset:
    """Documents at half size and from afar, crops at any size, and a few close-ups from `scenes`."""
    random, shelves = scenes.random, _Shelves(scenes.random)
    for scene in drawn:
        if scene.pixels.shape[:2] != (DOCUMENT_SIDE, DOCUMENT_SIDE):
            shelves.add(scene, exp(random.triangular(log(6), log(70), log(20))) / scene.size)
            continue
        shelves.add(scene, 0.5)
        if random.random() < 0.6:
            shelves.add(scene, random.choice([0.25, 0.25, 0.125, 0.125, 0.0625]))
        if random.random() < 0.06:
            shelves.add(scenes.close_up(TILE), 1)
    return shelves.dataset()


def cell_targets(things: Iterable[Thing], width: int, height: int) -> NDArray[np.float16]:
    """(height / CELL, width / CELL, 6), rounded up: kind, box and light ink.

    Only a line's core is marked, so neighbours stay apart.
    """
    targets = np.zeros((-(-height // CELL), -(-width // CELL), 6), np.float16)
    for thing in things:
        x, y, wide, tall, angle = thing.box
        left, top, right, bottom = (int(side // CELL) for side in thing.box.bounds)
        left, top = max(left - 1, 0), max(top - 1, 0)
        window = targets[top : max(bottom + 2, 0), left : max(right + 2, 0)]
        if not 1.8 < tall < 1.3 * LARGEST or not window.size:
            continue
        rows, columns = np.arange(len(window))[:, None], np.arange(window.shape[1])
        dx, dy = (columns + left + 0.5) * CELL - x, (rows + top + 0.5) * CELL - y
        along, across = dx * cos(angle) + dy * sin(angle), dy * cos(angle) - dx * sin(angle)
        beyond = np.maximum(abs(along) - max(wide / 2 - 0.1 * tall, 2.3), abs(across) - max(0.2 * tall, 2.3))
        kinds, core = window[..., 0], beyond < 0
        kinds[(beyond < 1.2) & (kinds == 0)] = IGNORED
        sliver = min(x + wide / 2, width - x + wide / 2) < min(0.6 * tall, 0.75 * wide)
        if thing.hidden or sliver or thing.overhang(height) > 0.25 or tall > LARGEST or tall < 2.5:
            kinds[core] = IGNORED
        elif tall < SMALLEST:
            kinds[core] = Kind.SMALL_HAND if thing.kind in (Kind.NUMBER, Kind.WORD) else Kind.SMALL_PRINT
        else:
            along, across = along[core], across[core]
            ends = (
                np.clip(way / tall, 0, END_REACH) * 2
                for way in (along + min(wide / 2, x), min(wide / 2, width - x) - along)
            )
            same = np.ones_like(along)
            shape = -4 * across / tall, same * 2 * log(tall / USUAL), *ends
            window[core] = np.column_stack([same * thing.kind, *shape, same * thing.light_ink])
    return targets


class _Shelves:
    """Packs pictures into tiles, with bare paper between them as there is round a picture that is being read."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._tiles: list[tuple[NDArray[np.uint8], NDArray[np.float16]]] = []
        self._spaces: list[tuple[int, int, int, int, int]] = []  # height, width, top and left in cells, and the tile

    def add(self, scene: Scene, zoom: float) -> None:
        random = self._random
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        size = [max(4, round(side * zoom)) for side in scene.pixels.shape[1::-1]]
        pixels: Pixels = np.asarray(cv2.resize(scene.pixels, size, interpolation=method), np.uint8)[:TILE, :TILE]
        things = [replace(thing, box=thing.box.scaled(zoom)) for thing in scene.things]
        targets = cell_targets(things, *pixels.shape[1::-1])
        characters = sum(len(thing.characters) for thing in things)  # one alone seldom says which way is up
        turns = random.choice([1, 2, 3]) if random.random() < min(0.11, 0.015 * characters) else 0
        if turns:
            pixels, targets = np.ascontiguousarray(np.rot90(pixels, turns)), np.rot90(targets, turns).copy()
            kinds = targets[..., 0]
            kinds[(kinds > 0) & (kinds < Kind.SMALL_HAND)] = Kind.TURNED_ONCE + turns - 1
        if random.random() < _LIGHT_INK:
            pixels, targets[..., 5] = 255 - pixels, 1 - targets[..., 5]
        x = contrast(pixels)
        if random.random() < _COLOURLESS:
            x[..., 4:] = PAPER_VALUE
        self._place(x, targets)

    def _place(self, x: NDArray[np.uint8], y: NDArray[np.float16]) -> None:
        tall, wide = y.shape[:2]
        fitting = [space for space in self._spaces if space[0] >= tall and space[1] >= wide]
        if fitting:
            self._spaces.remove(space := min(fitting))
        else:
            space = TILE // CELL, TILE // CELL, 0, 0, len(self._tiles)
            bare = np.full((TILE // 2, TILE // 2, CHANNELS), PAPER_VALUE, np.uint8)
            self._tiles.append((bare, np.zeros((TILE // CELL, TILE // CELL, 6), np.float16)))
        height, width, top, left, tile = space
        self._tiles[tile][0][top * CELL // 2 :, left * CELL // 2 :][: len(x), : x.shape[1]] = x
        self._tiles[tile][1][top : top + tall, left : left + wide] = y
        tall, wide = (side + self._random.randint(4, 6) for side in (tall, wide))
        rest = (min(tall, height), width - wide, top, left + wide, tile), (height - tall, width, top + tall, left, tile)
        self._spaces = self._spaces[-60:] + [space for space in rest if min(space[:2]) > 3]

    def dataset(self) -> Dataset:
        return Dataset(*map(np.stack, zip(*self._tiles, strict=True)))
