"""Loss kernels. Each returns the mean loss together with its gradient, which costs almost nothing more."""

import math

from inkgrad.kernels.blocks import LANES
from inkgrad.kernels.launch import Kernel, tasks_for
from inkgrad.kernels.matmul import add_parts
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Floats, Ints, real, share


def cross_entropy(logits: Array, labels: Array, smoothing: float) -> tuple[Array, Array]:
    n, classes = logits.shape
    tasks = tasks_for(32 * logits.size, most=16)
    parts, gradient = empty((tasks,), logits.dtype), empty(logits.shape, logits.dtype)
    _cross_entropy(tasks, logits, labels, smoothing, parts, gradient, n, classes, tasks)
    return add_parts(parts, empty((), logits.dtype)), gradient


@Kernel
def _cross_entropy(
    task: int,
    scratch: Floats,
    logits: Floats,
    labels: Ints,
    smoothing: Floats,
    parts: Floats,
    gradient: Floats,
    n: int,
    classes: int,
    tasks: int,
) -> None:
    # The target is `floor` for every class, and `peak` more for the right one.
    floor, peak, weight = (
        smoothing[0] / real(logits, classes),
        real(logits, 1) - smoothing[0],
        real(logits, 1 / n),
    )
    loss = 0.0
    for sample in range(*share(task, tasks, n, 8)):
        z, dz, label = logits + sample * classes, gradient + sample * classes, labels[sample]
        top = z[0]
        for c in range(classes):
            top = max(top, z[c])
        total = shifted = real(logits, 0)
        for c in range(classes):
            # Subtracting the largest logit keeps exp finite. Below e^-40 are only slow, denormal gradients.
            dz[c] = real(logits, 0) if z[c] - top < -40 else math.exp(z[c] - top)
            total += dz[c]
            shifted += z[c] - top
        right = z[label] - top if 0 <= label < classes else real(logits, math.nan)
        loss += math.log(total) - peak * right - (floor * shifted if floor else real(logits, 0))
        scale = weight / total
        for c in range(classes):  # (softmax - target) / n
            dz[c] = dz[c] * scale - (floor + peak if c == label else floor) * weight
    parts[task] = loss / n


def squared_error(predictions: Array, targets: Array) -> tuple[Array, Array]:
    tasks = tasks_for(4 * predictions.size)
    parts, gradient = empty((tasks,), predictions.dtype), empty(predictions.shape, predictions.dtype)
    _squared_error(tasks, predictions, targets, parts, gradient, predictions.size, tasks)
    return add_parts(parts, empty((), predictions.dtype)), gradient


@Kernel
def _squared_error(
    task: int,
    scratch: Floats,
    predictions: Floats,
    targets: Floats,
    parts: Floats,
    gradient: Floats,
    size: int,
    tasks: int,
) -> None:
    loss, weight = 0.0, real(gradient, 2 / size)
    for i in range(*share(task, tasks, size, LANES)):
        error = predictions[i] - targets[i]
        loss += error * error
        gradient[i] = error * weight
    parts[task] = loss / size
