"""Telling a page's own writing from the form's print.

The form's picture may be a filled copy, so its ink is not simply subtracted. It is cut into pieces, and each
piece is as dark on a page as most of its pixels are there. Print comes out at its strength on that page, and
the picture's own handwriting, which the page lacks, comes out at nothing.
"""

from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.forms.pixels import Box, Mask, Pixels, darkness, grown, marks_of, window
from inkgrad.forms.rules import FAINTEST, dotted_rules, inked, ruling

_SLACK = 3  # pixels by which print may be out of place, or thicker than on the form's picture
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
    HAND = 3  # in a field, and surely handwritten


@dataclass
class Layers:
    """A straightened part of a page: `white` is the picture, and the masks part its ink."""

    white: Pixels
    dark: Pixels
    writing: Mask
    rules: Mask
    print: Mask
    inherited: Mask  # writing that the form's picture has too, though it shows another sheet


class Stencil:
    """The ink of a part of the form's picture. `length` is that of the shortest rule, in pixels."""

    def __init__(self, white: Pixels, length: int) -> None:
        self.white, self.dark = white, darkness(white)
        ink = inked(self.dark)
        self.level, self.upright = ruling(ink, length)
        self.rules = self.level | self.upright
        loose = ink & ~grown(self.rules, 1)
        self._dotted = grown(dotted_rules(loose, length), 1)
        self.marks, self.boxes, areas = marks_of(loose & ~self._dots(loose))
        self.kinds = np.full(len(areas), Piece.PRINT)

        # Rules are cut into squares, since they fade and thicken along their length.
        labels = self.marks.copy()
        ys, xs = np.nonzero(self.rules)
        squares = (ys // length * (ink.shape[1] // length + 1) + xs // length) * 2 + self.level[ys, xs]
        labels[ys, xs] = len(areas) + np.unique(squares, return_inverse=True)[1]
        self._at = np.flatnonzero(labels)
        self._labels = labels.ravel()[self._at]
        self._sizes = np.bincount(self._labels, minlength=len(areas))

    def call(self, kind: Piece, box: Box) -> None:
        """Give a kind to the marks that lie mostly in `box`."""
        inside = np.bincount(self.marks[window(box)].ravel(), minlength=len(self.kinds))
        self.kinds[inside > self._sizes[: len(self.kinds)] / 2] = kind

    def handwriting(self) -> Mask:
        return ((self.kinds == Piece.HAND) & (np.arange(len(self.kinds)) > 0))[self.marks]

    def repeats(self, dark: Pixels) -> tuple[int, int]:
        """How many pixels of this picture's handwriting a page has too, and how many there are."""
        at = self._at[self._kind_of_pixels() == Piece.HAND]
        return (int(grown(inked(dark), 1).ravel()[at].sum()) if len(at) else 0), len(at)

    def rules_found(self, dark: Pixels, box: Box) -> float | None:
        """The share of the level or the upright rules in `box` that a page has, whichever is less, if any are there."""
        near = cv2.dilate(dark[window(box)], np.ones((2 * _SLACK + 1,) * 2, np.uint8))
        on_rules = [near[rules[window(box)]] for rules in (self.level, self.upright)]
        return min((float((some > FAINTEST).mean()) for some in on_rules if len(some) > len(near)), default=None)

    def part(self, white: Pixels, dark: Pixels, likeness: Likeness) -> Layers:
        """Part a page's ink. On the same sheet as the picture, what stands in the fields is writing."""
        ink, kinds = inked(dark), self._kind_of_pixels()
        nearby = cv2.dilate(dark, np.ones((5, 5), np.uint8)).ravel()[self._at]
        order = np.argsort(self._labels * 256 + nearby)
        starts = np.cumsum(self._sizes) - self._sizes
        usual, faintest = (
            nearby[order][np.minimum(starts + (self._sizes * share).astype(int), len(order) - 1)][self._labels]
            if len(order)
            else nearby
            for share in (0.6, 0.1)
        )

        def explained(chosen: Mask, strengths: Pixels) -> Mask:
            limits = np.zeros(dark.shape, np.uint8)
            limits.ravel()[self._at[chosen]] = np.minimum(strengths[chosen] * _DARKER, 255)
            return ink & (dark <= cv2.dilate(limits, np.ones((2 * _SLACK + 1,) * 2, np.uint8)))

        rules = explained(kinds == Piece.RULE, usual)
        rules |= self._dots(ink & ~rules)
        rest = ink & ~rules
        labels, _, areas = marks_of(rest)
        present = faintest > 0.4 * usual
        printed = rest & explained((kinds == Piece.PRINT) & present, usual)
        inherited = np.zeros_like(ink)
        if likeness == Likeness.ALL:
            kinds[kinds == Piece.HAND] = Piece.UNKNOWN
        if likeness != Likeness.SAME_SHEET:
            # A stroke of the picture's handwriting can lie along a longer one of the page's. Print stands alone.
            unknown = rest & explained((kinds == Piece.UNKNOWN) & present, usual)
            alone = np.bincount(labels[unknown | printed], minlength=len(areas)) > 0.8 * areas
            strongest = np.zeros(len(areas), np.uint8)
            np.maximum.at(strongest, labels[rest], dark[rest])
            ys, xs = np.nonzero(unknown)
            printed[ys, xs] |= alone[labels[ys, xs]] | (dark[ys, xs] < 0.5 * strongest[labels[ys, xs]])
            if (hand := (kinds == Piece.HAND) & present).any():
                copied = np.bincount(labels[rest & explained(hand, usual)], minlength=len(areas)) > 0.95 * areas
                inherited = rest & copied[labels]
        return Layers(white, dark, bridged(rest & ~printed, rules | printed), rules, printed, inherited)

    def _dots(self, ink: Mask) -> Mask:
        """The ink of dotted lines: what lies along one, but for the strokes that reach into it."""
        if not self._dotted.any():
            return np.zeros_like(ink)
        labels, _, areas = marks_of(ink)
        strokes = (np.bincount(labels[ink & ~self._dotted], minlength=len(areas)) > np.maximum(areas / 8, 6))[labels]
        return ink & self._dotted & ~(strokes & grown(strokes & ~self._dotted, 9))

    def _kind_of_pixels(self) -> NDArray[np.intp]:
        return np.concatenate([self.kinds, np.full(len(self._sizes) - len(self.kinds), Piece.RULE)])[self._labels]


def bridged(writing: Mask, covered: Mask) -> Mask:
    """`writing`, with its strokes carried on through the print that they cross."""
    span = 4 * _SLACK + 1
    closed = cv2.morphologyEx(writing.view(np.uint8), cv2.MORPH_CLOSE, np.ones((span, span), np.uint8))
    return writing | (covered & (closed.view(np.bool_) | grown(writing, 2)))
