"""What the finder is asked to learn from a tile."""

import numpy as np

from inkgrad import Tensor, nn
from inkgrad.reader.find.maps import LIGHT, SHAPE, Kind

_WEIGHTS = np.array([1, 2, 1.5, 1.2, 0.8, 1, 0.5, 0.7, 0.7, 0.7], np.float32)  # how much each kind of cell counts
_KINDS = np.arange(len(Kind), dtype=np.float32)
_HUBER = 0.25  # a box's error counts by its square up to here


def finder_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on each cell's kind, and where there is writing, on its polarity, with Huber's loss on its box."""
    kinds, boxes, light = targets[..., :1], targets[..., 1:5], targets[..., 5:]
    wanted = (kinds == _KINDS) * _WEIGHTS  # nothing, for a cell that is IGNORED
    named = -nn.log_softmax(outputs[..., :LIGHT]) * wanted

    boxed = ((kinds > 0) * (kinds < int(Kind.SMALL_HAND))).astype(np.float32)
    wrongness = outputs[..., LIGHT : LIGHT + 1] * (1 - 2 * light)
    polarity = nn.softplus(wrongness) * (0.4 * boxed)

    miss = (outputs[..., SHAPE] - boxes).abs()
    near = miss.minimum(_HUBER)
    placed = (near * near / (2 * _HUBER) + miss - near) * (0.2 * boxed + 0.8 * (kinds == int(Kind.NUMBER)))
    return (named.sum() + polarity.sum() + placed.sum()) * (10 / kinds.size)
