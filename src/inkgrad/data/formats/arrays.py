"""Arrays that say by their names what they are, as in Keras's `mnist.npz`: `x_train`, `y_test`."""

import re
import tokenize
import zipfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from inkgrad.data.formats.streams import MOST_DEFLATE_EXPANDS, read_array, reading, unpacked
from inkgrad.data.source import Samples, Source, split_in
from inkgrad.errors import DataError

# Where several are present, the earliest wins. `arr_0` and `arr_1` are what np.savez(file, x, y) writes.
INPUT_NAMES = ("images", "image", "imgs", "img", "x", "inputs", "features", "pixels", "pixel_values", "data", "arr_0")
LABEL_NAMES = ("labels", "label", "y", "targets", "target", "arr_1")

Reader = Callable[[], NDArray[Any]]


def open_named_arrays(format: str, arrays: Mapping[str, Reader]) -> Source:
    """Pair inputs with labels, split by split. An array that is alone is the inputs, whatever its name."""
    by_split: dict[str, dict[str, Reader]] = {}
    for name, read in arrays.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^[xyXY])(?=train|test|val)", "_", name).lower().split("_")
        role = "_".join(word for word in words if not split_in(word))
        by_split.setdefault(split_in("_".join(words)) or "train", {})[role if len(arrays) > 1 else "x"] = read
    source = Source(format, {})
    for split, found in by_split.items():
        inputs = next((found[name] for name in INPUT_NAMES if name in found), None)
        labels = next((found[name] for name in LABEL_NAMES if name in found), None)
        if inputs is not None:
            source.splits[split] = partial(_read_pair, inputs, labels)
    if not source.splits or "arr_2" in arrays:
        raise DataError(
            f"cannot tell inputs from labels among the arrays {', '.join(arrays) or '(none)'}; "
            "name them x_train, y_train, x_test and y_test"
        )
    return source


def open_npz(path: Path) -> Source:
    names = _members(path)
    with reading(path):
        if not names:
            raise DataError("this zip archive holds no NumPy arrays; unzip it and load what is inside")
        return open_named_arrays("NumPy archive", {name[:-4]: partial(_member, path, name) for name in names})


def open_array_files(paths: Sequence[Path]) -> Source:
    """An array to a file, which names it: `x_train.npy`, `kmnist-train-imgs.npz`. Other files give no splits."""
    arrays: dict[str, Reader] = {}
    for path in paths:
        words = re.split(r"[-_. ]", path.stem.lower())
        name = "_".join(word for word in words if split_in(word) or word in INPUT_NAMES + LABEL_NAMES)
        if name in arrays or (path.suffix == ".npz" and _members(path) != ["arr_0.npy"]):
            return Source("", {})
        arrays[name] = partial(_member, path, "arr_0.npy") if path.suffix == ".npz" else partial(_npy, path)
    return open_named_arrays("NumPy arrays", arrays)


def read_npy(path: Path) -> Samples:
    return Samples(_npy(path))


def _npy(path: Path) -> NDArray[Any]:
    with reading(path), unpacked(path) as (stream, room):
        return _array(stream, room)


def _members(path: Path) -> list[str]:
    with reading(path), _archive(path) as archive:
        return [name for name in archive.namelist() if name.endswith(".npy")]


def _read_pair(inputs: Reader, labels: Reader | None) -> Samples:
    return Samples(inputs(), None if labels is None else labels())


def _archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (NotImplementedError, UnicodeDecodeError) as error:
        raise zipfile.BadZipFile(error) from error


def _member(path: Path, name: str) -> NDArray[Any]:
    with reading(f"{path}, {name[:-4]}"), _archive(path) as archive:
        member = archive.getinfo(name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.header_offset < 0:
            raise DataError("it is not packed as NumPy packs its archives")
        expands = 1 if member.compress_type == zipfile.ZIP_STORED else MOST_DEFLATE_EXPANDS
        try:
            stream = archive.open(member)
        except (RuntimeError, UnicodeDecodeError) as error:  # such as a password
            raise zipfile.BadZipFile(error) from error
        with stream:
            return _array(stream, min(member.file_size, path.stat().st_size * expands))


def _array(stream: IO[bytes], room: int) -> NDArray[Any]:
    """Unlike np.load, this holds the header against the file's size before it takes any memory."""
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream)[0] == 1 else npy.read_array_header_2_0
        shape, column_major, dtype = read_header(stream)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
        raise DataError("its header is not a NumPy array's") from error
    if dtype.kind not in "biufSU":
        raise DataError(f"it holds {dtype} values; save numbers as floats or integers, and text as str")
    return read_array(stream, shape[::-1], dtype, room).T if column_major else read_array(stream, shape, dtype, room)
