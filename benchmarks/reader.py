"""The reader's accuracy, speed and memory.

    python benchmarks/reader.py accuracy FOLDER... [--peer recogniser|pipeline]   a folder has a labels.csv of file,text
    python benchmarks/reader.py documents FOLDER...   number by number; labels.csv also has a column `source`
    python benchmarks/reader.py speed FOLDER... [--every 4]   beside RapidOCR, on every fourth file
    python benchmarks/reader.py punctuation | confidence | photo | drawing | memory | tuning

The peer needs `pip install rapidocr onnxruntime`.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from harness import median_seconds, print_table, processor
from PIL import Image

from inkgrad.data.pictures import open_grey
from inkgrad.reader import Reader
from inkgrad.reader.draw.fonts import installed_fonts
from inkgrad.reader.draw.scenes import Scenes
from inkgrad.reader.page import read_page
from inkgrad.reader.train.judging import outcomes, trial_scenes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "reader"))
import drawn  # the tests' pictures, made of MNIST's test digits

CROP_PIXELS = 100_000  # anything larger is a photo, which the recogniser alone is not meant for
LOOK_ALIKES = str.maketrans("OoDQlIi|/!ZzSsGbTBgq", "00001111112255667899")


def labels(folder: Path) -> dict[Path, str]:
    with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        return {folder / row["file"]: digits_of(row["text"]) for row in csv.DictReader(file)}


def digits_of(text: str) -> str:
    return re.sub("[^0-9]", "", text)


def edits(first: str, second: str) -> int:
    """Levenshtein's distance."""
    costs = np.arange(len(second) + 1)
    steps, letters = costs.copy(), np.array(list(second), str)
    for character in first:
        costs = np.r_[costs[0] + 1, np.minimum(costs[1:] + 1, costs[:-1] + (letters != character))]
        costs = np.minimum.accumulate(costs - steps) + steps
    return int(costs[-1])


@cache
def rapidocr() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})


def peer_read(path: Path, *, detect: bool) -> str:
    """RapidOCR with every help: upright, dark on light, look-alike letters as digits, and a second try."""
    grey = open_grey(path)
    if np.median(grey) < min(70, grey.mean()):
        grey = 255 - grey
    result = rapidocr()(grey, use_det=detect, use_cls=False, use_rec=True)
    text = digits_of("".join(getattr(result, "txts", None) or ()).translate(LOOK_ALIKES))
    return text or (peer_read(path, detect=False) if detect else "")


def accuracy(folders: list[Path], peer: str | None, model: Path | None) -> None:
    rows = []
    for folder in folders:
        truths = labels(folder)
        pages = defaultdict(list)
        for reading in Reader(model).read_files(truths):
            pages[reading.file].append(reading)
        texts = {"inkgrad": [digits_of("".join(page.text for page in file)) for file in pages.values()]}
        sure = np.array([all(page.confidence >= 0.9 for page in file) for file in pages.values()])
        if peer:
            texts[f"RapidOCR's {peer}"] = [peer_read(path, detect=peer == "pipeline") for path in truths]
        for name, said in texts.items():
            wrong = np.array(list(map(edits, said, truths.values())))
            shares = [np.mean(wrong == 0), wrong.sum() / sum(map(len, truths.values()))]
            shares += [sure.mean(), np.sum(wrong[sure] == 0) / max(sure.sum(), 1)] if name == "inkgrad" else []
            rows.append([folder.name, len(truths), name, *(f"{share:.1%}" for share in shares), "", ""][:7])
    print_table(["folder", "pictures", "reader", "exact", "digit error", "sure", "exact when sure"], rows)


