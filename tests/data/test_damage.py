"""Damaged and dishonest files: nothing but a DataError comes out, and it comes at once."""

import contextlib
import gzip
import io
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from inkgrad import datasets
from inkgrad.data.formats.idx import read_idx
from inkgrad.errors import DataError

X = np.arange(4 * 8 * 8, dtype=np.uint8).reshape(4, 8, 8)
Y = np.array([0, 1, 1, 0])
ROUNDS = 200


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def damaged(content, rng):
    """Cut short, or with a few bytes changed, inserted or dropped. Headers get half of the attention."""
    content = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(min(len(content), rng.choice([20, 10**6])) + 1)
        match rng.integers(6):
            case 0:
                del content[at:]
            case 1:
                del content[at : at + rng.integers(1, 5)]
            case 2:
                content[at:at] = rng.bytes(rng.integers(1, 5))
            case 3:
                content[at : at + 4] = b"\xff" * 4
            case _:
                content[at : at + 1] = rng.bytes(1)
    return content


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    [
        "images-idx3-ubyte",
        "images-idx3-ubyte.gz",
        "a.npz",
        "packed.npz",
        "a.npy",
        "a.pkl",
        "a.csv",
        "a.parquet",
    ],
)
def test_random_damage_gives_data_or_a_one_line_error(tmp_path, idx_bytes, name):
    content = {
        "images-idx3-ubyte": idx_bytes(X),
        "images-idx3-ubyte.gz": gzip.compress(idx_bytes(X)),
        "a.npz": written(lambda file: np.savez(file, x=X, y=Y)),
        "packed.npz": written(lambda file: np.savez_compressed(file, x=X, y=Y)),
        "a.npy": written(lambda file: np.save(file, X)),
        "a.pkl": pickle.dumps((X, Y), 2),
        "a.csv": b"Title\nlabel,a,b\n1,2,3\n0,4.5,6\n1,7,8\n",
        "a.parquet": written(lambda file: pq.write_table(pa.table({"x": X.tolist(), "y": Y}), file)),
    }[name]
    rng, refused = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        (tmp_path / name).write_bytes(damaged(content, rng))
        try:
            datasets.inspect(tmp_path / name)
        except DataError as error:
            assert "\n" not in str(error) and name in str(error)
            refused += 1
    assert refused > ROUNDS / 4


def test_an_idx_file_cut_anywhere_is_refused(tmp_path, idx_bytes):
    for content in (idx_bytes(X), gzip.compress(idx_bytes(X))):
        for length in range(len(content)):
            (tmp_path / "cut").write_bytes(content[:length])
            with pytest.raises(DataError):
                read_idx(tmp_path / "cut")


@contextlib.contextmanager
def within_a_megabyte():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("count", "message"), [(2**31, "over the limit of 8 GiB"), (10**6, "cut short")])
def test_a_header_that_claims_too_much_is_refused_before_memory_is_taken(tmp_path, count, message):
    idx = b"\0\0\x08\x03" + struct.pack(">3I", count, 28, 28) + bytes(784)
    (tmp_path / "plain").write_bytes(idx)
    (tmp_path / "packed").write_bytes(gzip.compress(idx))
    header = {"descr": "|u1", "fortran_order": False, "shape": (count, 28, 28)}
    with zipfile.ZipFile(tmp_path / "archive", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", written(lambda file: np.lib.format.write_array_header_1_0(file, header)))
    for name in ("plain", "packed", "archive"):
        with within_a_megabyte(), pytest.raises(DataError, match=message):
            datasets.inspect(tmp_path / name)


def test_an_idx_file_with_more_than_its_header_says_is_refused(tmp_path, idx_bytes):
    (tmp_path / "long").write_bytes(idx_bytes(X) + bytes(64))
    with pytest.raises(DataError, match="holds more than"):
        read_idx(tmp_path / "long")
