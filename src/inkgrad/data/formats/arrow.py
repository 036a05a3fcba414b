"""Parquet files and Hugging Face data sets, both Arrow tables: a column of images, or one per pixel."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.formats.images import decode_all
from inkgrad.data.formats.streams import reading
from inkgrad.data.source import Samples, Source, joined
from inkgrad.data.tables.columns import Table, label_beside_images
from inkgrad.errors import DataError

BATCH_ROWS = 4096


def open_parquet(files: dict[str, list[Path]]) -> Source:
    """`files` holds the shards of each split, in order."""
    with _parquet(next(iter(files.values()))[0]) as file:
        described = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        label, names = _class_label(described.get("info", {}).get("features", {}))
    splits: dict[str, Any] = {split: partial(_read_shards, paths, label) for split, paths in files.items()}
    return Source("Parquet", splits, names)


def open_hugging_face(dataset: Any) -> Source:
    if shown := dataset.format.get("columns"):
        dataset = dataset.select_columns(shown)
    label, names = _class_label(dataset.features.to_dict())
    batches = dataset.with_format("arrow").iter(BATCH_ROWS)  # follows any select() or shuffle()
    samples = _read_batches(dataset.data.schema, batches, len(dataset), label)
    return Source.of("Hugging Face data set", {"train": samples}, names)


def _class_label(features: dict[str, Any]) -> tuple[str | None, dict[int, str] | None]:
    """The label's column and its classes' names, if it is a ClassLabel. The only ClassLabel may have any name."""
    named = {column: kind["names"] for column, kind in features.items() if isinstance(kind, dict) and kind.get("names")}
    label = label_beside_images(list(features)) or (next(iter(named)) if len(named) == 1 else None)
    return (label, dict(enumerate(map(str, named[label])))) if label in named else (None, None)


@contextmanager
def _parquet(path: Path) -> Iterator[Any]:
    import pyarrow as arrow
    from pyarrow import parquet

    with reading(path):
        try:
            with parquet.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
                yield file
        except (arrow.ArrowException, OSError, json.JSONDecodeError, UnicodeDecodeError) as error:
            raise DataError(f"it cannot be read as Parquet: {' '.join(str(error).split())}") from error


def _read_shards(paths: list[Path], class_label: str | None) -> Samples:
    shards = []
    for path in paths:
        with _parquet(path) as file:
            batches = file.iter_batches(BATCH_ROWS)
            shards.append(_read_batches(file.schema_arrow, batches, file.metadata.num_rows, class_label))
    with reading(paths[0].parent):
        return joined(shards)


def _read_batches(schema: Any, batches: Iterable[Any], count: int, class_label: str | None) -> Samples:
    nested = [field.name for field in schema if _is_picture(field.type) or _is_list(field.type)]
    label = class_label or label_beside_images(schema.names)
    inputs = [column for column in nested if column != label]
    if len(inputs) > 1:
        raise DataError(f"the columns {' and '.join(inputs)} each hold images or arrays; keep one")
    samples = _read_images(inputs[0], label, batches, count) if inputs else _read_table(schema, class_label, batches)
    if class_label and samples.labels is not None and samples.labels.dtype.kind == "i":
        hidden = samples.labels < 0  # how Hugging Face withholds a test set's answers
        if hidden.all():
            return samples._replace(labels=None, label_column="")
        if hidden.any():
            raise DataError(f"sample {hidden.argmax()} (counting from 0) has no label")
    return samples


def _read_images(column: str, label: str | None, batches: Iterable[Any], count: int) -> Samples:
    labels = []

    def images() -> Iterator[Any]:
        for batch in batches:
            if label:
                labels.append(_values(batch[label]))
            if _is_picture(batch[column].type):
                yield from batch[column].to_pylist()
            else:
                yield from _values(batch[column])

    x = decode_all(images(), count)
    return Samples(x, np.concatenate(labels), label_column=f"column {label!r}") if label else Samples(x)


def _read_table(schema: Any, class_label: str | None, batches: Iterable[Any]) -> Samples:
    from pyarrow import types

    numeric = (types.is_integer, types.is_floating, types.is_boolean)
    text = [c for c, field in enumerate(schema) if not any(test(field.type) for test in numeric)]
    table = Table(["label" if name == class_label else name for name in schema.names], text)
    table.require_numbers(text)
    for batch in batches:
        columns = [_values(column) for column in batch.columns]
        inner = np.array([columns[column] for column in table.inner]).reshape(-1, batch.num_rows).T
        table.add(inner, [columns[column] for column in table.apart])
    return table.samples()


def _values(column: Any) -> NDArray[Any]:
    """A column as an array, with an axis for each level of lists."""
    column = column.combine_chunks() if hasattr(column, "combine_chunks") else column
    column, shape = getattr(column, "storage", column), [len(column)]
    while _is_list(column.type):
        lengths = column.value_lengths().to_numpy(zero_copy_only=False)
        if (lengths != lengths[0]).any():
            raise DataError("the samples differ in shape, or one is missing")
        column = column.flatten()
        shape.append(int(lengths[0]))
    values = column.to_numpy(zero_copy_only=False).reshape(shape)
    return np.where(values == None, "", values).astype(str) if values.dtype.kind == "O" else values  # noqa: E711


def _is_picture(kind: Any) -> bool:
    """Encoded bytes, bare or in Hugging Face's struct of `bytes` and `path`."""
    return str(kind).startswith(("binary", "large_binary", "struct<bytes", "struct<path"))


def _is_list(kind: Any) -> bool:
    return str(getattr(kind, "storage_type", kind)).startswith(("list", "large_list", "fixed_size_list"))
