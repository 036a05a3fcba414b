"""Mini-batches for a training loop written by hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.tensor import Tensor
from inkgrad.data.dataset import as_dataset
from inkgrad.errors import InkgradError


def batches(
    samples: Any, batch_size: int = 64, *, shuffle: bool = True, rng: np.random.Generator | int | None = None
) -> Iterator[tuple[Tensor, Tensor]]:
    """One epoch of (x, y) tensors from a Dataset or an (x, y) pair. The last batch may be short.

    Each call shuffles afresh, from `rng` or from the generator that `inkgrad.seed` sets.
    """
    x, y = as_dataset(samples)
    check_count(batch_size, "batch_size")
    order = randomness.generator(rng).permutation(len(x)) if shuffle else np.arange(len(x))
    return ((Tensor(x[rows]), Tensor(y[rows])) for rows in np.split(order, range(batch_size, len(x), batch_size)))


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise InkgradError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)
