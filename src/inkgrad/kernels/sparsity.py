"""Finding the blank parts of a batch, so that matrix products can skip them. Most of MNIST is blank."""

import numpy as np
from numpy.typing import DTypeLike

from inkgrad.kernels.blocks import LANES, load, nonzero_bits, store, zeros
from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.matmul import Matrix, grid
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Bits, Floats, Pixels, as_ints, share
from inkgrad.kernels.tiles import GROUP, WORD

_VECTORS = WORD // LANES


def scan(x: Array, dtype: DTypeLike, scale: float, offset: float) -> Matrix:
    """Return `x * scale + offset` for an (m, k) batch, with a map of where x is not zero."""
    m, k = x.shape
    stride = -(-k // LANES) * LANES
    values = empty((m, stride), dtype)
    live = empty((-(-k // WORD), -(-m // 8) * 2), np.uint64)
    live_transposed = empty((-(-m // WORD), -(-k // 8) * 2), np.uint64)
    tasks = tasks_for(x.size, most=2)
    _scan(tasks * len(live_transposed), x, values, live, live_transposed, m, k, stride, tasks)
    return Matrix(values, grid((m, stride)), grid((k, 1)), scale, offset, live, live_transposed)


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
    stride: int,
    k_parts: int,
) -> None:
    bands, row_groups, column_groups = (m + WORD - 1) // WORD, (m + 7) // 8 * 2, (k + 7) // 8 * 2
    band = task % bands
    start, stop = share(task // bands, k_parts, k, WORD)
    top, blank, nonzero = band * WORD, zeros(values, 1, _VECTORS), as_ints(scratch)
    for left in range(start, stop, WORD):  # one square of WORD x WORD numbers
        for r in range(WORD):
            nonzero[r] = 0
            if top + r < m:
                row = load(blank, x + ((top + r) * k + left), k - left)
                store(values + ((top + r) * stride + left), row, k - left)
                nonzero[r] = nonzero_bits(row)
        for group in range(min(WORD // GROUP, row_groups - top // GROUP)):
            four = nonzero + group * GROUP
            live[left // WORD * row_groups + top // GROUP + group] = four[0] | four[1] | four[2] | four[3]
        for group in range(min(WORD // GROUP, column_groups - left // GROUP)):
            these, bits = 0b1111 << (group * GROUP), 0
            for r in range(WORD):
                bits |= (1 << r) if nonzero[r] & these else 0
            live_transposed[band * column_groups + left // GROUP + group] = bits
