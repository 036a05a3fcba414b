"""Sums and maxima over axes. Each comes down to reducing rows or columns, which a fused loop does on its way.

The order of the additions follows from the shape alone, so fusing and threads do not change the result.
"""

import functools
import itertools
import math
import operator
from typing import Any

from inkgrad.errors import ShapeError
from inkgrad.kernels import indexing
from inkgrad.kernels.loops import formulas
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops.node import FLOAT64, INT64, Node, Op, Tensor, Type, axis_of, float_type

Axes = int | tuple[int, ...] | None
COMBINE = {"sum": operator.add, "max": formulas.maximum}
_LONGEST = 8192  # numbers added one after another; more would lose digits
_FEW = 4  # rows that are simply added as arrays

# (rows, columns) -> (rows,)
OVER_ROWS = Op("over_rows", lambda x, kind: (x.shape[:1], x.dtype), stored=False)
# (groups, rows, columns) -> (groups, parts, columns)
OVER_COLUMNS = Op("over_columns", lambda x, kind, parts: ((x.shape[0], parts, x.shape[2]), x.dtype), stored=False)


def axes_of(shape: Shape, axes: Axes) -> list[int]:
    listed = range(len(shape)) if axes is None else axes if isinstance(axes, tuple) else [axes]
    found = sorted(axis_of(shape, axis) for axis in listed)
    if len(set(found)) < len(found):
        raise ShapeError(f"the axes {axes} name one axis of shape {shape} twice")
    return found


def kept_shape(shape: Shape, axes: Axes) -> Shape:
    gone = axes_of(shape, axes)
    return tuple(1 if axis in gone else size for axis, size in enumerate(shape))


def _reduce(x: Tensor, axes: Axes, keepdims: bool, kind: str) -> Tensor:
    gone, kept = axes_of(x.shape, axes), kept_shape(x.shape, axes)
    shape = kept if keepdims else tuple(size for axis, size in enumerate(x.shape) if axis not in gone)
    total = x if x.dtype.kind == "f" else x.astype(INT64)
    if not x.size:
        if kind == "max" and 0 not in shape:
            raise ShapeError(f"an empty tensor, of shape {x.shape}, has no largest or smallest value")
        return x.literal(0, total.dtype).broadcast_to(shape)
    sizes = [(size, axis in gone) for axis, size in enumerate(x.shape) if size > 1]
    runs = [([size for size, _ in run], reduced) for reduced, run in itertools.groupby(sizes, operator.itemgetter(1))]
    columns = 1
    while runs:  # neighbouring axes go together, the last ones first
        run, reduced = runs.pop()
        if not reduced:
            columns *= math.prod(run)
        elif columns == 1:
            total = _over_rows(total, run, kind)
        else:
            total = _over_columns(total.reshape(-1, math.prod(run), columns), kind)
    return (total if kind == "sum" else total.astype(x.dtype)).reshape(shape)


def _over_rows(x: Tensor, sizes: list[int], kind: str) -> Tensor:
    # The last axis alone, if it fills the registers: then whatever is broadcast along the others can be fused.
    length = sizes.pop()
    while sizes and length < 64:
        length *= sizes.pop()
    rows = x.reshape(-1, length)
    if length > _LONGEST:
        pieces, end = length // 1024, length // 1024 * 1024
        total = _over_rows(rows[:, :end], [pieces, 1024], kind)
        total = _combined([total, _over_rows(rows[:, end:], [length - end], kind)], kind) if end < length else total
    else:
        total = rows.apply(OVER_ROWS, (kind,)) if length > 1 else rows.reshape(-1)
    return _over_rows(total, [math.prod(sizes)], kind) if sizes else total


