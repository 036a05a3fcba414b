"""The built-in losses as objects, which hold their options. The arithmetic is in `autograd.losses`."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from inkgrad.autograd import losses
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.module import Module


class Loss(Module):
    """Takes the options of its `function`, which become its attributes."""

    function: ClassVar[Callable[..., Tensor]]
    options: tuple[str, ...] = ()

    def __init__(self, *options: Any, **named: Any) -> None:
        try:
            given = inspect.signature(type(self).function).bind(None, None, *options, **named)
        except TypeError as error:
            raise InkgradError(f"{type(self).__name__}: {error}") from None
        given.apply_defaults()
        self.options = tuple(given.arguments)[2:]
        for name in self.options:
            is_list = isinstance(value := given.arguments[name], list | tuple | np.ndarray)
            setattr(self, name, Tensor(np.array(value, np.float32)) if is_list else value)

    def forward(self, x: Tensor, targets: Any = None) -> Tensor:
        return type(self).function(x, targets, **{name: getattr(self, name) for name in self.options})

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        """A whole data set's targets in the form that it takes. A wrong one is named before training starts."""
        losses.check_same_shape(output_shape, targets.shape)
        return np.ascontiguousarray(targets, np.float32)

    def settings(self) -> dict[str, Any]:
        defaults, found = inspect.signature(type(self).function).parameters, {}
        for name in self.options:
            value = value.tolist() if isinstance(value := getattr(self, name), Tensor) else value
            if value != defaults[name].default or name == "label_smoothing":
                found[name] = value
        return found


class NLLLoss(Loss):
    """See `nll_loss`."""

    function = losses.nll_loss
    ignore_index: int

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        return losses.class_labels(output_shape, targets, self.ignore_index)


class CrossEntropyLoss(Loss):
    """See `cross_entropy`."""

    function = losses.cross_entropy
    ignore_index: int

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        if len(output_shape) > 1 and targets.shape == output_shape:
            return super().checked_targets(output_shape, targets)
        return losses.class_labels(output_shape, targets, self.ignore_index)


class BCEWithLogitsLoss(Loss):
    """See `binary_cross_entropy_with_logits`."""

    function = losses.binary_cross_entropy_with_logits


class KLDivLoss(Loss):
    """See `kl_div`."""

    function = losses.kl_div


class MSELoss(Loss):
    """See `mse_loss`."""

    function = losses.mse_loss


class L1Loss(Loss):
    """See `l1_loss`."""

    function = losses.l1_loss


class HuberLoss(Loss):
    """See `huber_loss`."""

    function = losses.huber_loss


class CTCLoss(Loss):
    """See `ctc_loss`. With `with_frames`, each label starts with the number of frames that its line fills."""

    function = losses.packed_ctc_loss
    with_frames: bool

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        return losses.line_labels(output_shape, targets, self.with_frames)

    def settings(self) -> dict[str, Any]:
        return {"with_frames": self.with_frames}


REGRESSION = MSELoss, L1Loss, HuberLoss
_BUILT_IN = *REGRESSION, CrossEntropyLoss, NLLLoss, BCEWithLogitsLoss, KLDivLoss, CTCLoss


def as_loss(loss: Any) -> Any:
    """The object for a built-in loss function; any other loss as it is."""
    return CTCLoss() if loss is losses.ctc_loss else next((kind() for kind in _BUILT_IN if loss is kind.function), loss)


def is_built_in_loss(loss: Any) -> bool:
    return type(loss) in _BUILT_IN
