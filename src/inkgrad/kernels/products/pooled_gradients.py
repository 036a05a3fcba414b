"""The backward pass of a convolution that is followed by a 2 x 2 max-pool.

Only the winner of each window has a gradient. So rather than multiply matrices that are three quarters zero,
visit the winners' patches alone.
"""

from typing import Any

from inkgrad.kernels.layout import copy
from inkgrad.kernels.products.matmul import offsets
from inkgrad.kernels.runtime.blocks import ALL, LANES, load_rows, shape, store_rows, zeros
from inkgrad.kernels.runtime.compiler import helper
from inkgrad.kernels.runtime.launch import Kernel
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.pointers import Bytes, Floats, Ints, pointer_like, share
from inkgrad.kernels.runtime.views import Shape, View, reserve

_LISTED = 256  # the most channels in one list
Pair = tuple[int, int]


def fills_vectors(filters: Shape) -> bool:
    """Whether a patch's rows are whole vectors. Only then can `input_gradient` be used."""
    return filters[1] * filters[2] % LANES == 0


def filter_gradient_shape(x: Shape, dz: Shape, size: Pair) -> Shape:
    """(parts to be added, outputs, filter height, a filter row padded to whole vectors)"""
    row = -(-size[1] * x[3] // LANES) * LANES
    return min(x[0], 2 if dz[0] * dz[1] * dz[2] * dz[3] * size[0] * row < LANES << 22 else 8), dz[3], size[0], row


def filter_gradient(x: View, dz: View, winners: View, size: Pair, stride: Pair) -> View:
    dw = reserve(filter_gradient_shape(x.shape, dz.shape, size), x.dtype)
    if not fills_vectors((*size, x.shape[3])):
        x = copy(x)  # a last vector may run past the end, which only working memory allows
    (tasks, outputs, *_), band = dw.shape, max(32, min(128, 1024 // x.shape[3]))  # windows that stay in cache
    _gather(
        tasks, x, dz, winners, *_tables(x.shape, dz.shape, size, stride), dw, dz.size // outputs, outputs, band, tasks
    )
    return dw


def input_gradient(filters: View, dz: View, winners: View, of: Shape, size: Pair, stride: Pair) -> View:
    """`filters` is (outputs, everything else)."""
    dx, (n, rows, columns, outputs), tasks = reserve(of, dz.dtype), dz.shape, min(of[0], 16)
    _scatter(
        tasks,
        filters,
        dz,
        winners,
        *_tables(of, dz.shape, size, stride),
        dx,
        n,
        dx.size // n,
        rows * columns,
        outputs,
        tasks,
    )
    return dx


def _tables(x: Shape, dz: Shape, size: Pair, stride: Pair) -> tuple[Array, Array, int]:
    """Where each window's four patches start, where each vector of a patch starts, and how many those are."""
    line, vectors = x[2] * x[3], -(-size[1] * x[3] // LANES)
    down, across = stride[0] * line, stride[1] * x[3]
    patches = offsets([(x[0], x[1] * line), (dz[1], 2 * down), (dz[2], 2 * across), (2, down), (2, across)])
    return patches, offsets([(size[0], line), (vectors, LANES)]), size[0] * vectors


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
    windows: int,
    outputs: int,
    band: int,
    tasks: int,
) -> None:
    """dw[c] = the sum over windows of dz[c] * the patch that won channel c"""
    size, one = vector_count * LANES, zeros(x, 1, 1)
    dw = dw + task * outputs * size
    for i in range(outputs * size):
        dw[i] = 0
    start, stop = share(task, tasks, windows, 1)
    for first in range(start, stop, band):
        last = min(first + band, stop)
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
    won, size = pointer_like(patches, scratch), vector_count * LANES  # won: (4, _LISTED)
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
