"""Convolution, pooling and upsampling, on (n, height, width, channels) images."""

from typing import Any

import numpy as np

from inkgrad.autograd.functions import composite, concatenate, stack
from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.pooling import Pair
from inkgrad.ops.convolution import CONVOLUTION, TRANSPOSED_CONVOLUTION
from inkgrad.ops.node import float_type
from inkgrad.ops.pooling import AVERAGE_POOL, MAX_POOL

Size = int | Pair


def conv2d(
    x: Any, weight: Any, bias: Any = None, stride: Size = 1, padding: Size = 0, dilation: Size = 1, groups: int = 1
) -> Tensor:
    """Slide a (height, width, inputs / groups, outputs) weight over the images, padded with zeros."""
    geometry = pair(stride, "stride"), pair(padding, "padding", least=0), pair(dilation, "dilation"), groups
    return images(x).apply(CONVOLUTION, geometry, as_tensor(weight), *([] if bias is None else [as_tensor(bias)]))


def conv_transpose2d(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Size = 1,
    padding: Size = 0,
    output_padding: Size = 0,
    groups: int = 1,
    dilation: Size = 1,
) -> Tensor:
    """Each pixel adds its multiple of a (height, width, outputs / groups, inputs) weight to a larger image."""
    geometry = pair(stride, "stride"), pair(padding, "padding", least=0), pair(dilation, "dilation"), groups
    y = images(x).apply(
        TRANSPOSED_CONVOLUTION, (pair(output_padding, "output_padding", least=0), *geometry), as_tensor(weight)
    )
    return y if bias is None else y + bias


def max_pool2d(x: Any, size: Size, stride: Size | None = None) -> Tensor:
    """The largest value in each window. Rows and columns that do not fill a window are left out."""
    return _floats(images(x)).apply(MAX_POOL, (pair(size, "size"), pair(size if stride is None else stride, "stride")))


def avg_pool2d(x: Any, size: Size, stride: Size | None = None) -> Tensor:
    """The mean of each window."""
    return _floats(images(x)).apply(
        AVERAGE_POOL, (pair(size, "size"), pair(size if stride is None else stride, "stride"))
    )


@composite
def upsample(x: Tensor, factor: Size) -> Tensor:
    """Each pixel repeated down and across."""
    (n, height, width, channels), (down, across) = images(x).shape, pair(factor, "scale_factor")
    repeated = x.reshape(n, height, 1, width, 1, channels).broadcast_to(n, height, down, width, across, channels)
    return repeated.reshape(n, height * down, width * across, channels)


@composite
def upsample_bilinear(x: Tensor, factor: Size) -> Tensor:
    """Each new pixel lies on a straight line between the centres of the nearest old ones. The edges repeat."""
    x = _floats(images(x))
    for axis, count in enumerate(pair(factor, "scale_factor"), 1):
        lines = x.swapaxes(0, axis)
        earlier, later = (
            concatenate(ends).swapaxes(0, axis) for ends in ([lines[:1], lines[:-1]], [lines[1:], lines[-1:]])
        )
        offsets = [(phase + 0.5) / count - 0.5 for phase in range(count)]
        phases = [x + abs(offset) * ((earlier if offset < 0 else later) - x) for offset in offsets]
        x = stack(phases, axis + 1).flatten(axis, axis + 1)
    return x


def images(x: Any) -> Tensor:
    """(n, height, width, channels). Grey images may come without the last axis."""
    if (rank := (x := as_tensor(x)).ndim) not in (3, 4):
        raise ShapeError(f"expected images as (n, height, width) or (n, height, width, channels), not {x.shape}")
    return x if rank == 4 else x[..., None]


def pair(value: Any, name: str, least: int = 1) -> Pair:
    """(height, width), from one whole number or two."""
    both = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(both) != 2 or not all(isinstance(size, int | np.integer) and least <= size <= 4096 for size in both):
        raise InkgradError(f"{name} must be a whole number from {least} to 4096, or a pair of them; got {value!r}")
    return int(both[0]), int(both[1])


def _floats(x: Tensor) -> Tensor:
    return x if x.dtype.kind == "f" else x.astype(float_type(x.dtype))
