"""Finding a batch's zeros, so that matrix products can skip them. Most of MNIST is blank, as is half of a ReLU."""

import numpy as np
from numpy.typing import DTypeLike

from inkgrad.kernels.blocks import LANES, load, nonzero_bits, store, zeros
from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.matmul import Matrix, grid
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Bits, Floats, Pixels, given, share
from inkgrad.kernels.tiles import SLIM_VECTORS, WORD

_VECTORS = WORD // LANES
_STRIDE = WORD + 16  # an odd number of cache lines, so that a column's do not evict each other


def worth_scanning(columns: int) -> bool:
    """Whether a product this wide gains more than the scan costs, when only half of A is zero."""
    return columns > (SLIM_VECTORS - 1) * LANES


def scan(x: Array, dtype: DTypeLike, scale: float = 1.0, offset: float = 0.0, both_ways: bool = True) -> Matrix:
    """Return `x * scale + offset` for an (m, k) batch, with a map of where x is not zero, and one for x.T."""
    m, k = x.shape
    bands, words = -(-m // WORD), -(-k // WORD)
    # Stored WORD columns at a time. In whole rows, one thread's prefetching would keep taking the next thread's part.
    values, live = empty((words, m, _STRIDE), dtype), empty((words, bands * WORD), np.uint64)
    live_transposed = empty((bands, words * WORD), np.uint64) if both_ways else None
    k_parts = min(words, tasks_for(2 * x.size, most=2))
    _scan(k_parts * bands, x, values, live, live_transposed, m, k, k_parts)
    columns = grid((words, m * _STRIDE), (WORD, 1))._replace(count=k)
    return Matrix(values, grid((m, _STRIDE)), columns, scale, offset, live, live_transposed)


@Kernel
def _scan(
    task: int,
    scratch: Floats,
    x: Pixels,
    values: Floats,
    live: Bits,
    live_transposed: Bits,
    m: int,
    k: int,
    k_parts: int,
) -> None:
    bands, words = (m + WORD - 1) // WORD, (k + WORD - 1) // WORD
    top, blank = task % bands * WORD, zeros(values, 1, _VECTORS)
    for word in range(*share(task // bands, k_parts, words, 1)):  # one square of WORD x WORD numbers
        left, square = word * WORD, live + (word * bands * WORD + top)
        for r in range(WORD):
            square[r] = 0
        for r in range(min(WORD, m - top)):
            row = load(blank, x + ((top + r) * k + left), k - left)
            store(values + (word * m + top + r) * _STRIDE, row, k - left)
            square[r] = nonzero_bits(row)
        if given(live_transposed):
            _transpose_bits(square, live_transposed + (top * words + left))


@helper
def _transpose_bits(square: Bits, out: Bits) -> None:
    """Swap the two off-diagonal quarters of a 64 x 64 square, then those of each quarter, and so on."""
    for r in range(WORD):
        out[r] = square[r]
    size, mask = WORD // 2, np.uint64(0xFFFFFFFF)
    for _ in range(6):
        for pair in range(WORD // 2):
            r = pair + (pair & -size)
            differ = (out[r] >> np.uint64(size) ^ out[r + size]) & mask
            out[r] ^= differ << np.uint64(size)
            out[r + size] ^= differ
        size //= 2
        mask ^= mask << np.uint64(size)
