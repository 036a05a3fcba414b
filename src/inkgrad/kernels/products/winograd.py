"""Winograd's way to a 3 x 3 convolution, with a quarter of the multiplications.

Convolving is multiplying polynomials, and polynomials multiply point by point once they are evaluated at enough
points. So change each 6 x 6 square of the image, and the filter, to 36 such points; do one matrix product over the
channels for each point; and change back to 4 x 4 outputs. A few squares at a time go all the way, in the cache.
"""

import math
from typing import Any

import numpy as np

from inkgrad.kernels.products.matmul import left_operand, matmul
from inkgrad.kernels.products.squares import (
    CHANNELS,
    FACTS,
    PLANES,
    POINTS,
    STEP,
    ZEROS,
    A,
    B,
    from_points,
    padded,
    to_points,
)
from inkgrad.kernels.products.tiles import TALL
from inkgrad.kernels.runtime.blocks import ALL, LANES, add_outer, load, load_rows, shape, store, store_rows, zeros
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.pointers import Floats, Ints, share
from inkgrad.kernels.runtime.views import NeedsCopy, Shape, View, constant, reserve, single_stride

Pair = tuple[int, int]
_FEWEST_CHANNELS = 12  # with fewer, changing the basis costs more than the multiplications that it saves
_MOST_CHANNELS = 1024  # of inputs and outputs together, so that a block of squares fits in scratch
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
    return (
        inputs >= _FEWEST_CHANNELS
        and ours < math.prod(y[:3]) * 9 * inputs * outputs
        and padded(inputs) + outputs <= _MOST_CHANNELS
    )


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
    """(tasks, squares, squares in a block), and then the facts of x and of y."""
    wide, counts = padded(x.shape[3]) + padded(y.shape[3]), [-(-side // STEP) for side in y.shape[1:3]]
    facts = [[*images.shape[1:], *strides(images), *pad, *counts] for images, pad in ((x, padding), (y, (0, 0)))]
    return np.array(
        [tasks, _squares(y.shape), 24 if wide > 500 else 48 if wide > 100 else 32, *facts[0], *facts[1]], np.int64
    )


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
    block, (of_x, xs, wide_x, x_apart), (of_y, ys, wide_y, y_apart) = _room(scratch, sizes)
    inputs, (first, last) = of_x[CHANNELS], share(task, sizes[0], sizes[1], 8)
    for start in range(first, last, block):
        count = min(block, last - start)
        for square in range((count + 7) // 8 * 8):  # whole tiles, with the last square repeated
            to_points(scratch, x, of_x, start + min(square, count - 1), xs + square * wide_x, x_apart, False)
        for point in range(POINTS):
            b = filters + point * inputs * wide_y
            _product(xs + point * x_apart, wide_x, 1, b, ys + point * y_apart, count, wide_y, inputs, False)
        for square in range(count):
            from_points(scratch, ys + square * wide_y, y_apart, y, of_y, start + square, (bias, relu, addend))


@Kernel
def _filter_gradient(task: int, scratch: Floats, x: Floats, dy: Floats, parts: Floats, sizes: Ints) -> None:
    block, (of_x, xs, wide_x, x_apart), (of_y, ys, wide_y, y_apart) = _room(scratch, sizes)
    first, last = share(task, sizes[0], sizes[1], 1)
    for start in range(first, last, block):
        count = min(block, last - start)
        for square in range(count):
            to_points(scratch, x, of_x, start + square, xs + square * wide_x, x_apart, False)
            to_points(scratch, dy, of_y, start + square, ys + square * wide_y, y_apart, True)
        for point in range(POINTS):
            out = parts + (task * POINTS + point) * wide_x * wide_y
            _product(xs + point * x_apart, 1, wide_x, ys + point * y_apart, out, wide_x, wide_y, count, start > first)


@helper
def _room(scratch: Floats, sizes: Ints) -> Any:
    """The squares in a block, and for x and y (facts, planes, a square's length in one, the distance between them)."""
    block, of_x, of_y = sizes[2], sizes + 3, sizes + (3 + FACTS)
    wide_x, wide_y, rows = padded(of_x[CHANNELS]), padded(of_y[CHANNELS]), block + 1  # off the same sets of the cache
    store(scratch + ZEROS, zeros(scratch, 1, 1), ALL)
    xs = scratch + PLANES
    return block, (of_x, xs, wide_x, rows * wide_x), (of_y, xs + POINTS * rows * wide_x, wide_y, rows * wide_y)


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
