"""Reading boxes with the line network: what number each holds, and what else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from inkgrad.reader.alphabet import (
    CLASSES,
    DIGITS,
    FILLER,
    GAP,
    LETTER,
    MORE,
    PRINTED_DIGITS,
    PRINTED_LETTER,
    STRUCK,
    WRITTEN,
)  # fmt: skip
from inkgrad.reader.boxes import Box
from inkgrad.reader.networks import Network, usual_size
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.crops import BOX_HEIGHT, FRAME_WIDTH, MARGIN, Crop, cut, ink_of, with_box_marked
from inkgrad.reader.recognise.decode import Frames, Guesses, guess

# What a frame may show besides which character it is.
SIGNS = {
    "written": DIGITS + "½", "printed": PRINTED_DIGITS, "letter": LETTER, "printed letter": PRINTED_LETTER,
    "filler": FILLER, "struck": STRUCK, "gap": GAP, "more": MORE,
}  # fmt: skip
_SECOND_LOOKS = ((0.92, 1.2, 0.02), (1.1, 0.95, -0.02))  # the box's height, the stretch, and a shift down in heights
_BEYOND_DOUBT, _CLEAN = 0.97, 0.1  # the best guess's chance, and the count of signs that are no digits
_LITTLE_DOUBT = 0.8
_ROW_WIDTH = 1024  # crops go through the network side by side, in rows of about this many columns
_UNLIKE_A_DIGIT = 0.05


def _sums(groups: Sequence[str]) -> NDArray[np.float32]:
    """(classes, groups): multiplying frames by this adds up each group's classes."""
    return np.array([[bool(name) and name in group for group in groups] for name in CLASSES], np.float32)


_TO_SIGNS = _sums(list(SIGNS.values()))
_TO_WRITTEN = _sums(["", *map(str.__add__, DIGITS, PRINTED_DIGITS), *WRITTEN[len(DIGITS) :]])


@dataclass
class Line:
    """A box as read. `views` know only the characters of a number; `signs` has each view's (frames, SIGNS)."""

    box: Box
    light_ink: bool
    crop: Crop
    strength: int  # of its ink, in grey levels
    views: list[Frames] = field(default_factory=list)
    signs: list[NDArray[np.float32]] = field(default_factory=list)

    @cached_property
    def guesses(self) -> Guesses:
        return {text: chance for text, chance in guess(self.views).items() if text.strip(".,-/+:")}

    @property
    def best(self) -> tuple[str, float]:
        return next(iter(self.guesses.items()), ("", 0.0))

    @cached_property
    def counts(self) -> dict[str, float]:
        """About how many characters of each sign there are. One that lasts several frames counts once."""
        rises = [signs[0] + np.maximum(signs[1:] - signs[:-1], 0).sum(axis=0) for signs in self.signs]
        return dict(zip(SIGNS, (sum(rises) / len(rises)).tolist(), strict=True))  # type: ignore[union-attr]

    @cached_property
    def hue(self) -> NDArray[np.float64]:
        """The shares of red, green and blue in what its ink takes from the light."""
        ink = self.crop[:, MARGIN:-MARGIN, :3].reshape(-1, 3).astype(np.float32)
        strong = np.square(ink.sum(axis=1)) @ ink + 1
        return np.asarray(strong / strong.sum(), np.float64)

    def purity(self, kind: str) -> float:
        """The share of its signs that are digits of this kind."""
        return self.counts[kind] / (sum(self.counts.values()) + 1e-6)

    def is_plain(self, kind: str) -> bool:
        """Whether it is a "written" or "printed" number and nothing else, with little doubt about which."""
        return sum(self.counts.values()) - self.counts[kind] < _CLEAN and self.best[1] > _LITTLE_DOUBT

    def forget(self) -> None:
        """Drop what was worked out from the views, because there are more of them now."""
        for name in ("guesses", "counts"):
            vars(self).pop(name, None)

    def where(self, sign: str) -> NDArray[np.float32]:
        """The chance of a sign at each frame of the first view."""
        return self.signs[0][:, list(SIGNS).index(sign)]


class LineReader:
    def __init__(self, network: Network) -> None:
        self._network = network

    def read(self, pyramid: Pyramid, boxes: Sequence[tuple[Box, bool]], kind: str | None = None) -> list[Line]:
        """Read each box, whose ink is light or not. One that may be a number but leaves a doubt is read twice more.

        With `kind`, "written" or "printed", only doubts about numbers of that kind count.
        """
        lines = []
        for box, light_ink in boxes:
            ink, strength = ink_of(pyramid, box, light_ink)
            lines.append(Line(box, light_ink, with_box_marked(ink), strength))
        self._add_views(lines, [line.crop for line in lines])
        doubtful = [line for line in lines if _leaves_doubt(line, kind)]
        crops = [
            cut(
                pyramid,
                line.box.moved(0, down * line.box.height)._replace(height=line.box.height * tall),
                line.light_ink,
                stretch,
            )
            for line in doubtful
            for tall, stretch, down in _SECOND_LOOKS
        ]
        self._add_views([line for line in doubtful for _ in _SECOND_LOOKS], crops)
        for line in doubtful:
            line.forget()
        return lines

    def _add_views(self, lines: Sequence[Line], crops: Sequence[Crop]) -> None:
        for line, chances in zip(lines, frame_chances(self._network, crops), strict=True):
            signs, written = chances @ _TO_SIGNS, chances @ _TO_WRITTEN
            # A letter's chance goes to the digits that it resembles, or else to the blank with all the other signs.
            digits = written[:, 1 : 1 + len(DIGITS)]
            digits *= 1 + signs[:, 2:4].sum(axis=1, keepdims=True) / (
                digits.sum(axis=1, keepdims=True) + _UNLIKE_A_DIGIT
            )
            written[:, 0] = np.maximum(1 - written.sum(axis=1), 0)
            columns = (np.arange(len(chances)) - (len(chances) - 1) / 2) * (FRAME_WIDTH * line.box.height / BOX_HEIGHT)
            line.views.append(Frames(written, columns))
            line.signs.append(signs)


def _leaves_doubt(line: Line, kind: str | None) -> bool:
    digits = line.counts[kind] if kind else line.counts["written"] + line.counts["printed"]
    others = sum(line.counts.values()) - digits
    is_piece = max(line.counts["more"], line.counts["gap"]) > _LITTLE_DOUBT  # another box will be read instead
    return digits > max(others, _CLEAN) and not is_piece and (others > _CLEAN or line.best[1] < _BEYOND_DOUBT)


def frame_chances(network: Network, crops: Sequence[NDArray[np.uint8]]) -> Iterator[NDArray[np.float32]]:
    """Each crop's (frames, classes)."""
    rows: list[list[NDArray[np.uint8]]] = []
    used = _ROW_WIDTH
    for crop in crops:
        used += crop.shape[1]
        if used > _ROW_WIDTH:
            rows.append([])
            used = crop.shape[1]
        rows[-1].append(crop)
    for row in rows:
        ends = np.cumsum([crop.shape[1] for crop in row])
        spare = np.zeros((len(row[0]), usual_size(int(ends[-1]), 64) - ends[-1], *row[0].shape[2:]), np.uint8)
        logits = network(np.hstack([*row, spare]))[0]
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        yield from np.split(chances, ends // FRAME_WIDTH)[:-1]
