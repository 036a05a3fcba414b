"""Data that is in Python already: arrays, data frames, Hugging Face's and torchvision's data sets.

Those libraries are recognised by what their objects offer, and never imported.
"""

import re
from collections.abc import Iterator, Mapping, Sized
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.dataset import Data, Dataset
from inkgrad.data.formats.arrays import INPUT_NAMES, LABEL_NAMES, open_named_arrays
from inkgrad.data.formats.arrow import open_hugging_face
from inkgrad.data.formats.images import decode_all
from inkgrad.data.source import SPLIT_WORDS, Samples, Source
from inkgrad.data.tables.columns import Table, label_beside_images
from inkgrad.errors import DataError


def open_object(source: Any) -> Source:
    if isinstance(source, Data):
        splits = {
            split: Samples(found.x, found.y, columns=source.columns)
            for split in SPLIT_WORDS
            if (found := getattr(source, split))
        }
        return Source.of("arrays", splits, dict(enumerate(source.classes or ())))
    if isinstance(source, Dataset):
        return Source.of("arrays", {"train": Samples(*source)})
    if isinstance(source, Mapping):
        return _open_mapping(source)
    if hasattr(source, "with_format") and hasattr(source, "format") and source.format["type"] != "custom":
        return open_hugging_face(source)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return Source.of("data frame", {"train": _read_frame(source)})
    if hasattr(source, "__array__"):
        return Source.of("arrays", {"train": Samples(_array(source))})
    if _is_pair(source):
        return Source.of("arrays", {"train": Samples(_array(source[0]), _array(source[1]))})
    if isinstance(source, tuple | list) and len(source) in (2, 3) and all(map(_is_pair, source)):
        names = ("train", "test") if len(source) == 2 else ("train", "valid", "test")
        return _open_mapping(dict(zip(names, source, strict=True)))
    if isinstance(source, tuple | list) and len(source) == 4 and all(getattr(a, "ndim", 0) for a in source):
        # (x_train, y_train, x_test, y_test), or with the inputs first, as train_test_split returns them.
        x_train, second, third, y_test = source
        y_train, x_test = (third, second) if second.shape[1:] == x_train.shape[1:] else (second, third)
        return open_object({"train": (x_train, y_train), "test": (x_test, y_test)})
    if isinstance(source, Sized) and hasattr(source, "__getitem__") and not isinstance(source, str | bytes):
        # torchvision calls MNIST's classes "0 - zero", where every other form of it says "0".
        classes = (re.sub(r"^(\d+) - [a-z]+$", r"\1", str(name)) for name in getattr(source, "classes", ()))
        return Source.of("sequence of samples", {"train": _read_sequence(source)}, dict(enumerate(classes)))
    raise DataError(
        f"cannot load a {type(source).__name__}; pass a name, a path, (x, y), a data frame, or a list of (image, label)"
    )


def _open_mapping(source: Mapping[Any, Any]) -> Source:
    """{"train": ..., "test": ...} holds a data set under each key. Any other mapping holds named arrays."""
    keys = {key.decode("latin1") if isinstance(key, bytes) else str(key): key for key in source}
    opened = Source("", {})
    for split, spellings in SPLIT_WORDS.items():
        for name in (name for name in keys if name.lower() in spellings):
            part = open_object(source[keys[name]])
            if set(part.splits) != {"train"} or split in opened.splits:
                raise DataError(f"there is more than one {split} split")
            if opened.splits and part.label_names and part.label_names != opened.label_names:
                raise DataError(f"the {split} split names its classes differently from the others")
            opened.format, opened.label_names = part.format, opened.label_names or part.label_names
            opened.splits[split] = part.splits["train"]
    if opened.splits:
        return opened
    return open_named_arrays("arrays", {name: partial(_array, source[key]) for name, key in keys.items()})


def _is_pair(source: Any) -> bool:
    """Whether `source` is (inputs, labels), as against one (image, label) or a list of two of those."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    if any(isinstance(part, str | Mapping) or getattr(part, "ndim", 1) == 0 for part in source):
        return False
    if not all(isinstance(part, Sized) for part in source):
        return False
    labels = source[1]
    return not isinstance(labels, tuple | list) or len({np.ndim(label) for label in labels[:2]}) < 2


def _array(values: Any) -> NDArray[Any]:
    if isinstance(values, tuple | list) and values and not np.isscalar(values[0]) and values[0] is not None:
        return decode_all(values, len(values))
    array = np.asarray(values)
    if array.dtype.kind == "O" and array.ndim > 1:  # a frame whose columns differ in type
        try:
            return array.astype(np.float32)
        except (TypeError, ValueError) as error:
            raise DataError(f"the inputs must all be numbers: {error}") from error
    return array


def _read_frame(frame: Any) -> Samples:
    for name in frame.columns:
        if str(name).lower() in INPUT_NAMES and len(frame) and not np.isscalar(frame[name].iloc[0]):
            label = label_beside_images(list(frame.columns))
            return Samples(decode_all(frame[name], len(frame)), _array(frame[label]) if label else None)
    text = [column for column, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]
    table = Table([str(name) for name in frame.columns], text)
    table.require_numbers(text)
    apart = [frame.iloc[:, column] for column in table.apart]
    table.add(
        frame.iloc[:, table.inner].to_numpy(np.float32, na_value=np.nan),
        [np.where(column.isna(), "", column.astype(str).to_numpy(str)) for column in apart],
    )
    return table.samples()


def _read_sequence(sequence: Any) -> Samples:
    labels = []

    def images() -> Iterator[Any]:
        for position in range(len(sequence)):
            sample = sequence[position]
            if isinstance(sample, Mapping):
                found = ([sample[name] for name in names if name in sample] for names in (INPUT_NAMES, LABEL_NAMES))
                sample = tuple(values[0] for values in found if values)
            if not isinstance(sample, tuple | list) or len(sample) != 2:
                raise DataError(f"sample {position} (counting from 0) is not an (image, label) pair")
            labels.append(np.asarray(sample[1]).tolist())
            yield sample[0]

    x = decode_all(images(), len(sequence))
    return Samples(x, _array(labels))
