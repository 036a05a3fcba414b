"""Draws this folder's example: a quiz cover, its form file, a roster and five photographed copies.

The handwriting is MNIST's test digits, which the reader never trains on. Run it as `python examples/forms/draw.py`.
"""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from inkgrad import datasets

SIZE = 1100, 780
BOXES = {"student": (250, 190, 670, 270)}
BOXES |= {f"q{n}": (80 + 170 * (n - 1), 450, 80 + 170 * n, 550) for n in range(1, 5)}
BOXES |= {"total": (760, 450, 1020, 550)}
PEOPLE = {
    "204817": "Ada Okafor",
    "047392": "José Núñez",
    "315926": "Mei Tanaka",
    "582034": "Zoë Müller",
    "730561": "Ravi Menon",
    "869145": "Sam Carter",
}
COPIES = [
    ("204817", "8", "7", "10", "6", "31"),
    ("047392", "5", "0", "9", "4", "18"),
    ("315926", "9", "10", "", "8", "27"),
    ("582034", "7", "6", "8", "3", "25"),  # added up wrongly
    ("730561", "6.5", "4", "2", "9", "21.5"),
]
PENS = (25, 45, 150), (190, 35, 45), (35, 35, 40)


def blank():
    """The printed form, as (height, width, 3) uint8."""
    sheet = Image.new("RGB", SIZE, "white")
    pen = ImageDraw.Draw(sheet)

    def text(x, y, words, size=24, anchor="lm"):
        pen.text((x, y), words, "black", ImageFont.load_default(size), anchor)

    text(80, 80, "Introduction to Statistics", 46)
    text(80, 130, "Quiz 3: sampling and estimation. Time allowed: 45 minutes.")
    text(80, 230, "Student no.")
    for digit in range(6):
        pen.rectangle((250 + 70 * digit, 190, 320 + 70 * digit, 270), outline="black", width=2)
    text(700, 215, "Write one digit in each box,", 20)
    text(700, 245, "and keep inside the lines.", 20)
    text(80, 350, "For the marker only", 28)
    for name, (left, top, right, bottom) in list(BOXES.items())[1:]:
        pen.rectangle((left, top - 60, right, top), outline="black", width=2)
        pen.rectangle((left, top, right, bottom), outline="black", width=2)
        text((left + right) / 2, top - 30, name.replace("q", "Question ").title(), anchor="mm")
    text(1005, 505, "/ 40", 30, "rm")
    text(80, 610, "Each question carries 10 marks. Half marks may be given.", 20)
    text(80, 640, "Leave the box empty where a question was not attempted.", 20)
    text(80, 715, "Department of Mathematics", 18)
    text(1020, 715, "Form 7B, page 1 of 4", 18, "rm")
    return np.array(sheet)


@cache
def _digits():
    """Each digit's pictures, from the most usual to the oddest."""
    x, y = datasets.mnist().test
    by_digit = [x[y == digit] for digit in range(10)]
    return [some[((some - some.mean(axis=0)) ** 2).sum(axis=(1, 2)).argsort()] for some in by_digit]


def glyph(character, height, rng, tidy):
    """Ink from 0 to 1, on a strip 1.4 times the digits' height. `x` is a filler cross."""
    cell = np.zeros((112, 112), np.uint8)
    if character.isdigit():
        some = _digits()[int(character)]
        digit = some[rng.integers(40 if tidy else len(some))]
        cell = cv2.erode(cv2.resize(digit, (112, 112), interpolation=cv2.INTER_CUBIC), np.ones((3, 3), np.uint8))
    strokes = {".": [((50, 90), (52, 92))], "x": [((28, 24), (84, 92)), ((82, 22), (26, 90))]}
    for start, end in strokes.get(character, []):
        cv2.line(cell, start, end, 255, 11 if character == "." else 6)
    inked = np.flatnonzero(cell.max(axis=0) > 60)
    cell = cell[:, inked[0] : inked[-1] + 1] if len(inked) else cell[:, :60]
    return cv2.resize(cell, None, fx=height / 80, fy=height / 80, interpolation=cv2.INTER_AREA) / 255


