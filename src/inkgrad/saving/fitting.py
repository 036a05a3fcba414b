"""One graph from the listings of several calls: each number that differs among them becomes a formula of sizes."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from inkgrad.kernels.runtime.memory import Array
from inkgrad.ops import elementwise
from inkgrad.ops.movement import EXPAND, SLICE
from inkgrad.ops.node import Op
from inkgrad.saving.graph import Graph, Ref, Size, Step
from inkgrad.saving.listing import Listing
from inkgrad.saving.recorder import DIFFERS, NoGraph

Series = tuple[Any, ...]  # one number, in each listing
_MOST_AXES = 24  # whose products are tried


def fit(listings: Sequence[Listing], tables: Sequence[Array] = ()) -> Graph:
    """`tables` are the arrays that the network holds, of which it may use as much as its inputs need."""
    with np.errstate(all="ignore"):  # a guess that overflows is only wrong
        return _Fit(listings, tables).graph


class _Fit:
    def __init__(self, listings: Sequence[Listing], tables: Sequence[Array]) -> None:
        first = listings[0]
        if any(len(other.steps) != len(first.steps) or other.arguments != first.arguments for other in listings):
            raise NoGraph(DIFFERS)
        self.listings, self.tables, self.steps = listings, tables, list[Step]()
        self.axes: dict[Series, tuple[int, int]] = {}  # the first (tensor, axis) with each series of sizes
        self.formulas: dict[Any, Size] = {}
        self.spare = itertools.count(len(first.nodes))
        inputs = tuple((first.nodes[number].dtype.str, self.meet(number)) for number in range(first.input_count))
        for steps in zip(*(listing.steps for listing in listings), strict=True):
            self.add(steps)
        self.graph = Graph(first.arguments, inputs, self.steps, self.merged([each.result for each in listings]))

    def meet(self, number: int) -> tuple[int | Size | None, ...]:
        """Learn a tensor's sizes. Each is fixed, or equal to an earlier one, or new."""
        shapes = [listing.nodes[number].shape for listing in self.listings]
        if len(set(map(len, shapes))) > 1:
            raise NoGraph(DIFFERS)
        sizes: list[int | Size | None] = []
        for axis, series in enumerate(zip(*shapes, strict=True)):
            if len(set(series)) == 1:
                sizes.append(series[0])
            else:
                sizes.append(Size((self.axes[series],)) if series in self.axes else None)
                self.axes.setdefault(series, (number, axis))
        return tuple(sizes)

    def add(self, steps: Sequence[Step]) -> None:
        first = steps[0]
        for step in steps:
            same = step.what == first.what if isinstance(step.what, str) else step.what is first.what
            if not same or (step.kind, step.results, step.no_grad) != (first.kind, first.results, first.no_grad):
                raise NoGraph(DIFFERS)
        if first.kind == "array":
            self.array([step.arguments[0] for step in steps], first.results)
        else:
            is_constant = (first.kind, first.what) == ("op", elementwise.CONSTANT.name)
            dtype = first.arguments[1][1] if is_constant else first.what if first.kind == "number" else float
            arguments = self.merged([step.arguments for step in steps], np.dtype(dtype).type)
            self.steps.append(Step(first.kind, first.what, arguments, first.results, first.no_grad))
        for number in first.results:
            self.meet(number)

    def merged(self, things: Sequence[Any], rounded: Any = float) -> Any:
        first = things[0]
        if all(thing == first for thing in things) or len(set(map(repr, things))) == 1:  # NaN equals only its text
            return first
        if all(isinstance(thing, int | float | np.integer) and not isinstance(thing, bool) for thing in things):
            return self.formula(tuple(things), rounded)
        if not isinstance(first, tuple | list | dict) or any(
            type(x) is not type(first) or len(x) != len(first) for x in things
        ):
            raise NoGraph(DIFFERS)
        if isinstance(first, dict):
            return dict(self.merged([tuple(thing.items()) for thing in things]))
        parts = [self.merged(each, rounded) for each in zip(*things, strict=True)]
        return type(first)(*parts) if hasattr(first, "_fields") else type(first)(parts)

    def formula(self, numbers: Series, rounded: Any = float) -> Size:
        if (key := (numbers, type(numbers[0]), rounded)) not in self.formulas:
            for size, products in self.candidates(numbers):
                if all(rounded(size.of(p)) == rounded(number) for p, number in zip(products, numbers, strict=True)):
                    self.formulas[key] = size
                    break
            else:
                shown = ", ".join(f"{number:g}" for number in list(dict.fromkeys(numbers))[:3])
                raise NoGraph(f"uses a number that changes from call to call ({shown}), and not simply with a size")
        return self.formulas[key]

    def candidates(self, numbers: Series) -> Iterator[tuple[Size, Series]]:
        """The simplest first. Each has fewer unknowns than there are sizes to check it on."""
        whole = not isinstance(numbers[0], float)
        if not all(map(math.isfinite, numbers)):
            return
        if whole and numbers in self.axes:
            yield Size((self.axes[numbers],)), numbers
        for count in (1, 2, 3):
            for chosen in itertools.combinations_with_replacement(list(self.axes)[:_MOST_AXES], count):
                axes, products = (
                    tuple(map(self.axes.__getitem__, chosen)),
                    tuple(map(math.prod, zip(*chosen, strict=True))),
                )
                (p, y), (q, z) = min(zip(products, numbers, strict=True)), max(zip(products, numbers, strict=True))
                if p == q or not p:
                    continue
                slopes = [Fraction(y) / p, *([(Fraction(z) - Fraction(y)) / (q - p)] * (len(set(products)) > 2))]
                for slope in slopes:
                    plus = Fraction(y) - slope * p
                    if not whole:
                        yield Size(axes, float(slope), float(plus)), products
                    elif (over := math.lcm(slope.denominator, plus.denominator)) and all(
                        slope * a + plus == b for a, b in zip(products, numbers, strict=True)
                    ):
                        yield Size(axes, int(slope * over), int(plus * over), over), products
                for power in () if whole else (1, -1, 0.5, -0.5):
                    for times in (float(f"{y / p**power:.6g}"), 1 / float(f"{p**power / y:.6g}") if y else 0.0):
                        yield Size(axes, times, power=power), products
                for over in range(2, 65) if whole and count == 1 and len(set(products)) > 3 else ():
                    yield from ((Size(axes, 1, plus, over), products) for plus in (0, over - 1))

    # Arrays that `forward` makes with NumPy

    def array(self, arrays: list[Array], results: tuple[int, ...]) -> None:
        first = arrays[0]
        if any((array.ndim, array.dtype) != (first.ndim, first.dtype) for array in arrays):
            raise NoGraph(DIFFERS)
        shape = self.merged([array.shape for array in arrays])
        free = [axis for axis, size in enumerate(shape) if isinstance(size, Size)]
        largest = max(arrays, key=lambda array: min((array.shape[axis] for axis in free), default=0))
        patterns = self.ramp, self.band, self.corner
        made = next(filter(None, (pattern(arrays, largest, shape, free) for pattern in patterns)), None)
        if made is None:
            raise NoGraph("makes a NumPy array that changes from call to call; write it with inkgrad's operations")
        if free:
            self.op(EXPAND, made, settings=(shape,))
        self.steps[-1].results = results

    def ramp(self, arrays: list[Array], largest: Array, shape: Any, free: list[int]) -> Ref | None:
        """Along each free axis it stays the same, as zeros do, or rises evenly, as a range does."""

        def at(step: int | None) -> Array:
            return largest[
                tuple(
                    slice(int(axis == step), 1 + (axis == step)) if axis in free else slice(None)
                    for axis in range(len(shape))
                )
            ]

        start = at(None)
        if not all(at(axis).size for axis in free):
            return None
        rises = {axis: at(axis) - start for axis in free if not _equal(at(axis), start) and start.dtype.kind in "if"}
        for array in arrays:
            places = np.indices(array.shape, array.dtype if rises else int, sparse=True)
            if not _equal(
                array,
                np.broadcast_to(
                    sum((places[axis] * rise for axis, rise in rises.items()), start) if rises else start, array.shape
                ),
            ):
                return None
        total = self.constant(start)
        for axis, rise in rises.items():
            along = self.op(elementwise.CAST, self.positions(shape, axis), settings=(start.dtype.str,))
            total = self.op(elementwise.ADD, total, self.op(elementwise.MULTIPLY, along, self.constant(rise)))
        return self.op(elementwise.CAST, total, settings=(start.dtype.str,)) if rises else total

    def band(self, arrays: list[Array], largest: Array, shape: Any, free: list[int]) -> Ref | None:
        """One number on the diagonal of the last two free axes, or in a triangle, and another elsewhere."""
        if len(free) < 2 or len(values := np.unique(largest)) != 2:
            return None
        row, column = free[-2:]

        def apart(array: Array) -> Array:
            places = np.indices(array.shape, sparse=True)
            return np.broadcast_to(places[column] - places[row], array.shape)

        tests = (elementwise.EQUAL, np.equal), (elementwise.AT_MOST, np.less_equal)
        for (op, test), (inside, outside) in itertools.product(tests, (values, values[::-1])):
            edge = apart(largest)[largest == inside].max()
            if all(_equal(array, np.where(test(apart(array), edge), inside, outside)) for array in arrays):
                distance = self.op(elementwise.SUBTRACT, self.positions(shape, column), self.positions(shape, row))
                holds = self.op(op, distance, self.constant(edge))
                return self.op(elementwise.WHERE, holds, self.constant(inside), self.constant(outside))
        return None

    def corner(self, arrays: list[Array], largest: Array, shape: Any, free: list[int]) -> Ref | None:
        """The start of a table, as in `positions[:length]`."""
        for table in self.tables if free else ():
            if table.ndim <= len(shape) and table.dtype.kind == largest.dtype.kind:
                index: Any = (None,) * (len(shape) - table.ndim)
                whole = table.astype(largest.dtype)
                if all(_equal(array, whole[index][tuple(map(slice, array.shape))]) for array in arrays):
                    index += tuple((None, size, None) for size in shape[len(index) :])
                    return self.op(SLICE, self.constant(whole), settings=(index,))
        return None

    def positions(self, shape: Any, axis: int) -> Ref:
        return self.op(
            elementwise.POSITION, settings=(tuple(size if each == axis else 1 for each, size in enumerate(shape)),)
        )

    def constant(self, values: Any) -> Ref:
        self.steps.append(Step("array", None, (np.array(values),), (number := next(self.spare),)))
        return Ref(number)

    def op(self, op: Op, *inputs: Ref, settings: tuple[Any, ...] = ()) -> Ref:
        self.steps.append(Step("op", op.name, (inputs, settings), (number := next(self.spare),)))
        return Ref(number)


_equal = functools.partial(np.array_equal, equal_nan=True)
