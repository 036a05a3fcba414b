"""Finding a batch's zeros, so that matrix products can skip them. Most of MNIST is blank, as is half of a ReLU."""

import numpy as np

from inkgrad.kernels.products.matmul import Left
from inkgrad.kernels.products.tiles import SLIM_VECTORS, WORD
from inkgrad.kernels.runtime.blocks import LANES, load, nonzero_bits, rounded_product, store, zero_row, zeros
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel, tasks_for
from inkgrad.kernels.runtime.pointers import Bits, Floats, Ints, Pixels, given, item_size, prefetch, real, share
from inkgrad.kernels.runtime.views import View, reserve

_LARGEST_BACKGROUND = 4  # taking off more would cost the other numbers their digits
_VECTORS = WORD // LANES
_STRIDE = WORD + 16  # an odd number of cache lines, so that a column's do not evict each other


def worth_scanning(columns: int) -> bool:
    """Whether a product this wide gains more than the scan costs, when only half of A is zero."""
    return columns > (SLIM_VECTORS - 1) * LANES


def scan(
    x: View, rows: View | None, scale: View, offset: View, has_background: bool, both_ways: bool
) -> tuple[Left, Left]:
    """A = x[rows] * scale + offset for an (m, k) batch, and A.T, each with a map of where it is not blank.

    Blank means 0. With `has_background` it means the value of A's four corners if they agree, as they do in a
    batch of standardised images.
    """
    m, k, dtype = (rows or x).shape[0], x.shape[1], scale.dtype
    bands, words = -(-m // WORD), -(-k // WORD)
    # Stored WORD columns at a time. In whole rows, one thread's prefetching would keep taking the next thread's part.
    values, live = reserve((words, m, _STRIDE), dtype), reserve((words, bands * WORD), np.uint64)
    live_transposed = reserve((bands, words * WORD), np.uint64) if both_ways else None
    background, k_parts = reserve((), dtype) if has_background else None, min(words, tasks_for(2 * x.size, most=2))
    _scan(k_parts * bands, x, rows, scale, offset, values, live, live_transposed, background, m, k, k_parts)
    down, across = ((m, _STRIDE),), ((words, m * _STRIDE), (WORD, 1))
    return Left(values, (), down, across, live, background), Left(values, (), across, down, live_transposed, background)


@Kernel
def _scan(
    task: int,
    scratch: Floats,
    x: Pixels,
    rows: Ints,  # None for all
    scale: Floats,
    offset: Floats,
    values: Floats,
    live: Bits,
    live_transposed: Bits,
    background: Floats,
    m: int,
    k: int,
    k_parts: int,
) -> None:
    bands, words = (m + WORD - 1) // WORD, (k + WORD - 1) // WORD
    top, blank, blank_value = task % bands * WORD, zeros(values, 1, _VECTORS), real(values, 0)
    first, last = share(task // bands, k_parts, words, 1)
    for r in range(top, min(top + WORD, m) if given(rows) else 0):  # shuffled rows are far apart in memory
        for column in range(first * WORD, last * WORD, 64 // item_size(x)):
            prefetch(x + (rows[r] * k + column))
    if given(background):
        upper, lower = (rows[0] * k, rows[m - 1] * k) if given(rows) else (0, (m - 1) * k)
        for corner, at in enumerate((upper, upper + k - 1, lower, lower + k - 1)):
            store(scratch + corner, rounded_product(zero_row(blank) + x[at], scale[0]) + offset[0], 1)
        if scratch[0] == scratch[1] == scratch[2] == scratch[3] and abs(scratch[0]) <= _LARGEST_BACKGROUND:
            blank_value = scratch[0]
        if task == 0:
            background[0] = blank_value
    for word in range(first, last):  # one square of WORD x WORD numbers
        left, square = word * WORD, live + (word * bands * WORD + top)
        inside = ~np.uint64(0) >> np.uint64(max(0, left + WORD - k))
        for r in range(WORD):
            square[r] = 0
        for r in range(min(WORD, m - top)):
            row = (
                rounded_product(
                    load(blank, x + ((rows[top + r] if given(rows) else top + r) * k + left), k - left), scale[0]
                )
                + offset[0]
                - blank_value
            )
            store(values + (word * m + top + r) * _STRIDE, row, k - left)
            square[r] = nonzero_bits(row) & inside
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
