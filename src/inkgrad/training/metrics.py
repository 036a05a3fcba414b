"""Metrics. Each takes NumPy arrays of all the outputs and targets of a set, so every sample counts once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from inkgrad.autograd.losses import class_labels
from inkgrad.autograd.tensor import as_tensor
from inkgrad.data.dataset import as_dataset
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.model import Model
from inkgrad.nn.module import outputs_in

Metric = Callable[[Array, Array], Any]


def accuracy(outputs: Any, labels: Any) -> float:
    """The share of (n, ..., classes) outputs whose largest is at the right label. Negative labels are left out.

    Labels of the outputs' shape are soft, and their largest counts. Of several outputs, the first is judged.
    """
    return float(np.mean(hits(outputs, labels)))


def hits(outputs: Any, labels: Any) -> Array:
    """Whether each answer that `accuracy` counts is right."""
    if isinstance(outputs, dict) and "logits" in list(outputs)[1:]:
        raise InkgradError(
            f"the first of a network's outputs classifies, so put 'logits' before {next(iter(outputs))!r}"
        )
    several = isinstance(outputs, dict | tuple | list) and getattr(next(iter(outputs_in(outputs)), 0), "ndim", 0) > 1
    outputs, labels = (as_tensor(side).numbers() for side in (outputs_in(outputs)[0] if several else outputs, labels))
    if labels.shape == outputs.shape and labels.ndim > 1 and labels.shape[-1] > 1:
        labels = labels.argmax(-1)
    if outputs.ndim < 2 or labels.shape != outputs.shape[:-1]:
        raise ShapeError(f"accuracy needs (n, classes) outputs and (n,) labels, not {outputs.shape} and {labels.shape}")
    return (outputs.argmax(-1) == labels)[labels >= 0]


@dataclass(frozen=True)
class Scores:
    """How a classifier did. `confusion[i, j]` counts the samples of class i that were taken for class j."""

    classes: tuple[str, ...]
    confusion: Array

    @classmethod
    def of(cls, model: Model, samples: Any) -> Scores:
        """Score a classifier on a Dataset or an (x, y) pair."""
        if model.classes is None:
            raise InkgradError("this model is not a classifier, so it has no accuracy to measure")
        (x, y), count = as_dataset(samples), len(model.classes)
        labels = class_labels((len(y), count), y)
        pairs = labels * count + model.predict(x)
        return cls(model.classes, np.bincount(pairs, minlength=count**2).reshape(count, count))

    @property
    def samples(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.samples)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        z, n, p = 1.959964, self.samples, self.accuracy
        centre, spread = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
        return max(0, (centre - spread) / (1 + z * z / n)), min(1, (centre + spread) / (1 + z * z / n))

    def per_class(self) -> list[dict[str, Any]]:
        """Each class's count, recall, precision and F1. A figure with nothing to divide by is None."""
        counts = (self.confusion.diagonal().tolist(), self.confusion.sum(1).tolist(), self.confusion.sum(0).tolist())
        return [
            {
                "class": name,
                "count": present,
                "recall": right / present if present else None,
                "precision": right / guessed if guessed else None,
                "f1": 2 * right / (present + guessed) if present + guessed else None,
            }
            for name, right, present, guessed in zip(self.classes, *counts, strict=True)
        ]
