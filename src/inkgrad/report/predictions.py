"""What a classifier said of each sample, worked out once for all the figures."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from inkgrad.autograd.losses import class_labels
from inkgrad.data.dataset import Dataset, as_dataset
from inkgrad.errors import InkgradError
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.model import Model
from inkgrad.recipes.scoring import classifies, samples_for
from inkgrad.training.learner import Learner
from inkgrad.training.metrics import Scores

BINS = 10  # of confidence, equally wide
MAX_CLASSES = 5000  # the confusion matrix has this many squared
_CHUNK = 1 << 22  # probabilities held at a time


class Bin(NamedTuple):
    middle: float
    confidence: float  # the mean
    scores: Scores


@dataclass(frozen=True, eq=False)
class Predictions:
    x: Array  # (n, *the model's input shape)
    labels: Array
    guesses: Array
    confidence: Array  # the probability of each guess
    scores: Scores
    model: Model

    @property
    def right(self) -> Array:
        return self.guesses == self.labels

    def mistakes(self) -> Array:
        """The rows that it got wrong, the most confident first."""
        rows = np.flatnonzero(~self.right)
        return rows[np.argsort(-self.confidence[rows], kind="stable")]

    def bins(self) -> list[Bin]:
        """The samples grouped by confidence. Empty groups are left out."""
        places, right, found = np.minimum(self.confidence * BINS, BINS - 1).astype(int), self.right, []
        for place in np.unique(places):
            hits = right[places == place]
            tally = Scores(("right", "wrong"), np.array([[hits.sum(), (~hits).sum()], [0, 0]]))
            found.append(Bin((place + 0.5) / BINS, float(self.confidence[places == place].mean()), tally))
        return found

    @property
    def calibration_error(self) -> float:
        """The gap between confidence and accuracy in each bin, weighted by the bin's size."""
        gaps = (abs(confidence - scores.accuracy) * scores.samples for _, confidence, scores in self.bins())
        return sum(gaps) / len(self.x)


def as_model(thing: Any) -> Model:
    if not isinstance(thing, Model | Learner):
        raise InkgradError(f"expected a Model, as inkgrad.load returns, or a Learner; got {type(thing).__name__}")
    return thing.as_model() if isinstance(thing, Learner) else thing


def choose_samples(thing: Any, samples: Any) -> tuple[Dataset, str, str]:
    """As `samples_for`, which reads sources, but also for samples in memory and for a Learner's own."""
    model = as_model(thing)
    if samples is None and isinstance(thing, Learner):
        for which, part in (("test", thing.data.test), ("validation", thing.data.valid)):
            if part is not None:
                return part, thing.data.name, which
        raise InkgradError("this Learner has no test or validation set; pass the samples to score it on")
    if isinstance(samples, Dataset | tuple | list):
        return as_dataset(samples), "arrays", "all"
    if samples is None or isinstance(samples, str | os.PathLike):
        return samples_for(model, samples)
    raise InkgradError(
        f"samples are a Dataset, such as data.test, an (x, y) pair or a path; got {type(samples).__name__}"
    )


def predictions_of(thing: Any, samples: Any = None) -> Predictions:
    if isinstance(thing, Predictions):
        return thing
    model = as_model(thing)
    if model.classes is None or not classifies(model):
        raise InkgradError("this model is not a classifier, so it has no accuracy to measure")
    if (count := len(model.classes)) > MAX_CLASSES:
        raise InkgradError(f"a model of {count:,} classes is past the figures' limit of {MAX_CLASSES:,}")
    x, y = choose_samples(thing, samples)[0]
    x, labels = model.inputs.batch(x)[0], class_labels((len(y), count), y)
    guesses, confidence = np.empty(len(x), np.int64), np.empty(len(x))
    for start in range(0, len(x), step := _CHUNK // count):
        # In float64, since float32 rounds all the most confident answers to 1.
        logits = model.outputs(x[start : start + step]).astype(float) / model.temperature
        guesses[start : start + step] = logits.argmax(1)
        confidence[start : start + step] = 1 / np.exp(logits - logits.max(1, keepdims=True)).sum(1)
    confusion = np.bincount(labels * count + guesses, minlength=count**2).reshape(count, count)
    return Predictions(x, labels, guesses, confidence, Scores(model.classes, confusion), model)


def predictions_of_each(models: Any, samples: Any = None) -> dict[str, Predictions]:
    """For a dict of models by name, or one model, whose name is then empty."""
    return {str(name): predictions_of(model, samples) for name, model in by_name(models).items()}


def by_name(things: Any) -> Mapping[Any, Any]:
    if isinstance(things, Mapping) and not things:
        raise InkgradError("there is nothing to show: the dict is empty")
    return things if isinstance(things, Mapping) else {"": things}
