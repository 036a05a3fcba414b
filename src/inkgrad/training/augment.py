"""Random changes to the training images, made afresh inside every step."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import Value, holding
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.distort import SETTINGS, distort
from inkgrad.kernels.runtime.memory import Array
from inkgrad.ops.node import FLOAT32, UINT8, Op

_MOST = {"rotation": 180, "scale": 0.9, "shear": 80, "thickness": 1, "erasing": 1, "flip": 1}
_DISTORT = Op("augment", lambda x, *_: (x.shape, FLOAT32), kernel=lambda node, *inputs: distort(*inputs), stored=False)


@dataclass(frozen=True, kw_only=True)
class Augment:
    """Each image draws its own amounts, evenly from minus to plus these. The run's seed decides them all."""

    shift: float = 0.0  # pixels along each axis, rounded to whole ones
    rotation: float = 0.0  # degrees
    scale: float = 0.0  # a share of the size, for each axis
    shear: float = 0.0  # degrees
    elastic: float = 0.0  # pixels that the points of a coarse grid move
    thickness: float = 0.0  # pixels by which strokes grow or shrink on each side
    erasing: float = 0.0  # the chance that a box is wiped
    flip: float = 0.0  # the chance of a left-right mirror: for clothes, not digits

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if not 0 <= value <= (most := _MOST.get(name, 1000)):
                raise InkgradError(f"Augment's {name} must be from 0 to {most}, not {value}")

    def __call__(self, images: Array, key: Array | tuple[int, int] = (0, 0)) -> Array:
        """Return changed float32 copies of a batch, on its own scale. `key` is (seed, step)."""
        return self.distort(Tensor(np.asarray(images)), Tensor(np.asarray(key, np.int64).reshape(2))).data

    def distort(self, images: Tensor, key: Tensor) -> Tensor:
        if images.ndim not in (3, 4) or not images.size:
            raise ShapeError(f"augmentation needs images as (n, height, width[, channels]), not {images.shape}")
        x = images.astype(UINT8 if images.dtype == UINT8 else FLOAT32).reshape(*images.shape[:3], -1)
        return x.apply(_DISTORT, (), Tensor.of(self._amounts()), key).reshape(images.shape)

    @functools.lru_cache(maxsize=64)  # noqa: B019  # the same value on every step, so that steps can be repeated
    def _amounts(self) -> Value:
        return holding(np.array([getattr(self, name) for name in SETTINGS], np.float32))
