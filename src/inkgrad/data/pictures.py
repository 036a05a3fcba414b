"""Opening pictures: any common format comes out upright and opaque, in grey and if asked in colour."""

import io
import os
import threading
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from inkgrad.data.source import IMAGE_SUFFIXES
from inkgrad.errors import DataError
from inkgrad.files import PathLike

Source = PathLike | bytes | Image.Image | NDArray[Any]
Grey = NDArray[np.uint8]  # (height, width)
Colour = NDArray[np.uint8]  # (height, width, 3), RGB

SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
MAX_PIXELS = 120_000_000
MAX_PAGES = 2_000
PDF_DPI = 200
PDF_HEADER_WITHIN = 2**16  # bytes; mail and web servers leave their own lines before it

# Named, because some of Pillow's other decoders start outside programs.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF")
_EXIF_ORIENTATION = 0x0112
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_one_thread = threading.RLock()  # neither PDFium nor the warning filters are safe to share


@dataclass(frozen=True)
class Picture:
    """One image or page. `size` is the upright original's (width, height); `grey` may be smaller.

    `colour` has the size of `grey`. It is None unless it was asked for and some pixel is not grey.
    """

    grey: Grey
    size: tuple[int, int]
    page: int = 1
    colour: Colour | None = None


def open_grey(source: Source) -> Grey:
    """Return a picture, or the first page of a document, as (height, width) uint8 at its full size.

    `source` is a path, a file's bytes, a PIL image or an array. Anything unreadable is a DataError
    that gives the cause and leaves naming the file to the caller.
    """
    with closing(open_pages(source)) as pages:
        return next(pages).grey


