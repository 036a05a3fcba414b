"""Memory that has no address yet, and ways to look at it without copying.

A program is planned before its arrays exist, so kernels are given `View`s, and addresses are filled in at each run.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from inkgrad.kernels.runtime.memory import Array

Shape = tuple[int, ...]
Steps = tuple[tuple[int, int], ...]  # nested loops as (count, stride), outermost first


class Buffer:
    """One of the program's arguments if it has a `slot`, a `constant`, or else a piece of the working memory."""

    def __init__(self, nbytes: int, slot: int | None = None, constant: Array | None = None) -> None:
        self.nbytes, self.slot, self.constant = nbytes, slot, constant


class NeedsCopy(Exception):
    """Strides cannot describe this view of this view."""


class View(NamedTuple):
    """`steps` visits the elements in C order. They need not follow the axes, so a reshape never copies."""

    buffer: Buffer
    dtype: np.dtype[Any]
    shape: Shape
    steps: Steps
    offset: int = 0  # in elements, as strides are

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return self.steps in ((), ((self.size, 1),))

    def axes(self) -> list[Steps]:
        """The steps of each axis."""
        return split(self.steps, self.shape)

    def with_axes(self, axes: Sequence[Steps], shift: int = 0) -> View:
        shape = tuple(math.prod(count for count, _ in axis) for axis in axes)
        steps = merged(step for axis in axes for step in axis)
        return View(self.buffer, self.dtype, shape, steps, self.offset + shift)

    def reshape(self, *shape: int) -> View:
        return View(self.buffer, self.dtype, shape, self.steps, self.offset)

    def permute(self, order: Sequence[int]) -> View:
        axes = self.axes()
        return self.with_axes([axes[axis] for axis in order])

    def expand(self, shape: Shape) -> View:
        if shape == self.shape:
            return self
        axes = [()] * (len(shape) - len(self.shape)) + self.axes()
        return self.with_axes([axis or ((size, 0),) for axis, size in zip(axes, shape, strict=True)])

    def window(self, ranges: Sequence[tuple[int, int, int]]) -> View:
        """Each of the first axes cut to (start, count, step)."""
        axes, shift = self.axes(), 0
        for axis, (start, count, step) in enumerate(ranges):
            if (start, count, step) != (0, self.shape[axis], 1):
                stride = single_stride(axes[axis])
                axes[axis], shift = ((count, stride * step),), shift + start * stride
        return self.with_axes(axes, shift)

    def first_element(self) -> View:
        """For a kernel that is told the strides in another way."""
        return View(self.buffer, self.dtype, (), (), self.offset)


def reserve(shape: Shape, dtype: DTypeLike, slot: int | None = None) -> View:
    """A contiguous view of a new buffer. In working memory, one vector beyond its end may be read safely."""
    size, dtype = math.prod(shape), np.dtype(dtype)
    return View(Buffer(size * dtype.itemsize, slot), dtype, shape, merged([(size, 1)]))


def constant(array: Array) -> View:
    return View(Buffer(array.nbytes, constant=array), array.dtype, array.shape, merged([(array.size, 1)]))


def merged(steps: Iterable[tuple[int, int]]) -> Steps:
    """The same visit with the fewest loops."""
    fewest: list[tuple[int, int]] = []
    for count, stride in steps:
        if count == 1:
            continue
        if fewest and fewest[-1][1] == count * stride:
            count *= fewest.pop()[0]
        fewest.append((count, stride))
    return tuple(fewest)


def split(steps: Steps, sizes: Sequence[int]) -> list[Steps]:
    """Share the loops out among axes of these sizes."""
    left, axes = list(steps), []
    for size in reversed(sizes):
        axis: Steps = ()
        while size > 1:
            count, stride = left.pop()
            if max(count, size) % min(count, size):
                raise NeedsCopy
            if count > size:
                left.append((count // size, stride * size))
                count = size
            axis, size = ((count, stride), *axis), size // count
        axes.append(axis)
    return axes[::-1]


def single_stride(axis: Steps) -> int:
    if len(axis) > 1:
        raise NeedsCopy
    return axis[0][1] if axis else 0
