"""The built-in losses as objects."""

from typing import Any

import numpy as np

from inkgrad.autograd import losses
from inkgrad.autograd.tensor import Tensor
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.module import Module


class Loss(Module):
    def forward(self, x: Tensor, targets: Any = None) -> Tensor:
        raise NotImplementedError

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        """A whole data set's targets in the form that it takes. A wrong one is named before training starts."""
        raise NotImplementedError


class CrossEntropyLoss(Loss):
    """See `cross_entropy`."""

    def __init__(self, label_smoothing: float = 0.0) -> None:
        self.label_smoothing = label_smoothing

    def forward(self, x: Tensor, targets: Any = None) -> Tensor:
        return losses.cross_entropy(x, targets, self.label_smoothing)

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        return losses.class_labels(output_shape, targets)

    def settings(self) -> dict[str, Any]:
        return {"label_smoothing": self.label_smoothing}


class MSELoss(Loss):
    """See `mse_loss`."""

    def forward(self, x: Tensor, targets: Any = None) -> Tensor:
        return losses.mse_loss(x, targets)

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        losses.check_same_shape(output_shape, targets.shape)
        return np.ascontiguousarray(targets, np.float32)


class CTCLoss(Loss):
    """See `ctc_loss`. With `with_frames`, each label starts with the number of frames that its line fills."""

    def __init__(self, with_frames: bool = False) -> None:
        self.with_frames = with_frames

    def forward(self, x: Tensor, targets: Any = None) -> Tensor:
        return losses.packed_ctc_loss(x, targets, self.with_frames)

    def checked_targets(self, output_shape: tuple[int, ...], targets: Array) -> Array:
        return losses.line_labels(output_shape, targets, self.with_frames)

    def settings(self) -> dict[str, Any]:
        return {"with_frames": self.with_frames}


def as_loss(loss: Any) -> Any:
    """The object for a built-in loss function; any other loss as it is."""
    kinds = {losses.cross_entropy: CrossEntropyLoss, losses.mse_loss: MSELoss, losses.ctc_loss: CTCLoss}
    return next((kind() for function, kind in kinds.items() if loss is function), loss)


def is_built_in_loss(loss: Any) -> bool:
    return type(loss) in (CrossEntropyLoss, MSELoss, CTCLoss)
