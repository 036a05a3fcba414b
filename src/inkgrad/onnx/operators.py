"""inkgrad's operations in ONNX's terms. Any that is not here is written as its body, so a new layer needs nothing."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from inkgrad.onnx.builder import Builder, Value, constant
from inkgrad.ops.elementwise import Elementwise
from inkgrad.ops.node import BOOL, FLOAT32, INT64, STORED, Node, float_type
from inkgrad.saving.graph import Size, Step
from inkgrad.saving.recorder import NoGraph

_END = 2**63 - 1
_FORMULAS = {
    **{name: name.capitalize() for name in ("add", "sub", "mul", "neg", "equal", "and", "or", "xor", "not", "where")},
    **{name: name.capitalize() for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "sigmoid", "erf", "relu")},
    "floor": "Floor",
    "truediv": "Div",
    "power": "Pow",
    "maximum": "Max",
    "lt": "Less",
    "le": "LessOrEqual",
    "absolute": "Abs",
}
_OPERATORS: dict[str, Callable[..., Value]] = {}  # (builder, *inputs, *settings) -> the result
_ANY_LAYOUT: set[str] = set()  # the others get their inputs with channels last


def has_operator(node: Node) -> bool:
    name = node.op.name
    if STORED.get(name) is not node.op:
        return False
    if name in ("softmax", "log_softmax"):
        return type(node.settings[0]) is int
    if name == "gelu":
        return node.settings == ("none",)
    if name == "standardise_each":  # if it is a LayerNorm of the last axis
        return node.settings[0] == (-1,) and node.settings[2] and node.inputs[0].dtype == FLOAT32
    return name in _OPERATORS or name in _FORMULAS


def translate(b: Builder, step: Step) -> Value:
    match step.kind:
        case "part":
            return constant(step.what.numbers())
        case "array":
            return constant(*step.arguments)
        case "number":
            return b.number(step.arguments[0], step.what)
        case "random":
            return constant(0)  # the runtime has a generator of its own
    name, inputs = step.what, [b.values[ref.number] for ref in step.arguments[0]]
    if name in _FORMULAS:
        return _apply(b, name, *inputs)
    inputs = inputs if name in _ANY_LAYOUT else list(map(b.channels_last, inputs))
    return _OPERATORS[name](b, *inputs, *step.arguments[1])


def _for(*names: str, any_layout: bool = False) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    def register(function: Callable[..., Value]) -> Callable[..., Value]:
        _OPERATORS.update(dict.fromkeys(names, function))
        _ANY_LAYOUT.update(names if any_layout else ())
        return function

    return register


# Each number by itself


def _formula(b: Builder, op: Elementwise, inputs: list[Value]) -> Value:
    *types, result = op.types(*(x.dtype for x in inputs))
    if op.name in ("and", "or", "xor", "not") and result != BOOL:
        raise NoGraph("works on the bits of integers, which ONNX's opset 17 cannot")
    wide = INT64 if op.name == "where" and result.kind in "bu" else result  # ONNX Runtime cannot choose among those
    types = [BOOL, wide, wide] if op.name == "where" else types
    inputs = b.alike([b.cast(x, dtype) for x, dtype in zip(inputs, types, strict=True)])
    y = b.node(_FORMULAS[op.name], *inputs, rank=max(x.rank for x in inputs), dtype=wide)
    return b.cast(y._replace(channels_first=any(x.channels_first for x in inputs)), result)


def _apply(b: Builder, name: str, *inputs: Any) -> Value:
    op: Any = STORED[name]
    return _formula(b, op, [x if isinstance(x, Value) else constant(x, inputs[0].dtype) for x in inputs])


def _floats(b: Builder, x: Value) -> Value:
    return b.cast(x, float_type(x.dtype))


_for("detach", "leaf", "labels", "mix", any_layout=True)(lambda b, x, *_: x)
_for("cast", any_layout=True)(lambda b, x, dtype: b.cast(x, dtype))
_for("constant")(lambda b, number, dtype: b.number(number, dtype))
_for("uniform")(lambda b, stream, places: b.node("RandomUniformLike", b.cast(places, FLOAT32)))


@_for("log1p", any_layout=True)
def _log1p(b: Builder, x: Value) -> Value:
    """log(u) - (u - 1 - x) / u, for u = 1 + x. The second term gives back what rounding u has lost."""
    u = _apply(b, "add", x := _floats(b, x), 1)
    lost = _apply(b, "truediv", _apply(b, "sub", _apply(b, "sub", u, 1), x), u)  # NaN at -1 and at infinity
    return _apply(b, "sub", _apply(b, "log", u), _unless_nan(b, lost, lost, 0))


def _unless_nan(b: Builder, x: Value, usual: Any, otherwise: Any) -> Value:
    choices = (each if isinstance(each, Value) else constant(each, x.dtype) for each in (usual, otherwise))
    return _apply(b, "where", _apply(b, "equal", x, x), *choices)


@_for("gelu", any_layout=True)
def _gelu(b: Builder, x: Value, approximate: str) -> Value:
    """In the order that ONNX Runtime fuses."""
    curve = _apply(b, "add", _apply(b, "erf", _apply(b, "truediv", x := _floats(b, x), math.sqrt(2))), 1)
    return _apply(b, "mul", _apply(b, "mul", x, curve), 0.5)


@_for("standardise", any_layout=True)
def _standardise(b: Builder, x: Value, weight: Value, bias: Value, mean: Value, variance: Value, eps: float) -> Value:
    """One scale and one offset, which ONNX Runtime folds into a convolution."""
    gain = _apply(b, "truediv", weight, _apply(b, "sqrt", _apply(b, "add", variance, eps)))
    return _apply(b, "add", _apply(b, "mul", x, gain), _apply(b, "sub", bias, _apply(b, "mul", mean, gain)))


@_for("standardise_each")
def _layer_norm(b: Builder, x: Value, axes: Any, eps: float, centre: bool) -> Value:
    return b.node("LayerNormalization", x, b.node("Expand", np.float32(1), b.length(x, -1)), axis=-1, epsilon=eps)


# Rearranging


@_for("position")
def _position(b: Builder, shape: Any) -> Value:
    count = b.node("ReduceProd", b.sizes([1, *shape]), keepdims=0)
    return _reshape(b, b.node("Range", 0, count, 1), shape)


@_for("reshape")
def _reshape(b: Builder, x: Value, shape: Any) -> Value:
    if sum(isinstance(size, Size) or size == -1 for size in shape) == 1 and 0 not in shape:
        shape = [-1 if isinstance(size, Size) else size for size in shape]
    return b.node("Reshape", x, b.sizes(shape), rank=len(shape), allowzero=int(0 in shape))


@_for("flatten")
def _flatten(b: Builder, x: Value, start: int, end: int) -> Value:
    rank = max(x.rank, 1)
    start, end = start if start == rank else start % rank, end % rank + 1
    if end == rank:  # a 0 keeps the size that is there
        return b.node("Reshape", x, [0] * start + [-1], rank=start + 1)
    shape = b.node("Concat", [0] * start + [-1], b.node("Slice", b.shape(x), [end], [rank]), axis=0)
    return b.node("Reshape", x, shape, rank=rank - (end - start) + 1)


_for("expand")(lambda b, x, shape: b.node("Expand", x, b.sizes(shape), rank=len(shape)))
_for("permute", any_layout=True)(
    lambda b, x, order: b.transposed(x, [x.axis(axis) for axis in order])._replace(channels_first=False)
)


@_for("slice", any_layout=True)
def _slice(b: Builder, x: Value, index: tuple[Any, ...]) -> Value:
    at = index.index("...") if "..." in index else len(index)
    rest = x.rank - sum(item not in (None, "...") for item in index)
    items = [*index[:at], *[(None,) * 3] * rest, *index[at + 1 :]]
    along = [item for item in items if item is not None]
    if not all(isinstance(item, tuple) for item in items):
        x = b.channels_last(x)
    if cuts := [
        (x.axis(axis), *item) for axis, item in enumerate(along) if isinstance(item, tuple) and item != (None,) * 3
    ]:
        axes, starts, stops, steps = zip(*cuts, strict=True)
        back = [isinstance(step, int) and step < 0 for step in steps]
        starts = tuple((_END if way else 0) if end is None else end for end, way in zip(starts, back, strict=True))
        stops = tuple((-_END if way else _END) if end is None else end for end, way in zip(stops, back, strict=True))
        x = b.node("Slice", x, b.sizes(starts), b.sizes(stops), axes, b.sizes([step or 1 for step in steps]))
    for axis, item in reversed(list(enumerate(along))):
        if not isinstance(item, tuple):
            x = b.node("Gather", x, b.number(item, INT64), rank=x.rank - 1, axis=axis)
    kept = [item for item in items if item is None or isinstance(item, tuple)]
    new = [axis for axis, item in enumerate(kept) if item is None]
    return b.node("Unsqueeze", x, new, rank=len(kept)) if new else x


@_for("set_slice")
def _set_slice(b: Builder, x: Value, values: Value, index: tuple[Any, ...]) -> Value:
    flat = _reshape(b, x, [-1])
    everywhere = b.node("Range", 0, b.node("Size", x), 1)
    places = _slice(b, b.node("Reshape", everywhere, b.shape(x), rank=x.rank), index)
    spread = b.node("Expand", b.cast(values, x.dtype), b.shape(places))
    changed = b.node("ScatterElements", flat, _reshape(b, places, [-1]), _reshape(b, spread, [-1]))
    return b.node("Reshape", changed, b.shape(x), rank=x.rank)


@_for("concatenate", any_layout=True)
def _concatenate(b: Builder, *inputs: Any) -> Value:
    *pieces, axis = inputs
    where: Any = STORED["where"]
    dtype = functools.reduce(lambda a, c: where.types(BOOL, a, c)[-1], (piece.dtype for piece in pieces))
    pieces = b.alike([b.cast(piece, dtype) for piece in pieces])
    return b.node("Concat", *pieces, axis=pieces[0].axis(axis))


@_for("pad", any_layout=True)
def _pad(b: Builder, x: Value, widths: Any) -> Value:
    pairs = [widths[axis] for axis in sorted(range(x.rank), key=x.axis)]
    return b.node("Pad", x, b.sizes([pair[side] for side in (0, 1) for pair in pairs]))


# Following indices

_for("take")(lambda b, x, rows: b.node("Gather", x, rows, rank=x.rank - 1 + rows.rank))
_for("indices")(lambda b, x, count: b.node("Mod", x, b.number(count, INT64)))


@_for("last_places")
def _last_places(b: Builder, rows: Value, count: Any) -> Value:
    order = b.node("Range", 0, b.node("Size", rows), 1)
    return b.node("ScatterElements", b.node("Expand", -1, b.sizes([count]), rank=1), rows, order)


# Reductions


def _reduce(operator: str, b: Builder, x: Value, axes: Any, keepdims: bool) -> Value:
    axes = range(x.rank) if axes is None else axes if isinstance(axes, tuple) else [axes]
    given, exact = x.dtype, operator in ("ReduceSum", "ReduceMax")
    x = x if given.kind == "f" else b.cast(x, INT64 if exact else FLOAT32)
    if not axes:
        return x
    gone = sorted(axis % x.rank for axis in axes)
    x = x if keepdims or gone == [1, 2] else b.channels_last(x)  # without its sides, an image has only one layout
    turned, how = [x.axis(axis) for axis in gone], {"keepdims": int(bool(keepdims))}
    y = b.node(operator, x, turned, **how) if operator == "ReduceSum" else b.node(operator, x, axes=turned, **how)
    y = y if keepdims else Value(y.source, x.rank - len(gone), y.dtype)
    return b.cast(y, given) if operator == "ReduceMax" else y


@_for("max", any_layout=True)
def _max(b: Builder, x: Value, *how: Any) -> Value:
    """ReduceMax may pass over a NaN, but a sum does not."""
    top = _reduce("ReduceMax", b, x, *how)
    return _apply(b, "add", top, _reduce("ReduceSum", b, _unless_nan(b, x, 0, x), *how)) if x.dtype.kind == "f" else top


for _name in ("sum", "mean"):
    _for(_name, any_layout=True)(functools.partial(_reduce, f"Reduce{_name.capitalize()}"))
_for("softmax")(lambda b, x, axis: b.node("Softmax", _floats(b, x), axis=axis))
_for("log_softmax")(lambda b, x, axis: b.node("LogSoftmax", _floats(b, x), axis=axis))
_for("cumsum")(lambda b, x, axis: b.node("CumSum", x, axis))
_for("descending_order")(lambda b, x: b.node("TopK", x, b.length(x, -1), dtype=INT64))


# Products and images


@_for("matmul")
def _matmul(b: Builder, left: Value, right: Value) -> Value:
    dtype, ranks = float_type(left.dtype, right.dtype), (left.rank, right.rank)
    return b.node("MatMul", b.cast(left, dtype), b.cast(right, dtype), rank=max(*ranks, 2) - ranks.count(1))


@_for("linear")
def _linear(b: Builder, x: Value, weight: Value, bias: Value) -> Value:
    return _apply(b, "add", _matmul(b, b.cast(x, float_type(weight.dtype)), weight), bias)


def _slide(b: Builder, operator: str, inputs: list[Value], geometry: Any, **more: Any) -> Value:
    (x, weight, *bias), (stride, padding, dilation, groups) = (b.cast(each, FLOAT32) for each in inputs), geometry
    filters = b.transposed(weight, [weight.axis(axis) for axis in (3, 2, 0, 1)])
    settings = {"strides": stride, "pads": padding * 2, "dilations": dilation, "group": groups}
    return b.cast(
        b.node(operator, b.channels_first(x), filters, *bias, **settings, **more), float_type(inputs[1].dtype)
    )


_for("conv2d", any_layout=True)(lambda b, *given: _slide(b, "Conv", list(given[:-4]), given[-4:]))
_for("conv_transpose2d", any_layout=True)(
    lambda b, x, weight, extra, *geometry: _slide(b, "ConvTranspose", [x, weight], geometry, output_padding=extra)
)


def _pool(operator: str, b: Builder, x: Value, size: Any, stride: Any) -> Value:
    return b.cast(b.node(operator, b.channels_first(b.cast(x, FLOAT32)), kernel_shape=size, strides=stride), x.dtype)


def _resize(mode: str, b: Builder, x: Value, factor: Any) -> Value:
    images = b.channels_first(x if x.rank == 4 else b.node("Unsqueeze", x, [3], rank=4))
    scales = b.cast(b.sizes([1, 1, *(factor if isinstance(factor, tuple) else [factor] * 2)]), FLOAT32)
    floor: Any = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"} if mode == "nearest" else {}
    return b.node("Resize", images if floor else _floats(b, images), np.zeros(0, FLOAT32), scales, mode=mode, **floor)


_for("max_pool", any_layout=True)(functools.partial(_pool, "MaxPool"))
_for("average_pool", any_layout=True)(functools.partial(_pool, "AveragePool"))
_for("upsample", any_layout=True)(functools.partial(_resize, "nearest"))
_for("upsample_bilinear", any_layout=True)(functools.partial(_resize, "linear"))
