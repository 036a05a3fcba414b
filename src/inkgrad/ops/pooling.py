"""Max and average pooling over (n, height, width, channels) images."""

import functools
from typing import Any

from inkgrad.errors import ShapeError
from inkgrad.kernels import pooling
from inkgrad.kernels.pooling import Pair
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops.node import FLOATS, UINT8, Node, Op, Tensor, Type, whole_numbers

HALVING = (2, 2), (2, 2)  # the size and stride of the pool that a convolution can do on its way


def _pool_rule(x: Node, size: Pair, stride: Pair) -> tuple[Shape, Type]:
    whole_numbers(size, "a window", 1, 2), whole_numbers(stride, "a stride", 1, 2)
    if len(x.shape) != 4 or x.dtype not in FLOATS or x.shape[1] < size[0] or x.shape[2] < size[1]:
        raise ShapeError(f"images of shape {x.shape} are smaller than a pooling window of shape {size}")
    n, height, width, channels = x.shape
    return (n, (height - size[0]) // stride[0] + 1, (width - size[1]) // stride[1] + 1, channels), x.dtype


def _winners(x: Tensor) -> Tensor:
    """Which of each 2 x 2 window is the first of its largest."""
    rows, columns = x.shape[1] // 2 * 2, x.shape[2] // 2 * 2
    a, b, c, d = (x[:, i:rows:2, j:columns:2] for i in (0, 1) for j in (0, 1))
    return ((d > c) + 2).where(c.maximum(d) > a.maximum(b), b > a).astype(UINT8)


def _pool(node: Node, x: Any, largest: bool) -> Any:
    return pooling.pool(x, node.shape, node.settings[0], node.settings[1], largest)


MAX_POOL = Op(
    "max_pool",
    _pool_rule,
    lambda dy, y, x, *window: dy.apply(UNPOOL, window, x, y),
    kernel=functools.partial(_pool, largest=True),
)
AVERAGE_POOL = Op(
    "average_pool",
    _pool_rule,
    lambda dy, y, x, *window: dy.apply(_SPREAD, (x.shape, *window)),
    kernel=functools.partial(_pool, largest=False),
)
UNPOOL: Op = Op(
    "unpool",
    lambda dy, x, y, size, stride: (x.shape, x.dtype),
    kernel=lambda node, dy, x, y: pooling.unpool(dy, x, y, node.shape, *node.settings),
    stored=False,
)
_SPREAD: Op = Op(
    "unpool",
    lambda dy, shape, size, stride: (shape, dy.dtype),
    kernel=lambda node, dy: pooling.unpool(dy, None, None, *node.settings),
    stored=False,
)
WINNERS = Op("winners", body=_winners, stored=False)
