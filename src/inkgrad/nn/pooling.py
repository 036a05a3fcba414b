"""Layers that make (n, height, width, channels) images smaller, by the largest or the mean of each window."""

import math
from collections.abc import Callable
from typing import Any

from inkgrad.autograd.convolution import Size, avg_pool2d, images, max_pool2d, pair
from inkgrad.autograd.functions import stack
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError
from inkgrad.nn.module import Module
from inkgrad.ops.node import float_type


class _Pool(Module):
    def __init__(
        self,
        size: Size | None = None,
        stride: Size | None = None,
        padding: Size = 0,
        *,
        kernel_size: Size | None = None,
    ) -> None:
        """`kernel_size` is PyTorch's name for `size`."""
        self.size = pair(kernel_size if size is None else size, "size")
        self.stride = self.size if stride is None else pair(stride, "stride")
        self.padding = pair(padding, "padding", least=0)
        if any(2 * margin > side for margin, side in zip(self.padding, self.size, strict=True)):
            raise InkgradError(f"a padding of {padding} is more than half of a window of {self.size}")

    def _padded(self, x: Tensor, value: float) -> Tensor:
        if not any(self.padding):
            return x
        margins = [(0, 0), *((margin, margin) for margin in self.padding), (0, 0)]
        return images(x).astype(float_type(x.dtype)).pad(margins, value)

    def settings(self) -> dict[str, Any]:
        return {"size": self.size, "stride": self.stride, **({"padding": self.padding} if any(self.padding) else {})}


class MaxPool2d(_Pool):
    """The largest value in each window. The stride is the window's size unless given. Padding never wins."""

    def forward(self, x: Tensor) -> Tensor:
        return max_pool2d(self._padded(x, -math.inf), self.size, self.stride)


class AvgPool2d(_Pool):
    """The mean of each window. The stride is the window's size unless given. Padding counts as zeros."""

    def forward(self, x: Tensor) -> Tensor:
        return avg_pool2d(self._padded(x, 0), self.size, self.stride)


class _AdaptivePool(Module):
    def __init__(self, output_size: Size = 1) -> None:
        self.output_size = pair(output_size, "output_size")

    def _pool(self, x: Tensor, reduce: Callable[..., Tensor]) -> Tensor:
        x = images(x)
        if self.output_size == (1, 1):
            return reduce(x, (1, 2), keepdims=True)
        for axis, count in enumerate(self.output_size, 1):
            side, before = x.shape[axis], (slice(None),) * axis
            windows = [slice(i * side // count, -(-(i + 1) * side // count)) for i in range(count)]
            x = stack([reduce(x[(*before, window)], axis) for window in windows], axis)
        return x

    def settings(self) -> dict[str, Any]:
        return {"output_size": self.output_size}


class AdaptiveAvgPool2d(_AdaptivePool):
    """Means over whatever windows give `output_size`. With 1 it is global pooling, to (n, 1, 1, channels)."""

    def forward(self, x: Tensor) -> Tensor:
        return self._pool(x, Tensor.mean)


class AdaptiveMaxPool2d(_AdaptivePool):
    """As AdaptiveAvgPool2d, with the largest value in each window."""

    def forward(self, x: Tensor) -> Tensor:
        return self._pool(x, Tensor.max)
