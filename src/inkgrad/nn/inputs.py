"""What a model's training inputs were like, so that inputs of another kind get an error and not a guess."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from inkgrad.errors import DataError, ShapeError
from inkgrad.kernels.runtime.memory import Array

MAX_INPUT_SIZE = 1 << 22  # numbers in one sample
FAR = float(np.finfo(np.float32).max)


class Limits(NamedTuple):
    """The defaults admit every finite number."""

    lowest: float = -FAR  # no value is below this
    highest: float = FAR  # or above this
    trough: float = FAR  # some value is below this
    peak: float = -FAR  # and some value is above this
    darkest_border: float = -FAR  # the mean of each image's outermost pixels is between these two
    brightest_border: float = FAR


@dataclass(frozen=True)
class Inputs:
    shape: tuple[int, ...]  # of one sample
    low: float = 0.0  # the training data's range
    high: float = 255.0
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        whole = all(type(size) is int and size > 0 for size in self.shape)
        if not (self.shape and whole and math.prod(self.shape) <= MAX_INPUT_SIZE):
            raise ShapeError(f"a sample may hold from 1 to {MAX_INPUT_SIZE:,} numbers; these have shape {self.shape}")

    @classmethod
    def of(cls, x: Array) -> "Inputs":
        """Describe a training set. Only images get limits: a table's new rows may hold anything."""
        low, high, shape = float(x.min()), float(x.max()), x.shape[1:]
        border, span, flat = border_of(shape), high - low, x.reshape(len(x), -1)
        if not (len(border) and span and (x.ndim > 2 or x.dtype == np.uint8 or shape == (784,))):
            return cls(shape, low, high)
        some = flat[:: max(1, len(x) // 1000)]
        limits = Limits(low - span / 4, high + span / 2)
        if some.max(1).min() > high / 8 > 0:
            limits = limits._replace(peak=high / 32)
        if some.min(1).max() < 0:
            limits = limits._replace(trough=0.0)
        borders, middle = flat.take(border, 1).mean(1, dtype=np.float32), low + span / 2
        if np.median(borders) < low + span / 4:
            limits = limits._replace(brightest_border=max(middle, (3 * float(borders.max()) + high) / 4))
        elif np.median(borders) > high - span / 4:
            limits = limits._replace(darkest_border=min(middle, (3 * float(borders.min()) + low) / 4))
        return cls(shape, low, high, limits)

    def batch(self, values: Any) -> tuple[Array, bool]:
        """Return the values as (n, *shape), and whether they were one sample and not a batch."""
        x = np.asarray(values)
        if x.shape == self.shape and x.dtype == np.uint8:
            return x[None], True
        if x.dtype.kind not in "biuf":
            raise DataError(f"expected an array of numbers, not {type(values).__name__} of {x.dtype}")
        if x.shape[1:] == self.shape or (x.shape != self.shape and x.ndim > 1 and self._fits(x.shape[1:])):
            single = False
        elif self._fits(x.shape):
            single = True
        else:
            raise ShapeError(f"the model takes one sample of shape {self.shape} or a batch of them, not {x.shape}")
        if not x.size:
            raise DataError("there is nothing to predict: the batch is empty")
        return x.reshape(-1, *self.shape), single

    def check(self, x: Array) -> None:
        """Raise an error that names the cause if this (n, *shape) batch is past a limit."""
        limits, flat = self.limits, x.reshape(len(x), -1)
        low, high = float(x.min()), float(x.max())
        if not -FAR <= low <= high <= FAR:
            raise DataError(f"input {np.argmin((np.abs(flat) <= FAR).all(1))} holds NaN or infinity")
        narrow = low != high and (low >= limits.trough or high <= limits.peak)  # a blank image has no scale
        if low < limits.lowest or high > limits.highest or narrow:
            raise DataError(
                f"these pixels run from {low:g} to {high:g}, but the model was trained on pixels from "
                f"{self.low:g} to {self.high:g}; pass them on that scale"
            )
        if len(border := border_of(self.shape)):
            borders = flat.take(border, 1).mean(1, dtype=np.float64)
            for wrong, found, known in (
                (borders > limits.brightest_border, "light", "dark"),
                (borders < limits.darkest_border, "dark", "light"),
            ):
                if wrong.any():
                    raise DataError(
                        f"image {wrong.argmax()} has a {found} background, but the model was trained on {known} "
                        f"ones; invert it with {self.low + self.high:g} - pixels"
                    )

    def _fits(self, shape: tuple[int, ...]) -> bool:
        """The same sample, perhaps flattened or with axes of size 1."""
        ours, theirs = ([size for size in sizes if size != 1] for sizes in (self.shape, shape))
        return ours == theirs or (math.prod(ours) == math.prod(theirs) and 1 in (len(ours), len(theirs)))


def border_of(shape: tuple[int, ...]) -> Array:
    """The flat positions of an image's outermost pixels. None if a sample of this shape is no image."""
    side = math.isqrt(shape[0])
    picture = (side, side) if shape == (side * side,) else shape
    if len(picture) not in (2, 3) or min(picture[:2]) < 8:
        return np.zeros(0, np.int64)
    edge = np.ones(picture, bool)
    edge[1:-1, 1:-1] = False
    return np.flatnonzero(edge).astype(np.int64)
