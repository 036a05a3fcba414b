"""Operations that move numbers. Most are views, which cost nothing: the next kernel reads through them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inkgrad.errors import IndexingError, ShapeError
from inkgrad.kernels.layout import Window
from inkgrad.kernels.runtime.views import Shape, View
from inkgrad.ops.node import Node, Op, Tensor, Type, axis_of, broadcast, number_type, whole_numbers


@dataclass(eq=False, repr=False)
class Rearrangement(Op):
    view: Callable[[Node, View], View] = lambda node, x: x.reshape(*node.shape)


def _reshape_rule(x: Node, sizes: Shape) -> tuple[Shape, Type]:
    known = math.prod(size for size in whole_numbers(sizes, "a shape", least=-1) if size != -1)
    shape = tuple(x.size // max(known, 1) if size == -1 else size for size in sizes)
    if math.prod(shape) != x.size or sizes.count(-1) > 1:
        raise ShapeError(f"cannot reshape {x.shape} to {sizes}")
    return shape, x.dtype


def _permute_rule(x: Node, order: Shape) -> tuple[Shape, Type]:
    if sorted(whole_numbers(order, "the axes")) != list(range(len(x.shape))):
        raise ShapeError(f"the order {order} must name each axis of shape {x.shape} once")
    return tuple(x.shape[axis] for axis in order), x.dtype


def _expand_rule(x: Node, shape: Shape) -> tuple[Shape, Type]:
    if broadcast(x.shape, whole_numbers(shape, "a shape")) != shape:
        raise ShapeError(f"cannot broadcast {x.shape} to {shape}")
    return shape, x.dtype


def _window_shape(shape: Shape, window: Window) -> Shape:
    for size, (start, count, step) in zip(shape, window, strict=True):
        if count < 0 or not step or (count and not (0 <= start < size and 0 <= start + (count - 1) * step < size)):
            raise ShapeError(f"the window {window} does not lie in shape {shape}")
    return tuple(count for _, count, _ in window)


def _assemble_rule(*inputs: Any) -> tuple[Shape, Type]:
    *pieces, shape, windows = inputs
    for piece, window in zip(pieces, windows, strict=True):
        if (piece.shape, piece.dtype) != (_window_shape(shape, window), pieces[0].dtype):
            raise ShapeError(f"a piece of shape {piece.shape} does not fill the window {window}")
    return shape, pieces[0].dtype


def inverse(order: Shape) -> Shape:
    return tuple(np.argsort(order).tolist())


def whole(shape: Shape) -> Window:
    return tuple((0, size, 1) for size in shape)


RESHAPE = Rearrangement("reshape", _reshape_rule, lambda dy, y, x, sizes: dy.reshape(x.shape))
PERMUTE = Rearrangement(
    "permute",
    _permute_rule,
    lambda dy, y, x, order: dy.permute(inverse(order)),
    view=lambda node, x: x.permute(*node.settings),
)
EXPAND = Rearrangement("expand", _expand_rule, lambda dy, y, x, shape: dy, view=lambda node, x: x.expand(node.shape))
WINDOW = Rearrangement(
    "window",
    lambda x, window: (_window_shape(x.shape, window), x.dtype),
    lambda dy, y, x, window: dy.apply(ASSEMBLE, (x.shape, (window,))),
    view=lambda node, x: x.window(*node.settings),
    stored=False,
)
# Zeros, with each piece in its own window. The kernel that makes a piece writes it there.
ASSEMBLE: Op = Op(
    "assemble", _assemble_rule, lambda dy, y, *inputs: [dy.apply(WINDOW, (w,)) for w in inputs[-1]], stored=False
)


def _flatten(x: Tensor, start: int, end: int) -> Tensor:
    shape = x.shape or (1,)
    start, end = len(shape) if start == len(shape) else axis_of(shape, start), axis_of(shape, end) + 1
    if start > end:
        raise ShapeError(f"cannot flatten shape {shape} from axis {start} to axis {end - 1}")
    return x.reshape(*shape[:start], math.prod(shape[start:end]), *shape[end:])


def locate(shape: Shape, index: tuple[Any, ...]) -> tuple[Window, Shape]:
    """The window that a plain index picks, and the result's shape. A slice is (start, stop, step)."""
    used = sum(item not in (None, "...") for item in index)
    if used > len(shape) or index.count("...") > 1:
        raise IndexingError(f"too many indices for a tensor of shape {shape}")
    at = index.index("...") if "..." in index else len(index)
    window, result, sizes = [], [], iter(shape)
    for item in (*index[:at], *[(None,) * 3] * (len(shape) - used), *index[at + 1 :]):
        if item is None:
            result.append(1)
        elif isinstance(item, tuple):
            if item[2] == 0:
                raise IndexingError("a slice's step cannot be 0")
            picked = range(next(sizes))[slice(*item)]
            window.append((picked.start, len(picked), picked.step if len(picked) > 1 else 1))
            result.append(len(picked))
        elif type(item) is int and -(size := next(sizes)) <= item < size:
            window.append((item % size, 1, 1))
        else:
            raise IndexingError(f"index {item} is out of range for axis {len(window)} of shape {shape}")
    return tuple(window), tuple(result)


def _slice(x: Tensor, index: tuple[Any, ...]) -> Tensor:
    window, shape = locate(x.shape, index)
    return x.apply(WINDOW, (window,)).reshape(shape)


def _set_slice(x: Tensor, values: Tensor, index: tuple[Any, ...]) -> Tensor:
    window, shape = locate(x.shape, index)
    values = values.astype(x.dtype).broadcast_to(shape).reshape(_window_shape(x.shape, window))
    inside = x.literal(True).broadcast_to(values.shape).apply(ASSEMBLE, (x.shape, (window,)))
    return values.apply(ASSEMBLE, (x.shape, (window,))).where(inside, x)


def _concatenate(*inputs: Any) -> Tensor:
    *pieces, axis = inputs
    first, axis = pieces[0].shape, axis_of(pieces[0].shape, axis)
    if len({(*piece.shape[:axis], piece.ndim, *piece.shape[axis + 1 :]) for piece in pieces}) > 1:
        raise ShapeError(f"cannot join shapes {[piece.shape for piece in pieces]} along axis {axis}")
    dtypes, windows, start = {piece.dtype for piece in pieces}, [], 0
    for piece in pieces:
        windows.append((*whole(first[:axis]), (start, piece.shape[axis], 1), *whole(first[axis + 1 :])))
        start += piece.shape[axis]
    head, *rest = (piece.astype(number_type(*dtypes)) if len(dtypes) > 1 else piece for piece in pieces)
    return head.apply(ASSEMBLE, ((*first[:axis], start, *first[axis + 1 :]), tuple(windows)), *rest)


def _pad(x: Tensor, widths: tuple[tuple[int, int], ...]) -> Tensor:
    if len(widths) != x.ndim:
        raise ShapeError(f"a tensor of shape {x.shape} needs {x.ndim} pairs of (before, after), not {widths}")
    shape = tuple(
        size + sum(whole_numbers(pair, "a padding", count=2)) for size, pair in zip(x.shape, widths, strict=True)
    )
    window = tuple((before, size, 1) for size, (before, _) in zip(x.shape, widths, strict=True))
    return x.apply(ASSEMBLE, (shape, (window,)))


FLATTEN = Op("flatten", body=_flatten, derivative=lambda dy, y, x, *_: dy.reshape(x.shape))
SLICE = Op("slice", body=_slice)
SET_SLICE = Op("set_slice", body=_set_slice)
CONCATENATE = Op("concatenate", body=_concatenate)
PAD = Op("pad", body=_pad)
