"""The training step, and its replay.

`Stepper.step` is the whole of training: batch, forward, loss, backward, update. When every part is built in,
the kernel calls of the first step are recorded, and later steps repeat them with no Python in between. What
changes from step to step (the rows, the learning rate, the step number) is in arrays that the kernels read.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from inkgrad.autograd import randomness, tape
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels import steps
from inkgrad.kernels.launch import Program, recording
from inkgrad.kernels.memory import Array, empty
from inkgrad.nn.containers import is_built_in
from inkgrad.nn.losses import is_built_in_loss
from inkgrad.training.augment import Augment
from inkgrad.training.optimizers import SGD, Optimizer, is_built_in_optimizer

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner


class Stepper:
    """Runs epochs on one training set. It keeps each batch's loss and, if asked, each sample's output."""

    def __init__(self, learner: Learner, scheduled: bool, keeps_outputs: bool, keeps_gradients: bool) -> None:
        self.parts = parts_of(learner)
        self.network, self.optimizer, self.loss, self.augment, self.x, y, self.batch_size = self.parts[:7]
        self.learner, self.keeps_gradients = learner, keeps_gradients
        self.parameters = learner.parameters()
        shape = (len(self.x), *learner.output_shape())
        self.y = self.loss.checked_targets(shape, y) if is_built_in_loss(self.loss) else y
        self.batches = learner.steps_per_epoch
        self.samples = min(len(self.x), self.batches * self.batch_size)
        self.order, self.losses = np.zeros(len(self.x), np.int64), np.zeros(self.batches)
        self.rates = np.zeros(self.batches) if scheduled else None
        self.outputs = empty((self.samples, *shape[1:]), np.float32) if keeps_outputs else None
        self.cursor, self.key = np.zeros(2, np.int64), np.zeros(2, np.int64)
        self.descent = np.zeros(1, np.float32)
        self.replayed = False
        self._programs: dict[int, tuple[Program, list[Array | None]]] = {}  # by batch size

    def start_epoch(self, seed: int, epoch: int, step: int) -> None:
        count = len(self.order)
        self.order[:] = (
            np.random.default_rng([seed, epoch]).permutation(count) if self.learner.shuffle else range(count)
        )
        self.cursor[:], self.key[:] = 0, (seed, step)

    @property
    def done(self) -> int:
        """Steps so far in this epoch."""
        return int(self.cursor[steps.BATCH])

    def advance(self, most: int) -> None:
        """Take at least one step, and at most this many."""
        left = self.samples - int(self.cursor[steps.SAMPLE])
        size = min(self.batch_size, left)
        count = min(most, left // size)
        program, gradients = self._programs.get(size, (None, []))
        if program is not None and program.is_current:
            program.run(count)
            for parameter, gradient in zip(self.parameters, gradients, strict=True):
                parameter.grad = gradient
            return
        self.parameters, built_in = self.learner.parameters(), self._is_built_in()
        self.replayed = built_in and self.learner.replay
        descends = built_in and self._is_plain_sgd()
        if self.replayed:
            with recording() as program:
                self.step(size, descends)
            self._programs[size] = program, [parameter.grad for parameter in self.parameters]
        else:
            for _ in range(count):
                self.step(size, descends)

    def step(self, size: int, descends: bool) -> None:
        """One step on the next `size` samples. `descends`: the backward pass may update the weights itself."""
        if isinstance(self.optimizer, Optimizer):
            steps.begin(1, self.descent, self.optimizer.rate, self.rates, self.cursor)
        elif self.rates is not None:
            self.optimizer.lr = float(self.rates[self.done])
        for parameter in self.parameters:
            parameter.grad = None
        y, x = (steps.take(self.y, self.order, self.cursor, size), steps.take(self.x, self.order, self.cursor, size))
        if self.augment is not None:
            x = self.augment(x, self.key)
        with randomness.training(self.key):
            output = self.network(Tensor(x))
            loss = apply_loss(self.loss, output, Tensor(y))
        if descends:
            tape.backpropagate(loss, tape.ONES[loss.dtype], self.descent, self.optimizer.parameters)
        else:
            loss.backward()
        self.optimizer.step()
        loss_value, kept = (np.asarray(tensor.data, np.float32, order="C") for tensor in (loss, output))
        if self.outputs is not None and kept.shape != (size, *self.outputs.shape[1:]):
            raise ShapeError(
                f"the network gave {kept.shape} in training, but {self.outputs.shape[1:]} a sample outside it"
            )
        steps.finish(1, loss_value, kept, self.losses, self.outputs, self.cursor, self.key, size, kept.size // size)

    def mean_loss(self) -> float:
        """Over the samples so far, so that a short last batch counts for less."""
        sizes = np.minimum(self.batch_size, self.samples - self.batch_size * np.arange(self.done))
        return float((self.losses[: self.done] * sizes).sum() / sizes.sum())

    def labels(self) -> Array:
        """The targets that go with `outputs`."""
        return self.y[self.order[: self.samples]]

    def _is_built_in(self) -> bool:
        parts = is_built_in_loss(self.loss), is_built_in_optimizer(self.optimizer), is_built_in(self.network)
        return all(parts) and (self.augment is None or type(self.augment) is Augment)

    def _is_plain_sgd(self) -> bool:
        rule = self.optimizer
        return type(rule) is SGD and not (rule.momentum or rule.weight_decay or self.keeps_gradients)


def parts_of(learner: Learner) -> tuple[Any, ...]:
    """What a Stepper is made for. A callback that replaces any of these gets a new one."""
    x, y = learner.data.train
    settings = learner.batch_size, learner.drop_last, learner.replay
    return learner.model, learner.optimizer, learner.loss, learner.augment, x, y, *settings


def apply_loss(loss: Any, output: Tensor, targets: Tensor) -> Tensor:
    before, tape.state.in_loss = tape.state.in_loss, True
    try:
        value = loss(output, targets)
    finally:
        tape.state.in_loss = before
    if not isinstance(value, Tensor):
        raise InkgradError(f"the loss must be a Tensor, made by Tensor operations; it gave {type(value).__name__}")
    if value.size != 1:
        raise ShapeError(f"the loss must be one number, not shape {value.shape}; take its mean()")
    return value
