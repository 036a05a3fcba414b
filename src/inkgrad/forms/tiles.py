"""Cutting out a group of marks for the line network, and what their shapes alone say about the text."""

from statistics import median

import cv2
import numpy as np

from inkgrad.forms.looking import Guesses, Line, Look, Tile
from inkgrad.forms.ownership import Mark
from inkgrad.forms.pixels import Mask, Pixels, around, grown, union, window
from inkgrad.forms.stencil import Layers

_USUAL_GAP = 0.4  # in heights
_LEAN = 0.2  # a 1 that leans cannot pass for a wall
_OVERSIZED = 1.35  # the group's height over its usual mark's, where slashes or tails make the digits look small
_SPECK = 0.15  # how often such a dot is a speck, or a filler
_UNSEEN = 0.12  # how often a text has a point with no mark of its own, or fewer characters than there are marks


def tile_of(marks: list[Mark], layers: Layers) -> Tile:
    """The marks alone on white, and again in each way that may be read better."""
    _, top, _, bottom = box = union([mark.box for mark in marks])
    frame = around(box, 0.9 * (bottom - top), layers.dark.shape)
    shift, part = np.array(frame[:2] * 2), window(frame)
    own = np.zeros(layers.dark[part].shape, bool)
    for mark in marks:
        own[window(mark.box - shift)] |= mark.mask
    spared, rules = grown(own, 1), layers.rules[part]
    others = (layers.writing[part] | layers.print[part]) & ~own
    alone = layers.white[part].copy()
    alone[grown(others | rules, 2) & ~spared] = 255
    if len(pen := alone[own & ~grown(rules | layers.print[part], 1)]):  # what is left of a rule must not outshine it
        alone = np.maximum(alone, np.quantile(pen, 0.05, axis=0).astype(np.uint8))

    tall = np.array([mark.box for mark in _tall(marks)]) - shift
    x, _, width, height, angle = line = _line_of(own, tall)
    tile = [(alone, line), _packed_and_leaning(alone, own, tall, height)]
    if (spared & rules).any():  # wiping them may have cost a stroke
        ruled = layers.white[part].copy()
        ruled[grown(others, 2) & ~spared & ~rules] = 255
        tile.append((ruled, line))
    _, top, _, bottom = middling = sorted(tall.tolist(), key=lambda box: box[3] - box[1])[(len(tall) - 1) // 2]
    if height > _OVERSIZED * (bottom - top) and bottom - top > 0.3 * height:
        level = (top + bottom) / 2 - ((middling[0] + middling[2]) / 2 - x) * np.tan(angle)
        closer = (x, level, width, max(1.2 * (bottom - top), 0.5 * height), angle)
        tile += [(alone, closer)] * (2 if len(tall) > 2 else 1)
    return tile


def by_shape(guesses: Guesses, marks: list[Mark], layers: Layers, look: Look) -> Guesses:
    """Weigh the guesses by the marks that can be counted."""
    tall = sorted(mark.box for mark in _tall(marks))
    height = median(bottom - top for _, top, _, bottom in tall)
    full = [box for box in tall if box[3] - box[1] > 0.7 * height]
    ends = np.maximum.accumulate([box[2] for box in full])
    apart = 1 + sum(box[0] - end > 0.08 * height for end, box in zip(ends, full[1:], strict=False))
    left, top, right, bottom = union(tall)
    small = [mark.box for mark in marks if mark.height < 0.6 * height]
    points = sum(left - height < box[0] < right and top < box[3] for box in small)
    # A dot that stands clear of the digits, low between them or just before, is seldom anything but a point.
    has_point = any(
        0.5 < (box[2] - box[0]) / (box[3] - box[1]) < 2
        and 0.08 * height < box[3] - box[1] < 0.3 * height
        and left - 0.6 * height < box[0] < full[-1][0]
        and top + 0.25 * height < box[1] < bottom
        and not any(other[0] + 2 < box[0] and box[2] < other[2] - 2 for other in full)
        for box in small
    )
    # The dots of a dotted line that touch the digits look just like points.
    dotted = layers.dots[window((left, top, right, bottom + 4))].any()
    unseen_point, missed_point = (_UNSEEN**2, 1) if dotted else (_UNSEEN, _SPECK if has_point else 1)

    def weight(text: str) -> float:
        marks_written = text.count(".") + text.count(",") + text.startswith("-")
        characters = len(text) - marks_written + 2 * text.count("½") + round(look.fillers + look.struck)
        by_points = unseen_point ** max(marks_written - points, 0) if marks_written or ":" in text else missed_point
        return by_points * _UNSEEN ** min(max(apart - characters, 0), 2)

    weighted = {text: chance * weight(text) for text, chance in guesses.items()}
    # What the guesses leave over is some text not listed, which gains when none of them fits the marks.
    total = sum(weighted.values()) + (1 - sum(guesses.values())) * max(map(weight, guesses), default=1) ** 0.5
    return {text: weighted[text] / max(total, 1e-12) for text in sorted(weighted, key=lambda text: -weighted[text])}


def _packed_and_leaning(picture: Pixels, ink: Mask, tall: np.ndarray, height: float) -> tuple[Pixels, Line]:
    """With a comb's wide gaps closed up, and at a slant."""
    inked = np.flatnonzero(ink.any(axis=0))
    kept = grown(np.atleast_2d(ink.any(axis=0)), int(_USUAL_GAP * height / 2) + 1)[0]
    kept[: inked[0]] = kept[inked[-1] :] = True
    tall = tall.copy()
    tall[:, ::2] = np.r_[0, np.cumsum(kept)][tall[:, ::2]]
    shear, size = np.array([[1, -_LEAN, _LEAN * len(ink) / 2], [0, 1, 0]]), (int(kept.sum()), len(ink))
    leaning = cv2.warpAffine(np.ascontiguousarray(picture[:, kept]), shear, size, borderValue=(255, 255, 255))
    return leaning, _line_of(cv2.warpAffine(np.ascontiguousarray(ink[:, kept], np.uint8), shear, size) > 0, tall)


def _tall(marks: list[Mark]) -> list[Mark]:
    tallest = max(mark.height for mark in marks)
    return [mark for mark in marks if mark.height > 0.28 * tallest]


def _line_of(ink: Mask, tall: np.ndarray) -> Line:
    """A long number may climb, as may the form's own lines in a photograph."""
    across, down = ((tall[:, :2] + tall[:, 2:]) / 2).T
    runs, rises = across[:, None] - across, down[:, None] - down
    far = runs > 1.5 * (tall[:, 3] - tall[:, 1]).max()
    angle = float(np.arctan(np.median(rises[far] / runs[far]))) if far.sum() > 2 else 0.0
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    points = (np.argwhere(ink)[:, ::-1] + 0.5) @ turn if ink.any() else np.zeros((1, 2))
    (x, y), (width, height) = turn @ (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) + 1
    return x, y, width, height, angle
