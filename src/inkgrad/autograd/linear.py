"""Matrix products, and the linear layer's operation."""

from typing import Any

import numpy as np

from inkgrad.autograd import tape
from inkgrad.autograd.operands import FLOAT32, float_type, floats, per_channel, pixels
from inkgrad.autograd.tensor import Tensor, result
from inkgrad.errors import ShapeError
from inkgrad.kernels import elementwise
from inkgrad.kernels.layout import transpose
from inkgrad.kernels.matmul import matmul, matrix
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.sparsity import scan, worth_scanning


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    relu: bool = False,
    scale: float = 1.0,
    offset: float = 0.0,
    sparse: bool = False,
    gain: Array | None = None,
) -> Tensor:
    """y = (x * scale + offset) @ weight + bias, and then a ReLU if asked.

    x is (..., inputs) and weight (inputs, outputs). `sparse` says that x is worth searching for zeros.
    `gain`, a folded BatchNorm, is for use without gradients.
    """
    if weight.ndim != 2 or x.shape[-1:] != weight.shape[:1]:
        raise ShapeError(f"cannot multiply {x.shape} by {weight.shape}: the left's columns must match the right's rows")
    dtype, (inputs, outputs) = float_type(weight), weight.shape
    w, b = floats(weight, dtype), None if bias is None else per_channel(bias, outputs, dtype, "bias")
    rows = pixels(x, dtype).reshape(-1, inputs)
    if sparse or rows.dtype != dtype:
        a = scan(rows, dtype, scale, offset, both_ways=tape.state.recording)
    else:
        a = matrix(rows)._replace(scale=scale, offset=offset)
    y = matmul(a, w, empty((*x.shape[:-1], outputs), dtype), gain=gain, bias=b, relu=relu)

    def backward(dy: Array) -> tuple[Any, Any, Any]:
        dz = (elementwise.gate(dy, y) if relu else dy).reshape(-1, outputs)
        dx = _times_transpose(dz, w, scale, sparse=relu).reshape(x.shape) if x.requires_grad else None  # dz @ w.T
        # dw = x.T @ dz, and db = dz's column sums
        if (step := tape.descent_for(weight, bias)) is not None:
            matmul(a.T, dz, w, totals=b, step=step)  # plain SGD: straight into the weights
            return dx, None, None
        if not (weight.requires_grad or (bias is not None and bias.requires_grad)):
            return dx, None, None
        db = None if b is None else empty(b.shape, dtype)
        return dx, matmul(a.T, dz, empty(w.shape, dtype), totals=db), db

    uniform = x.dtype == dtype or not x.requires_grad
    return result(y, (x, weight, bias), backward, on_kernels=uniform and (bias is None or bias.dtype == dtype))


def _times_transpose(dz: Array, w: Array, scale: float, sparse: bool) -> Array:
    """scale * dz @ w.T. The kernel wants its right side in rows, so transpose whichever costs less."""
    n, (inputs, outputs) = len(dz), w.shape
    if n * (inputs + outputs) < w.size:
        return transpose(matmul(matrix(w)._replace(scale=scale), transpose(dz), empty((inputs, n), w.dtype)))
    if sparse and worth_scanning(inputs):
        return matmul(scan(dz, w.dtype, scale, both_ways=False), transpose(w), empty((n, inputs), w.dtype))
    return matmul(matrix(dz)._replace(scale=scale), transpose(w), empty((n, inputs), w.dtype))


def matrix_product(a: Tensor, b: Tensor) -> Tensor:
    """a @ b, with NumPy's rules for vectors and stacks of matrices."""
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ShapeError(f"cannot multiply {a.shape} by {b.shape}: the left's columns must match the right's rows")
    if b.ndim == 1:
        return matrix_product(a, b.reshape(-1, 1))[..., 0]
    if a.ndim == 1:
        return matrix_product(a.reshape(1, -1), b)[..., 0, :]
    if b.ndim == 2 and a.size and b.size and float_type(a) == float_type(b) == FLOAT32:
        return linear(a, b)
    x, w = a.data, b.data
    return result(x @ w, (a, b), lambda dy: (dy @ np.swapaxes(w, -1, -2), np.swapaxes(x, -1, -2) @ dy))
