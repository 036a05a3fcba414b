"""Winograd's way to a 3 x 3 convolution, with a quarter of the multiplications.

Convolving is multiplying polynomials, and polynomials multiply point by point once they are evaluated at enough
points. So change the image's squares and the filter to 6 x 6 such points, do one matrix product over the channels
for each point, and change back. All three stages are linear, so the backward pass is each one's transpose.
"""

from collections.abc import Iterator

import numpy as np

from inkgrad.kernels.layout import copy
from inkgrad.kernels.products.matmul import left_operand, matmul
from inkgrad.kernels.products.planes import SIDE, STEP, WIDTH, Pair, empty_planes, first_squares, from_planes, to_planes
from inkgrad.kernels.runtime.launch import side_by_side
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.views import Shape, View, reserve

_CHUNK = 8192  # numbers in a chunk's planes at one point
_LEAST = 128  # squares in a chunk, to repay fetching the filters
_POINTS = [1, 0, -1, 0.5, -2]  # and infinity. These lose little to rounding.


def _powers(count: int) -> Array:
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_OF_IMAGE, _OF_FILTER, _OF_OUTPUT = np.linalg.inv(_powers(SIDE)).T, _powers(3), _powers(STEP)


def pays(y: Shape, inputs: int) -> bool:
    """Whether this is the faster way to an output of this shape."""
    n, rows, columns, outputs = y
    squares = n * -(-rows // STEP) * -(-columns // STEP)
    # In multiply-adds. The filter's own change of basis costs about as much as 64 squares.
    changes = WIDTH * (max(inputs, WIDTH) + max(outputs, WIDTH))
    return (
        SIDE * SIDE * ((squares + 64) * inputs * outputs + squares * changes)
        < n * rows * columns * 9 * inputs * outputs
    )


def convolve(x: View, w: View, shape: Shape, padding: Pair) -> View:
    y, work = reserve(shape, x.dtype), _Work(x, w, shape, padding)

    def forward(lane: int) -> None:
        for images, squares, products in work.pieces(lane):
            matmul(left_operand(squares), work.filters, products)
            from_planes(products, y.part(*images), _OF_OUTPUT, work.counts)

    side_by_side(len(work.lanes), forward)
    return y


def gradients(dy: View, x: View, w: View, padding: Pair, wants_dx: bool) -> tuple[View, View]:
    """Of x, if it is wanted, and of w in a part for each lane."""
    work, (inputs, outputs) = _Work(x, w, dy.shape, padding), w.shape[2:]
    dx, dw = reserve(x.shape, x.dtype), reserve((len(work.lanes), 3, 3, inputs * outputs), x.dtype)

    def backward(lane: int) -> None:
        planes = empty_planes(1, inputs * outputs, x.dtype)
        dfilters, so_far = planes.reshape(SIDE * SIDE, inputs, outputs), None
        for images, squares, dproducts in work.pieces(lane):
            to_planes(dy.part(*images), dproducts, _OF_OUTPUT, work.counts)
            matmul(left_operand(squares.permute((0, 2, 1))), dproducts, dfilters, addend=so_far)
            so_far = dfilters
            if wants_dx:
                matmul(left_operand(dproducts), turned, squares)
                from_planes(squares, dx.part(*images), _OF_IMAGE, work.counts, padding)
        from_planes(planes, dw.part(lane, lane + 1), _OF_FILTER)

    turned = copy(work.filters.permute((0, 2, 1))) if wants_dx else work.filters
    side_by_side(len(work.lanes), backward)
    return dx, dw.reshape(len(work.lanes), *w.shape)


def count_lanes(y: Shape, inputs: int) -> int:
    squares = y[0] * -(-y[1] // STEP) * -(-y[2] // STEP)
    return min(y[0], 8, 1 << max(1, (squares // (2 * (inputs + y[3]))).bit_length() - 1))


class _Work:
    """Shares the images among lanes, and cuts each lane's into chunks that stay in the cache."""

    def __init__(self, x: View, w: View, y: Shape, padding: Pair) -> None:
        self.x, self.padding, self.channels = x, padding, w.shape[2:]
        self.counts, (inputs, outputs), n = (-(-y[1] // STEP), -(-y[2] // STEP)), self.channels, y[0]
        lanes, squares = count_lanes(y, inputs), n * self.counts[0] * self.counts[1]
        each = min(n // lanes, -(-squares // (lanes * max(_LEAST, _CHUNK // (inputs + outputs)))))
        cuts = [n * i // (lanes * each) for i in range(lanes * each + 1)]
        self.lanes = [[(cuts[i], cuts[i + 1]) for i in range(lane * each, (lane + 1) * each)] for lane in range(lanes)]
        planes = to_planes(w.reshape(1, 3, 3, inputs * outputs), empty_planes(1, inputs * outputs, x.dtype), _OF_FILTER)
        self.filters = planes.reshape(SIDE * SIDE, inputs, outputs)

    def pieces(self, lane: int) -> Iterator[tuple[Pair, View, View]]:
        """A few images, their squares as (36, squares, inputs), and room for (36, squares, outputs)."""
        each = self.counts[0] * self.counts[1]
        most = max(stop - start for start, stop in self.lanes[lane]) * each
        rooms = [empty_planes(most, channels, self.x.dtype) for channels in self.channels]
        for start, stop in self.lanes[lane]:
            of_x, of_y = (first_squares(room, (stop - start) * each) for room in rooms)
            yield (start, stop), to_planes(self.x.part(start, stop), of_x, _OF_IMAGE, self.counts, self.padding), of_y
