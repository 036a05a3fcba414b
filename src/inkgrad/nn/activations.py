"""Activations. A new one is an expression and a layer: fusing, its gradient, saving and ONNX all follow."""

import math
from typing import Any

from inkgrad.autograd.functions import composite
from inkgrad.autograd.tensor import Tensor, as_tensor, checked_axes
from inkgrad.errors import InkgradError
from inkgrad.nn.module import Module
from inkgrad.ops.node import float_type


def relu(x: Any) -> Tensor:
    """max(x, 0)"""
    return as_tensor(x).relu()


def leaky_relu(x: Any, negative_slope: float = 0.01) -> Tensor:
    """x where it is positive, and negative_slope * x elsewhere"""
    return _leak(x := as_tensor(x), x.operand(float(negative_slope)))


@composite
def _leak(x: Tensor, slope: Tensor) -> Tensor:
    return x.where(x > 0, x * slope)


@composite
def silu(x: Tensor) -> Tensor:
    """x * sigmoid(x)"""
    return x * x.sigmoid()


@composite
def gelu(x: Tensor, approximate: str = "none") -> Tensor:
    """x times the chance that a standard normal number is below x. "tanh" is GPT-2's approximation."""
    if approximate not in ("none", "tanh"):
        raise InkgradError(f'approximate must be "none" or "tanh", not {approximate!r}')
    x = x.astype(float_type(x.dtype))
    curve = (
        (x * math.sqrt(0.5)).erf() if approximate == "none" else (math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)).tanh()
    )
    return x * (0.5 + 0.5 * curve)


class ReLU(Module):
    """max(x, 0)"""

    def forward(self, x: Tensor) -> Tensor:
        return x.relu()


class Tanh(Module):
    """Squashes each number into -1 to 1."""

    def forward(self, x: Tensor) -> Tensor:
        return x.tanh()


class Sigmoid(Module):
    """1 / (1 + exp(-x)), which squashes each number into 0 to 1."""

    def forward(self, x: Tensor) -> Tensor:
        return x.sigmoid()


class SiLU(Module):
    """See `silu`."""

    def forward(self, x: Tensor) -> Tensor:
        return silu(x)


class LeakyReLU(Module):
    """See `leaky_relu`."""

    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = float(negative_slope)

    def forward(self, x: Tensor) -> Tensor:
        return leaky_relu(x, self.negative_slope)

    def settings(self) -> dict[str, Any]:
        return {"negative_slope": self.negative_slope}


class GELU(Module):
    """See `gelu`."""

    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, x: Tensor) -> Tensor:
        return gelu(x, self.approximate)

    def settings(self) -> dict[str, Any]:
        return {"approximate": self.approximate}


class Softmax(Module):
    """exp(x), scaled to sum to 1 along the axis."""

    def __init__(self, axis: int = -1, **habits: Any) -> None:
        self.axis = checked_axes(axis, habits)

    def forward(self, x: Tensor) -> Tensor:
        return x.softmax(self.axis)

    def settings(self) -> dict[str, Any]:
        return {"axis": self.axis}


class LogSoftmax(Softmax):
    """log(softmax(x)), as `nll_loss` takes."""

    def forward(self, x: Tensor) -> Tensor:
        return x.log_softmax(self.axis)
