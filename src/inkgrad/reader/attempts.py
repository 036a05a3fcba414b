"""Reading each way of seeing a picture's ink, and keeping the one that reads best."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol

import numpy as np

from inkgrad.data.pictures import Grey, Picture
from inkgrad.reader.alphabet import MARKS, OTHER
from inkgrad.reader.decode import Frames, Guesses, guess
from inkgrad.reader.ink import Ink, find_ink
from inkgrad.reader.layout import find_lines
from inkgrad.reader.spacing import split_line
from inkgrad.reader.strips import Strip, cut_strips
from inkgrad.reader.strokes import components

_ENOUGH_LINES = 60  # after reading this many in all, further attempts cost more than they are likely to gain
_AMONG_LETTERS = 0.6  # how far digits are trusted when the network saw letters among them


class Recogniser(Protocol):
    def look(self, strip: Strip) -> Sequence[Frames]: ...

    def chances(self, guesses: Guesses) -> Guesses: ...

    def seen(self, strip: Strip, start: int, end: int) -> Grey: ...


@dataclass
class Span:
    """The part of a line between two columns, and what it may say."""

    strip: Strip
    line_views: Sequence[Frames]
    start: int
    end: int

    def __post_init__(self) -> None:
        start, end = self.start or -inf, self.end if self.end < self.strip.mask.shape[1] else inf
        self.views = [frames.between(start, end) for frames in self.line_views]
        guesses = guess(self.views)
        wordy = sum(chance for text, chance in guesses.items() if 2 * text.count(OTHER) >= max(len(text), 1))
        is_word, is_blank = wordy > 0.9 * sum(guesses.values()), guesses.get("", 0) > 0.8
        likeliest = next(iter(guesses))
        # Half the alphabet can pass for digits, so two sure letters in every five characters make a word.
        is_word |= likeliest.count(OTHER) >= max(2, 0.4 * len(likeliest))
        if OTHER in likeliest and not is_word:  # an odd digit, or a unit or a sign beside the number
            self.views = [frames.without_letters() for frames in self.views]
            guesses = {text: _AMONG_LETTERS * chance for text, chance in guess(self.views).items()}
        self.guesses: Guesses = {
            text: chance for text, chance in guesses.items() if text.strip(MARKS) and OTHER not in text
        }
        self.text, self.chance = next(iter(self.guesses.items()), ("", 0.0))
        self.is_clear = self.chance > 0.85 ** len(self.text) and bool(self.text.strip("1" + MARKS))
        self.is_word, self.is_number = is_word, bool(self.text) and not is_word and not is_blank
        if self.is_number and self.strip.doubtful:
            self.is_number = self.is_clear or self.evidence > 2

    @property
    def weight(self) -> float:
        """The count of its characters. Any edge can pass for a 1, so those count for little."""
        return len(self.text) - 0.7 * self.text.count("1")

    @property
    def evidence(self) -> float:
        """Near its weight if it reads surely, and below 0 for junk."""
        return (2 * self.chance ** (1 / len(self.text)) - 1) * self.weight


@dataclass
class Attempt:
    """One way of seeing a picture's ink, and what was read from it."""

    ink: Ink
    lines: list[list[Span]]

    @property
    def numbers(self) -> list[Span]:
        return [span for line in self.lines for span in line if span.is_number]

    @property
    def evidence(self) -> float:
        return sum(span.evidence for span in self.numbers)

    @property
    def convincing(self) -> bool:
        """Whether it reads well, and accounts for most of the ink."""
        if len(self.numbers) == 1 and self.numbers[0].chance > 0.9 and len(components(self.ink.mask)[1]) < 4:
            return True  # even a lone 1
        digits = sum(span.weight for span in self.numbers)
        return self.evidence > 0.5 * max(digits, 1) and self.share_read > 0.7

    @property
    def share_read(self) -> float:
        """The share of the ink that went into numbers and words."""
        spans = (span for line in self.lines for span in line if span.is_number or span.is_word)
        read = sum(np.count_nonzero(span.strip.mask[:, span.start : span.end]) for span in spans)
        return float(read / np.count_nonzero(self.ink.mask))

    def beats(self, earlier: "Attempt") -> bool:
        """Given enough tries, junk reads as something, so a later attempt must be clearly better."""
        if self.ink.partial:
            clear = max(self.numbers, key=lambda span: span.evidence, default=None)
            if clear is None or clear.evidence < 0.3:
                return False
            if any(  # the same writing with some of its digits left out
                len(span.text) > len(clear.text) + 1 and 0.67 < span.strip.height / clear.strip.height < 1.5
                for span in earlier.numbers
            ):
                return False
        if not earlier.numbers:
            return self.evidence > 0
        if self.evidence < 0.4 * sum(span.weight for span in self.numbers) and len(self.numbers) > len(earlier.numbers):
            return False  # more numbers, and none too clear: fragments
        return self.share_read > 0.5 * earlier.share_read and self.evidence > max(1.2 * earlier.evidence, 0) + 0.3


def best_attempt(picture: Picture, recogniser: Recogniser) -> Attempt | None:
    """Read the likeliest ink, and try the others only if that reads badly. None for a blank picture."""
    best, lines_read = None, 0
    for ink in find_ink(picture.grey):
        lines = []
        for strip in cut_strips(ink, find_lines(ink)):
            views = recogniser.look(strip)
            lines.append([Span(strip, views, *ends) for ends in split_line(strip, views[0].best_path())])
        _drop_clutter(lines, ink.mask.shape)
        attempt = Attempt(ink, lines)
        if lines and (attempt.beats(best) if best else attempt.evidence > 0.5 or not ink.partial):
            best = attempt
        lines_read += len(lines)
        if (best and best.convincing) or lines_read > _ENOUGH_LINES:
            break
    return best


def _drop_clutter(lines: list[list[Span]], shape: tuple[int, ...]) -> None:
    """Beside clear writing, a short illegible shape of another size or at the edge is a thumb, a stain or the desk."""
    spans = [span for line in lines for span in line if span.is_number]
    clear = [span.strip.height for span in spans if span.is_clear]
    for span in spans if clear else ():
        if span.is_clear or len(span.text.strip(MARKS)) > 3:
            continue
        left, top, right, bottom = span.strip.box(span.start, span.end)
        at_edge = min(left, top, shape[1] - right, shape[0] - bottom) <= 1
        odd_size = len(span.text) <= 2 and not min(clear) / 1.4 < span.strip.height < 1.4 * max(clear)
        tight = span.strip.height > 0.6 * shape[0]  # in a tight crop, everything is at the edge
        if (odd_size and (span.chance < 0.5 or not span.text.strip("1"))) or (
            at_edge and not tight and span.evidence < 0
        ):
            span.is_number = False