def _over_columns(x: Tensor, kind: str) -> Tensor:
    groups, rows, _ = x.shape
    if rows <= _FEW:
        return _combined([x[:, row] for row in range(rows)], kind)
    # Parts are for threads to share, and then are added up in turn.
    parts = 1 if groups >= 8 or x.size < 4096 or rows < 32 else 2 if x.size < 1 << 18 else min(8, rows // 16)
    return _over_columns(x.apply(OVER_COLUMNS, (kind, max(parts, rows // _LONGEST))), kind)


def _combined(tensors: list[Tensor], kind: str) -> Tensor:
    return functools.reduce(lambda a, b: a + b if kind == "sum" else a.maximum(b), tensors)


def _spread(dy: Tensor, x: Tensor, axes: Axes) -> Tensor:
    return dy.reshape(kept_shape(x.shape, axes)).broadcast_to(x.shape)


def _count(x: Tensor, axes: Axes) -> int:
    return math.prod(x.shape[axis] for axis in axes_of(x.shape, axes))


def _max_gradient(dy: Tensor, y: Tensor, x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    """Ties share it."""
    kept = kept_shape(x.shape, axes)
    winners = (x == y.reshape(kept)).astype(dy.dtype)
    return dy.reshape(kept) / winners.sum(axes, keepdims=True) * winners


SUM = Op("sum", body=functools.partial(_reduce, kind="sum"), derivative=lambda dy, y, x, axes, _: _spread(dy, x, axes))
MAX = Op("max", body=functools.partial(_reduce, kind="max"), derivative=_max_gradient)
MEAN = Op(
    "mean",
    body=lambda x, axes, keepdims: x.sum(axes, keepdims) / _count(x, axes),
    derivative=lambda dy, y, x, axes, _: _spread(dy / _count(x, axes), x, axes),
)


def _variance(x: Tensor, axes: Axes, keepdims: bool, correction: float) -> Tensor:
    return ((x - x.mean(axes, True)) ** 2).sum(axes, keepdims) / max(_count(x, axes) - correction, 0)


def _log_sum_exp(x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    top = x.max(axes, True)
    top = top.where(abs(top) < math.inf, 0)  # or infinities would cancel to NaN
    total = (x - top).exp().sum(axes, keepdims)
    return total.log() + top.reshape(total.shape)


def _argmax(x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
    """The first of the largest, or of the NaNs."""
    along = (
        x.shape
        if axis is None
        else tuple(size if other == axis_of(x.shape, axis) else 1 for other, size in enumerate(x.shape))
    )
    wins = (x == x.max(axis, True)) | (x != x)
    return x.positions(along).where(wins, x.size).min(axis, keepdims)


def _softmax(x: Tensor, axis: Axes) -> Tensor:
    powers = (x - x.max(axis, True)).exp()  # with the largest taken off, none can overflow
    return powers * (1 / powers.sum(axis, True))


def _log_softmax(x: Tensor, axis: Axes) -> Tensor:
    shifted = x - x.max(axis, True)
    return shifted - shifted.exp().sum(axis, True).log()


SOFTMAX = Op("softmax", body=_softmax, derivative=lambda dy, y, x, axis: y * (dy - (dy * y).sum(axis, True)))
LOG_SOFTMAX = Op("log_softmax", body=_log_softmax, derivative=lambda dy, y, x, axis: dy - y.exp() * dy.sum(axis, True))
VARIANCE = Op("variance", body=_variance)
LOG_SUM_EXP = Op(
    "logsumexp",
    body=_log_sum_exp,
    derivative=lambda dy, y, x, axes, _: _spread(dy, x, axes) * (x - _spread(y, x, axes)).exp(),
)
ARGMAX = Op("argmax", body=_argmax)


def _along(x: Node, axis: int, dtype: Type) -> tuple[Shape, Type]:
    if axis != axis_of(x.shape, axis) or x.dtype != float_type(dtype):
        raise ShapeError(f"cannot run along axis {axis} of {x.dtype} numbers of shape {x.shape}")
    return x.shape, dtype


def _backwards(x: Tensor, axis: int) -> Tensor:
    index: Any = (*[slice(None)] * axis, slice(None, None, -1))
    return x[index]


RUNNING_SUM = Op(
    "cumsum",
    lambda x, axis: _along(x, axis, x.dtype),
    lambda dy, y, x, axis: _backwards(_backwards(dy, axis).cumsum(axis), axis),
    kernel=lambda node, x: indexing.running_sums(x, *node.settings),
)
DESCENDING_ORDER = Op(
    "descending_order",
    lambda x: (_along(x, len(x.shape) - 1, FLOAT64)[0], INT64),
    kernel=lambda node, x: indexing.descending_order(x),
)
