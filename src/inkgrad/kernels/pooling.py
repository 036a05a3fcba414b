"""Max and average pooling over (n, height, width, channels) images."""

from inkgrad.kernels.products.matmul import offsets
from inkgrad.kernels.runtime.blocks import LANES, load, maximum, store, where_greater, zeros
from inkgrad.kernels.runtime.launch import Kernel, tasks_for
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.pointers import Floats, Ints, given, share
from inkgrad.kernels.runtime.views import Shape, View, reserve

Pair = tuple[int, int]


def pool(x: View, shape: Shape, size: Pair, stride: Pair, largest: bool) -> View:
    out, n, tasks = reserve(shape, x.dtype), shape[0], tasks_for(x.size, most=min(16, shape[0]))
    _pool(tasks, x, out, *_windows(x.shape, shape, size, stride), largest, n, x.size // n, shape[3], tasks)
    return out


def unpool(dy: View, x: View | None, y: View | None, shape: Shape, size: Pair, stride: Pair) -> View:
    """Send each dy to the first place in its window where x equals the maximum y; with no y, to all alike."""
    dx, n = reserve(shape, dy.dtype), shape[0]
    tasks = tasks_for(dx.size, most=min(16, n))
    _unpool(tasks, dy, x, y, dx, *_windows(shape, dy.shape, size, stride), n, dx.size // n, shape[3], tasks)
    return dx


def _windows(x: Shape, y: Shape, size: Pair, stride: Pair) -> tuple[Array, int, Array, int]:
    """Where each window starts in an image and where its pixels are, each with their number."""
    line, channels = x[2] * x[3], x[3]
    windows = offsets([(y[1], stride[0] * line), (y[2], stride[1] * channels)])
    return windows, y[1] * y[2], offsets([(size[0], line), (size[1], channels)]), size[0] * size[1]


@Kernel
def _pool(
    task: int,
    scratch: Floats,
    x: Floats,
    out: Floats,
    windows: Ints,
    window_count: int,
    taps: Ints,
    tap_count: int,
    largest: int,
    n: int,
    image_size: int,
    channels: int,
    tasks: int,
) -> None:
    blank, weight = zeros(x, 1, 1), 1 if largest else 1 / tap_count
    for image in range(*share(task, tasks, n, 1)):
        for window in range(window_count):
            for c in range(0, channels, LANES):
                corner = x + (image * image_size + windows[window] + c)
                result = load(blank, corner, channels - c)
                for tap in range(1, tap_count):
                    value = load(blank, corner + taps[tap], channels - c)
                    result = maximum(value, result) if largest else result + value
                store(out + ((image * window_count + window) * channels + c), result * weight, channels - c)


@Kernel
def _unpool(
    task: int,
    scratch: Floats,
    dy: Floats,
    x: Floats,
    y: Floats,
    dx: Floats,
    windows: Ints,
    window_count: int,
    taps: Ints,
    tap_count: int,
    n: int,
    image_size: int,
    channels: int,
    tasks: int,
) -> None:
    blank = zeros(dy, 1, 1)
    for image in range(*share(task, tasks, n, 1)):
        for i in range(image * image_size, (image + 1) * image_size):
            dx[i] = 0
        for window in range(window_count):
            for c in range(0, channels, LANES):
                here, wanted = (image * window_count + window) * channels + c, channels - c
                owed = load(blank, dy + here, wanted)
                for tap in range(tap_count):
                    there = image * image_size + windows[window] + taps[tap] + c
                    if given(y):
                        paid = where_greater(load(blank, y + here, wanted), load(blank, x + there, wanted), 0, owed)
                        owed -= paid
                    else:
                        paid = owed * (1 / tap_count)
                    store(dx + there, load(blank, dx + there, wanted) + paid, wanted)
