"""Telling a page's own writing from the form's print.

The form's picture may be a filled copy, so its ink is not simply subtracted. It is cut into pieces, and each
piece is as dark on a page as most of its pixels are there. Print comes out at its strength on that page, and
the picture's own handwriting, which the page lacks, comes out at nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.forms.bends import Floats
from inkgrad.forms.pixels import Box, Mask, Pixels, darkness, grown, marks_of, tints, window
from inkgrad.forms.rules import FAINT, FAINTEST, dotted_rules, inked
from inkgrad.forms.walls import printed_rules

_SLACK = 3  # pixels by which print may be out of place, or thicker than on the form's picture
_MOST_GAIN = 4  # how much darker print can come out on a page than on the picture
_TINTED = 0.03  # over a whole mark; black print strays by about 0.015 in a photograph, and one pixel by more
_BAND = np.ones((13, 13), np.uint8)  # thicker than any rule with a stroke along it
_DARKER = 1.4  # ink this much darker than the print under it is a pen's


class Likeness(IntEnum):
    """What a page shares with the marks in the fields of the form's picture that look handwritten."""

    FEW = 0  # as another copy would, by chance
    ALL = 1  # and it has its own besides, so they are print after all
    SAME_SHEET = 2  # all, and nothing else


class Piece(IntEnum):
    RULE = 0
    PRINT = 1
    UNKNOWN = 2  # in a field: print if a page has just the same
    LABEL = 3  # the same, and it looks printed
    HAND = 4  # in a field, and it looks handwritten


@dataclass
class Layers:
    """A straightened part of a page: `white` is the picture, and the masks part its ink."""

    white: Pixels
    dark: Pixels
    writing: Mask
    rules: Mask
    dots: Mask  # the rules that are dotted
    print: Mask
    doubted: Mask  # ink that only its looks told from print, or from handwriting


