"""Remake the studio's screenshots. The handwriting is MNIST's test digits, and the readings are the shipped model's.

    python docs/images/make.py

Needs the `test` extra and Chromium, and looks best with the Inter font installed.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))

from reader.drawn import page, printed, ruled, turned, written  # noqa: E402
from web.driving import chromium, encoded, running, write  # noqa: E402

EXAMPLE = HERE.parents[1] / "examples" / "forms"
WIDTH, HEIGHT = 1500, 1000
COLUMNS = {"Student": 90, "Date": 610, "Mark": 1150}
WINDOW = {"viewport": {"width": 1180, "height": 740}, "device_scale_factor": 1.5}


def ballpoint(text, seed):
    """Thinned to a pen's line at three times the size, so that it shrinks to a smooth one. Most are tidy."""
    large = written(text, height=156, seed=seed, pen=12, typical=seed % 4 > 0)
    return cv2.resize(cv2.GaussianBlur(large, None, 2.5), None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)


def mark_sheet(seed):
    """A filled-in table, as a phone would see it under a desk lamp."""
    rng = np.random.default_rng(seed)
    placed = [(0.8 * printed(heading, 38), x + 30, 84) for heading, x in COLUMNS.items()]
    for row in range(6):
        date = f"{rng.integers(1, 29):02}/{rng.integers(1, 13):02}/26"
        texts = f"20{rng.integers(10**5):05}", date, f"{rng.integers(40, 100)}{rng.choice(['', '.5'])}"
        for text, x in zip(texts, COLUMNS.values(), strict=True):
            ink = turned(np.pad(ballpoint(text, rng.integers(2**32)), 8), rng.normal(0, 0.8))
            placed.append((ink, x + rng.integers(15, 50), 196 + 128 * row + rng.integers(-5, 6)))
    lines = [*COLUMNS.values(), WIDTH - 80], [66, *range(160, 940, 128)]
    ink = turned(ruled(page(WIDTH, HEIGHT, *placed), *lines, shade=0.36, inside=True), rng.uniform(-1.4, 1.4))
    y, x = np.indices(ink.shape) / WIDTH
    light = 250 - 52 * ((x - rng.uniform(0.2, 0.4)) ** 2 + (y - 0.15) ** 2)
    return (light * (1 - 0.88 * ink) + rng.normal(0, 1, ink.shape)).clip(0, 255).astype(np.uint8)


def save(tab, name):
    """With a palette, which keeps the text sharp in a fraction of the bytes."""
    tab.wait_for_timeout(500)
    tab.wait_for_function(
        "() => [...document.querySelectorAll('main:not([hidden]) img')].every(image => image.complete)"
    )
    tab.wait_for_timeout(500)
    shot = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
    shot.quantize(256, Image.Quantize.MEDIANCUT, kmeans=2, dither=Image.Dither.NONE).save(HERE / name, optimize=True)
    print(f"{name}: {(HERE / name).stat().st_size // 1000} kB")


def main():
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        tab = browser.new_page(**WINDOW)
        with running(Path(folder, "read.sqlite")) as url:
            tab.goto(f"{url}#/read")
            sheets = {f"marks-{seed}.jpg": encoded(mark_sheet(seed), kind="JPEG") for seed in range(1, 6)}
            files = [{"name": name, "mimeType": "image/jpeg", "buffer": jpeg} for name, jpeg in sheets.items()]
            tab.set_input_files("#files", files)
            tab.wait_for_selector("#value:focus")
            save(tab, "studio.png")

        with running(Path(folder, "form.sqlite")) as url:
            tab.goto(f"{url}#/form")
            tab.wait_for_selector("#form[aria-busy=false]")
            tab.set_input_files("#form-files", [EXAMPLE / name for name in ("exam.toml", "cover.png", "roster.csv")])
            tab.locator(".field").last.click()
            save(tab, "studio-form.png")
            tab.click("#use-form")
            tab.wait_for_selector("#read[data-mode=form]")
            tab.set_input_files("#files", sorted(EXAMPLE.glob("scans/*")))
            tab.wait_for_selector("#value:focus")
            tab.locator("#grid-rows [role=row]").nth(3).locator("[role=gridcell]").last.click()
            save(tab, "studio-sheet.png")

        model = Path(folder, "fast.safetensors")
        subprocess.run([sys.executable, "-m", "inkgrad", "train", "--out", model], check=True, capture_output=True)
        with running(Path(folder, "draw.sqlite"), model) as url:
            tab.set_viewport_size({"width": 1180, "height": 880})
            tab.goto(url)
            write(tab, "4073")
            tab.wait_for_selector("#answer[aria-busy=false]")
            tab.evaluate("document.getElementById('took').hidden = true")  # timings are the benchmark's job
            save(tab, "studio-draw.png")


if __name__ == "__main__":
    main()
