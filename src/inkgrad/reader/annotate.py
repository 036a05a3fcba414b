"""Pictures of a reading: the page with its boxes, and what the network saw."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkgrad.data.pictures import Picture
from inkgrad.files import replacing
from inkgrad.reader.output import marked
from inkgrad.reader.results import Reading

ANNOTATED_SUFFIXES = (".read.png", ".seen.png")
_SURE, _UNSURE = (0, 114, 178), (213, 94, 0)  # blue and vermilion, distinct to colour-blind eyes too


def annotated(picture: Picture, reading: Reading) -> Image.Image:
    """The page with each number boxed and labelled: blue if it is sure, orange if it wants a look."""
    longest = max(picture.size)
    zoom = min(max(longest, 480), 1600) / longest
    width, height = (max(1, round(side * zoom)) for side in picture.size)
    boxes = np.array([number.box for number in reading.numbers]).reshape(-1, 4) * zoom
    size = int(np.clip(np.median(boxes[:, 3] - boxes[:, 1]) * 0.4, 13, 36)) if len(boxes) else 13
    border = size + 10  # room for the labels of a tight crop
    page = Image.new("RGB", (max(width, 200) + 2 * border, height + 2 * border), "white")
    page.paste(Image.fromarray(picture.grey).resize((width, height), reducing_gap=2), (border, border))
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


def save_annotated(picture: Picture, reading: Reading, stem: Path) -> None:
    """Write STEM.read.png and STEM.seen.png; a later page of a document has its number in the name."""
    name = stem.name if reading.page == 1 else f"{stem.name}.page{reading.page}"
    for suffix, image in zip(ANNOTATED_SUFFIXES, (annotated(picture, reading), seen_sheet(reading)), strict=True):
        with replacing(stem.with_name(name + suffix)) as temporary:
            image.save(temporary, "PNG", compress_level=1)
