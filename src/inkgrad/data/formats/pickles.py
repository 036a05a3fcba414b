"""Pickles such as `mnist.pkl.gz`, read without running anything that they name.

A pickle is a program that calls whatever it imports. Here it can import only stand-ins for the few
functions that rebuild NumPy arrays, and those admit numbers and text alone. NumPy's own would not do:
given an object dtype, they take the file's bytes for pointers.
"""

import pickle
import re
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.formats.objects import open_object
from inkgrad.data.formats.streams import reading, require_within_limit, unpacked
from inkgrad.data.pixels import as_images
from inkgrad.data.source import Source, joined
from inkgrad.errors import DataError


def open_pickle(path: Path) -> Source:
    with reading(path), unpacked(path) as (stream, room):
        try:
            content = _Unpickler(_Bounded(stream, room), encoding="latin1").load()  # as Python 2 wrote bytes
        except DataError:
            raise
        except Exception as error:  # a damaged pickle can raise anything
            raise DataError(f"it is damaged or cut short ({type(error).__name__})") from error
        source = open_object(content)
        found = {split: read() for split, read in source.splits.items()}
        if not isinstance(content, dict) and "valid" in found:
            # The second of mnist.pkl.gz's three pairs is just the end of MNIST's training set.
            inputs = as_images([samples.x for samples in found.values()])  # first, so as to join bytes
            found = {split: found[split]._replace(x=x) for split, x in zip(found, inputs, strict=True)}
            found["train"] = joined([found["train"], found.pop("valid")])
    return Source.of("pickle", found)


class _DType:
    def __init__(self, code: str, *_flags: object) -> None:
        if not re.fullmatch(r"[biufSU][0-9]+", code):
            raise DataError(f"it holds an array of type {code!r}; only numbers and text are admitted")
        self.real = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.real = self.real.newbyteorder(state[1])


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        if self.size:  # filling it again would free memory that another array may share
            raise DataError("it fills one array twice")
        *_version, shape, dtype, column_major, content = state
        super().__setstate__((1, shape, _real(dtype), column_major, content))


def _real(dtype: _DType) -> np.dtype[Any]:
    if type(dtype) is not _DType:
        raise DataError("it holds an array whose type is not a NumPy dtype")
    return dtype.real


def _latin1(text: str, *_encoding: object) -> bytes:
    return text.encode("latin1")


def _scalar(dtype: _DType, content: bytes | str) -> Any:
    return np.frombuffer(_latin1(content) if isinstance(content, str) else content, _real(dtype)).item()


def _from_buffer(content: bytes, dtype: _DType, shape: tuple[int, ...], order: Any) -> NDArray[Any]:
    array = np.frombuffer(content, _real(dtype)).reshape(shape, order=order)
    return np.require(array, requirements="W").view(_Array)


class _Unpickler(pickle._Unpickler):  # the one in Python: the one in C sizes a table by a number in the file
    def find_class(self, module: str, name: str) -> Any:
        # Fresh functions each time, because a pickle can also set attributes on what it imports.
        match re.sub(r"^numpy\._?core\.", "numpy.", f"{module}.{name}"):
            case "numpy.ndarray":
                return None  # only ever passed to _reconstruct
            case "numpy.multiarray._reconstruct":
                return lambda *_: _Array(0)
            case "numpy.dtype":
                return lambda *arguments: _DType(*arguments)
            case "numpy.multiarray.scalar":
                return lambda *arguments: _scalar(*arguments)
            case "numpy.numeric._frombuffer":
                return lambda *arguments: _from_buffer(*arguments)
            case "_codecs.encode":
                return lambda *arguments: _latin1(*arguments)
        raise DataError(f"it asks to run {module}.{name}, and a pickle may hold only NumPy arrays here")


class _Bounded:
    """A stream that refuses to be asked for more than it can hold."""

    def __init__(self, stream: IO[bytes], room: int) -> None:
        self._stream, self._room, self._asked = stream, room, 0

    def read(self, size: int, /) -> bytes:
        self._asked += size
        require_within_limit(self._asked)
        if self._asked > self._room:
            raise EOFError
        return self._stream.read(size)

    def readline(self) -> bytes:
        return self._stream.readline(min(self._room, 2**30))
