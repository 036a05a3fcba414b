"""Bytes from a file that may be packed, and arrays from bytes whose header may lie."""

import gzip
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from inkgrad.errors import DataError

MAX_BYTES = 8 * 2**30  # of one array, unpacked
MOST_DEFLATE_EXPANDS = 1032
CHUNK_BYTES = 2**18


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Put `name` before any DataError raised inside, and make one of a broken archive."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: {error}") from error
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise DataError(f"{name} is damaged or cut short: {error}") from error


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[IO[bytes], int]]:
    """Yield the file's content, gunzipped if need be, and the most bytes that it can hold.

    The first bytes decide, not the name: browsers unpack a download and keep its `.gz`.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            yield file, size
        else:
            with gzip.open(file) as content:
                yield cast(IO[bytes], content), size * MOST_DEFLATE_EXPANDS


def require_within_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"its {size:,} bytes of data are over the limit of {MAX_BYTES // 2**30} GiB")


def read_array(stream: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any], room: int) -> NDArray[Any]:
    """Read the rest of `stream`, which holds at most `room` bytes, as the array that its header promised."""
    size = math.prod(shape) * dtype.itemsize
    if size <= 0 or min(shape, default=1) < 0:
        raise DataError(f"it holds no data: its header gives the shape {shape}")
    require_within_limit(size)
    cut_short = DataError(f"it is cut short: its header promises shape {shape}, which is {size:,} bytes")
    if size > room:
        raise cut_short
    content = np.empty(size, np.uint8)
    for start in range(0, size, CHUNK_BYTES):  # in one go, an archive would make a second copy
        chunk = content[start : start + CHUNK_BYTES]
        if cast(Any, stream).readinto(chunk) < len(chunk):
            raise cut_short
    if stream.read(1):  # reaching the end is also what makes an archive verify its checksum
        raise DataError(f"it holds more than the shape {shape} that its header gives")
    return content.view(dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
