"""The built-in layers: their parameters, shapes and initial values. The arithmetic is in `autograd`."""

import math
from typing import Any, Literal

import numpy as np

from inkgrad.autograd import convolution, normalization, randomness
from inkgrad.autograd.convolution import pair
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import aligned
from inkgrad.nn.module import Module, Parameter
from inkgrad.ops.elementwise import AFFINE
from inkgrad.ops.movement import FLATTEN
from inkgrad.ops.node import float_type
from inkgrad.ops.products import LINEAR

MAX_WEIGHTS = 1 << 28  # in one layer: a gigabyte
Size = int | tuple[int, int]
Init = Literal["uniform", "normal", "zeros"]
Rng = np.random.Generator | int | None


class Flatten(Module):
    """(n, ...) -> (n, everything else)"""

    def forward(self, x: Tensor) -> Tensor:
        return x.apply(FLATTEN, (1, -1))


class Normalize(Module):
    """(x - mean) / std. As a network's first layer, it lets the saved model take raw pixels."""

    def __init__(self, mean: float = 0.0, std: float = 255.0) -> None:
        self.mean, self.std = float(mean), float(std)
        if not (math.isfinite(self.mean) and 0 < self.std < math.inf):
            raise InkgradError(f"Normalize needs a finite mean and a positive std, not {mean} and {std}")

    def forward(self, x: Tensor) -> Tensor:
        dtype = float_type(x.dtype)
        return x.apply(AFFINE, (), x.number(1 / self.std, dtype), x.number(-self.mean / self.std, dtype))

    def settings(self) -> dict[str, Any]:
        return {"mean": self.mean, "std": self.std}


class Linear(Module):
    """x @ weight + bias, with weight of shape (in_features, out_features).

    `init` is "uniform" (weights and biases in ±1/sqrt(in_features)), "normal" (weights with that deviation,
    zero biases) or "zeros".
    """

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, *, init: Init = "uniform", rng: Rng = None
    ) -> None:
        self.weight, self.bias = _initial((in_features, out_features), bias, init, rng)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight if self.bias is None else x.apply(LINEAR, (), self.weight, self.bias)

    def settings(self) -> dict[str, Any]:
        inputs, outputs = self.weight.shape
        return {"in_features": inputs, "out_features": outputs, "bias": self.bias is not None}


class Conv2d(Module):
    """(n, height, width, in_channels) -> (n, new height, new width, out_channels). Grey images may be (n, h, w).

    Sizes are one number or (height, width). The weight is (kernel height, kernel width, in, out).
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        bias: bool = True,
        *,
        init: Init = "uniform",
        rng: Rng = None,
    ) -> None:
        self.stride, self.padding = pair(stride, "stride"), pair(padding, "padding", least=0)
        shape = *pair(kernel_size, "kernel_size"), in_channels, out_channels
        self.weight, self.bias = _initial(shape, bias, init, rng)

    def forward(self, x: Tensor) -> Tensor:
        return convolution.conv2d(x, self.weight, self.bias, self.stride, self.padding)

    def settings(self) -> dict[str, Any]:
        return {
            "in_channels": self.weight.shape[2],
            "out_channels": self.weight.shape[3],
            "kernel_size": self.weight.shape[:2],
            "stride": self.stride,
            "padding": self.padding,
            "bias": self.bias is not None,
        }


class _Pool(Module):
    def __init__(self, size: Size, stride: Size | None = None) -> None:
        self.size, self.stride = pair(size, "size"), pair(size if stride is None else stride, "stride")

    def settings(self) -> dict[str, Any]:
        return {"size": self.size, "stride": self.stride}


class MaxPool2d(_Pool):
    """The largest value in each window. The stride is the window's size unless given."""

    def forward(self, x: Tensor) -> Tensor:
        return convolution.max_pool2d(x, self.size, self.stride)


class AvgPool2d(_Pool):
    """The mean of each window. The stride is the window's size unless given."""

    def forward(self, x: Tensor) -> Tensor:
        return convolution.avg_pool2d(x, self.size, self.stride)


class BatchNorm(Module):
    """Standardises each channel (the last axis): by the batch in training, and by running averages otherwise."""

    def __init__(self, channels: int, momentum: float = 0.1, eps: float = 1e-5) -> None:
        _check_sizes((channels,), most=1 << 20)
        if not (0 <= momentum <= 1 and 0 < eps < math.inf):
            raise InkgradError(f"BatchNorm needs a momentum from 0 to 1 and a positive eps, not {momentum} and {eps}")
        self.momentum, self.eps = float(momentum), float(eps)
        self.weight, self.bias = Parameter(np.ones(channels)), Parameter(np.zeros(channels))
        self.running_mean = Tensor(aligned(np.zeros(channels)))
        self.running_variance = Tensor(aligned(np.ones(channels)))

    def forward(self, x: Tensor) -> Tensor:
        return normalization.batch_norm(x, *self.tensors(), self.momentum, self.eps)

    def tensors(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.weight, self.bias, self.running_mean, self.running_variance

    def settings(self) -> dict[str, Any]:
        return {"channels": self.weight.size, "momentum": self.momentum, "eps": self.eps}


class Upsample(Module):
    """Repeats each pixel `scale_factor` times down and across."""

    def __init__(self, scale_factor: Size = 2) -> None:
        self.scale_factor = pair(scale_factor, "scale_factor")

    def forward(self, x: Tensor) -> Tensor:
        return convolution.upsample(x, self.scale_factor)

    def settings(self) -> dict[str, Any]:
        return {"scale_factor": self.scale_factor}


class Dropout(Module):
    """In a training step, zeroes a share `p` of its inputs and scales the rest by 1 / (1 - p)."""

    def __init__(self, p: float = 0.5) -> None:
        if not 0 <= p < 1:
            raise InkgradError(f"Dropout's p must be at least 0 and below 1, not {p}")
        self.p = float(p)

    def forward(self, x: Tensor) -> Tensor:
        return randomness.dropout(x, self.p)

    def settings(self) -> dict[str, Any]:
        return {"p": self.p}


def _initial(shape: tuple[int, ...], bias: bool, init: Init, rng: Rng) -> tuple[Tensor, Tensor | None]:
    _check_sizes(shape, most=MAX_WEIGHTS)
    spread, random = math.prod(shape[:-1]) ** -0.5, randomness.generator(rng)
    if init == "uniform":
        weights, biases = random.uniform(-spread, spread, shape), random.uniform(-spread, spread, shape[-1])
    elif init == "normal":
        weights, biases = random.normal(0, spread, shape), np.zeros(shape[-1])
    elif init == "zeros":
        weights, biases = np.zeros(shape, np.float32), np.zeros(shape[-1])
    else:
        raise InkgradError(f'init must be "uniform", "normal" or "zeros", not {init!r}')
    return Parameter(weights), Parameter(biases) if bias else None


def _check_sizes(shape: tuple[int, ...], most: int) -> None:
    if not all(isinstance(size, int | np.integer) and size > 0 for size in shape):
        raise ShapeError(f"a layer's sizes must be positive whole numbers, not {shape}")
    if math.prod(map(int, shape)) > most:
        raise ShapeError(f"a layer of shape {shape} is past the limit of {most:,} weights")
