import gzip
import struct
from importlib.resources import files

import numpy as np
import pytest

IDX_TYPES = {"u1": 0x08, "i1": 0x09, "i2": 0x0B, "i4": 0x0C, "f4": 0x0D, "f8": 0x0E}


@pytest.fixture(scope="session")
def digits():
    """MNIST's first 60 test digits and their labels, read without the code under test."""

    def first(name, header, size):
        with gzip.open(files("inkgrad.data") / "mnist" / name) as file:
            return np.frombuffer(file.read(header + 60 * size), np.uint8, offset=header)

    images = first("t10k-images-idx3-ubyte.gz", 16, 784).reshape(60, 28, 28)
    return images, first("t10k-labels-idx1-ubyte.gz", 8, 1).astype(np.int64)


@pytest.fixture(scope="session")
def idx_bytes():
    def encode(array):
        header = bytes([0, 0, IDX_TYPES[array.dtype.str[1:]], array.ndim])
        header += struct.pack(f">{array.ndim}I", *array.shape)
        return header + array.astype(array.dtype.newbyteorder(">")).tobytes()

    return encode


@pytest.fixture(scope="session")
def assert_holds():
    """Check that a split has exactly these pixels and these label names."""

    def check(data, x, labels, split="train"):
        found = getattr(data, split)
        np.testing.assert_array_equal(found.x, x, strict=True)
        assert found.y.dtype == np.int64
        assert [data.classes[label] for label in found.y] == [str(label) for label in labels]

    return check
