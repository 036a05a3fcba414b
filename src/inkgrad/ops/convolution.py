"""Convolution of (n, height, width, channels) images with (height, width, inputs, outputs) filters.

It is a matrix product: each row on the left is the patch under the filter at one position, and is only a view.
"""

import functools
import itertools
import operator
from typing import Any, NamedTuple

from inkgrad.errors import ShapeError
from inkgrad.kernels.pooling import Pair
from inkgrad.kernels.products import pooled_gradients, winograd
from inkgrad.kernels.runtime.views import Shape, View, single_stride
from inkgrad.ops.elementwise import GATE
from inkgrad.ops.movement import ASSEMBLE, Rearrangement
from inkgrad.ops.node import Node, Op, Tensor, Type, float_type, whole_numbers
from inkgrad.ops.pooling import HALVING, UNPOOL, WINNERS
from inkgrad.ops.products import PRODUCT

_ONE = 1, 1


class Geometry(NamedTuple):
    stride: Pair
    padding: Pair
    dilation: Pair
    groups: int


def _patches_rule(x: Node, size: Pair, stride: Pair, dilation: Pair) -> tuple[Shape, Type]:
    rows, columns = ((x.shape[1 + i] - (size[i] - 1) * dilation[i] - 1) // stride[i] + 1 for i in (0, 1))
    return (x.shape[0], rows, columns, *size, x.shape[3]), x.dtype


def _patches_view(node: Node, x: View) -> View:
    (_, stride, dilation), (images, *sides, channels) = node.settings, x.axes()
    steps = zip(node.shape[1:5], (*stride, *dilation), [single_stride(side) for side in sides] * 2, strict=True)
    return x.with_axes([images, *(((count, apart * unit),) for count, apart, unit in steps), channels])


# (n, rows, columns, filter height, filter width, channels)
PATCHES = Rearrangement("patches", _patches_rule, view=_patches_view, stored=False)


def _convolve(x: Tensor, w: Tensor, *rest: Any) -> Tensor:
    bias, g = rest[:-4], Geometry(*rest[-4:])
    shape, dtype = _checked(x.shape, w.shape, g), float_type(w.dtype)
    if bias and bias[0].shape != shape[3:]:
        raise ShapeError(f"the bias must have shape {shape[3:]}, not {bias[0].shape}")
    x, w = x.astype(dtype), w.astype(dtype)
    y = _by_squares(x, w, g.padding) if _by_winograd(shape, w.shape, g) else _slide(_padded(x, g), w, g)
    return functools.reduce(operator.add, bias, y)


def _checked(x: Shape, w: Shape, g: Geometry) -> Shape:
    """The shape of the result."""
    for name, least in (("stride", 1), ("padding", 0), ("dilation", 1)):
        whole_numbers(getattr(g, name), f"the {name}", least, 2)
    if len(x) != 4 or len(w) != 4 or x[3] != w[2] * whole_numbers((g.groups,), "groups", 1)[0] or w[3] % g.groups:
        first = len(x) == len(w) == 4 and x[1] == w[2] * g.groups
        hint = "; inkgrad keeps channels last, so write x.permute(0, 2, 3, 1)" if first else ""
        raise ShapeError(f"images of shape {x} do not have the channels of a filter of shape {w}{hint}")
    sides = [(x[1 + i] + 2 * g.padding[i] - (w[i] - 1) * g.dilation[i] - 1) // g.stride[i] + 1 for i in (0, 1)]
    if min(*sides, *x, *w) < 1:
        raise ShapeError(f"images of shape {x} are {'empty, or ' * (0 in x)}smaller than a filter of shape {w}")
    return x[0], *sides, w[3]


def _by_winograd(y: Shape, w: Shape, g: Geometry) -> bool:
    return (w[:2], g.stride, g.dilation, g.groups) == ((3, 3), _ONE, _ONE, 1) and winograd.pays(y, w[2])


def _by_squares(x: Tensor, w: Tensor, padding: Pair) -> Tensor:
    (n, height, width, _), outputs = x.shape, w.shape[3]
    shape = n, height + 2 * padding[0] - 2, width + 2 * padding[1] - 2, outputs
    return x.apply(WINOGRAD, (shape, padding), w.pad([(0, 0)] * 3 + [(0, winograd.padded(outputs) - outputs)]))


def _padded(x: Tensor, g: Geometry) -> Tensor:
    return x.pad(((0, 0), *((width, width) for width in g.padding), (0, 0)))


def _slide(x: Tensor, w: Tensor, g: Geometry) -> Tensor:
    """With no padding."""
    (tall, wide, inputs, outputs), patches = w.shape, x.apply(PATCHES, (w.shape[:2], g.stride, g.dilation))
    shape = *patches.shape[:3], outputs
    if g.groups == 1:
        return (
            patches.reshape(-1, tall * wide * inputs).apply(PRODUCT, (1, False), w.reshape(-1, outputs)).reshape(shape)
        )
    if g.groups == outputs and inputs == 1:  # each channel by itself: too thin for a matrix product
        return functools.reduce(operator.add, (patches[:, :, :, i, j] * w[i, j, 0] for i, j in _taps(w.shape)))
    y = _by_group(patches, g.groups) @ w.reshape(-1, g.groups, outputs // g.groups).permute(1, 0, 2)
    return y.permute(1, 0, 2).reshape(shape)


def _taps(w: Shape) -> Any:
    return itertools.product(range(w[0]), range(w[1]))


def _by_group(patches: Tensor, groups: int) -> Tensor:
    """(groups, positions, a group's share of a patch)"""
    taps, inputs = patches.shape[3] * patches.shape[4], patches.shape[5] // groups
    return patches.reshape(-1, taps, groups, inputs).permute(2, 0, 1, 3).reshape(groups, -1, taps * inputs)


def _gradients(dy: Tensor, y: Tensor, x: Tensor, w: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    biases, g, wants_dx = len(rest) - 4, Geometry(*rest[-4:]), x.requires_grad
    x, w = x.astype(dy.dtype), w.astype(dy.dtype)
    pooled = (
        _before_unpooling(dy) if (g.dilation, g.groups) == (_ONE, 1) and not _by_winograd(y.shape, w.shape, g) else None
    )
    if pooled is None or (wants_dx and not pooled_gradients.fills_vectors(w.shape)):
        return _input_gradient(dy, w, x.shape, g), _filter_gradient(dy, x, w.shape, g), *[dy] * biases
    (dz, winners), padded, (tall, wide, inputs, outputs) = pooled, _padded(x, g), w.shape
    dx = dz.apply(_POOLED_INPUT_GRADIENT, (padded.shape, (tall, wide), g.stride), winners, w.reshape(-1, outputs).T)
    dw = dz.apply(_POOLED_FILTER_GRADIENT, ((tall, wide), g.stride), winners, padded).sum(0)[:, :, : wide * inputs]
    dx = dx[:, g.padding[0] : g.padding[0] + x.shape[1], g.padding[1] : g.padding[1] + x.shape[2]]
    return dx, dw.permute(1, 2, 0).reshape(w.shape), *[dz] * biases


def _before_unpooling(dy: Tensor) -> tuple[Tensor, Tensor] | None:
    """If a 2 x 2 max-pool came next, perhaps after a ReLU, only its winners have a gradient: (that, the winners)."""
    gated = dy.made_by(GATE)
    spread = gated[0] if gated else dy
    if not (sources := spread.made_by(UNPOOL)) or spread.node.settings != HALVING:
        return None
    dz, x, pooled = sources
    if gated and gated[1].node is not x.node:
        return None
    return dz.apply(GATE, (), pooled) if gated else dz, x.apply(WINNERS, ())


def _filter_gradient(dy: Tensor, x: Tensor, w: Shape, g: Geometry) -> Tensor:
    """patches.T @ dy"""
    if _by_winograd(dy.shape, w, g):
        return x.apply(WINOGRAD_GRADIENT, (g.padding,), dy)[:, :, : w[2], : w[3]]
    patches = _padded(x, g).apply(PATCHES, (w[:2], g.stride, g.dilation))
    if g.groups == 1:
        return (patches.reshape(-1, w[0] * w[1] * w[2]).T @ dy.reshape(-1, w[3])).reshape(w)
    if g.groups == w[3] and w[2] == 1:
        first, *others = ((patches[:, :, :, i, j] * dy).sum((0, 1, 2)).reshape(1, 1, 1, -1) for i, j in _taps(w))
        windows = tuple(((i, 1, 1), (j, 1, 1), (0, 1, 1), (0, w[3], 1)) for i, j in _taps(w))
        return first.apply(ASSEMBLE, (w, windows), *others)
    dw = _by_group(patches, g.groups).mT @ dy.reshape(-1, g.groups, w[3] // g.groups).permute(1, 0, 2)
    return dw.permute(1, 0, 2).reshape(w)


def _input_gradient(dy: Tensor, w: Tensor, x: Shape, g: Geometry) -> Tensor:
    """Each input gathers from the outputs that it touched: a convolution of dy with the filter turned round.

    With a stride, neighbouring inputs meet different taps. Each phase is then a convolution of its own.
    """
    (tall, wide, inputs, outputs), pieces, windows = w.shape, [], []
    if _by_winograd(x, (tall, wide, outputs), g):
        return _by_squares(dy, w[::-1, ::-1].mT, (2 - g.padding[0], 2 - g.padding[1]))
    turned = (
        w.reshape(tall, wide, inputs, g.groups, -1).permute(0, 1, 4, 3, 2).reshape(tall, wide, outputs // g.groups, -1)
    )
    down, across = (_phases(x[1 + i], w.shape[i], g.stride[i], g.padding[i], g.dilation[i]) for i in (0, 1))
    margins = [
        (max([0, *(-phase.first for phase in phases)]), max([0, *(phase.stop - size for phase in phases)]))
        for phases, size in zip((down, across), dy.shape[1:3], strict=True)
    ]
    padded, top, left = dy.pad(((0, 0), *margins, (0, 0))), margins[0][0], margins[1][0]
    for row, column in itertools.product(down, across):
        touched = padded[:, top + row.first : top + row.stop, left + column.first : left + column.stop]
        pieces.append(
            _slide(touched, turned[row.taps, column.taps], Geometry(_ONE, (0, 0), (row.apart, column.apart), g.groups))
        )
        windows.append(((0, x[0], 1), row.inputs, column.inputs, (0, x[3], 1)))
    return (
        pieces[0].apply(ASSEMBLE, (x, tuple(windows)), *pieces[1:])
        if pieces
        else dy.literal(0, dy.dtype).broadcast_to(x)
    )


class _Phase(NamedTuple):
    inputs: tuple[int, int, int]  # (start, count, step)
    taps: slice  # those that reach them, last first
    apart: int  # outputs from one tap's to the next one's
    first: int  # the outputs that they touched, some of which may not exist
    stop: int


def _phases(size: int, taps: int, stride: int, padding: int, dilation: int) -> list[_Phase]:
    phases = []
    for start in range(min(stride, size)):
        used = [tap for tap in reversed(range(taps)) if (start + padding - tap * dilation) % stride == 0]
        if used:
            count, gap = len(range(start, size, stride)), used[0] - used[1] if len(used) > 1 else taps
            first, last = ((start + padding - tap * dilation) // stride for tap in (used[0], used[-1]))
            phases.append(
                _Phase(
                    (start, count, stride),
                    slice(used[0], None, -gap),
                    max(1, gap * dilation // stride),
                    first,
                    last + count,
                )
            )
    return phases


def _transposed(x: Tensor, w: Tensor, extra: Pair, *geometry: Any) -> Tensor:
    """The input gradient of the convolution that would take the result to x. The filter is that one's."""
    g = Geometry(*geometry)
    if x.ndim != 4 or w.ndim != 4 or x.shape[3] != w.shape[3]:
        raise ShapeError(
            f"images of shape {x.shape} do not have the channels of a transposed filter of shape {w.shape}"
        )
    sides = [
        (x.shape[1 + i] - 1) * g.stride[i] - 2 * g.padding[i] + (w.shape[i] - 1) * g.dilation[i] + 1 + extra[i]
        for i in (0, 1)
    ]
    shape, dtype = whole_numbers((len(x), *sides, w.shape[2] * g.groups), "the result's sizes", 1), float_type(w.dtype)
    if _checked(shape, w.shape, g) != x.shape:
        raise ShapeError(f"the output padding {extra} must be smaller than the stride {g.stride}")
    return _input_gradient(x.astype(dtype), w.astype(dtype), shape, g)


def _transposed_gradients(
    dy: Tensor, y: Tensor, x: Tensor, w: Tensor, extra: Pair, *geometry: Any
) -> tuple[Tensor, Tensor]:
    return dy.apply(CONVOLUTION, geometry, w), _filter_gradient(x.astype(dy.dtype), dy, w.shape, Geometry(*geometry))


# (x, w, perhaps a bias; then a Geometry)
CONVOLUTION = Op("conv2d", body=_convolve, derivative=_gradients)
TRANSPOSED_CONVOLUTION = Op("conv_transpose2d", body=_transposed, derivative=_transposed_gradients)

WINOGRAD = Op("winograd", lambda x, w, shape, padding: (shape, x.dtype), stored=False)
WINOGRAD_GRADIENT = Op(
    "winograd filter gradient",
    lambda x, dy, padding: ((3, 3, winograd.padded(x.shape[3]), winograd.padded(dy.shape[3])), x.dtype),
    kernel=lambda node, x, dy: winograd.filter_gradient(x, dy, *node.settings),
    reads=winograd.strides,
    stored=False,
)
_POOLED_INPUT_GRADIENT = Op(
    "pooled_input_gradient",
    lambda dz, winners, filters, shape, size, stride: (shape, dz.dtype),
    kernel=lambda node, dz, winners, filters: pooled_gradients.input_gradient(filters, dz, winners, *node.settings),
    stored=False,
)
_POOLED_FILTER_GRADIENT = Op(
    "pooled_filter_gradient",
    lambda dz, winners, x, size, stride: (pooled_gradients.filter_gradient_shape(x.shape, dz.shape, size), dz.dtype),
    kernel=lambda node, dz, winners, x: pooled_gradients.filter_gradient(x, dz, winners, *node.settings),
    stored=False,
)
