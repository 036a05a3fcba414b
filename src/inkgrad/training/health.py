"""Noticing a run that has gone wrong."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np

from inkgrad.autograd import tape
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import DivergedError, ShapeError, TrainingWarning
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.module import outputs_in
from inkgrad.ops.elementwise import Elementwise

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner
    from inkgrad.training.stepper import Stepper


def warn_if_replaced(own: list[Tensor], trained: list[Tensor]) -> None:
    """A layer that was swapped for another leaves the optimizer holding the old one's weights."""
    if set(trained) - set(own) and (idle := [p.shape for p in set(own) - set(trained) if p.requires_grad]):
        message = f"the optimizer lacks parameters of shapes {sorted(idle)}; after replacing a layer, make a new one"
        warnings.warn(message, TrainingWarning, stacklevel=3)


def check_broadcasting(loss: Tensor, outputs: list[Tensor]) -> None:
    """A column of predictions less a row of targets is a square, and its mean trains nothing."""
    made = max((output._value.order for output in outputs if output._value), default=0)
    for value in tape.history(loss._value) if loss._value else ():
        shapes = {source.node.shape for source in value.inputs or ()}
        size = max(value.node.shape, default=0)
        if (
            value.order > made
            and isinstance(value.node.op, Elementwise)
            and size > 1
            and shapes == {(size,), (size, 1)}
        ):
            first, second = (source.node.shape for source in value.inputs[-2:])
            raise ShapeError(f"the loss broadcasts {first} against {second} to a square; reshape one to the other")


def check_losses(losses: Array, steps_before: int, learner: Learner) -> None:
    if not (finite := np.isfinite(losses)).all():
        first = int(finite.argmin())
        where = f"step {steps_before + first + 1} (epoch {len(learner.history) + 1})"
        raise DivergedError(f"the loss became {losses[first]} at {where}; {_advice(learner.run.lr)}")


def check_weights(learner: Learner) -> None:
    """The last update of an epoch has no loss after it to give it away."""
    if not all(np.isfinite(parameter.numbers()).all() for parameter in learner.parameters()):
        raise DivergedError(f"a weight was no longer finite after step {learner.step}; {_advice(learner.run.lr)}")


def warn_if_guessing(stepper: Stepper, lr: float | None) -> None:
    """Too high a rate often kills every unit without ever reaching NaN."""
    if stepper.outputs is None:
        return
    recent = max(1000, stepper.samples // 4)
    labels = stepper.labels()[-recent:]
    reached = float(np.mean(outputs_in(stepper.outputs)[0][-recent:].argmax(1) == labels))
    chance = np.unique(labels, return_counts=True)[1].max() / len(labels)
    if chance < 1 and reached < chance + 0.05 * (1 - chance):
        warnings.warn(
            f"training is stuck at chance: {reached:.1%} right, where always naming the commonest class gets "
            f"{chance:.1%}; {_advice(lr)}, or if it is tiny, a higher one",
            TrainingWarning,
            stacklevel=3,
        )


def _advice(lr: float | None) -> str:
    return "try a lower learning rate" + (f", such as {lr / 10:g}" if lr else "")
