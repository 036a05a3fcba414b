"""Kernels that treat every number alike. Each takes arrays of one shape and returns a new one."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.noise import stream, uniform
from inkgrad.kernels.pointers import Floats, Ints, Pixels, real, share


def affine(x: Array, scale: float | Array, offset: float, dtype: DTypeLike) -> Array:
    """x * scale + offset"""
    return apply(_affine, empty(x.shape, dtype), x, scale, offset)


def add(a: Array, b: Array) -> Array:
    return apply(_add, empty(a.shape, a.dtype), a, b)


def relu(x: Array) -> Array:
    return apply(_relu, empty(x.shape, x.dtype), x)


def gate(values: Array, by: Array) -> Array:
    """values where by > 0, and 0 elsewhere"""
    return apply(_gate, empty(values.shape, values.dtype), values, by)


def drop(x: Array, rate: float, key: Array, layer: int) -> Array:
    """Zero a share `rate` of x and scale the rest up. The same key and layer drop the same elements."""
    return apply(_drop, empty(x.shape, x.dtype), x, rate, key, layer)


def apply(kernel: Kernel, out: Array, *arguments: Any) -> Array:
    """Fill `out` by `kernel(out, *arguments, size, tasks)`."""
    tasks = tasks_for(2 * out.size)
    kernel(tasks, out, *arguments, out.size, tasks)
    return out


@Kernel
def _affine(
    task: int, scratch: Floats, out: Floats, x: Pixels, scale: Floats, offset: Floats, size: int, tasks: int
) -> None:
    times, plus = scale[0], offset[0]
    for i in range(*share(task, tasks, size, 16)):
        out[i] = real(out, x[i]) * times + plus


@Kernel
def _add(task: int, scratch: Floats, out: Floats, a: Floats, b: Floats, size: int, tasks: int) -> None:
    for i in range(*share(task, tasks, size, 16)):
        out[i] = a[i] + b[i]


@Kernel
def _relu(task: int, scratch: Floats, out: Floats, x: Floats, size: int, tasks: int) -> None:
    for i in range(*share(task, tasks, size, 16)):
        out[i] = real(out, 0) if x[i] < 0 else x[i]  # this way round, NaN stays NaN


@Kernel
def _gate(task: int, scratch: Floats, out: Floats, values: Floats, by: Floats, size: int, tasks: int) -> None:
    for i in range(*share(task, tasks, size, 16)):
        value = values[i]
        out[i] = value if by[i] > 0 else real(out, 0)


@Kernel
def _drop(
    task: int,
    scratch: Floats,
    out: Floats,
    x: Floats,
    rate: Floats,
    key: Ints,
    layer: int,
    size: int,
    tasks: int,
) -> None:
    source, threshold, boost = stream(key, layer), np.float32(rate[0]), real(out, 1 / (1 - rate[0]))
    start, stop = share(task, tasks, size, 16)
    element = np.uint32(start)  # a 64-bit counter would halve the vectors' width
    for i in range(start, stop):
        out[i] = x[i] * (boost if uniform(source, element) >= threshold else real(out, 0))
        element = np.uint32(element + np.uint32(1))
