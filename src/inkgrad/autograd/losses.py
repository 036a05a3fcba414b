"""The losses. Each checks that its two sides fit, so that none can broadcast by accident.

A `reduction` is "mean", "sum", or "none" for the loss of each sample or number.
"""

import math
import operator
from typing import Any

import numpy as np

from inkgrad.autograd.functions import composite
from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.errors import DataError, InkgradError, ShapeError
from inkgrad.kernels.ctc import ctc
from inkgrad.kernels.runtime.memory import Array
from inkgrad.ops.lookup import LABELS
from inkgrad.ops.node import INT64, PART, Op, float_type

_NEGLIGIBLE = 4e-18  # below this share of the softmax are only slow, denormal gradients


def cross_entropy(
    logits: Any,
    labels: Any,
    label_smoothing: float = 0.0,
    *,
    weight: Any = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """-log(softmax(logits)[label]), for (..., classes) logits and (...) labels.

    Labels of the logits' shape are soft: each sample's chance of each class. With smoothing, that share of each
    label is spread evenly over all the classes. A sample counts as much as its class's `weight`, and not at all
    if its label is `ignore_index`.
    """
    if not isinstance(label_smoothing, int | float | np.number) or not 0 <= label_smoothing < 1:
        raise InkgradError(f"label_smoothing must be a number, at least 0 and below 1, not {label_smoothing}")
    logits = as_tensor(logits)
    if logits.ndim > 1 and as_tensor(labels).shape == logits.shape:
        shares = logits.operand(labels) * (1 - label_smoothing) + label_smoothing / logits.shape[-1]
        return _reduced(_surprise(logits.log_softmax(), _weighted(shares, _class_weights(logits, weight))), reduction)
    extras = [] if weight is None else [_class_weights(logits, weight)]
    extras += [logits.number(label_smoothing, float_type(logits.dtype))] if label_smoothing else []
    settings = weight is not None, int(ignore_index), reduction
    return logits.apply(_CROSS_ENTROPY, settings, _as_labels(labels), *extras)


def nll_loss(
    log_chances: Any, labels: Any, weight: Any = None, *, ignore_index: int = -100, reduction: str = "mean"
) -> Tensor:
    """-log_chances[label]: `cross_entropy`, for a network that ends in log_softmax."""
    log_chances = as_tensor(log_chances)
    extras = [] if weight is None else [_class_weights(log_chances, weight)]
    shares, _, count = _targets(log_chances, _as_labels(labels), *extras, bool(extras), int(ignore_index))
    return _reduced(_surprise(log_chances, shares), reduction, count)


def _targets(logits: Tensor, labels: Tensor, *rest: Any) -> tuple[Tensor, Tensor, Tensor]:
    """How much each class counts in each sample, the sum of that for each sample, and what the mean divides by.

    `rest` is perhaps the classes' weights, perhaps the smoothing, then whether there are weights, and ignore_index.
    """
    *extras, weighs, ignore_index = rest
    weight, smoothing = extras.pop(0) if weighs else None, extras[0] if extras else None
    _check_labels(logits.shape, labels.shape)
    classes, dtype, kept = logits.shape[-1], float_type(logits.dtype), labels != ignore_index
    hit = (labels.where(kept, 0).apply(LABELS, (classes,))[..., None] == logits.positions((classes,))).astype(dtype)
    counts = kept.astype(dtype)[..., None]
    shares = _weighted(hit if smoothing is None else hit * (1 - smoothing) + smoothing / classes, weight) * counts
    count = counts.sum() if weight is None else (hit * weight * counts).sum(-1).sum()
    return shares, counts if weight is None else shares.sum(-1, True), count.where(count != 0, 1)


def _cross_entropy(logits: Tensor, *rest: Any) -> Tensor:
    shares, _, count = _targets(logits, *rest[:-1])
    return _reduced(_surprise(logits.log_softmax(), shares), rest[-1], count)


def _cross_entropy_gradient(dy: Tensor, y: Tensor, logits: Tensor, *rest: Any) -> Tensor:
    """(softmax - targets) / n, where every sample counts once"""
    (shares, total, count), chances = _targets(logits, *rest[:-1]), logits.softmax()
    each = dy / count if rest[-1] == "mean" else dy[..., None]
    return (chances.masked_fill(chances < _NEGLIGIBLE, 0) * total - shares) * each


_CROSS_ENTROPY = Op("cross_entropy", body=_cross_entropy, derivative=_cross_entropy_gradient)


@composite
def _surprise(log_chances: Tensor, shares: Tensor) -> Tensor:
    ruled_out = (shares == 0) & (log_chances == -math.inf)  # 0 * infinity would be NaN
    return -(log_chances.masked_fill(ruled_out, 0) * shares).sum(-1)


def _class_weights(logits: Tensor, weight: Any) -> Any:
    if weight is not None and (weight := logits.operand(weight).detach()).shape != logits.shape[-1:]:
        raise ShapeError(f"logits of shape {logits.shape} need a weight for each class, not {weight.shape}")
    return weight


def _weighted(values: Tensor, weight: Any) -> Tensor:
    if weight is not None and (weighted := values * weight).shape != values.shape:
        raise ShapeError(f"weights of shape {np.shape(weight)} do not fit losses of shape {values.shape}")
    return values if weight is None else weighted


def _reduced(losses: Tensor, reduction: str, count: Tensor | None = None) -> Tensor:
    if reduction not in ("mean", "sum", "none"):
        raise InkgradError(f'the reduction must be "mean", "sum" or "none", not {reduction!r}')
    if reduction == "mean":
        return losses.mean() if count is None else losses.sum() / count
    return losses.sum() if reduction == "sum" else losses


def binary_cross_entropy_with_logits(
    logits: Any, targets: Any, weight: Any = None, *, reduction: str = "mean", pos_weight: Any = None
) -> Tensor:
    """-(pos_weight * targets * log(p) + (1 - targets) * log(1 - p)) * weight, where p = sigmoid(logits)."""
    logits, targets = _alike(logits, targets)
    if pos_weight is None:
        losses = _binary_surprise(logits, targets)
    else:
        losses = _weighted(targets * softplus(-logits), pos_weight) + (1 - targets) * softplus(logits)
    return _reduced(_weighted(losses, weight), reduction)


@composite
def _binary_surprise(logits: Tensor, targets: Tensor) -> Tensor:
    return softplus(logits) - logits * targets


@composite
def softplus(x: Tensor) -> Tensor:
    """log(1 + exp(x)), without overflow"""
    return x.relu() + (-abs(x)).exp().log1p()


softplus.op.derivative = lambda dy, y, x: dy * x.sigmoid()  # type: ignore[attr-defined]


def kl_div(log_chances: Any, targets: Any, *, reduction: str = "mean", log_target: bool = False) -> Tensor:
    """targets * (log(targets) - log_chances). The reduction "batchmean" gives the divergence of the mean sample."""
    return _divergence(*_alike(log_chances, targets), reduction, bool(log_target))


@composite
def _divergence(log_chances: Tensor, targets: Tensor, reduction: str, log_target: bool) -> Tensor:
    chances, logs = (targets.exp(), targets) if log_target else (targets, targets.where(targets != 0, 1).log())
    losses = chances * (logs - log_chances).where(chances != 0, 0)
    return losses.sum() / len(losses) if reduction == "batchmean" else _reduced(losses, reduction)


def mse_loss(predictions: Any, targets: Any, *, reduction: str = "mean") -> Tensor:
    """(predictions - targets) ** 2"""
    return _squared_error(*_alike(predictions, targets), reduction)


@composite
def _squared_error(predictions: Tensor, targets: Tensor, reduction: str) -> Tensor:
    return _reduced((predictions - targets) ** 2, reduction)


def l1_loss(predictions: Any, targets: Any, *, reduction: str = "mean") -> Tensor:
    """abs(predictions - targets)"""
    return _reduced(abs(operator.sub(*_alike(predictions, targets))), reduction)


def huber_loss(predictions: Any, targets: Any, reduction: str = "mean", delta: float = 1.0) -> Tensor:
    """Half the squared error up to an error of `delta`, and a straight line beyond, so that outliers pull less."""
    if not 0 < delta < math.inf:
        raise InkgradError(f"delta must be positive and finite, not {delta}")
    error = operator.sub(*_alike(predictions, targets))
    return _huber(abs(error), error.operand(delta), reduction)


@composite
def _huber(error: Tensor, delta: Tensor, reduction: str) -> Tensor:
    return _reduced((0.5 * error * error).where(error < delta, delta * (error - 0.5 * delta)), reduction)


def _alike(predictions: Any, targets: Any) -> tuple[Tensor, Tensor]:
    predictions = as_tensor(predictions)
    predictions = predictions.astype(float_type(predictions.dtype))
    targets = predictions.operand(targets)
    check_same_shape(predictions.shape, targets.shape)
    return predictions, targets


def ctc_loss(logits: Any, labels: Any, frames: Any = None) -> Tensor:
    """The mean over lines of -log P(label) / len(label), summed over every way to align a label with its frames.

    logits are (n, frames, classes) or (n, 1, frames, classes), and class 0 is the blank. Labels are
    (n, longest), padded with -1. For lines of differing width, `frames` gives how many frames each one fills.
    """
    if frames is None:
        return packed_ctc_loss(logits, labels, with_frames=False)
    if np.shape(frames) != np.shape(labels)[:1]:
        raise ShapeError(f"frames of shape {np.shape(frames)} do not fit labels of shape {np.shape(labels)}")
    return packed_ctc_loss(logits, np.column_stack([frames, labels]), with_frames=True)


def packed_ctc_loss(logits: Any, labels: Any, with_frames: bool = False) -> Tensor:
    """`ctc_loss`, with each line's frames, if given, in front of its label: one array, as a Learner has."""
    logits, labels = as_tensor(logits), _as_labels(labels)
    if labels._value is None or labels._value.array is not None:  # a Learner has checked those that are pending
        line_labels(logits.shape, labels.numbers(), with_frames)
    return logits.astype(float_type(logits.dtype)).apply(_CTC, (bool(with_frames),), labels)


def _ctc_part(logits: Tensor, labels: Tensor, with_frames: bool, part: int) -> Tensor:
    """Each line's share of the loss (0), or the loss's gradient (1). One kernel gives both."""
    _check_lines(logits.shape, labels.shape)
    both = logits.reshape(len(logits), *logits.shape[-2:]).apply(_ALIGNMENTS, (with_frames,), labels)
    return both.apply(PART, (part, (len(logits), *logits.shape[-2:] * part), logits.dtype))


_ALIGNMENTS = Op(
    "ctc", lambda x, *_: ((), x.dtype), kernel=lambda node, *inputs: ctc(*inputs, *node.settings), stored=False
)
_CTC = Op(
    "ctc_loss",
    body=lambda logits, labels, with_frames: _ctc_part(logits, labels, with_frames, 0).sum(),
    derivative=lambda dy, y, x, labels, with_frames: dy * _ctc_part(x, labels, with_frames, 1).reshape(x.shape),
    stored=False,
)


def class_labels(shape: tuple[int, ...], labels: Any, ignore_index: int | None = None) -> Array:
    """Labels as int64, once they are known to fit logits of this shape."""
    labels, classes = _whole_numbers(labels), shape[-1]
    _check_labels(shape, labels.shape)
    if len(wrong := labels[((labels < 0) | (labels >= classes)) & (labels != ignore_index)]):
        raise DataError(
            f"label {wrong[0]} is out of range: the model has {classes} outputs, for labels 0 to {classes - 1}"
        )
    return labels


def line_labels(shape: tuple[int, ...], labels: Any, with_frames: bool) -> Array:
    """CTC labels as int64, once they are known to fit logits of this shape."""
    packed = _whole_numbers(labels)
    _check_lines(shape, packed.shape)
    frames, text = (packed[:, 0], packed[:, 1:]) if with_frames else (np.full(len(packed), shape[-2]), packed)
    present = text != -1
    needed = present.sum(1) + (present[:, 1:] & (text[:, 1:] == text[:, :-1])).sum(1)  # a blank parts twins
    for wrong, problem in (
        ((present & ((text < 1) | (text >= shape[-1]))).any(1), f"has a class outside 1 to {shape[-1] - 1}"),
        ((present[:, 1:] & ~present[:, :-1]).any(1), "goes on after its padding of -1"),
        ((frames < 1) | (frames > shape[-2]), f"must fill from 1 to {shape[-2]} frames"),
        (needed > frames, "needs more frames than its line has"),
    ):
        if wrong.any():
            raise DataError(f"label {wrong.argmax()}, {text[wrong.argmax()].tolist()}, {problem}")
    return packed


def check_same_shape(predictions: tuple[int, ...], targets: tuple[int, ...]) -> None:
    if predictions != targets:
        raise ShapeError(f"predictions of shape {predictions} and targets of shape {targets} must have the same shape")


def _whole_numbers(labels: Any) -> Array:
    labels = np.asarray(labels)
    if labels.dtype.kind not in "biu" and not (labels.dtype.kind == "f" and (labels % 1 == 0).all()):
        raise DataError(f"labels must be whole numbers; these are {labels.dtype}")
    return np.asarray(labels, np.int64, order="C")


def _check_labels(logits: tuple[int, ...], labels: tuple[int, ...]) -> None:
    if len(logits) < 2 or labels != logits[:-1] or 0 in logits:
        first = len(logits) > 2 and labels == logits[:1] + logits[2:]
        hint = "; the classes go last, so move them there with permute" if first else ""
        raise ShapeError(
            f"cross-entropy needs (n, ..., classes) logits and (n, ...) labels, not {logits} and {labels}{hint}"
        )


def _check_lines(logits: tuple[int, ...], labels: tuple[int, ...]) -> None:
    if (
        len(logits) < 3
        or logits[1:-2] not in ((), (1,))
        or len(labels) != 2
        or labels[0] != logits[0]
        or 0 in logits + labels
    ):
        raise ShapeError(f"CTC needs (n, frames, classes) logits and (n, longest) labels, not {logits} and {labels}")


def _as_labels(labels: Any) -> Tensor:
    if isinstance(labels, Tensor) and labels.dtype.kind != "f":
        return labels if labels.dtype == INT64 else labels.astype(INT64)
    return Tensor(_whole_numbers(labels))
