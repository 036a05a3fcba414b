"""The matrix product, with NumPy's rules for vectors and stacks."""

import math

from inkgrad.errors import ShapeError
from inkgrad.kernels.products.matmul import parts_of_k
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops.node import Node, Op, Tensor, Type, broadcast, float_type

_WORTH_SCANNING = 256, 8  # the least length of a batch of pixels, and width of the matrix that it meets


def _product_rule(a: Node, b: Node, parts: int, background: bool) -> tuple[Shape, Type]:
    return (*([parts] if parts > 1 else []), *a.shape[:-1], b.shape[-1]), a.dtype


# (..., m, k) and (..., k, n) of one type and one stack. With `parts`, a partial product for each piece of k.
# `background` says that the left is pixels, most of them perhaps of one value.
PRODUCT = Op("product", _product_rule, stored=False)


def product(a: Tensor, b: Tensor, weights_on_the_right: bool = True, background: bool = False) -> Tensor:
    """Of two matrices of one type."""
    parts = parts_of_k(len(a), b.shape[1], len(b), weights_on_the_right)
    y = a.apply(PRODUCT, (parts, background), b)
    return y.sum(0) if parts > 1 else y


def _matmul(a: Tensor, b: Tensor, weights_on_the_right: bool = True) -> Tensor:
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ShapeError(f"cannot multiply {a.shape} by {b.shape}: the left's columns must match the right's rows")
    dtype, stack = float_type(a.dtype, b.dtype), broadcast(a.shape[:-2], b.shape[:-2])
    shape = (*stack, *a.shape[-2:-1], *b.shape[max(b.ndim - 1, 1) :])
    if not (a.size and b.size):
        return a.literal(0, dtype).broadcast_to(shape)
    background = (
        a.node.pixels and a.ndim == 2 and max(a.shape) >= _WORTH_SCANNING[0] and b.shape[-1] >= _WORTH_SCANNING[1]
    )
    a, b = _as_matrices(a.astype(dtype), b.astype(dtype))
    if math.prod(b.shape[:-2]) == 1:
        k, n = b.shape[-2:]
        return product(a.reshape(-1, k), b.reshape(k, n), weights_on_the_right, background).reshape(shape)
    a, b = (side.broadcast_to((*stack, *side.shape[-2:])) for side in (a, b))
    return a.apply(PRODUCT, (1, False), b).reshape(shape)


def _as_matrices(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    return a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b


def matmul_gradients(dy: Tensor, y: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """dy @ b.T, and a.T @ dy"""
    left, right = _as_matrices(a, b)
    dy = dy.reshape(*broadcast(left.shape[:-2], right.shape[:-2]), left.shape[-2], right.shape[-1])
    da = dy.apply(_BY_TURNED_WEIGHTS, (), right.mT)
    if right.ndim == 2:  # one matrix for the whole stack, so the stack's rows are all one batch
        left, dy = left.flatten(0, -2), dy.flatten(0, -2)
    db = left.mT @ dy
    return da, db[..., 0] if b.ndim == 1 else db


def _linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    if not x.size or bias.shape != weight.shape[1:]:
        raise ShapeError(
            f"{x.shape} is empty, or a bias of shape {bias.shape} does not go with a weight of shape {weight.shape}"
        )
    return x.astype(float_type(weight.dtype)) @ weight + bias


def _linear_gradients(dy: Tensor, y: Tensor, x: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    return *matmul_gradients(dy, y, x.astype(dy.dtype), weight), dy


MATMUL = Op("matmul", body=lambda a, b: _matmul(a, b), derivative=matmul_gradients)
LINEAR = Op("linear", body=_linear, derivative=_linear_gradients)
_BY_TURNED_WEIGHTS = Op("matmul", body=lambda a, b: _matmul(a, b, weights_on_the_right=False), stored=False)
