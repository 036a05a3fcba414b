"""Fitting the judge: read drawn pages, and learn which candidates turned out to be right."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad import Dataset, Learner, Model, Tensor, nn, optim
from inkgrad.reader.alphabet import DIGITS, HALF
from inkgrad.reader.boxes import shared_areas
from inkgrad.reader.draw.scenes import Scene, Scenes
from inkgrad.reader.find.maps import Kind
from inkgrad.reader.find.patches import search
from inkgrad.reader.judge.candidates import Candidate, candidates
from inkgrad.reader.judge.evidence import evidence
from inkgrad.reader.networks import Network
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.decode import tidy
from inkgrad.reader.recognise.lines import LineReader

_PAGE = 704, 512
_MOST_FROM_A_PAGE = 40
_HIDDEN = 12


def trial_scenes(scenes: Scenes, pages: int) -> Iterator[Scene]:
    """Pages, each with a few crops and now and then a portrait, at the sizes that pictures come in."""
    for page in range(pages):
        yield _resized(scenes.document(*_PAGE), scenes.random.choice([1, 0.7]))
        yield from (_resized(scenes.crop(), scenes.random.choice([0.45, 0.6, 1, 1, 1.6])) for _ in range(4))
        if page % 2 == 0:
            yield scenes.portrait()


def _resized(scene: Scene, zoom: float) -> Scene:
    method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    pixels = np.asarray(cv2.resize(scene.pixels, None, fx=zoom, fy=zoom, interpolation=method), np.uint8)
    return Scene(pixels, [replace(thing, box=thing.box.scaled(zoom)) for thing in scene.things], scene.size * zoom)


def outcomes(found: Iterable[Candidate], scene: Scene) -> NDArray[np.float32]:
    """(candidates, 3): whether each is on a number, holds just that, and is right. NaN where nobody could say."""
    height, width = scene.pixels.shape[:2]
    rows = []
    for candidate in found:
        box, row = candidate.line.box, [0.0, 0.0, 0.0]
        shares = shared_areas([box], [thing.box for thing in scene.things])[0]
        for thing in (thing for thing, share in zip(scene.things, shares, strict=True) if share > 0.2):
            left, top, right, bottom = thing.box.bounds
            if thing.hidden or max(-left, -top, right - width, bottom - height) > 0.15 * thing.box.height:
                row = [np.nan] * 3
                break
            if thing.kind == Kind.NUMBER and 0.5 < box.height / thing.box.height < 2:
                is_right = candidate.line.best[0].replace(",", ".") == tidy(thing.text).replace(",", ".")
                places = [(start, end) for label, start, end in thing.characters if label and label in DIGITS + HALF]
                first, last = (place * thing.box.height for place in (sum(places[0]) / 2, sum(places[-1]) / 2))
                along, spare = thing.box.place_of(box)[0], 0.45 * thing.box.height + thing.box.width / 2
                start, end = along - box.width / 2, along + box.width / 2
                row = max(row, [1.0, float(is_right or -spare < start < first <= last < end < spare), float(is_right)])
        rows.append(row)
    return np.array(rows, np.float32).reshape(-1, 3)


def trials(scenes: Iterable[Scene], finder: Network, lines: LineReader) -> Dataset:
    """The evidence for the scenes' candidates, with their outcomes."""
    x, y, rng = [], [], np.random.default_rng(0)
    for scene in scenes:
        pyramid = Pyramid(scene.pixels if rng.random() < 0.95 else np.asarray(cv2.bitwise_not(scene.pixels), np.uint8))
        patches = search(pyramid, finder)
        if found := candidates(pyramid, patches, lines, printed=False):
            truths = outcomes(found, scene)
            known = rng.permutation(np.flatnonzero(~np.isnan(truths[:, 0])))[:_MOST_FROM_A_PAGE]
            x.append(evidence(found, patches)[known])
            y.append(truths[known])
    return Dataset(np.concatenate(x), np.concatenate(y))


def fit_judge(data: Dataset, seed: int = 0) -> Model:
    """A network with one small hidden layer, held back by weight decay so that it stays smooth on real pages."""
    rng = np.random.default_rng(seed)
    network = nn.Sequential(nn.Linear(data.x.shape[1], _HIDDEN, rng=rng), nn.Tanh(), nn.Linear(_HIDDEN, 3, rng=rng))
    rule = optim.AdamW(network.parameters(), weight_decay=0.1, decay_biases=False)
    learner = Learner(data, network, rule, _chained_loss, metrics=[], batch_size=512, seed=seed, callbacks=[])
    learner.fit(80, 3e-2, schedule=optim.cosine)
    return learner.as_model()


def _chained_loss(logits: Tensor, truths: Tensor) -> Tensor:
    """Logistic loss, in which each outcome counts only where the one before it came true."""
    came_true = np.asarray(truths, np.float32)
    counts = np.column_stack([np.ones(len(came_true), np.float32), came_true[:, :2]])
    return (((logits.exp() + 1).log() - logits * came_true) * counts).mean()
