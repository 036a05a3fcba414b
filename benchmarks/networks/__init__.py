"""Networks written once for three frameworks. A process uses the one that $FRAMEWORK names, as `kit`.

A kit has the layers, in its framework's best form and own image layout, and `trainer(case)`, which returns a
function that trains for one epoch.
"""

import functools
import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

FRAMEWORK = os.environ.get("FRAMEWORK", "inkgrad")
LR = 1e-3  # for Adam


@functools.cache
def _mnist() -> Any:
    from inkgrad import datasets

    return datasets.mnist().train


@dataclass(frozen=True)
class Case:
    network: Callable[[], Any]
    batch: int
    steps: int  # in an epoch
    loss: Callable[[Any, Any], Any] | None  # None for a GAN, which each kit trains with `game(case)`
    data: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] = lambda x, y: (x, y)

    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """Every framework gets the same: MNIST as float32 from 0 to 1."""
        x, y = _mnist()[: self.batch * self.steps]
        return self.data(x.astype(np.float32) / 255, y.astype(np.int64))

    def batches(self, rng: np.random.Generator) -> np.ndarray:
        """(steps, batch) row numbers."""
        return rng.permutation(self.batch * self.steps).reshape(self.steps, self.batch)


kit: Any = importlib.import_module(f"networks.with_{FRAMEWORK.partition('_')[0]}")
