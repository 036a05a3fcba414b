"""The training step. `Stepper.step` is the whole of training: batch, forward, loss, backward, update."""

from typing import Any, NamedTuple

import numpy as np

from inkgrad.autograd import randomness, tape
from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import holding, state, together
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.module import is_library, map_outputs, outputs_in
from inkgrad.ops.lookup import TAKE
from inkgrad.training import health
from inkgrad.training.repeats import Repeats


class Setup(NamedTuple):
    """What a Stepper is made for. A callback that replaces any of these gets a new one."""

    network: Any
    optimizer: Any
    loss: Any
    augment: Any
    x: Any  # an array, or a tuple of them
    y: Array
    batch_size: int
    drop_last: bool
    replay: bool


class Stepper:
    """Runs epochs on one training set. It keeps each batch's loss and, if asked, each sample's output."""

    def __init__(
        self, setup: Setup, columns: list[Array], batches: int, keeps_outputs: bool, keeps_gradients: bool
    ) -> None:
        """`columns` are the inputs and then the targets, contiguous and equally long."""
        self.setup, self.y, self.batches = setup, columns[-1], batches
        self.keeps_outputs, self.keeps_gradients = keeps_outputs, keeps_gradients
        self.columns = [Tensor.of(holding(column)) for column in columns]
        self.samples = min(len(self.y), batches * setup.batch_size)
        self.order, self.losses = np.zeros(len(self.y), np.int64), np.zeros(batches)
        self.keys = np.zeros((batches, 2), np.int64)  # (seed, step)
        self.rates: Array | None = None
        self.outputs: Any = None
        self.done = 0  # steps so far in this epoch
        self.replayed = False  # whether the latest step was one program
        self._with_gradients: list[Tensor] = []

    def start_epoch(self, order: Any, seed: int, step: int, rates: list[float] | None) -> None:
        self.order[:], self.done, self.rates = order, 0, None if rates is None else np.array(rates, np.float64)
        self.keys[:, 0], self.keys[:, 1] = seed, step + np.arange(self.batches)

    def step(self, repeats: Repeats) -> list[Any] | None:
        """Returns the loss and the outputs, or None if this is the last step over again."""
        (network, optimizer, criterion, augment, *_), (rows, key, rate) = self.setup, repeats.batch
        if self.rates is not None:
            optimizer.lr = scheduled = self.rates.item(self.done)
        while self._with_gradients:
            self._with_gradients.pop()._grad = None
        *inputs, targets = [column.apply(TAKE, (), rows) for column in self.columns]
        if augment is not None:
            own = is_library(augment)
            inputs[0] = (
                augment.distort(inputs[0], key) if own else Tensor(augment(inputs[0].data, key.numbers().copy()))
            )
        with randomness.training(self.keys[self.done], key):
            output = network(*inputs)
            loss = checked_loss(criterion(output, targets))
        if self.rates is not None and optimizer.lr != scheduled:
            repeats.optimizer = None  # the forward pass has set a rate of its own
        outputs = [output] if type(output) is Tensor else [x for x in outputs_in(output) if isinstance(x, Tensor)]
        if repeats.is_the_same_again([loss, *outputs], self.rates is not None):
            return None
        if not self.done:
            health.check_broadcasting(loss, outputs)
        self._with_gradients = together(tape.backpropagate, loss, None)
        if self.rates is None or repeats.optimizer is None:
            optimizer.step()
        else:
            optimizer.update(rate)
        while self._with_gradients and not self.keeps_gradients:
            self._with_gradients.pop()._grad = None  # and so no gradient is ever stored
        return [loss.detach(), map_outputs(Tensor.detach, output) if self.keeps_outputs else ()]

    def advance(self, most: int, parameters: list[Tensor], watch: Any = Repeats) -> Any:
        """Take at least one step, and at most this many."""
        network, optimizer, criterion, augment, _, _, batch_size, _, replay = self.setup
        size = min(batch_size, left := self.samples - self.done * batch_size)
        count, first = min(most, left // size), self.done
        rates = np.zeros(count) if self.rates is None else self.rates[first : first + count]
        tables = self.order[first * batch_size :][: count * size].reshape(count, size), self.keys[first:], rates
        may_repeat = replay and count > 1 and is_library(optimizer) and is_library(augment)
        repeats = watch(
            tables, optimizer if may_repeat else None, lambda at, *results: self._keep(first + at, size, *results)
        )
        # With none of the user's code in a step, the next cannot differ, and nobody can touch a shared array.
        foreseeable = may_repeat and is_library(network, loaded=True) and is_library(criterion)
        lent = [tensor for tensor in parameters if foreseeable and tensor._value is None and tensor.read(trusting=True)]
        self._with_gradients, outer = list(parameters), (state.watcher, state.at_once)
        state.watcher, state.at_once = repeats, state.at_once or not replay
        try:
            while repeats.done < count:
                repeats.take(self.step)
                repeats.skip_to(count if foreseeable else repeats.done)
                self.done = first + repeats.done
        finally:
            state.watcher, state.at_once = outer
            try:
                repeats.catch_up()
            finally:
                for tensor in lent:
                    tensor.share()
        self.replayed = replay and repeats.programs == 1
        if self.rates is not None and repeats.optimizer is not None:
            optimizer.lr = self.rates.item(self.done - 1)
        return repeats

    def mean_loss(self) -> float:
        """Over the samples so far, so that a short last batch counts for less."""
        size = self.setup.batch_size
        sizes = np.minimum(size, self.samples - size * np.arange(self.done))
        return float((self.losses[: self.done] * sizes).sum() / sizes.sum())

    def labels(self) -> Array:
        """The targets that go with `outputs`."""
        return self.y[self.order[: self.samples]]

    def _keep(self, step: int, size: int, losses: Array, outputs: Any) -> None:
        """Each array has a first axis of steps."""
        self.losses[step : step + len(losses)] = losses.ravel()
        if not self.keeps_outputs:
            return
        if self.outputs is None:
            self.outputs = map_outputs(lambda new: np.empty((self.samples, *new.shape[2:]), new.dtype), outputs)
        for kept, new in zip(outputs_in(self.outputs), outputs_in(outputs), strict=True):
            if new.ndim == 1 and kept is not outputs_in(self.outputs)[0]:  # each sample gets its batch's number
                new = new[:, None].repeat(size, 1)
            if new.shape[1:] != (size, *kept.shape[1:]):
                raise ShapeError(
                    f"metrics need one row of {kept.shape[1:]} for each sample, but {size} gave {new.shape[1:]}"
                )
            kept[step * self.setup.batch_size :][: len(new) * size] = new.reshape(-1, *new.shape[2:])


def checked_loss(value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise InkgradError(f"the loss must be a Tensor, made by Tensor operations; it gave {type(value).__name__}")
    if value.shape and value.size != 1:
        raise ShapeError(f"the loss must be one number, not shape {value.shape}; take its mean()")
    return value
