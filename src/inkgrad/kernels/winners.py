"""The backward pass of a convolution that is followed by a 2 x 2 max-pool.

Only the winner of each window has a gradient, and after a ReLU only the positive winners. So rather than
multiply matrices that are mostly zero, list those winners and visit their patches alone.
"""

from typing import Any

from inkgrad.kernels.blocks import ALL, LANES, load_rows, shape, store_rows, zeros
from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel
from inkgrad.kernels.layout import place, transpose
from inkgrad.kernels.matmul import Matrix, add_parts, grid
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Bytes, Floats, Ints, as_ints, given, real, share

_BAND = 256  # the most windows in one list


def gives_input_gradient(weight: Array) -> bool:
    """dx is written in whole vectors, which must not run past the end of a patch's row."""
    return weight.shape[1] * weight.shape[2] % LANES == 0


def follow_winners(
    patches: Matrix, weight: Array, dy: Array, y: Array | None, winners: Array, wants_dx: bool
) -> tuple[Array | None, Array, Array]:
    """Return the gradients of (patches.values, weight, bias). Pass the output `y` if it went through a ReLU.

    `patches.values` must come from `memory.empty`: the last vector of a patch's row may run past its end.
    """
    x, (height, width, inputs, outputs) = patches.values, weight.shape
    n, windows = len(x), dy.size // (len(x) * outputs)
    run = -(-width * inputs // LANES) * LANES  # a row of a patch, in whole vectors
    vectors = grid((height, x.shape[2] * inputs), (run // LANES, LANES))
    tasks = min(n, 2 if dy.size * vectors.count < 1 << 22 else 8)
    dw, db = empty((tasks, outputs, height * run), x.dtype), empty((tasks, outputs), x.dtype)
    dx = empty(x.shape, x.dtype) if wants_dx else None
    filters = transpose(weight.reshape(-1, outputs)) if wants_dx else None
    band = max(32, min(_BAND, 1024 // inputs))  # so that its patches stay in the nearest cache
    sizes = n, x.size // n, windows, outputs, band, tasks
    _follow(tasks, x, filters, dy, y, winners, patches.rows.table, *vectors, dx, dw, db, *sizes)
    padded = transpose(add_parts(dw, empty(dw.shape[1:], x.dtype))).reshape(1, height, run, outputs)
    if run != width * inputs:
        padded = place(padded, (height, width * inputs), (0, 0), x.dtype)
    return dx, padded.reshape(weight.shape), add_parts(db, empty((outputs,), x.dtype))


@Kernel
def _follow(
    task: int,
    scratch: Floats,
    x: Floats,
    filters: Floats,  # (outputs, vector_count * LANES)
    dy: Floats,  # (n, windows, outputs), as are y and winners
    y: Floats,
    winners: Bytes,
    patches: Ints,  # (n, windows, 4): where each candidate's patch starts in x
    vectors: Ints,  # where each vector of a patch starts
    vector_count: int,
    dx: Floats,
    dw: Floats,  # (tasks, outputs, vector_count * LANES)
    db: Floats,  # (tasks, outputs)
    n: int,
    image_size: int,
    windows: int,
    outputs: int,
    band: int,
    tasks: int,
) -> None:
    size = vector_count * LANES
    dw, db = dw + task * outputs * size, db + task * outputs
    starts, gradients = as_ints(scratch), scratch + 4 * _BAND
    for i in range(outputs * size):
        dw[i] = 0
    for c in range(outputs):
        db[c] = 0
    for image in range(*share(task, tasks, n, 1)):
        if given(dx):
            for i in range(image * image_size, (image + 1) * image_size):
                dx[i] = 0
        for first in range(image * windows, (image + 1) * windows, band):
            last = min(first + band, (image + 1) * windows)
            for c in range(outputs):
                count = 0
                for window in range(first, last):  # no branch: which winners are positive is anybody's guess
                    i = window * outputs + c
                    starts[count], gradients[count] = patches[4 * window + winners[i]], dy[i]
                    count += y[i] > 0 if given(y) else True
                total = real(x, 0)
                for i in range(count):
                    total += gradients[i]
                db[c] += total
                done = 0
                while done < vector_count:
                    at, left = c * size + done * LANES, vector_count - done
                    job = x, dx, filters + at, dw + at, vectors + done, starts, gradients, count
                    if left >= 9:
                        done += _visit(zeros(x, 9, 1), job)
                    elif left >= 5:
                        done += _visit(zeros(x, 5, 1), job)
                    elif left >= 3:
                        done += _visit(zeros(x, 3, 1), job)
                    else:
                        done += _visit(zeros(x, 1, 1), job)


@helper
def _visit(blank: Any, job: Any) -> int:
    """dw += g * patch and patch's dx += g * filter, for as many vectors of a patch as `blank` holds."""
    x, dx, filters, dw, vectors, starts, gradients, count = job
    total = load_rows(blank, dw, LANES, ALL, ALL)
    for i in range(count):
        total += load_rows(blank, x + starts[i], vectors, ALL, ALL) * gradients[i]
    store_rows(dw, total, LANES, ALL, ALL)
    if given(dx):
        weights = load_rows(blank, filters, LANES, ALL, ALL)
        for i in range(count):
            patch = dx + starts[i]
            store_rows(patch, weights * gradients[i] + load_rows(blank, patch, vectors, ALL, ALL), vectors, ALL, ALL)
    return shape(blank)[0]
