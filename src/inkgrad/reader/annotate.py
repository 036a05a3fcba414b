"""Pictures of a reading: the page with its boxes, and what the networks saw."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkgrad.data.pictures import Picture
from inkgrad.files import replacing
from inkgrad.reader.find.maps import CELL, Kind
from inkgrad.reader.output import marked
from inkgrad.reader.page import Page
from inkgrad.reader.pyramid import pixels_of
from inkgrad.reader.results import Reading

ANNOTATED_SUFFIXES = (".read.png", ".seen.png", ".found.png")
_SURE, _UNSURE = (0, 114, 178), (213, 94, 0)  # blue and vermilion, distinct to colour-blind eyes too
_TINTS = {
    Kind.NUMBER: ("number", (0, 158, 115)),
    Kind.WORD: ("other handwriting", (230, 159, 0)),
    Kind.PRINTED_NUMBER: ("printed number", (204, 121, 167)),
    Kind.PRINT: ("print", (86, 180, 233)),
}


def annotated(picture: Picture, reading: Reading) -> Image.Image:
    """The page with each number boxed and labelled: blue if it is sure, orange if it wants a look."""
    longest = max(picture.size)
    zoom = min(max(longest, 480), 1600) / longest
    width, height = (max(1, round(side * zoom)) for side in picture.size)
    boxes = np.array([number.box for number in reading.numbers]).reshape(-1, 4) * zoom
    size = int(np.clip(np.median(boxes[:, 3] - boxes[:, 1]) * 0.4, 13, 36)) if len(boxes) else 13
    border = size + 10  # room for the labels of a tight crop
    page = Image.new("RGB", (max(width, 200) + 2 * border, height + 2 * border), "white")
    page.paste(Image.fromarray(pixels_of(picture)).resize((width, height), reducing_gap=2), (border, border))
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(size)
    for number, box in zip(reading.numbers, boxes + border + (-3, -3, 3, 3), strict=True):
        colour, label, corner = _UNSURE if number.review else _SURE, marked(number), (box[0] + 3, box[1])
        pen.rectangle(box.tolist(), outline=colour, width=2)
        left, top, right, bottom = pen.textbbox(corner, label, font, anchor="ld")
        pen.rectangle((left - 3, top - 3, right + 3, max(bottom, box[1])), colour)
        pen.text(corner, label, "white", font, anchor="ld")
    return page


def seen_sheet(reading: Reading) -> Image.Image:
    """The network's input for each number, one under another, at twice its size."""
    inputs = [number.seen for number in reading.numbers if number.seen is not None]
    width = max((seen.shape[1] for seen in inputs), default=32)
    rows = [np.pad(seen, ((2, 2), (4, 4 + width - seen.shape[1])), constant_values=96) for seen in inputs]
    sheet = np.vstack(rows) if rows else np.zeros((32, 32), np.uint8)
    return Image.fromarray(sheet.repeat(2, axis=0).repeat(2, axis=1))


def finders_view(page: Page) -> Image.Image:
    """The page as it was turned, in grey, tinted by what the finder took each place for."""
    zoom = min(max(page.pyramid.width, page.pyramid.height, 480), 1600) / max(page.pyramid.width, page.pyramid.height)
    size = max(1, round(page.pyramid.width * zoom)), max(1, round(page.pyramid.height * zoom))
    chances = np.zeros((size[1], size[0], len(_TINTS)), np.float32)
    for patch in page.patches:
        scale = 2.0**patch.level * zoom
        left, top = (side * scale + (CELL * scale - 1) / 2 for side in patch.region[:2])
        cells = np.ascontiguousarray(np.moveaxis(patch.chances[list(_TINTS)], 0, 2))
        warp = np.array([[CELL * scale, 0, left], [0, CELL * scale, top]])
        np.maximum(chances, cv2.warpAffine(cells, warp, size), out=chances)
    chances /= np.maximum(chances.sum(axis=2, keepdims=True), 1)
    tint = 1 - 0.85 * chances @ (1 - np.array([colour for _, colour in _TINTS.values()], np.float32) / 255)
    grey = np.asarray(Image.fromarray(page.pyramid[0]).convert("L").resize(size, reducing_gap=2))
    view = Image.new("RGB", (max(size[0], 420), size[1] + 24), "white")
    view.paste(Image.fromarray(((90 + 0.64 * grey)[..., None] * tint).astype(np.uint8)))
    pen, font, x = ImageDraw.Draw(view), ImageFont.load_default(13), 6.0
    for name, colour in _TINTS.values():
        pen.rectangle((x, size[1] + 6, x + 12, size[1] + 18), colour)
        pen.text((x + 16, size[1] + 4), name, "black", font)
        x += 30 + pen.textlength(name, font)
    return view


def save_annotated(picture: Picture, reading: Reading, stem: Path, page: Page | None = None) -> None:
    """Write STEM.read.png, STEM.seen.png and, given the `page`, STEM.found.png. A later page adds its number."""
    name = stem.name if reading.page == 1 else f"{stem.name}.page{reading.page}"
    images = [annotated(picture, reading), seen_sheet(reading), *([finders_view(page)] if page else [])]
    for suffix, image in zip(ANNOTATED_SUFFIXES, images, strict=False):
        with replacing(stem.with_name(name + suffix)) as temporary:
            image.save(temporary, "PNG", compress_level=1)
