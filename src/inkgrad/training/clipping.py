"""Gradient clipping: shortening the gradients, taken as one long vector, so that one bad batch cannot wreck a run."""

import functools
import operator
from collections.abc import Iterable

from inkgrad.autograd.functions import composite
from inkgrad.autograd.steps import compile
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError


@compile
def clip_grad_norm_(parameters: Iterable[Tensor], max_norm: float) -> Tensor:
    """Scale the gradients so that their length is at most `max_norm`. Returns the length that they had."""
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    gradients = {parameter: gradient for parameter in listed if (gradient := parameter.gradient()) is not None}
    shortened, length = clipped(list(gradients.values()), max_norm)
    for parameter, gradient in zip(gradients, shortened, strict=True):
        parameter.grad = gradient
    return length


def clipped(gradients: list[Tensor], max_norm: float) -> tuple[list[Tensor], Tensor]:
    if not max_norm > 0:
        raise InkgradError(f"gradients can be clipped to a positive length, not to {max_norm}")
    length = functools.reduce(operator.add, map(sum_of_squares, gradients)).sqrt() if gradients else Tensor(0.0)
    share = (max_norm / (length + 1e-6)).clip(max=1)
    return [gradient * share.astype(gradient.dtype) for gradient in gradients], length


@composite
def sum_of_squares(x: Tensor) -> Tensor:
    return (x * x).sum()
