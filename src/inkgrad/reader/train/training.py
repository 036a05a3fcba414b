"""Training the reader: all of it from nothing on drawn scenes, or its line network on a user's handwriting."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

import inkgrad
from inkgrad import Data, Dataset, Learner, nn, optim
from inkgrad.callbacks import Callback, Checkpoint
from inkgrad.errors import InkgradError
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.draw.fonts import Fonts, check_fonts, installed_fonts
from inkgrad.reader.draw.scenes import Scenes
from inkgrad.reader.networks import SHIPPED_MODEL, FinderNetwork, companion, line_network, runner
from inkgrad.reader.recognise.lines import LineReader
from inkgrad.reader.train.finder_loss import finder_loss
from inkgrad.reader.train.judging import fit_judge, trial_scenes, trials
from inkgrad.reader.train.lines import draw_lines, packed
from inkgrad.reader.train.pacing import WEIGHT_DECAY, NewLessons, Timer, trapezoid
from inkgrad.reader.train.stock import Stock, keep_drawing
from inkgrad.reader.train.tiles import tiles_of
from inkgrad.reader.train.tuning import tuned
from inkgrad.sweeps.workers import end_with_parent

MINUTES, STEPS_PER_EPOCH, DOCUMENTS_PER_PART, TRIAL_PAGES = 160, 60, 80, 600
_LR, _LR_FROM_A_START = 3e-3, 2e-3
BATCHES = {"lines": 32, "tiles": 16}
_UNTIL_TIMED = 1000  # epochs that are planned before one has been timed


@dataclass(frozen=True)
class _Course:
    """What the two networks' training has in common. It lasts `epochs`, or else `minutes` from when it `began`."""

    folder: Path
    seed: int
    epochs: int | None
    minutes: float
    began: float
    lr: float
    steps: int
    batches: dict[str, int]


