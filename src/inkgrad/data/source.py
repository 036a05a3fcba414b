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
IMAGE_SUFFIXES = frozenset((
    ".png", ".jpg", ".jpeg", ".jfif", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".pbm", ".pgm", ".ppm", ".heic", ".heif"
))  # fmt: skip


class Samples(NamedTuple):
    """Inputs on any scale, and their labels (numbers or text) if they have any."""

    x: NDArray[Any]
    labels: NDArray[Any] | None = None
    files: tuple[str, ...] = ()  # where each sample is a picture file
    label_column: str = ""  # where they came from a table
    columns: tuple[str, ...] = ()  # the names of a table's inputs, unless they are numbered pixels
    left_out: tuple[str, ...] = ()  # a table's columns that are neither inputs nor the label
    # Each column that was taken for an index or the label: its name, what reads it as an input, and if it is the label.
    spare: tuple[tuple[str, Callable[[], NDArray[Any]], bool], ...] = ()

    def with_columns(self, wanted: Sequence[str]) -> Samples:
        """Put a table's columns in the order of `wanted`, where both have names."""
        if not (wanted and self.columns) or self.columns == tuple(wanted):
            return self
        for name, read, is_label in self.spare:  # a few rows of an input can look like a count, or like labels
            if name in wanted and name not in self.columns:
                x, labels = np.hstack([self.x, read()]).astype(np.float32), None if is_label else self.labels
                return self._replace(x=x, labels=labels, columns=(*self.columns, name)).with_columns(wanted)
        position = {name: column for column, name in enumerate(self.columns)}
        if odd := [name for name in wanted if name not in position]:
            raise DataError(f"a table lacks the column {odd[0]!r}, which the training data has")
        if len(position) < len(self.columns):
            raise DataError("two columns have the same name, so they cannot be matched to the training data's")
        return self._replace(x=self.x[:, [position[name] for name in wanted]], columns=tuple(wanted))


@dataclass
class Source:
    """An opened data set. Calling one of `splits` ("train", "valid", "test") reads it."""

    format: str
    splits: dict[str, Callable[[], Samples]]
    label_names: dict[int, str] | None = None  # what the label numbers stand for, where the source says

    @classmethod
    def of(cls, format: str, splits: dict[str, Samples], label_names: dict[int, str] | None = None) -> Source:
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
    columns = max((part.columns for part in parts), key=len)
    parts = [part.with_columns(columns) for part in parts]
    require_one_shape(part.x for part in parts)
    labels = [part.labels for part in parts if part.labels is not None]
    if 0 < len(labels) < len(parts):
        raise DataError("some of the files have labels and others have none")
    return parts[0]._replace(
        x=np.concatenate([part.x for part in parts]),
        labels=np.concatenate(labels) if labels else None,
        files=tuple(file for part in parts for file in part.files),
        spare=(),
    )


def require_one_shape(arrays: Iterable[NDArray[Any]]) -> None:
    shapes = sorted({x.shape[1:] for x in arrays})
    if len(shapes) > 1:
        raise DataError(f"the samples differ in shape: some are {shapes[0]} and some {shapes[-1]}")


def _constant(samples: Samples) -> Callable[[], Samples]:
    return lambda: samples
