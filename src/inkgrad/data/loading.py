"""From any source to splits that are ready to train on, to score or to predict."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.dataset import Data, Dataset, require_finite, split_rows
from inkgrad.data.formats import named
from inkgrad.data.formats.detect import open_source
from inkgrad.data.formats.streams import reading
from inkgrad.data.labels import Labels, as_measurements, in_order, require_one_spelling
from inkgrad.data.pixels import as_images, with_channels
from inkgrad.data.source import SPLIT_WORDS, Samples, Source, joined, require_one_shape
from inkgrad.errors import DataError

NO_LABELS = "it has no labels; name a table's label column 'label', or sort pictures into a folder for each class"


@dataclass
class Contents:
    """What a source holds, split as the source splits it. Labels, where present, index `classes`.

    Labels that are measurements keep their values, and then there are no classes.
    """

    name: str
    format: str
    splits: dict[str, Samples]
    classes: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        """Shapes, ranges and class counts, as plain values that JSON can hold."""
        splits = {}
        for part, (x, labels, _, label_column, _, left_out, _) in self.splits.items():
            counts = (
                [] if labels is None or not self.classes else np.bincount(labels, minlength=len(self.classes)).tolist()
            )
            splits[part] = {
                "samples": len(x),
                "shape": list(x.shape[1:]),
                "dtype": str(x.dtype),
                "min": float(x.min()),
                "max": float(x.max()),
                "label_column": label_column,
                "labelled": labels is not None,
                "left_out": list(left_out),
                "counts": dict(zip(self.classes, counts, strict=False)),
            }
        return {"name": self.name, "format": self.format, "classes": list(self.classes), "splits": splits}


def inspect(source: Any) -> Contents:
    """Read all of `source`, labelled or not, without holding any of it out."""
    name, opened = open_source(source)
    splits = _read(name, opened, opened.splits)
    given = {part: samples.labels for part, samples in splits.items() if samples.labels is not None}
    named_classes = opened.label_names or any(samples.files for samples in splits.values())
    if given and not named_classes and (numbers := as_measurements(list(given.values()))):
        for part, values in zip(given, numbers, strict=True):
            splits[part] = splits[part]._replace(labels=values)
        return Contents(name, opened.format, splits, ())
    labels = {part: found.renamed(opened.label_names) for part, found in _labels(name, splits).items()}
    declared = tuple(dict.fromkeys((opened.label_names or {}).values()))
    others = in_order({label for found in labels.values() for label in found.names} - {*declared})
    with reading(name):
        require_one_spelling(others)
    classes = declared + others
    for part, found in labels.items():
        splits[part] = splits[part]._replace(labels=found.numbered(classes))
    return Contents(name, opened.format, splits, classes)


def load(source: Any, valid: float = 0.2, *, seed: int = 0, shuffle: bool = True) -> Data:
    """Load a data set from a name, a file, a folder or a Python object.

    `valid` is the share (below 1) or count of training samples to hold out, or 0 for none; `shuffle=False`
    holds out the last rows. A source with a validation split of its own keeps it, unless `valid` is 0.
    Pixels come back as uint8 images, and labels as int64 from 0, with their names in `classes`. Labels that
    can only be measurements keep their values, and `classes` is None.
    """
    contents = inspect(source)
    parts = {part: samples for part, samples in contents.splits.items() if samples.labels is not None}
    with reading(contents.name):
        if "train" not in contents.splits:
            raise DataError(f"it has no training split, only {' and '.join(contents.splits)}")
        if "train" not in parts:
            raise DataError(NO_LABELS)
        if not valid and "valid" in parts:
            parts["train"] = joined([parts["train"], parts.pop("valid")])
        sets = {part: _dataset(samples) for part, samples in parts.items()}
        if valid and "valid" not in sets:
            whole = sets["train"]
            rows = split_rows(whole.y, valid, seed, shuffle)
            kept, held_out = _with_every_class(whole.y, *rows) if contents.classes else rows
            sets["train"], sets["valid"] = whole[kept], whole[held_out]
    columns = parts["train"].columns
    return Data(sets["train"], sets.get("valid"), sets.get("test"), contents.classes or None, contents.name, columns)


def mnist(valid: float = 0.2, *, seed: int = 0, shuffle: bool = True) -> Data:
    """MNIST, from inside the package: 60,000 digits for training and validation, and 10,000 for the test."""
    return load("mnist", valid, seed=seed, shuffle=shuffle)


def for_evaluation(
    source: Any,
    classes: Sequence[str],
    *,
    brightest: float = 255,
    columns: Sequence[str] = (),
    shape: tuple[int, ...] = (),
) -> tuple[Dataset, str]:
    """The samples to score a model on, and which they are: the "test" split if there is one, else "all".

    Labels are matched to the model's `classes` by name, so a file with only some of them scores rightly.
    `brightest` is the model's `inputs.high`: one that was trained on pixels from 0 to 1 gets those.
    `columns` are those of the table that it was trained on; they too are matched by name.
    `shape` is that of its samples, which says whether it takes pictures in colour.
    """
    name, opened = open_source(source)
    splits = _read(name, opened, {"test"}, columns)
    if not (labels := _labels(name, splits)):
        splits = _read(name, opened, {"train", "valid"}, columns)
        labels = _labels(name, splits)
    with reading(name):
        if not labels:
            raise DataError(NO_LABELS)
        parts = [Samples(splits[part].x, _matched(labels[part], opened, tuple(classes))) for part in labels]
        return _dataset(_as_trained(joined(parts), brightest, shape)), "test" if "test" in labels else "all"


def for_prediction(
    source: Any, *, brightest: float = 255, columns: Sequence[str] = (), shape: tuple[int, ...] = ()
) -> Samples:
    """The test split if there is one, else everything, in the source's order and without labels."""
    name, opened = open_source(source)
    splits = _read(name, opened, {"test"} if "test" in opened.splits else opened.splits, columns)
    return _as_trained(joined([samples._replace(labels=None) for samples in splits.values()]), brightest, shape)


