"""Kernels that follow indices or the order of a row: taking, scattering, running sums and sorting."""

import math

import numpy as np

from inkgrad.kernels.runtime.launch import Kernel, tasks_for
from inkgrad.kernels.runtime.pointers import Doubles, Floats, Ints, Raw, prefetch, share
from inkgrad.kernels.runtime.program import recorder
from inkgrad.kernels.runtime.views import View, reserve

_AHEAD = 4  # rows that `take` asks for early: shuffled rows are far apart in memory


def checked(indices: View, low: int, high: int, fault: int) -> View:
    """Negative indices count from `high`. Any outside range(low, high) stops the program with this fault."""
    out = reserve(indices.shape, np.int64)
    _checked(1, indices, out, recorder().fault, indices.size, low, high, fault)
    return out


@Kernel
def _checked(
    task: int, scratch: Floats, indices: Ints, out: Ints, report: Ints, size: int, low: int, high: int, fault: int
) -> None:
    for i in range(size):
        if not low <= indices[i] < high:
            report[0], report[1] = fault, indices[i]
            return
        out[i] = indices[i] + (high if indices[i] < 0 else 0)


def take(source: View, rows: View) -> View:
    """source[rows]"""
    out = reserve(rows.shape + source.shape[1:], source.dtype)
    size = math.prod(source.shape[1:]) * source.dtype.itemsize
    tasks = tasks_for(rows.size * size, most=8)
    _take(tasks, source, rows, out, rows.size, size, tasks)
    return out


@Kernel
def _take(task: int, scratch: Floats, source: Raw, rows: Ints, out: Raw, n: int, size: int, tasks: int) -> None:
    for row in range(*share(task, tasks, n, 1)):
        for i in range(0, min(size, 4096) if row + _AHEAD < n else 0, 64):
            prefetch(source + (rows[row + _AHEAD] * size + i))
        sample, target = source + rows[row] * size, out + row * size
        for i in range(size):
            target[i] = sample[i]


def add_rows(values: View, rows: View, count: int) -> View:
    """`count` rows of zeros, and then out[rows[i]] += values[i], in order."""
    out = reserve((count, *values.shape[len(rows.shape) :]), values.dtype)
    tasks = tasks_for(values.size + out.size, most=min(8, count))
    _add_rows(tasks, values, rows, out, rows.size, count, out.size // count, tasks)
    return out


@Kernel
def _add_rows(
    task: int, scratch: Floats, values: Floats, rows: Ints, out: Floats, n: int, count: int, size: int, tasks: int
) -> None:
    first, last = share(task, tasks, count, 1)
    for i in range(first * size, last * size):
        out[i] = 0
    for row in range(n):
        if first <= rows[row] < last:
            source, target = values + row * size, out + rows[row] * size
            for i in range(size):
                target[i] += source[i]


def last_places(rows: View, count: int) -> View:
    """For each of range(count), the last place in `rows` that names it, or -1."""
    out = reserve((count,), np.int64)
    _last_places(1, rows, out, rows.size, count)
    return out


@Kernel
def _last_places(task: int, scratch: Floats, rows: Ints, out: Ints, n: int, count: int) -> None:
    for row in range(count):
        out[row] = -1
    for place in range(n):
        out[rows[place]] = place


def running_sums(x: View, axis: int) -> View:
    out, groups = reserve(x.shape, x.dtype), math.prod(x.shape[:axis])
    tasks = tasks_for(x.size, most=min(8, groups))
    _running_sums(tasks, x, out, groups, x.size // groups, math.prod(x.shape[axis + 1 :]), tasks)
    return out


@Kernel
def _running_sums(
    task: int, scratch: Floats, x: Floats, out: Floats, groups: int, size: int, step: int, tasks: int
) -> None:
    for group in range(*share(task, tasks, groups, 1)):
        for first in range(group * size, group * size + step):
            total = 0.0
            for i in range(first, (group + 1) * size, step):
                total += x[i]
                out[i] = total


def descending_order(x: View) -> View:
    """The places of each float64 row from largest to smallest. NaN comes first, and ties keep their order."""
    out, rows = reserve(x.shape, np.int64), x.size // x.shape[-1]
    tasks = tasks_for(16 * x.size, most=min(8, rows))
    _sort(tasks, x, out, reserve((tasks, x.shape[-1]), np.int64), rows, x.shape[-1], tasks)
    return out


@Kernel
def _sort(task: int, scratch: Floats, x: Doubles, out: Ints, spare: Ints, rows: int, size: int, tasks: int) -> None:
    merged = spare + task * size
    for row in range(*share(task, tasks, rows, 1)):
        keys, order, run = x + row * size, out + row * size, 1
        for i in range(size):
            order[i] = i
        while run < size:
            for start in range(0, size, 2 * run):
                a, middle, stop = start, min(start + run, size), min(start + 2 * run, size)
                b = middle
                for i in range(start, stop):
                    if b == stop or (a < middle and (keys[order[a]] >= keys[order[b]] or math.isnan(keys[order[a]]))):
                        merged[i], a = order[a], a + 1
                    else:
                        merged[i], b = order[b], b + 1
            for i in range(size):
                order[i] = merged[i]
            run *= 2
