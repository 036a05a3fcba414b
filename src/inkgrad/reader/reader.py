"""The reader as people call it: on a picture, a document or a pile of files."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from math import prod
from pathlib import Path

from inkgrad import Model
from inkgrad.data.pictures import Picture, Source, open_pages
from inkgrad.errors import DataError, InkgradError
from inkgrad.files import PathLike
from inkgrad.reader.annotate import save_annotated
from inkgrad.reader.answers import numbers_of
from inkgrad.reader.find.maps import Kind
from inkgrad.reader.find.patches import search
from inkgrad.reader.find.sightings import Sighting, clearest
from inkgrad.reader.folders import Found
from inkgrad.reader.hints import Choices, Pattern
from inkgrad.reader.page import Page, read_page
from inkgrad.reader.piles import after_all, read_in_order
from inkgrad.reader.pyramid import WORKING_SIZE, Pixels, Pyramid, pixels_of
from inkgrad.reader.results import REVIEW_BELOW, Number, Reading
from inkgrad.reader.stages import load_stages

ChoicesLike = Choices | PathLike | Iterable[str]
_open = partial(open_pages, enough=WORKING_SIZE, colour=True)
_SUREST_BLANK_WITH_WRITING = 0.5
_SOME_WRITING = 1.5  # cells


class Reader:
    """Reads handwritten numbers. One reader may be used from several threads.

    `model` is a line reader or a classifier, as a file or a loaded Model; the default is the shipped one.
    `pattern` is the numbers' form, as `"##/##/####"` or `"6-8"`. `choices` is a list of the possible
    texts, or a CSV file of them. Readings less confident than `review_below` are flagged "unsure".
    `printed` gives printed numbers too.
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        pattern: Pattern | str | None = None,
        choices: ChoicesLike | None = None,
        review_below: float = REVIEW_BELOW,
        printed: bool = False,
    ) -> None:
        if not 0 <= review_below <= 1:
            raise InkgradError(f"the review threshold is a probability from 0 to 1, not {review_below}")
        if isinstance(choices, str | os.PathLike):
            choices = Choices.from_file(choices)
        self.choices = choices if choices is None or isinstance(choices, Choices) else Choices(choices)
        self.pattern = Pattern(pattern) if isinstance(pattern, str) else pattern
        self.review_below = review_below
        self.printed = printed
        self.stages = load_stages(model)

    def read(self, source: Source) -> Reading:
        """Read a path, a file's bytes, a PIL image or an array. A document's pages come as one reading."""
        first, *rest = self.read_pages(source)
        first.numbers += [number for page in rest for number in page.numbers]
        first.confidence = round(prod(page.confidence for page in (first, *rest)), 4)
        first.complete = prod(page.complete for page in (first, *rest))
        first.note = "" if first.numbers else first.note
        self.flag_unsure(first)
        if self.choices is not None:
            flag_duplicates([first])
        return first

    def read_pages(self, source: Source, name: str | None = None) -> Iterator[Reading]:
        """Yield a reading for each page. An unreadable source raises DataError."""
        name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "")
        try:
            for picture in _open(source):
                yield self.read_picture(picture, name)
        except DataError as error:
            raise DataError(f"{name}: {error}" if name else str(error)) from error

    def read_picture(self, picture: Picture, name: str = "") -> Reading:
        """Read a page that `inkgrad.data.pictures.open_pages` gave."""
        return self._reading(read_page(pixels_of(picture), self.stages, self.printed), picture, name)

    def find(self, pixels: Pixels) -> list[Sighting]:
        """What the finder alone sees in an upright RGB or grey picture: numbers, words and print."""
        return clearest(search(Pyramid(pixels), self.stages.finder, self.printed))

    def flag_unsure(self, reading: Reading) -> Reading:
        """Mark what is below this reader's threshold, clear the mark on the rest, and return the reading."""
        reading.unsure = reading.confidence < self.review_below
        for number in reading.numbers:
            number.flags = [flag for flag in number.flags if flag != "unsure"]
            if number.text and number.confidence < self.review_below:
                number.flags.append("unsure")
        return reading

    def read_files(self, paths: Iterable[PathLike], *, annotate: PathLike | None = None) -> Iterator[Reading]:
        """Yield a reading for each page of each file, in order. Folders are searched, and `-` is stdin.

        A file that cannot be read gives a reading with `error` set. With choices, nothing is yielded
        until all is read, so that both of two duplicates are flagged.
        """

        def read_one(picture: Picture, file: Found) -> Reading:
            page = read_page(pixels_of(picture), self.stages, self.printed)
            reading = self._reading(page, picture, file.name)
            if annotate is not None:
                save_annotated(picture, reading, Path(annotate) / file.short_name, page)
            return reading

        def failed(file: Found, page: int, cause: str) -> Reading:
            return Reading(file=file.name, page=page, error=cause)

        readings = read_in_order(paths, read_one, failed, _open)
        if self.choices is None:
            yield from readings
            return
        counts = Counter[str]()
        for reading in after_all(readings, lambda one: counts.update(number.text for number in one.numbers)):
            _flag_repeats(reading.numbers, counts)
            yield reading

    def _reading(self, page: Page, picture: Picture, name: str) -> Reading:
        numbers = numbers_of(page, picture.size, self.stages, self.pattern, self.choices)
        for number in numbers:
            number.page = picture.page
        note = "" if numbers else self._why_none(page)
        complete = min(page.complete, _SUREST_BLANK_WITH_WRITING) if note else page.complete
        confidence = round(complete * prod(number.confidence for number in numbers), 4)
        reading = Reading(numbers, confidence, file=name, page=picture.page, size=picture.size)
        reading.complete, reading.turned, reading.note = round(complete, 4), 90 * page.turns, note
        return self.flag_unsure(reading)

    def _why_none(self, page: Page) -> str:
        """A sentence for a page that has writing on it but gave no number."""
        by_hand = page.cells_of(Kind.NUMBER, Kind.WORD, Kind.TURNED_ONCE, Kind.TURNED_TWICE, Kind.TURNED_THRICE)
        in_print = page.cells_of(Kind.PRINTED_NUMBER, Kind.PRINT)
        if in_print > max(_SOME_WRITING, 10 * by_hand):
            return "the picture holds only print" + ("" if self.printed else "; --printed reads printed numbers")
        if by_hand + in_print + page.cells_of(Kind.SMALL_HAND, Kind.SMALL_PRINT) > _SOME_WRITING:
            return "the picture has writing, but none of it could be read as a number"
        return ""


def read(
    source: Source,
    *,
    model: Model | PathLike | None = None,
    pattern: Pattern | str | None = None,
    choices: ChoicesLike | None = None,
    review_below: float = REVIEW_BELOW,
    printed: bool = False,
) -> Reading:
    """Read the handwritten numbers in a path, a file's bytes, a PIL image or an array.

    The result has `.text`, `.confidence` and `.numbers`. The options are `Reader`'s.
    """
    return Reader(model, pattern=pattern, choices=choices, review_below=review_below, printed=printed).read(source)


def flag_duplicates(readings: Iterable[Reading]) -> None:
    """Flag every number whose text occurs more than once, and clear the flag on the rest."""
    numbers = [number for reading in readings for number in reading.numbers]
    _flag_repeats(numbers, Counter(number.text for number in numbers))


def _flag_repeats(numbers: Iterable[Number], counts: Counter[str]) -> None:
    for number in numbers:
        number.flags = [flag for flag in number.flags if flag != "duplicate"]
        if number.text and counts[number.text] > 1:
            number.flags.append("duplicate")