def write(sheet, text, x, y, rng, *, height=46, pitch=None, pen=PENS[0], tidy=True):
    """Write `text` centred on (x, y). With `pitch`, the characters are that far apart, as in a comb."""
    glyphs = [glyph(character, height, rng, tidy) for character in text]
    widths = [pitch or one.shape[1] + height / 6 for one in glyphs]
    for ink, middle in zip(glyphs, np.cumsum(widths) - np.divide(widths, 2) + x - sum(widths) / 2, strict=True):
        left, top = int(middle - ink.shape[1] / 2 + rng.normal(0, 1)), int(y - len(ink) / 2 + rng.normal(0, 1.5))
        part = sheet[top : top + len(ink), left : left + ink.shape[1]]
        part[:] = part * (1 - ink[..., None] * (1 - np.divide(pen, 255)))
    return sheet


def filled(values, seed=0):
    """A copy with `values` written in the order of BOXES."""
    sheet, rng = blank(), np.random.default_rng(seed)
    for (name, (left, top, right, bottom)), text in zip(BOXES.items(), values, strict=True):
        x, y = (left + right) / 2 - 35 * (name == "total"), (top + bottom) / 2
        if name == "student":
            write(sheet, text, x, y, rng, pitch=70, pen=PENS[2 * (seed % 2)])
        else:
            write(sheet, text, x + rng.normal(0, 10), y + rng.normal(0, 6), rng, pen=PENS[1])
    return sheet


def photographed(sheet, seed=0, *, degrees=4, bend=5, slant=0.04, zoom=0.8):
    """The sheet on a desk: turned, in perspective, bent by up to `bend` pixels, and unevenly lit."""
    rng, (height, width) = np.random.default_rng(seed), sheet.shape[:2]
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
    turn = cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2]
    seen = (corners + rng.uniform(-slant, slant, (4, 2)) * width) @ turn.T
    seen += 30 - seen.min(axis=0)
    grid = np.dstack(np.meshgrid(*(np.arange(side + 30, dtype=np.float32) for side in seen.max(axis=0).astype(int))))
    x, y = cv2.split(cv2.perspectiveTransform(grid, cv2.getPerspectiveTransform(seen.astype(np.float32), corners)))
    phase = float(rng.uniform(0, 6))
    x, y = x + bend * np.sin(y / height * 4 + phase), y + bend * np.sin(x / width * 5 + phase)
    photo = cv2.remap(cv2.GaussianBlur(sheet, None, 0.7), x, y, cv2.INTER_LINEAR, borderValue=(120, 96, 72))
    light = 0.8 + 0.13 * np.sin(grid[..., :1] / 500 + grid[..., 1:] / 700 + phase)
    grain = 2 * rng.standard_normal(light.shape, np.float32)
    return (photo * light * np.float32([1, 0.98, 0.94]) + grain).clip(0, 255).astype(np.uint8)


def form_file(picture="cover.png"):
    text = f'picture = "{picture}"\nchecks = ["total = q1 + q2 + q3 + q4"]\n'
    for name, box in BOXES.items():
        marks = f"min = 0\nmax = {40 if name == 'total' else 10}\nstep = 0.5"
        hints = 'pattern = "######"\nchoices = "roster.csv"' if name == "student" else marks
        text += f'\n[[field]]\nname = "{name}"\nbox = {list(box)}\n{hints}\n'
    return text


def main(folder):
    (folder / "scans").mkdir(parents=True, exist_ok=True)
    Image.fromarray(blank()).convert("L").save(folder / "cover.png", optimize=True)
    (folder / "exam.toml").write_text(form_file(), "utf-8")
    (folder / "roster.csv").write_text("id,name\n" + "".join(f"{a},{b}\n" for a, b in PEOPLE.items()), "utf-8")
    for seed, (values, degrees) in enumerate(zip(COPIES, (3, -6, 92, 1, 177), strict=True), start=1):
        photo = photographed(filled(values, seed), seed, degrees=degrees)
        Image.fromarray(photo).save(folder / "scans" / f"{seed}.jpg", quality=70, optimize=True)


if __name__ == "__main__":
    main(Path(__file__).parent)
