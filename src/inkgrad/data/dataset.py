"""Samples in memory: a `Dataset` of inputs and targets, and the `Data` that holds a run's splits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inkgrad.errors import DataError

_FEW_INPUTS = 4  # where a tuple could be either, a longer one is samples


class Dataset:
    """Inputs `x` and targets `y`, one row for each sample. Unpacks as `x, y = dataset`.

    Images are (n, height, width) or (n, height, width, channels). uint8 pixels stay as they are. Other integers,
    in inputs or targets, become int64, and the rest float32. For a network with several inputs, `x` is a tuple.
    """

    def __init__(self, x: Any, y: ArrayLike) -> None:
        _require_one_target(x, y)
        targets = _numbers(y, "targets")
        self.y: NDArray[Any] = np.ascontiguousarray(targets, np.float32 if targets.dtype.kind == "f" else np.int64)
        columns = as_columns(x if _are_several(x, len(self.y)) or not isinstance(x, tuple) else list(x))
        self.x: Any = columns if columns[1:] else columns[0]
        if columns[0].ndim < 2 and not columns[1:]:
            raise DataError(f"inputs need a row for each sample, as (n, features); got shape {columns[0].shape}")
        for column in columns:
            if len(column) != len(self.y):
                raise DataError(f"there are {len(column)} inputs but {len(self.y)} targets")
            if column.size == 0:
                raise DataError(f"the data set is empty: its inputs have shape {column.shape}")
            require_finite(column, "input")
        require_finite(self.y, "target")

    def __len__(self) -> int:
        return len(self.x[0] if isinstance(self.x, tuple) else self.x)

    def __iter__(self) -> Any:
        return iter((self.x, self.y))

    def __getitem__(self, rows: slice | NDArray[Any] | list[int]) -> Dataset:
        """The samples that a slice, a mask or a list of row numbers picks."""
        if isinstance(rows, int | np.integer):
            raise DataError(f"for one sample, use dataset.x[{rows}] and dataset.y[{rows}]")
        return Dataset(rows_of(self.x, rows), self.y[rows])

    def __repr__(self) -> str:
        kinds = " and ".join(f"{x.shape[1:]} {x.dtype}" for x in as_columns(self.x))
        return f"Dataset({len(self):,} samples of {kinds})"


@dataclass
class Data:
    """The splits of a run. `classes[i]` is the name of label i; `name` says where the data came from."""

    train: Dataset
    valid: Dataset | None = None
    test: Dataset | None = None
    classes: tuple[str, ...] | None = None
    name: str = "arrays"
    columns: tuple[str, ...] = ()  # a table's input columns, in order

    def __post_init__(self) -> None:
        self.train = as_dataset(self.train)
        self.valid = None if self.valid is None else as_dataset(self.valid)
        self.test = None if self.test is None else as_dataset(self.test)
        if self.classes is not None:
            self.classes = tuple(str(name) for name in self.classes)

    def with_targets_as_given(self, shape: tuple[int, ...] = ()) -> Data:
        """For regression: each target in `shape` and, if the classes are named by numbers, that number again."""
        try:
            values = np.array([float(name) for name in self.classes or ()], np.float32)
        except ValueError:
            return self
        parts = {name: part for name in ("train", "valid", "test") if (part := getattr(self, name)) is not None}
        if self.classes is None and all(part.y.ndim == 1 for part in parts.values()):
            shaped: dict[str, Any] = {name: Dataset(part.x, part.y.reshape(-1, *shape)) for name, part in parts.items()}
            return replace(self, **shaped)
        if not all(
            part.y.dtype.kind == "i" and part.y.ndim == 1 and 0 <= part.y.min() <= part.y.max() < len(values)
            for part in parts.values()
        ):
            return self
        given: dict[str, Any] = {
            name: Dataset(part.x, values[part.y].reshape(-1, *shape)) for name, part in parts.items()
        }
        return replace(self, classes=None, **given)


def as_dataset(samples: Any) -> Dataset:
    """Accept a Dataset or an (x, y) pair."""
    if isinstance(samples, Dataset):
        return samples
    if isinstance(samples, tuple | list) and len(samples) == 2:
        return Dataset(*samples)
    raise DataError(f"expected a Dataset or an (x, y) pair, not {type(samples).__name__}")


def as_columns(x: Any) -> tuple[NDArray[Any], ...]:
    """One input or a tuple of several, each contiguous and of a type that a network takes."""
    columns = []
    for given in x if isinstance(x, tuple) else [x]:
        inputs = _numbers(given, "inputs")
        stays = inputs.dtype == np.uint8 or (inputs.dtype == bool and isinstance(x, tuple))  # pixels, or a mask
        with np.errstate(over="ignore"):  # too large for float32: reported later as not finite
            columns.append(
                np.ascontiguousarray(
                    inputs, inputs.dtype if stays else np.int64 if inputs.dtype.kind in "iu" else np.float32
                )
            )
    return tuple(columns)


def rows_of(x: Any, rows: Any) -> Any:
    return tuple(column[rows] for column in x) if isinstance(x, tuple) else x[rows]


def _require_one_target(x: Any, y: Any) -> None:
    parts = list(y.values()) if isinstance(y, dict) else y if isinstance(y, tuple | list) else ()
    samples = getattr(x[0] if isinstance(x, tuple) and x else x, "shape", ())[:1]
    if parts and samples != (len(parts),) and all(getattr(part, "shape", ())[:1] == samples != () for part in parts):
        raise DataError(
            f"the targets must be one array, not {len(parts)}; join them with np.column_stack, and take them apart "
            "in your loss, as targets[:, 0] and targets[:, 1]"
        )


def _are_several(x: Any, samples: int) -> bool:
    """Whether a tuple holds a network's inputs, and not the samples of one input."""
    if not isinstance(x, tuple) or not x or not all(getattr(each, "shape", ()) for each in x):
        return False
    could_be_samples = len(x) == samples and len({each.shape for each in x}) == 1
    return not could_be_samples or (x[0].ndim > 1 and len(x[0]) == samples <= _FEW_INPUTS)


