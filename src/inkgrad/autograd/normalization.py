"""Batch normalisation."""

from inkgrad.autograd import randomness
from inkgrad.autograd.operands import float_type, floats, per_channel
from inkgrad.autograd.pointwise import as_floats
from inkgrad.autograd.tensor import Tensor, result
from inkgrad.errors import ShapeError
from inkgrad.kernels import batchnorm
from inkgrad.kernels.memory import Array


def batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    relu: bool = False,
) -> Tensor:
    """y = (x - mean) / sqrt(variance + eps) * weight + bias for each channel (the last axis), then a ReLU if asked.

    In training the mean and variance are the batch's, and the running ones move towards them.
    """
    if x.ndim < 2 or x.shape[-1:] != weight.shape:
        raise ShapeError(f"an input of shape {x.shape} does not end in the channels of shape {weight.shape}")
    dtype, of_batch = float_type(weight), randomness.is_training()
    values = floats(as_floats(x), dtype)
    w, b, mean, variance = _checked(weight, bias, running_mean, running_variance)
    if of_batch:
        mean, variance = batchnorm.statistics(values, mean, variance, momentum)
    gain, shift = batchnorm.fold(mean, variance, w, b, eps, None)

    def backward(dy: Array) -> tuple[Array, Array, Array]:
        return batchnorm.backward(dy, values, mean, variance, gain, shift if relu else None, eps, of_batch)

    y = batchnorm.apply(values, gain, shift, relu)
    return result(y, (x, weight, bias), backward, on_kernels=float_type(x) == dtype == bias.dtype)


def folded(tensors: tuple[Tensor, ...], eps: float, earlier_bias: Tensor | None) -> tuple[Array, Tensor]:
    """The gain and bias with which the layer before can do this one's work, outside training."""
    w, b, m, v = _checked(*tensors)
    before = None if earlier_bias is None else per_channel(earlier_bias, len(w), w.dtype, "bias")
    gain, shift = batchnorm.fold(m, v, w, b, eps, before)
    return gain, Tensor(shift)


def _checked(weight: Tensor, *others: Tensor) -> list[Array]:
    return [per_channel(t, weight.size, float_type(weight), "BatchNorm's values") for t in (weight, *others)]
