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
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from harness import print_table, processor

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from web.driving import chromium, client_of, encoded, penned, when_read, write
from web.scripted import open_example

from inkgrad.web.store import Store

CLIENTS = 20
EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "forms"
_HEADINGS = "drawing", "requests", "median ms", "95th percentile ms", "answers"
# Keeps each time that the page shows, which runs from copying the pad to holding the parsed answer.
_NOTE_TIMES = """() => {
    const [took, times] = [document.getElementById("took"), (window.times = [])];
    new MutationObserver(() => took.textContent && times.push(Number(took.textContent.match(/[0-9]+/))))
        .observe(took, {childList: true});
}"""
# From a key's press to the end of the frame that shows what it did.
_NOTE_KEYS = """() => {
    window.keys = [];
    const note = ({key, timeStamp}) => keys.push([key, performance.now() - timeStamp]);
    addEventListener("keydown", (event) => requestAnimationFrame(() => setTimeout(note, 0, event)), true);
}"""
_SCROLL = """async (rows) => {
    const times = [];
    for (let screen = 0; screen < 30; screen++) {
        const start = performance.now();
        rows.scrollTop += rows.clientHeight;
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        times.push(performance.now() - start);
    }
    return times;
}"""


@contextmanager
def serving(*model, store=None):
    with tempfile.TemporaryDirectory() as folder:
        store = store or f"{folder}/store"
        command = [sys.executable, "-m", "inkgrad", "serve", *model, "--port", "0", "--store", store]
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


def large_pile(store, pages, mode):
    """One page is read, and its reading is stored as that of all the others."""
    with serving(store=store) as url, client_of(url) as api:
        if mode == "form":
            open_example(api, EXAMPLE)
            jpeg = (EXAMPLE / "scans" / "4.jpg").read_bytes()
        else:
            rng = np.random.default_rng(0)
            sheet = penned(*(number(8, rng) for _ in range(12)), height=80, size=(1654, 2339))  # A4 at 200 dpi
            jpeg = encoded(sheet, kind="JPEG")
        api.put("hints", json={"review_below": 1})  # so that every number is walked
        api.post("files", params={"name": "0.jpg"}, content=jpeg).raise_for_status()
        when_read(api)
    with closing(Store(store)) as kept:
        ((_, _, read_with, _),), ((first, _, _),) = kept.overview()
        page, crops, picture = kept.page(first), kept.crops(first), kept.jpeg(first)
        for index in range(1, pages):
            file = kept.add_file(f"{index}.jpg", b"", "")
            kept.save_page(file, 1, page.mode, page.reading, crops, picture)
            kept.mark_read(file, read_with)


def reviewing(url, mode):
    """Milliseconds for each thing that a reviewer does, as the median and the 95th percentile."""
    with chromium() as opened, client_of(url) as api:
        tab, began = opened.new_page(), time.perf_counter()
        tab.goto(f"{url}#/read")
        tab.wait_for_selector("#value:focus")
        times = {"open the page": [1000 * (time.perf_counter() - began)]}
        tab.evaluate(_NOTE_KEYS)
        for key in ["4", "2", "Enter"] * 20:
            tab.keyboard.press(key, delay=150)
        keys = tab.evaluate("keys")
        times["type a digit"] = [took for key, took in keys if key != "Enter"]
        times["confirm, and show the next"] = [took for key, took in keys if key == "Enter"]
        times["scroll by a screen"] = tab.locator("#grid" if mode == "form" else "#list").evaluate(_SCROLL)
        for name in ("csv", "xlsx"):
            times[f"make the {name}"] = [1000 * api.get(f"readings.{name}").raise_for_status().elapsed.total_seconds()]
    return {
        name: " / ".join(f"{value:.0f}" for value in np.percentile(taken, [50, 95])[: len(taken)])
        for name, taken in times.items()
    }


def pile(pages=500):
    columns = {}
    for mode in ("numbers", "form"):
        with tempfile.TemporaryDirectory() as folder:
            large_pile(store := Path(folder, "store"), int(pages), mode)
            with serving(store=store) as url:
                columns[mode] = reviewing(url, mode)
    rows = [(name, *(column[name] for column in columns.values())) for name in columns["form"]]
    print_table([f"{pages} pages, ms", "a list, 12 numbers a page", "a form of 6 fields"], rows)


if __name__ == "__main__":
    job, *arguments = sys.argv[1:] or ["drawing"]
    print(processor())
    {"drawing": drawing, "browser": browser, "pile": pile}[job](*arguments)
