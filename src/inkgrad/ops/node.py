"""`Op`, a kind of operation, and `Node`, one use of it in a graph. A node has a shape and a type, but no numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.views import Shape

if TYPE_CHECKING:
    from inkgrad.autograd.tensor import Tensor as Tensor
else:
    Tensor = Any  # operations reach tensors only through their methods

Type = np.dtype[Any]
FLOAT32, FLOAT64, INT64, UINT8, BOOL = map(np.dtype, (np.float32, np.float64, np.int64, np.uint8, bool))
FLOATS = FLOAT32, FLOAT64
MAX_SIZE = 1 << 32  # numbers in one tensor
MAX_AXES = 32

STORED: dict[str, Op] = {}  # the operations that a model file may name


@dataclass(eq=False, repr=False)
class Op:
    """It is computed by a `kernel`, or is made of other operations by a `body`; `fusion` knows the few with neither.

    rule(*inputs, *settings) -> (shape, dtype), given nodes. It must refuse whatever would mislead the kernel.
    body(*inputs, *settings) -> the result, given tensors. It needs no rule, and no derivative unless one is faster.
    kernel(node, *inputs) -> the result, given contiguous views.
    """

    name: str
    rule: Callable[..., tuple[Shape, Any]] | None = None
    derivative: Callable[..., Any] | None = None
    body: Callable[..., Any] | None = None
    kernel: Callable[..., Any] | None = None
    reads: Callable[[Any], Any] | None = None  # lets the kernel have views that are not contiguous, unless it raises
    stored: bool = True  # False for what only a derivative or the compiler makes

    def __post_init__(self) -> None:
        if self.stored:
            STORED.setdefault(self.name, self)

    def __repr__(self) -> str:
        return self.name


_next_order = itertools.count().__next__


class Node:
    __slots__ = (
        "body",
        "dtype",
        "inputs",
        "next",
        "op",
        "order",
        "pixels",
        "settings",
        "shape",
        "size",
        "spec",
        "taped",
    )

    def __init__(self, op: Op, settings: tuple[Any, ...], inputs: tuple[Node, ...], like: Any = None) -> None:
        """`like` is (shape, dtype), for an operation with no rule."""
        self.op, self.settings, self.inputs = op, settings, inputs
        shape, dtype = op.rule(*inputs, *settings) if like is None and op.rule else like
        self.shape: Shape = shape
        self.dtype: Type = np.dtype(dtype)
        self.size: int = math.prod(shape)
        if self.size > MAX_SIZE or len(shape) > MAX_AXES or max(shape, default=0) > MAX_SIZE:
            raise ShapeError(f"a tensor of shape {shape} is past the limit of {MAX_SIZE:,} numbers or {MAX_AXES} axes")
        self.order = _next_order()  # after all its inputs
        self.taped = False  # a gradient flows back through it
        self.pixels = False  # it is raw bytes, or those scaled or rearranged
        self.body: Node | None = None  # the same value, made of simpler operations
        self.spec: Node | None = None  # stands for all nodes of its kind, once it is another graph's input
        self.next: dict[Any, Any] = {}  # what has been named after it, in any step so far

    def __repr__(self) -> str:
        return f"{self.op}{self.shape}"


# The settings of an input are its place among the program's arguments.
INPUT = Op("input", derivative=lambda dy, *_: (dy,), stored=False)
# One result of a kernel that has several.
PART = Op("part", lambda whole, index, shape, dtype: (shape, dtype), stored=False)


def ancestors(
    roots: Iterable[Node], sources: Callable[[Node], Iterable[Node]] = lambda node: node.inputs
) -> list[Node]:
    """The roots and all that they are made from, each after its sources."""
    found = dict.fromkeys(roots)
    queue = list(found)
    for node in queue:
        for source in sources(node):
            if source not in found:
                found[source] = None
                queue.append(source)
    return sorted(found, key=lambda node: node.order)


def float_type(*dtypes: Type) -> Type:
    return FLOAT64 if FLOAT64 in dtypes else FLOAT32


def number_type(*dtypes: Type) -> Type:
    """What arithmetic on these gives. Bytes and booleans become floats, so that pixels never wrap round."""
    return (
        INT64
        if all(dtype.kind == "i" or (dtype.kind == "u" and dtype != UINT8) for dtype in dtypes)
        else float_type(*dtypes)
    )


def as_type(name: Any) -> Type:
    try:
        dtype = np.dtype(name)
    except TypeError:
        dtype = np.dtype(object)
    if not dtype.isnative or (dtype.kind not in "biu" and dtype not in FLOATS):
        raise InkgradError(f"a Tensor holds float32, float64, integers or booleans, not {name}")
    return dtype


def broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ShapeError(f"shapes {' and '.join(map(str, shapes))} do not broadcast together") from None


def whole_numbers(values: Any, name: str, least: int = 0, count: int | None = None) -> tuple[int, ...]:
    fine = isinstance(values, tuple) and all(isinstance(value, int) and least <= value <= MAX_SIZE for value in values)
    if not fine or len(values) != (len(values) if count is None else count):
        raise ShapeError(f"{name} must be {count or 'some'} whole numbers of at least {least}, not {values!r}")
    return values


def axis_of(shape: Shape, axis: Any) -> int:
    """Counted from the front."""
    if not isinstance(axis, int | np.integer) or not -len(shape) <= axis < len(shape):
        raise ShapeError(f"a tensor of shape {shape} has no axis {axis!r}")
    return int(axis) % len(shape)
