"""Schedulers lower an optimizer's rate between epochs. Give one to a Learner as a callback, or call its `step`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal

from inkgrad.data.batches import check_count
from inkgrad.errors import InkgradError
from inkgrad.training.callbacks import Callback

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner


class _Scheduler(Callback):
    def __init__(self, optimizer: Any) -> None:
        if not hasattr(optimizer, "lr"):
            raise InkgradError(f"{type(self).__name__} takes the optimizer first, not {optimizer!r}")
        self.optimizer = optimizer

    def before_fit(self, learner: Learner) -> None:
        if learner.optimizer is not self.optimizer:
            raise InkgradError(f"{type(self).__name__} was made for another optimizer than this Learner's")
        if learner.run.schedule != "constant":
            raise InkgradError(f"{type(self).__name__} and the schedule {learner.run.schedule} would both set the rate")

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}


class StepLR(_Scheduler):
    """Multiplies the rate by `gamma` after every `step_size` epochs."""

    def __init__(self, optimizer: Any, step_size: int, gamma: float = 0.1) -> None:
        super().__init__(optimizer)
        self.step_size, self.gamma, self.epochs = check_count(step_size, "step_size"), gamma, 0

    def step(self) -> None:
        self.epochs += 1
        if self.epochs % self.step_size == 0:
            self.optimizer.lr *= self.gamma

    def after_epoch(self, learner: Learner) -> None:
        self.step()


class ReduceLROnPlateau(_Scheduler):
    """Multiplies the rate by `factor` once a figure has gone more than `patience` epochs without improving.

    To improve is to beat the best so far by the share `threshold`. In a Learner the figure is the history's
    `monitor`. `mode` is "min" or "max"; unless given, it is "min" for a loss or an error and "max" otherwise.
    """

    def __init__(
        self,
        optimizer: Any,
        mode: Literal["min", "max"] | None = None,
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        *,
        min_lr: float = 0.0,
        monitor: str = "valid_loss",
    ) -> None:
        super().__init__(optimizer)
        mode = mode or ("min" if "loss" in monitor or "error" in monitor else "max")
        if mode not in ("min", "max") or not 0 < factor < 1:
            raise InkgradError(
                f'the mode must be "min" or "max" and the factor between 0 and 1, not {mode!r}, {factor}'
            )
        self.sign, self.factor, self.patience = 1 if mode == "max" else -1, factor, patience
        self.threshold, self.min_lr, self.monitor = threshold, min_lr, monitor
        self.to_beat, self.waited = -math.inf, 0

    def step(self, figure: Any) -> None:
        if (score := self.sign * float(figure)) > self.to_beat:
            self.to_beat, self.waited = score + self.threshold * abs(score), 0
        else:
            self.waited += 1
        if self.waited > self.patience:
            self.optimizer.lr = max(self.optimizer.lr * self.factor, min(self.min_lr, self.optimizer.lr))
            self.waited = 0

    def after_epoch(self, learner: Learner) -> None:
        if self.monitor not in (figures := learner.history[-1]):
            raise InkgradError(f"ReduceLROnPlateau watches {self.monitor}, but the history has {', '.join(figures)}")
        self.step(figures[self.monitor])
