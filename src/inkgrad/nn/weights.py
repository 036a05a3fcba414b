"""What layers with weights share: checking sizes, and drawing initial values."""

import math
from typing import Literal

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.nn import allowance
from inkgrad.nn.module import Parameter

MAX_WEIGHTS = 1 << 28  # in one layer: a gigabyte
Init = Literal["uniform", "normal", "zeros"]
Rng = np.random.Generator | int | None


def initial(
    shape: tuple[int, ...], bias: bool, init: Init, rng: Rng, *, fan_in: int | None = None, outputs: int | None = None
) -> tuple[Tensor, Tensor | None]:
    """A weight and its bias. Unless told otherwise, the weight's last axis is the outputs and the rest feed each."""
    check_sizes(shape)
    spread, random = (fan_in or math.prod(shape[:-1])) ** -0.5, randomness.generator(rng)
    outputs = outputs or shape[-1]
    if init == "uniform":
        weights, biases = random.uniform(-spread, spread, shape), random.uniform(-spread, spread, outputs)
    elif init == "normal":
        weights, biases = random.normal(0, spread, shape), np.zeros(outputs)
    elif init == "zeros":
        weights, biases = np.zeros(shape, np.float32), np.zeros(outputs)
    else:
        raise InkgradError(f'init must be "uniform", "normal" or "zeros", not {init!r}')
    return Parameter(weights), Parameter(biases) if bias else None


def check_sizes(shape: tuple[int, ...], most: int = MAX_WEIGHTS) -> tuple[int, ...]:
    if not shape or not all(isinstance(size, int | np.integer) and size > 0 for size in shape):
        raise ShapeError(f"a layer's sizes must be positive whole numbers, not {shape}")
    if math.prod(map(int, shape)) > most:
        raise ShapeError(f"a layer of shape {shape} is past the limit of {most:,} weights")
    allowance.charge(math.prod(map(int, shape)))
    return tuple(map(int, shape))


def check_channels(x: Tensor, channels: int) -> None:
    """That x is (n, ..., channels). If it is in PyTorch's order, the error says what to write."""
    if x.ndim < 2 or x.shape[-1] != channels:
        order = ", ".join(map(str, (0, *range(2, x.ndim), 1)))
        advice = f"; channels go last, so write x.permute({order})" if x.ndim > 2 and x.shape[1] == channels else ""
        raise ShapeError(f"expected {channels} channels on the last axis, not shape {x.shape}{advice}")
