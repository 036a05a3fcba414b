"""The matrix product's kernels. Linear layers and convolutions, forward and backward, all end up here.

    out = finish(A @ B),  where A[m, k] = a[rows[m] + columns[k]] + background

The two offset tables let A be any view with no copy: a matrix, its transpose, or the patches of a batch of images.
A tile of the result stays in registers while k runs over a panel of B that fits in the nearest cache.
"""

from typing import Any

import numpy as np

from inkgrad.kernels.runtime.blocks import (
    ALL,
    LANES,
    REGISTERS,
    add_outer,
    alternate_rows,
    load,
    load_rows,
    maximum,
    rounded_product,
    shape,
    store,
    store_rows,
    transposed,
    where_greater,
    zero_row,
    zeros,
)
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel
from inkgrad.kernels.runtime.pointers import Bits, Bytes, Floats, Ints, count_bits, given, lowest_bit, share

WORD = 64  # steps of k that one word of `live` covers
MAX_ROWS = 1024  # in a task, so that its running sums fit in scratch
_PANEL = 8192  # numbers
# The widest tile, in vectors, and the height of the two-vector tile: as large as the registers allow.
MAX_VECTORS = 4 if REGISTERS == 32 else 3
TALL = 8 if REGISTERS == 32 else 4
# Where A has zeros, a tile of one row skips them all. It needs this many vectors to keep the multipliers busy.
SLIM_VECTORS = 8


@Kernel
def multiply(
    task: int,
    scratch: Floats,
    a: Floats,
    rows: Ints,  # (m,), padded to whole tiles, as all these tables are
    columns: Ints,  # (k,)
    live: Bits,  # None, or (k / WORD, m padded to WORDs): a bit for each number of `a`, set unless it is 0
    background: Floats,  # None, or a number
    b: Floats,
    b_lines: Ints,  # where each of B's contiguous rows starts or, if it is `turned`, each of its columns
    turned: int,
    bias: Floats,  # None, or (n,)
    relu: int,
    winners: Bytes,  # None, or (m / 4, n): keep the largest of each four rows, and note which it was
    addend: Floats,  # None, or laid out as `out` is, and perhaps the same memory: out = addend + factor * result
    factor: Floats,  # None for 1
    out: Floats,
    out_rows: Ints,
    stack: Ints,  # (count, 3): where each product's a, b and out start
    sizes: Ints,
) -> None:
    count, m, n, k = sizes[0], sizes[1], sizes[2], sizes[3]
    stack_parts, k_parts, m_parts, n_parts, m_unit, apart = sizes[4], sizes[5], sizes[6], sizes[7], sizes[8], sizes[9]
    stack_part, k_part = divmod(task // (m_parts * n_parts), k_parts)
    inner = share(k_part, k_parts, k, WORD)
    down = share(task // n_parts % m_parts, m_parts, m, m_unit)
    first, right = share(task % n_parts, n_parts, n, LANES)
    # Skipping changes no bits, so it can follow the data.
    filled = _share_filled(live, m, down, inner) if given(live) else 1.0
    for layer in range(*share(stack_part, stack_parts, count, 1)):
        starts, left = stack + 3 * layer, first
        operands = (
            a + starts[0],
            rows,
            columns,
            live,
            filled < 0.8,
            background,
            b + starts[1],
            b_lines,
            turned,
            sizes[10],
            m,
            n,
        )
        finish = bias, relu, winners, addend, factor, out, starts[2] + k_part * apart, out_rows
        while left < right:
            vectors = (right - left + LANES - 1) // LANES
            if (filled < 0.62 or m == 1) and vectors >= SLIM_VECTORS - 2:
                _strip(zeros(a, 1, SLIM_VECTORS), scratch, operands, finish, down, inner, left, right)
                left += SLIM_VECTORS * LANES
                continue
            vectors = min(vectors, 3 if vectors in (5, 6) else MAX_VECTORS)  # 3 + 3 is better than 4 + 2
            if vectors == 1:
                _strip(zeros(a, 8, 1), scratch, operands, finish, down, inner, left, right)
            elif vectors == 2:
                _strip(zeros(a, TALL, 2), scratch, operands, finish, down, inner, left, right)
            elif vectors == 3:
                _strip(zeros(a, TALL, 3), scratch, operands, finish, down, inner, left, right)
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
    a, rows, columns, live, skips, background, b, b_lines, turned, b_pitch, m, n = operands
    bias, relu, winners, addend, factor, out, out_start, out_rows = finish
    height, width = shape(blank)
    depth, wanted = WORD if height == 1 else _PANEL // width // WORD * WORD, right - left
    padded_m = (m + WORD - 1) // WORD * WORD
    running = scratch + _PANEL
    total = zero_row(blank)
    plus = load(blank, bias + left, wanted) if given(bias) else zero_row(blank)

    for start in range(inner[0], inner[1], depth):
        stop = min(start + depth, inner[1])
        panel, pitch = scratch, width
        if b_pitch and wanted >= width and down[1] - down[0] <= 2 * height:  # too few tiles to repay a copy
            panel, pitch = b + (start * b_pitch + left), b_pitch
        elif turned:
            _turn(panel, width, b + start, b_lines + left, stop - start, wanted)
        else:
            for i in range(start, stop):
                store(panel + (i - start) * width, load(blank, b + (b_lines[i] + left), wanted), ALL)
        # The background would fill A's zeros. It adds its multiple of B's column sums to every row, so add that.
        for i in range(stop - start if given(background) and background[0] else 0):
            total += load(blank, panel + i * pitch, ALL)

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
                        row = load(blank, panel + (i - start) * pitch, ALL)
                        tile = add_outer(tile, a, rows + top, columns[i], row)
            else:
                for i in range(start, stop):
                    row = load(blank, panel + (i - start) * pitch, ALL)
                    tile = add_outer(tile, a, rows + top, columns[i], row)
            if stop < inner[1]:
                store_rows(saved, tile, width, ALL, ALL)
                continue

            if given(background) and background[0]:
                tile += rounded_product(total, background[0])
            tile += plus
            if relu:
                tile = where_greater(0, tile, 0, tile)  # this way round, NaN stays NaN
            if height >= 4 and given(winners):
                even, odd = alternate_rows(tile, 0), alternate_rows(tile, 1)
                pairs, which = maximum(odd, even), where_greater(odd, even, 1, 0)
                upper, lower = alternate_rows(pairs, 0), alternate_rows(pairs, 1)
                best = maximum(lower, upper)
                winner = where_greater(lower, upper, alternate_rows(which, 1) + 2, alternate_rows(which, 0))
                store_rows(out + (out_start + left), best, out_rows + top // 4, (m - top) // 4, wanted)
                store_rows(winners + (top // 4 * n + left), winner, n, (m - top) // 4, wanted)
                continue
            if given(addend):
                tile = rounded_product(tile, factor[0]) if given(factor) else tile
                tile = load_rows(blank, addend + (out_start + left), out_rows + top, m - top, wanted) + tile
            store_rows(out + (out_start + left), tile, out_rows + top, m - top, wanted)


@helper
def _turn(panel: Floats, width: int, b: Floats, lines: Ints, depth: int, wanted: int) -> None:
    """Fill a panel from B's columns, a square of registers at a time."""
    square = zeros(b, LANES, 1)
    for left in range(0, min(width, wanted), LANES):
        for i in range(0, depth, LANES):
            block = load_rows(square, b + i, lines + left, wanted - left, depth - i)
            store_rows(panel + (i * width + left), transposed(block), width, ALL, ALL)
