"""`Recipe`: a network and how to train it, for whatever data it is given."""

import dataclasses
import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inkgrad import nn
from inkgrad.autograd.randomness import check_seed
from inkgrad.data import loading
from inkgrad.data.dataset import Data
from inkgrad.data.labels import MANY_VALUES, WHOLE_NUMBER
from inkgrad.errors import DataError, InkgradError
from inkgrad.training.augment import Augment
from inkgrad.training.callbacks import Callback
from inkgrad.training.learner import Learner
from inkgrad.training.schedules import Schedule, constant

_MOST_EPOCHS = 100  # that `min_samples` may ask for


@dataclass(frozen=True)
class Task:
    """What a recipe needs to know of the data, and the source of its first weights."""

    data: Data
    rng: np.random.Generator

    @property
    def features(self) -> int:
        return math.prod(self.data.train.x.shape[1:])

    @property
    def classes(self) -> int:
        return len(self.data.classes or ()) or int(self.data.train.y.max()) + 1

    def image_shape(self, least: int) -> tuple[int, int, int]:
        """(height, width, channels)"""
        shape = self.data.train.x.shape[1:]
        if len(shape) not in (2, 3) or min(shape[:2]) < least:
            raise DataError(
                f"this recipe needs images of at least {least} x {least} pixels, and these samples have shape "
                f"{shape}; try the recipe simple"
            )
        return shape[0], shape[1], math.prod(shape[2:])

    def standardised(self) -> nn.Normalize:
        """To mean 0 and deviation 1 over the training set."""
        x = self.data.train.x
        total = squares = 0.0
        for start in range(0, len(x), 256):  # pieces that stay in the cache
            rows = (
                x[start : start + 256].reshape(-1, self.features).astype(np.float32 if x.dtype == np.uint8 else float)
            )
            total += float(rows.sum(1).sum(dtype=float))
            squares += float(np.einsum("ij,ij->i", rows, rows).sum(dtype=float))
        mean = total / x.size
        return nn.Normalize(mean, math.sqrt(max(squares / x.size - mean**2, 0)) or 1)

    def unit_range(self) -> nn.Normalize:
        """Pixels to 0..1."""
        x = self.data.train.x
        return nn.Normalize(0, float(max(abs(float(x.min())), x.max())) or 1)


@dataclass(frozen=True, kw_only=True)
class Recipe:
    network: Callable[[Task, tuple[int, ...]], nn.Module]  # from the task and `hidden`
    hidden: tuple[int, ...]  # widths of the hidden linear layers
    optimizer: Callable[..., Any]  # from the parameters and lr
    lr: float
    epochs: int
    batch_size: int
    schedule: Schedule = constant
    label_smoothing: float = 0.0
    augment: Callable[[Data], Augment] | None = None
    valid: float = 0.2  # the share or count held out; 0 trains on everything
    shuffle_split: bool = True  # False holds out the last rows
    drop_last: bool = False
    min_samples: int = 0  # a small data set gets more epochs, until about this many samples have been seen

    def changed(self, **settings: Any) -> Recipe:
        """A copy with other settings. None leaves a setting as it is."""
        given = {name: value for name, value in settings.items() if value is not None}
        if unknown := given.keys() - {field.name for field in dataclasses.fields(self)}:
            raise InkgradError(f"a recipe has no setting called {', '.join(sorted(unknown))}")
        if "hidden" in given:
            given["hidden"] = tuple(np.atleast_1d(given["hidden"]).tolist())
        if "epochs" in given:
            given.setdefault("min_samples", 0)
        return dataclasses.replace(self, **given)

    def load(self, source: Any = "mnist") -> Data:
        """The data, split the same way for every seed. With no test split, some is always held out."""
        data = loading.load(source, self.valid, shuffle=self.shuffle_split)
        if data.test is None and (data.valid is None or not self.shuffle_split):
            data = loading.load(source, self.valid or 0.2)
        _check_classes(data)
        return data

    def learner(self, data: Data | None = None, seed: int = 0, callbacks: Iterable[Callback] | None = None) -> Learner:
        """A Learner that is ready for `fit()`."""
        data = self.load() if data is None else data
        task = Task(data, np.random.default_rng(check_seed(seed)))
        if task.classes < 2:
            raise DataError("a classifier needs at least two classes, and this data has one")
        network = self.network(task, self.hidden)
        return Learner(
            data,
            network,
            self.optimizer(network.parameters(), lr=self.lr),
            nn.CrossEntropyLoss(self.label_smoothing),
            batch_size=self.batch_size,
            callbacks=callbacks,
            seed=seed,
            augment=self.augment and self.augment(data),
            epochs=max(self.epochs, min(_MOST_EPOCHS, round(self.min_samples / len(data.train)))),
            schedule=self.schedule,
            drop_last=self.drop_last,
            calibrate=True,
        )


def _check_classes(data: Data) -> None:
    advice = "recipes classify: for regression use a Learner with nn.mse_loss, or write true classes as words"
    if data.classes is None:
        low, high = data.train.y.min(), data.train.y.max()
        raise DataError(f"{data.name}: the labels look continuous, with values from {low:g} to {high:g}; {advice}")
    if data.train.x.ndim == 2 and len(data.classes) > MANY_VALUES and all(map(WHOLE_NUMBER.fullmatch, data.classes)):
        warnings.warn(
            f"the labels look continuous: each of {len(data.classes):,} numbers from {data.classes[0]} to "
            f"{data.classes[-1]} is taken as a class; {advice}",
            stacklevel=3,
        )
