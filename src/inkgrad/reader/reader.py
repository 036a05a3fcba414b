"""The reader as people call it: on a picture, a document or a pile of files."""

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from math import prod
from pathlib import Path

from inkgrad.data.pictures import Picture, Source, open_pages
from inkgrad.errors import DataError, InkgradError
from inkgrad.files import PathLike
from inkgrad.kernels.runtime.threads import work_alone
from inkgrad.nn.model import Model, load
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.annotate import save_annotated
from inkgrad.reader.attempts import Recogniser
from inkgrad.reader.classifier import ClassifierReader
from inkgrad.reader.folders import Found, find_pictures
from inkgrad.reader.hints import Choices, Pattern
from inkgrad.reader.ink import WORKING_SIZE
from inkgrad.reader.network import LineReader, shipped_reader
from inkgrad.reader.page import read_page
from inkgrad.reader.results import REVIEW_BELOW, Reading

ChoicesLike = Choices | PathLike | Iterable[str]
_MOST_THREADS = 4  # each may hold a decoded picture


class Reader:
    """Reads handwritten numbers. One reader may be used from several threads.

    `model` is a line reader or a classifier, as a file or a loaded Model; the default is the shipped one.
    `pattern` is the numbers' form, as `"##/##/####"` or `"6-8"`. `choices` is a list of the possible
    texts, or a CSV file of them. Readings less confident than `review_below` are flagged "unsure".
    """

    def __init__(
        self,
        model: Model | PathLike | None = None,
        *,
        pattern: Pattern | str | None = None,
        choices: ChoicesLike | None = None,
        review_below: float = REVIEW_BELOW,
    ) -> None:
        if not 0 <= review_below <= 1:
            raise InkgradError(f"the review threshold is a probability from 0 to 1, not {review_below}")
        if isinstance(choices, str | os.PathLike):
            choices = Choices.from_file(choices)
        self.choices = choices if choices is None or isinstance(choices, Choices) else Choices(choices)
        self.pattern = Pattern(pattern) if isinstance(pattern, str) else pattern
        self.review_below = review_below
        self._recogniser = load_recogniser(model)

    def read(self, source: Source) -> Reading:
        """Read a path, a file's bytes, a PIL image or an array. A document's pages come as one reading."""
        first, *rest = self.read_pages(source)
        first.numbers += [number for page in rest for number in page.numbers]
        first.confidence = round(prod(page.confidence for page in (first, *rest)), 4)
        self.flag_unsure(first)
        if self.choices is not None:
            flag_duplicates([first])
        return first

    def read_pages(self, source: Source, name: str | None = None) -> Iterator[Reading]:
        """Yield a reading for each page. An unreadable source raises DataError."""
        name = name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "")
        try:
            for picture in open_pages(source, enough=WORKING_SIZE):
                yield self.read_picture(picture, name)
        except DataError as error:
            raise DataError(f"{name}: {error}" if name else str(error)) from error

    def read_picture(self, picture: Picture, name: str = "") -> Reading:
        """Read a page that `inkgrad.data.pictures.open_pages` gave."""
        numbers, confidence = read_page(picture, self._recogniser, self.pattern, self.choices)
        return self.flag_unsure(Reading(numbers, confidence, file=name, page=picture.page, size=picture.size))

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
        readings = self._read_ahead(find_pictures(paths), None if annotate is None else Path(annotate))
        if self.choices is None:
            yield from readings
            return
        held = []
        for reading in readings:
            for number in reading.numbers:
                number.seen = None
            held.append(reading)
        flag_duplicates(held)
        yield from held

    def _read_ahead(self, files: Iterator[Found], annotate: Path | None) -> Iterator[Reading]:
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        first = list(islice(files, 2))  # a single file has the kernels' threads to itself
        with ThreadPoolExecutor(threads, initializer=work_alone if len(first) > 1 else None) as pool:
            waiting: deque[Future[list[Reading]]] = deque()
            for file in chain(first, files):
                waiting.append(pool.submit(self._read_file, file, annotate))
                if len(waiting) > 4 * threads:
                    yield from waiting.popleft().result()
            for future in waiting:
                yield from future.result()

    def _read_file(self, file: Found, annotate: Path | None) -> list[Reading]:
        readings = []
        try:
            for picture in open_pages(file.open(), enough=WORKING_SIZE):
                readings.append(self.read_picture(picture, file.name))
                if annotate is not None:
                    save_annotated(picture, readings[-1], annotate / file.short_name)
        except DataError as error:
            readings.append(Reading(file=file.name, page=len(readings) + 1, error=str(error)))
        return readings


def read(
    source: Source,
    *,
    model: Model | PathLike | None = None,
    pattern: Pattern | str | None = None,
    choices: ChoicesLike | None = None,
    review_below: float = REVIEW_BELOW,
) -> Reading:
    """Read the handwritten numbers in a path, a file's bytes, a PIL image or an array.

    The result has `.text`, `.confidence` and `.numbers`. The options are `Reader`'s.
    """
    return Reader(model, pattern=pattern, choices=choices, review_below=review_below).read(source)


def load_recogniser(model: Model | PathLike | None) -> Recogniser:
    if model is None:
        return shipped_reader()
    model = model if isinstance(model, Model) else load(model)
    return LineReader(model) if model.classes == CLASSES else ClassifierReader(model, shipped_reader())


def flag_duplicates(readings: Iterable[Reading]) -> None:
    """Flag every number whose text occurs more than once, and clear the flag on the rest."""
    numbers = [number for reading in readings for number in reading.numbers]
    counts = Counter(number.text for number in numbers if number.text)
    for number in numbers:
        number.flags = [flag for flag in number.flags if flag != "duplicate"]
        if counts[number.text] > 1:
            number.flags.append("duplicate")
