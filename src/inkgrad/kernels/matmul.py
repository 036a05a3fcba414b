"""Matrix products: describing the left operand, and cutting the work into tasks for `tiles`."""

import functools
from typing import NamedTuple

import numpy as np

from inkgrad.kernels import tiles
from inkgrad.kernels.blocks import LANES
from inkgrad.kernels.launch import tasks_for
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.tiles import MAX_ROWS, MAX_VECTORS, SLIM_VECTORS, WORD

_TASK_WORK = 2_500_000  # multiply-adds in a task, when there are plenty
_SHARED_WORK = 20_000 * LANES  # fewer than this are done sooner than they are handed over


class Offsets(NamedTuple):
    """Where each of `count` rows or columns starts. The table is padded to whole tiles."""

    table: Array
    count: int  # type: ignore[assignment]


class Matrix(NamedTuple):
    """A[m, k] = values.flat[rows[m] + columns[k]] * scale + offset"""

    values: Array
    rows: Offsets
    columns: Offsets
    scale: float = 1.0
    offset: float = 0.0
    live: Array | None = None  # where A is not zero, from `sparsity.scan`
    live_transposed: Array | None = None

    @property
    def T(self) -> "Matrix":
        values, rows, columns, scale, offset, live, live_transposed = self
        return Matrix(values, columns, rows, scale, offset, live_transposed, live)


@functools.lru_cache(maxsize=128)
def grid(*axes: tuple[int, int], start: int = 0) -> Offsets:
    """The offsets of every point of a grid in C order, given (size, stride) for each axis."""
    table = np.array(start, np.int64)
    for size, stride in axes:
        table = np.add.outer(table, np.arange(size) * stride)
    return Offsets(np.append(table, [start] * (-table.size % 8)).astype(np.int64, copy=False), table.size)


def matrix(values: Array) -> Matrix:
    """A contiguous (m, k) array as a Matrix."""
    m, k = values.shape
    return Matrix(values, grid((m, k)), grid((k, 1)))


def matmul(
    a: Matrix,
    b: Array,
    out: Array,
    *,
    gain: Array | None = None,
    bias: Array | None = None,
    relu: bool = False,
    winners: Array | None = None,
    step: Array | None = None,
    totals: Array | None = None,
) -> Array:
    """Write `a @ b` into `out`, and return it. `tiles.multiply` explains the options."""
    m, k, n = a.rows.count, a.columns.count, b.shape[-1]
    if b.size != k * n or out.size * (1 if winners is None else 4) != m * n:
        raise TypeError(f"({m}, {k}) @ {b.shape} cannot fill {out.shape}")
    plan = _plan(m, n, k, winners is None, a.live is not None)
    tasks, k_parts = plan[0] * plan[1] * plan[2], plan[2]
    left = a.values, a.rows.table, a.columns.table, a.live, a.scale, a.offset
    if k_parts == 1:
        tiles.multiply(tasks, *left, b, gain, bias, relu, winners, step, out, totals, None, m, n, k, *plan)
        return out
    parts = empty((k_parts, m, n), out.dtype)
    part_totals = None if totals is None else empty((k_parts, n), out.dtype)
    tiles.multiply(tasks, *left, b, gain, bias, False, None, None, parts, part_totals, None, m, n, k, *plan)
    if totals is not None and part_totals is not None:
        add_parts(part_totals, totals, step=step)
    return add_parts(parts, out, relu=relu, step=step)


def matmul_stack(
    a: Array,
    b: Array,
    out: Array,
    *,
    transposed: bool = False,
    gain: Array | None = None,
    bias: Array | None = None,
    step: Array | None = None,
    totals: Array | None = None,
) -> Array:
    """out[i] = a[i] @ b[i], or a[i].T @ b[i]. `bias` and `totals` go with the first product alone."""
    first, n = matrix(a[0]).T if transposed else matrix(a[0]), b.shape[2]
    m, k = first.rows.count, first.columns.count
    if b.shape != (len(a), k, n) or (len(out), out[0].size) != (len(a), m * n):
        raise TypeError(f"{a.shape} @ {b.shape} cannot fill {out.shape}")
    apart = np.array([stack.strides[0] // stack.itemsize for stack in (a, b, out)], np.int64)
    m_parts = -(-m // (MAX_ROWS - 8))
    left, finish = (a[0], first.rows.table, first.columns.table, None, 1.0, 0.0), (gain, bias, False, None, step)
    tiles.multiply(len(a) * m_parts, *left, b[0], *finish, out[0], totals, apart, m, n, k, m_parts, 1, 1, 8)
    return out


def add_parts(parts: Array, out: Array, *, relu: bool = False, step: Array | None = None) -> Array:
    """Sum over the first axis, always in the same order."""
    tasks = tasks_for(parts.size)
    tiles.add_parts(tasks, parts, relu, step, out, len(parts), out.size, tasks)
    return out


@functools.lru_cache(maxsize=1024)
def _plan(m: int, n: int, k: int, may_cut_k: bool, sparse: bool) -> tuple[int, int, int, int]:
    """Return (m_parts, n_parts, k_parts, m_unit).

    The largest operand is cut by its rows, so that a thread meets the same weights going forward, going
    backward and in the optimizer. If that is B, each part of k gives a partial result, to be added up.
    """
    work = max(m, 8) * -(-n // LANES) * LANES * k
    wanted = 1 if work < _SHARED_WORK else min(64, max(2, work // _TASK_WORK))
    m_parts = n_parts = k_parts = 1
    m_unit = WORD if sparse and m >= 4 * WORD else 8
    follows_b = k >= 2 * max(m, WORD) and (sparse or n >= m)  # B is a layer's weights, or A was scanned that way
    while m_parts * n_parts * k_parts * 2 <= wanted or -(-m // m_parts) + m_unit > MAX_ROWS:
        height, width, depth = m // m_parts, n // n_parts, k // k_parts
        if may_cut_k and ((depth >= 4 * WORD and depth > 8 * m) or (k_parts == 1 and follows_b)):
            k_parts *= 2
        elif height >= 256:
            m_parts *= 2
        elif width >= 2 * (SLIM_VECTORS if sparse else MAX_VECTORS) * LANES and (m_parts * k_parts > 1 or height < 32):
            n_parts *= 2
        elif height >= 32:
            m_parts *= 2
        else:
            break
    return m_parts, n_parts, k_parts, m_unit
