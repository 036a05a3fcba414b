"""Labels as files write them (0, 1.0, "7", "cat", one-hot rows), numbered from 0 with a name for each."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError

WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")
MANY_VALUES = 20  # more classes than this are seldom named by numbers with gaps between them


class Labels(NamedTuple):
    """Sample i is labelled `names[codes[i]]`."""

    names: tuple[str, ...]
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, labels: NDArray[Any]) -> Labels:
        labels = _one_per_sample(labels)
        if labels.dtype.kind == "O":  # None and NaN cannot be sorted among text
            labels = np.array([_name(label) for label in labels])
        distinct, codes = unique(labels)
        names = tuple(_name(label) for label in distinct.tolist())
        if "" in names:
            raise DataError(f"sample {np.argmax(codes == names.index(''))} (counting from 0) has no label")
        return cls(names, codes)

    def renamed(self, label_names: Mapping[int, str] | None) -> Labels:
        """Replace label numbers by what they stand for."""
        new_names = {str(number): name for number, name in (label_names or {}).items()}
        return Labels(tuple(new_names.get(name, name) for name in self.names), self.codes)

    def numbered(self, classes: Sequence[str]) -> NDArray[np.int64]:
        """Each sample's position in `classes`, which must hold all of `names`."""
        position = {name: number for number, name in enumerate(classes)}
        return np.array([position[name] for name in self.names], np.int64)[self.codes]


def as_measurements(splits: Sequence[NDArray[Any]]) -> list[NDArray[Any]] | None:
    """The labels of each split as numbers, if they cannot be classes: fractions, or values that seldom repeat."""
    if all(y.dtype.kind in "biu" and y.ndim == 1 and y.size and 0 <= y.min() <= y.max() < MANY_VALUES for y in splits):
        return None  # the usual case, settled without sorting
    try:
        numbers = [labels.astype(np.float64) for labels in splits]
        values = np.concatenate(numbers)
    except TypeError, ValueError:
        return None
    if not np.isfinite(values).all():
        return None
    if values.size > len(values):  # several for each sample
        return None if np.isin(values, (0, 1)).all() or values.ndim > 2 else numbers
    distinct = np.unique(values)
    seldom_repeat = len(values) < 5 * len(distinct)
    if (distinct % 1).any():
        measured = splits[0].dtype.kind == "f" or seldom_repeat or len(distinct) > MANY_VALUES
    else:
        measured = len(distinct) > MANY_VALUES and seldom_repeat and float(np.ptp(distinct)) >= 2 * len(distinct)
    return numbers if measured else None


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Each name once: numbers by value, so that 10 follows 9, then text."""
    return tuple(sorted(set(names), key=lambda name: (int(name) if WHOLE_NUMBER.fullmatch(name) else np.inf, name)))


def require_one_spelling(names: Iterable[str]) -> None:
    """Refuse "cat" beside "Cat" or "cat.". Single letters are exempt: handwriting sets tell a from A."""
    spellings: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(name) > 1 and (first := spellings.setdefault(plain, name)) != name:
            raise DataError(f"the labels {first!r} and {name!r} differ only in case or form; spell them alike")


def unique(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """As np.unique with its inverse, but without sorting a few values many times over: that outlasts reading them."""
    if labels.dtype.kind == "U" and 0 < len(distinct := np.unique(labels[:: 1 + len(labels) // 1000])) < 100:
        codes = np.searchsorted(distinct, labels).clip(max=len(distinct) - 1)
        if (distinct[codes] == labels).all():
            return distinct, codes
    if labels.dtype.kind not in "iu" or not labels.size or labels.min() < 0 or labels.max() >= 2**16:
        return np.unique(labels, return_inverse=True)
    numbers = labels.astype(np.intp, copy=False)
    present = np.bincount(numbers) > 0
    return np.flatnonzero(present), (present.cumsum() - 1).take(numbers)


def _one_per_sample(labels: NDArray[Any]) -> NDArray[Any]:
    if labels.ndim == 1:
        return labels
    if labels.ndim == 2 and labels.shape[1] == 1:
        return labels[:, 0]
    if labels.ndim == 2 and labels.dtype.kind in "biuf":
        hot = labels == 1
        if (hot.sum(axis=1) == 1).all() and np.count_nonzero(labels) == len(labels):
            return hot.argmax(axis=1)
    raise DataError(f"labels must be one for each sample, or one-hot rows; these have shape {labels.shape}")


def _name(label: object) -> str:
    """3, 3.0 and " 3" are all "3". A missing label is ""."""
    if label is None or (isinstance(label, float) and np.isnan(label)):
        return ""
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    text = unicodedata.normalize("NFC", text.strip())  # macOS spells accents in folder names its own way
    if re.fullmatch(r"-?[0-9]+[.,]0*|-?[0-9]\.[0-9]+[eE]\+[0-9]+", text):  # the second is np.savetxt's way
        number = float(text.replace(",", "."))
        return str(int(number)) if number.is_integer() else text
    return text
