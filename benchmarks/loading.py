"""Time `datasets.load` beside the usual library calls for each format, on MNIST's training images.

    python benchmarks/loading.py                    # 60,000 images
    python benchmarks/loading.py --scale            # 60,000 and 600,000: time and peak memory
    python benchmarks/loading.py --only csv,parquet --folder KEEP_FILES_HERE

Peers return the file's own arrays. inkgrad also converts to uint8 images and numbers the labels; it is
timed without a validation split, which is the peers' job, and with the default one, which copies the rows.
"""

import argparse
import gzip
import io
import pickle
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from harness import processor
from PIL import Image

from inkgrad import datasets

IMAGES, LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
FILES = {
    "idx": "idx",
    "idx.gz": "idx-gz",
    "npz": "plain.npz",
    "packed-npz": "packed.npz",
    "pickle": "mnist.pkl.gz",
    "csv": "train.csv",
    "float-csv": "floats.csv",
    "tall-csv": "tall.csv",
    "parquet": "train.parquet",
}
TREES = ["ash", "birch", "cedar"]
AT_SCALE = ("idx", "npz", "csv", "parquet")
# The whole process, interpreter and libraries included. Linux gives the peak in KiB and macOS in bytes.
MEASURE = """
import resource, sys, time
from inkgrad import datasets
start = time.perf_counter()
datasets.load(sys.argv[1])
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""
# A child starts out with its parent's peak, so a small process stands between this one and the measured one.
RELAY = "import subprocess, sys; subprocess.run([sys.executable, '-c', *sys.argv[1:]], check=True)"


def write(form, path, x, y, copies):
    rows, count = x.reshape(len(x), -1), copies * len(x)
    if form.startswith("idx"):
        path.mkdir()
        pack = gzip.compress if form == "idx.gz" else bytes
        images = struct.pack(">4I", 0x803, count, 28, 28) + x.tobytes() * copies
        labels = struct.pack(">2I", 0x801, count) + y.astype(np.uint8).tobytes() * copies
        for name, content in ((IMAGES, images), (LABELS, labels)):
            (path / (name + form[3:])).write_bytes(pack(content, 6) if form == "idx.gz" else content)
    elif form.endswith("npz"):
        save = np.savez if form == "npz" else np.savez_compressed
        save(path, x_train=np.tile(x, (copies, 1, 1)), y_train=np.tile(y.astype(np.uint8), copies))
    elif form == "pickle":
        with gzip.open(path, "wb", 6) as file:
            pickle.dump((rows / np.float32(256), y), file, 4)
    elif form == "tall-csv":
        pd.DataFrame(x, columns=list("abcdefghij")).assign(label=np.array(TREES)[y]).to_csv(path, index=False)
    elif form.endswith("csv"):
        cells = [str(level) if form == "csv" else f"{level / 255:.6g}" for level in range(256)]
        body = "".join(f"{n},{','.join([cells[v] for v in row.tolist()])}\n" for n, row in zip(y, rows, strict=True))
        with path.open("w") as file:
            file.writelines([f"label,{','.join(f'pixel{i}' for i in range(784))}\n", *[body] * copies])
    else:
        import datasets as hugging_face

        features = hugging_face.Features(image=hugging_face.Image(), label=hugging_face.ClassLabel(10))
        table = pa.table({"image": [{"bytes": png(i), "path": None} for i in x], "label": y}, features.arrow_schema)
        pq.write_table(pa.concat_tables([table] * copies), path, row_group_size=1000)


def measurements(rows=500_000):
    """A table that is no pictures: ten decimals and a word in each row."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, 10)).round(4).astype(np.float32), rng.integers(len(TREES), size=rows)


def png(image):
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG")
    return buffer.getvalue()


