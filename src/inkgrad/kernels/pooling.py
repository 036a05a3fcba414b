"""Max and average pooling over (n, height, width, channels) images."""

from inkgrad.kernels.blocks import LANES, load, store, where_greater, zeros
from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.matmul import Offsets, grid
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Floats, Ints, given, share

Pair = tuple[int, int]


def pool(x: Array, size: Pair, stride: Pair, largest: bool) -> Array:
    (n, _, _, channels), (shape, windows, taps) = x.shape, _windows(x.shape, size, stride)
    out, tasks = empty((n, *shape, channels), x.dtype), tasks_for(x.size, most=min(16, n))
    _pool(tasks, x, out, *windows, *taps, largest, n, x.size // n, channels, tasks)
    return out


def unpool(dy: Array, x: Array, y: Array | None, size: Pair, stride: Pair) -> Array:
    """Send each dy to the first place in its window where x equals the maximum y; with no y, to all alike."""
    (n, _, _, channels), (_, windows, taps) = x.shape, _windows(x.shape, size, stride)
    dx, tasks = empty(x.shape, x.dtype), tasks_for(x.size, most=min(16, n))
    _unpool(tasks, dy, x, y, dx, *windows, *taps, n, x.size // n, channels, tasks)
    return dx


def _windows(shape: tuple[int, ...], size: Pair, stride: Pair) -> tuple[Pair, Offsets, Offsets]:
    """The output's height and width, where each window starts in an image, and where its pixels are."""
    _, height, width, channels = shape
    rows, columns = (height - size[0]) // stride[0] + 1, (width - size[1]) // stride[1] + 1
    windows = grid((rows, stride[0] * width * channels), (columns, stride[1] * channels))
    return (rows, columns), windows, grid((size[0], width * channels), (size[1], channels))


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
                    result = where_greater(value, result, value, result) if largest else result + value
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
    blank = zeros(x, 1, 1)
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
