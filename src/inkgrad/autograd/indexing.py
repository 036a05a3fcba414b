"""NumPy's rules for `x[index]` and `x[index] = values`, in terms of slices and of taking rows."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from inkgrad.autograd.cell import Cell
from inkgrad.autograd.steps import no_grad
from inkgrad.autograd.trace import together
from inkgrad.errors import IndexingError, InkgradError
from inkgrad.ops.elementwise import DETACH
from inkgrad.ops.lookup import INDICES, LAST_PLACES, TAKE
from inkgrad.ops.movement import SET_SLICE, SLICE
from inkgrad.ops.node import BOOL, INT64

if TYPE_CHECKING:
    from inkgrad.autograd.tensor import Tensor

_ALL = None, None, None
_PLAIN = {int, type(None)}


def get(x: Tensor, index: Any) -> Tensor:
    items, plain = _parse(x, index)
    return x.part(SLICE, (tuple(items),)) if plain else together(_pick, x, items)


def write_through(whole: Tensor, way: tuple[Any, ...], change: Callable[[Tensor], Tensor], assigns: bool) -> None:
    """Carry a change to a slice, a reshape or the like back to the whole: `x[0][1] = 5` must not be lost.

    `part += b` is carried back only to a parameter. Otherwise `h += b` would change whatever h was cut from.
    """
    detached, learns = any(op is DETACH for op, _ in way), whole.requires_grad and not whole.has_history
    if not (assigns or learns) or (detached and whole.has_history):
        return
    if detached and not assigns:
        raise InkgradError("to change a parameter, use it under no_grad; to change a copy, take p.detach().clone()")
    with no_grad() if detached else contextlib.nullcontext():
        part, places = (
            functools.reduce(lambda x, step: x.apply(*step), way, x) for x in (whole, whole.positions(whole.shape))
        )
        whole._change(lambda x, new: replaced(x.reshape(-1), places, new).reshape(x.shape), change(part))


def replaced(x: Tensor, index: Any, values: Tensor) -> Tensor:
    """x as it would be after the assignment. Where a place is named twice, the last value stays."""
    items, plain = _parse(x, index)
    if plain:
        return x.apply(SET_SLICE, (tuple(items),), values)
    values, mask = values.astype(x.dtype), items[0]
    if len(items) == 1 and mask.dtype == BOOL and values.size == 1 and mask.shape == x.shape[: mask.ndim]:
        return values.reshape(()).where(mask.reshape(mask.shape + (1,) * (x.ndim - mask.ndim)), x)
    places = _pick(x.positions(x.shape), items)
    if not places.size:
        return x * 1
    sources = places.reshape(-1).apply(LAST_PLACES, (x.size,)).reshape(x.shape)
    return values.broadcast_to(places.shape).reshape(-1).apply(TAKE, (), sources).where(sources >= 0, x)


def as_indices(x: Tensor, item: Any) -> Tensor:
    tensor: Any = item if isinstance(item, Cell) else x.result_type(np.asarray(item, None if np.size(item) else INT64))
    if tensor.dtype.kind == "f":
        raise IndexingError(f"indices must be whole numbers or booleans, not {tensor.dtype}; try .astype(int)")
    return tensor if tensor.dtype in (BOOL, INT64) else tensor.astype(INT64)


def _parse(x: Tensor, index: Any) -> tuple[list[Any], bool]:
    """The items, and whether none of them is an array."""
    items: list[Any] = []
    plain = True
    for item in index if isinstance(index, tuple) else (index,):
        if type(item) is slice:
            ends = start, stop, step = item.start, item.stop, item.step
            items.append(ends if type(start) in _PLAIN and type(stop) in _PLAIN and step is None else _whole_ends(ends))
        elif type(item) is int or isinstance(item, np.integer):
            items.append(int(item))
        elif item is None or item is Ellipsis:
            items.append(item and "...")
        else:
            items.append(as_indices(x, item))
            plain = False
    return items, plain


def _whole_ends(ends: tuple[Any, ...]) -> tuple[int | None, ...]:
    try:
        return tuple([None if end is None else operator.index(end) for end in ends])
    except TypeError:
        raise IndexingError(f"a slice takes whole numbers, not {ends}") from None


def _pick(x: Tensor, items: list[Any]) -> Tensor:
    """Slice first. Then bring the axes that have arrays to the front, merge them, and take rows."""
    masks = [isinstance(item, Cell) and item.dtype == BOOL for item in items]
    used = sum(
        item.ndim if mask else not (item is None or isinstance(item, str))
        for item, mask in zip(items, masks, strict=True)
    )
    plain: list[Any] = []
    arrays: dict[int, Any] = {}  # by axis of the sliced tensor
    for item, mask in zip(items, masks, strict=True):
        if mask:  # which rows it picks decides a shape, so its values are needed now
            first = sum(each is not None for each in plain)
            if item.shape != x.shape[first : first + item.ndim]:
                raise IndexingError(f"a mask of shape {item.shape} does not fit a tensor of shape {x.shape}")
            for places in np.nonzero(np.atleast_1d(item.numbers())):
                arrays[len(plain)] = x.result_type(places.astype(INT64))
                plain.append(_ALL if item.ndim else None)
        elif isinstance(item, Cell | int):
            arrays[len(plain)] = item if isinstance(item, Cell) else x.number(item, INT64)
            plain.append(_ALL)
        else:
            plain += [_ALL] * (x.ndim - used) if item == "..." else [item]
    x = x if all(item == _ALL for item in plain) and used <= x.ndim else x.apply(SLICE, (tuple(plain),))
    axes, others = list(arrays), [axis for axis in range(x.ndim) if axis not in arrays]
    rows = arrays[axes[0]]
    if len(axes) > 1:
        rows = rows.apply(INDICES, (x.shape[axes[0]],))
        for axis in axes[1:]:
            rows = rows * x.shape[axis] + arrays[axis].apply(INDICES, (x.shape[axis],))
    if axes != [0]:
        x = x.permute(*axes, *others).reshape(
            math.prod(x.shape[axis] for axis in axes), *(x.shape[axis] for axis in others)
        )
    picked, at, count = x.apply(TAKE, (), rows), axes[0], rows.ndim
    if at == 0 or axes[-1] - at >= len(axes):  # arrays that stand apart leave their axes in front
        return picked
    return picked.permute(*range(count, count + at), *range(count), *range(count + at, picked.ndim))
