"""The pictures that the studio shows: a page, its thumbnail, and the crop around a number."""

import io

from PIL import Image

from inkgrad.data.pictures import Grey
from inkgrad.web.checks import Box

_LONGEST_SIDE = 4000
_THUMBNAIL = 160
_MARGIN = 0.2  # of the writing's height


def page_jpeg(grey: Grey) -> bytes:
    """Upright and grey, as the reader saw it. Browsers show no TIFF, HEIC or PDF page as it is."""
    image = Image.fromarray(grey)
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return _encoded(image, "JPEG", quality=90)


def thumbnail_jpeg(jpeg: bytes) -> bytes:
    image = Image.open(io.BytesIO(jpeg))
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return _encoded(image, "JPEG", quality=85)


def crop_png(page: Image.Image, size: tuple[int, int], box: Box) -> bytes:
    """`box` is in the pixels of the original, which was of `size` and may be larger than `page`."""
    left, top, right, bottom = (edge * page.width / size[0] for edge in box)
    margin = 3 + _MARGIN * min(bottom - top, 2 * (right - left))
    corner = max(0, min(left - margin, page.width - 1)), max(0, min(top - margin, page.height - 1))
    return png(page.crop((*corner, min(page.width, right + margin), min(page.height, bottom + margin))))


def png(image: Image.Image) -> bytes:
    return _encoded(image, "PNG", compress_level=1)


def _encoded(image: Image.Image, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
