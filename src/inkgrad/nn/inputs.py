"""What a model's training inputs were like, so that inputs of another kind get an error and not a guess."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from inkgrad.errors import DataError, ShapeError
from inkgrad.kernels.runtime.memory import Array

MAX_INPUT_SIZE = 1 << 22  # numbers in one sample
FAR = float(np.finfo(np.float32).max)
_PASS_NUMBERS, _PASS_ROWS = 400_000, 512  # the most in one pass of `predict`, so that its memory stays flat
_DTYPES = "float32", "uint8", "int64", "bool"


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
    dtype: str = "float32"  # as the network got them in training; or "uint8", "int64" or "bool"
    others: tuple[Inputs, ...] = ()  # of a network that takes several, those after the first
    batch_size: int = field(default=1, compare=False)  # at which the user calls the network; no file holds it

    def __post_init__(self) -> None:
        whole = all(type(size) is int and size > 0 for size in self.shape)
        if not (whole and math.prod(self.shape) <= MAX_INPUT_SIZE):
            raise ShapeError(f"a sample may hold from 1 to {MAX_INPUT_SIZE:,} numbers; these have shape {self.shape}")
        if self.dtype not in _DTYPES:
            raise DataError(f"inputs are {', '.join(_DTYPES)}, and not {self.dtype!r}")

    @classmethod
    def of(cls, x: Array | tuple[Array, ...]) -> Inputs:
        """Describe a training set."""
        first, *others = (
            replace(cls._measured(each), dtype=_type_of(each)) for each in (x if isinstance(x, tuple) else [x])
        )
        return replace(first, others=tuple(others))

    @classmethod
    def of_example(cls, example: tuple[Array, ...]) -> Inputs:
        """A few samples give a shape and a scale, but no limits."""

        def described(x: Array) -> Inputs:
            low, high = (0.0, 255.0) if x.dtype == np.uint8 else (float(x.min()), float(x.max()))
            return cls(x.shape[1:], *((0.0, 1.0) if 0 <= low <= high <= 1 else (low, high)), dtype=_type_of(x))

        first, *others = map(described, example)
        return replace(first, others=tuple(others), batch_size=len(example[0]))

    @classmethod
    def from_header(cls, facts: dict[str, Any]) -> Inputs:
        limits = Limits(**{name: float(value) for name, value in facts["limits"].items()})
        others = tuple(map(cls.from_header, facts.get("others", ())))
        dtype = facts.get("dtype", "float32")
        return cls(tuple(facts["shape"]), float(facts["low"]), float(facts["high"]), limits, dtype, others)

    def header(self) -> dict[str, Any]:
        facts = {name: value for name, value in vars(self).items() if name != "batch_size"}
        return {**facts, "limits": self.limits._asdict(), "others": [each.header() for each in self.others]}

    @property
    def each(self) -> tuple[Inputs, ...]:
        return self, *self.others

    def sample(self) -> tuple[tuple[tuple[int, ...], np.dtype[Any]], ...]:
        """The shape and type of each input, in a batch of `batch_size`."""
        return tuple(((self.batch_size, *each.shape), np.dtype(each.dtype)) for each in self.each)

    def batches(self, values: Any) -> tuple[list[Array], bool]:
        """`batch` for each input. Several come as a tuple."""
        if not self.others:
            x, single = self.batch(values)
            return [x], single
        if not isinstance(values, tuple | list) or len(values) != len(self.each):
            shapes = " and ".join(str(each.shape) for each in self.each)
            raise ShapeError(f"the model takes a tuple of {len(self.each)} inputs, whose samples have shapes {shapes}")
        columns, singles = zip(*(each.batch(part) for each, part in zip(self.each, values, strict=True)), strict=True)
        if len(set(map(len, columns))) > 1:
            raise ShapeError(f"the inputs must be equally many, not {' and '.join(str(len(x)) for x in columns)}")
        return list(columns), all(singles)

    def type_for(self, x: Array) -> Any:
        """What the network gets these as. Whole numbers reach one that was trained on whole numbers as those."""
        if self.dtype == "int64" and (x.dtype.kind != "f" or _are_whole(x, -(2.0**62), 2.0**62)):
            return np.int64
        if x.dtype == np.uint8 or (self.dtype == "uint8" and x.dtype.kind in "iu" and _are_whole(x, 0, 255)):
            return bool if self.dtype == "bool" else np.uint8
        return bool if self.dtype == "bool" and x.dtype.kind != "f" else np.float32

    @classmethod
    def _measured(cls, x: Array) -> Inputs:
        """Only images get limits: a table's new rows may hold anything."""
        low, high, shape = float(x.min()), float(x.max()), x.shape[1:]
        border, span, flat = border_of(shape), high - low, x.reshape(len(x), -1)
        if not (len(border) and span and x.dtype != bool and (x.ndim > 2 or x.dtype == np.uint8 or shape == (784,))):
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


def rows_in_a_pass(numbers: int) -> int:
    """How many samples of so many numbers `predict` gives the network at a time."""
    return max(1, min(_PASS_ROWS, _PASS_NUMBERS // numbers))


def _type_of(x: Array) -> str:
    return x.dtype.name if x.dtype.name in _DTYPES else "int64" if x.dtype.kind in "iu" else "float32"


def _are_whole(x: Array, low: float, high: float) -> bool:
    return bool(low <= x.min() and x.max() <= high and (x.dtype.kind != "f" or not (x % 1).any()))


def border_of(shape: tuple[int, ...]) -> Array:
    """The flat positions of an image's outermost pixels. None if a sample of this shape is no image."""
    side = math.isqrt(math.prod(shape))
    picture = (side, side) if shape == (side * side,) else shape
    if len(picture) not in (2, 3) or min(picture[:2]) < 8:
        return np.zeros(0, np.int64)
    edge = np.ones(picture, bool)
    edge[1:-1, 1:-1] = False
    return np.flatnonzero(edge).astype(np.int64)
