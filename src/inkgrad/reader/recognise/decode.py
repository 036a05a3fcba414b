"""From the network's frames to texts with their probabilities."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.alphabet import HALF, MARKS, WRITTEN

Guesses = dict[str, float]  # the likeliest first

_BEAM, _HINTED_BEAM = 8, 30
_DAY, _MONTH, _YEAR = "(0?[1-9]|[12][0-9]|3[01])", "(0?[1-9]|1[0-2])", "(1[89]|20)?[0-9]{2}"
_DATE = "|".join(
    mark.join(order)
    for mark in ("[.]", "/", "-")
    for order in ((_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR), (_YEAR, _MONTH, _DAY))
)
# The network sees a few characters at a time. These weigh what it cannot: the shape of the whole number.
# Few strings are dates, so one that is counts for more. The first that matches counts.
# A slash is most often a slanted 1, and a stray dot most often a speck.
_FORMS = tuple(
    (re.compile(f"({form})(/-|[.,-]*)"), weight)
    for form, weight in (
        (r"[-+]?[0-9]*([.,][0-9]+)?", 1),
        (f"[0-9]{{0,3}}{HALF}", 1),
        (r"[0-2]?[0-9](:[0-5][0-9]){1,2}", 1),  # a time
        (f"(?=[0-9]{{2,4}}[./-][0-9]{{2}}[./-])({_DATE})", 12),  # in full, as 08/03/25
        (f"(?=.{{7}})({_DATE})", 4),
        (_DATE, 0.7),
        (r"-?[0-9]{1,3}([.,][0-9]{3})+([.,][0-9]{1,2})?", 1),  # thousands
        (r"[0-9]{1,3}([.,][0-9])?/[1-9][0-9]?0?|[01][0-9]/[0-9]{2,4}", 0.2),  # a score, a fraction or a month
        (r"[0-9]+(-[0-9]+)+", 0.5),
        (r"[0-9]+([.,/:-][0-9]+)+", 0.08),
    )
)
_ANY_OTHER_FORM = 0.02


@dataclass
class Frames:
    """A network's view of a line: a probability for each class at each frame, with class 0 the blank."""

    chances: NDArray[np.float32]  # (frames, classes)
    columns: NDArray[np.float64]  # where each frame lies along the line, in pixels from its box's middle
    classes: Sequence[str] = ("", *WRITTEN)

    @cached_property
    def texts(self) -> Guesses:
        return beam_search(self)

    def best_path(self) -> list[tuple[str, float]]:
        """The characters along the likeliest path, each with its column."""
        path = self.chances.argmax(axis=1)
        starts = np.flatnonzero((path > 0) & (path != np.r_[0, path[:-1]]))
        return [(self.classes[path[frame]], float(self.columns[frame])) for frame in starts]


def guess(views: Sequence[Frames], allowed: Callable[[str], bool] | None = None) -> Guesses:
    """Each likely number, with its probability averaged over several views of the same writing.

    With `allowed`, a test for the beginning of a text, the search goes only where that passes.
    """
    guesses: Guesses = defaultdict(float)
    for frames in views:
        texts = beam_search(frames, allowed) if allowed else frames.texts
        weighted = {text: chance * plausibility(text) for text, chance in texts.items()}
        scale = 1 if allowed else sum(texts.values()) / max(sum(weighted.values()), 1e-300)
        for text, chance in weighted.items():
            guesses[tidy(text)] += chance * scale / len(views)
    return dict(sorted(guesses.items(), key=lambda item: -item[1]))


def tidy(text: str) -> str:
    """Drop the marks that close a number, as in `12.` or `40.-`: they do not change its value."""
    return text.rstrip(MARKS)


def beam_search(frames: Frames, allowed: Callable[[str], bool] | None = None) -> Guesses:
    """CTC prefix search: a text's probability is the sum over all the paths that spell it."""
    least, width = (1e-6, _HINTED_BEAM) if allowed else (8e-3, _BEAM)
    likely: dict[int, list[tuple[str, float]]] = defaultdict(list)
    rows, columns = np.nonzero(frames.chances[:, 1:] > least)
    chances, blanks = frames.chances[rows, columns + 1].tolist(), frames.chances[:, 0].tolist()
    for row, column, chance in zip(rows.tolist(), columns.tolist(), chances, strict=True):
        likely[row].append((frames.classes[column + 1], chance))

    # Each text so far, best first: its probability, and the part of that whose path ends in its last character.
    beams, done = [(1.0, "", 0.0)], 0
    for row, characters in likely.items():
        silence, adjacent, done = prod(blanks[done:row]), row == done, row + 1
        floor, blank = least * beams[0][0] * silence, blanks[row] * silence
        writing: Guesses = {}
        for total, text, unfinished in beams:
            total, unfinished = total * silence, unfinished * adjacent
            for character, chance in characters:
                grown = total * chance
                if unfinished and text.endswith(character):  # the same stroke going on: no blank came between
                    writing[text] = writing.get(text, 0) + unfinished * chance
                    grown -= unfinished * chance
                if grown > floor and (allowed is None or allowed(text + character)):
                    writing[text + character] = writing.get(text + character, 0) + grown
        beams = [(total * blank + writing.get(text, 0), text, writing.pop(text, 0)) for total, text, _ in beams]
        beams = sorted(beams + [(part, text, part) for text, part in writing.items()], reverse=True)
        beams = [beam for beam in beams[:width] if beam[0] >= least * beams[0][0]]
    silence = prod(blanks[done:])
    return {text: total * silence for total, text, _ in beams}


@lru_cache(1024)
def plausibility(text: str) -> float:
    """How much likelier a text of this shape is than plain digits."""
    if text.isdigit():
        return 1
    weight = next((weight for form, weight in _FORMS if form.fullmatch(text)), _ANY_OTHER_FORM)
    return weight * {".": 0.3, ",": 0.1}.get(text[:1], 1)
