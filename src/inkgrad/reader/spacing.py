"""Where one number on a line ends and the next begins."""

from itertools import pairwise

import numpy as np

from inkgrad.reader.alphabet import DIGITS, OTHER
from inkgrad.reader.strips import Strip


def split_line(strip: Strip, characters: list[tuple[str, float]]) -> list[tuple[int, int]]:
    """Return each number's span of columns, given the line's characters and their columns.

    Numbers part at a gap clearly wider than the line's others, at a table's wall, and beside a word.
    Evenly spaced digits are one number, and so are digits written one to a box.
    """
    width = strip.mask.shape[1]
    inked = np.flatnonzero(strip.mask.any(axis=0))
    if len(characters) < 2 or not len(inked):
        return [(0, width)]
    steps = np.flatnonzero(np.diff(inked) > 1)
    starts, ends = inked[steps] + 1, inked[steps + 1]  # of the stretches of bare paper
    middles = (starts + ends) / 2

    gaps, cuts, walled = [], [], []
    for (_, left), (_, right) in pairwise(characters):
        between = np.flatnonzero((middles > left) & (middles <= right))
        widest = between[(ends - starts)[between].argmax()] if len(between) else None
        gaps.append(0 if widest is None else (ends[widest] - starts[widest]) / strip.height)
        cuts.append((left + right) / 2 if widest is None else middles[widest])
        walled.append(widest is not None and any(starts[widest] <= x <= ends[widest] for x in strip.walls))
    pitch = np.median(np.diff(sorted(strip.walls))) if len(strip.walls) > 1 else np.inf
    one_to_a_box = pitch < 2.4 * strip.height or (all(walled) and max(gaps) < 1.3)

    edges = [0]
    for index, ((before, _), (after, _)) in enumerate(pairwise(characters)):
        others = sorted(gaps[:index] + gaps[index + 1 :])
        usual = others[(len(others) - 1) // 2] if others else 0.65
        wide = np.clip(1.8 * usual + 0.35, 0.7, 3.6)
        if before not in DIGITS + OTHER or after in ".,":
            wide = max(wide, 1.1)
        if (before == OTHER) != (after == OTHER):
            wide = 0.4
        if gaps[index] > wide or (walled[index] and not one_to_a_box):
            edges.append(round(cuts[index]))
    return list(pairwise([*edges, width]))
