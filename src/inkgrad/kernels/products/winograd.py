"""Winograd's way to a 3 x 3 convolution, with a quarter of the multiplications.

Convolving is multiplying polynomials, and polynomials multiply point by point once they are evaluated at enough
points. So change each 6 x 6 square of the image, and the filter, to 36 such points; do one matrix product over the
channels for each point; and change back to 4 x 4 outputs. A few squares at a time go all the way, in the cache.
"""

import math
from typing import Any

import numpy as np

from inkgrad.kernels.products.matmul import left_operand, matmul
from inkgrad.kernels.products.tiles import TALL
from inkgrad.kernels.runtime.blocks import (
    ALL,
    LANES,
    add_outer,
    load,
    load_rows,
    shape,
    store,
    store_rows,
    where_greater,
    zeros,
)
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.pointers import Floats, Ints, given, share
from inkgrad.kernels.runtime.views import NeedsCopy, Shape, View, constant, reserve, single_stride

Pair = tuple[int, int]
SIDE, STEP, POINTS = 6, 4, 36
UNIT = max(8, LANES)  # channels are padded to a multiple of this
_MOST_CHANNELS = 1024  # of inputs and outputs together, so that a block of squares fits in scratch
# The points are 0, ±A, ±B and infinity. These lose little to rounding, and each pair shares its sums.
A, B = 0.625, 1.5
_FINITE = 0, A, -A, B, -B
_OF_FILTER = np.array(
    [*([p**k / math.prod(p - q for q in _FINITE if q != p) for k in range(3)] for p in _FINITE), [0, 0, 1]]
)
_OF_FILTERS = np.kron(_OF_FILTER, _OF_FILTER)  # (36, 9)


def pays(y: Shape, inputs: int) -> bool:
    """Whether this is the faster way to an output of this shape. The costs are in multiply-adds of one lane."""
    squares, outputs = _squares(y), padded(y[3])
    changes = 300 * padded(inputs) + 200 * outputs
    ours = 1.2 * POINTS * (squares + 24) * inputs * outputs + squares * changes
    return ours < math.prod(y[:3]) * 9 * inputs * outputs and padded(inputs) + outputs <= _MOST_CHANNELS


