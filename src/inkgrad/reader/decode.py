"""From the network's frames to texts with their probabilities."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.alphabet import CLASSES, MARKS

Guesses = dict[str, float]  # the likeliest first

_BEAM = 10
_DATE = re.compile(r"\d{1,4}([./-])\d{1,2}\1\d{1,4}")
# The network sees a few characters at a time. These weigh what it cannot: the shape of the whole number.
_ODD_FORMS = (
    (re.compile(r"^/|/$"), 0.02),  # much more often a slanted 1
    (re.compile(r"[.,/-]{2}.*\d"), 0.05),
    (re.compile(r"^,"), 0.1),
    (re.compile(r"^\."), 0.3),
    (re.compile(r"/"), 0.3),
)


@dataclass
class Frames:
    """A network's view of a line: a probability for each class at each frame, with class 0 the blank."""

    chances: NDArray[np.float32]  # (frames, classes)
    columns: NDArray[np.float64]  # where each frame lies along the line
    classes: Sequence[str] = CLASSES

    def between(self, start: float, end: float) -> "Frames":
        inside = (self.columns >= start) & (self.columns < end)
        return Frames(self.chances[inside], self.columns[inside], self.classes)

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
        texts = beam_search(frames, allowed)
        weighted = {text: chance * _plausibility(text) for text, chance in texts.items()}
        scale = 1 if allowed else sum(texts.values()) / max(sum(weighted.values()), 1e-300)
        for text, chance in weighted.items():
            guesses[tidy(text)] += chance * scale / len(views)
    return dict(sorted(guesses.items(), key=lambda item: -item[1]))


def tidy(text: str) -> str:
    """Drop the marks that close a number, as in `12.` or `40.-`: they do not change its value."""
    return text.rstrip(MARKS)


def beam_search(frames: Frames, allowed: Callable[[str], bool] | None = None) -> Guesses:
    """CTC prefix search: a text's probability is the sum over all the paths that spell it."""
    least, width = (1e-6, 3 * _BEAM) if allowed else (1e-3, _BEAM)
    likely: list[list[tuple[str, float]]] = [[] for _ in frames.chances]
    rows, columns = np.nonzero(frames.chances[:, 1:] > least)
    for row, column, chance in zip(
        rows.tolist(), columns.tolist(), frames.chances[rows, columns + 1].tolist(), strict=True
    ):
        likely[row].append((frames.classes[column + 1], chance))

    # For each text so far: the probability that its path ends in a blank, and in its last character.
    beams = {"": (1.0, 0.0)}
    for blank, characters in zip(frames.chances[:, 0].tolist(), likely, strict=True):
        grown = {text: ((ends[0] + ends[1]) * blank, 0.0) for text, ends in beams.items()}
        if characters:
            floor = least * max(map(sum, beams.values()), default=0)
            for text, (after_blank, after_character) in beams.items():
                for character, chance in characters:
                    if text.endswith(character):  # the same stroke going on, unless a blank came between
                        grown[text] = grown[text][0], grown[text][1] + after_character * chance
                        chance *= after_blank
                    else:
                        chance *= after_blank + after_character
                    longer = text + character
                    if chance > floor and (allowed is None or allowed(longer)):
                        ends = grown.get(longer, (0.0, 0.0))
                        grown[longer] = ends[0], ends[1] + chance
            ranked = sorted(((sum(ends), text) for text, ends in grown.items()), reverse=True)[:width]
            grown = {text: grown[text] for chance, text in ranked if chance >= least * ranked[0][0]}
        beams = grown
    return {text: sum(ends) for text, ends in beams.items()}


def _plausibility(text: str) -> float:
    if text.isdigit():
        return 1
    if _DATE.fullmatch(text):
        return 3
    return next((weight for form, weight in _ODD_FORMS if form.search(text)), 1)
