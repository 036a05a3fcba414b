"""Schedules. Each gives the share of the learning rate to use at `step`, from 0, of a fit's `steps`."""

import math
from collections.abc import Callable

Schedule = Callable[[int, int], float]


def constant(step: int, steps: int) -> float:
    """The optimizer's own rate throughout. A callback may change it."""
    return 1.0


def one_cycle(step: int, steps: int, warmup: float = 0.2) -> float:
    """A straight rise over the first `warmup` of the steps, then a straight fall towards 0."""
    rising = (step + 1) / (warmup * steps) if warmup else 1.0
    return min(1.0, rising, (steps - step) / ((1 - warmup) * steps))


def cosine(step: int, steps: int) -> float:
    """Half a cosine wave, from 1 towards 0."""
    return (1 + math.cos(math.pi * step / steps)) / 2
