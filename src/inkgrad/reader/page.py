"""Reading one picture: ink, lines, the network, then each number's text and place."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, inf, prod
from typing import Protocol

import numpy as np

from inkgrad.data.pictures import Grey, Picture
from inkgrad.reader.alphabet import MARKS, OTHER
from inkgrad.reader.decode import Frames, Guesses, guess
from inkgrad.reader.hints import Choices, Pattern, apply_hints
from inkgrad.reader.ink import Ink, find_ink
from inkgrad.reader.layout import find_lines, reading_order
from inkgrad.reader.results import Number
from inkgrad.reader.spacing import split_line
from inkgrad.reader.strips import Strip, cut_strips


class Recogniser(Protocol):
    def look(self, strip: Strip) -> Sequence[Frames]: ...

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
        likeliest = next(iter(guesses))
        self.guesses: Guesses = {
            text: chance for text, chance in guesses.items() if text.strip(MARKS) and OTHER not in text
        }
        self.text, self.chance = next(iter(self.guesses.items()), ("", 0.0))
        wordy = sum(chance for text, chance in guesses.items() if 2 * text.count(OTHER) >= max(len(text), 1))
        self.is_word = wordy > 0.85 * sum(guesses.values())
        if OTHER in likeliest and not self.is_word and self.chance < 0.02:  # digits, with something else among them
            self.text, self.chance = likeliest.replace(OTHER, "").rstrip(MARKS), 0.0
            self.guesses = {self.text: 0.0}
        self.is_number = bool(self.text) and not self.is_word and guesses.get("", 0) < 0.8
        self.is_clear = self.chance > 0.85 ** len(self.text) and bool(self.text.strip("1" + MARKS))
        if self.strip.doubtful and not self.is_clear:
            self.is_number = False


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
        """About how many digits were read surely. Any edge can pass for a 1, so those count for little."""
        return sum(
            span.chance ** (1 / len(span.text)) * (len(span.text) - 0.7 * span.text.count("1")) for span in self.numbers
        )

    @property
    def convincing(self) -> bool:
        digits = sum(len(span.text) for span in self.numbers)
        lone_stroke = digits == 1 and len(self.lines) == 1 and self.numbers[0].chance > 0.9
        return lone_stroke or self.evidence > 0.55 * max(digits, 1)


def best_attempt(picture: Picture, recogniser: Recogniser) -> Attempt | None:
    """Read the likeliest ink, and try the others only if that reads badly. None for a blank picture."""
    best = None
    for ink in find_ink(picture.grey):
        lines = []
        for strip in cut_strips(ink, find_lines(ink)):
            views = recogniser.look(strip)
            lines.append([Span(strip, views, *ends) for ends in split_line(strip, views[0].best_path())])
        _drop_clutter(lines)
        attempt = Attempt(ink, lines)
        if lines and (best is None or attempt.evidence > 1.5 * best.evidence + 0.4):
            best = attempt
        if best and best.convincing:
            break
    return best


def _drop_clutter(lines: list[list[Span]]) -> None:
    """Beside clear writing, a lone illegible shape of another size is a thumb, a pen or a stain."""
    spans = [span for line in lines for span in line if span.is_number]
    clear = [span.strip.height for span in spans if span.is_clear]
    if not clear:
        return
    for span in spans:
        similar = min(clear) / 1.4 < span.strip.height < 1.4 * max(clear)
        if len(span.text) <= 2 and not similar and (span.chance < 0.5 or not span.text.strip("1")):
            span.is_number = False


def read_page(
    picture: Picture, recogniser: Recogniser, pattern: Pattern | None, choices: Choices | None
) -> tuple[list[Number], float]:
    """Return a picture's numbers in reading order, and the chance that they are all right."""
    attempt = best_attempt(picture, recogniser)
    if attempt is None:
        return [], 1.0
    zoom = np.tile(np.divide(picture.size, attempt.ink.mask.shape[::-1]), 2)
    lines = [line for spans in attempt.lines if (line := [span for span in spans if span.is_number])]
    if not lines:
        return [], 0.0  # there is ink, and a person may see a number in it

    numbers = []
    for row, indices in enumerate(in_rows(lines), start=1):
        for span, guesses in (pair for index in indices for pair in _with_hints(lines[index], pattern, choices)):
            left, top, right, bottom = (np.array(span.strip.box(span.start, span.end)) * zoom).tolist()
            box = (
                max(0, int(left)),
                max(0, int(top)),
                min(ceil(right), picture.size[0]),
                min(ceil(bottom), picture.size[1]),
            )
            (text, chance), *others = guesses.items() or [("", 0.0)]
            alternatives = [(other, round(odds, 4)) for other, odds in others[:3] if odds >= 0.005]
            flags = [] if text == span.text else ["changed" if text else "no-match"]
            seen = recogniser.seen(span.strip, span.start, span.end)
            numbers.append(Number(text, round(chance, 4), box, alternatives, span.text, flags, row, picture.page, seen))
    # What was passed over as a word or a smudge may have been a number after all.
    passed_over = [span for line in attempt.lines for span in line if not span.is_number and span.text.strip("1")]
    chances = [number.confidence for number in numbers] + [1 - span.chance / 2 for span in passed_over]
    return numbers, round(prod(chances), 4)


def in_rows(lines: list[list[Span]]) -> list[list[int]]:
    """The lines' indices in reading order. Lines that lie side by side share a row."""
    boxes = np.array([line[0].strip.box(line[0].start, line[-1].end) for line in lines])
    tilt = np.average([line[0].strip.tilt for line in lines], weights=(boxes[:, 2] - boxes[:, 0]) ** 2)
    return reading_order(boxes, float(tilt))


def _with_hints(line: list[Span], pattern: Pattern | None, choices: Choices | None) -> list[tuple[Span, Guesses]]:
    """Pair each number with its guesses. Neighbours that fit the hints only together are joined."""
    if pattern is None and choices is None:
        return [(span, span.guesses) for span in line]
    pairs: list[tuple[Span, Guesses]] = []
    for span in line:
        pairs.append((span, apply_hints(span.views, span.guesses, pattern, choices)))
        for count in range(2, min(len(pairs), 12) + 1):
            if pairs[-1][1] or pairs[-count][1]:
                break
            joined = Span(span.strip, span.line_views, pairs[-count][0].start, span.end)
            if joined.is_number and (guesses := apply_hints(joined.views, joined.guesses, pattern, choices)):
                pairs[-count:] = [(joined, guesses)]
                break
    return pairs
