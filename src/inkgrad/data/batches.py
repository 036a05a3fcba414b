"""Mini-batches for a training loop written by hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.tensor import Tensor
from inkgrad.data.dataset import Dataset, as_dataset, rows_of
from inkgrad.errors import InkgradError


class Batches:
    """(x, y) tensors. Each `for` is one epoch, shuffled afresh; `next` walks through an epoch of its own."""

    def __init__(self, dataset: Dataset, batch_size: int, drop_last: bool, rng: np.random.Generator | None) -> None:
        self.dataset, self.batch_size, self.drop_last, self.rng = dataset, batch_size, drop_last, rng
        self._walk = iter(self)

    def __len__(self) -> int:
        whole, rest = divmod(len(self.dataset), self.batch_size)
        return whole + (rest > 0 and not (self.drop_last and whole))

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        x, y = self.dataset
        order = np.arange(len(y)) if self.rng is None else self.rng.permutation(len(y))
        for start in range(0, len(self) * self.batch_size, self.batch_size):
            rows = order[start : start + self.batch_size]
            inputs: Any = tuple(map(Tensor, rows_of(x, rows))) if isinstance(x, tuple) else Tensor(x[rows])
            yield inputs, Tensor(y[rows])

    def __next__(self) -> tuple[Tensor, Tensor]:
        return next(self._walk)


def batches(
    samples: Any,
    batch_size: int = 64,
    *,
    shuffle: bool = True,
    drop_last: bool = False,
    rng: np.random.Generator | int | None = None,
) -> Batches:
    """Mini-batches of a Dataset, an (x, y) pair, or a list with an (input, target) tuple for each sample.

    The last batch may be short. The order comes from `rng`, or from the generator that `inkgrad.seed` sets.
    """
    if isinstance(samples, Iterator):  # such as zip(x, y)
        samples = list(samples)
    if isinstance(samples, list) and samples and all(type(pair) is tuple and len(pair) == 2 for pair in samples):
        samples = [[np.asarray(part) for part in side] for side in zip(*samples, strict=True)]
    shuffler = randomness.generator(rng) if shuffle else None
    return Batches(as_dataset(samples), check_count(batch_size, "batch_size"), drop_last, shuffler)


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise InkgradError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)
