"""Choosing an augmentation from the training set, since what is harmless for a coat turns a 2 into nothing."""

import numpy as np

from inkgrad.data.dataset import Data, Dataset
from inkgrad.training.augment import Augment

FOR_WRITING = Augment(shift=2, rotation=12, scale=0.12, shear=8, elastic=1.2, thickness=0.3)
FOR_OBJECTS = Augment(shift=1.5, erasing=0.25, flip=0.5)
_ALIKE = 0.85  # a correlation


def suited_to(data: Data) -> Augment:
    return FOR_OBJECTS if survives_mirroring(data.train) else FOR_WRITING


def survives_mirroring(samples: Dataset) -> bool:
    """Whether most classes look like themselves in a mirror, and none looks more like another class."""
    x, y = samples[:: max(1, len(samples) // 20_000)]
    means = np.stack([x[y == label].mean(0) for label in np.unique(y)])
    shared = means.mean(0)
    means -= (shared + shared[:, ::-1]) / 2  # symmetry that all classes have, such as being centred, says nothing
    plain, mirrored = (images.reshape(len(means), -1) for images in (means, means[:, :, ::-1]))
    lengths = np.linalg.norm(plain, axis=1) + 1e-12
    likeness = mirrored @ plain.T / np.outer(lengths, lengths)
    own = likeness.diagonal()
    confused = (likeness.max(1) > _ALIKE) & (own <= _ALIKE)
    return bool(np.mean(own > _ALIKE) > 0.5 and not confused.any())