def documents(folders: list[Path], model: Path | None) -> None:
    """A reading counts if it is among its picture's handwritten numbers, marks included. A comma equals a point."""

    def numbers(texts: Iterable[str]) -> Counter[str]:
        return Counter(text.replace(",", ".").rstrip("./-") for text in texts if text)

    rows = []
    for folder in folders:
        with (folder / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
            pictures = list(csv.DictReader(file))
        sums: dict[str, Any] = defaultdict(lambda: np.zeros(5))
        readings = Reader(model).read_files([folder / picture["file"] for picture in pictures])
        for picture, reading in zip(pictures, readings, strict=True):
            truth, read = numbers(re.split("[| ]", picture["text"])), numbers(one.text for one in reading.numbers)
            sure = numbers(one.text for one in reading.numbers if one.confidence >= 0.9)
            sums[picture["source"]] += [some.total() for some in (truth, read, read & truth, sure, sure & truth)]
        written, given, right, sure_given, sure_right = np.array(list(sums.values())).T
        by_source = np.array([right, right, sure_right]) / np.maximum([written, given, written], 1)
        shares = *by_source.mean(axis=1), sure_right.sum() / max(sure_given.sum(), 1)
        rows.append([folder.name, *(f"{share:.1%}" for share in shares), int((sure_given - sure_right).sum())])
    print_table(["folder", "found", "right", "found and sure", "right when sure", "sure and wrong"], rows)


def confidence(model: Path | None) -> None:
    """On drawn pictures other than those that the judge was fitted on. This needs the fonts."""
    stages, rows = Reader(model).stages, []
    for scene in trial_scenes(Scenes("confidence", installed_fonts()), 150):
        page = read_page(scene.pixels, stages)
        is_right = outcomes(page.numbers, scene)[:, 2] * (page.turns == 0)
        rows += zip((one.is_right * page.surest for one in page.numbers), is_right, strict=True)
    chances, right = np.array([row for row in rows if not np.isnan(row[1])]).T
    table = []
    for low, high in pairwise((0, 0.5, 0.7, 0.9, 0.97, 1)):
        some = (low < chances) & (chances <= high)
        table.append((f"{low} to {high}", some.sum(), f"{chances[some].mean():.1%}", f"{right[some].mean():.1%}"))
    print_table(["confidence", "readings", "mean confidence", "right"], table)


def drawing() -> None:
    pad = drawn.scanned(
        drawn.page(800, 400, (drawn.written("407", height=200, pen=14), 120, 60)), paper=255, contrast=1
    )
    reader = Reader()
    assert reader.read(pad).text == "407"
    print_table(["drawing", "ms"], [("800 x 400", 1000 * median_seconds(partial(reader.read, pad), 21))])


def speed(folders: list[Path], every: int) -> None:
    """Files to text with models loaded, at each side's best of three. The pipeline gets a dozen of the files."""

    def ours(files: list[Path]) -> object:
        return list(Reader().read_files(files))

    def theirs(files: list[Path], detect: bool) -> object:
        return [peer_read(file, detect=detect) for file in files]

    def each(read: Callable[[list[Path]], object], files: list[Path]) -> float:
        read(files[:2])
        time.sleep(0.3)  # the other's threads stop spinning
        began = time.perf_counter()
        read(files)
        return 1000 * (time.perf_counter() - began) / len(files)

    rows = []
    for folder in folders:
        files = list(labels(folder))[::every]
        ours(files)
        crops = [file for file in files if open_grey(file).size <= CROP_PIXELS]
        trials = ("recogniser, crops", crops, False), ("pipeline", files[:: len(files) // 12 + 1], True)
        for name, some, detect in filter(lambda trial: trial[1], trials):
            turns = [(each(ours, some), each(partial(theirs, detect=detect), some)) for _ in range(3)]
            mine, peer = np.min(turns, axis=0).tolist()
            rows.append([folder.name, len(some), name, mine, round(peer, 1), peer / mine])
    print_table(["folder", "files", "RapidOCR's", "inkgrad, ms each", "RapidOCR, ms each", "ratio"], rows)


def punctuation(model: Path | None) -> None:
    reader, exact = Reader(model), defaultdict(list)
    for kind, text, picture in drawn.punctuated(1500, seed=0):
        exact[kind].append(reader.read(picture).text == text)
    exact["all"] = [one for some in exact.values() for one in some]
    print_table(["kind", "pictures", "exact"], [(k, len(v), f"{np.mean(v):.1%}") for k, v in exact.items()])


def inkgrad(*arguments: object) -> float:
    """Run the command as a process of its own, and return its peak memory in MB (on Linux)."""
    process = subprocess.Popen([sys.executable, "-m", "inkgrad", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def photo(scratch: Path) -> None:
    rows = []
    for width, height in ((4000, 3000), (8160, 6120)):
        lines = [
            (drawn.written(str(48201 + 7919 * row), height=height // 20, pen=9), 900, 400 * row) for row in range(1, 6)
        ]
        grey = drawn.scanned(drawn.page(width, height, *lines), paper=np.linspace(150, 230, width), noise=4)
        Image.fromarray(grey).convert("RGB").save(file := scratch / "photo.jpg", quality=90)
        assert len(Reader().read(file).numbers) == 5
        rows.append((round(width * height / 1e6), median_seconds(partial(inkgrad, "read", file), 5)))
    print_table(["megapixels", "seconds, whole process"], rows)


def write_numbers(folder: Path, count: int) -> Path:
    folder.mkdir()
    rows = ["file,text"]
    for index, (_, text, picture) in enumerate(drawn.punctuated(count, seed=2)):
        Image.fromarray(picture).save(folder / f"{index}.png")
        rows.append(f'{index}.png,"{text}"')
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def memory(scratch: Path) -> None:
    rows = [(count, round(inkgrad("read", write_numbers(scratch / str(count), count)))) for count in (300, 3000)]
    print_table(["files", "peak MB"], rows)


def tuning(scratch: Path) -> None:
    folder, began = write_numbers(scratch / "mine", 100), time.perf_counter()
    inkgrad("train", "reader", "--data", folder, "--out", scratch / "mine.safetensors")
    print_table(["pictures", "seconds, whole process"], [(100, time.perf_counter() - began)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    of_folders = ["accuracy", "documents", "speed"]
    parser.add_argument(
        "what", choices=[*of_folders, "punctuation", "confidence", "photo", "drawing", "memory", "tuning"]
    )
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--peer", choices=["recogniser", "pipeline"], help="score RapidOCR too")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--model", type=Path, help="score this model in place of the shipped one")
    options = parser.parse_args()
    if options.what in of_folders and not options.folders:
        parser.error(f"{options.what} needs a labelled folder")
    print(processor())
    if options.what == "accuracy":
        accuracy(options.folders, options.peer, options.model)
    elif options.what == "speed":
        speed(options.folders, options.every)
    elif options.what == "documents":
        documents(options.folders, options.model)
    elif options.what in ("punctuation", "confidence"):
        {"punctuation": punctuation, "confidence": confidence}[options.what](options.model)
    elif options.what == "drawing":
        drawing()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            {"photo": photo, "memory": memory, "tuning": tuning}[options.what](Path(scratch))


if __name__ == "__main__":
    main()
