"""The matrix product's kernels. Linear layers and convolutions, forward and backward, all end up here.

    out = finish(A @ B),  where A[m, k] = a[rows[m] + columns[k]] * scale + offset

The two offset tables let A be a matrix, its transpose, or the patches of a batch of images, with no copy.
A tile of the result stays in registers while k runs over a panel of B that fits in the nearest cache.
"""

from typing import Any

import numpy as np

from inkgrad.kernels.blocks import (
    ALL,
    LANES,
    REGISTERS,
    add_outer,
    alternate_rows,
    load,
    load_rows,
    shape,
    store,
    store_rows,
    where_greater,
    zero_row,
    zeros,
)
from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel
from inkgrad.kernels.pointers import Bits, Bytes, Floats, Ints, count_bits, given, lowest_bit, share

WORD = 64  # steps of k that one word of `live` covers
MAX_ROWS = 1024  # in a task, so that its running sums fit in scratch
_PANEL = 8192  # numbers
# The widest tile, in vectors, and the height of the two-vector tile: as large as the registers allow.
MAX_VECTORS = 4 if REGISTERS == 32 else 3
_TALL = 8 if REGISTERS == 32 else 4
# Where A has zeros, a tile of one row skips them all. It needs this many vectors to keep the multipliers busy.
SLIM_VECTORS = 8


