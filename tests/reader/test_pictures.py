import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from inkgrad.data.pictures import open_grey, open_pages
from inkgrad.errors import DataError

# Light paper with a dark block in one corner, so that every turn and flip shows.
UPRIGHT = np.full((48, 80), 230, np.uint8)
UPRIGHT[:16, :32] = 20


def saved(image, kind, **options):
    pillow_heif.register_heif_opener()
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def assert_upright(grey):
    assert grey.shape == UPRIGHT.shape and grey.dtype == np.uint8
    assert np.abs(grey.astype(int) - UPRIGHT).mean() < 3


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "BMP", "TIFF", "GIF", "HEIF"])
def test_each_format_gives_the_same_picture(kind):
    assert_upright(open_grey(saved(Image.fromarray(UPRIGHT).convert("RGB"), kind)))


# From the EXIF standard: which side of the scene the stored first row and first column show.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.T,
    6: UPRIGHT[:, ::-1].T,
    7: UPRIGHT[::-1, ::-1].T,
    8: UPRIGHT[::-1].T,
}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(kind, orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    (tmp_path / "photo").write_bytes(saved(STORED[orientation].copy(), kind, exif=exif.tobytes()))
    (picture,) = open_pages(tmp_path / "photo")
    assert_upright(picture.grey)
    assert picture.size == (80, 48)


@pytest.mark.parametrize(
    "source",
    [
        UPRIGHT / 255,
        UPRIGHT.astype(np.int64),
        UPRIGHT[..., None],
        np.dstack([UPRIGHT] * 3),
        saved(UPRIGHT.astype(np.uint16) * 257, "TIFF"),
        saved(UPRIGHT.astype(np.uint16) * 257, "PNG"),
        saved(UPRIGHT.astype(np.uint16) * 16, "TIFF"),
        saved(Image.fromarray(UPRIGHT).convert("CMYK"), "JPEG"),
    ],
    ids=["floats", "ints", "one channel", "rgb", "16-bit tiff", "16-bit png", "12-bit tiff", "cmyk"],
)
def test_depths_and_channels_do_not_matter(source):
    assert_upright(open_grey(source))


def test_one_bit_fax_pages():
    pages = [Image.fromarray(UPRIGHT > 128), Image.fromarray(UPRIGHT.T > 128)]
    first, second = open_pages(saved(pages[0], "TIFF", save_all=True, append_images=pages[1:], compression="group4"))
    assert np.array_equal(first.grey, (UPRIGHT > 128) * 255)
    assert (second.page, second.size) == (2, (48, 80))


@pytest.mark.parametrize(("ink", "backdrop"), [(0, 255), (255, 0)])
def test_transparency_contrasts_with_the_ink(ink, backdrop):
    canvas = np.full((48, 80, 4), ink, np.uint8)
    canvas[..., 3] = (UPRIGHT < 128) * 255
    assert np.array_equal(open_grey(saved(canvas, "PNG")), np.where(UPRIGHT < 128, ink, backdrop))


def test_a_screenshots_transparent_corner_becomes_paper():
    screenshot = np.dstack([UPRIGHT, np.full_like(UPRIGHT, 255)])
    screenshot[-5:, -5:] = 0
    assert np.array_equal(open_grey(screenshot), UPRIGHT)


def test_a_large_jpeg_may_shrink_but_keeps_its_size():
    (picture,) = open_pages(saved(np.zeros((900, 1600), np.uint8), "JPEG"), enough=400)
    assert (picture.grey.shape, picture.size) == ((225, 400), (1600, 900))


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header_alone(side):
    png = bytearray(saved(UPRIGHT, "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(DataError, match="limit of 120 megapixels"):
        open_grey(bytes(png))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty"),
        (b"file,text\n", "not a PNG"),
        (saved(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8), "JPEG")[:2000], "truncated"),
        (b"%PDF-1.7 and nothing more", "cannot decode"),
        ("no such picture.png", "No such file"),
        (np.zeros((3, 28, 28)), "shaped"),
        (np.zeros((0, 5)), "no pixels"),
        (np.full((9, 9), np.nan), "NaN"),
        (7, "expected a path"),
    ],
    ids=range(9),
)
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(DataError, match=cause):
        open_grey(source)
