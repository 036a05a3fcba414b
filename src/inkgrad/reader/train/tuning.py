"""Tuning the line network on a user's handwriting."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from inkgrad import Data, Dataset, Learner, nn, optim
from inkgrad.callbacks import Callback
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.draw.fonts import Fonts
from inkgrad.reader.draw.scenes import Scenes
from inkgrad.reader.recognise.crops import BOX_HEIGHT, FRAME_WIDTH, MARGIN, box_columns
from inkgrad.reader.train.examples import Example, labelled_examples
from inkgrad.reader.train.lines import LINE_WIDTH, draw_lines, packed
from inkgrad.reader.train.pacing import WEIGHT_DECAY, NewLessons, trapezoid

TUNING_EPOCHS, TUNING_DOCUMENTS_PER_EPOCH = 6, 60
_TUNING_LR, _TUNING_BATCH = 7e-4, 16


def tuned(
    folder: Path,
    network: nn.Module,
    seed: int,
    epochs: int | None,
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
        optim.Muon(network.parameters(), weight_decay=WEIGHT_DECAY),
        nn.CTCLoss(),
        metrics={"exact": exact_lines},
        batch_size=_TUNING_BATCH,
        seed=seed,
        callbacks=[NewLessons(lambda epoch: lines(epoch)[rows % len(lines(epoch))]), *callbacks],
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


def exact_lines(logits: NDArray[np.float32], labels: NDArray[np.int64]) -> float:
    """The share of rows whose likeliest path spells their label."""
    paths = logits.reshape(len(logits), -1, len(CLASSES)).argmax(axis=2)
    spoken = (paths > 0) & (np.diff(paths, prepend=0) != 0)
    pairs = zip(paths, spoken, labels, strict=True)
    return float(np.mean([np.array_equal(path[kept], label[label >= 0]) for path, kept, label in pairs]))
