"""Recognise pixels however they were scaled or laid out, and return them as uint8 images."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError

MIN_PIXELS = 64  # a row with fewer numbers is a table's, and keeps its values
CHUNK_VALUES = 2**16  # converted at a time, so that the scratch stays in cache
# (divisor, how far from a whole grey level a value may be). Dark pixels fit 255 and 256 roughly, so the
# exact fits come first. A file that keeps three decimals is off by up to 0.128.
FRACTIONS = ((255, 0.001), (256, 0.001), (255, 0.13), (256, 0.13))


def as_images(splits: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """uint8 images if all the `splits` hold pixels. Otherwise they all keep their own values."""
    for x in splits:
        if x.dtype.kind not in "biuf":
            raise DataError(f"the inputs must be numbers, not {x.dtype}")
        if x.ndim < 2 or x.size == 0:
            raise DataError(f"expected a row or an image for each sample, but the inputs have shape {x.shape}")
    pixels = [found for x in splits if (found := _grey_levels(x)) is not None]
    are_pixels = len(pixels) == len(splits)
    images = [_laid_out(x, are_pixels) for x in (pixels if are_pixels else splits)]
    fullest = max((x.shape[1:] for x in images), key=len)
    return _without_equal_channels([with_channels(x, fullest) for x in images])


def with_channels(x: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Grey images in colour, or colour ones in grey, if that is all that keeps them from having `shape`."""
    if x.ndim == 3 and shape == (*x.shape[1:], 3):
        return np.repeat(x[..., None], 3, axis=-1)
    if x.ndim == 4 and x.dtype == np.uint8 and x.shape[1:] == (*shape[:2], 3) and shape[2:] in ((), (1,)):
        from PIL import Image

        return np.stack([np.asarray(Image.fromarray(image).convert("L")) for image in x])
    return x


def is_square(size: int) -> bool:
    """Whether a row of `size` numbers could be a square image."""
    return size >= MIN_PIXELS and math.isqrt(size) ** 2 == size


def _grey_levels(x: NDArray[Any]) -> NDArray[np.uint8] | None:
    """Images as 0-255, if they hold whole numbers in that range, or such numbers over 255 or 256."""
    if not (is_square(x.shape[1]) if x.ndim == 2 else x[0].size >= MIN_PIXELS):
        return None
    if any(chunk.max() > 1 for chunk in _chunks(x)):
        return x if x.dtype == np.uint8 else _scaled(x, 1, tolerance=0.001 * (x.dtype.kind == "f"))
    return next((pixels for fraction in FRACTIONS if (pixels := _scaled(x, *fraction)) is not None), None)


def _scaled(x: NDArray[Any], scale: int, tolerance: float) -> NDArray[np.uint8] | None:
    pixels = np.empty(x.shape, np.uint8)
    for chunk, into in zip(_chunks(x), _chunks(pixels), strict=True):
        with np.errstate(all="ignore"):
            values = chunk * np.float32(scale) if tolerance else chunk
            np.copyto(into, np.rint(values) if tolerance else values, casting="unsafe")
            # Whatever the cast spoils (negative, over 255, NaN) fails this comparison too.
            fits = np.abs(values - into).max() <= tolerance if tolerance else (values == into).all()
        if not fits:
            return None
    return pixels


def _chunks(x: NDArray[Any]) -> Iterator[NDArray[Any]]:
    rows = max(1, CHUNK_VALUES // x[0].size)
    return (x[start : start + rows] for start in range(0, len(x), rows))


def _laid_out(x: NDArray[Any], are_pixels: bool) -> NDArray[Any]:
    """Fold rows of pixels into images, and put channels last."""
    if x.ndim == 2 and (are_pixels or x.shape[1] == 28 * 28):
        return x.reshape(len(x), math.isqrt(x.shape[1]), -1)
    if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[3] > 4:
        return x.transpose(0, 2, 3, 1)
    return x


def _without_equal_channels(splits: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Grey images stored with one channel, or with three equal ones, become (n, height, width)."""
    if all(x.ndim == 4 and all((chunk == chunk[..., :1]).all() for chunk in _chunks(x)) for x in splits):
        return [x[..., 0] for x in splits]
    return splits
