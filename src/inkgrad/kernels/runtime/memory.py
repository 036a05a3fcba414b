"""The buffers that kernels write into."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

_ALIGNMENT = 64  # a cache line: a vector that straddles two costs double
_HEADER = object.__basicsize__
_word_at = ctypes.c_size_t.from_address

# Tests set this, so that a kernel that reads what it never wrote gives NaN.
poison = False


def address(array: Array) -> int:
    """`array.ctypes.data` at a fifth of the cost. NumPy's ABI keeps it just after the object's header."""
    return _word_at(id(array) + _HEADER).value


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An aligned array. One vector beyond its end may be read safely."""
    dtype = np.dtype(dtype)
    raw = np.empty(math.prod(shape) * dtype.itemsize + 3 * _ALIGNMENT, np.uint8)
    if poison:
        raw.fill(0xFF)
    return np.ndarray(shape, dtype, raw, -address(raw) % _ALIGNMENT)


def aligned(values: Array, dtype: DTypeLike = np.float32) -> Array:
    """An aligned copy."""
    copy = empty(values.shape, dtype)
    copy[...] = values
    return copy
