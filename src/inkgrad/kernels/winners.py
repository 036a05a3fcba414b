"""The backward pass of a convolution that is followed by a 2 x 2 max-pool.

Only the winner of each window has a gradient. So rather than multiply matrices that are three quarters zero,
visit the winners' patches alone.
"""

from typing import Any

from inkgrad.kernels.blocks import ALL, LANES, load, load_rows, shape, store, store_rows, zeros
from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel
from inkgrad.kernels.layout import place, transpose
from inkgrad.kernels.matmul import Matrix, Offsets, add_parts, grid
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Bytes, Floats, Ints, as_ints, share

_LISTED = 256  # the most channels in one list


def fills_vectors(weight: Array) -> bool:
    """Whether a patch's rows are whole vectors. Only then can `input_gradient` be used."""
    return weight.shape[1] * weight.shape[2] % LANES == 0


def filter_gradient(patches: Matrix, weight: Array, dz: Array, winners: Array) -> tuple[Array, Array]:
    """The gradients of the weight and the bias.

    Unless `fills_vectors`, `patches.values` must come from `memory.empty`: a last vector may run past its end.
    """
    x, (height, width, inputs, outputs) = patches.values, weight.shape
    vectors = _vectors(x, weight)
    tasks = min(len(x), 2 if dz.size * vectors.count < 1 << 22 else 8)
    dw, db = empty((tasks, outputs, vectors.count * LANES), x.dtype), empty((tasks, outputs), x.dtype)
    band = max(32, min(128, 1024 // inputs))  # windows whose patches stay in the nearest cache
    _gather(tasks, x, dz, winners, patches.rows.table, *vectors, dw, db, dz.size // outputs, outputs, band, tasks)
    padded = transpose(add_parts(dw, empty(dw.shape[1:], x.dtype))).reshape(1, height, -1, outputs)
    if padded.size != weight.size:
        padded = place(padded, (height, width * inputs), (0, 0), x.dtype)
    return padded.reshape(weight.shape), add_parts(db, empty((outputs,), x.dtype))


def input_gradient(patches: Matrix, weight: Array, dz: Array, winners: Array) -> Array:
    """The gradient of `patches.values`."""
    x, outputs = patches.values, weight.shape[3]
    dx, filters, tasks = empty(x.shape, x.dtype), transpose(weight.reshape(-1, outputs)), min(len(x), 16)
    sizes = len(x), x[0].size, dz[0].size // outputs, outputs, tasks
    _scatter(tasks, filters, dz, winners, patches.rows.table, *_vectors(x, weight), dx, *sizes)
    return dx


def _vectors(x: Array, weight: Array) -> Offsets:
    """Where each vector of a patch starts."""
    height, width, inputs, _ = weight.shape
    return grid((height, x.shape[2] * inputs), (-(-width * inputs // LANES), LANES))


@Kernel
def _gather(
    task: int,
    scratch: Floats,
    x: Floats,
    dz: Floats,  # (windows, outputs), as are the winners
    winners: Bytes,
    patches: Ints,  # (windows, 4): where each candidate's patch starts in x
    vectors: Ints,
    vector_count: int,
    dw: Floats,  # (tasks, outputs, vector_count * LANES)
    db: Floats,  # (tasks, outputs)
    windows: int,
    outputs: int,
    band: int,
    tasks: int,
) -> None:
    """dw[c] = the sum over windows of dz[c] * the patch that won channel c"""
    size, one = vector_count * LANES, zeros(x, 1, 1)
    dw, db = dw + task * outputs * size, db + task * outputs
    for i in range(outputs * size):
        dw[i] = 0
    for c in range(outputs):
        db[c] = 0
    start, stop = share(task, tasks, windows, 1)
    for first in range(start, stop, band):
        last = min(first + band, stop)
        for c in range(0, outputs, LANES):
            total = load(one, db + c, outputs - c)
            for window in range(first, last):
                total += load(one, dz + (window * outputs + c), outputs - c)
            store(db + c, total, outputs - c)
        for c in range(outputs):
            done = 0
            while done < vector_count:
                job = x, dz + c, winners + c, patches, vectors + done, dw + (c * size + done * LANES)
                left, these = vector_count - done, (first, last, outputs)
                if left >= 9:
                    done += _add_patches(zeros(x, 9, 1), job, these)
                elif left >= 5:
                    done += _add_patches(zeros(x, 5, 1), job, these)
                elif left >= 3:
                    done += _add_patches(zeros(x, 3, 1), job, these)
                else:
                    done += _add_patches(one, job, these)


@helper
def _add_patches(blank: Any, job: Any, these: Any) -> int:
    """Handles as many vectors of a patch as `blank` holds, and returns how many."""
    (x, dz, winners, patches, vectors, dw), (first, last, outputs) = job, these
    total = load_rows(blank, dw, LANES, ALL, ALL)
    for window in range(first, last):
        patch = x + patches[4 * window + winners[window * outputs]]
        total += load_rows(blank, patch, vectors, ALL, ALL) * dz[window * outputs]
    store_rows(dw, total, LANES, ALL, ALL)
    return shape(blank)[0]


@Kernel
def _scatter(
    task: int,
    scratch: Floats,
    filters: Floats,  # (outputs, vector_count * LANES)
    dz: Floats,
    winners: Bytes,
    patches: Ints,
    vectors: Ints,
    vector_count: int,
    dx: Floats,
    n: int,
    image_size: int,
    windows: int,  # in one image
    outputs: int,
    tasks: int,
) -> None:
    """Each patch's dx += the sum, over the channels that it won, of dz[c] * filter c"""
    won, size = as_ints(scratch), vector_count * LANES  # won: (4, _LISTED)
    for image in range(*share(task, tasks, n, 1)):
        for i in range(image * image_size, (image + 1) * image_size):
            dx[i] = 0
        for window in range(image * windows, (image + 1) * windows):
            gradients, which = dz + window * outputs, winners + window * outputs
            for first in range(0, outputs, _LISTED):
                counts = 0  # the four lists' lengths, 16 bits each. No branch: winners are anybody's guess.
                for c in range(first, min(first + _LISTED, outputs)):
                    won[which[c] * _LISTED + (counts >> 16 * which[c] & 0xFFFF)] = c
                    counts += (gradients[c] != 0) << 16 * which[c]
                for corner in range(4):
                    patch, count = dx + patches[4 * window + corner], counts >> 16 * corner & 0xFFFF
                    done = 0
                    while done < vector_count:
                        job = patch, vectors + done, filters + done * LANES, gradients, won + corner * _LISTED
                        if vector_count - done >= 9:
                            done += _add_filters(zeros(dx, 9, 1), job, count, size)
                        elif vector_count - done >= 3:
                            done += _add_filters(zeros(dx, 3, 1), job, count, size)
                        else:
                            done += _add_filters(zeros(dx, 1, 1), job, count, size)


@helper
def _add_filters(blank: Any, job: Any, count: int, size: int) -> int:
    patch, vectors, filters, gradients, channels = job
    total = blank
    for i in range(count):
        total += load_rows(blank, filters + channels[i] * size, LANES, ALL, ALL) * gradients[channels[i]]
    store_rows(patch, total + load_rows(blank, patch, vectors, ALL, ALL), vectors, ALL, ALL)
    return shape(blank)[0]