def open_pages(source: Source, *, enough: int | None = None, colour: bool = False) -> Generator[Picture]:
    """Yield each page of a PDF or TIFF, or the one picture of any other source.

    With `enough`, a decoder that can save time by shrinking may do so, down to that longer side.
    """
    try:
        if isinstance(source, np.ndarray):
            yield _picture(_from_array(source), colour)
        elif isinstance(source, Image.Image):
            yield _picture(source, colour)
        elif isinstance(source, bytes | bytearray | memoryview):
            yield from _decode(io.BytesIO(source), enough, colour)
        elif isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                yield from _decode(file, enough, colour)
        else:
            raise DataError(f"expected a path, bytes, a PIL image or an array, not {type(source).__name__}")
    except DataError, MemoryError:
        raise
    except UnidentifiedImageError as error:
        raise DataError("not a PNG, JPEG, WebP, BMP, GIF, TIFF, HEIC or PDF file, or a damaged one") from error
    except Image.DecompressionBombError as error:
        raise DataError(f"the picture is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except Exception as error:  # decoders raise every kind of error on damaged files
        cause = getattr(error, "strerror", None) or f"cannot decode the file: {str(error).strip()}"
        raise DataError(cause) from error


def _decode(file: IO[bytes], enough: int | None, colour: bool) -> Iterator[Picture]:
    if not file.seekable():
        file = io.BytesIO(file.read())
    start = file.read(16)
    file.seek(0)
    if not start:
        raise DataError("the file is empty")
    if start.startswith(b"%PDF-"):
        yield from _pdf_pages(file, enough, colour)
        return
    formats: tuple[str, ...] = _FORMATS
    if start[4:8] == b"ftyp":
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ("HEIF",)
    try:
        with _one_thread, warnings.catch_warnings(action="ignore"):  # of size, which is checked below
            image = Image.open(file, formats=formats)
    except UnidentifiedImageError:
        file.seek(0)
        if (header := file.read(PDF_HEADER_WITHIN).find(b"%PDF-")) < 0:
            raise
        file.seek(header)
        yield from _pdf_pages(io.BytesIO(file.read()), enough, colour)
        return
    # Other formats' further frames are animation, previews or depth maps.
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    _check_pages(count)
    for index in range(count):
        if index:
            image.seek(index)
        yield _picture(image, colour, index + 1, enough)


def _pdf_pages(file: IO[bytes], enough: int | None, colour: bool) -> Iterator[Picture]:
    import pypdfium2

    with _one_thread:
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower():
                raise DataError("the PDF needs a password; open it and save or print a copy without one") from error
            raise
        document.init_forms()
        count = len(document)
    try:
        _check_pages(count)
        for index in range(count):
            with _one_thread, closing(document[index]) as page:
                width, height = (max(1, round(points * PDF_DPI / 72)) for points in page.get_size())
                shrink = min(1, 2 * enough / max(width, height)) if enough else 1
                _check_size(round(width * shrink), round(height * shrink))
                with closing(page.render(scale=shrink * PDF_DPI / 72, grayscale=not colour)) as bitmap:
                    grey, coloured = _arrays(bitmap.to_pil().convert("RGB" if colour else "L"))
            yield Picture(grey, (width, height), index + 1, coloured)
    finally:
        with _one_thread:
            document.close()


def _check_pages(count: int) -> None:
    if not 0 < count <= MAX_PAGES:
        raise DataError(f"the file has {count:,} pages; it must have from 1 to {MAX_PAGES:,}")


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise DataError(f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if width * height == 0:
        raise DataError("the picture has no pixels")


def _picture(image: Image.Image, colour: bool, page: int = 1, enough: int | None = None) -> Picture:
    width, height = image.size
    _check_size(width, height)
    if enough and max(width, height) >= 2 * enough:
        shrink = enough / max(width, height)
        image.draft("RGB" if colour else "L", (max(1, int(width * shrink)), max(1, int(height * shrink))))
    opaque = _opaque(image, "RGB" if colour and Image.getmodebase(image.mode) != "L" else "L")
    # Asked after decoding: the TIFF and HEIC decoders turn the picture themselves and clear the tag.
    orientation = image.getexif().get(_EXIF_ORIENTATION)
    if orientation in _UPRIGHT:
        opaque = opaque.transpose(_UPRIGHT[orientation])
        if orientation >= 5:
            width, height = height, width
    grey, coloured = _arrays(opaque)
    return Picture(grey, (width, height), page, coloured)


def _arrays(image: Image.Image) -> tuple[Grey, Colour | None]:
    if image.mode == "L":
        return np.array(image), None
    pixels = np.array(image)
    # The sample settles nearly every colour picture without a pass over all of it.
    is_grey = all((part[..., 0] == part[..., c]).all() for part in (pixels[::16, ::16], pixels) for c in (1, 2))
    return np.array(image.convert("L")), None if is_grey else pixels


def _opaque(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(_to_bytes(np.asarray(image)))
    if image.mode == "LAB":
        return image.getchannel("L")
    if not image.has_transparency_data:
        return image.convert(mode)
    colour = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
    grey, alpha = colour.convert("L"), colour.getchannel("A")
    opacity = np.asarray(alpha)
    if opacity.min() == 255:
        return colour.convert(mode)
    solid = np.array(grey.histogram(Image.fromarray(opacity > opacity.max() // 2)))
    if not solid.any():
        return Image.new("L", image.size, 255)
    median = int(np.searchsorted(solid.cumsum(), solid.sum() / 2))
    # What is opaque is either a sheet with writing on it, to be continued, or the ink itself.
    is_sheet = solid.sum() > opacity.size / 2 and np.ptp(np.flatnonzero(solid)) > 32
    backdrop = median if is_sheet else 255 if median < 128 else 0
    return Image.composite(colour.convert(mode), Image.new("L", image.size, backdrop).convert(mode), alpha)


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.dtype.kind not in "biuf" or not (array.ndim == 2 or array.shape[2:] in ((2,), (3,), (4,))):
        raise DataError(
            "a picture is an array of numbers shaped (height, width) or (height, width, 1 to 4 channels); "
            f"got {array.dtype} {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0])
    return Image.fromarray(_to_bytes(array))


def _to_bytes(values: NDArray[Any]) -> Grey:
    """Scale to 0..255 from the smallest usual range that holds the values: 1, or 8, 10, 12 or 16 bits."""
    if values.dtype == np.uint8:
        return values
    low, high = min(0.0, float(values.min())), float(values.max())
    if not np.isfinite(high - low):
        raise DataError("the picture holds NaN or infinity")
    full = next((top for top in (1, 255, 1023, 4095, 65535) if high - low <= top), high - low)
    if low < 0 or 1 < high < 4:  # standardised, or overshooting 1 after resampling
        full = max(high - low, 1e-6)
    return np.rint((values.astype(np.float32) - low) * (255 / full)).astype(np.uint8)
