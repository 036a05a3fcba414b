"""Convolution and pooling on (n, height, width, channels) images.

A convolution is a matrix product: each row on the left is the patch under the filter at one position.
"""

from typing import Any

from inkgrad.autograd import winograd
from inkgrad.autograd.operands import float_type, floats, images, pair, per_channel, pixels
from inkgrad.autograd.pointwise import as_floats
from inkgrad.autograd.tape import state
from inkgrad.autograd.tensor import Tensor, result
from inkgrad.errors import ShapeError
from inkgrad.kernels import elementwise, pooling
from inkgrad.kernels.layout import place, transpose
from inkgrad.kernels.matmul import Matrix, grid, matmul
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pooling import Pair
from inkgrad.kernels.winners import fills_vectors, filter_gradient, input_gradient


def conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Pair = 1,
    padding: int | Pair = 0,
    *,
    relu: bool = False,
    pool: bool = False,
    scale: float = 1.0,
    offset: float = 0.0,
    gain: Array | None = None,
) -> Tensor:
    """Slide the (height, width, inputs, outputs) weight over x * scale + offset, padded with zeros.

    A 2 x 2 max-pool and a ReLU follow if asked. `gain`, a folded BatchNorm, is for use without gradients.
    """
    x, stride, padding = images(x), pair(stride, "stride"), pair(padding, "padding", least=0)
    if weight.ndim != 4 or x.shape[3] != weight.shape[2]:
        raise ShapeError(f"images of shape {x.shape} do not have the channels of a filter of shape {weight.shape}")
    (n, height, width, inputs), (tall, wide, _, outputs) = x.shape, weight.shape
    canvas = height + 2 * padding[0], width + 2 * padding[1]
    rows, columns = (canvas[0] - tall) // stride[0] + 1, (canvas[1] - wide) // stride[1] + 1
    if min(rows, columns) < 1:
        raise ShapeError(f"images of shape {x.shape} are smaller than a filter of shape {weight.shape}")
    dtype = float_type(weight)
    w, b = floats(weight, dtype), None if bias is None else per_channel(bias, outputs, dtype, "bias")
    wants_dx = state.recording and x.requires_grad
    uniform = (x.dtype == dtype or not x.requires_grad) and (bias is None or bias.dtype == dtype)
    shape, overruns = (n, rows, columns, outputs), not fills_vectors(w)
    if x.dtype == dtype and (scale, offset) == (1, 0) and winograd.pays(shape, w, stride, pool):
        y, gradients = winograd.convolve(floats(x, dtype), w, b, gain, shape, padding, relu)
        output = result(y, (x, weight, bias), lambda dy: gradients(dy, wants_dx), on_kernels=uniform)
        return max_pool2d(output, 2) if pool else output
    if pool and (min(rows, columns) < 2 or (wants_dx and overruns)):
        return max_pool2d(conv2d(x, weight, bias, stride, padding, relu=relu, scale=scale, offset=offset, gain=gain), 2)

    padded = pixels(x, dtype)
    if any(padding) or padded.dtype != dtype or (scale, offset) != (1, 0) or (pool and state.recording and overruns):
        padded = place(padded, canvas, padding, dtype, scale=scale, offset=offset)
    patches = _patches(padded, (rows, columns), stride, (tall, wide), pool)
    y = empty((n, rows // 2, columns // 2, outputs) if pool else shape, dtype)
    winners = empty(y.shape, "uint8") if pool else None
    matmul(patches, w, y, gain=gain, bias=b, relu=relu, winners=winners)

    def backward(dy: Array) -> tuple[Any, Any, Any]:
        dz = elementwise.gate(dy, y) if relu else dy
        if winners is not None:
            dx = input_gradient(patches, w, dz, winners) if wants_dx else None
            if dx is not None and (any(padding) or scale != 1):
                dx = place(dx, (height, width), (-padding[0], -padding[1]), dtype, scale=scale)
            return dx, *filter_gradient(patches, w, dz, winners)
        db = empty((outputs,), dtype)
        dw = matmul(patches.T, dz, empty(w.shape, dtype), totals=None if bias is None else db)
        if not wants_dx:
            return None, dw, db
        # Each input gathers from the outputs that it touched: a convolution of dz, with the filter turned round.
        corner = tall - 1 - padding[0], wide - 1 - padding[1]
        spread = place(dz, (height + tall - 1, width + wide - 1), corner, dtype, spacing=stride, scale=scale)
        touched = _patches(spread, (height, width), (1, 1), (tall, wide), pool=False, turned=True)
        return matmul(touched, transpose(w), empty((n, height, width, inputs), dtype)), dw, db

    return result(y, (x, weight, bias), backward, on_kernels=uniform)


def _patches(x: Array, positions: Pair, stride: Pair, size: Pair, pool: bool, turned: bool = False) -> Matrix:
    """The matrix with a row for each position of the filter. With `pool`, each window's four rows are adjacent."""
    n, height, width, channels = x.shape
    line = width * channels
    batch, down, across = (n, height * line), stride[0] * line, stride[1] * channels
    if pool:
        rows = grid(batch, (positions[0] // 2, 2 * down), (positions[1] // 2, 2 * across), (2, down), (2, across))
    else:
        rows = grid(batch, (positions[0], down), (positions[1], across))
    if turned:
        last = (size[0] - 1) * line + (size[1] - 1) * channels
        return Matrix(x, rows, grid((size[0], -line), (size[1], -channels), (channels, 1), start=last))
    return Matrix(x, rows, grid((size[0], line), (size[1], channels), (channels, 1)))


def max_pool2d(x: Tensor, size: int | Pair, stride: int | Pair | None = None) -> Tensor:
    """The largest value in each window. Rows and columns that do not fill a window are left out."""
    return _pool(x, size, stride, largest=True)


def avg_pool2d(x: Tensor, size: int | Pair, stride: int | Pair | None = None) -> Tensor:
    """The mean of each window."""
    return _pool(x, size, stride, largest=False)


def _pool(x: Tensor, size: int | Pair, stride: int | Pair | None, largest: bool) -> Tensor:
    x, window, step = (as_floats(images(x)), pair(size, "size"), pair(size if stride is None else stride, "stride"))
    if x.shape[1] < window[0] or x.shape[2] < window[1]:
        raise ShapeError(f"images of shape {x.shape} are smaller than a pooling window of shape {window}")
    values = floats(x, x.dtype)
    y = pooling.pool(values, window, step, largest)
    return result(
        y, (x,), lambda dy: (pooling.unpool(dy, values, y if largest else None, window, step),), on_kernels=True
    )
