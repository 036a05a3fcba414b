"""The figures of docs/forms.md.

python benchmarks/forms.py score FORM.toml TRUTH.csv     # TRUTH has the column file, and one for each field
python benchmarks/forms.py drawn [--pages 60]
python benchmarks/forms.py speed FORM.toml PATH...
python benchmarks/forms.py memory FORM.toml PICTURE [--pages 100 1000]
"""

import argparse
import csv
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from inkgrad.forms import Form, FormReader

EXAMPLE = Path(__file__).parents[1] / "examples" / "forms"


def report(pairs):
    """Print the figures for (sheet, {field: text}) pairs. A comma counts as a point, and a refused page as wrong."""
    rows = []
    for sheet, truth in pairs:
        for name, text in truth.items():
            entry = sheet.fields.get(name)
            right = entry is not None and entry.text.replace(",", ".") == text.replace(",", ".")
            rows.append((right, entry is None or entry.review, bool(text)))
    right, marked, written = np.array(rows).T
    for label, some in (("all fields", np.ones_like(written)), ("written in", written)):
        print(
            f"{label}: {some.sum()}, right {right[some].mean():.1%}, marked {marked[some].mean():.1%}, "
            f"right when unmarked {right[some & ~marked].mean():.1%}"
        )


def score(options):
    with options.truth.open(encoding="utf-8-sig") as file:
        truths = list(csv.DictReader(file))
    paths = [options.truth.parent / truth.pop("file") for truth in truths]
    report(zip(FormReader(options.form).read_files(paths), truths, strict=True))


def drawn_copies(count, seed):
    """Yield (photo, truth): the example's cover with any of MNIST's test digits, fillers, strays and corrections."""
    draw, rng = runpy.run_path(str(EXAMPLE / "draw.py")), np.random.default_rng(seed)
    for _ in range(count):
        sheet, truth = draw["blank"](), {}
        for name, (left, top, right, bottom) in draw["BOXES"].items():
            hand = {"rng": rng, "height": rng.uniform(32, 54), "pen": draw["PENS"][rng.integers(3)], "tidy": False}
            x, y, way = (left + right) / 2 - 35 * (name == "total"), (top + bottom) / 2, rng.random()
            text = str(rng.integers(10 ** rng.integers(1, 3))) + ".5" * (0.8 < way < 0.9)
            if name == "student":
                text = str(rng.integers(10 ** rng.integers(2, 7)))
                draw["write"](sheet, text.rjust(6, rng.choice(list("x. "))), x, y + rng.normal(0, 5), pitch=70, **hand)
            elif way < 0.1:
                text = ""
            elif way < 0.2:
                text = text[:1]
                draw["write"](sheet, str(rng.integers(10)), x - 35, y, **hand)
                zigzag = [(x - 35 + 24 * (-1) ** n, y - 22 + 7 * n + rng.normal(0, 3)) for n in range(7)]
                cv2.polylines(sheet, [np.int32(zigzag)], False, hand["pen"], 3, cv2.LINE_AA)
                draw["write"](sheet, text, x + 30, y, **hand)
            else:
                draw["write"](sheet, text, x + rng.normal(0, 13), y + rng.normal(0, 14), **hand)
            truth[name] = text
        yield draw["photographed"](sheet, rng.integers(2**32), degrees=rng.uniform(0, 360), zoom=1), truth


def drawn(options):
    """With no hints and no checks, and a filled copy as the form's picture."""
    draw = runpy.run_path(str(EXAMPLE / "draw.py"))
    fields = [{"name": name, "box": box} for name, box in draw["BOXES"].items()]
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(draw["filled"](draw["COPIES"][0])).save(Path(folder, "p.png"))
        reader = FormReader(Form.from_dict({"picture": "p.png", "field": fields}, folder))
    report((reader.read(photo), truth) for photo, truth in drawn_copies(options.pages, options.seed))


def speed(options):
    reader = FormReader(options.form)
    list(reader.read_files(options.paths[:1]))
    start = time.perf_counter()
    pages = len(list(reader.read_files(options.paths)))
    print(f"{pages} pages of {len(reader.form.fields)} fields: {(time.perf_counter() - start) / pages:.3f} s a page")


def memory(options):
    for pages in options.pages:
        with tempfile.TemporaryDirectory() as folder:
            for page in range(pages):
                Path(folder, f"{page}{options.picture.suffix}").symlink_to(options.picture.resolve())
            words = "read", folder, "--form", options.form, "--out", Path(folder, "out.xlsx")
            run = subprocess.Popen([sys.executable, "-m", "inkgrad", *words], stderr=subprocess.DEVNULL)
            print(f"{pages} pages: peak {os.wait4(run.pid, 0)[2].ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    sub = {run: commands.add_parser(run.__name__) for run in (score, drawn, speed, memory)}
    for run, command in sub.items():
        command.set_defaults(run=run)
        if run is not drawn:
            command.add_argument("form", type=Path)
    sub[score].add_argument("truth", type=Path)
    sub[drawn].add_argument("--pages", type=int, default=60)
    sub[drawn].add_argument("--seed", type=int, default=0)
    sub[speed].add_argument("paths", nargs="+")
    sub[memory].add_argument("picture", type=Path)
    sub[memory].add_argument("--pages", type=int, nargs="+", default=[100, 1000])
    options = parser.parse_args()
    options.run(options)
