"""A user's labelled pictures as training lines."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import log2
from pathlib import Path
from random import Random

from inkgrad.data.pictures import open_pages
from inkgrad.errors import DataError, TrainingWarning
from inkgrad.reader.boxes import Box, spanning
from inkgrad.reader.find.sightings import clearest
from inkgrad.reader.labels_csv import read_labels
from inkgrad.reader.order import in_rows
from inkgrad.reader.page import Page, read_page
from inkgrad.reader.pyramid import WORKING_SIZE, Pixels, Pyramid, pixels_of
from inkgrad.reader.recognise.crops import LINE_HEIGHT, Crop, cut
from inkgrad.reader.recognise.lines import Line, LineReader
from inkgrad.reader.results import REVIEW_BELOW
from inkgrad.reader.stages import load_stages
from inkgrad.reader.train.lines import roughly


@dataclass
class Example:
    """A number with its surroundings, small enough to keep by the thousand."""

    pixels: Pixels
    box: Box
    light_ink: bool
    text: str

    def distorted(self, random: Random) -> tuple[Crop, str]:
        ends = (self.box.width / 2 + self.box.height * random.gauss(0.04, 0.06) for _ in range(2))
        box = roughly(self.box.between(-next(ends), next(ends)), random)
        return cut(Pyramid(self.pixels), box, self.light_ink, random.uniform(0.85, 1.3)), self.text


def labelled_examples(folder: Path) -> list[Example]:
    """Cut out each labelled picture's numbers. In a label, `|` or a newline parts the lines of a page."""
    stages, skipped, lost = load_stages(), [], list[str]()
    examples: list[Example] = []
    for file, texts in read_labels(folder / "labels.csv"):
        try:
            page = read_page(pixels_of(next(open_pages(folder / file, enough=WORKING_SIZE, colour=True))), stages)
        except DataError as error:
            raise DataError(f"{folder / file}: {error}") from error
        fitting = [rows for rows in _ways_to_part(page, stages.lines) if len(rows) == len(texts)]
        if not fitting:
            skipped.append(file)
            continue
        lost += [f"{file} shows {read}, not {text}" for read, text in _zeros_lost(page, texts)]
        rows = min(
            fitting, key=lambda rows: sum(abs(_length(row) - len(text)) for row, text in zip(rows, texts, strict=True))
        )
        examples += [example for row, text in zip(rows, texts, strict=True) for example in _cut_out(page, row, text)]
    if lost:
        raise DataError(
            f"{folder / 'labels.csv'} seems to have lost zeros, as in a spreadsheet: {'; '.join(lost[:3])}. "
            "Format the column as text, or put an apostrophe before each such label"
        )
    if not examples:
        raise DataError(f"{folder}: no picture shows as many lines of writing as its label has")
    if skipped:
        message = f"left out {len(skipped)} pictures whose lines do not match their labels, such as {skipped[0]}"
        warnings.warn(message, TrainingWarning, stacklevel=2)
    return examples


def _zeros_lost(page: Page, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A sure reading and its label, where that is what a spreadsheet would make of the reading."""
    if len(texts) == len(page.numbers) == 1 and page.numbers[0].is_right >= REVIEW_BELOW:
        read = page.numbers[0].line.best[0]
        if read != texts[0] and re.fullmatch(r"[0-9]+(\.[0-9]+)?", read) and texts[0] == f"{float(read):.15g}":
            yield read, texts[0]


def _ways_to_part(page: Page, reader: LineReader) -> Iterator[list[list[Line]]]:
    """Rows of the numbers that were read, and rows of all the handwriting: an odd hand may pass for words."""
    by_hand = [(one.box, one.light_ink) for one in clearest(page.patches) if one.kind in ("number", "word")]
    # A crop may catch its neighbours, but those run off its edge.
    inside = [one for one in by_hand if 0.4 < one[0].y / one[0].height < page.pyramid.height / one[0].height - 0.4]
    for lines in ([one.line for one in page.numbers], reader.read(page.pyramid, inside)):
        yield [[lines[index] for index in row] for row in in_rows([line.box for line in lines])]


def _length(row: Sequence[Line]) -> int:
    return sum(max(len(line.best[0]), round(sum(line.counts.values()))) for line in row)


def _cut_out(page: Page, row: Sequence[Line], text: str) -> Iterator[Example]:
    """Each number of a row apart if their lengths add up to the label's, and else the row as one."""
    ends = list(accumulate(len(line.best[0]) for line in row))
    parts = [(line.box, text[end - len(line.best[0]) : end]) for line, end in zip(row, ends, strict=True)]
    if ends[-1] != len(text) or not all(part for _, part in parts):
        parts = [(spanning([line.box for line in row]), text)]
    for box, part in parts:
        level = max(0, int(log2(box.height / LINE_HEIGHT)))
        box = box.scaled(0.5**level)
        around = box._replace(width=box.width + 3 * box.height, height=2 * box.height)
        left, top, right, bottom = (max(0, round(side)) for side in around.bounds)
        yield Example(
            page.pyramid[level][top:bottom, left:right].copy(), box.moved(-left, -top), row[0].light_ink, part
        )