def _with_every_class(y: NDArray[Any], kept: NDArray[Any], held_out: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Swap rows so that no class is only held out, as long as another class has a row to spare."""
    sizes = np.bincount(y[kept], minlength=y.max() + 1)
    for place in np.flatnonzero(sizes[y[held_out]] == 0):
        label, largest = y[held_out[place]], sizes.argmax()
        if not sizes[label] and sizes[largest] > 1:
            other = np.flatnonzero(y[kept] == largest)[-1]
            kept[other], held_out[place] = held_out[place], kept[other]
            sizes[label], sizes[largest] = 1, sizes[largest] - 1
    return kept, held_out


def _read(name: str, opened: Source, wanted: Collection[str], columns: Sequence[str] = ()) -> dict[str, Samples]:
    """Those of the `wanted` splits that exist, with their pixels as uint8 images."""
    parts = [part for part in SPLIT_WORDS if part in wanted and part in opened.splits]
    if not parts:
        return {}
    with ThreadPoolExecutor() as pool:  # unpacking releases the GIL, so the small splits cost no time
        others = [pool.submit(opened.splits[part]) for part in parts[1:]]
        found = [opened.splits[parts[0]](), *(other.result() for other in others)]
    with reading(name):
        found = [samples.with_columns(columns or found[0].columns) for samples in found]
        inputs = as_images([samples.x for samples in found])
        require_one_shape(inputs)
        for part, x in zip(parts, inputs, strict=True):
            require_finite(x, f"{part} sample")
    return {part: samples._replace(x=x, spare=()) for part, samples, x in zip(parts, found, inputs, strict=True)}


def _labels(name: str, splits: dict[str, Samples]) -> dict[str, Labels]:
    """The labels of the splits that have any."""
    found = {}
    with reading(name):
        for part, (x, labels, *_) in splits.items():
            if labels is not None:
                found[part] = Labels.of(labels)
                if len(labels) != len(x):
                    raise DataError(f"its {part} split has {len(x):,} inputs but {len(labels):,} labels")
    return found


def _as_trained(samples: Samples, brightest: float, shape: tuple[int, ...]) -> Samples:
    samples = samples._replace(x=with_channels(samples.x, shape))
    if samples.x.dtype == np.uint8 and samples.x.ndim > 2 and 255 / 256 <= brightest <= 1:
        return samples._replace(x=samples.x * np.float32(brightest / 255))
    return samples


def _dataset(samples: Samples) -> Dataset:
    return Dataset(samples.x, cast(NDArray[Any], samples.labels))


def _matched(labels: Labels, opened: Source, classes: tuple[str, ...]) -> NDArray[Any]:
    """Number `labels` as a model with these `classes` does."""
    # A model trained on a named data set knows "Sandal" where a plain file of the same set says 5.
    known = [numbering for numbering in named.LABEL_NAMES.values() if tuple(numbering.values()) == classes]
    for label_names in (opened.label_names, None, *known):
        if set((renamed := labels.renamed(label_names)).names) <= set(classes):
            return renamed.numbered(classes)
    unknown = in_order(set(labels.renamed(opened.label_names).names) - set(classes))
    raise DataError(f"the model has no class for the labels {_some(unknown)}; it knows {_some(classes)}")


def _some(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
