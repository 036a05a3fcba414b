"""IDX, MNIST's own format: two zero bytes, a type, a rank, a size per axis, then the data, all big-endian."""

import re
import struct
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inkgrad.data.formats.streams import read_array, reading, unpacked
from inkgrad.data.source import Samples, Source, split_in
from inkgrad.errors import DataError

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_RANK = 4
NAME = re.compile(r"(?P<prefix>.*?)[-_.]?(?P<role>images|labels)[-_.]idx\d[-_.][a-z]+(\.gz)?", re.IGNORECASE)


def read_idx(path: Path) -> NDArray[Any]:
    """The array in one IDX file, gzipped or not."""
    with reading(path), unpacked(path) as (stream, room):
        magic = stream.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in TYPES or not 1 <= magic[3] <= MAX_RANK:
            raise DataError(f"not an IDX file: it starts with {magic!r}")
        sizes = stream.read(4 * magic[3])
        if len(sizes) < 4 * magic[3]:
            raise DataError("it is cut short inside its header")
        return read_array(stream, struct.unpack(f">{magic[3]}I", sizes), np.dtype(TYPES[magic[2]]), room)


def open_idx(files: Iterable[Path]) -> Source:
    """Pair up files named like `train-images-idx3-ubyte` and `train-labels-idx1-ubyte`."""
    pairs: dict[str, dict[str, Path]] = {}
    # Where a file lies beside its own .gz, as torchvision leaves them, the unpacked one comes last and wins.
    for path in sorted(files, reverse=True):
        if name := NAME.fullmatch(path.name):
            pair, role = pairs.setdefault(name["prefix"].lower(), {}), name["role"].lower()
            if role in pair and pair[role].parent != path.parent:
                raise DataError(f"both {path.parent} and {pair[role].parent} hold IDX files; give the path of one")
            pair[role] = path
    source = Source("IDX", {})
    for prefix, pair in pairs.items():
        split = split_in(prefix) or "train"
        if "images" not in pair:
            raise DataError(f"{pair['labels']} has no images file beside it")
        if split in source.splits:
            raise DataError(
                f"{pair['images'].parent} holds several data sets ({', '.join(sorted(pairs))}); "
                "put the one you want in a folder of its own"
            )
        source.splits[split] = partial(_read_pair, pair["images"], pair.get("labels"))
    return source


def open_idx_file(path: Path) -> Source:
    """One file, with its labels or images if they lie beside it."""
    if not (name := NAME.fullmatch(path.name)):
        return Source("IDX", {"train": partial(_read_pair, path, None)})
    beside = {file: match for file in path.parent.iterdir() if (match := NAME.fullmatch(file.name))}
    partners = [f for f, match in beside.items() if match["prefix"] == name["prefix"] and match["role"] != name["role"]]
    (read,) = open_idx([path, *partners]).splits.values()
    return Source("IDX", {"train": read})


def _read_pair(images_path: Path, labels_path: Path | None) -> Samples:
    images = read_idx(images_path)
    if images_path.name.lower().startswith("emnist") and images.ndim == 3:
        images = np.ascontiguousarray(images.transpose(0, 2, 1))  # EMNIST is stored column by column
    return Samples(images, None if labels_path is None else read_idx(labels_path))
