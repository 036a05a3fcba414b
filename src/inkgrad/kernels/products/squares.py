"""Winograd's changes of basis, between a square of an image and its 36 points: along its rows, then its columns.

A plane holds one point of several squares, and planes are `apart` numbers apart.
"""

from typing import Any

import numpy as np

from inkgrad.kernels.runtime.blocks import ALL, LANES, load, store, where_greater, zeros
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.pointers import Floats, Ints, given

SIDE, STEP, POINTS = 6, 4, 36
UNIT = max(8, LANES)  # channels are padded to a multiple of this
# The points are 0, ±A, ±B and infinity. These lose little to rounding, and each pair shares its sums.
A, B = 0.625, 1.5
ZEROS, PLANES = POINTS * LANES, (POINTS + 1) * LANES  # scratch holds a half-changed square, and then these
# What the kernels are told of a batch of images. The three strides are between images, rows and pixels.
HEIGHT, WIDTH, CHANNELS, STRIDES, PADDING, SQUARES, FACTS = 0, 1, 2, 3, 6, 8, 10


@helper
def padded(channels: int) -> int:
    return (channels + UNIT - 1) // UNIT * UNIT


@helper
def to_points(scratch: Floats, x: Floats, of: Ints, square: int, planes: Floats, apart: int, is_gradient: bool) -> None:
    """A 6 x 6 square of the image, or a 4 x 4 one of the result's gradient."""
    blank, (top, left, corner) = zeros(x, 1, 1), _corner(of, square)
    for c in range(0, padded(of[CHANNELS]), LANES):
        for i in range(STEP if is_gradient else SIDE):
            start, width = x + (corner + i * of[STRIDES + 1] + c), of[WIDTH] if 0 <= top + i < of[HEIGHT] else 0
            row = start, of[STRIDES + 2], left, width, scratch + ZEROS, of[CHANNELS] - c
            d = _pixel(blank, row, 0), _pixel(blank, row, 1), _pixel(blank, row, 2), _pixel(blank, row, 3)
            half = (
                _gradient_points(d)
                if is_gradient
                else _image_points((*d, _pixel(blank, row, 4), _pixel(blank, row, 5)))
            )
            _store_six(scratch + i * LANES, SIDE * LANES, half)
        for j in range(SIDE):
            column = _load_six(blank, scratch + j * SIDE * LANES, LANES)
            points = _gradient_points(column) if is_gradient else _image_points(column)
            _store_six(planes + (j * apart + c), SIDE * apart, points)


@helper
def from_points(scratch: Floats, planes: Floats, apart: int, y: Floats, of: Ints, square: int, finish: Any) -> None:
    blank, (top, left, corner), (bias, relu, addend) = zeros(y, 1, 1), _corner(of, square), finish
    height, width, channels, down, across = of[HEIGHT], of[WIDTH], of[CHANNELS], of[STRIDES + 1], of[STRIDES + 2]
    for c in range(0, channels, LANES):
        for j in range(SIDE):
            for i, half in enumerate(_outputs(_load_six(blank, planes + (j * apart + c), SIDE * apart))):
                store(scratch + (i * SIDE + j) * LANES, half, ALL)
        wanted = channels - c
        plus = load(blank, bias + c, wanted) if given(bias) else blank
        for i in range(min(STEP, height - top)):
            for j, value in enumerate(_outputs(_load_six(blank, scratch + i * SIDE * LANES, LANES))):
                if left + j < width:
                    at, value = corner + i * down + j * across + c, value + plus
                    value = where_greater(0, value, 0, value) if relu else value
                    store(y + at, load(blank, addend + at, wanted) + value if given(addend) else value, wanted)


@helper
def _image_points(d: Any) -> Any:
    even_a, odd_a = d[4] - d[2] * (B * B), d[3] - d[1] * (B * B)
    even_b, odd_b = d[4] - d[2] * (A * A), d[3] - d[1] * (A * A)
    first, last = even_a - (d[2] - d[0] * (B * B)) * (A * A), d[5] - d[3] * (B * B) - odd_a * (A * A)
    return first, even_a + odd_a * A, even_a - odd_a * A, even_b + odd_b * B, even_b - odd_b * B, last


@helper
def _outputs(m: Any) -> Any:
    even_a, odd_a, even_b, odd_b = m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]
    last = m[5] + odd_a * (A * A * A) + odd_b * (B * B * B)
    return m[0] + even_a + even_b, odd_a * A + odd_b * B, even_a * (A * A) + even_b * (B * B), last


@helper
def _gradient_points(d: Any) -> Any:
    """The transpose of `_outputs`."""
    even_a, odd_a, even_b, odd_b = (
        d[0] + d[2] * (A * A),
        d[1] + d[3] * (A * A),
        d[0] + d[2] * (B * B),
        d[1] + d[3] * (B * B),
    )
    return d[0], even_a + odd_a * A, even_a - odd_a * A, even_b + odd_b * B, even_b - odd_b * B, d[3]


@helper
def _corner(of: Ints, square: int) -> tuple[int, int, int]:
    """A square's first row and column, and its offset."""
    line, across = divmod(np.uint64(square), np.uint64(of[SQUARES + 1]))
    image, down = divmod(line, np.uint64(of[SQUARES]))
    top, left = np.int64(down) * STEP - of[PADDING], np.int64(across) * STEP - of[PADDING + 1]
    return top, left, np.int64(image) * of[STRIDES] + top * of[STRIDES + 1] + left * of[STRIDES + 2]


@helper
def _pixel(blank: Any, row: Any, j: int) -> Any:
    start, across, left, width, outside, wanted = row
    return load(blank, start + j * across if np.uint64(left + j) < np.uint64(width) else outside, wanted)


@helper
def _load_six(blank: Any, at: Floats, step: int) -> Any:
    first = load(blank, at, ALL), load(blank, at + step, ALL), load(blank, at + 2 * step, ALL)
    return *first, load(blank, at + 3 * step, ALL), load(blank, at + 4 * step, ALL), load(blank, at + 5 * step, ALL)


@helper
def _store_six(at: Floats, step: int, values: Any) -> None:
    for i, value in enumerate(values):
        store(at + i * step, value, ALL)
