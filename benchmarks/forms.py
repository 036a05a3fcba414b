"""The figures of docs/forms.md.

python benchmarks/forms.py score FORM.toml TRUTH.csv     # TRUTH has the column file, and one for each field
python benchmarks/forms.py drawn [--forms 18]
python benchmarks/forms.py speed FORM.toml PATH...
python benchmarks/forms.py memory FORM.toml PICTURE [--pages 100 1000]
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import numpy as np
from drawn_forms import pile

from inkgrad import datasets
from inkgrad.forms import Form, FormReader
from inkgrad.forms.pages import open_in_colour
from inkgrad.reader.draw.glyphs import fresh_bank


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


def drawn(options):
    """Settings are chosen with --digits train, and other seeds."""
    bank, pairs = fresh_bank(getattr(datasets.mnist(), options.digits), 600, Random(options.seed)), []
    for index in range(options.forms):
        keys, picture, copies = pile(index, 3, bank, options.seed)
        reader = FormReader(Form.from_dict(keys, {"picture": picture}))
        pairs += [(reader.read_picture(next(open_in_colour(page))), truth) for page, truth in copies]
    report(pairs)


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
    sub[drawn].add_argument("--forms", type=int, default=18)
    sub[drawn].add_argument("--digits", choices=["train", "test"], default="test")
    sub[drawn].add_argument("--seed", type=int, default=0)
    sub[speed].add_argument("paths", nargs="+")
    sub[memory].add_argument("picture", type=Path)
    sub[memory].add_argument("--pages", type=int, nargs="+", default=[100, 1000])
    options = parser.parse_args()
    options.run(options)
