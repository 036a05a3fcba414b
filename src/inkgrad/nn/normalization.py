"""Layers that standardise: each channel over a batch (BatchNorm), or each sample by itself (the others)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from inkgrad.autograd import normalization
from inkgrad.autograd.normalization import standardise_each
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import aligned
from inkgrad.nn.module import Module, Parameter
from inkgrad.nn.weights import check_channels, check_sizes


class BatchNorm(Module):
    """Standardises each channel (the last axis): by the batch in training, and by running averages otherwise."""

    def __init__(self, channels: int, momentum: float = 0.1, eps: float = 1e-5) -> None:
        check_sizes((channels,), most=1 << 20)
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


class LayerNorm(Module):
    """(x - mean) / sqrt(variance + eps) * weight + bias, over the last axes, which have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        self.shape = check_sizes(tuple(np.atleast_1d(normalized_shape).tolist()))
        self.eps = _positive(eps)
        self.weight = Parameter(np.ones(self.shape)) if elementwise_affine else None
        self.bias = Parameter(np.zeros(self.shape)) if elementwise_affine and bias else None

    def forward(self, x: Tensor) -> Tensor:
        return _affine(standardise_each(x, _last_axes(x, self.shape), self.eps, True), self.weight, self.bias)

    def settings(self) -> dict[str, Any]:
        affine = {"elementwise_affine": self.weight is not None, "bias": self.bias is not None}
        return {"normalized_shape": self.shape, "eps": self.eps, **affine}


class RMSNorm(Module):
    """x / sqrt(mean(x**2) + eps) * weight, over the last axes. `eps` is float32's resolution unless given."""

    def __init__(
        self, normalized_shape: int | Sequence[int], eps: float | None = None, elementwise_affine: bool = True
    ) -> None:
        self.shape = check_sizes(tuple(np.atleast_1d(normalized_shape).tolist()))
        self.eps = _positive(float(np.finfo(np.float32).eps) if eps is None else eps)
        self.weight = Parameter(np.ones(self.shape)) if elementwise_affine else None

    def forward(self, x: Tensor) -> Tensor:
        return _affine(standardise_each(x, _last_axes(x, self.shape), self.eps, False), self.weight, None)

    def settings(self) -> dict[str, Any]:
        return {"normalized_shape": self.shape, "eps": self.eps, "elementwise_affine": self.weight is not None}


class GroupNorm(Module):
    """Standardises each group of neighbouring channels (the last axis) over all of one sample's positions."""

    def __init__(self, num_groups: int, num_channels: int, eps: float = 1e-5, affine: bool = True) -> None:
        self.groups, self.channels = check_sizes((num_groups, num_channels))
        if num_channels % num_groups:
            raise ShapeError(f"{num_channels} channels do not divide into {num_groups} groups")
        self.eps = _positive(eps)
        self.weight = Parameter(np.ones(num_channels)) if affine else None
        self.bias = Parameter(np.zeros(num_channels)) if affine else None

    def forward(self, x: Tensor) -> Tensor:
        check_channels(x, self.channels)
        grouped = x.reshape(-1, math.prod(x.shape[1:-1]), self.groups, self.channels // self.groups)
        standard = standardise_each(grouped, (1, 3), self.eps, True)
        return _affine(standard.reshape(-1, *x.shape[1:]), self.weight, self.bias)

    def settings(self) -> dict[str, Any]:
        sizes = {"num_groups": self.groups, "num_channels": self.channels}
        return {**sizes, "eps": self.eps, "affine": self.weight is not None}


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _last_axes(x: Tensor, shape: tuple[int, ...]) -> tuple[int, ...]:
    if x.shape[-len(shape) :] != shape:
        raise ShapeError(f"expected an input whose shape ends in {shape}, not {x.shape}")
    return tuple(range(-len(shape), 0))


def _positive(eps: float) -> float:
    if not 0 < eps < math.inf:
        raise InkgradError(f"eps must be positive and finite, not {eps}")
    return float(eps)
