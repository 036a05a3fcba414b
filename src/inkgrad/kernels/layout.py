"""Kernels that move numbers without doing arithmetic on them: transposing and padding."""

from typing import Any

from numpy.typing import DTypeLike

from inkgrad.kernels.blocks import ALL, LANES, load, load_rows, store, store_rows, transposed, zeros
from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Floats, Pixels, share


def transpose(x: Array) -> Array:
    """Swap the last two axes, as a contiguous copy."""
    *batch, height, width = x.shape
    out, tasks = empty((*batch, width, height), x.dtype), tasks_for(x.size)
    _transpose(tasks, x, out, x.size // (height * width), height, width, tasks)
    return out


@Kernel
def _transpose(
    task: int, scratch: Floats, x: Floats, out: Floats, count: int, height: int, width: int, tasks: int
) -> None:
    square, bands = zeros(x, LANES, 1), (height + LANES - 1) // LANES
    for index in range(*share(task, tasks, count * bands, 1)):
        start, top = index // bands * height * width, index % bands * LANES
        for left in range(0, width, LANES):
            block = load_rows(square, x + (start + top * width + left), width, height - top, width - left)
            store_rows(out + (start + left * height + top), transposed(block), height, width - left, height - top)


def place(
    x: Array,
    size: tuple[int, int],
    corner: tuple[int, int],
    dtype: DTypeLike,
    *,
    spacing: tuple[int, int] = (1, 1),
    scale: float = 1.0,
    offset: float = 0.0,
) -> Array:
    """Lay each (h, w, c) image, times scale plus offset, on a canvas of zeros. What falls outside is cut off.

    Pixel (0, 0) goes to `corner`, and neighbouring pixels end up `spacing` apart.
    """
    n, height, width, channels = x.shape
    out = empty((n, *size, channels), dtype)
    tasks = tasks_for(out.size, most=min(16, n))
    _place(tasks, out, x, scale, offset, n, height, width, channels, *size, *corner, *spacing, tasks)
    return out


@Kernel
def _place(
    task: int,
    scratch: Floats,
    out: Floats,
    x: Pixels,
    scale: Floats,
    offset: Floats,
    n: int,
    height: int,
    width: int,
    channels: int,
    out_height: int,
    out_width: int,
    top: int,
    left: int,
    down: int,
    across: int,
    tasks: int,
) -> None:
    blank, line = zeros(out, 1, 1), out_width * channels
    # The columns of x that land on the canvas. Unless they are spaced out, they move as one run.
    first, last = max(0, -(left // across)), min(width, (out_width - 1 - left) // across + 1)
    runs, length = (1, (last - first) * channels) if across == 1 else (last - first, channels)
    for image in range(*share(task, tasks, n, 1)):
        for y in range(out_height):
            target, row = out + (image * out_height + y) * line, (y - top) // down
            filled = 0
            if 0 <= row < height and row * down + top == y and first < last:
                for run in range(runs):
                    start = ((first + run) * across + left) * channels
                    _clear(blank, target + filled, start - filled)
                    source = x + ((image * height + row) * width + first + run) * channels
                    for i in range(0, length, LANES):
                        store(
                            target + (start + i),
                            load(blank, source + i, length - i) * scale[0] + offset[0],
                            length - i,
                        )
                    filled = start + length
            _clear(blank, target + filled, line - filled)


@helper
def _clear(blank: Any, target: Floats, count: int) -> None:
    for i in range(0, count, LANES):
        store(target + i, blank, min(count - i, ALL))
