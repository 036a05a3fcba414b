"""Single characters as clouds of points, from pen paths and MNIST, so that one pen can draw them all."""

from dataclasses import dataclass
from functools import cache
from math import cos, sin
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad.data.dataset import Dataset
from inkgrad.reader.alphabet import DIGITS
from inkgrad.reader.draw.paths import (
    CLOSING_FORM,
    DIGIT_FORMS,
    FILLER_FORMS,
    LETTER_FORMS,
    MARK_FORMS,
    RARE_FORMS,
    SEGMENT_FORMS,
    Form,
)
from inkgrad.reader.strokes import thin

# (2, n): x, then y. A digit runs from y = 0 at its top to y = 1 on the baseline.
Points = NDArray[np.float32]
Glyphs = dict[str, list[Points]]

_POINTS_PER_SPAN = 28


@dataclass
class GlyphBank:
    """A supply of characters. `pen` and `mnist` hold centre lines; `solid` holds whole strokes."""

    pen: Glyphs
    mnist: Glyphs
    solid: Glyphs


def fresh_bank(mnist: Dataset, count: int, random: Random) -> GlyphBank:
    """Make about `count` new digits of each kind."""
    each = max(4, count // 10)
    pen = {digit: [upright_box(pen_glyph(_pick_form(digit, random), random)) for _ in range(each)] for digit in DIGITS}
    for name, form in (*LETTER_FORMS.items(), *FILLER_FORMS.items(), ("=", CLOSING_FORM)):
        pen[name] = [pen_glyph(form, random, shake=0.6) for _ in range(each // 16 + 2)]
    for name, form in MARK_FORMS.items():
        pen[name] = [pen_glyph(form, random, shake=0.25) for _ in range(each // 4 + 2)]
    for digit, form in SEGMENT_FORMS.items():
        pen[f"segment {digit}"] = [upright_box(pen_glyph(form, random, shake=0.5)) for _ in range(each // 10 + 2)]
    for digit in DIGITS:
        forms = [
            _pick_form(digit, random) if random.random() < 0.5 else DIGIT_FORMS[digit][0] for _ in range(each // 4)
        ]
        pen[f"neat {digit}"] = [upright_box(pen_glyph(form, random, shake=0.35)) for form in forms]
    pen["~"] = [_scribble(random) for _ in range(each // 2)]

    bank = GlyphBank(pen, {}, {})
    for digit in DIGITS:
        rows = random.choices(np.flatnonzero(mnist.y == int(digit)).tolist(), k=2 * each)
        # One tall sheet is thinned in a single pass; MNIST's margins keep its digits apart.
        sheet = cv2.resize(mnist.x[rows].reshape(-1, 28), None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
        thinned, whole = np.split(sheet, 2)
        bank.mnist[digit] = [
            upright_box(bent(upright_box(points_of(one)), 0.9, random))
            for one in thin(thinned > 130).reshape(-1, 84, 84)
        ]
        bank.solid[digit] = [
            upright_box(points_of(one > one.max() * random.uniform(0.55, 0.85))) for one in whole.reshape(-1, 84, 84)
        ]
    return bank


def pen_glyph(form: Form, random: Random, shake: float = 1.0) -> Points:
    """Write one of a form's paths with an unsteady hand."""
    path = " ".join(random.choice(part.split("|")) for part in form)
    unsteady, hasty = shake * random.uniform(0.25, 0.9), random.random() < 0.25
    angular = random.random() < 0.04  # as with a mouse
    pieces: list[list[tuple[float, float]]] = []
    for stroke in path.split("^"):
        drags = bool(pieces) and hasty and shake == 1 and random.random() < 0.15
        pieces.append([pieces[-1][-1]] if drags else [])
        shift_x, shift_y = random.gauss(0, 0.7 * unsteady), random.gauss(0, 0.7 * unsteady)
        for token in stroke.split():
            x, y = map(float, token.rstrip("!").split(","))
            point = (random.gauss(x + shift_x, unsteady), random.gauss(y + shift_y, unsteady))
            pieces[-1].append(point)
            if drags or angular or (token.endswith("!") and not (hasty and random.random() < 0.6)):
                pieces.append([point])
                drags = False
    if shake == 1:
        # A pen that is already moving as it lands, or still moving as it lifts, leaves a hook.
        for piece, end in ((pieces[0], 0), (pieces[-1], -1)):
            if random.random() < 0.12:
                hook = piece[end][0] + random.gauss(0, 1.8), piece[end][1] + random.gauss(end, 1.5)
                piece.insert(len(piece) if end else 0, hook)
    points = np.hstack([spline(piece) for piece in pieces if len(piece) > 1]) / np.float32(20)
    if shake == 1 and random.random() < 0.3:  # it may also land late or lift early
        points = points[:, random.randrange(14) : -random.randrange(1, 14)]
    return bent(points, shake, random)


def bent(points: Points, shake: float, random: Random) -> Points:
    """Change a character's proportions: a larger head or belly, a curved back."""
    x, y = points
    bulge = np.sin(np.pi * y)
    x *= 1 + shake * random.gauss(0, 0.22) * (y - 0.5)
    x += shake * random.gauss(0, 0.04) * bulge
    y += shake * (random.gauss(0, 0.055) * bulge + random.gauss(0, 0.1) * (x - 0.3))
    # A ripple moves one part against the rest, so that loops close and corners open.
    angle = random.uniform(0, np.pi)
    ripple = shake * np.sin(random.uniform(4, 9) * (x * cos(angle) + y * sin(angle)) + random.uniform(0, 7))
    x += random.gauss(0, 0.022) * ripple
    y += random.gauss(0, 0.022) * ripple
    x -= x.min()
    return points


def spline(knots: list[tuple[float, float]]) -> Points:
    """Closely spaced points on the natural cubic spline through the knots."""
    return np.array(knots, np.float32).T @ _spline_weights(len(knots))


def _pick_form(digit: str, random: Random) -> Form:
    """Forms with more alternatives are picked more often, though less than in proportion."""
    forms = (RARE_FORMS if digit in RARE_FORMS and random.random() < 0.13 else DIGIT_FORMS)[digit]
    weights = [sum(part.count("|") + 1 for part in form) ** 0.7 for form in forms]
    return random.choices(forms, weights)[0]


def _scribble(random: Random) -> Points:
    """A tangle, a zigzag or a run of loops."""
    turns, width = random.randint(8, 16), random.uniform(0.7, 1.5)
    drift = random.choice([0, 0.8])
    knots = [
        (
            width * (drift * turn / turns + (1 - drift) * random.random()),
            turn % 2 * 0.7 + 0.3 * random.random() if drift else random.random(),
        )
        for turn in range(turns)
    ]
    return upright_box(spline(knots))


def points_of(mask: NDArray[np.bool_]) -> Points:
    found = cv2.findNonZero(mask.view(np.uint8))
    return np.zeros((2, 1), np.float32) if found is None else found.reshape(-1, 2).T.astype(np.float32, "C")


def upright_box(points: Points) -> Points:
    """Move to the origin and scale to height 1, or less for a glyph much wider than it is tall."""
    points = points - points.min(axis=1, keepdims=True)
    width, height = points.max(axis=1)
    return points / max(height, width / 1.5, 1e-3)


@cache
def _spline_weights(count: int) -> NDArray[np.float32]:
    """(count, points): a spline is linear in its knots, so one matrix serves every path of this length."""
    # Second derivatives m: m[i-1] + 4 m[i] + m[i+1] = 6 (p[i-1] - 2 p[i] + p[i+1]), and 0 at both ends.
    knots = np.eye(count)
    neighbours = np.eye(count, k=1) + np.eye(count, k=-1)
    bends = np.zeros((count, count))
    bends[1:-1] = np.linalg.solve((4 * knots + neighbours)[1:-1, 1:-1], 6 * (neighbours - 2 * knots)[1:-1])
    along = np.linspace(0, count - 1, _POINTS_PER_SPAN * max(count - 1, 3))
    span = np.minimum(along.astype(int), count - 2)
    t = (along - span)[:, None]
    straight = (1 - t) * knots[span] + t * knots[span + 1]
    curved = (((1 - t) ** 3 - (1 - t)) * bends[span] + (t**3 - t) * bends[span + 1]) / 6
    return (straight + curved).T.astype(np.float32)
