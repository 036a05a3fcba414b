"""The changes of basis behind Winograd's convolution, between images and 6 x 6 planes.

Each square X of an image becomes the 6 x 6 square P @ X @ P.T, for every channel. Plane (i, j) holds entry
(i, j) of all the squares, as a matrix with a row for each square and a column for each channel.
"""

from typing import Any

import numpy as np

from inkgrad.kernels.runtime.blocks import ALL, LANES, add_outer, load, store, store_rows, zeros
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel, tasks_for
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.pointers import Floats, Ints, share
from inkgrad.kernels.runtime.views import View, reserve

Pair = tuple[int, int]
SIDE = 6
STEP = 4  # pixels from one square to the next
WIDTH = 2 * LANES  # channels at a time
_SLICE = 512  # channels in a piece of work
_ROW_STARTS = np.arange(SIDE, dtype=np.int64) * SIDE


def empty_planes(squares: int, channels: int, dtype: Any) -> View:
    """(36, squares, channels). Spare rows keep the planes from falling on the same sets of the cache."""
    return first_squares(reserve((SIDE * SIDE, squares | 1, channels), dtype), squares)


def first_squares(planes: View, squares: int) -> View:
    return planes.window([(0, SIDE * SIDE, 1), (0, squares, 1)])


def to_planes(x: View, planes: View, basis: Array, counts: Pair = (1, 1), padding: Pair = (0, 0)) -> View:
    """Cut `counts` squares down and across from each padded image. `basis` is P, of shape (6, a square's side)."""
    _launch(_to_planes, x, planes, basis, counts, padding)
    return planes


def from_planes(planes: View, x: View, basis: Array, counts: Pair = (1, 1), padding: Pair = (0, 0)) -> None:
    """The transpose of `to_planes`: each square Y becomes P.T @ Y @ P, and squares that overlap add up."""
    _launch(_from_planes, x, planes, basis.T, counts, padding)


def _launch(kernel: Kernel, x: View, planes: View, basis: Array, counts: Pair, padding: Pair) -> None:
    square = np.zeros((SIDE, SIDE), x.dtype)
    square[: basis.shape[0], : basis.shape[1]] = basis
    tasks, apart = tasks_for(planes.size, most=min(16, x.shape[0] * -(-x.shape[3] // _SLICE))), planes.axes()[0][0][1]
    kernel(
        tasks,
        x,
        planes.first_element(),
        square,
        _ROW_STARTS,
        min(basis.shape),
        apart,
        *x.shape,
        *counts,
        *padding,
        tasks,
    )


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
                        store(pixel, value, channels - c)


@helper
def _mix(blank: Any, basis: Floats, starts: Ints, source: Floats, stride: int, used: Any, wanted: int) -> Any:
    """basis[:, used] @ source[used]"""
    total = blank
    for i in range(*used):
        total = add_outer(total, basis, starts, i, load(blank, source + i * stride, wanted))
    return total
