"""Batch normalisation over the last axis. Whatever the statistics, it comes to y = x * gain + shift."""

import math

from inkgrad.kernels.blocks import LANES, load, store, where_greater, zeros
from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Floats, given, share

_BAND = 64  # rows handled for one vector of channels before the next, so that they are still in cache


def statistics(x: Array, running_mean: Array, running_variance: Array, momentum: float) -> tuple[Array, Array]:
    """Each channel's mean and variance. Moves the running ones towards them."""
    rows, channels, tasks = _sizes(x)
    sums, (mean, variance) = empty((tasks, 2, channels), x.dtype), empty((2, channels), x.dtype)
    _sums(tasks, x, x, None, None, None, sums, rows, channels, tasks)  # about the first row, for precision
    _statistics(1, sums, x, momentum, mean, variance, running_mean, running_variance, rows, channels, tasks)
    return mean, variance


def fold(
    mean: Array, variance: Array, weight: Array, bias: Array, eps: float, before: Array | None
) -> tuple[Array, Array]:
    """(gain, shift) that normalise `x + before`."""
    gain, shift = empty((2, len(mean)), mean.dtype)
    _fold(1, mean, variance, weight, bias, eps, before, gain, shift, len(mean))
    return gain, shift


def apply(x: Array, gain: Array, shift: Array, relu: bool) -> Array:
    out, (rows, channels, tasks) = empty(x.shape, x.dtype), _sizes(x)
    _apply(tasks, x, gain, shift, relu, out, rows, channels, tasks)
    return out


def backward(
    dy: Array,
    x: Array,
    mean: Array,
    variance: Array,
    gain: Array,
    shift: Array | None,
    eps: float,
    of_batch: bool,
) -> tuple[Array, Array, Array]:
    """Gradients of (x, weight, bias). Pass `shift` if a ReLU followed. `of_batch`: the statistics are x's own."""
    rows, channels, tasks = _sizes(x)
    sums, dx = empty((tasks, 2, channels), x.dtype), empty(x.shape, x.dtype)
    dweight, dbias, slope, level = (empty((channels,), x.dtype) for _ in range(4))
    _sums(tasks, x, mean, dy, gain, shift, sums, rows, channels, tasks)
    _gradients(1, sums, variance, eps, dweight, dbias, slope, level, of_batch, rows, channels, tasks)
    _input_gradient(tasks, dy, x, mean, gain, shift, slope, level, dx, rows, channels, tasks)
    return dx, dweight, dbias


def _sizes(x: Array) -> tuple[int, int, int]:
    return x.size // x.shape[-1], x.shape[-1], tasks_for(x.size, most=32)


@Kernel
def _sums(
    task: int,
    scratch: Floats,
    x: Floats,
    centre: Floats,
    dy: Floats,
    gain: Floats,
    shift: Floats,
    sums: Floats,
    rows: int,
    channels: int,
    tasks: int,
) -> None:
    """Each channel's sums of g and g * (x - centre), where g is dy or, without it, x - centre."""
    blank, sums = zeros(x, 1, 1), sums + task * 2 * channels
    for c in range(2 * channels):
        sums[c] = 0
    start, stop = share(task, tasks, rows, 1)
    for top in range(start, stop, _BAND):
        for c in range(0, channels, LANES):
            wanted, plain, product = channels - c, blank, blank
            middle = load(blank, centre + c, wanted)
            for row in range(top, min(top + _BAND, stop)):
                value = load(blank, x + (row * channels + c), wanted)
                g = load(blank, dy + (row * channels + c), wanted) if given(dy) else value - middle
                if given(shift):
                    g = where_greater(value * load(blank, gain + c, wanted) + load(blank, shift + c, wanted), 0, g, 0)
                plain += g
                product += g * (value - middle)
            store(sums + c, load(blank, sums + c, wanted) + plain, wanted)
            store(sums + (channels + c), load(blank, sums + (channels + c), wanted) + product, wanted)


