"""The losses. Each checks that its two sides fit, so that none can broadcast by accident."""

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


def cross_entropy(logits: Any, labels: Any, label_smoothing: float = 0.0) -> Tensor:
    """The mean of -log(softmax(logits)[label]), for (n, classes) logits and (n,) labels.

    With smoothing, that share of each label is spread evenly over all the classes.
    """
    if not 0 <= label_smoothing < 1:
        raise InkgradError(f"label_smoothing must be at least 0 and below 1, not {label_smoothing}")
    logits = as_tensor(logits)
    smoothing = [logits.number(label_smoothing, float_type(logits.dtype))] if label_smoothing else []
    return logits.apply(_CROSS_ENTROPY, (), _as_labels(labels), *smoothing)


def _targets(logits: Tensor, labels: Tensor, smoothing: Tensor | None) -> Tensor:
    """The share of each sample that belongs to each class."""
    if logits.ndim != 2 or labels.shape != logits.shape[:1] or not logits.size:
        raise ShapeError(
            f"cross-entropy needs (n, classes) logits and (n,) labels, not {logits.shape} and {labels.shape}"
        )
    classes = logits.shape[1]
    hit = (labels.apply(LABELS, (classes,))[:, None] == logits.positions((classes,))).astype(float_type(logits.dtype))
    return hit if smoothing is None else hit * (1 - smoothing) + smoothing / classes


def _cross_entropy(logits: Tensor, labels: Tensor, smoothing: Tensor | None = None) -> Tensor:
    targets = _targets(logits, labels, smoothing)
    return -(logits.log_softmax() * targets).where(targets > 0, 0).sum(1).mean()  # a class may be ruled out by -inf


def _cross_entropy_gradient(
    dy: Tensor, y: Tensor, logits: Tensor, labels: Tensor, smoothing: Tensor | None = None
) -> Tensor:
    """(softmax - targets) / n"""
    chances = logits.softmax()
    return (chances.masked_fill(chances < _NEGLIGIBLE, 0) - _targets(logits, labels, smoothing)) * (dy / len(logits))


_CROSS_ENTROPY = Op("cross_entropy", body=_cross_entropy, derivative=_cross_entropy_gradient)


def mse_loss(predictions: Any, targets: Any) -> Tensor:
    """The mean of (predictions - targets) ** 2. The shapes must be equal."""
    predictions = as_tensor(predictions)
    return _squared_error(predictions, predictions.operand(targets))


@composite
def _squared_error(predictions: Tensor, targets: Tensor) -> Tensor:
    check_same_shape(predictions.shape, targets.shape)
    return ((predictions - targets) ** 2).mean()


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


def packed_ctc_loss(logits: Any, labels: Any, with_frames: bool) -> Tensor:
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


def class_labels(shape: tuple[int, ...], labels: Any) -> Array:
    """Labels as int64, once they are known to fit logits of this shape."""
    labels = _whole_numbers(labels)
    if len(shape) != 2 or labels.shape != shape[:1] or not labels.size:
        raise ShapeError(f"cross-entropy needs (n, classes) logits and (n,) labels, not {shape} and {labels.shape}")
    if labels.view(np.uint64).max() >= shape[1]:  # seen as unsigned, a negative label is huge
        wrong = labels[(labels < 0) | (labels >= shape[1])][0]
        raise DataError(
            f"label {wrong} is out of range: the model has {shape[1]} outputs, for labels 0 to {shape[1] - 1}"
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
