"""Recognise pixels however they were scaled or laid out, and return them as uint8 images."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError

MIN_PIXELS = 64  # a row with fewer numbers is a table's, and keeps its values
CHUNK_VALUES = 2**16  # converted at a time, so that the scratch stays in cache
# How far from a whole grey level a scaled value may be. A file that keeps three decimals is off by 0.128.
ROUNDING = 0.13


def as_images(splits: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Give all `splits` the same treatment: uint8 images if they all hold pixels, else their own values."""
    for x in splits:
        if x.dtype.kind not in "biuf":
            raise DataError(f"the inputs must be numbers, not {x.dtype}")
        if x.ndim < 2 or x.size == 0:
            raise DataError(
                f"expected a row or an image for each sample, but the inputs have shape {x.shape}"
            )
    pixels = _grey_levels(splits) if splits[0][0].size >= MIN_PIXELS else None
    return _without_equal_channels([_laid_out(x, pixels is not None) for x in pixels or splits])


def _grey_levels(splits: Sequence[NDArray[Any]]) -> list[NDArray[Any]] | None:
    """The splits as 0-255, if they are whole numbers in that range or such numbers over 255 or 256."""
    if any(chunk.max() > 1 for x in splits for chunk in _chunks(x)):
        return _scaled(splits, 1, tolerance=0)
    # Only a 1.0 tells that the divisor was 255, but a few dark values fit both: try the exact fits first.
    for tolerance in (0.001, ROUNDING):
        for scale in (255, 256):
            if pixels := _scaled(splits, scale, tolerance):
                return pixels
    return None


def _scaled(splits: Sequence[NDArray[Any]], scale: int, tolerance: float) -> list[NDArray[Any]] | None:
    result = []
    for x in splits:
        if x.dtype == np.uint8 and scale == 1:
            result.append(x)
            continue
        pixels = np.empty(x.shape, np.uint8)
        for chunk, into in zip(_chunks(x), _chunks(pixels), strict=True):
            with np.errstate(all="ignore"):
                values = chunk * np.float32(scale) if scale > 1 else chunk
                np.copyto(into, np.rint(values) if scale > 1 else values, casting="unsafe")
                # Whatever the cast spoils (negative, over 255, NaN) fails this comparison too.
                fits = np.abs(values - into).max() <= tolerance if tolerance else (values == into).all()
            if not fits:
                return None
        result.append(pixels)
    return result


def _chunks(x: NDArray[Any]) -> Iterator[NDArray[Any]]:
    rows = max(1, CHUNK_VALUES // x[0].size)
    return (x[start : start + rows] for start in range(0, len(x), rows))


def _laid_out(x: NDArray[Any], holds_pixels: bool) -> NDArray[Any]:
    """Fold square rows of pixels into images, and put channels last."""
    side = math.isqrt(x.shape[1])
    if x.ndim == 2 and side * side == x.shape[1] and (holds_pixels or side == 28):
        return x.reshape(len(x), side, side)
    if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[3] > 4:
        return x.transpose(0, 2, 3, 1)
    return x


def _without_equal_channels(splits: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Grey images stored with one channel, or with three equal ones, become (n, height, width)."""
    if all(x.ndim == 4 and all((chunk == chunk[..., :1]).all() for chunk in _chunks(x)) for x in splits):
        return [x[..., 0] for x in splits]
    return splits
