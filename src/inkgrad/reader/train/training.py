"""Training the reader: all of it from nothing on drawn scenes, or its line network on a user's handwriting."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import inkgrad
from inkgrad import Data, Dataset, Learner, nn, optim
from inkgrad.callbacks import Callback, Checkpoint, Progress
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.draw.fonts import Fonts, installed_fonts
from inkgrad.reader.draw.scenes import Scenes
from inkgrad.reader.networks import SHIPPED_MODEL, FinderNetwork, companion, line_network, runner
from inkgrad.reader.recognise.crops import BOX_HEIGHT, FRAME_WIDTH, MARGIN, box_columns
from inkgrad.reader.recognise.lines import LineReader
from inkgrad.reader.train.examples import Example, labelled_examples
from inkgrad.reader.train.finder_loss import finder_loss, varied
from inkgrad.reader.train.judging import fit_judge, trial_scenes, trials
from inkgrad.reader.train.lines import LINE_WIDTH, draw_lines, packed
from inkgrad.reader.train.tiles import draw_tiles

EPOCHS, DOCUMENTS_PER_EPOCH, TRIAL_PAGES = 40, 1500, 600
TUNING_EPOCHS, TUNING_DOCUMENTS_PER_EPOCH = 8, 60
_USES = 3  # drawing a scene takes as long as learning from it, so each serves in this many epochs
_FINDER_LR, _LINES_LR, _TUNING_LR = 4e-3, 3e-3, 7e-4
_WEIGHT_DECAY = 0.04


def train_reader(
    out: Path,
    *,
    data: Path | None = None,
    seed: int = 0,
    epochs: int | None = None,
    callbacks: Iterable[Callback] = (),
    resume: Path | None = None,
) -> Learner:
    """Train a reader, save it to `out`, and return its line network's Learner.

    With `data`, a folder of pictures and a labels.csv of `file,text`, fine-tune the shipped line network.
    Without it, train a new one, which needs the fonts of `draw.fonts`, and save a new finder and judge beside it.
    """
    out, callbacks = Path(out), list(callbacks)
    fonts = installed_fonts() if data is None else Fonts()
    examples = [] if data is None else labelled_examples(Path(data))

    def lines(part: int) -> Dataset:
        documents = TUNING_DOCUMENTS_PER_EPOCH if examples else DOCUMENTS_PER_EPOCH
        scenes = Scenes(f"lines {seed} {part}", fonts, 2 * documents)
        return _half_the_users(examples, scenes, documents) if examples else packed(draw_lines(scenes, documents))

    network = inkgrad.load(SHIPPED_MODEL).network if examples else line_network(np.random.default_rng(seed))
    assert isinstance(network, nn.Module)
    lines_of, name = _epochs_of(lines), "drawn lines" if data is None else Path(data).name
    learner = Learner(
        Data(lines_of(0), lines(-1)[:500], classes=CLASSES, name=name),
        network,
        optim.Muon(network.parameters(), weight_decay=_WEIGHT_DECAY),
        nn.CTCLoss(),
        metrics={"exact": exact_lines},
        batch_size=32,
        seed=seed,
        callbacks=[_NewLessons(lines_of), *callbacks],
    )
    epochs = epochs or (TUNING_EPOCHS if examples else EPOCHS)
    learner.fit(epochs, _TUNING_LR if examples else _LINES_LR, schedule=trapezoid, resume=resume)
    if not examples:
        checkpoint = companion(out, "finder").with_suffix(".checkpoint")
        if resume is None:
            checkpoint.unlink(missing_ok=True)
        shown = [callback for callback in callbacks if isinstance(callback, Progress)]
        finder = _train_finder(fonts, seed, epochs, checkpoint, shown)
        scenes = trial_scenes(Scenes(f"trials {seed}", fonts, 3 * TRIAL_PAGES), TRIAL_PAGES)
        judge = fit_judge(trials(scenes, runner(finder), LineReader(runner(learner.as_model()))), seed)
        finder.save(companion(out, "finder"))
        judge.save(companion(out, "judge"))
        checkpoint.unlink()
    learner.save(out)
    return learner


def _train_finder(fonts: Fonts, seed: int, epochs: int, checkpoint: Path, shown: Iterable[Callback]) -> inkgrad.Model:
    drawn = _epochs_of(
        lambda part: draw_tiles(Scenes(f"tiles {seed} {part}", fonts, 2 * DOCUMENTS_PER_EPOCH), DOCUMENTS_PER_EPOCH)
    )

    def tiles_of(epoch: int) -> Dataset:
        return varied(drawn(epoch), np.random.default_rng([seed, epoch]))

    network = FinderNetwork(np.random.default_rng(seed))
    rule = optim.Muon(network.parameters(), weight_decay=_WEIGHT_DECAY)
    callbacks = [_NewLessons(tiles_of), Checkpoint(checkpoint), *shown]
    learner = Learner(
        tiles_of(0), network, rule, finder_loss, metrics=[], batch_size=16, seed=seed, callbacks=callbacks
    )
    learner.fit(epochs, _FINDER_LR, schedule=trapezoid, resume=checkpoint)
    return learner.as_model()


def _epochs_of(draw: Callable[[int], Dataset]) -> Callable[[int], Dataset]:
    """Each epoch has one new part and the parts before it. A part has its own seed, so a resumed run draws the same."""
    part, sizes = lru_cache(_USES)(draw), []

    def epoch_of(epoch: int) -> Dataset:
        parts = [part(epoch + later) for later in range(_USES)]
        x, y = np.concatenate([one.x for one in parts]), np.concatenate([one.y for one in parts])
        sizes.append(len(x))
        rows = np.arange(sizes[0]) % len(x)  # the schedule counts on epochs of one length
        return Dataset(x[rows], y[rows])

    return epoch_of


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
    return min(1, (step + 1) / min(300, steps / 10), (steps - step) / (0.5 * steps))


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
        if learner.run.done:
            learner.data.train = self._lessons_of(learner.run.done)

    def state_dict(self) -> dict[str, Any]:
        return {}
