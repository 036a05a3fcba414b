"""Normalisation: of each channel (the last axis) over a batch, and of each sample by itself."""

from inkgrad.autograd import randomness
from inkgrad.autograd.cell import update_in_place
from inkgrad.autograd.functions import composite, stack
from inkgrad.autograd.tape import UNTRAINABLE
from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import state
from inkgrad.errors import ShapeError
from inkgrad.ops.node import float_type

_NOT_TRAINING = (
    "a BatchNorm learns only inside a training step: put the forward pass in `with nn.training():`, "
    "or freeze the layer by setting requires_grad = False on its parameters"
)


def batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """y = (x - mean) / sqrt(variance + eps) * weight + bias, for each channel.

    In training the mean and variance are the batch's, and the running ones move towards them. A frozen layer
    always uses the running ones, and keeps them as they are.
    """
    if (
        x.ndim < 2
        or not x.size
        or not x.shape[-1:] == weight.shape == bias.shape == running_mean.shape == running_variance.shape
    ):
        first = x.ndim > 2 and x.shape[1:2] == weight.shape
        hint = "; inkgrad keeps channels last, so move them there with permute" if first else ""
        raise ShapeError(f"an input of shape {x.shape} does not end in the channels of shape {weight.shape}{hint}")
    if not (weight.requires_grad or bias.requires_grad) or not randomness.is_training():
        weight = weight.apply(UNTRAINABLE, (_NOT_TRAINING,)) if state.recording and weight.requires_grad else weight
        return standardise(x, weight, bias, running_mean, running_variance, eps)
    statistics = batch_statistics(x).detach()
    if (rows := x.size // x.shape[-1]) > 1:  # one sample says nothing about the variance
        numbers = (x.number(number, statistics.dtype) for number in (momentum, rows / (rows - 1)))
        update_in_place(_follow, (), [running_mean, running_variance], statistics, *numbers)
    return standardise_batch(x, weight, bias, statistics, eps)


@composite
def standardise(x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, eps: float) -> Tensor:
    return (x - mean) * (weight / (variance + eps).sqrt()) + bias


@composite
def batch_statistics(x: Tensor) -> Tensor:
    """(2, channels): the mean and the variance, in one pass. Measuring from the first row keeps their digits."""
    rows = x.astype(float_type(x.dtype)).reshape(-1, x.shape[-1])  # squares of integers could wrap round
    apart = rows - rows[0]
    drift, square = apart.mean(0), (apart * apart).mean(0)
    return stack([rows[0] + drift, (square - drift * drift).relu()])


@composite
def standardise_batch(x: Tensor, weight: Tensor, bias: Tensor, statistics: Tensor, eps: float) -> Tensor:
    """`statistics` must be x's own: the derivative counts on it."""
    return standardise(x, weight, bias, statistics[0], statistics[1], eps)


def _gradients(
    dy: Tensor, y: Tensor, x: Tensor, weight: Tensor, bias: Tensor, statistics: Tensor, eps: float
) -> tuple[Tensor, ...]:
    rows, axes = x.size // x.shape[-1], tuple(range(x.ndim - 1))
    centred, spread = x - statistics[0], (statistics[1] + eps).sqrt()
    dbias, product = dy.sum(axes), (dy * centred).sum(axes)
    # Every x moves the batch's mean and variance, and so takes a share of every gradient.
    level, slope = dbias / rows, product / rows / (statistics[1] + eps)
    return (dy - level - slope * centred) * (weight / spread), product / spread, dbias


standardise_batch.op.derivative = _gradients  # type: ignore[attr-defined]


def _follow(mean: Tensor, variance: Tensor, statistics: Tensor, momentum: Tensor, unbias: Tensor) -> list[Tensor]:
    return [mean + momentum * (statistics[0] - mean), variance + momentum * (statistics[1] * unbias - variance)]


@composite
def standardise_each(x: Tensor, axes: tuple[int, ...], eps: float, centre: bool) -> Tensor:
    """Over these axes the mean square becomes 1 and, with `centre`, the mean 0."""
    x, scale = _centred_and_scale(x, axes, eps, centre)
    return x * scale


def _centred_and_scale(x: Tensor, axes: tuple[int, ...], eps: float, centre: bool) -> tuple[Tensor, Tensor]:
    x = x - x.mean(axes, True) if centre else x.astype(float_type(x.dtype))
    return x, 1 / ((x * x).mean(axes, True) + eps).sqrt()


def _each_gradient(dy: Tensor, y: Tensor, x: Tensor, axes: tuple[int, ...], eps: float, centre: bool) -> Tensor:
    level = dy - dy.mean(axes, True) if centre else dy
    return (level - y * (dy * y).mean(axes, True)) * _centred_and_scale(x, axes, eps, centre)[1]


standardise_each.op.derivative = _each_gradient  # type: ignore[attr-defined]