def require_finite(values: NDArray[Any], what: str) -> None:
    """Name the first sample that holds NaN or infinity."""
    if values.dtype.kind == "f" and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        sample = np.argmin(np.isfinite(values).reshape(len(values), -1).all(axis=1))
        raise DataError(f"{what} {sample} holds NaN or infinity")


def split(samples: Any, valid: float = 0.2, *, seed: int = 0, shuffle: bool = True) -> tuple[Dataset, Dataset]:
    """Return (train, valid). `valid` is a share below 1 or a count; every sample lands in exactly one part.

    With `shuffle=False` the last rows are held out, or the last of each class if the rows are sorted by class.
    """
    dataset = as_dataset(samples)
    kept, held_out = split_rows(dataset.y, valid, seed, shuffle)
    return dataset[kept], dataset[held_out]


def split_rows(y: NDArray[Any], valid: float, seed: int, shuffle: bool) -> tuple[NDArray[Any], NDArray[Any]]:
    count = max(1, round(valid * len(y))) if 0 < valid < 1 else int(valid)
    if not 0 < count < len(y):
        raise DataError(f"cannot hold out {valid} of {len(y)} samples: one part would be empty")
    if not shuffle and (places := _places_in_class(y)) is not None:
        order = np.argsort(places, kind="stable")
        return np.sort(order[:-count]), np.sort(order[-count:])
    order = np.random.default_rng(seed).permutation(len(y)) if shuffle else np.arange(len(y))
    return order[:-count], order[-count:]


def _places_in_class(y: NDArray[Any]) -> NDArray[Any] | None:
    """How far through its class each row is, from 0 to 1; None unless the rows are grouped by class."""
    if y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        y = y.argmax(1)
    if y.size != len(y) or (y % 1).any():
        return None
    _, codes, sizes = np.unique(y.ravel(), return_inverse=True, return_counts=True)
    runs = 1 + np.count_nonzero(np.diff(codes))
    if runs > 2 * len(sizes) or 2 * runs > len(y):  # twice, for a sorted file with another joined on
        return None
    places = np.empty(len(y))
    places[np.argsort(codes, kind="stable")] = np.arange(len(y)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return places / sizes[codes]


def _numbers(values: ArrayLike, what: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"the {what} differ in shape from one sample to the next") from error
    if array.dtype.kind not in "biuf":
        raise DataError(f"the {what} must be numbers, not {array.dtype}; datasets.load takes text labels")
    return array
