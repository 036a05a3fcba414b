"""Time the studio from outside: `inkgrad serve` in its own process, asked over HTTP and from Chromium.

python benchmarks/studio.py drawing [MODEL]
python benchmarks/studio.py browser [MODEL]
python benchmarks/studio.py pile [PAGES]
"""

import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import median_seconds, print_table, processor

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from web.driving import chromium, client_of, encoded, penned, when_read, write

CLIENTS = 20
_HEADINGS = "drawing", "requests", "median ms", "95th percentile ms", "answers"
# Keeps each time that the page shows, which runs from copying the pad to holding the parsed answer.
_NOTE_TIMES = """() => {
    const [took, times] = [document.getElementById("took"), (window.times = [])];
    new MutationObserver(() => took.textContent && times.push(Number(took.textContent.match(/[0-9]+/))))
        .observe(took, {childList: true});
}"""


@contextmanager
def serving(*model):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "inkgrad", "serve", *model, "--port", "0", "--store", f"{folder}/store"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout.readline().split()[-1]
            finally:
                process.send_signal(signal.SIGINT)


def number(digits, rng):
    return "".join(rng.choice(list("0123478"), digits))


def drawings(count, lengths, rng, canvas=None):
    """Each text with its PNG: cropped to the writing at the size that the pad sends, or on a whole `canvas`."""
    for digits in rng.choice(lengths, count):
        text, height = number(digits, rng), int(min(70, 300 / digits) * (2 if canvas else 1) * rng.uniform(0.7, 1))
        grey = penned(text, height=height, size=canvas)
        yield text, encoded(np.dstack([grey, grey, grey, np.full_like(grey, 255)]))


def ask(url, pairs):
    """Each answer's milliseconds and text. An error ends the run."""
    with client_of(url) as api:
        for _, picture in pairs:
            began = time.perf_counter()
            text = api.post("draw", content=picture).raise_for_status().json()["text"]
            yield 1000 * (time.perf_counter() - began), text


def row(name, milliseconds, note):
    return name, len(milliseconds), *(f"{value:.1f}" for value in np.percentile(milliseconds, [50, 95])), note


def drawing(*model):
    rng, rows = np.random.default_rng(0), []
    with serving(*model) as url:
        cases = {
            "1 digit": drawings(60, [1], rng),
            "2 to 5 digits": drawings(60, [2, 3, 4, 5], rng),
            "10 digits": drawings(60, [10], rng),
            "1 digit on 280 x 280 pixels": drawings(60, [1], rng, (280, 280)),
        }
        for name, pairs in [(name, list(case)) for name, case in cases.items()]:
            times, texts = zip(*ask(url, pairs), strict=True)
            right = sum(text == truth for text, (truth, _) in zip(texts, pairs, strict=True))
            rows.append(row(name, times, f"{right} right"))

        pairs = list(drawings(10 * CLIENTS, [1, 2, 3, 4, 5], rng))
        alone, began = [text for _, text in ask(url, pairs)], time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            shares = pool.map(lambda start: list(ask(url, pairs[start : start + 10])), range(0, len(pairs), 10))
            times, texts = zip(*(answer for share in shares for answer in share), strict=True)
        rate, same = len(pairs) / (time.perf_counter() - began), sum(map(str.__eq__, texts, alone))
        right = sum(text == truth for text, (truth, _) in zip(texts, pairs, strict=True))
        rows.append(row(f"{CLIENTS} clients", times, f"{right} right, {same} as when alone, {rate:.0f} a second"))
    print_table(_HEADINGS, rows)


def browser(*model):
    with serving(*model) as url, chromium() as opened:
        tab = opened.new_page()
        tab.goto(url)
        tab.evaluate(_NOTE_TIMES)
        for text in ("2038", "47", "810", "3.2", "7048"):
            write(tab, text)
            tab.wait_for_selector("#answer[aria-busy=false]")
            tab.keyboard.press("Escape")
        print_table(_HEADINGS, [row("in Chromium, while the pen moves", tab.evaluate("times"), "")])


def pile(pages=10):
    rng = np.random.default_rng(0)
    sheet = penned(*(number(8, rng) for _ in range(12)), height=80, size=(1654, 2339))  # A4 at 200 dpi
    jpeg = encoded(sheet, kind="JPEG")
    with serving() as url, client_of(url) as api:
        began = time.perf_counter()
        for index in range(int(pages)):
            api.post("files", params={"name": f"{index}.jpg"}, content=jpeg).raise_for_status()
        page = when_read(api)["files"][0]["pages"][0]
        reading = time.perf_counter() - began
        check = f"pages/{page['id']}/checks/{','.join(map(str, page['numbers'][0]['box']))}"
        steps = {
            "save a correction": lambda: api.put(check, json={"text": str(rng.integers(10**6))}).raise_for_status(),
            "fetch a crop": lambda: api.get(check.replace("checks", "crops")).raise_for_status(),
            "list the pile": lambda: api.get("files").raise_for_status(),
            "make the CSV": lambda: api.get("readings.csv").raise_for_status(),
        }
        rows = [(name, f"{1000 * median_seconds(step, 5):.0f}") for name, step in steps.items()]
    per_page = "upload and read, a page", f"{1000 * reading / int(pages):.0f}"
    print_table([f"{pages} pages of {len(page['numbers'])} numbers", "ms"], [per_page, *rows])


if __name__ == "__main__":
    job, *arguments = sys.argv[1:] or ["drawing"]
    print(processor())
    {"drawing": drawing, "browser": browser, "pile": pile}[job](*arguments)
