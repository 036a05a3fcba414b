"""What the finder is asked to learn from a tile."""

import numpy as np

from inkgrad import Dataset, Tensor, nn
from inkgrad.reader.find.maps import LIGHT, PAPER_VALUE, SHAPE, Kind

# How much each kind of cell counts. The last is for IGNORED.
_WEIGHTS = np.array([1, 2, 1.5, 1.2, 0.8, 1, 0.5, 0.7, 0.7, 0.7, 0], np.float32)
_LIGHT_INK, _COLOURLESS = 0.12, 0.15  # shares of the tiles
_HUBER = 0.25  # a box's error counts by its square up to here


def varied(tiles: Dataset, rng: np.random.Generator) -> Dataset:
    """The tiles with some made negatives and some grey. Each cell's label gains whether its ink is light."""
    x, light = tiles.x.copy(), rng.random(len(tiles)) < _LIGHT_INK
    x[light] = np.invert(np.maximum(x[light], 1)) + 1  # mirrored about PAPER_VALUE
    x[rng.random(len(x)) < _COLOURLESS, :, :, 4:] = PAPER_VALUE
    lit = np.broadcast_to(light[:, None, None, None], (*tiles.y.shape[:3], 1))
    return Dataset(x, np.concatenate([tiles.y, lit], axis=3, dtype=np.float32))


def finder_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on each cell's kind, and where there is writing, on its polarity, with Huber's loss on its box."""
    cells = np.asarray(targets, np.float32)
    kinds, boxes, light = cells[..., :1].astype(np.intp), cells[..., 1:5], cells[..., 5:]
    weights = _WEIGHTS[kinds] * np.float32(10 / kinds.size)
    named = -nn.log_softmax(outputs[..., :LIGHT]) * ((kinds == np.arange(len(Kind))) * weights)

    wrongness = outputs[..., LIGHT : LIGHT + 1] * (1 - 2 * light)
    polarity = (wrongness.maximum(0) + (1 + (-wrongness.abs()).exp()).log()) * ((kinds > 0) * weights * 0.3)

    miss = (outputs[..., SHAPE] - boxes).abs()
    near = miss.minimum(_HUBER)
    boxed = np.select([kinds == Kind.NUMBER, (kinds > 0) & (kinds < Kind.SMALL_HAND)], [0.5, 0.15]).astype(np.float32)
    return named.sum() + polarity.sum() + ((near * near / (2 * _HUBER) + miss - near) * (boxed * weights)).sum()