@Kernel
def multiply(
    task: int,
    scratch: Floats,
    a: Floats,
    rows: Ints,  # (m,), padded to a multiple of 8
    columns: Ints,  # (k,)
    live: Bits,  # None, or (k / WORD, m padded to WORDs): a bit for each number of A, set unless it is 0
    scale: Floats,
    offset: Floats,
    b: Floats,  # (k, n)
    gain: Floats,  # None, or (n,): multiplies each column
    bias: Floats,  # None, or (n,)
    relu: int,
    winners: Bytes,  # None, or (m / 4, n): keep the largest of each four rows, and note which it was
    step: Floats,  # None, or a number: out += step * result, and not out = result
    out: Floats,  # (k_parts, m, n)
    totals: Floats,  # None, or (k_parts, n): receives B's column sums, as `out` receives the product
    apart: Ints,  # None, or the distances between a stack of products' a, b and out
    m: int,
    n: int,
    k: int,
    m_parts: int,
    n_parts: int,
    k_parts: int,
    m_unit: int,
) -> None:
    layer, k_part = divmod(task // (m_parts * n_parts), k_parts)
    if layer:
        a, b, out = a + layer * apart[0], b + layer * apart[1], out + layer * apart[2]
    inner = share(k_part, k_parts, k, WORD)
    down = share(task // n_parts % m_parts, m_parts, m, m_unit)
    left, right = share(task % n_parts, n_parts, n, LANES)
    if given(totals):
        totals = totals + k_part * n
    # Skipping changes no bits, so it can follow the data.
    filled = _share_filled(live, m, down, inner) if given(live) else 1.0
    operands = a, rows, columns, live, filled < 0.8, scale[0], offset[0], b, m, n
    finish = gain, bias, layer == k_part == 0, relu, winners, step, out + k_part * m * n, totals, layer == 0
    while left < right:
        vectors = (right - left + LANES - 1) // LANES
        if (filled < 0.62 or m == 1) and vectors >= SLIM_VECTORS - 2:
            _strip(zeros(a, 1, SLIM_VECTORS), scratch, operands, finish, down, inner, left, right)
            left += SLIM_VECTORS * LANES
            continue
        strips = (vectors + MAX_VECTORS - 1) // MAX_VECTORS
        vectors = (vectors + strips - 1) // strips  # 6 are better cut into 3 + 3 than 4 + 2
        if vectors == 1:
            _strip(zeros(a, 8, 1), scratch, operands, finish, down, inner, left, right)
        elif vectors == 2:
            _strip(zeros(a, _TALL, 2), scratch, operands, finish, down, inner, left, right)
        elif vectors == 3:
            _strip(zeros(a, _TALL, 3), scratch, operands, finish, down, inner, left, right)
        else:
            _strip(zeros(a, 4, MAX_VECTORS), scratch, operands, finish, down, inner, left, right)
        left += vectors * LANES


@helper
def _share_filled(live: Bits, m: int, down: Any, inner: Any) -> float:
    """About how much of this part of A is not zero, from some of its rows."""
    padded_m, filled, seen = (m + WORD - 1) // WORD * WORD, 0, 1
    for row in range(down[0], down[1], (down[1] - down[0]) // 32 * 2 + 1):
        for first in range(inner[0], inner[1], WORD):
            filled += count_bits(live[first // WORD * padded_m + row])
        seen += inner[1] - inner[0]
    return filled / seen


@helper
def _strip(
    blank: Any, scratch: Floats, operands: Any, finish: Any, down: Any, inner: Any, left: int, right: int
) -> None:
    """Compute the rows `down` of one strip of columns, as wide as the tile `blank`."""
    a, rows, columns, live, skips, scale, offset, b, m, n = operands
    gain, bias, adds_bias, relu, winners, step, out, totals, keeps_totals = finish
    height, width = shape(blank)
    depth, wanted = WORD if height == 1 else _PANEL // width // WORD * WORD, right - left
    padded_m = (m + WORD - 1) // WORD * WORD
    panel, running = scratch, scratch + _PANEL
    total = times = plus = zero_row(blank)

    for start in range(inner[0], inner[1], depth):
        stop = min(start + depth, inner[1])
        for i in range(start, stop):
            row = load(blank, b + (i * n + left), wanted)
            store(panel + (i - start) * width, row, ALL)
            total += row
        if stop == inner[1]:
            # A's offset would fill its zeros. It adds offset * B's column sums to every row, so add it here.
            times, plus = zero_row(blank) + scale, total * offset if offset else zero_row(blank)
            if given(gain):
                times, plus = (
                    times * load(blank, gain + left, wanted),
                    plus * load(blank, gain + left, wanted),
                )
            if given(bias) and adds_bias:
                plus += load(blank, bias + left, wanted)

        for top in range(down[0], down[1], height):
            saved = running + (top - down[0]) * width
            tile = blank if start == inner[0] else load_rows(blank, saved, width, ALL, ALL)
            if skips:
                for first in range(start, stop, WORD):
                    bits = np.uint64(0)
                    for r in range(height):
                        bits |= live[first // WORD * padded_m + top + r]
                    while bits:
                        i = first + lowest_bit(bits)
                        bits &= bits - np.uint64(1)
                        row = load(blank, panel + (i - start) * width, ALL)
                        tile = add_outer(tile, a, rows + top, columns[i], row)
            else:
                for i in range(start, stop):
                    row = load(blank, panel + (i - start) * width, ALL)
                    tile = add_outer(tile, a, rows + top, columns[i], row)
            if stop < inner[1]:
                store_rows(saved, tile, width, ALL, ALL)
                continue

            tile = tile * times + plus
            if relu:
                tile = where_greater(0, tile, 0, tile)  # this way round, NaN stays NaN
            if height >= 4 and given(winners):
                even, odd = alternate_rows(tile, 0), alternate_rows(tile, 1)
                pairs, which = where_greater(odd, even, odd, even), where_greater(odd, even, 1, 0)
                upper, lower = alternate_rows(pairs, 0), alternate_rows(pairs, 1)
                best = where_greater(lower, upper, lower, upper)
                winner = where_greater(lower, upper, alternate_rows(which, 1) + 2, alternate_rows(which, 0))
                store_rows(out + (top // 4 * n + left), best, n, (m - top) // 4, wanted)
                store_rows(winners + (top // 4 * n + left), winner, n, (m - top) // 4, wanted)
                continue
            target = out + (top * n + left)
            if given(step):
                tile = load_rows(blank, target, n, m - top, wanted) + tile * step[0]
            store_rows(target, tile, n, m - top, wanted)

    if given(totals) and keeps_totals and down[0] == 0:
        if given(step):
            total = load(blank, totals + left, wanted) + total * step[0]
        store(totals + left, total, wanted)


@Kernel
def add_parts(
    task: int,
    scratch: Floats,
    parts: Floats,  # (count, size)
    relu: int,
    step: Floats,  # as in `multiply`
    out: Floats,  # (size,)
    count: int,
    size: int,
    tasks: int,
) -> None:
    start, stop = share(task, tasks, size, 4 * LANES)
    blank = zeros(parts, 1, 4)
    for i in range(start, stop, 4 * LANES):
        total, wanted = blank, min(stop - i, ALL)
        for part in range(count):
            total += load(blank, parts + (part * size + i), wanted)
        if relu:
            total = where_greater(0, total, 0, total)
        if given(step):
            total = load(blank, out + i, wanted) + total * step[0]
        store(out + i, total, wanted)
