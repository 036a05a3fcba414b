"""Operations that are functions and not methods, and the way to add your own."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from inkgrad.autograd.tensor import Tensor, as_tensor, result
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.memory import Array


def maximum(a: Any, b: Any) -> Tensor:
    """The larger at each place."""
    return a.maximum(b) if isinstance(a, Tensor) else as_tensor(b).maximum(a)


def minimum(a: Any, b: Any) -> Tensor:
    """The smaller at each place."""
    return a.minimum(b) if isinstance(a, Tensor) else as_tensor(b).minimum(a)


def where(condition: Any, a: Any, b: Any) -> Tensor:
    """`a` where the condition holds, and `b` elsewhere."""
    mask, (x, y) = np.asarray(condition, bool), (as_tensor(a).data, as_tensor(b).data)
    floats = [side.dtype for side in (x, y) if side.dtype.kind == "f"]
    chosen = np.where(mask, x, y).astype(np.result_type(*floats or (x, y)), copy=False)
    return result(chosen, (a, b), lambda dy: (np.where(mask, dy, 0), np.where(mask, 0, dy)))


def stack(tensors: Iterable[Any], axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis."""
    parts = [as_tensor(tensor) for tensor in tensors]
    if len(shapes := {part.shape for part in parts}) != 1:
        raise ShapeError(f"stack needs tensors of one shape, not {sorted(shapes)}")
    return result(np.stack([part.data for part in parts], axis), parts, lambda dy: list(np.moveaxis(dy, axis, 0)))


def concatenate(tensors: Iterable[Any], axis: int = 0) -> Tensor:
    """Join tensors along an axis that they have."""
    parts = [as_tensor(tensor) for tensor in tensors]
    cuts = np.cumsum([part.shape[axis] for part in parts])[:-1]
    return result(np.concatenate([part.data for part in parts], axis), parts, lambda dy: np.split(dy, cuts, axis))


def log_softmax(logits: Any, axis: int = -1) -> Tensor:
    """log(softmax(logits)), without ever reaching log(0)."""
    logits = as_tensor(logits)
    shifted = logits - logits.data.max(axis, keepdims=True)
    return shifted - shifted.exp().sum(axis, keepdims=True).log()


def softmax(logits: Any, axis: int = -1) -> Tensor:
    """exp(logits), scaled to sum to 1 along the axis."""
    return log_softmax(logits, axis).exp()


def operation(function: Callable[..., tuple[Any, Callable[[Array], Any]]]) -> Callable[..., Tensor]:
    """Turn a function of NumPy arrays into an operation on tensors.

    It returns its result and its backward function, which takes the result's gradient and returns one
    gradient for each positional argument. Keyword arguments are passed as they are.

        @operation
        def softplus(x):
            return np.logaddexp(0, x), lambda dy: dy / (1 + np.exp(-x))
    """

    @functools.wraps(function)
    def apply(*inputs: Any, **options: Any) -> Tensor:
        returned = function(*(x.data if isinstance(x, Tensor) else x for x in inputs), **options)
        if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
            raise InkgradError(f"{function.__name__} must return (result, backward function)")

        def backward(dy: Array) -> Any:
            gradients = returned[1](dy.copy())  # its own copy, in case it works in place
            gradients = gradients if isinstance(gradients, tuple | list) else (gradients,)
            if len(gradients) != len(inputs):
                raise InkgradError(
                    f"{function.__name__} has {len(inputs)} inputs, but backward gave {len(gradients)} gradients"
                )
            return gradients

        return result(returned[0], inputs, backward)

    return apply