def train_reader(
    out: Path,
    *,
    data: Path | None = None,
    seed: int = 0,
    epochs: int | None = None,
    minutes: float | None = None,
    start: Path | None = None,
    callbacks: Iterable[Callback] = (),
    resume: Path | None = None,
) -> Learner:
    """Train a reader, save it to `out`, and return its line network's Learner.

    With `data`, a folder of pictures and a labels.csv of `file,text`, fine-tune the shipped line network.
    Without it, train a new one, which needs the fonts of `draw.fonts`, and save a new finder and judge beside it.
    The two networks learn side by side for `epochs`, or else for `minutes`. `start` is a reader to begin from.
    """
    out, callbacks = Path(out), list(callbacks)
    if minutes is not None and (epochs is not None or data is not None or not minutes > 0):
        raise InkgradError("--minutes takes a time above 0, and goes with neither --epochs nor --data")
    if data is not None:
        learner = tuned(Path(data), _network_in(start or SHIPPED_MODEL), seed, epochs, callbacks, resume)
        learner.save(out)
        return learner

    check_fonts()
    rng, checkpoint = np.random.default_rng(seed), companion(out, "finder").with_suffix(".checkpoint")
    network = line_network(rng) if start is None else _network_in(start)
    if start is not None and not companion(Path(start), "finder").exists():
        raise InkgradError(f"{start} has no finder beside it, so it can be tuned with --data but not trained on")
    if resume is None:
        checkpoint.unlink(missing_ok=True)
    lr = _LR if start is None else _LR_FROM_A_START
    cores = joblib.cpu_count()
    drawers = max(1, cores - 2)
    with tempfile.TemporaryDirectory() as folder, _processes(drawers + 1, max(1, cores // 2)) as pool:
        course = _Course(Path(folder), seed, epochs, minutes or MINUTES, time.time(), lr, STEPS_PER_EPOCH, BATCHES)
        finder = pool.submit(_train_finder, course, out, start, checkpoint, inkgrad.get_threads())
        rows = {kind: course.steps * course.batches[kind] for kind in BATCHES}
        # A run that goes on from another draws other scenes.
        done = sum(
            inkgrad.load(file).training.get("epochs", 1) for file in (start, resume) if file and Path(file).exists()
        )
        jobs = [finder] + [
            pool.submit(keep_drawing, course.folder, f"{seed} {done} {one}", installed_fonts, DOCUMENTS_PER_PART, rows)
            for one in range(drawers)
        ]

        def check() -> None:
            for job in jobs:
                if job.done():
                    job.result()

        first = packed(draw_lines(Scenes("first", Fonts(), 40), 2))
        learner = _learn(course, "lines", first, network, nn.CTCLoss(), callbacks, resume, check)
        finder.result()
    learner.save(out)
    add_judge(out, seed)
    checkpoint.unlink()
    return learner


def add_judge(reader: Path, seed: int = 0) -> None:
    """Fit a judge to the mistakes of a reader's two networks, and save it beside them."""
    finder, lines = (runner(inkgrad.load(file)) for file in (companion(reader, "finder"), reader))
    scenes = trial_scenes(Scenes(f"trials {seed}", installed_fonts(), 3 * TRIAL_PAGES), TRIAL_PAGES)
    fit_judge(trials(scenes, finder, LineReader(lines)), seed).save(companion(reader, "judge"))


def _network_in(file: Path, classes: tuple[str, ...] | None = CLASSES) -> nn.Module:
    model = inkgrad.load(file)
    if classes is not None and model.classes != classes:
        raise InkgradError(f"{file} is not a reader of this version, so training cannot start from it")
    assert isinstance(model.network, nn.Module)
    return model.network


@contextmanager
def _processes(count: int, threads: int) -> Iterator[Any]:
    """Processes that end with this block, in which kernels run on at most `threads` threads."""
    before = inkgrad.get_threads()
    alone = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    pool = ProcessPoolExecutor(count, initializer=end_with_parent, initargs=(os.getpid(), ""), env=alone)
    inkgrad.set_threads(min(before, threads))
    try:
        yield pool
    finally:
        inkgrad.set_threads(before)
        pool.shutdown(kill_workers=True)


def _train_finder(course: _Course, out: Path, start: Path | None, checkpoint: Path, threads: int) -> None:
    inkgrad.set_threads(threads)
    rng, scenes = np.random.default_rng(course.seed), Scenes("first", Fonts(), 40)
    network = FinderNetwork(rng) if start is None else _network_in(companion(Path(start), "finder"), None)
    first = tiles_of(scenes.mixture(2), scenes)
    learner = _learn(course, "tiles", first, network, finder_loss, [Checkpoint(checkpoint)], checkpoint, lambda: None)
    learner.save(companion(out, "finder"))


def _learn(
    course: _Course,
    kind: str,
    first: Dataset,
    network: nn.Module,
    loss: Callable[..., inkgrad.Tensor],
    callbacks: list[Callback],
    resume: Path | None,
    check: Callable[[], None],
) -> Learner:
    """`first` only shows the Learner what the data is like, and is the same in a run that is resumed."""
    earlier = inkgrad.load(resume).training if resume is not None and Path(resume).exists() else {}
    stock = Stock(course.folder, kind, course.steps * course.batches[kind], check)
    timer = [] if course.epochs else [Timer(course.began - earlier.get("spent", 0), 60 * course.minutes)]
    learner = Learner(
        Data(first, classes=CLASSES if kind == "lines" else None, name=f"drawn {kind}"),
        network,
        optim.Muon(network.parameters(), weight_decay=WEIGHT_DECAY),
        loss,
        metrics=[],
        batch_size=course.batches[kind],
        seed=course.seed,
        callbacks=[NewLessons(lambda epoch: stock.take()), *timer, *callbacks],
    )
    learner.fit(course.epochs or earlier.get("planned", _UNTIL_TIMED), course.lr, schedule=trapezoid, resume=resume)
    return learner
