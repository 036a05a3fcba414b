"""What `Tensor.grad` gives: a NumPy array or, inside a compiled step, a stand-in for one that is still to come."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from inkgrad.autograd.cell import Cell
from inkgrad.errors import InkgradError

# Those that NumPy rounds exactly as the kernels do.
_EXACT = {np.add, np.subtract, np.multiply, np.divide, np.negative, np.absolute, np.sqrt, np.square, np.sign}


class Gradient(np.ndarray):
    """An ordinary array, except that it answers a habit from PyTorch."""

    @property
    def data(self) -> Any:
        raise InkgradError("grad is already a NumPy array: write p.grad, not p.grad.data; p.grad = None clears it")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


class PendingGradient(NDArrayOperatorsMixin):
    """Arithmetic with tensors and Python numbers stays in the graph. Anything else runs it, and gets the array."""

    def __init__(self, tensor: Any) -> None:
        self.tensor, self.shape, self.dtype, self.ndim = tensor, tensor.shape, tensor.dtype, tensor.ndim

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.tensor.share(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.power and type(inputs[1]) is int and inputs[1] == 2:
            ufunc, inputs = np.square, inputs[:1]
        tensors = [x.tensor if isinstance(x, PendingGradient) else x for x in inputs]
        if any(isinstance(x, Cell) for x in inputs) and not options:
            return getattr(ufunc, method)(*tensors)
        if (
            ufunc in _EXACT
            and method == "__call__"
            and not options
            and all(type(x) in (int, float, PendingGradient) for x in inputs)
        ):
            return PendingGradient(ufunc(*tensors))
        if "out" in options:
            options["out"] = tuple(map(_array, options["out"]))
        return getattr(ufunc, method)(*map(_array, inputs), **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: dict[str, Any]) -> Any:
        return function(*map(_array, arguments), **{name: _array(value) for name, value in options.items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "tensor":
            raise AttributeError(name)
        return getattr(self.tensor.share().view(Gradient), name)

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()


def _array(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_array, value))
    return np.asarray(value) if isinstance(value, PendingGradient) else value


def _forwarded(name: str) -> Any:
    return lambda self, *arguments: getattr(np.asarray(self), name)(*arguments)


for _name in ("getitem", "setitem", "len", "iter", "bool", "float", "int", "repr", "str", "format"):
    setattr(PendingGradient, f"__{_name}__", _forwarded(f"__{_name}__"))
