"""The losses. Each checks that its two sides fit, so that none can broadcast by accident."""

from typing import Any

import numpy as np

from inkgrad.autograd.operands import float_type, floats
from inkgrad.autograd.pointwise import as_floats
from inkgrad.autograd.tape import ONES
from inkgrad.autograd.tensor import Tensor, as_tensor, result, wants
from inkgrad.errors import DataError, InkgradError, ShapeError
from inkgrad.kernels import elementwise, losses
from inkgrad.kernels.ctc import ctc
from inkgrad.kernels.memory import Array


def cross_entropy(logits: Any, labels: Any, label_smoothing: float = 0.0) -> Tensor:
    """The mean of -log(softmax(logits)[label]), for (n, classes) logits and (n,) labels.

    With smoothing, that share of each label is spread evenly over all the classes.
    """
    if not 0 <= label_smoothing < 1:
        raise InkgradError(f"label_smoothing must be at least 0 and below 1, not {label_smoothing}")
    logits = as_floats(as_tensor(logits))
    targets = class_labels(logits.shape, labels)
    loss, gradient = losses.cross_entropy(floats(logits, logits.dtype), targets, label_smoothing)
    return result(loss, (logits,), lambda dy: (_scaled(gradient, dy),), on_kernels=True)


def mse_loss(predictions: Any, targets: Any) -> Tensor:
    """The mean of (predictions - targets) ** 2. The shapes must be equal."""
    predictions, targets = as_floats(as_tensor(predictions)), as_tensor(targets)
    check_same_shape(predictions.shape, targets.shape)
    dtype = predictions.dtype
    loss, gradient = losses.squared_error(floats(predictions, dtype), floats(targets, dtype))

    def backward(dy: Array) -> tuple[Any, Any]:
        scaled = _scaled(gradient, dy)
        return scaled, -scaled if wants(targets) else None

    return result(loss, (predictions, targets), backward)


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
    logits = as_floats(as_tensor(logits))
    targets = line_labels(logits.shape, labels, with_frames)
    scores = floats(logits, float_type(logits)).reshape(len(logits), *logits.shape[-2:])
    loss, gradient = ctc(scores, targets, with_frames)
    return result(loss, (logits,), lambda dy: (_scaled(gradient, dy).reshape(logits.shape),), on_kernels=True)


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
    if (
        len(shape) < 3
        or shape[1:-2] not in ((), (1,))
        or packed.ndim != 2
        or len(packed) != shape[0]
        or not packed.size
    ):
        raise ShapeError(
            f"CTC needs (n, frames, classes) logits and (n, longest) labels, not {shape} and {packed.shape}"
        )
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


def _scaled(gradient: Array, dy: Array) -> Array:
    return gradient if dy is ONES[dy.dtype] else elementwise.affine(gradient, dy, 0.0, gradient.dtype)
