"""Training the reader: from nothing on drawn lines, or from the shipped model on a user's handwriting."""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from inkgrad import datasets, nn, optim
from inkgrad.data.dataset import Data, Dataset
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.model import load
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.examples import labelled_strips, mixed_lines
from inkgrad.reader.network import SHIPPED_MODEL, line_network
from inkgrad.reader.synth.glyphs import font_glyphs
from inkgrad.reader.synth.lines import draw_lines
from inkgrad.training.callbacks import Callback
from inkgrad.training.learner import Learner

EPOCHS, LINES_PER_EPOCH = 80, 16_000
TUNING_EPOCHS, TUNING_LINES_PER_EPOCH = 8, 2_000
_LR, _TUNING_LR = 3e-3, 1e-3


def train_reader(
    out: Path,
    *,
    data: Path | None = None,
    seed: int = 0,
    epochs: int | None = None,
    callbacks: Iterable[Callback] = (),
    resume: Path | None = None,
) -> Learner:
    """Train a line reader and save it to `out`.

    With `data`, a folder of pictures and a labels.csv of `file,text`, fine-tune the shipped model.
    Without it, train a new one on drawn lines, which needs the fonts in `synth.glyphs.FONT_PACKAGES`.
    """
    font = font_glyphs() if data is None else {}
    examples = [] if data is None else labelled_strips(Path(data))
    mnist = datasets.mnist(valid=0).train  # never the test digits: the reader is measured on those

    @lru_cache(2)
    def batch_of_lines(number: int, count: int) -> Dataset:
        random = Random(f"{seed} {number}")  # its own seed, so that a resumed run draws the same lines
        draw = partial(draw_lines, mnist=mnist, font=font, random=random)
        return mixed_lines(examples, count, draw, random) if examples else draw(count)

    def lines_of(epoch: int) -> Dataset:
        # Drawing a line takes about as long as learning from it, so each is used in two epochs.
        count = (TUNING_LINES_PER_EPOCH if examples else LINES_PER_EPOCH) // 2
        old, new = batch_of_lines(epoch, count), batch_of_lines(epoch + 1, count)
        return Dataset(np.concatenate([old.x, new.x]), np.concatenate([old.y, new.y]))

    network = line_network(np.random.default_rng(seed)) if data is None else load(SHIPPED_MODEL).network
    assert isinstance(network, nn.Module)
    valid, name = batch_of_lines(-1, 500), "drawn lines" if data is None else Path(data).name
    # A line that is mostly rules along its edges would be refused as a picture of the wrong polarity.
    plain = valid.x[:, [0, -1]].mean(axis=(1, 2)) < 100
    learner = Learner(
        Data(lines_of(0), Dataset(valid.x[plain], valid.y[plain]), classes=CLASSES, name=name),
        network,
        optim.Muon(network.parameters(), weight_decay=0.05),
        nn.CTCLoss(),
        metrics={"exact": exact_lines},
        batch_size=32 if examples else 64,
        seed=seed,
        callbacks=[_NewLines(lines_of), *callbacks],
    )
    usual_epochs, lr = (TUNING_EPOCHS, _TUNING_LR) if examples else (EPOCHS, _LR)
    learner.fit(usual_epochs if epochs is None else epochs, lr, schedule=trapezoid, resume=resume)
    learner.save(out)
    return learner


def trapezoid(step: int, steps: int) -> float:
    """A short rise, a plateau and a long fall."""
    return min(1, (step + 1) / min(300, steps / 10), (steps - step) / (0.7 * steps))


def exact_lines(logits: Array, labels: Array) -> float:
    """The share of lines whose likeliest path spells their label."""
    paths = logits.reshape(len(logits), -1, len(CLASSES)).argmax(axis=2)
    spoken = (paths > 0) & (np.diff(paths, prepend=0) != 0)
    pairs = zip(paths, spoken, labels, strict=True)
    return float(np.mean([np.array_equal(path[kept], label[label >= 0]) for path, kept, label in pairs]))


class _NewLines(Callback):
    """Gives each epoch its own training set."""

    def __init__(self, lines_of: Callable[[int], Dataset]) -> None:
        self._lines_of = lines_of

    def before_epoch(self, learner: Learner) -> None:
        learner.data.train = self._lines_of(learner.run.done)

    def state_dict(self) -> dict[str, Any]:
        return {}
