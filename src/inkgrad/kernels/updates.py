"""The optimizers' rules, each one pass over a parameter. `inkgrad.optim` states them as formulas."""

import math

from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel
from inkgrad.kernels.pointers import Doubles, Floats, given, real, share

_UNIT = 1024  # elements; tasks are cut at multiples of this


@Kernel
def sgd(
    task: int,
    scratch: Floats,
    weights: Floats,
    gradient: Floats,
    velocity: Floats,  # None without momentum
    lr: Doubles,
    momentum: Floats,
    nesterov: int,
    weight_decay: Floats,
    size: int,
    tasks: int,
) -> None:
    step, keep, decay = real(weights, -lr[0]), momentum[0], weight_decay[0]
    for i in range(*share(task, tasks, size, _UNIT)):
        direction = gradient[i] + decay * weights[i]
        if given(velocity):
            velocity[i] = moving = flush(weights, keep * velocity[i] + direction)
            direction = keep * moving + direction if nesterov else moving
        weights[i] = flush(weights, direction * step + weights[i])


@Kernel
def count_step(task: int, scratch: Floats, count: Doubles) -> None:
    count[0] += 1


@Kernel
def adam(
    task: int,
    scratch: Floats,
    weights: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    count: Doubles,  # steps so far, this one included
    lr: Doubles,
    beta1: Doubles,
    beta2: Doubles,
    eps: Floats,
    penalty: Floats,  # weight decay that joins the gradient (Adam)
    shrinkage: Doubles,  # weight decay that bypasses it (AdamW)
    size: int,
    tasks: int,
) -> None:
    step = real(weights, lr[0] / (1 - beta1[0] ** count[0]))
    correction = real(weights, 1 / (1 - beta2[0] ** count[0]))
    mean_rate, square_rate = real(weights, 1 - beta1[0]), real(weights, 1 - beta2[0])
    shrink, decay, floor = real(weights, 1 - lr[0] * shrinkage[0]), penalty[0], eps[0]
    for i in range(*share(task, tasks, size, _UNIT)):
        g = flush(weights, gradient[i] + decay * weights[i])
        mean[i] = m = flush(weights, mean[i] + mean_rate * (g - mean[i]))
        v = square[i] + square_rate * (g * g - square[i])
        square[i] = v = real(weights, 0) if v < real(weights, 1e-34) else v
        weights[i] = flush(weights, shrink * weights[i] - step * m / (math.sqrt(v * correction) + floor))


@helper
def flush(like: Floats, value: float) -> float:
    """What decays for long enough becomes a denormal number, and those are up to 100 times slower."""
    return real(like, 0) if abs(value) < real(like, 1e-17) else value
