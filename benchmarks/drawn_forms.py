"""Tally sheets of many makes, filled in by many hands and then photographed or scanned, for benchmarks/forms.py."""

import io
import runpy
from dataclasses import dataclass
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkgrad.reader.draw.fonts import Fonts
from inkgrad.reader.draw.writing import Writer

photographed = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "forms" / "draw.py"))["photographed"]

COMBS = "comb", "boxes", "ticks", "open comb", "band"  # these take one digit to a place
STYLES = *COMBS, "box", "shaded", "dotted", "line"
PENS = (25, 45, 150), (35, 35, 40), (35, 35, 40), (190, 35, 45), (90, 90, 95)
SIZE, ROWS = (1240, 1500), 6


@dataclass
class Sheet:
    """A blank form. A field has `places` digits at most."""

    style: str
    places: int
    pixels: np.ndarray
    boxes: dict[str, tuple[int, int, int, int]]


def blank(style, random):
    page = Image.new("RGB", SIZE, "white")
    pen, fonts = ImageDraw.Draw(page), Fonts()

    def words(x, y, count, size):
        text = " ".join(fonts.word(random) for _ in range(count)).capitalize()
        pen.text((x, y), text, "black", ImageFont.load_default(size), "lm")

    words(80, 90, 5, 48)
    for y in (160, 195, 230, 1300, 1335, 1420):
        words(80, y, 12, 22)
    tall, places, weight = random.randint(42, 84), random.choice([3, 3, 4]), random.choice([1, 2, 2, 4])
    pitch, step = round(tall * random.uniform(0.7, 1)), tall + random.choice([0, 12, 60]) + 30 * (style == "band")
    boxes = {}
    for index in range(2 * ROWS):
        left, top = 280 + 580 * (index // ROWS), 330 + step * (index % ROWS)
        _, _, right, bottom = boxes[f"f{index}"] = left, top, left + places * pitch, top + tall
        if style == "band":
            pen.rectangle((left - 220, top - 22, right + 30, bottom + 22), (40, 150, 200))
        words(left - 200, top + tall / 2, 2, 22)
        if style in ("dotted", "line"):
            for x in range(left, right, 7):
                pen.line((x, bottom - 6, x + (1 if style == "dotted" else 7), bottom - 6), "black", 2)
        elif style != "boxes":
            fill = (205, 205, 205) if style == "shaded" else "white"
            pen.rectangle((left, top, right + weight - 1, bottom + weight - 1), fill, "black", weight)
        for x in range(left, right, pitch):
            if style == "boxes":
                pen.rectangle((x + 3, top + 2, x + pitch - 3, bottom - 2), None, "black", weight)
            elif style in ("comb", "ticks", "band"):
                pen.line((x, bottom - tall // 4 if style == "ticks" else top, x, bottom), "black", min(weight, 2))
    return Sheet(style, places, np.array(page), boxes)


def filled(sheet, bank, random):
    """A copy in one hand, and the text of each field. Some are empty, filled up, astray or corrected."""
    writer, ink, truth = Writer(bank, Fonts(), random), np.zeros((2 * SIZE[1], 2 * SIZE[0]), np.uint8), {}
    writer.solid, writer.slant = False, min(writer.slant, 0.35)
    filler = random.choice([None, None, "0", "cross", "cross", "blob", "dot", "dash", "star"])
    share, weight = random.uniform(0.45, 0.8), random.uniform(0.035, 0.1)

    def put(points, x, y, size, room):
        points = points - (points.max(axis=1, keepdims=True) + points.min(axis=1, keepdims=True)) / 2
        xs, ys = points * [[min(size, room / max(np.ptp(points[0]), 0.1))], [size]] + [[x], [y]]
        for point in zip(np.int32(2 * xs).tolist(), np.int32(2 * ys).tolist(), strict=True):
            cv2.circle(ink, point, max(2, round(weight * size)), 255, -1)

    def character(name):
        if name.isdigit():
            return writer.number(name).points
        return writer.filler("blob").points * 0.4 if name == "dot" else writer.filler(name).points

    for name, (left, top, right, bottom) in sheet.boxes.items():
        tall, wide, way = bottom - top, right - left, random.random()
        size, y = share * tall, (top + bottom) / 2 + random.gauss(0, 0.09 * tall)
        text = str(random.randrange(10 ** random.randint(1, sheet.places))) * (way > 0.1)
        if sheet.style in COMBS:
            text = text.zfill(sheet.places) if filler == "0" else text
            for place, one in enumerate([filler] * (sheet.places - len(text)) + list(text)):
                x = left + (place + random.gauss(0.5, 0.08)) * wide / sheet.places
                if one:
                    put(character(one), x, y + random.gauss(0, 0.04 * tall), size, 0.85 * wide / sheet.places)
        elif way > 0.9:
            text = text[:2]
            zigzag = np.abs(np.linspace(0, random.randint(3, 7), 300) % 2 - 1)
            put(writer.number(str(random.randrange(100))).points, left + wide / 4, y, size, wide / 3)
            put(np.array([2 * zigzag, np.linspace(0, 0.7, 300)]), left + wide / 4, y, size, 0.4 * wide)
            put(writer.number(text).points, right - wide / 4, y, size, 0.45 * wide)
        elif text:
            text = text[:2] + ".5" if way > 0.75 else text
            put(writer.number(text).points, left + wide * random.gauss(0.5, 0.08), y, size, 0.9 * wide)
        truth[name] = text
    absorbed = (1 - np.divide(random.choice(PENS), 255)) * random.choice([1, 1, 1, 0.7, 0.7, 0.4, 0.2]) / 255
    ink = cv2.resize(ink, SIZE, interpolation=cv2.INTER_AREA)
    return (sheet.pixels * (1 - ink[..., None] * np.float32(absorbed))).astype(np.uint8), truth


def captured(pixels, random):
    """A JPEG's bytes: a photograph, a grey scan, or a scan in black and white."""
    way, seed = random.choice(["photo", "photo", "grey", "bilevel"]), random.randrange(2**32)
    if way == "photo":
        pixels = photographed(pixels, seed, degrees=random.uniform(-12, 12), zoom=random.uniform(0.65, 1.1))
    else:
        pixels = photographed(pixels, seed, degrees=random.uniform(-2, 2), bend=1, slant=0.003, zoom=1)[..., 1]
    if way == "bilevel":
        pixels = cv2.adaptiveThreshold(pixels, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 41, 10)
    return jpeg(pixels)


def jpeg(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "JPEG", quality=75)
    return content.getvalue()


def pile(index, pages, bank, seed):
    """A form file's keys, its picture, and (page, truth) pairs. Two pictures in three are filled copies."""
    random = Random(f"{seed} {index}")
    sheet = blank(STYLES[index % len(STYLES)], random)
    picture = sheet.pixels if random.random() < 1 / 3 else filled(sheet, bank, random)[0]
    grow, hints = random.choice([-5, 0, 0, 7]), random.choice([{}, {"min": 0, "max": 10**sheet.places - 1}])
    boxes = {name: [side + random.randint(-3, 3) for side in box] for name, box in sheet.boxes.items()}
    wider = -grow, -grow, grow, grow
    fields = [{"name": name, "box": np.add(box, wider).tolist()} | hints for name, box in boxes.items()]
    copies = [filled(sheet, bank, random) for _ in range(pages)]
    keys = {"picture": "picture", "field": fields}
    return keys, jpeg(cv2.GaussianBlur(picture, None, 0.6)), [(captured(one, random), truth) for one, truth in copies]