def peers(form, path):
    def idx_with(read):
        return lambda: (read(path / (IMAGES + form[3:]), 16), read(path / (LABELS + form[3:]), 8))

    def gunzip(file, offset):
        with gzip.open(file) as stream:
            return np.frombuffer(stream.read(), np.uint8, offset=offset)

    def unpickle():
        with gzip.open(path) as stream:
            return pickle.load(stream)

    if form == "idx":
        return {"np.fromfile": idx_with(lambda file, offset: np.fromfile(file, np.uint8, offset=offset))}
    if form == "idx.gz":
        return {"gzip + np.frombuffer": idx_with(gunzip)}
    if form.endswith("npz"):
        return {"np.load": lambda: dict(np.load(path))}
    if form == "pickle":
        return {"gzip + pickle.load": unpickle}
    if form == "tall-csv":
        return {
            "pandas.read_csv": lambda: pd.read_csv(path),
            "pyarrow.csv.read_csv": lambda: pyarrow.csv.read_csv(path),
        }
    if form.endswith("csv"):
        dtype = np.uint8 if form == "csv" else np.float32
        return {
            "pandas.read_csv": lambda: pd.read_csv(path, dtype=dtype).to_numpy(),
            "pyarrow.csv.read_csv": lambda: pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(block_size=2**23)),
        }
    import datasets as hugging_face

    hugging_face.disable_progress_bars()
    opened = hugging_face.Dataset.from_parquet(str(path), cache_dir=str(path.parent / "cache"))  # not timed
    few = opened.shuffle(seed=0).select(range(100))
    assert np.array_equal(datasets.load(few, valid=0).train.x, [row["image"] for row in few])
    return {"iterating with datasets": lambda: np.stack([np.asarray(row["image"]) for row in opened])}


def best_times(calls):
    """The least of up to nine turns each, taken in rotation, stopping once ten seconds have gone."""
    times, start = {name: [] for name in calls}, time.perf_counter()
    for _ in range(9):
        for name, call in calls.items():
            before = time.perf_counter()
            call()
            times[name].append(time.perf_counter() - before)
        if time.perf_counter() - start > 10:
            break
    return {name: min(taken) for name, taken in times.items()}


def compare(form, path, x, y):
    loaded = datasets.load(path, valid=0).train
    assert np.array_equal(loaded.x, x) and np.array_equal(loaded.y, y)
    ours = {"whole": lambda: datasets.load(path, valid=0), "split": lambda: datasets.load(path)}
    times = best_times(ours | peers(form, path))
    whole, split = times.pop("whole"), times.pop("split")
    print(f"{form}: inkgrad {whole:.3f} s, {split:.3f} s with the split")
    for name, seconds in times.items():
        print(f"    {name} {seconds:.3f} s: inkgrad takes {whole / seconds:.2f} of that")


def measure(form, path, pixels):
    """The best of three new processes: a virtual machine may be slow to hand over memory it has never used."""
    runs = [subprocess.check_output([sys.executable, "-c", RELAY, MEASURE, str(path)]) for _ in range(3)]
    seconds, peak = min(tuple(map(float, shown.split())) for shown in runs)
    print(
        f"{form}, {pixels // 784:,} images: {seconds:.2f} s, peak {peak / 1e6:.0f} MB, {peak / pixels:.2f}x the pixels"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", action="store_true", help="time and memory at ten times the size")
    parser.add_argument("--only", help=f"some of {','.join(FILES)}")
    parser.add_argument("--folder", type=Path, help="keep the files here, for the next run")
    options = parser.parse_args()
    print(processor())
    digits = datasets.mnist(valid=0).train
    with tempfile.TemporaryDirectory() as scratch:
        for form in options.only.split(",") if options.only else AT_SCALE if options.scale else FILES:
            x, y = measurements() if form == "tall-csv" else digits
            for copies in (1, 10) if options.scale else (1,):
                path = (options.folder or Path(scratch)) / f"{copies}x" / FILES[form]
                path.parent.mkdir(parents=True, exist_ok=True)
                if not path.exists():
                    write(form, path, x, y, copies)
                if options.scale:
                    measure(form, path, copies * x.size)
                else:
                    compare(form, path, x, y)


if __name__ == "__main__":
    main()
