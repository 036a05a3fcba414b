"""Many images, one at a time, into one array."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.formats.streams import require_within_limit
from inkgrad.errors import DataError

PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def decode_all(images: Iterable[Any], count: int) -> NDArray[Any]:
    """Stack `count` images. Arrays keep their values. Pictures become grey, or all RGB if any has colour."""
    x, done = np.empty(0), 0
    for image in images:
        try:
            pixels = _decode(image)
            if not done:
                require_within_limit(count * pixels.nbytes)
                x = np.empty((count, *pixels.shape), pixels.dtype)
            if pixels.shape == (*x.shape[1:], 3):
                require_within_limit(count * pixels.nbytes)
                x = np.repeat(x[..., None], 3, axis=-1)
            elif x.shape[1:] == (*pixels.shape, 3):
                pixels = np.repeat(pixels[..., None], 3, axis=-1)
            if pixels.shape != x.shape[1:]:
                raise DataError(f"its shape is {pixels.shape}, but those before it have {x.shape[1:]}; resize it")
        except DataError as error:
            name = image if isinstance(image, Path) else f"sample {done} (counting from 0)"
            raise DataError(f"{name}: {error}") from error
        if pixels.dtype != x.dtype:
            x = x.astype(np.result_type(x, pixels), copy=False)
        x[done] = pixels
        done += 1
    if not done:
        raise DataError("it has no samples")
    return x[:done]


def _decode(image: Any) -> NDArray[Any]:
    if isinstance(image, dict):  # as Hugging Face stores a picture
        image = image.get("bytes") or image.get("path")
    if isinstance(image, str | os.PathLike) and Path(image).suffix == ".png":
        image = Path(image).read_bytes()
    if isinstance(image, bytes) and (pixels := _small_grey_png(image)) is not None:
        return pixels
    if isinstance(image, bytes | str | os.PathLike) or hasattr(image, "getbands"):
        from inkgrad.data.pictures import open_pages

        with closing(open_pages(image, colour=True)) as pages:
            picture = next(pages)
        return picture.grey if picture.colour is None else picture.colour
    if image is None:
        raise DataError("it is missing")
    try:
        return np.asarray(image)
    except ValueError as error:
        raise DataError("its rows differ in length") from error


def _small_grey_png(content: bytes) -> NDArray[Any] | None:
    """The usual picture in a data set, decoded in a fraction of the time that Pillow takes to open it."""
    header, chunks = content[16:26], content[33:41]
    # Under 256 pixels a side, 8-bit grey, and straight on to the pixels: nothing to turn or make opaque.
    if not (
        content.startswith(PNG_START)
        and header[0:3] == header[4:7] == b"\0\0\0"
        and header[8:] == b"\x08\0"
        and chunks.endswith(b"IDAT")
    ):
        return None
    import cv2

    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
