"""Running a studio on a loopback port, and driving it from Chromium. The benchmark and docs use this too."""

import io
import shutil
import threading
import time
from contextlib import contextmanager
from itertools import pairwise

import httpx
import numpy as np
from PIL import Image, ImageDraw

from inkgrad.web.server import open_studio

# The shell draws no browser window around a page, and so opens one in under half the time.
_BROWSERS = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)
_FLAGS = "gpu", "quic", "background-networking", "component-update", "sync"

# Each digit's strokes, in a cell 6 wide and 10 high.
STROKES = {
    "0": ["3,0 1,1 0,5 1,9 3,10 5,9 6,5 5,1 3,0 2,0.4"],
    "1": ["3,0 3,10"],
    "2": ["0.3,2.4 1.4,0.4 3.6,0 5.3,1.6 4.8,4.6 2.4,7.8 0,10 0,10 3,9.7 6.4,9.9"],
    "3": ["0.4,1.2 3,0 5.3,1.2 5,3.6 2,4.8 2,4.8 5.4,5.4 6,8.2 3.4,10.2 0,9"],
    "4": ["1.6,0 0.9,3.4 0,6.2 0,6.2 3,6 6.4,5.8", "5,0.6 4.7,5 4.4,10.2"],
    "7": ["0,0.4 3,0.3 6.2,0 6.2,0 4,4.6 2.2,10.2"],
    "8": ["5.2,1.2 3,-0.2 0.7,1.2 1.2,3.8 4.6,5.6 5.8,8.4 3,10.4 0.2,8.6 1.4,5.8 4.6,3.6 5.4,1"],
    ".": ["1,9.8"],
}


@contextmanager
def running(store, model=None, port=0, **options):
    """Yield the studio's address."""
    with open_studio(model, port=port, store_file=store, **options) as studio:
        thread = threading.Thread(target=studio.run)
        thread.start()
        try:
            yield studio.url
        finally:
            studio.server.should_exit = True
            thread.join()


def port_of(url):
    return int(url.strip("/").rpartition(":")[2])


def client_of(url):
    return httpx.Client(base_url=f"{url}api/", timeout=300, trust_env=False, verify=False)  # plain HTTP: load no CAs


def when_read(api):
    """The pile, once every file in it has been read."""
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        answer = api.get("files")
        if not any(file["pending"] for file in answer.json()["files"]):
            return answer.json()
        time.sleep(min(0.02 + 6 * answer.elapsed.total_seconds(), 1))  # listing slows the reading
    raise TimeoutError("the pile was never read")


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[f"--disable-{flag}" for flag in _FLAGS])
        yield browser
        browser.close()


def strokes_of(text, left, top, height):
    """Each stroke's points, for digits `height` pixels tall."""
    for character in text:
        for stroke in STROKES[character]:
            points = [map(float, point.split(",")) for point in stroke.split()]
            yield [(left + x * height / 10, top + y * height / 10) for x, y in points]
        left += height * (0.4 if character == "." else 0.82)


def write(page, text):
    """Write across the middle of the pad with the mouse."""
    pad = page.locator("#pad").bounding_box()
    height = min(pad["height"] / 2, pad["width"] / (len(text) + 0.5))
    left = pad["x"] + (pad["width"] - 0.76 * height * len(text)) / 2
    for points in strokes_of(text, left, pad["y"] + (pad["height"] - height) / 2, height):
        page.mouse.move(*points[0])
        page.mouse.down()
        for point in points[1:]:
            page.mouse.move(*point)
        page.mouse.up()


def penned(*lines, height=100, size=None):
    """Clear digits in black on white, as a uint8 array."""
    size = size or (round(height * (0.82 * max(map(len, lines)) + 1.2)), height * (2 * len(lines) + 1) - height // 2)
    sheet = Image.new("L", (3 * size[0], 3 * size[1]), 255)
    pen, nib = ImageDraw.Draw(sheet), 0.09 * height
    for row, text in enumerate(lines):
        for points in strokes_of(text, 2.1 * height, 3 * height * (0.7 + 2 * row), 3 * height):
            for _ in range(3):  # cutting the corners leaves a curve
                cuts = [mix * a + (1 - mix) * b for a, b in pairwise(np.array(points)) for mix in (0.75, 0.25)]
                points = [points[0], *map(tuple, cuts), points[-1]]
            pen.line(points, 0, round(2 * nib), "curve")
            for end in (points[0], points[-1]):
                pen.circle(end, nib * (1 if len(points) > 2 else 1.6), 0)
    return np.asarray(sheet.reduce(3))


def encoded(*pictures, kind="PNG"):
    """Arrays as a file's bytes. Several make the pages of a PDF or TIFF."""
    file, (first, *rest) = io.BytesIO(), map(Image.fromarray, pictures)
    first.save(file, kind, **({"save_all": True, "append_images": rest} if rest else {}))
    return file.getvalue()
