"""Rows of numbers under optional column names: which column is the label, and which only counts rows.

CSV, Parquet and data frames all come through here, a block of rows at a time.
"""

import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.formats.streams import require_within_limit
from inkgrad.data.labels import unique
from inkgrad.data.pixels import MIN_PIXELS, is_square
from inkgrad.data.source import IMAGE_SUFFIXES, Samples, natural_order
from inkgrad.errors import DataError

LABEL_NAMES = {"label", "labels", "class", "target", "digit"}
ID_NAME = re.compile(r"|(image|img|row|sample)?[ _]?id|unnamed: \d+|__index_level_\d+__")
COUNT_NAME = re.compile(r"index|idx|no\.?|row")  # also the UV index, nitric oxide and a seat's row
ADD_A_HEADER = "add a header row that names the label column 'label'"


class Table:
    """Gathers blocks of rows. The `inner` columns are surely inputs, and are kept as bytes while they fit.

    The few columns set `apart` keep their own type: the label, and those that may turn out to be the label or
    an index once all rows are in.
    """

    def __init__(
        self,
        names: Sequence[str],
        text_columns: Collection[int],
        row_name: Callable[[int], str] | None = None,
    ) -> None:
        self.names = [name.strip().lstrip("#").strip() for name in names]
        self._row_name = row_name or (lambda row: f"row {row} (counting from 0)")
        width = len(names)
        keys = [name.lower() for name in self.names]
        like_index = (c for c, key in enumerate(keys) if ID_NAME.fullmatch(key) or COUNT_NAME.fullmatch(key))
        self._maybe_index = list(like_index) if any(keys) else []
        self._columns = [c for c in range(width) if c not in self._maybe_index]
        # 0, 1, 2... name nothing. Nor do V1 to V785, R's names for a label and an image.
        stems = set(_stems(keys, self._columns).values())
        self._named = not (stems <= {""} or (len(stems) == 1 and is_square(len(self._columns) - 1)))
        if self._named:
            self._maybe_label = _named_label(keys, self._columns, text_columns)
        else:
            self._maybe_label = sorted({*self._columns[:2], *self._columns[-1:]})
        self.apart = self._maybe_label + self._maybe_index
        self.inner = [c for c in self._columns if c not in self._maybe_label]
        if self._named:
            self.inner = _pixel_columns(keys, self.inner, text_columns)
        self._left_out = sorted(set(self._columns).difference(self.inner, self.apart))
        self._text_columns = text_columns
        self._apart_blocks: dict[int, list[NDArray[Any]]] = {column: [] for column in self.apart}
        self._content, self._dtype, self._rows = bytearray(), np.dtype(np.uint8), 0

    def add(self, inner: NDArray[Any], apart: Sequence[NDArray[Any]]) -> None:
        """Append rows: their `inner` columns as one matrix, and the columns `apart` one by one."""
        block = narrowed(inner)
        if block.dtype == np.float32:
            if not (finite := np.isfinite(block)).all():
                row, column = np.argwhere(~finite)[0]
                raise self.bad_cell(self._row_name(self._rows + row), self.inner[column], inner[row, column])
            if self._dtype == np.uint8:
                self._content = bytearray(np.frombuffer(self._content, np.uint8).astype(np.float32).data)
                self._dtype = block.dtype
        self._content += np.ascontiguousarray(block, self._dtype).reshape(-1).data  # grows in place, unlike a list
        require_within_limit(len(self._content))
        self._rows += len(block)
        for column, values in zip(self.apart, apart, strict=True):
            self._apart_blocks[column].append(values)

    def samples(self) -> Samples:
        """All the rows added so far. The table lets go of them."""
        if not self._rows:
            raise DataError("it has no rows of data")
        x = np.frombuffer(self._content, self._dtype).reshape(self._rows, len(self.inner))
        self._content = bytearray()
        apart = {column: _joined(blocks) for column, blocks in self._apart_blocks.items()}
        label = self._maybe_label[0] if self._named and self._maybe_label else None
        inputs = list(self.inner)
        if not self._named:
            x, inputs, label = self._by_position(x, apart)
        keys = [name.lower() for name in self.names]
        are_pixels = len(inputs) >= MIN_PIXELS and len(set(_stems(keys, inputs).values())) == 1
        for column in self._maybe_index:
            if _is_index(keys[column], as_numbers(apart[column])):
                continue
            if are_pixels and is_square(len(inputs)):
                self._left_out.append(column)
            else:
                at = sum(other < column for other in inputs)
                x = np.hstack([x[:, :at], self._as_input(column, apart[column]), x[:, at:]])
                inputs.insert(at, column)
                are_pixels = False
        if unused := [self.column_name(c) for c in self._left_out if c not in self._text_columns]:
            warnings.warn(f"only the pixel columns are used, not {', '.join(unused[:5])}", stacklevel=2)
        names = tuple(keys[column] for column in inputs)
        x = x.reshape(len(x), *_image_shape(names, x.shape[1]))
        samples = Samples(
            x,
            columns=names if self._named and not are_pixels and x.ndim == 2 else (),
            left_out=tuple(map(self.column_name, sorted({*range(len(keys))} - {*inputs, label}))),
            spare=tuple((keys[c], partial(self._as_input, c, apart[c]), c == label) for c in apart if c not in inputs),
        )
        if label is None or _is_blank(apart[label]):
            return samples
        return samples._replace(labels=self._checked_labels(label, apart[label]), label_column=self.column_name(label))

    def require_numbers(self, text_columns: Collection[int]) -> None:
        for column in sorted(set(text_columns).intersection(self.inner)):
            raise DataError(
                f"{self.column_name(column)} does not hold numbers, and is not the label; write plain numbers with no "
                "% or unit, give each category a column of 0 and 1, or head it 'id' if it only names the rows"
            )

    def require_no_pictures(self, rows: Sequence[Sequence[str]]) -> None:
        """Refuse a list of picture files with what is in each. Their names would pass for classes."""
        for column in [*self._maybe_label, *self.inner] if self.inner else range(len(self.names)):
            if rows and all(row[column].lower().endswith(tuple(IMAGE_SUFFIXES)) for row in rows):
                raise DataError(
                    f"{self.column_name(column)} names picture files, so this is no table of samples; to classify "
                    "pictures, sort them into a folder for each class, or to tune the reader on a folder with a "
                    "labels.csv, run: inkgrad train reader --data FOLDER"
                )

    def column_name(self, column: int) -> str:
        return f"column {column + 1}" + (f" ({self.names[column]})" if self.names[column] else "")

    def bad_cell(self, row: str, column: int, value: object) -> DataError:
        text = str(value).strip()
        fault = f"{text[:40]!r} is not a usable number" if text else "the cell is empty"
        return DataError(f"{row}, {self.column_name(column)}: {fault}")

    def _as_input(self, column: int, values: NDArray[Any]) -> NDArray[Any]:
        if (bad := ~np.isfinite(numbers := as_numbers(values))).any():
            raise self.bad_cell(self._row_name(int(bad.argmax())), column, values[bad.argmax()])
        return narrowed(numbers)[:, None]

    def _by_position(
        self, x: NDArray[Any], apart: dict[int, NDArray[Any]]
    ) -> tuple[NDArray[Any], list[int], int | None]:
        """With no names to go by: drop a row count, find the label at one end, and put the rest back."""
        numbers = {column: as_numbers(apart[column]) for column in self._maybe_label}
        columns = list(self._columns)
        if len(columns) > 2 and _counts_rows(numbers[columns[0]], len(columns)):
            del columns[0]
        if len(columns) < 2:
            raise DataError("it has a single column; cells are separated by commas, semicolons, tabs or spaces")

        def values(column: int) -> NDArray[Any]:
            return numbers[column] if column in numbers else x[:, self.inner.index(column)]

        label = _label_end(columns, values)
        back = {c: self._as_input(c, apart[c]) for c in self._maybe_label if c in columns and c != label}
        after = [back.pop(columns[-1])] if columns[-1] in back else []
        return np.hstack([*back.values(), x, *after]), [c for c in columns if c != label], label

    def _checked_labels(self, column: int, labels: NDArray[Any]) -> NDArray[Any]:
        """Refuse a missing label, and a stray word among numbers, which would become a class of its own."""
        # Words throughout a sample settle that the column is text, with no need to parse the rest.
        is_text = labels.dtype.kind == "U" and np.isnan(as_numbers(labels[:: 1 + len(labels) // 1000])).all()
        words = np.ones(len(labels), bool) if is_text else ~np.isfinite(as_numbers(labels))
        stray = labels.dtype.kind != "U" or (words.sum() <= max(1, len(labels) / 20) and words.mean() < 0.3)
        bad = words if stray else labels == ""
        if bad.any():
            raise self.bad_cell(self._row_name(int(bad.argmax())), column, labels[bad.argmax()])
        return labels


def label_beside_images(columns: Sequence[str]) -> str | None:
    """The label's column in a table that keeps each whole image in one cell."""
    found = [column for column in columns if str(column).lower() in {*LABEL_NAMES, "y"}]
    return next((column for column in found if column.lower() == "label"), found[0] if found else None)


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """The values as floats, with NaN for text that is not a number."""
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    distinct, index = unique(values.astype(str, copy=False))
    return np.array([as_number(text) for text in distinct.tolist()], np.float64)[index]


def as_number(text: str) -> float:
    try:
        return float(text) if text.isascii() and "_" not in text else math.nan
    except ValueError:
        return math.nan


def _joined(blocks: list[NDArray[Any]]) -> NDArray[Any]:
    """A column from its blocks, of which some may have been read as numbers and others as text."""
    if any(block.dtype.kind == "f" for block in blocks):
        numbers = np.concatenate([as_numbers(block) for block in blocks])
        if np.isfinite(numbers).all():
            return numbers
    is_text = any(block.dtype.kind == "U" for block in blocks)
    return np.concatenate([block.astype(str, copy=False) if is_text else block for block in blocks])


def _is_blank(labels: NDArray[Any]) -> bool:
    """Whether a label column is still to be filled in."""
    if labels.dtype.kind == "U":
        return all(label.strip() in ("", "?") for label in labels)
    return bool(np.isnan(labels).all())


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """uint8 if that loses nothing, else float32."""
    if values.dtype == np.uint8:
        return values
    with np.errstate(all="ignore"):
        if (values[:1].astype(np.uint8) != values[:1]).any():  # the first row settles most that are not
            return values.astype(np.float32, copy=False)
        small = values.astype(np.uint8)
        return small if (small == values).all() else values.astype(np.float32, copy=False)


def _named_label(keys: list[str], columns: list[int], text_columns: Collection[int]) -> list[int]:
    """The label's column, or none: by its name, as the only text, or as the odd one among pixels."""
    by_name = [column for column in columns if keys[column] in LABEL_NAMES]
    if len(by_name) > 1:
        raise DataError(f"the columns {' and '.join(keys[c] for c in by_name)} both look like the label; keep one")
    stems = _stems(keys, columns)
    counts = Counter(stems.values())
    for candidates in (
        by_name,
        [column for column in columns if column in text_columns and counts[stems[column]] == 1],
        [column for column in columns if keys[column] == "y" and "x" not in keys],
        [column for column in columns if counts[stems[column]] == 1 and len(counts) == 2 < MIN_PIXELS < len(columns)],
    ):
        if len(candidates) == 1:
            return candidates
    if 1 < len(text := [keys[column] for column in columns if column in text_columns]) < len(columns) / 2:
        raise DataError(f"the columns {' and '.join(text[:3])} hold text; keep only the label's, and name it 'label'")
    return []


def _pixel_columns(keys: list[str], columns: list[int], text_columns: Collection[int]) -> list[int]:
    """Many numbered columns go by their numbers, whatever their order, and leave out remarks beside them."""
    stems = _stems(keys, columns)
    for stem, count in Counter(stems.values()).most_common(1):
        others = {column for column in columns if stems[column] != stem}
        if count >= MIN_PIXELS and (stem.startswith("pix") or others.issubset(text_columns)):
            return sorted(set(columns) - others, key=lambda column: natural_order(keys[column]))
    return columns


def _stems(keys: Sequence[str], columns: Sequence[int]) -> dict[int, str]:
    return {column: re.sub(r"\d+", "", keys[column]) for column in columns}


def _is_index(name: str, values: NDArray[Any]) -> bool:
    """Whether a column that is named like an index only tells the rows apart."""
    if np.isnan(values).mean() > 0.5:  # text, or empty
        return True
    if not np.isfinite(values).all() or (values != np.rint(values)).any():
        return False
    rows, steps = len(values), np.diff(values)
    if rows > 10 and np.mean(steps == 1) > 0.9:  # counts that start again where tables were joined
        return True
    distinct = len(np.unique(values)) == rows
    if ID_NAME.fullmatch(name) or not distinct:
        return distinct
    # A count with rows taken out or shuffled. Many measurements in so narrow a range would have repeats.
    span = np.ptp(values) + 1
    return bool(span == rows or (span <= 10 * rows and name in ("index", "idx") and (rows >= 50 or steps.min() > 0)))


def _counts_rows(values: NDArray[Any], width: int) -> bool:
    """Whether a first column with no name is empty or an index, as against labels or years that rise."""
    if is_square(width - 2):  # a column too many for a label and a square image
        return _is_index("", values)
    return len(values) > 10 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _label_end(columns: list[int], values: Callable[[int], NDArray[Any]]) -> int | None:
    """Whether the first or the last of `columns` holds labels."""
    ends = [columns[0], columns[-1]]
    if text := [end for end in ends if np.isnan(values(end)).mean() > 0.3]:
        return text[-1]
    if is_square(len(columns)):
        return None
    ends = [end for end in ends if not (values(end) > np.floor(values(end))).any()]
    if len(columns) > MIN_PIXELS and len(ends) == 2:
        # A corner pixel mostly equals the one beside it. Failing that, labels count up from 0 or 1.
        beside = {columns[0]: columns[1], columns[-1]: columns[-2]}
        ends = [end for end in ends if (values(end) != values(beside[end])).mean() > 1 / 3] or ends
        ends = [end for end in ends if _counts_up(values(end))] or ends
    if len(ends) == 2:
        raise DataError(f"the label could be the first column or the last; {ADD_A_HEADER}")
    return ends[0] if ends else None


def _counts_up(values: NDArray[Any]) -> bool:
    distinct = np.unique(values)
    return len(distinct) > 1 and distinct[0] in (0, 1) and bool((np.diff(distinct) == 1).all())


def _image_shape(names: Sequence[str], size: int) -> tuple[int, ...]:
    """Names that run `1x1` to `28x20` give the height and width."""
    last = re.fullmatch(r"(\d+)x(\d+)", names[-1]) if names else None
    return (int(last[1]), int(last[2])) if last and int(last[1]) * int(last[2]) == size else (size,)