@Kernel
def _statistics(
    task: int,
    scratch: Floats,
    sums: Floats,
    centre: Floats,
    momentum: Floats,
    mean: Floats,
    variance: Floats,
    running_mean: Floats,
    running_variance: Floats,
    rows: int,
    channels: int,
    parts: int,
) -> None:
    for c in range(channels):
        drift, square = (
            _total(sums + c, channels, parts) / rows,
            _total(sums + (channels + c), channels, parts) / rows,
        )
        mean[c], variance[c] = centre[c] + drift, max(square - drift * drift, 0)
        if rows > 1:  # one sample says nothing about the variance
            running_mean[c] += momentum[0] * (mean[c] - running_mean[c])
            running_variance[c] += momentum[0] * (variance[c] * rows / (rows - 1) - running_variance[c])


@Kernel
def _fold(
    task: int,
    scratch: Floats,
    mean: Floats,
    variance: Floats,
    weight: Floats,
    bias: Floats,
    eps: Floats,
    before: Floats,
    gain: Floats,
    shift: Floats,
    channels: int,
) -> None:
    for c in range(channels):
        gain[c] = weight[c] / math.sqrt(variance[c] + eps[0])
        shift[c] = bias[c] + gain[c] * (before[c] - mean[c] if given(before) else -mean[c])


@Kernel
def _apply(
    task: int,
    scratch: Floats,
    x: Floats,
    gain: Floats,
    shift: Floats,
    relu: int,
    out: Floats,
    rows: int,
    channels: int,
    tasks: int,
) -> None:
    blank = zeros(x, 1, 1)
    for row in range(*share(task, tasks, rows, 1)):
        for c in range(0, channels, LANES):
            i, wanted = row * channels + c, channels - c
            y = load(blank, x + i, wanted) * load(blank, gain + c, wanted) + load(blank, shift + c, wanted)
            store(out + i, where_greater(0, y, 0, y) if relu else y, wanted)


@Kernel
def _gradients(
    task: int,
    scratch: Floats,
    sums: Floats,
    variance: Floats,
    eps: Floats,
    dweight: Floats,
    dbias: Floats,
    slope: Floats,
    level: Floats,
    of_batch: int,
    rows: int,
    channels: int,
    parts: int,
) -> None:
    for c in range(channels):
        plain, product = _total(sums + c, channels, parts), _total(sums + (channels + c), channels, parts)
        dbias[c], dweight[c] = plain, product / math.sqrt(variance[c] + eps[0])
        # Every x moves the batch's mean and variance, and so takes a share of every gradient.
        level[c] = plain / rows if of_batch else 0
        slope[c] = product / rows / (variance[c] + eps[0]) if of_batch else 0


@Kernel
def _input_gradient(
    task: int,
    scratch: Floats,
    dy: Floats,
    x: Floats,
    mean: Floats,
    gain: Floats,
    shift: Floats,
    slope: Floats,
    level: Floats,
    dx: Floats,
    rows: int,
    channels: int,
    tasks: int,
) -> None:
    """dx = gain * (dy - level - slope * (x - mean))"""
    blank = zeros(x, 1, 1)
    for row in range(*share(task, tasks, rows, 1)):
        for c in range(0, channels, LANES):
            i, wanted = row * channels + c, channels - c
            value, g, times = (
                load(blank, x + i, wanted),
                load(blank, dy + i, wanted),
                load(blank, gain + c, wanted),
            )
            if given(shift):
                g = where_greater(value * times + load(blank, shift + c, wanted), 0, g, 0)
            g -= (value - load(blank, mean + c, wanted)) * load(blank, slope + c, wanted) + load(
                blank, level + c, wanted
            )
            store(dx + i, g * times, wanted)


@helper
def _total(sums: Floats, channels: int, parts: int) -> float:
    total = 0.0
    for part in range(parts):
        total += sums[part * 2 * channels]
    return total
