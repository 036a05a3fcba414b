"""The `Learner`: data, a model, an optimizer and a loss, and the loop over epochs that joins them."""

import copy
import dataclasses
import math
import operator
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.losses import cross_entropy
from inkgrad.autograd.steps import no_grad
from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import together
from inkgrad.data.batches import check_count
from inkgrad.data.dataset import Data, Dataset, as_columns, as_dataset, rows_of
from inkgrad.errors import DataError, InkgradError
from inkgrad.files import PathLike
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.containers import Function
from inkgrad.nn.inputs import Inputs
from inkgrad.nn.losses import REGRESSION, as_loss, is_built_in_loss
from inkgrad.nn.model import Model, has_rows
from inkgrad.nn.module import Module, Parameter, is_library, map_outputs, outputs_in, walk
from inkgrad.training import checkpoint, health, lr_finder
from inkgrad.training.augment import Augment
from inkgrad.training.calibration import fitted_temperature
from inkgrad.training.callbacks import Callback
from inkgrad.training.checkpoint import name_of
from inkgrad.training.explanation import Explainer
from inkgrad.training.history import History
from inkgrad.training.metrics import Metric, accuracy, hits
from inkgrad.training.progress import Progress
from inkgrad.training.schedules import Schedule, constant
from inkgrad.training.stepper import Setup, Stepper, checked_loss

_TICK = 0.1  # seconds between looks at the loss, the progress bar and Ctrl-C
_CURVE_POINTS = 60  # losses that the history keeps of one fit