class Stencil:
    """The ink of a part of the form's picture. `length` is that of the shortest rule, in pixels."""

    def __init__(self, white: Pixels, fields: Sequence[Box], length: int) -> None:
        self.white, self.dark = white, darkness(white)
        ink = inked(self.dark)
        self.level, self.upright = printed_rules(ink, fields, length)
        rules = self.level | self.upright
        self._by_rules = grown(rules, _SLACK + 2)
        loose = ink & ~grown(rules, 1)
        self._dotted = grown(dotted_rules(loose & (self.dark > FAINT), length), 1)
        dots = self._dots(loose)
        lasting = (self.dark > FAINT) & ~_bands(rules)  # a scanner may lose the rest
        self._uncrossed = (
            lasting & (dots | self.level & ~grown(self.upright, 2 * _SLACK)),
            lasting & self.upright & ~grown(self.level, 2 * _SLACK),
        )
        self._marks, _, areas = marks_of(loose & ~dots)
        self.kinds = np.full(len(areas), Piece.PRINT)

        # Rules are cut into squares, since they fade and thicken along their length.
        labels = self._marks.copy()
        ys, xs = np.nonzero(rules)
        squares = (ys // length * (ink.shape[1] // length + 1) + xs // length) * 2 + self.level[ys, xs]
        labels[ys, xs] = len(areas) + np.unique(squares, return_inverse=True)[1]
        self._at = np.flatnonzero(labels)  # the pixels of all the pieces, and for each its piece
        self._labels = labels.ravel()[self._at]
        self._sizes = np.bincount(self._labels, minlength=len(areas))
        self._own_strengths, self._length = self._strengths(self.dark)[0], length
        self._in_pen = np.zeros(len(areas), bool)
        if white.ndim == 3:
            absorbed = [np.bincount(self._labels, 255 - part, len(areas)) for part in white.reshape(-1, 3)[self._at].T]
            colours = tints(255 - np.transpose(absorbed) / np.maximum(self._sizes, 1)[:, None])
            ruled = np.median(colours[len(areas) :], axis=0) if rules.any() else np.zeros(3)
            self._in_pen = _colourfulness(colours[: len(areas)], ruled) > _TINTED

    def call(self, kind: Piece, box: Box) -> None:
        """Give a kind to the marks that lie mostly in `box`. A label must be in a field, and in no pen's colour."""
        inside = np.bincount(self._marks[window(box)].ravel(), minlength=len(self.kinds))
        chosen = inside > self._sizes[: len(self.kinds)] / 2
        chosen[0] = False
        if kind == Piece.LABEL:
            chosen &= (self.kinds == Piece.UNKNOWN) & ~self._in_pen
        self.kinds[chosen] = kind

    def is_in_pen(self, box: Box) -> bool:
        """Whether the marks in `box` have a colour that is neither black nor the rules'."""
        return self._is_mostly(self._in_pen, box)

    def is_label(self, box: Box) -> bool:
        return self._is_mostly(self.kinds == Piece.LABEL, box)

    def handwriting(self) -> Mask:
        return ((self.kinds == Piece.HAND) & (np.arange(len(self.kinds)) > 0))[self._marks]

    def repeats(self, dark: Pixels) -> tuple[int, int]:
        """How many pixels of this picture's handwriting a page has too, and how many there are."""
        at = self._at[self._kind_of_pixels() == Piece.HAND]
        return (int(grown(inked(dark), 1).ravel()[at].sum()) if len(at) else 0), len(at)

    def rules_found(self, dark: Pixels, box: Box) -> float | None:
        """The share of the level or the upright rules in `box` that a page has, whichever is less, if any are there."""
        near = cv2.dilate(dark[window(box)], np.ones((2 * _SLACK + 1,) * 2, np.uint8))
        on_rules = [near[rules[window(box)]] for rules in self._uncrossed]
        return min((float((some > FAINTEST).mean()) for some in on_rules if len(some) > len(near) / 2), default=None)

    def part(self, white: Pixels, dark: Pixels, likeness: Likeness) -> Layers:
        """Part a page's ink. On the same sheet as the picture, what stands in the fields is writing."""
        ink, kinds = inked(dark), self._kind_of_pixels()
        usual, faintest = self._strengths(dark)
        # A pen that happens to cover a faint speck of the picture is far darker than any copy of that speck.
        present = (faintest > 0.4 * usual) & (usual < _MOST_GAIN * self._own_strengths)

        def explained(chosen: Mask) -> Mask:
            limits = np.zeros(dark.shape, np.uint8)
            limits.ravel()[self._at[chosen]] = np.minimum(usual[chosen] * _DARKER, 255)
            return ink & (dark <= cv2.dilate(limits, np.ones((2 * _SLACK + 1,) * 2, np.uint8)))

        rules = explained(kinds == Piece.RULE)
        dots = self._dots(ink & ~rules)
        rest = ink & ~rules & ~dots
        labels, _, areas = marks_of(rest)
        at = np.flatnonzero(rest)
        labels, areas = labels.ravel()[at], np.maximum(areas, 1)

        def mostly(mask: Mask, share: float) -> Mask:
            """The page's marks that have over `share` of their ink in `mask`."""
            whole = np.zeros_like(ink)
            whole.ravel()[at] = (np.bincount(labels, mask.ravel()[at], len(areas)) > share * areas)[labels]
            return whole

        rules |= mostly(self._by_rules, 0.9)  # a stretch that is darker than the rest, or a little out of place
        printed, doubted = rest & explained((kinds == Piece.PRINT) & present), np.zeros_like(ink)
        if likeness == Likeness.ALL:
            kinds[kinds == Piece.HAND] = Piece.UNKNOWN
        if likeness == Likeness.SAME_SHEET:
            printed |= (doubted := rest & explained(kinds == Piece.LABEL))
        elif (unknown := ((kinds == Piece.UNKNOWN) | (kinds == Piece.LABEL)) & present).any():
            # A stroke of the picture's handwriting can lie along a longer one of the page's. Print stands alone,
            # or is much fainter than the pen that crosses it.
            same = rest & explained(unknown)
            printed |= same & (mostly(same | printed, 0.8) | _is_outshone(dark, rest, 0.5))
        if likeness == Likeness.FEW and (hand := (kinds == Piece.HAND) & present).any():
            doubted = mostly(explained(hand), 0.95)
        writing = rest & ~printed & ~rules
        writing &= ~_is_outshone(dark, writing, 0.25)  # smudges, and what shows through from the back
        writing |= (along := along_rules(white, writing, rules, self._length))
        return Layers(white, dark, bridged(writing, rules | printed), (rules | dots) & ~along, dots, printed, doubted)

    def _strengths(self, dark: Pixels) -> tuple[Floats, Floats]:
        """For each pixel of a piece: how dark a page is along most of that piece, and along nearly all of it."""
        nearby = cv2.dilate(dark, np.ones((5, 5), np.uint8)).ravel()[self._at]
        ordered = np.append(np.sort(self._labels * 256 + nearby) % 256, 0).astype(np.float32)
        starts = np.cumsum(self._sizes) - self._sizes
        usual, faintest = (ordered[starts + (self._sizes * share).astype(int)][self._labels] for share in (0.6, 0.1))
        return usual, faintest

    def _dots(self, ink: Mask) -> Mask:
        """The ink of dotted lines: what lies along one, but for the strokes that reach into it."""
        if not self._dotted.any():
            return np.zeros_like(ink)
        labels, _, areas = marks_of(ink)
        strokes = (np.bincount(labels[ink & ~self._dotted], minlength=len(areas)) > np.maximum(areas / 8, 6))[labels]
        return ink & self._dotted & ~(strokes & grown(strokes & ~self._dotted, 6))

    def _is_mostly(self, chosen: Mask, box: Box) -> bool:
        marks = self._marks[window(box)]
        return bool(marks.any() and chosen[marks[marks > 0]].mean() > 0.5)

    def _kind_of_pixels(self) -> NDArray[np.intp]:
        return np.concatenate([self.kinds, np.full(len(self._sizes) - len(self.kinds), Piece.RULE)])[self._labels]


def _colourfulness(colours: Floats, ruled: Floats) -> Floats:
    """How far each of (n, 3) tints is from both black and the rules' own."""
    return np.minimum(np.abs(colours).max(axis=1), np.abs(colours - ruled).max(axis=1))


def _bands(rules: Mask) -> Mask:
    """The stripes of colour or shading among the rules."""
    return grown(cv2.morphologyEx(rules.view(np.uint8), cv2.MORPH_OPEN, _BAND).view(np.bool_), 2)


def _is_outshone(dark: Pixels, ink: Mask, share: float) -> Mask:
    """Where the page has less than `share` of the darkness of the ink close by."""
    return dark < cv2.convertScaleAbs(cv2.dilate(dark * ink, np.ones((21, 21), np.uint8)), alpha=share)


def along_rules(white: Pixels, writing: Mask, rules: Mask, length: int) -> Mask:
    """The ink by the rules that carries on from the writing and is no rule's: it is off their line, or their colour."""
    rules = rules & ~_bands(rules)
    runs = [np.ones(shape, np.uint8) for shape in ((1, length | 1), (length | 1, 1))]
    straight = cv2.bitwise_or(*(cv2.morphologyEx(rules.view(np.uint8), cv2.MORPH_OPEN, run) for run in runs))
    loose = rules & ~grown(straight.view(np.bool_), 1)
    if white.ndim == 3 and len(at := np.flatnonzero(rules)):
        colours = tints(white.reshape(-1, 3)[at])
        loose.ravel()[at] |= _colourfulness(colours, np.median(colours[::7], axis=0)) > 3 * _TINTED
    reached = writing
    for _ in range(3):
        reached = grown(reached, 4) & loose
    return (reached | grown(writing, 4)) & loose


def bridged(writing: Mask, covered: Mask) -> Mask:
    """`writing`, with its strokes carried on through the print that they cross."""
    span = 4 * _SLACK + 1
    closed = cv2.morphologyEx(writing.view(np.uint8), cv2.MORPH_CLOSE, np.ones((span, span), np.uint8))
    return writing | (covered & (closed.view(np.bool_) | grown(writing, 1)))
