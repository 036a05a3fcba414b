"""From the best attempt at a picture to its numbers: their order, places, hints and confidence."""

from math import ceil, prod

import numpy as np

from inkgrad.data.pictures import Picture
from inkgrad.reader.attempts import Recogniser, Span, best_attempt
from inkgrad.reader.decode import Guesses
from inkgrad.reader.hints import Choices, Pattern, apply_hints
from inkgrad.reader.layout import reading_order
from inkgrad.reader.results import Number

_SUREST_OF_PART = 0.85  # what was read after leaving out some of the ink always deserves a look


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
            (text, chance), *others = recogniser.chances(guesses).items() or [("", 0.0)]
            chance = min(chance, _SUREST_OF_PART) if attempt.ink.partial else chance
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
