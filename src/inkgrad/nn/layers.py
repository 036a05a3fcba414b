"""The plain layers: reshaping, scaling, Linear and Dropout."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.tensor import Tensor, checked_axes, sizes
from inkgrad.errors import InkgradError
from inkgrad.nn.module import Module
from inkgrad.nn.weights import Init, Rng, check_channels, initial
from inkgrad.ops.elementwise import AFFINE
from inkgrad.ops.movement import FLATTEN
from inkgrad.ops.node import axis_of, float_type
from inkgrad.ops.products import LINEAR


class Identity(Module):
    """Its input, as a stand-in for a layer."""

    def forward(self, x: Tensor) -> Tensor:
        return x


class Flatten(Module):
    """Merges the axes from `start` to `end`. At first that is (n, ...) -> (n, everything else)."""

    axes = 1, -1

    def __init__(self, start: int = 1, end: int = -1, **habits: Any) -> None:
        self.axes = checked_axes((start, end), habits)

    def forward(self, x: Tensor) -> Tensor:
        return x.apply(FLATTEN, self.axes)

    def settings(self) -> dict[str, Any]:
        return {} if self.axes == (1, -1) else {"start": self.axes[0], "end": self.axes[1]}


class Unflatten(Module):
    """Splits one axis into several, of this shape."""

    def __init__(self, axis: int, shape: Sequence[int]) -> None:
        self.axis, self.shape = axis, sizes(shape)

    def forward(self, x: Tensor) -> Tensor:
        axis = axis_of(x.shape, self.axis)
        return x.reshape(*x.shape[:axis], *self.shape, *x.shape[axis + 1 :])

    def settings(self) -> dict[str, Any]:
        return {"axis": self.axis, "shape": self.shape}


class Normalize(Module):
    """(x - mean) / std. As a network's first layer, it lets the saved model take raw pixels or a raw table.

    Each is one number, or one for each channel or column (the last axis).
    """

    def __init__(self, mean: Any = 0.0, std: Any = 255.0) -> None:
        means, stds = (Tensor(given, dtype=float).numbers().ravel() for given in (mean, std))
        fit = means.size == stds.size > 0 or (1 in (means.size, stds.size) and means.size and stds.size)
        if not (fit and np.isfinite(means).all() and np.isfinite(stds).all() and stds.min() > 0):
            raise InkgradError(
                f"Normalize needs a finite mean and a positive std, as many of each, not {mean} and {std}"
            )
        both = np.broadcast_arrays(means, stds)
        self.mean: Any
        self.std: Any
        self.mean, self.std = (part.item() if part.size == 1 else Tensor(part.astype(np.float32)) for part in both)

    @classmethod
    def of(cls, x: Any) -> Self:
        """The one that standardises these samples: each column of a table, or each channel of images."""
        x = np.asarray(x)
        columns = x.reshape(-1, 1 if x.ndim == 3 else x.shape[-1])  # three axes are grey images
        spread = columns.std(0, dtype=float)
        return cls(columns.mean(0, dtype=float), np.where(np.ptp(columns, axis=0) > 0, spread, 1))

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(self.mean, Tensor):
            check_channels(x, len(self.mean))
            return (x - self.mean) / self.std
        dtype = float_type(x.dtype)
        return x.apply(AFFINE, (), x.number(1 / self.std, dtype), x.number(-self.mean / self.std, dtype))

    def settings(self) -> dict[str, Any]:
        return {"mean": np.asarray(self.mean).tolist(), "std": np.asarray(self.std).tolist()}


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return x @ weight if bias is None else x.apply(LINEAR, (), weight, bias)


class Linear(Module):
    """x @ weight + bias, with weight of shape (in_features, out_features).

    `init` is "uniform" (weights and biases in ±1/sqrt(in_features)), "normal" (weights with that deviation,
    zero biases) or "zeros".
    """

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, *, init: Init = "uniform", rng: Rng = None
    ) -> None:
        self.weight, self.bias = initial((in_features, out_features), bias, init, rng)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)

    def settings(self) -> dict[str, Any]:
        inputs, outputs = self.weight.shape
        return {"in_features": inputs, "out_features": outputs, "bias": self.bias is not None}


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