def padded(channels: int) -> int:
    return -(-channels // UNIT) * UNIT


def strides(images: View) -> tuple[int, ...]:
    """Between images, rows and pixels. The channels must be adjacent."""
    *outer, channels = map(single_stride, images.axes())
    if channels not in (0, 1) or (channels == 0 and images.shape[3] > 1):
        raise NeedsCopy
    return tuple(outer)


def convolve(x: View, w: View, y: View, padding: Pair, bias: View | None, relu: bool, addend: View | None) -> None:
    """w is (3, 3, inputs, padded outputs). y = addend + relu(x convolved with w + bias), for those that are given."""
    filters, squares = reserve((POINTS, w.size // 9), x.dtype), _squares(y.shape)
    matmul(left_operand(constant(_OF_FILTERS.astype(x.dtype))), w.reshape(9, w.size // 9), filters)
    tasks = min(-(-squares // 24), 16)
    tasks -= tasks % 2 * (tasks > 1)
    _convolve(tasks, x.first_element(), filters, bias, relu, addend, y.first_element(), _sizes(x, y, padding, tasks))


def filter_gradient(x: View, dy: View, padding: Pair) -> View:
    """(3, 3, padded inputs, padded outputs). Every stage is linear, so this is the transpose of each."""
    size, squares = padded(x.shape[3]) * padded(dy.shape[3]), _squares(dy.shape)
    tasks = 1 if squares < 32 else 2 if squares < 4096 else 8
    parts, dw = reserve((tasks * POINTS, size), x.dtype), reserve((9, size), x.dtype)
    _filter_gradient(tasks, x.first_element(), dy.first_element(), parts, _sizes(x, dy, padding, tasks))
    matmul(left_operand(constant(np.tile(_OF_FILTERS.T, tasks).astype(x.dtype, order="C"))), parts, dw)
    return dw.reshape(3, 3, padded(x.shape[3]), padded(dy.shape[3]))


def _squares(y: Shape) -> int:
    return y[0] * -(-y[1] // STEP) * -(-y[2] // STEP)


def _sizes(x: View, y: View, padding: Pair, tasks: int) -> Array:
    """(tasks, squares, squares in a block, squares down and across an image), and then 8 numbers for x and for y."""
    wide = padded(x.shape[3]) + padded(y.shape[3])
    common = (
        tasks,
        _squares(y.shape),
        24 if wide > 500 else 48 if wide > 100 else 32,
        *(-(-side // STEP) for side in y.shape[1:3]),
    )
    return np.array([*common, *x.shape[1:], *strides(x), *padding, *y.shape[1:], *strides(y), 0, 0], np.int64)


_X, _Y = 5, 13  # where each one's (height, width, channels, three strides, padding above and beside) start


@Kernel
def _convolve(
    task: int,
    scratch: Floats,
    x: Floats,
    filters: Floats,
    bias: Floats,
    relu: int,
    addend: Floats,
    y: Floats,
    sizes: Ints,
) -> None:
    block, inputs, of_x, of_y, wide_x, wide_y = _room(scratch, sizes)
    first, last = share(task, sizes[0], sizes[1], 8)
    for start in range(first, last, block):
        count = min(block, last - start)
        for square in range((count + 7) // 8 * 8):  # whole tiles, with the last square repeated
            _to_points(scratch, x, sizes, start + min(square, count - 1), of_x + square * wide_x, (block + 1) * wide_x)
        for point in range(POINTS):
            a, out = of_x + point * (block + 1) * wide_x, of_y + point * (block + 1) * wide_y
            _product(a, wide_x, 1, filters + point * inputs * wide_y, out, count, wide_y, inputs, False)
        for square in range(count):
            _from_points(
                scratch, of_y + square * wide_y, (block + 1) * wide_y, sizes, start + square, bias, relu, addend, y
            )


@Kernel
def _filter_gradient(task: int, scratch: Floats, x: Floats, dy: Floats, parts: Floats, sizes: Ints) -> None:
    block, _, of_x, of_y, wide_x, wide_y = _room(scratch, sizes)
    first, last = share(task, sizes[0], sizes[1], 1)
    for start in range(first, last, block):
        count = min(block, last - start)
        for square in range(count):
            _to_points(scratch, x, sizes, start + square, of_x + square * wide_x, (block + 1) * wide_x)
            _gradient_to_points(scratch, dy, sizes, start + square, of_y + square * wide_y, (block + 1) * wide_y)
        for point in range(POINTS):
            a, b = of_x + point * (block + 1) * wide_x, of_y + point * (block + 1) * wide_y
            _product(
                a, 1, wide_x, b, parts + (task * POINTS + point) * wide_x * wide_y, wide_x, wide_y, count, start > first
            )


_ZEROS, _PLANES = POINTS * LANES, (POINTS + 1) * LANES  # scratch holds a half-changed square, then these


@helper
def _room(scratch: Floats, sizes: Ints) -> Any:
    """A plane holds one point of each square in a block. A spare row keeps planes off the same sets of the cache."""
    block, inputs = sizes[2], sizes[_X + 2]
    wide_x, wide_y = (inputs + UNIT - 1) // UNIT * UNIT, (sizes[_Y + 2] + UNIT - 1) // UNIT * UNIT
    store(scratch + _ZEROS, zeros(scratch, 1, 1), ALL)
    return block, inputs, scratch + _PLANES, scratch + (_PLANES + POINTS * (block + 1) * wide_x), wide_x, wide_y


@helper
def _corner(sizes: Ints, square: int, of: Ints) -> tuple[int, int, int]:
    """A square's first row and column, and its offset."""
    line, across = divmod(np.uint64(square), np.uint64(sizes[4]))
    image, down = divmod(line, np.uint64(sizes[3]))
    top, left = np.int64(down) * STEP - of[6], np.int64(across) * STEP - of[7]
    return top, left, np.int64(image) * of[3] + top * of[4] + left * of[5]


@helper
def _to_points(scratch: Floats, x: Floats, sizes: Ints, square: int, planes: Floats, apart: int) -> None:
    of, blank = sizes + _X, zeros(x, 1, 1)
    (top, left, corner), height, width, channels, down, across = (
        _corner(sizes, square, of),
        of[0],
        of[1],
        of[2],
        of[4],
        of[5],
    )
    for c in range(0, (channels + UNIT - 1) // UNIT * UNIT, LANES):
        for i in range(SIDE):
            row = (
                x + (corner + i * down + c),
                across,
                left,
                width if 0 <= top + i < height else 0,
                scratch + _ZEROS,
                channels - c,
            )
            d = _pixel(blank, row, 0), _pixel(blank, row, 1), _pixel(blank, row, 2), _pixel(blank, row, 3)
            _store_six(
                scratch + i * LANES, SIDE * LANES, _image_points((*d, _pixel(blank, row, 4), _pixel(blank, row, 5)))
            )
        for j in range(SIDE):
            _store_six(
                planes + (j * apart + c),
                SIDE * apart,
                _image_points(_load_six(blank, scratch + j * SIDE * LANES, LANES)),
            )


@helper
def _gradient_to_points(scratch: Floats, dy: Floats, sizes: Ints, square: int, planes: Floats, apart: int) -> None:
    of, blank = sizes + _Y, zeros(dy, 1, 1)
    (top, left, corner), height, width, channels, down, across = (
        _corner(sizes, square, of),
        of[0],
        of[1],
        of[2],
        of[4],
        of[5],
    )
    for c in range(0, (channels + UNIT - 1) // UNIT * UNIT, LANES):
        for i in range(STEP):
            row = (
                dy + (corner + i * down + c),
                across,
                left,
                width if top + i < height else 0,
                scratch + _ZEROS,
                channels - c,
            )
            d = _pixel(blank, row, 0), _pixel(blank, row, 1), _pixel(blank, row, 2), _pixel(blank, row, 3)
            _store_six(scratch + i * LANES, SIDE * LANES, _gradient_points(d))
        for j in range(SIDE):
            _store_six(
                planes + (j * apart + c),
                SIDE * apart,
                _gradient_points(_load_six(blank, scratch + j * SIDE * LANES, LANES)),
            )


@helper
def _from_points(
    scratch: Floats,
    planes: Floats,
    apart: int,
    sizes: Ints,
    square: int,
    bias: Floats,
    relu: int,
    addend: Floats,
    y: Floats,
) -> None:
    of, blank = sizes + _Y, zeros(y, 1, 1)
    (top, left, corner), height, width, channels, down, across = (
        _corner(sizes, square, of),
        of[0],
        of[1],
        of[2],
        of[4],
        of[5],
    )
    for c in range(0, channels, LANES):
        for j in range(SIDE):
            for i, half in enumerate(_outputs(_load_six(blank, planes + (j * apart + c), SIDE * apart))):
                store(scratch + (i * SIDE + j) * LANES, half, ALL)
        plus = load(blank, bias + c, channels - c) if given(bias) else blank
        for i in range(min(STEP, height - top)):
            for j, value in enumerate(_outputs(_load_six(blank, scratch + i * SIDE * LANES, LANES))):
                if left + j < width:
                    at, value = corner + i * down + j * across + c, value + plus
                    value = where_greater(0, value, 0, value) if relu else value
                    store(
                        y + at, load(blank, addend + at, channels - c) + value if given(addend) else value, channels - c
                    )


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


@helper
def _product(a: Floats, down: int, across: int, b: Floats, out: Floats, m: int, n: int, k: int, adds: bool) -> None:
    """out = a @ b in whole tiles, where a[i, j] is at i * down + j * across. It is in the cache, so needs no panels."""
    job, left = (a, down, across, m, n, k, adds), 0
    while left < n:
        vectors = (n - left) // LANES
        if vectors == 1:
            left += _strip(zeros(a, 8, 1), job, b + left, out + left)
        elif vectors in (2, 4):
            left += _strip(zeros(a, TALL, 2), job, b + left, out + left)
        else:
            left += _strip(zeros(a, TALL, 3), job, b + left, out + left)


@helper
def _strip(blank: Any, job: Any, b: Floats, out: Floats) -> int:
    (a, down, across, m, n, k, adds), (height, width) = job, shape(blank)
    for top in range(0, m, height):
        tile = load_rows(blank, out + top * n, n, ALL, ALL) if adds else blank
        for i in range(k):
            tile = add_outer(tile, a + top * down, down, i * across, load(blank, b + i * n, ALL))
        store_rows(out + top * n, tile, n, ALL, ALL)
    return width
