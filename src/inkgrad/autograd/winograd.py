"""Winograd's way to a 3 x 3 convolution, with a quarter of the multiplications.

Convolving is multiplying polynomials, and polynomials multiply point by point once they are evaluated at enough
points. So change the image's squares and the filter to 6 x 6 such points, do one matrix product over the channels
for each point, and change back. All three stages are linear, so the backward pass is each one's transpose.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from inkgrad.kernels import elementwise
from inkgrad.kernels.lanes import side_by_side
from inkgrad.kernels.layout import transpose
from inkgrad.kernels.matmul import add_parts, matmul_stack
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pooling import Pair
from inkgrad.kernels.winograd import SIDE, STEP, WIDTH, empty_planes, from_planes, to_planes

_CHUNK = 8192  # numbers in a chunk's planes at one point
_LEAST = 128  # squares in a chunk, to repay fetching the filters
_POINTS = [1, 0, -1, 0.5, -2]  # and infinity. These lose little to rounding.
# Every power of 1 is 1, so the first plane adds alike to all the outputs: it carries the bias and its gradient.


def _powers(count: int) -> Array:
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_OF_IMAGE, _OF_FILTER, _OF_OUTPUT = np.linalg.inv(_powers(SIDE)).T, _powers(3), _powers(STEP)


def pays(shape: tuple[int, ...], weight: Array, stride: Pair, pool: bool) -> bool:
    """Whether this is the faster way to an output of this shape."""
    (n, rows, columns, outputs), (tall, wide, inputs, _) = shape, weight.shape
    if (tall, wide, *stride) != (3, 3, 1, 1):
        return False
    squares = n * -(-rows // STEP) * -(-columns // STEP)
    # In multiply-adds. The filter's own change of basis costs about as much as 64 squares.
    changes = WIDTH * (max(inputs, WIDTH) + max(outputs, WIDTH))
    ours = SIDE * SIDE * ((squares + 64) * inputs * outputs + squares * changes)
    return ours < n * rows * columns * weight.size * (0.75 if pool else 1)  # a pool's backward pass has a short cut


def convolve(
    x: Array, w: Array, b: Array | None, gain: Array | None, shape: tuple[int, ...], padding: Pair, relu: bool
) -> tuple[Array, Any]:
    """Return the output, and a function from its gradient to those of x (if it is wanted), w and b."""
    (inputs, outputs), dtype = w.shape[2:], w.dtype
    counts = -(-shape[1] // STEP), -(-shape[2] // STEP)
    each = counts[0] * counts[1]
    lanes = _chunks(len(x), each, inputs + outputs)
    most = max(images.stop - images.start for lane in lanes for images in lane) * each
    buffers = [(empty_planes(most, inputs, dtype), empty_planes(most, outputs, dtype)) for _ in lanes]
    filters = to_planes(w.reshape(1, 3, 3, -1), empty_planes(1, inputs * outputs, dtype), _OF_FILTER)
    filters, y = filters.reshape(-1, inputs, outputs), empty(shape, dtype)

    def pieces(lane: int) -> Iterator[tuple[slice, Array, Array]]:
        """A few images, their squares as (36, squares, inputs), and room for (36, squares, outputs)."""
        for images in lanes[lane]:
            of_x, of_y = (planes[:, : len(x[images]) * each] for planes in buffers[lane])
            yield images, to_planes(x[images], of_x, _OF_IMAGE, counts, padding), of_y

    def forward(lane: int) -> None:
        for images, squares, products in pieces(lane):
            matmul_stack(squares, filters, products, gain=gain, bias=b)
            from_planes(products, y[images], _OF_OUTPUT, counts, relu=relu)

    def backward(dy: Array, wants_dx: bool) -> tuple[Array | None, Array, Array]:
        dz = elementwise.gate(dy, y) if relu else dy
        dx, turned = (empty(x.shape, dtype), transpose(filters)) if wants_dx else (None, None)
        dw, db = empty((len(lanes), 1, 3, 3, inputs * outputs), dtype), empty((len(lanes), outputs), dtype)

        def one(lane: int) -> None:
            dfilters, adds = empty_planes(1, inputs * outputs, dtype), None
            for images, squares, dproducts in pieces(lane):
                to_planes(dz[images], dproducts, _OF_OUTPUT, counts)
                matmul_stack(squares, dproducts, dfilters, transposed=True, totals=db[lane], step=adds)
                adds = np.ones(1, dtype)
                if dx is not None and turned is not None:
                    dsquares = matmul_stack(dproducts, turned, squares)
                    from_planes(dsquares, dx[images], _OF_IMAGE, counts, padding)
            from_planes(dfilters, dw[lane], _OF_FILTER)

        side_by_side(len(lanes), one)
        return dx, add_parts(dw, empty(w.shape, dtype)), add_parts(db, empty((outputs,), dtype))

    side_by_side(len(lanes), forward)
    return y, backward


def _chunks(n: int, squares: int, channels: int) -> list[list[slice]]:
    """Share n images of this many squares among lanes, and cut each lane's into chunks that stay in the cache."""
    lanes = min(n, 8, 1 << max(1, (n * squares // (2 * channels)).bit_length() - 1))
    each = min(n // lanes, -(-n * squares // (lanes * max(_LEAST, _CHUNK // channels))))
    cuts = [n * i // (lanes * each) for i in range(lanes * each + 1)]
    return [[slice(*cuts[i : i + 2]) for i in range(lane * each, (lane + 1) * each)] for lane in range(lanes)]