class Learner:
    """Trains `model`, which is an `nn.Module` or any function from a Tensor to a Tensor.

    data       a Data, a Dataset, an (x, y) pair, or the (train, valid) pair that `split` returns
    optimizer  a built-in one, or any object with `step()`, an `lr`, and its tensors in an attribute
    loss       loss(output, targets), a Tensor holding the batch's mean
    metrics    functions of (outputs, targets) as arrays, or a dict that names them; accuracy for a classifier
    callbacks  None shows progress; give a list, even an empty one, to choose for yourself
    seed       decides shuffling, dropout and augmentation
    epochs, schedule  what `fit` uses unless it is told otherwise
    calibrate  fit a temperature for the probabilities, on the validation set or else on the training set
    replay     False runs each operation by itself and not a step as one program, to the same bits
    """

    def __init__(
        self,
        data: Any,
        model: Callable[..., Any],
        optimizer: Any,
        loss: Callable[..., Tensor] = cross_entropy,
        metrics: Iterable[Metric] | Mapping[str, Metric] | Metric | None = None,
        *,
        batch_size: int = 64,
        callbacks: Iterable[Callback] | None = None,
        seed: int | None = None,
        augment: Augment | None = None,
        epochs: int = 1,
        schedule: Schedule = constant,
        shuffle: bool = True,
        drop_last: bool = False,
        replay: bool = True,
        calibrate: bool = False,
    ) -> None:
        if isinstance(optimizer, type) or not hasattr(optimizer, "step"):
            raise InkgradError("the optimizer must be an object with step(), such as optim.SGD(model.parameters())")
        self.data, self.model, self.optimizer, self.loss = _as_data(data), model, optimizer, as_loss(loss)
        self.batch_size, self.shuffle, self.drop_last = check_count(batch_size, "batch_size"), shuffle, drop_last
        self.seed = randomness.current_seed() if seed is None else randomness.check_seed(seed)
        self.augment, self.epochs, self.schedule, self.replay = augment, epochs, schedule, replay
        self.callbacks = [Progress()] if callbacks is None else list(callbacks)
        self.notes: dict[str, Any] = {}  # saved in the model file, beside how it was trained
        self.calibrate, self._calibrated = calibrate, ((0, 0), 1.0)  # when, and to what temperature
        self.history = History()
        self.step = 0  # steps taken, over all fits
        self.fits = 0  # calls of `fit` finished
        self.run = checkpoint.Run(0, 0.0)  # the current or last `fit`
        self.train_seconds = 0.0
        self._stepper: Stepper | None = None
        self._predictor: Model | None = None
        self._made_for: tuple[Any, ...] = ()
        self._chunk = 2  # steps that fit in a tick
        own, trained = model.parameters() if isinstance(model, Module) else [], self._optimized()
        if own and trained and set(map(id, own)).isdisjoint(map(id, trained)):
            raise InkgradError("the optimizer holds none of this model's parameters; was it made for another?")
        # One output is a measurement, unless it is a logit for two classes.
        given, classes = self.data, self.data.classes or ()
        measures = len(classes) > 2 or (isinstance(self.loss, REGRESSION) and (classes or self.data.columns))
        if measures and (shape := self.output_shape()) in ((), (1,)):
            self.data, self._predictor = self.data.with_targets_as_given(shape), None
        pairs = (given.train, self.data.train), (given.valid, self.data.valid), (given.test, self.data.test)
        self._converted = [(old, new) for old, new in pairs if old is not new]
        self.metrics = _named([accuracy] if metrics is None and self._classifies() else metrics)

    # Training

    def fit(
        self,
        epochs: int | None = None,
        lr: float | None = None,
        *,
        schedule: Schedule | None = None,
        resume: PathLike | None = None,
    ) -> History:
        """Train for `epochs` more epochs, and return the history of all of them so far.

        `lr` replaces the optimizer's rate; with a schedule it is the peak. `resume` names the file of a
        Checkpoint callback: if it exists, this call does only what was left to do.
        """
        began = time.perf_counter()
        schedule = schedule or self.schedule
        if lr is not None:
            if not 0 <= lr < math.inf:
                raise InkgradError(f"the learning rate must be at least 0 and finite, not {lr}")
            self.optimizer.lr = lr
        peak = getattr(self.optimizer, "lr", None)
        if peak is None and schedule is not constant:
            raise InkgradError("a schedule needs a learning rate: pass lr, or give the optimizer an `lr`")
        epochs = check_count(self.epochs if epochs is None else epochs, "epochs")
        self.run = checkpoint.begin(self, epochs, peak, name_of(schedule))
        health.warn_if_replaced(self.model.parameters() if isinstance(self.model, Module) else [], self._optimized())
        try:
            self._call("before_fit")
            if resume is not None and Path(resume).exists():
                checkpoint.resume(self, resume)
            trains = self.run.done < self.run.epochs and not self.run.stopped
            while self.run.done < self.run.epochs and not self.run.stopped:
                self._epoch(schedule)
            if not self.run.skipped:
                self._call("after_fit")
            if trains and self._stepper is not None and self._classifies():
                health.warn_if_guessing(self._stepper, peak)
        finally:
            if schedule is not constant:
                self.optimizer.lr = self.run.lr
            checkpoint.end(self)
            self._stepper = None  # frees the step's buffers
            self._call("close")
        self.fits += 1
        self.train_seconds += time.perf_counter() - began
        return self.history

    lr_find = lr_finder.lr_find

    def stop(self) -> None:
        """End the current fit once this epoch is over."""
        self.run.stopped = True

    def _epoch(self, schedule: Schedule) -> None:
        self._call("before_epoch")
        began = time.perf_counter()
        stepwise = any(type(callback).after_step is not Callback.after_step for callback in self.callbacks)
        stepper = self._stepper
        if stepper is None or any(a is not b for a, b in zip(stepper.setup, self._setup(), strict=True)):
            stepper = self._stepper = self._new_stepper(self._setup(), stepwise)
        first, total, count = self.run.done * stepper.batches, self.run.epochs * stepper.batches, len(stepper.order)
        rates = (
            None if schedule is constant else [self.run.lr * schedule(first + i, total) for i in range(stepper.batches)]
        )
        order = (
            np.random.default_rng([self.seed, len(self.history)]).permutation(count)
            if self.shuffle
            else np.arange(count)
        )
        stepper.start_epoch(order, self.seed, self.step, rates)

        chunk, parameters = 1 if stepwise else self._chunk, self.parameters()
        while (before := stepper.done) < stepper.batches:
            tick = time.perf_counter()
            stepper.advance(chunk, parameters)
            taken, self.step = stepper.done - before, self.step + stepper.done - before
            health.check_losses(stepper.losses[before : stepper.done], self.step - taken, self)
            if stepwise:
                self._call("after_step")
            else:
                chunk = max(1, int(_TICK * taken / max(time.perf_counter() - tick, 1e-6)))
                self._chunk = chunk if taken > 1 else self._chunk
            self._call("on_progress")
        seconds = time.perf_counter() - began

        health.check_weights(self)
        record: dict[str, Any] = {"epoch": len(self.history) + 1, "loss": stepper.mean_loss()}
        stretches = min(stepper.batches, -(-_CURVE_POINTS // self.run.epochs))
        record["losses"] = [float(part.mean()) for part in np.array_split(stepper.losses, stretches)]
        if self.metrics:
            record |= self._training_metrics(stepper, stretches)
        self.run.done += 1
        self._call("before_validation")
        if self.data.valid is not None:
            record |= {f"valid_{name}": value for name, value in self.evaluate(self.data.valid).items()}
        lr = getattr(self.optimizer, "lr", None)
        self.history.append(record | {"seconds": seconds, "lr": lr and float(lr), "replayed": stepper.replayed})
        self._call("after_epoch")

    def _setup(self) -> Setup:
        parts = self.model, self.optimizer, self.loss, self.augment, self.data.train.x, self.data.train.y
        return Setup(*parts, self.batch_size, self.drop_last, self.replay)

    def _new_stepper(self, setup: Setup, keeps_gradients: bool) -> Stepper:
        """`data.train.x` and `y` may have been replaced by anything since the Dataset checked them."""
        inputs = as_columns(setup.x)
        targets = np.ascontiguousarray(setup.y, np.float32 if np.asarray(setup.y).dtype.kind == "f" else np.int64)
        if wrong := [len(x) for x in inputs if len(x) != len(targets) or not x.size]:
            raise DataError(f"there are {wrong[0]} inputs but {len(targets)} targets")
        if is_built_in_loss(setup.loss):
            targets = setup.loss.checked_targets((len(targets), *self.output_shape()), targets)
        return Stepper(
            setup, [*inputs, targets], self.steps_per_epoch, bool(self.metrics) or self._classifies(), keeps_gradients
        )

    def _training_metrics(self, stepper: Stepper, stretches: int) -> dict[str, Any]:
        outputs, labels = stepper.outputs, stepper.labels()
        record: dict[str, Any] = {f"train_{name}": value for name, value in self._measure(outputs, labels).items()}
        if accuracy in self.metrics.values():  # a metric of the user's own may need the whole set
            name = next(name for name, metric in self.metrics.items() if metric is accuracy)
            right = hits(outputs, labels)
            record["stretches"] = {name: [float(part.mean()) for part in np.array_split(right, stretches)]}
        return record

    def _call(self, hook: str) -> None:
        for callback in sorted(self.callbacks, key=lambda callback: callback.order):
            getattr(callback, hook)(self)

    @property
    def steps_per_epoch(self) -> int:
        whole, rest = divmod(len(self.data.train), check_count(self.batch_size, "batch_size"))
        return whole + (rest > 0 and not (self.drop_last and whole))

    @property
    def batch_losses(self) -> Array:
        """For callbacks: the loss of each step so far in this epoch."""
        return np.zeros(0) if self._stepper is None else self._stepper.losses[: self._stepper.done]

    # Using the result

    def evaluate(self, samples: Any = None) -> dict[str, float]:
        """The loss and each metric on a Dataset or an (x, y) pair; by default, on the validation set."""
        if samples is None and self.data.valid is None:
            raise DataError("there is no validation set; pass the samples to evaluate, such as data.test")
        samples = next((new for old, new in self._converted if old is samples), samples)
        x, y = as_dataset(self.data.valid if samples is None else samples)
        outputs = self._model().outputs(x)
        size, loss = 4096 if is_library(self.loss) else self.batch_size, 0.0  # a user's loss may need batches
        by_rows = has_rows(outputs, len(y))
        with no_grad():
            for rows in (slice(start, start + size) for start in range(0, len(y), size)):
                part = (
                    map_outputs(operator.itemgetter(rows), outputs)
                    if by_rows
                    else self._model().outputs(rows_of(x, rows))
                )
                batch = [part, y[rows]]
                loss += checked_loss(together(self.loss, *map_outputs(Tensor, batch))).item() * len(batch[1])
        return {"loss": loss / len(y), **self._measure(outputs, y)}

    def predict(self, images: Any) -> Any:
        """See `Model.predict`."""
        return self._model().predict(images)

    def predict_proba(self, images: Any) -> Array:
        """See `Model.predict_proba`."""
        return dataclasses.replace(self._model(), temperature=self.temperature).predict_proba(images)

    @property
    def temperature(self) -> float:
        """What divides the outputs before they become probabilities: 1, unless it is to `calibrate`."""
        if not self.calibrate or self._stepper is not None or not self._classifies():  # never during a fit
            return 1.0
        if self._calibrated[0] != (now := (self.step, self.fits)):
            self._calibrated = now, fitted_temperature(self._model(), self.data.valid or self.data.train)
        return self._calibrated[1]

    def as_model(self) -> Model:
        """The network, not copied, with its class names and the record of its training."""
        network = self.model if isinstance(self.model, Module) else Function(self.model, self.parameters())
        inputs = dataclasses.replace(self._model().inputs, batch_size=self.batch_size)
        return Model(network, inputs, self.classes, checkpoint.describe(self), self.temperature)

    def save(self, path: PathLike) -> None:
        """Write a model file for `inkgrad.load`."""
        self.as_model().save(path)

    def save_checkpoint(self, path: PathLike) -> None:
        """Write the model together with all that training needs to go on."""
        checkpoint.save(self, path)

    def restore(self, path: PathLike) -> None:
        """Take the weights, optimizer state and history of a checkpoint. The next `fit` goes on from there."""
        checkpoint.restore(self, path)

    # Looking at it

    def parameters(self) -> list[Tensor]:
        """The model's parameters, and any other tensors that the optimizer trains."""
        own = self.model.parameters() if isinstance(self.model, Module) else []
        return list({id(tensor): tensor for tensor in own + self._optimized()}.values())

    def explain(self) -> str:
        """The fused kernels of one step, with their shapes and times, and each line that made part of it run in Python.

        The step is taken on copies where it can be, and changes no weight.
        """
        parts = self.model, self.optimizer, self.loss
        kept = [(tensor, tensor.numbers().copy(), tensor._grad) for tensor in self.parameters()]
        network, optimizer, loss = copy.deepcopy(parts, {id(tensor): tensor for tensor in self.parameters()})
        stepper = self._new_stepper(self._setup()._replace(network=network, optimizer=optimizer, loss=loss), False)
        try:
            stepper.start_epoch(np.arange(len(stepper.order)), self.seed, self.step, None)
            return stepper.advance(1, self.parameters(), Explainer).text()
        finally:
            for tensor, numbers, gradient in kept:
                tensor.data[...], tensor._grad = numbers, gradient

    @property
    def classes(self) -> tuple[str, ...] | None:
        """A name for each of a classifier's outputs."""
        if not self._classifies():
            return self.data.classes if len(self.output_shape()) > 1 else None  # a line reader's alphabet
        names, (count,) = self.data.classes or (), self.output_shape()
        return (*names, *map(str, range(len(names), count)))[:count]

    def output_shape(self) -> tuple[int, ...]:
        """The shape of the model's output for one sample."""
        self._model()
        return self._output_shape

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_stepper": None}

    def __repr__(self) -> str:
        splits = {"train": self.data.train, "valid": self.data.valid, "test": self.data.test}
        sizes = ", ".join(f"{len(part):,} {name}" for name, part in splits.items() if part is not None)
        optimizer = self.optimizer if hasattr(self.optimizer, "settings") else name_of(self.optimizer)
        lines = [
            f"data: {self.data.name} ({sizes}), in batches of {self.batch_size}",
            f"model: {self.model if isinstance(self.model, Module) else name_of(self.model)}",
            f"parameters: {sum(parameter.size for parameter in self.parameters()):,}",
            f"optimizer: {optimizer}",
            f"loss: {self.loss if isinstance(self.loss, Module) else name_of(self.loss)}",
            f"metrics: {', '.join(self.metrics) or 'none'}",
            f"trained: {len(self.history)} epochs",
        ]
        return "Learner(\n  " + "\n".join(lines).replace("\n", "\n  ") + "\n)"

    def _model(self) -> Model:
        x, known = self.data.train.x, self._predictor
        made_for = self.model, x, *(parameter.shape for parameter in self.parameters())  # a head may be replaced
        if (
            known is None
            or self._made_for[2:] != made_for[2:]
            or any(map(operator.is_not, self._made_for[:2], made_for))
        ):
            kinds = [(column.shape[1:], column.dtype) for column in outputs_in(x)]
            same_inputs = known is not None and kinds == [
                (old.shape[1:], old.dtype) for old in outputs_in(self._made_for[1])
            ]
            known = Model(self.model, known.inputs if known and same_inputs else Inputs.of(x))
            self._output_shape = outputs_in(known.outputs(rows_of(x, slice(2)), check=False))[0].shape[1:]
            self._predictor, self._made_for = known, made_for
            known.classes = self.classes
        return known

    def _classifies(self) -> bool:
        y, shape = self.data.train.y, self.output_shape()
        return y.ndim == len(shape) == 1 and shape[0] > 1 and (y.dtype.kind != "f" or not (y % 1).any())

    def _optimized(self) -> list[Tensor]:
        held = getattr(self.optimizer, "__dict__", {})
        return [
            part
            for _, part in walk(held)
            if isinstance(part, Tensor) and (part.requires_grad or isinstance(part, Parameter))
        ]

    def _measure(self, outputs: Any, targets: Array) -> dict[str, float]:
        return {name: float(metric(outputs, targets)) for name, metric in self.metrics.items()}


def _as_data(data: Any) -> Data:
    if isinstance(data, Data):
        return data
    if isinstance(data, tuple | list) and data and all(isinstance(part, Dataset | tuple) for part in data):
        return Data(*data)
    return Data(data)


def _named(metrics: Any) -> dict[str, Metric]:
    if metrics is None or isinstance(metrics, Mapping):
        return dict(metrics or {})
    named: dict[str, Metric] = {}
    for metric in [metrics] if callable(metrics) else metrics:
        name = name_of(metric).strip("<>")
        named[name if name not in (*named, "loss") else f"{name}_{len(named) + 1}"] = metric
    return named
