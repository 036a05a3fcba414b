"""From any source to splits that are ready to train on, to score or to predict."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from inkgrad.data import named
from inkgrad.data.dataset import Data, Dataset, split
from inkgrad.data.formats import open_source
from inkgrad.data.labels import Labels, in_order
from inkgrad.data.pixels import as_images
from inkgrad.data.source import SPLIT_WORDS, Samples, Source, joined, require_one_shape
from inkgrad.data.streams import reading
from inkgrad.errors import DataError

NO_LABELS = "it has no labels; in a table, name their column 'label'"


@dataclass
class Contents:
    """What a source holds, split as the source splits it. Labels, where present, index `classes`."""

    name: str
    format: str
    splits: dict[str, Samples]
    classes: tuple[str, ...]


def inspect(source: Any) -> Contents:
    """Read all of `source`, labelled or not, without holding any of it out."""
    name, opened = open_source(source)
    x, labels = _read(name, opened, list(opened.splits))
    labels = {part: found.renamed(opened.label_names) for part, found in labels.items()}
    declared = tuple(dict.fromkeys((opened.label_names or {}).values()))
    classes = declared + in_order({name for found in labels.values() for name in found.names} - {*declared})
    splits = {
        part: Samples(x[part], labels[part].numbered(classes) if part in labels else None) for part in x
    }
    return Contents(name, opened.format, splits, classes)


def load(source: Any, valid: float = 0.2, *, seed: int = 0, shuffle: bool = True) -> Data:
    """Load a data set from a name, a file, a folder or a Python object.

    `valid` is the share (below 1) or count of training samples to hold out, or 0 for none; `shuffle=False`
    holds out the last rows. A source with a validation split of its own keeps it, unless `valid` is 0.
    Pixels come back as uint8 images, and labels as int64 from 0, with their names in `classes`.
    """
    contents = inspect(source)
    parts = {part: samples for part, samples in contents.splits.items() if samples.labels is not None}
    with reading(contents.name):
        if not parts or ("train" in contents.splits and "train" not in parts):
            raise DataError(NO_LABELS)
        if "train" not in parts:
            raise DataError(f"it has no training split, only {' and '.join(parts)}")
        if not valid and "valid" in parts:
            parts["train"] = joined([parts["train"], parts.pop("valid")])
        sets = {part: Dataset(*samples) for part, samples in parts.items()}  # type: ignore[arg-type]
        if valid and "valid" not in sets:
            sets["train"], sets["valid"] = split(sets["train"], valid, seed=seed, shuffle=shuffle)
    return Data(sets["train"], sets.get("valid"), sets.get("test"), contents.classes, contents.name)


def mnist(valid: float = 0.2, *, seed: int = 0, shuffle: bool = True) -> Data:
    """MNIST, from inside the package: 60,000 digits for training and validation, and 10,000 for the test."""
    return load("mnist", valid, seed=seed, shuffle=shuffle)


def for_evaluation(source: Any, classes: Sequence[str]) -> tuple[Dataset, str]:
    """The samples to score a model on, and which they are: the "test" split if there is one, else "all".

    Labels are matched to the model's `classes` by name, so a file that holds only some of them scores rightly.
    """
    name, opened = open_source(source)
    x, labels = _read(name, opened, ["test"]) if "test" in opened.splits else ({}, {})
    if not labels:
        x, labels = _read(name, opened, [part for part in opened.splits if part != "test"])
    with reading(name):
        if not labels:
            raise DataError(NO_LABELS)
        parts = [Samples(x[part], _matched(labels[part], opened, tuple(classes))) for part in labels]
        return Dataset(*joined(parts)), "test" if "test" in labels else "all"  # type: ignore[arg-type]


def for_prediction(source: Any) -> NDArray[Any]:
    """The inputs of the test split if there is one, else all of them, in their order. Labels are not needed."""
    name, opened = open_source(source)
    wanted = ["test"] if "test" in opened.splits else list(opened.splits)
    x, _ = _read(name, opened, wanted, with_labels=False)
    return joined([Samples(inputs) for inputs in x.values()]).x


def _read(
    name: str, opened: Source, wanted: list[str], with_labels: bool = True
) -> tuple[dict[str, NDArray[Any]], dict[str, Labels]]:
    """The inputs of each wanted split, and the labels of those that have any."""
    parts = [part for part in SPLIT_WORDS if part in wanted]
    if not parts:
        return {}, {}
    with ThreadPoolExecutor() as pool:  # unpacking releases the GIL, so the small splits cost no time
        others = [pool.submit(opened.splits[part]) for part in parts[1:]]
        found = [opened.splits[parts[0]](), *(other.result() for other in others)]
    with reading(name):
        x = dict(zip(parts, as_images([samples.x for samples in found]), strict=True))
        require_one_shape(x.values())
        labels = {}
        for part, samples in zip(parts, found, strict=True):
            if with_labels and samples.labels is not None:
                labels[part] = Labels.of(samples.labels)
                if len(samples.labels) != len(samples.x):
                    raise DataError(f"{len(samples.x):,} inputs but {len(samples.labels):,} labels in {part}")
    return x, labels


def _matched(labels: Labels, opened: Source, classes: tuple[str, ...]) -> NDArray[Any]:
    """Number `labels` as a model with these `classes` does."""
    # A model trained on a named data set knows "Sandal" where a plain file of the same set says 5.
    known = [numbering for numbering in named.NUMBERINGS if tuple(numbering.values()) == classes]
    for label_names in (opened.label_names, None, *known):
        if set((renamed := labels.renamed(label_names)).names) <= set(classes):
            return renamed.numbered(classes)
    unknown = in_order(set(labels.renamed(opened.label_names).names) - set(classes))
    raise DataError(f"the model has no class for the labels {_some(unknown)}; it knows {_some(classes)}")


def _some(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
