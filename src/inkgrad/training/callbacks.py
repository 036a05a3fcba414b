"""Callbacks: code that runs at set points of a fit."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from inkgrad.data.batches import check_count
from inkgrad.errors import InkgradError
from inkgrad.files import PathLike
from inkgrad.kernels.runtime.memory import Array
from inkgrad.training.checkpoint import learned_arrays

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner


class Callback:
    """Write the hooks that you need. Its attributes go into checkpoints."""

    order = 0  # lower runs first

    def before_fit(self, learner: Learner) -> None:
        """Called before a checkpoint is resumed, so this is the place to reset state."""

    def before_epoch(self, learner: Learner) -> None:
        """May replace `learner.data.train`."""

    def after_step(self, learner: Learner) -> None:
        """After each update, with every `grad` still set. Having this hook makes steps somewhat slower."""

    def on_progress(self, learner: Learner) -> None:
        """Some ten times a second, between steps."""

    def before_validation(self, learner: Learner) -> None:
        """After an epoch's last step."""

    def after_epoch(self, learner: Learner) -> None:
        """`learner.history[-1]` has the epoch's figures."""

    def after_fit(self, learner: Learner) -> None:
        """When a fit has finished."""

    def close(self, learner: Learner) -> None:
        """When a fit has ended, even by an error."""


class EarlyStopping(Callback):
    """Stop once `monitor` has not improved for `patience` epochs, and go back to the best epoch's weights.

    Higher is better unless the name has "loss" or "error" in it; `higher_is_better` overrides that.
    """

    def __init__(self, monitor: str = "valid_loss", patience: int = 3, *, higher_is_better: bool | None = None) -> None:
        self.monitor, self.patience = monitor, check_count(patience, "patience")
        falls = "loss" in monitor or "error" in monitor if higher_is_better is None else not higher_is_better
        self.sign = -1 if falls else 1

    def before_fit(self, learner: Learner) -> None:
        if self.monitor.startswith("valid_") and learner.data.valid is None:
            raise InkgradError(f"EarlyStopping watches {self.monitor}, but there is no validation set")
        self.best, self.waited = -math.inf, 0
        self.weights: list[Array] = []

    def after_epoch(self, learner: Learner) -> None:
        if self.monitor not in (figures := learner.history[-1]):
            raise InkgradError(f"EarlyStopping watches {self.monitor}, but the history has {', '.join(figures)}")
        if (score := self.sign * figures[self.monitor]) > self.best:
            self.best, self.waited, self.weights = (score, 0, [array.copy() for array in learned_arrays(learner)])
        else:
            self.waited += 1
            if self.waited >= self.patience:
                learner.stop()

    def after_fit(self, learner: Learner) -> None:
        for array, best in zip(learned_arrays(learner), self.weights, strict=False):
            array[...] = best


class WeightAverage(Callback):
    """End a fit on the mean of the weights after each of its last `epochs` epochs, BatchNorm's averages too."""

    def __init__(self, epochs: int = 5) -> None:
        self.epochs = check_count(epochs, "epochs")

    def before_fit(self, learner: Learner) -> None:
        self.count = 0
        self.sums: list[Array] = []

    def before_validation(self, learner: Learner) -> None:
        left = learner.run.epochs - learner.run.done
        if left >= self.epochs:
            return
        arrays = [array for array in learned_arrays(learner) if array.dtype.kind == "f"]
        self.sums = [
            total + array for total, array in zip(self.sums or [np.zeros(1)] * len(arrays), arrays, strict=True)
        ]
        self.count += 1
        if not left:  # before the last validation, so that the history describes the final weights
            for array, total in zip(arrays, self.sums, strict=True):
                array[...] = total / self.count


class Checkpoint(Callback):
    """After each epoch, save all that `fit(..., resume=path)` needs."""

    order = 100  # after the callbacks whose state it saves

    def __init__(self, path: PathLike) -> None:
        self.path = path

    def after_epoch(self, learner: Learner) -> None:
        learner.save_checkpoint(self.path)

    def state_dict(self) -> dict[str, Any]:
        return {}
