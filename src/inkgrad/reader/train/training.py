"""Training the reader: all of it from nothing on drawn scenes, or its line network on a user's handwriting."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import median
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from numpy.typing import NDArray

import inkgrad
from inkgrad import Data, Dataset, Learner, nn, optim
from inkgrad.callbacks import Callback, Checkpoint
from inkgrad.errors import InkgradError
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.draw.fonts import Fonts, check_fonts, installed_fonts
from inkgrad.reader.draw.scenes import Scenes
from inkgrad.reader.networks import SHIPPED_MODEL, FinderNetwork, LineNetwork, companion, runner
from inkgrad.reader.recognise.crops import BOX_HEIGHT, FRAME_WIDTH, MARGIN, box_columns
from inkgrad.reader.recognise.lines import LineReader
from inkgrad.reader.train.examples import Example, labelled_examples
from inkgrad.reader.train.finder_loss import finder_loss
from inkgrad.reader.train.judging import fit_judge, trial_scenes, trials
from inkgrad.reader.train.lines import LINE_WIDTH, draw_lines, packed
from inkgrad.reader.train.stock import Stock, keep_drawing
from inkgrad.reader.train.tiles import tiles_of
from inkgrad.sweeps.workers import _end_with_parent

MINUTES, STEPS_PER_EPOCH, DOCUMENTS_PER_PART, TRIAL_PAGES = 160, 200, 80, 900
TUNING_EPOCHS, TUNING_DOCUMENTS_PER_EPOCH = 6, 60
_LR, _TUNING_LR, _WEIGHT_DECAY = 3e-3, 7e-4, 0.04
BATCHES = {"lines": 32, "tiles": 16}
_TUNING_BATCH, _LARGER_ON_A_GPU = 16, 4
_UNTIL_TIMED = 1000  # epochs that are planned before one has been timed


@dataclass(frozen=True)
class _Course:
    """What the two networks' training has in common. It lasts `epochs`, or else `minutes` from when it `began`."""

    folder: Path
    seed: int
    device: str
    epochs: int | None
    minutes: float
    began: float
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
    device: str | None = None,
    callbacks: Iterable[Callback] = (),
    resume: Path | None = None,
) -> Learner:
    """Train a reader, save it to `out`, and return its line network's Learner.

    With `data`, a folder of pictures and a labels.csv of `file,text`, fine-tune the shipped line network.
    Without it, train a new one, which needs the fonts of `draw.fonts`, and save a new finder and judge beside it.
    The two networks learn side by side for `epochs`, or else for `minutes`. `start` is a reader to begin from.
    """
    out, callbacks, device = Path(out), list(callbacks), device or "cpu"
    if minutes is not None and (epochs is not None or data is not None or not minutes > 0):
        raise InkgradError("--minutes takes a time above 0, and goes with neither --epochs nor --data")
    if data is not None:
        learner = _tuned(Path(data), _network_in(start or SHIPPED_MODEL), seed, epochs, device, callbacks, resume)
        learner.save(out)
        return learner

    check_fonts()
    rng, checkpoint = np.random.default_rng(seed), companion(out, "finder").with_suffix(".checkpoint")
    network = LineNetwork(rng) if start is None else _network_in(start)
    if start is not None and not companion(Path(start), "finder").exists():
        raise InkgradError(f"{start} has no finder beside it, so it can be tuned with --data but not trained on")
    if resume is None:
        checkpoint.unlink(missing_ok=True)
    cores = joblib.cpu_count()
    drawers = max(1, cores - 2)
    with tempfile.TemporaryDirectory() as folder, _processes(drawers + 1, max(1, cores // 2)) as pool:
        batches = {kind: size * (1 if device == "cpu" else _LARGER_ON_A_GPU) for kind, size in BATCHES.items()}
        course = _Course(Path(folder), seed, device, epochs, minutes or MINUTES, time.time(), STEPS_PER_EPOCH, batches)
        finder = pool.submit(_train_finder, course, out, start, checkpoint, inkgrad.get_threads())
        rows = {kind: course.steps * course.batches[kind] for kind in BATCHES}
        # A run that goes on from another draws other scenes.
        done = sum(inkgrad.load(file).training["epochs"] for file in (start, resume) if file and Path(file).exists())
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


def _on(device: str) -> dict[str, Any]:
    return {} if device == "cpu" else {"device": device}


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
    pool = ProcessPoolExecutor(count, initializer=_end_with_parent, initargs=(os.getpid(), ""), env=alone)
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
    timer = [] if course.epochs else [_Timer(course.began - earlier.get("spent", 0), 60 * course.minutes)]
    learner = Learner(
        Data(first, classes=CLASSES if kind == "lines" else None, name=f"drawn {kind}"),
        network,
        optim.Muon(network.parameters(), weight_decay=_WEIGHT_DECAY),
        loss,
        metrics=[],
        batch_size=course.batches[kind],
        seed=course.seed,
        callbacks=[_NewLessons(lambda epoch: stock.take()), *timer, *callbacks],
        **_on(course.device),
    )
    learner.fit(course.epochs or earlier.get("planned", _UNTIL_TIMED), _LR, schedule=trapezoid, resume=resume)
    return learner


def _tuned(
    folder: Path,
    network: nn.Module,
    seed: int,
    epochs: int | None,
    device: str,
    callbacks: list[Callback],
    resume: Path | None,
) -> Learner:
    examples = labelled_examples(folder)

    @lru_cache(1)
    def lines(epoch: int) -> Dataset:
        scenes = Scenes(f"lines {seed} {epoch}", Fonts(), 2 * TUNING_DOCUMENTS_PER_EPOCH)
        return _half_the_users(examples, scenes, TUNING_DOCUMENTS_PER_EPOCH)

    # Each line serves twice, and the schedule counts on epochs of one length.
    valid, rows = lines(-1)[:200], np.arange(2 * len(lines(0)))
    learner = Learner(
        Data(lines(0), valid, classes=CLASSES, name=folder.name),
        network,
        optim.Muon(network.parameters(), weight_decay=_WEIGHT_DECAY),
        nn.CTCLoss(),
        metrics={"exact": exact_lines},
        batch_size=_TUNING_BATCH,
        seed=seed,
        callbacks=[_NewLessons(lambda epoch: lines(epoch)[rows % len(lines(epoch))]), *callbacks],
        **_on(device),
    )
    learner.fit(epochs or TUNING_EPOCHS, _TUNING_LR, schedule=trapezoid, resume=resume)
    return learner


def _half_the_users(examples: list[Example], scenes: Scenes, documents: int) -> Dataset:
    """Drawn lines, so as not to forget other hands, mixed with as much of the user's, distorted anew."""
    lines = draw_lines(scenes, documents)
    columns = sum(crop.shape[1] for crop, _ in lines)
    while columns > 0:
        lines.append(scenes.random.choice(examples).distorted(scenes.random))
        columns -= lines[-1][0].shape[1]
    scenes.random.shuffle(lines)
    needs = max(
        max(box_columns(one.box, 1.6) + BOX_HEIGHT + 2 * MARGIN, 2 * FRAME_WIDTH * len(one.text)) for one in examples
    )
    return packed(lines, max(LINE_WIDTH, -(-needs // 32) * 32))


def trapezoid(step: int, steps: int) -> float:
    """A short rise, a plateau and a long fall."""
    return min(1, (step + 1) / min(300, steps / 10), (steps - step) / (0.6 * steps))


def exact_lines(logits: NDArray[np.float32], labels: NDArray[np.int64]) -> float:
    """The share of rows whose likeliest path spells their label."""
    paths = logits.reshape(len(logits), -1, len(CLASSES)).argmax(axis=2)
    spoken = (paths > 0) & (np.diff(paths, prepend=0) != 0)
    pairs = zip(paths, spoken, labels, strict=True)
    return float(np.mean([np.array_equal(path[kept], label[label >= 0]) for path, kept, label in pairs]))


class _NewLessons(Callback):
    """Gives each epoch its own training set."""

    def __init__(self, lessons_of: Callable[[int], Dataset]) -> None:
        self._lessons_of = lessons_of

    def before_epoch(self, learner: Learner) -> None:
        learner.data.train = self._lessons_of(learner.run.done)

    def state_dict(self) -> dict[str, Any]:
        return {}


class _Timer(Callback):
    """Plans as many epochs as will fit in the time, so that the schedule ends with it on any machine."""

    def __init__(self, began: float, seconds: float) -> None:
        self._began, self._seconds = began, seconds
        self._times: list[float] = []

    def before_epoch(self, learner: Learner) -> None:
        self._times.append(time.time())
        learner.notes["planned"] = learner.run.epochs

    def after_epoch(self, learner: Learner) -> None:
        run, now = learner.run, time.time()
        if run.done < run.epochs:
            each = median(np.diff([*self._times[-5:], now]).tolist())
            run.epochs = run.done + max(1, round((self._began + self._seconds - now) / each))
        learner.notes |= {"planned": run.epochs, "spent": now - self._began}

    def state_dict(self) -> dict[str, Any]:
        return {}
