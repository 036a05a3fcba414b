"""Matrix products: describing the operands to `tiles`, and cutting the work into tasks."""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from inkgrad.kernels.products import tiles
from inkgrad.kernels.products.tiles import MAX_ROWS, MAX_VECTORS, SLIM_VECTORS, WORD
from inkgrad.kernels.runtime.blocks import LANES
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.threads import get_threads
from inkgrad.kernels.runtime.views import NeedsCopy, Steps, View, merged, single_stride

_TASK_WORK = 2_500_000  # multiply-adds in a task, when there are plenty
_SHARED_WORK = 20_000 * LANES  # fewer than this are done sooner than they are handed over


class Left(NamedTuple):
    """A[s, m, k] = values[stack[s] + rows[m] + columns[k]] + background"""

    values: View
    stack: Steps
    rows: Steps
    columns: Steps
    live: View | None = None  # where `values` is not zero, from `sparsity.scan`
    background: View | None = None


def left_operand(a: View) -> Left:
    *stack, rows, columns = a.axes()
    return Left(a, _joined(stack), rows, columns)


def check_lines(b: View) -> None:
    """A right operand can be read as it is if its rows or its columns are contiguous."""
    if not any(_is_line(axis) for axis in b.axes()[-2:]):
        raise NeedsCopy


def offsets(steps: Iterable[tuple[int, int]]) -> Array:
    """Where each element of these loops is. The table is padded to whole tiles."""
    return _offsets(merged(steps))


@functools.lru_cache(maxsize=128)
def _offsets(steps: Steps) -> Array:
    table = np.zeros((), np.int64)
    for count, stride in steps:
        table = np.add.outer(table, np.arange(count) * stride)
    return np.append(table, np.zeros(-table.size % 16, np.int64))


def matmul(
    a: Left,
    b: View,
    out: View,
    *,
    k_parts: int = 1,
    bias: View | None = None,
    relu: bool = False,
    winners: View | None = None,
    addend: View | None = None,
    factor: View | None = None,
) -> None:
    """Write `a @ b` into `out`, whose rows are contiguous. With `k_parts`, it has a first axis of partial results.

    `tiles.multiply` explains the other options.
    """
    (k, n), (*b_stack, b_rows, b_columns), (*out_stack, out_rows, _) = b.shape[-2:], b.axes(), out.axes()
    apart = single_stride(out_stack.pop(0)) if k_parts > 1 else 0
    m, count, turned = out.shape[-2] * (1 if winners is None else 4), math.prod(b.shape[:-2]), not _is_line(b_columns)
    wanted = _tasks_for(m, n, k * count)
    stack_parts = min(wanted, count)
    plan = _plan(m, n, max(1, wanted // (stack_parts * k_parts)), k_parts, a.live is not None, turned)
    tiles.multiply(
        stack_parts * k_parts * plan[0] * plan[1],
        *(a.values.first_element(), offsets(a.rows), offsets(a.columns), a.live, a.background),
        *(b.first_element(), offsets(b_columns if turned else b_rows), turned),
        *(bias, relu, winners, addend and addend.first_element(), factor, out.first_element(), offsets(out_rows)),
        _stack_offsets(a.stack, _joined(b_stack), _joined(out_stack)),
        np.array(
            [
                count,
                m,
                n,
                k,
                stack_parts,
                k_parts,
                *plan,
                apart,
                0 if turned or len(b_rows) > 1 else single_stride(b_rows),
            ],
            np.int64,
        ),
    )


def parts_of_k(m: int, n: int, k: int, weights_on_the_right: bool) -> int:
    """Into how many partial products to cut the sum over k. It changes the rounding, so only shapes decide it.

    The largest operand is cut by its rows, so that a thread meets the same weights going forward, going backward
    and in the optimizer.
    """
    wanted, parts = _tasks_for(m, n, k), 1
    follows_b = weights_on_the_right and k >= max(2 * m, 6 * WORD) and n >= m
    while parts * 2 <= min(wanted, 16) and (k // parts > max(4 * WORD - 1, 8 * m) or (parts == 1 and follows_b)):
        parts *= 2
    return parts


def _tasks_for(m: int, n: int, k: int) -> int:
    work = max(m, 8) * -(-n // LANES) * LANES * k
    return 1 if work < _SHARED_WORK else min(64, 1 << max(2, work // _TASK_WORK).bit_length() - 1)


def _plan(m: int, n: int, wanted: int, k_parts: int, sparse: bool, turned: bool) -> tuple[int, int, int]:
    """Return (m_parts, n_parts, m_unit). These change no bits."""
    m_parts = n_parts = 1
    m_unit = WORD if sparse and m >= 4 * WORD else 8
    while m_parts * n_parts * 2 <= wanted or -(-m // m_parts) + m_unit > MAX_ROWS:
        height, wide = m // m_parts, n // n_parts >= 2 * (SLIM_VECTORS if sparse else MAX_VECTORS) * LANES
        if height < 256 and m_parts * n_parts * k_parts >= get_threads():  # each task copies its panels of B anew
            break
        if height < 256 and wide and (m_parts * k_parts > 1 or height < 32 or (turned and n >= 3 * m)):
            n_parts *= 2
        elif height >= 32:
            m_parts *= 2
        else:
            break
    return m_parts, n_parts, m_unit


@functools.lru_cache(maxsize=128)
def _stack_offsets(*stacks: Steps) -> Array:
    return np.column_stack([offsets(stack) for stack in stacks])


def _joined(axes: Iterable[Steps]) -> Steps:
    return merged(step for axis in axes for step in axis)


def _is_line(axis: Steps) -> bool:
    return not axis or (len(axis) == 1 and axis[0][1] == 1)
