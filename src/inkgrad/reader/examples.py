"""A user's labelled pictures as training lines."""

import warnings
from collections.abc import Callable
from pathlib import Path
from random import Random

import cv2
import numpy as np

from inkgrad.data.dataset import Dataset
from inkgrad.data.pictures import Grey, open_pages
from inkgrad.errors import DataError, TrainingWarning
from inkgrad.reader.alphabet import FRAME_WIDTH, LINE_HEIGHT
from inkgrad.reader.attempts import best_attempt
from inkgrad.reader.ink import WORKING_SIZE
from inkgrad.reader.labels_csv import is_label, read_labels
from inkgrad.reader.network import shipped_reader
from inkgrad.reader.page import in_rows
from inkgrad.reader.strips import Strip
from inkgrad.reader.synth.lines import LINE_WIDTH, encode

__all__ = ["Example", "is_label", "labelled_strips", "mixed_lines"]

Example = tuple[Strip, str]


def labelled_strips(folder: Path) -> list[Example]:
    """Cut out each labelled picture's lines. In a label, `|` or a newline parts the lines of a page."""
    recogniser, skipped = shipped_reader(), []
    examples: list[Example] = []
    for file, texts in read_labels(folder / "labels.csv"):
        try:
            picture = next(open_pages(folder / file, enough=WORKING_SIZE))
        except DataError as error:
            raise DataError(f"{folder / file}: {error}") from error
        attempt = best_attempt(picture, recogniser)
        lines = attempt.lines if attempt else []
        if len(lines) > len(texts):
            lines = [line for line in lines if any(span.is_number for span in line)]
        if attempt and len(lines) > len(texts):  # a crop may catch its neighbours, but those run off its edge
            boxes = [line[0].strip.box(line[0].start, line[-1].end) for line in lines]
            lowest = len(attempt.ink.mask) - 2
            lines = [line for line, box in zip(lines, boxes, strict=True) if box[1] >= 2 and box[3] <= lowest]
        if len(lines) == len(texts):
            strips = [lines[index][0].strip.shrunk(2 * LINE_HEIGHT) for row in in_rows(lines) for index in row]
            examples += zip(strips, texts, strict=True)
        else:
            skipped.append(file)
    if not examples:
        raise DataError(f"{folder}: no picture shows as many lines of writing as its label has")
    if skipped:
        message = f"left out {len(skipped)} pictures whose lines do not match their labels, such as {skipped[0]}"
        warnings.warn(message, TrainingWarning, stacklevel=2)
    return examples


def mixed_lines(examples: list[Example], count: int, draw: Callable[[int], Dataset], random: Random) -> Dataset:
    """As much work as `count` drawn lines: half the user's, distorted anew, and half drawn, so as not to forget."""
    longest = max(len(text) for _, text in examples)
    width = LINE_WIDTH * (1 + longest // 13)
    half = max(16, count * LINE_WIDTH // width // 2)
    lines, texts = zip(*(_filled_line(examples, width, random) for _ in range(half)), strict=True)
    drawn, labels = draw(half), encode(texts, width)
    x = np.pad(drawn.x, ((0, 0), (0, 0), (0, width - LINE_WIDTH)))
    y = np.pad(drawn.y, ((0, 0), (0, labels.shape[1] - drawn.y.shape[1])), constant_values=-1)
    return Dataset(np.concatenate([np.stack(lines), x]), np.concatenate([labels, y]))


def _filled_line(examples: list[Example], width: int, random: Random) -> tuple[Grey, str]:
    """Examples side by side, for as long as they fit."""
    line, text, used = np.zeros((LINE_HEIGHT, width), np.uint8), "", 0
    while True:
        strip, more = random.choice(examples)
        view, _ = strip.view(random.randint(20, 29), random.uniform(0.8, 1.4), random.random() < 0.5)
        needs = max(view.shape[1], 2 * FRAME_WIDTH * len(more))
        if used and used + needs > width:
            return line, text
        needs, slant = min(needs, width), random.gauss(0, 0.12)
        warp = np.array([[needs / view.shape[1], slant, -slant * LINE_HEIGHT / 2], [0, 1, random.uniform(-1.5, 1.5)]])
        if needs < view.shape[1]:
            view, warp[0, 0] = np.asarray(cv2.resize(view, (needs, LINE_HEIGHT), interpolation=cv2.INTER_AREA)), 1
        warped = cv2.warpAffine(view, warp, (needs, LINE_HEIGHT))
        line[:, used : used + needs] = cv2.convertScaleAbs(warped, alpha=random.uniform(0.75, 1.3))
        text, used = text + more, used + needs
