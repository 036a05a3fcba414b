"""What every format's reader returns: splits of samples, exactly as their file holds them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError

SPLIT_WORDS = {
    "train": {"train", "training", "trainset"},
    "valid": {"valid", "validation", "val", "dev"},
    "test": {"test", "testing", "testset", "t10k"},
}


class Samples(NamedTuple):
    """Inputs on any scale, and their labels (numbers or text) if they have any."""

    x: NDArray[Any]
    labels: NDArray[Any] | None = None
    files: tuple[str, ...] = ()  # where each sample is a picture file
    label_column: str = ""  # where they came from a table


@dataclass
class Source:
    """An opened data set. Calling one of `splits` ("train", "valid", "test") reads it."""

    format: str
    splits: dict[str, Callable[[], Samples]]
    label_names: dict[int, str] | None = None  # what the label numbers stand for, where the source says

    @classmethod
    def of(cls, format: str, splits: dict[str, Samples], label_names: dict[int, str] | None = None) -> "Source":
        """A source whose splits are in memory already."""
        return cls(format, {split: _constant(samples) for split, samples in splits.items()}, label_names)


def split_in(name: str) -> str | None:
    """The split that a name such as `x_train` or `t10k-images` speaks of."""
    words = set(re.findall(r"t10k|[a-z]+", name.lower()))
    return next((split for split, spellings in SPLIT_WORDS.items() if words & spellings), None)


def natural_order(name: str) -> list[Any]:
    """A sort key that puts `9.png` before `10.png`."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]


def joined(parts: Sequence[Samples]) -> Samples:
    """The rows of `parts`, one after another."""
    if len(parts) == 1:
        return parts[0]
    require_one_shape(part.x for part in parts)
    labels = [part.labels for part in parts if part.labels is not None]
    if 0 < len(labels) < len(parts):
        raise DataError("some of the files have labels and others have none")
    return Samples(
        np.concatenate([part.x for part in parts]),
        np.concatenate(labels) if labels else None,
        tuple(file for part in parts for file in part.files),
        parts[0].label_column,
    )


def require_one_shape(arrays: Iterable[NDArray[Any]]) -> None:
    shapes = sorted({x.shape[1:] for x in arrays})
    if len(shapes) > 1:
        raise DataError(f"the samples differ in shape: some are {shapes[0]} and some {shapes[-1]}")


def _constant(samples: Samples) -> Callable[[], Samples]:
    return lambda: samples
