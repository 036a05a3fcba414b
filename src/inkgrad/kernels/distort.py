"""Random changes to a batch of images that leave their labels true. One pass makes all the geometric ones."""

import math
from typing import Any

import numpy as np

from inkgrad.kernels.noise import stream, uniform
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel
from inkgrad.kernels.runtime.pointers import Floats, Ints, Pixels, share
from inkgrad.kernels.runtime.views import View, reserve

SETTINGS = ("shift", "rotation", "scale", "shear", "elastic", "thickness", "erasing", "flip")
_CELL = 7  # pixels between the points whose random moves the elastic distortion blends
_STREAM = -1  # dropout layers count up from 0


def distort(x: View, settings: View, key: View) -> View:
    """x is (n, height, width, channels). `settings` holds SETTINGS, which `Augment` explains."""
    n, height, width, channels = x.shape
    out, tasks = reserve(x.shape, np.float32), min(n, 8)
    room = 2 * (height + 3) * (width + 3) * channels + 2 * (width // _CELL + 2) * (height // _CELL + 2) + 2 * width
    _distort(tasks, out, x, settings, key, reserve((tasks, room), np.float32), room, *x.shape, tasks)
    return out


@Kernel
def _distort(
    task: int,
    scratch: Floats,
    out: Floats,
    x: Pixels,
    settings: Floats,
    key: Ints,
    workspace: Floats,
    room: int,
    n: int,
    height: int,
    width: int,
    channels: int,
    tasks: int,
) -> None:
    shift, rotation, scale, shear = settings[0], settings[1], settings[2], settings[3]
    elastic, thickness, erasing, flip = settings[4], settings[5], settings[6], settings[7]
    size, line = height * width * channels, (width + 3) * channels
    across, down = width // _CELL + 2, height // _CELL + 2
    framed = workspace + task * room  # the image, with its edge pixels repeated around it
    inked = framed + (height + 3) * line
    knots = inked + (height + 3) * line
    moves = knots + 2 * across * down
    f32 = np.float32
    for image in range(*share(task, tasks, n, 1)):
        source, target = stream(key, _STREAM - image), out + image * size
        _frame(x + image * size, framed, height, width, channels)
        _change_ink(framed, inked, thickness * _signed(source, 0), height + 3, line, channels)

        angle, slant = (
            math.radians(rotation) * _signed(source, 1),
            math.tan(math.radians(shear) * _signed(source, 2)),
        )
        wide, tall = 1 + scale * _signed(source, 3), 1 + scale * _signed(source, 4)
        if uniform(source, 5) < flip:
            wide = -wide
        cos, sin = math.cos(angle), math.sin(angle)
        xx, xy = f32(cos / wide), f32((slant * cos - sin) / wide)
        yx, yy = f32(sin / tall), f32((slant * sin + cos) / tall)
        middle_x, middle_y = f32((width - 1) / 2), f32((height - 1) / 2)
        from_x = middle_x + f32(np.rint(shift * _signed(source, 6)))  # whole pixels, which blur nothing
        from_y = middle_y + f32(np.rint(shift * _signed(source, 7)))
        for i in range(2 * across * down):
            knots[i] = elastic * _signed(source, 16 + i)

        for row in range(height):
            above, part = knots + row // _CELL * 2 * across, f32(row % _CELL / _CELL)
            for column in range(width):
                knot, along = above + column // _CELL * 2, f32(column % _CELL) * f32(1 / _CELL)
                moves[2 * column] = _blend(knot, 2, 2 * across, along, part)
                moves[2 * column + 1] = _blend(knot + 1, 2, 2 * across, along, part)
            for column in range(width):  # where in the image each pixel of the result comes from
                u, v = f32(column) - middle_x, f32(row) - middle_y
                at_x = min(max(xx * u + xy * v + from_x + moves[2 * column], f32(0)), f32(width - 1))
                at_y = min(max(yx * u + yy * v + from_y + moves[2 * column + 1], f32(0)), f32(height - 1))
                left, top = int(at_x), int(at_y)
                corner = inked + ((top + 1) * line + (left + 1) * channels)
                for c in range(channels):
                    value = _blend(corner + c, channels, line, at_x - f32(left), at_y - f32(top))
                    target[(row * width + column) * channels + c] = value

        if uniform(source, 8) < erasing:  # a box of a sixth to a half of each side, in the corner's colour
            rows, columns = (
                int(height * (1 + 2 * uniform(source, 9)) / 6),
                int(width * (1 + 2 * uniform(source, 10)) / 6),
            )
            top, left = (
                int((height - rows) * uniform(source, 11)),
                int((width - columns) * uniform(source, 12)),
            )
            for row in range(top, top + rows):
                for i in range(columns * channels):
                    target[(row * width + left) * channels + i] = framed[i % channels]


@helper
def _signed(source: Any, element: int) -> float:
    return 2 * uniform(source, element) - 1


@helper
def _blend(corner: Floats, right: int, below: int, along: Any, down: Any) -> float:
    upper = corner[0] + along * (corner[right] - corner[0])
    lower = corner[below] + along * (corner[below + right] - corner[below])
    return upper + down * (lower - upper)


@helper
def _frame(image: Pixels, framed: Floats, height: int, width: int, channels: int) -> None:
    for row in range(height + 3):
        source = image + min(max(row - 1, 0), height - 1) * width * channels
        target = framed + row * (width + 3) * channels
        for i in range(width * channels):
            target[channels + i] = source[i]
        for c in range(channels):
            target[c] = source[c]
            target[(width + 1) * channels + c] = target[(width + 2) * channels + c] = source[(width - 1) * channels + c]


@helper
def _change_ink(framed: Floats, inked: Floats, amount: float, rows: int, line: int, channels: int) -> None:
    """Move each pixel towards its brightest neighbour (amount > 0) or its darkest."""
    sign, part = np.float32(1 if amount > 0 else -1), np.float32(abs(amount))
    for i in range(line, (rows - 1) * line):
        beside = max(sign * framed[i - channels], sign * framed[i + channels], sign * framed[i])
        extreme = sign * max(beside, sign * framed[i - line], sign * framed[i + line])
        inked[i] = framed[i] + part * (extreme - framed[i])
