"""The pictures that the studio shows: a page, its thumbnail, and the crop around a number."""

import io
from functools import lru_cache

from PIL import Image

from inkgrad.data.pictures import Picture
from inkgrad.web.boxes import Box

_LONGEST_SIDE = 4000
_THUMBNAIL = 160
_MARGIN = 0.2  # of the writing's height


def page_jpeg(picture: Picture) -> bytes:
    """Upright, and in colour if it has any. Browsers show no TIFF, HEIC or PDF page as it is."""
    image = Image.fromarray(picture.grey if picture.colour is None else picture.colour)
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return jpeg(image)


def turned_jpeg(page: bytes, degrees: int) -> bytes:
    return jpeg(_decoded(page).rotate(degrees, expand=True)) if degrees else page


def thumbnail_jpeg(page: bytes, degrees: int) -> bytes:
    image = Image.open(io.BytesIO(page))
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return jpeg(image.rotate(degrees, expand=True))


def crop(page: bytes, size: tuple[int, int], box: Box, degrees: int = 0) -> Image.Image:
    """`box` is in the pixels of the original, which was of `size` and may be larger than `page`."""
    image = _decoded(page)
    left, top, right, bottom = (edge * image.width / size[0] for edge in box)
    across, down = (bottom - top, right - left) if degrees % 180 else (right - left, bottom - top)
    margin = 3 + _MARGIN * min(down, 2 * across)
    corner = max(0, min(left - margin, image.width - 1)), max(0, min(top - margin, image.height - 1))
    cut = image.crop((*corner, min(image.width, right + margin), min(image.height, bottom + margin)))
    return cut.rotate(degrees, expand=True)


def png(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


@lru_cache(2)  # a page's crops are asked for together
def _decoded(page: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(page))
    image.load()
    return image
