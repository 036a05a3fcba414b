"""The changes of basis behind Winograd's convolution, between images and 6 x 6 planes.

Each square X of an image becomes the 6 x 6 square P @ X @ P.T, for every channel. Plane (i, j) holds entry
(i, j) of all the squares, as a matrix with a row for each square and a column for each channel.
"""

from typing import Any

import numpy as np

from inkgrad.kernels.blocks import ALL, LANES, add_outer, load, store, store_rows, where_greater, zeros
from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Floats, Ints, share
from inkgrad.kernels.pooling import Pair

SIDE = 6
STEP = 4  # pixels from one square to the next
WIDTH = 2 * LANES  # channels at a time
_SLICE = 512  # channels in a piece of work
_ROW_STARTS = np.arange(SIDE, dtype=np.int64) * SIDE


def empty_planes(squares: int, channels: int, dtype: Any) -> Array:
    """(36, squares, channels). Spare rows keep the planes from falling on the same sets of the cache."""
    return empty((SIDE * SIDE, squares | 1, channels), dtype)[:, :squares]


def to_planes(x: Array, planes: Array, basis: Array, counts: Pair = (1, 1), padding: Pair = (0, 0)) -> Array:
    """Cut `counts` squares down and across from each padded image. `basis` is P, of shape (6, a square's side)."""
    _launch(_to_planes, x, planes, basis, counts, padding)
    return planes


def from_planes(
    planes: Array, x: Array, basis: Array, counts: Pair = (1, 1), padding: Pair = (0, 0), relu: bool = False
) -> Array:
    """The transpose of `to_planes`: each square Y becomes P.T @ Y @ P, and squares that overlap add up."""
    _launch(_from_planes, x, planes, basis.T, counts, padding, relu)
    return x


def _launch(kernel: Kernel, x: Array, planes: Array, basis: Array, counts: Pair, padding: Pair, *more: int) -> None:
    if planes.shape != (SIDE * SIDE, len(x) * counts[0] * counts[1], x.shape[3]):
        raise TypeError(f"planes of shape {planes.shape} do not hold {counts} squares of {x.shape}")
    square = np.zeros((SIDE, SIDE), x.dtype)
    square[: basis.shape[0], : basis.shape[1]] = basis
    tasks, apart = (
        tasks_for(planes.size, most=min(16, len(x) * -(-x.shape[3] // _SLICE))),
        planes.strides[0] // planes.itemsize,
    )
    kernel(tasks, x, planes[0], square, _ROW_STARTS, min(basis.shape), apart, *x.shape, *counts, *padding, tasks, *more)


@Kernel
def _to_planes(
    task: int,
    scratch: Floats,
    x: Floats,
    planes: Floats,
    basis: Floats,
    starts: Ints,
    side: int,
    apart: int,  # the distance between planes
    n: int,
    height: int,
    width: int,
    channels: int,
    down: int,
    across: int,
    above: int,
    beside: int,
    tasks: int,
) -> None:
    blank, slices = zeros(x, SIDE, 2), (channels + _SLICE - 1) // _SLICE
    for piece in range(*share(task, tasks, n * slices, 1)):
        image, first = piece // slices, piece % slices * _SLICE
        for square in range(down * across):
            top, left = square // across * STEP - above, square % across * STEP - beside
            rows, columns = (max(0, -top), min(side, height - top)), (max(0, -left), min(side, width - left))
            for c in range(first, min(first + _SLICE, channels), WIDTH):
                source = x + (((image * height + top) * width + left) * channels + c)
                target = planes + ((image * down * across + square) * channels + c)
                for j in range(*columns):  # P @ X
                    half = _mix(blank, basis, starts, source + j * channels, width * channels, rows, channels - c)
                    store_rows(scratch + j * WIDTH, half, SIDE * WIDTH, ALL, ALL)
                for i in range(SIDE):  # that @ P.T
                    whole = _mix(blank, basis, starts, scratch + i * SIDE * WIDTH, WIDTH, columns, ALL)
                    store_rows(target + i * SIDE * apart, whole, apart, ALL, channels - c)


@Kernel
def _from_planes(
    task: int,
    scratch: Floats,
    x: Floats,
    planes: Floats,
    basis: Floats,
    starts: Ints,
    side: int,
    apart: int,
    n: int,
    height: int,
    width: int,
    channels: int,
    down: int,
    across: int,
    above: int,
    beside: int,
    tasks: int,
    relu: int,
) -> None:
    blank, slices = zeros(x, SIDE, 2), (channels + _SLICE - 1) // _SLICE
    line = scratch + SIDE * SIDE * WIDTH
    for piece in range(*share(task, tasks, n * slices, 1)):
        image, first = piece // slices, piece % slices * _SLICE
        for square in range(down * across):
            top, left = square // across * STEP - above, square % across * STEP - beside
            # This many of its rows and columns were written by the squares before it.
            old_rows, old_columns = (side - STEP) * (square >= across), (side - STEP) * (square % across > 0)
            for c in range(first, min(first + _SLICE, channels), WIDTH):
                source = planes + ((image * down * across + square) * channels + c)
                target = x + (((image * height + top) * width + left) * channels + c)
                for j in range(SIDE):
                    half = _mix(blank, basis, starts, source + j * apart, SIDE * apart, (0, SIDE), channels - c)
                    store_rows(scratch + j * WIDTH, half, SIDE * WIDTH, ALL, ALL)
                for i in range(max(0, -top), min(side, height - top)):
                    whole = _mix(blank, basis, starts, scratch + i * SIDE * WIDTH, WIDTH, (0, SIDE), ALL)
                    store_rows(line, whole, WIDTH, ALL, ALL)
                    for j in range(max(0, -left), min(side, width - left)):
                        pixel, value = target + (i * width + j) * channels, load(blank, line + j * WIDTH, ALL)
                        if i < old_rows or j < old_columns:
                            value += load(blank, pixel, channels - c)
                        store(pixel, where_greater(0, value, 0, value) if relu else value, channels - c)


@helper
def _mix(blank: Any, basis: Floats, starts: Ints, source: Floats, stride: int, used: Any, wanted: int) -> Any:
    """basis[:, used] @ source[used]"""
    total = blank
    for i in range(*used):
        total = add_outer(total, basis, starts, i, load(blank, source + i * stride, wanted))
    return total
