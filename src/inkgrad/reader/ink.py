"""From a grey picture to its ink: which way the contrast runs, how fine the strokes are, where the paper is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.data.pictures import Grey
from inkgrad.reader.borders import find_borders
from inkgrad.reader.rules import Rule, erase, find_rules
from inkgrad.reader.strokes import Mask, Shades, components, quantile, stroke_width

WORKING_SIZE = 2000  # pictures are shrunk to at most this many pixels on their longer side
_MOST_PIXELS = WORKING_SIZE**2 * 3 // 4
_FINE = 7  # the widest stroke, in pixels, that counts as belonging to a level of the pyramid
_WINDOW = 25  # anything dark that is wider than this is a shadow or the desk, not ink


@dataclass
class Ink:
    """A picture's marks on evenly lit paper. Shades run from 0 for paper to about 1 for a firm stroke."""

    shades: Shades  # without rules or boxes
    ruled: Shades  # with the level rules left in, and so with the strokes that run along them
    mask: Mask
    stroke: float  # the pen's width in pixels
    uprights: list[Rule]
    partial: bool = False  # some marks were left out, and they may have been writing


def find_ink(grey: Grey) -> Iterator[Ink]:
    """Yield the ways to see ink in a picture, the likeliest first. A blank picture has none."""
    levels = _pyramid(grey)
    dark, light = _contrast_votes(levels)
    for light_ink in sorted((False, True), key=lambda light_ink: -(light if light_ink else dark)):
        if (light if light_ink else dark) < 0.5 * max(dark, light):
            return
        pictures = [~level for level in levels] if light_ink else levels
        yield from _dark_ink(pictures)


def _dark_ink(levels: list[Grey]) -> Iterator[Ink]:
    darkness = cache(lambda level: _darkness(levels[level]))
    ink_at = cache(lambda level: _ink_in(*darkness(level)))
    tried: list[int] = []
    for first in _stroke_levels(levels):
        level = first
        while (ink := ink_at(level)) and ink.stroke < 2 and level and ink_at(level - 1):
            level -= 1
        while (ink := ink_at(level)) and ink.stroke > _WINDOW / 3 and level + 1 < len(levels):
            level += 1
        for choice in (level, first):  # specks can pass for fine strokes, so the first stays a fallback
            if choice not in tried and (ink := ink_at(choice)):
                tried.append(choice)
                yield ink
                if len(tried) == 1:
                    yield from _parts(ink, *darkness(choice))


def _parts(ink: Ink, shades: Shades, noise: Shades) -> Iterator[Ink]:
    """For when the whole does not read: the ink without its faint marks, its huge ones, or its dark ones."""
    labels, boxes, _ = components(ink.mask)
    shares = (boxes[:, 2:] - boxes[:, :2]) / shades.shape[::-1]
    huge = (shares.max(axis=1) > 0.6) & (shares.min(axis=1) > 0.2)
    huge &= min(shades.shape) > 30 * ink.stroke  # in a close crop, those are the digits
    dark = np.bincount(labels[ink.shades > 0.8], minlength=len(boxes) + 1)[1:] > 0
    darkest = quantile(shades[ink.mask], max(0.9, 1 - (20 + max(shades.shape) / 8) / ink.mask.sum()))
    bold = _widened(shades > 0.62 * darkest, 3)
    for kept in (bold, *(~_widened(np.r_[False, marks][labels], 7) for marks in (huge, dark))):
        if np.count_nonzero(ink.mask & ~kept) > 0.2 * ink.mask.sum() and (part := _ink_in(shades * kept, noise)):
            yield replace(part, partial=True)


def _widened(mask: Mask, size: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((size, size), np.uint8)).view(np.bool_)


def _pyramid(grey: Grey) -> list[Grey]:
    """The picture at halving sizes. A long thin strip keeps its length, since it has few pixels."""
    height, width = grey.shape
    shrink = min(1, (_MOST_PIXELS / grey.size) ** 0.5, 8 * WORKING_SIZE / max(height, width))
    while shrink <= 0.5:  # whole halvings are much faster than one odd ratio
        grey, shrink = _resized(grey, 0.5), 2 * shrink
    levels = [grey if shrink > 0.9 else _resized(grey, shrink)]
    while max(levels[-1].shape) >= 24 and min(levels[-1].shape) >= 12:
        levels.append(_resized(levels[-1], 0.5))
    return levels


def _resized(grey: Grey, factor: float) -> Grey:
    height, width = (max(1, int(side * factor)) for side in grey.shape)
    if factor == 0.5:
        grey = grey[: 2 * height, : 2 * width]
    return np.asarray(cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA))


