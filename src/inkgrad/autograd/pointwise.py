"""The layers' operations that treat every number alike."""

from collections.abc import Sequence

from inkgrad.autograd import randomness
from inkgrad.autograd.operands import float_type, floats, pixels
from inkgrad.autograd.tensor import Tensor, result
from inkgrad.errors import ShapeError
from inkgrad.kernels import curves, elementwise


def affine(x: Tensor, scale: float, offset: float) -> Tensor:
    """x * scale + offset"""
    dtype = float_type(x)
    y = elementwise.affine(pixels(x, dtype), scale, offset, dtype)
    return result(y, (x,), lambda dy: (elementwise.affine(dy, scale, 0.0, dtype),), on_kernels=True)


def as_floats(x: Tensor) -> Tensor:
    """Raw pixels as float32, by a kernel so that a recording repeats the conversion."""
    return x if x.dtype == float_type(x) else affine(x, 1.0, 0.0)


def relu(x: Tensor) -> Tensor:
    """max(x, 0)"""
    y = elementwise.relu(floats(as_floats(x), float_type(x)))
    return result(y, (x,), lambda dy: (elementwise.gate(dy, y),), on_kernels=True)


def tanh(x: Tensor) -> Tensor:
    return _curve(x, centred=True)


def sigmoid(x: Tensor) -> Tensor:
    """1 / (1 + exp(-x))"""
    return _curve(x, centred=False)


def _curve(x: Tensor, centred: bool) -> Tensor:
    y = curves.curve(floats(as_floats(x), float_type(x)), centred)
    return result(y, (x,), lambda dy: (curves.through_curve(dy, y, centred),), on_kernels=True)


def dropout(x: Tensor, rate: float) -> Tensor:
    """In training, zero a share `rate` of x at random and scale the rest by 1 / (1 - rate). Otherwise x."""
    if not randomness.is_training() or rate == 0:
        return x
    key, layer = randomness.next_stream()
    y = elementwise.drop(floats(as_floats(x), float_type(x)), rate, key, layer)
    # The same key drops the same places, and scales the survivors' gradients too.
    return result(y, (x,), lambda dy: (elementwise.drop(dy, rate, key, layer),), on_kernels=True)


def average(tensors: Sequence[Tensor]) -> Tensor:
    """The mean of several tensors of one shape."""
    if len(shapes := {tensor.shape for tensor in tensors}) != 1:
        raise ShapeError(f"cannot average outputs of shapes {sorted(shapes)}")
    dtype, weight = float_type(tensors[0]), 1 / len(tensors)
    total, *others = (floats(as_floats(tensor), dtype) for tensor in tensors)
    for other in others:
        total = elementwise.add(total, other)
    y = elementwise.affine(total, weight, 0.0, dtype)
    return result(y, tensors, lambda dy: [elementwise.affine(dy, weight, 0.0, dtype)] * len(tensors))
