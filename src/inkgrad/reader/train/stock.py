"""Fresh drawings for training: some processes draw them into a folder, and each network takes them from there."""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad import Dataset
from inkgrad.errors import TrainingWarning
from inkgrad.reader.draw.fonts import Fonts
from inkgrad.reader.draw.scenes import Scene, Scenes
from inkgrad.reader.train.lines import lines_of, packed
from inkgrad.reader.train.tiles import tiles_of

_PARTS_PER_BANK, _GLYPHS_PER_DOCUMENT = 6, 4  # a stock of glyphs serves this many parts
_MOST_FAILURES = 5  # in a row
_MOST_WAITING, _REMEMBERED = 2, 4  # epochs' worth, on disk and in memory
_LEAST_NEW, _MOST_NEW = 0.1, 0.6  # of an epoch: drawing a scene takes as long as learning from it, so each serves again


def keep_drawing(folder: Path, seed: str, fonts: Callable[[], Fonts], documents: int, rows: dict[str, int]) -> None:
    """Draw parts of this many documents until the process is ended. `rows` has the size of each network's epoch."""
    cv2.setNumThreads(1)
    failures = 0
    for bank in count():
        scenes = Scenes(f"{seed} {bank}", fonts(), _GLYPHS_PER_DOCUMENT * _PARTS_PER_BANK * documents)
        for part in range(_PARTS_PER_BANK):
            while not (wanted := [kind for kind in rows if _rows_waiting(folder, kind) < _MOST_WAITING * rows[kind]]):
                time.sleep(0.2)
            try:
                drawn = list(scenes.mixture(documents))
                made = {kind: tiles_of(drawn, scenes) if kind == "tiles" else _lines(drawn, scenes) for kind in wanted}
            except (ArithmeticError, LookupError, ValueError, cv2.error) as error:
                # One freak among a million random scenes should not cost hours of training.
                if (failures := failures + 1) > _MOST_FAILURES:
                    raise
                warnings.warn(f"left out a part that could not be drawn: {error!r}", TrainingWarning, stacklevel=1)
                continue
            failures = 0
            for kind, (x, y) in made.items():
                with (unfinished := folder / f"{seed} {bank} {part}.{len(x)}.unfinished").open("wb") as file:
                    np.save(file, x)
                    np.save(file, y)
                unfinished.rename(unfinished.with_suffix(f".{kind}"))


def _lines(drawn: list[Scene], scenes: Scenes) -> Dataset:
    lines = [line for scene in drawn for line in lines_of(scene, scenes.random)]
    scenes.random.shuffle(lines)  # or a number could be copied from its twin beside it
    return packed(lines)


def _rows_waiting(folder: Path, kind: str) -> int:
    return sum(int(file.suffixes[-2][1:]) for file in folder.glob(f"*.{kind}"))


class Stock:
    """Epochs of `rows` "lines" or "tiles": what has been drawn since the last, and then what has served least.

    `check` is called now and then, and raises if nothing more will come.
    """

    def __init__(self, folder: Path, kind: str, rows: int, check: Callable[[], None] = lambda: None) -> None:
        self._folder, self._kind, self._rows, self._check = folder, kind, rows, check
        self._parts: list[tuple[NDArray[Any], NDArray[Any]]] = []  # inputs and targets, the oldest first
        self._uses: list[int] = []
        self._thread = ThreadPoolExecutor(1)
        self._next = self._thread.submit(self._epoch)

    def take(self) -> Dataset:
        """Return an epoch, and gather the next while that one is learned."""
        epoch, self._next = self._next.result(), self._thread.submit(self._epoch)
        return epoch

    def _epoch(self) -> Dataset:
        self._load()
        chosen, wanted = [], self._rows
        for index in cycle(np.argsort(self._uses, kind="stable").tolist()):
            self._uses[index] += 1
            chosen.append([array[:wanted] for array in self._parts[index]])
            if not (wanted := wanted - len(chosen[-1][0])):
                break
        return Dataset(*map(np.concatenate, zip(*chosen, strict=True)))

    def _load(self) -> None:
        self._check()
        while _rows_waiting(self._folder, self._kind) < _LEAST_NEW * self._rows:
            time.sleep(0.1)
            self._check()
        new = 0
        for path in self._folder.glob(f"*.{self._kind}"):
            if new < _MOST_NEW * self._rows:
                with path.open("rb") as file:
                    self._parts.append((np.load(file), np.load(file)))
                path.unlink()
                self._uses.append(0)
                new += len(self._parts[-1][0])
        while sum(len(x) for x, _ in self._parts[1:]) > _REMEMBERED * self._rows:
            del self._parts[0], self._uses[0]