def _contrast_votes(levels: list[Grey]) -> tuple[float, float]:
    """Evidence for dark ink and for light ink: thin things that stand out from their surroundings' median.

    A median keeps edges, so shadows and borders get no vote, and each pixel's vote is capped.
    """
    votes = np.zeros(2)
    for depth, level in enumerate(levels):
        if level.size > 1_100_000:
            continue
        around = cv2.medianBlur(level, 5)
        darker, lighter = cv2.subtract(around, level), cv2.subtract(level, around)
        noise = 3 * (cv2.mean(darker)[0] + cv2.mean(lighter)[0]) + 1
        weights = np.clip(np.arange(256) - min(noise, 30), 0, 60) * 1.3**depth
        votes += [cv2.calcHist([side], [0], None, [256], [0, 256]).ravel() @ weights for side in (darker, lighter)]
    # Most paper is light, and what is nearly black is seldom paper for dark ink.
    ground = quantile(levels[len(levels) // 2], 0.5)
    return votes[0] * np.interp(ground, [15, 60, 160], [0.5, 1.5, 3]), votes[1]


def _stroke_levels(levels: list[Grey]) -> list[int]:
    """The levels to look at: the finest where strokes show nearly their full contrast, then a finer one."""
    contrast: list[int] = []
    for level in levels:
        if contrast and max(level.shape) < 40:
            break
        narrow = _depth(level, _FINE)
        darkest_first = cv2.calcHist([narrow], [0], None, [256], [0, 256]).ravel()[::-1].cumsum()
        strokes, paper = np.searchsorted(darkest_first, [20 + max(level.shape) / 8, narrow.size / 2])
        contrast.append(max(0, (255 - strokes) - 2 * (255 - paper)))
    best = next(level for level, value in enumerate(contrast) if value >= 0.7 * max(contrast))
    # A marker's streaks and tips look like fine strokes, but most of its ink shows only further up.
    dark = [_dark_share(level, 0.7 * contrast[best]) for level in levels[best : len(contrast)]]
    while len(dark) > 1 and max(dark[1:3]) > 1.7 * dark[0]:
        best, dark = best + 1, dark[1:]
    # Something broad and dark can outshine small faint writing, and thin rules can hide a broad marker.
    return [best, max(best - 2, 0), min(best + 2, len(contrast) - 1), max(best - 4, 0)]


def _dark_share(grey: Grey, contrast: float) -> float:
    depth = _depth(grey, _WINDOW)
    return np.count_nonzero(depth > contrast) / depth.size


def _depth(grey: Grey, widest: int) -> Grey:
    """How much darker than their surroundings the narrow things are, away from a scanner's borders."""
    rows, columns = (side // 14 for side in grey.shape)
    depth = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((widest, widest), np.uint8))
    return np.asarray(depth[rows : len(grey) - rows, columns : grey.shape[1] - columns])


def _ink_in(shades: Shades, noise: Shades) -> Ink | None:
    firm = _firm_shade(shades, noise)
    if firm is None:
        return None
    ruled, uprights = shades, []
    for _ in range(2):  # a black frame sets the contrast at first; fainter rules show once it has gone
        level_rules, upright_rules = find_rules(shades > np.maximum(noise, 0.3 * firm))
        if not level_rules and not upright_rules:
            break
        ruled = erase(ruled, upright_rules)
        shades = erase(erase(shades, level_rules), upright_rules)
        uprights += upright_rules
        before, firm = firm, _firm_shade(shades, noise)
        if firm is None:
            return None
        if firm > 0.7 * before:
            break
    mask = shades > np.maximum(0.8 * noise, 0.3 * firm)
    stroke = stroke_width(mask & (shades > 0.45 * firm))
    # Where a stroke fades, follow it a little further.
    mask |= _widened(mask, 11) & (shades > np.maximum(noise, 0.16 * firm))
    return Ink(shades / firm, ruled / firm, mask, stroke, uprights)


def _darkness(grey: Grey) -> tuple[Shades, Shades]:
    """How much of the paper's light each pixel takes away, and how much the grain around it could explain."""
    height, width = grey.shape
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((_WINDOW, _WINDOW), np.uint8))
    brightest = max(quantile(paper[::8, ::8], 0.9), 8)
    # Dividing by a black border's own brightness would blow its noise up into strokes.
    darkness = cv2.divide(cv2.subtract(paper, grey), np.maximum(paper, np.uint8(brightest / 2)), scale=255)
    # Closing rides on the grain's peaks, so bare paper comes out as dark as its grain is deep.
    samples = cv2.copyMakeBorder(darkness[::4, ::4], 10, 10, 10, 10, cv2.BORDER_REFLECT)
    grain = cv2.medianBlur(samples, 21)[10:-10, 10:-10].astype(np.float32)
    # Next to a flat border the median sinks, so the threshold looks around for the highest.
    noise = 1.1 * cv2.dilate(grain, np.ones((11, 11), np.uint8)) + np.float32(4 + 500 / brightest)
    floor, noise = (cv2.resize(sheet, (width, height), interpolation=cv2.INTER_LINEAR) for sheet in (grain, noise))
    shades = np.maximum(darkness - floor, 0)
    if min(height, width) < 64:  # ink may cover half of a tight crop, and pass for its grain
        noise = np.minimum(noise, max(40, 0.4 * shades.max()))
    if (borders := find_borders(grey, shades)) is not None:
        shades[borders] = 0
    return shades, np.asarray(noise, np.float32)


def _firm_shade(shades: Shades, noise: NDArray[np.float32]) -> float | None:
    """The shade in the middle of a stroke, or None where nothing stands out from the grain."""
    marks = shades[shades > 1.4 * noise]
    if len(marks) < 8:
        return None
    # Pixels count by the square of their shade, so that a field of faint specks cannot outvote the pen.
    counts = np.bincount(marks.astype(np.intp)) * np.arange(int(marks.max()) + 1) ** 2
    return float(np.searchsorted(counts.cumsum(), 0.7 * counts.sum()))
