"""The kernels that let one recorded step stand for every step: they follow a cursor through an epoch."""

from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.noise import STEP
from inkgrad.kernels.pointers import Doubles, Floats, Ints, Raw, given, prefetch, share

BATCH, SAMPLE = 0, 1  # the two numbers in a cursor: batches and samples done in this epoch


def take(source: Array, order: Array, cursor: Array, n: int) -> Array:
    """The next n rows of `source`, in `order`."""
    out = empty((n, *source.shape[1:]), source.dtype)
    tasks = tasks_for(out.nbytes, most=8)
    _take(tasks, source, order, cursor, out, n, len(order), out.nbytes // n, tasks)
    return out


@Kernel
def _take(
    task: int,
    scratch: Floats,
    source: Raw,
    order: Ints,
    cursor: Ints,
    out: Raw,
    n: int,
    total: int,
    size: int,
    tasks: int,
) -> None:
    for row in range(*share(task, tasks, n, 1)):
        position = cursor[SAMPLE] + row
        sample, target = source + order[position] * size, out + row * size
        for i in range(size):
            target[i] = sample[i]
        if position + n < total:  # shuffled rows are far apart in memory: ask now for the next batch's
            for i in range(0, size, 64):
                prefetch(source + (order[position + n] * size + i))


@Kernel
def begin(task: int, scratch: Floats, descent: Floats, lr: Doubles, rates: Doubles, cursor: Ints) -> None:
    """Set this step's learning rate, if there is a schedule, and `descent` to its negative."""
    if given(rates):
        lr[0] = rates[cursor[BATCH]]
    descent[0] = -lr[0]


@Kernel
def finish(
    task: int,
    scratch: Floats,
    loss: Floats,
    output: Floats,
    losses: Doubles,  # one for each batch of the epoch
    outputs: Floats,  # None, or `width` numbers for each sample of the epoch
    cursor: Ints,
    key: Ints,
    n: int,
    width: int,
) -> None:
    """Keep what the metrics need, and move on."""
    losses[cursor[BATCH]] = loss[0]
    if given(outputs):
        target = outputs + cursor[SAMPLE] * width
        for i in range(n * width):
            target[i] = output[i]
    cursor[BATCH] += 1
    cursor[SAMPLE] += n
    key[STEP] += 1
