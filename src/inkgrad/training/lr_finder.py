"""Leslie Smith's range test: train briefly at an ever higher rate, and see where the loss falls fastest."""

from __future__ import annotations

import contextlib
import copy
import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from inkgrad.data.batches import check_count
from inkgrad.errors import DivergedError, InkgradError, TrainingWarning
from inkgrad.kernels.runtime.memory import Array
from inkgrad.training.callbacks import Callback

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner

_MEMORY = 0.8  # of the running mean that smooths the losses
_BLOWN_UP = 3  # the test ends once the loss has risen by this many times its first size
_MARGIN = 10  # by the lowest loss the rate is already too high to go on with


@dataclass(frozen=True, repr=False)
class RateSearch:
    """The smoothed loss at each rate. `suggestion` is a tenth of the rate where it was lowest."""

    rates: Array
    losses: Array

    @property
    def suggestion(self) -> float:
        return float(f"{self.rates[self.losses.argmin()] / _MARGIN:.2g}")

    def plot(self) -> Any:
        from inkgrad import plots  # which needs matplotlib

        return plots.rate_search(self)

    def __repr__(self) -> str:
        return f"RateSearch(suggestion={self.suggestion:g}, tried {self.rates[0]:.2g} to {self.rates[-1]:.2g})"


class _Watch(Callback):
    def __init__(self) -> None:
        self.total, self.losses = 0.0, list[float]()

    def after_step(self, learner: Learner) -> None:
        self.total += (1 - _MEMORY) * (learner.batch_losses[-1] - self.total)
        self.losses.append(self.total / (1 - _MEMORY ** (len(self.losses) + 1)))  # corrected for starting at 0
        if self.losses[-1] - min(self.losses) > _BLOWN_UP * abs(self.losses[0]):
            raise DivergedError


def lr_find(learner: Learner, start: float = 1e-6, end: float = 10.0, steps: int = 100) -> RateSearch:
    """Take `steps` steps at rates from `start` to `end`, and leave the Learner as it was."""
    if not 0 < start < end < math.inf:
        raise InkgradError(f"lr_find needs a positive start below its end, not {start} and {end}")
    rates, watch = np.geomspace(start, end, check_count(steps, "steps")), _Watch()
    rows = np.resize(
        np.random.default_rng(learner.seed).permutation(len(learner.data.train)), steps * learner.batch_size
    )
    # A model that is a function cannot be copied, so the tensors are lent and then put back.
    kept = [(tensor, tensor.numbers().copy(), tensor.grad) for tensor in learner.parameters()]
    parts = copy.deepcopy((learner.model, learner.optimizer, learner.loss), {id(t): t for t, _, _ in kept})
    options: dict[str, Any] = {"batch_size": learner.batch_size, "seed": learner.seed, "augment": learner.augment}
    trial = type(learner)(learner.data.train[rows], *parts, [], callbacks=[watch], **options)
    try:
        with contextlib.suppress(DivergedError), warnings.catch_warnings(action="ignore", category=TrainingWarning):
            trial.fit(1, lr=1.0, schedule=lambda step, _: rates[step])
    finally:
        for tensor, numbers, gradient in kept:
            tensor.data[...], tensor.grad = numbers, gradient
    if not watch.losses:
        raise DivergedError("the loss is not finite even before the first step")
    return RateSearch(rates[: len(watch.losses)], np.array(watch.losses))
