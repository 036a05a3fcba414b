"""Getting tensors into the form that kernels take. Kernels check nothing, so nothing else may reach them."""

from typing import Any

import numpy as np

from inkgrad.autograd.tape import ONES
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.memory import Array

FLOAT32 = np.dtype(np.float32)


def float_type(tensor: Tensor) -> np.dtype[Any]:
    return tensor.dtype if tensor.dtype in ONES else FLOAT32


def floats(tensor: Tensor, dtype: np.dtype[Any]) -> Array:
    """Contiguous numbers of this type. In a recorded step they already are, so nothing is copied."""
    if not tensor.size:
        raise ShapeError(f"got an empty tensor, of shape {tensor.shape}")
    return np.asarray(tensor.data, dtype, order="C")


def pixels(tensor: Tensor, dtype: np.dtype[Any]) -> Array:
    """As `floats`, but uint8 stays uint8."""
    return floats(tensor, tensor.dtype if tensor.dtype == np.uint8 else dtype)


def per_channel(tensor: Tensor, count: int, dtype: np.dtype[Any], name: str) -> Array:
    if tensor.shape != (count,):
        raise ShapeError(f"the {name} must have shape ({count},), not {tensor.shape}")
    return floats(tensor, dtype)


def images(x: Tensor) -> Tensor:
    """(n, height, width, channels). Grey images may come without the last axis."""
    if x.ndim not in (3, 4):
        raise ShapeError(f"expected images as (n, height, width) or (n, height, width, channels), not {x.shape}")
    return x if x.ndim == 4 else x.reshape(*x.shape, 1)


def pair(value: Any, name: str, least: int = 1) -> tuple[int, int]:
    """(height, width), from one whole number or two."""
    both = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(both) != 2 or not all(isinstance(size, int | np.integer) and least <= size <= 4096 for size in both):
        raise InkgradError(f"{name} must be a whole number from {least} to 4096, or a pair of them; got {value!r}")
    return int(both[0]), int(both[1])
