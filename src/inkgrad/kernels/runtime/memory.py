"""The buffers that kernels write into."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

_ALIGNMENT = 64  # a cache line: a vector that straddles two costs double
_BYTE = np.dtype(np.uint8)
_HEADER = object.__basicsize__
_word_at, _word_of = ctypes.c_size_t.from_address, (ctypes.c_char * 8).from_address

# Tests set this, so that a kernel that reads what it never wrote gives NaN.
poison = False


def address(array: Array) -> int:
    """`array.ctypes.data` at a fifth of the cost. NumPy's ABI keeps it just after the object's header."""
    return _word_at(id(array) + _HEADER).value


def addresses(*arrays: Array) -> bytes:
    """Of several, as a table of 64-bit words."""
    return b"".join([_word_of(id(array) + _HEADER).raw for array in arrays])


def empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An aligned array. One vector beyond its end may be read safely."""
    dtype = np.dtype(dtype)
    raw = np.empty(math.prod(shape) * dtype.itemsize + 3 * _ALIGNMENT, _BYTE)
    if poison:
        raw.fill(0xFF)
    return np.ndarray(shape, dtype, raw, -address(raw) % _ALIGNMENT)


def aligned(values: Array, dtype: DTypeLike = np.float32) -> Array:
    """An aligned copy."""
    copy = empty(values.shape, dtype)
    copy[...] = values
    return copy
