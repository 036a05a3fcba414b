"""A small, fast neural-network library that reads handwritten numbers."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Imported on first use, so that `inkgrad --help` does not wait for NumPy and Numba.
_HOMES = {
    "autograd.einsum": ("einsum",),
    "autograd.functions": (
        "arange",
        "concatenate",
        "maximum",
        "minimum",
        "ones",
        "operation",
        "stack",
        "where",
        "zeros",
    ),
    "autograd.randomness": ("rand", "randn", "seed"),
    "autograd.steps": ("compile", "no_grad"),
    "autograd.tensor": ("Tensor",),
    "data.batches": ("batches",),
    "data.dataset": ("Data", "Dataset", "split"),
    "errors": ("InkgradError",),
    "kernels.runtime.threads": ("get_threads", "set_threads"),
    "nn.model": ("Model", "ensemble", "load", "save"),
    "reading": ("read",),
    "sweeps": ("sweep",),
    "training.augment": ("Augment",),
    "training.learner": ("Learner",),
    "training.metrics": ("Scores", "accuracy"),
}
_MODULES = ("callbacks", "datasets", "nn", "optim", "recipes")
_OPTIONAL_MODULES = ("onnx", "plots", "sklearn")
__all__ = [*_MODULES, *(name for names in _HOMES.values() for name in names)]

if TYPE_CHECKING:
    from inkgrad import callbacks, datasets, nn, optim, recipes
    from inkgrad.autograd.einsum import einsum
    from inkgrad.autograd.functions import arange, concatenate, maximum, minimum, ones, operation, stack, where, zeros
    from inkgrad.autograd.randomness import rand, randn, seed
    from inkgrad.autograd.steps import compile, no_grad
    from inkgrad.autograd.tensor import Tensor
    from inkgrad.data.batches import batches
    from inkgrad.data.dataset import Data, Dataset, split
    from inkgrad.errors import InkgradError
    from inkgrad.kernels.runtime.threads import get_threads, set_threads
    from inkgrad.nn.model import Model, ensemble, load, save
    from inkgrad.reading import read
    from inkgrad.sweeps import sweep
    from inkgrad.training.augment import Augment
    from inkgrad.training.learner import Learner
    from inkgrad.training.metrics import Scores, accuracy


def __getattr__(name: str) -> Any:
    if name in _MODULES + _OPTIONAL_MODULES:
        return importlib.import_module(f"inkgrad.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = value = getattr(importlib.import_module(f"inkgrad.{home}"), name)
            return value
    raise AttributeError(f"module 'inkgrad' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_OPTIONAL_MODULES])
