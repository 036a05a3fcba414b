"""Moving numbers without arithmetic: copying between layouts, and clearing what a padding leaves bare."""

import math
from collections.abc import Sequence

import numpy as np

from inkgrad.kernels.loops.loop import Loop, common_loops
from inkgrad.kernels.products.matmul import offsets
from inkgrad.kernels.runtime.blocks import ALL, LANES, load_rows, store, store_rows, transposed, zeros
from inkgrad.kernels.runtime.launch import Kernel, tasks_for
from inkgrad.kernels.runtime.pointers import Floats, Ints, Raw, pointer_like, share
from inkgrad.kernels.runtime.views import View, reserve

Window = tuple[tuple[int, int, int], ...]  # (start, count, step) for each axis


def copy(source: View, out: View | None = None) -> View:
    """Into `out`, or into a new contiguous buffer."""
    out = out or reserve(source.shape, source.dtype)
    if not out.size:
        return out
    if is_transposed(source) and out.is_contiguous:
        _swap_axes(source, out)
    elif common_loops(out.size, [source.steps, out.steps]) is None:
        copy(copy(source), out)
    else:
        loop = Loop(out.size)
        loop.store(out, loop.load(source))
        loop.launch()
    return out


def contiguous(view: View) -> View:
    return view if view.is_contiguous else copy(view)


def is_transposed(view: View) -> bool:
    """Whether neighbours in memory lie along another loop than the last, so that whole squares should be turned."""
    along = [count for count, stride in view.steps[:-1] if stride == 1]
    return view.dtype.kind == "f" and bool(along) and view.steps[-1][1] != 0 and min(along[0], view.steps[-1][0]) > 3


def _swap_axes(source: View, out: View) -> None:
    counts = [count for count, _ in source.steps]
    in_out = [(count, math.prod(counts[index + 1 :])) for index, count in enumerate(counts)]
    unit = [stride for _, stride in source.steps].index(1)
    others = [offsets((*steps[:unit], *steps[unit + 1 : -1])) for steps in (source.steps, in_out)]
    (height, across), (width, down), tasks = source.steps[-1], in_out[unit], tasks_for(2 * out.size, most=8)
    _transpose(
        tasks, source.first_element(), out, *others, out.size // (height * width), height, width, across, down, tasks
    )


@Kernel
def _transpose(
    task: int,
    scratch: Floats,
    x: Floats,
    out: Floats,
    x_starts: Ints,
    out_starts: Ints,
    count: int,
    height: int,
    width: int,
    x_stride: int,
    out_stride: int,
    tasks: int,
) -> None:
    square, bands = zeros(x, LANES, 1), (width + LANES - 1) // LANES
    for index in range(*share(task, tasks, count * bands, 1)):
        source, target, left = x + x_starts[index // bands], out + out_starts[index // bands], index % bands * LANES
        for top in range(0, height, LANES):
            block = load_rows(square, source + (top * x_stride + left), x_stride, height - top, width - left)
            store_rows(target + (left * out_stride + top), transposed(block), out_stride, width - left, height - top)


def clear_around(out: View, windows: Sequence[Window]) -> None:
    """Set to zero what lies outside the windows of a contiguous view."""
    # The same pattern repeats along leading axes that every window spans, and is solid along such trailing ones.
    cut = [axis for axis, size in enumerate(out.shape) if any(window[axis][1] != size for window in windows)]
    first, last = (cut[0], cut[-1] + 1) if cut else (0, 0)
    bare = np.ones(out.shape[first:last], bool)
    for window in windows:
        bare[np.ix_(*(start + step * np.arange(count) for start, count, step in window[first:last]))] = False
    solid = math.prod(out.shape[last:]) * out.dtype.itemsize
    edges = np.flatnonzero(np.diff(bare.ravel(), prepend=False, append=False)).astype(np.int64) * solid
    if len(edges):
        repeats = math.prod(out.shape[:first])
        tasks = min(repeats, 2 if out.size < 1 << 18 else 8) if out.size > 4096 else 1
        _clear(tasks, out, edges, len(edges), repeats, bare.size * solid, tasks)


@Kernel
def _clear(task: int, scratch: Floats, out: Raw, edges: Ints, count: int, repeats: int, size: int, tasks: int) -> None:
    blank = zeros(scratch, 1, 1)
    for repeat in range(*share(task, tasks, repeats, 1)):
        for edge in range(0, count, 2):
            start, stop = repeat * size + edges[edge], repeat * size + edges[edge + 1]
            if (stop - start) % (4 * LANES):
                for i in range(start, stop):
                    out[i] = 0
            else:
                for i in range(start, stop, 4 * LANES):
                    store(pointer_like(scratch, out + i), blank, ALL)
