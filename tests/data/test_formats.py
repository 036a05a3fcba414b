"""The same digits, in every form that people bring them, load as the same arrays."""

import gzip
import hashlib
import io
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from inkgrad import datasets
from inkgrad.errors import DataError

PIXEL_NAMES = [f"pixel{i}" for i in range(784)]


def png(image, mode="L"):
    buffer = io.BytesIO()
    Image.fromarray(image).convert(mode).save(buffer, "PNG")
    return buffer.getvalue()


def hugging_face_table(x, y, names=None):
    images = [{"bytes": png(image), "path": None} for image in x]
    kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    table = pa.table({"image": pa.array(images, kind), "label": y})
    features = {"image": {"_type": "Image"}, "label": {"names": names, "_type": "ClassLabel"}}
    return table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})


def frame(x, y):
    table = pd.DataFrame(x.reshape(len(x), -1), columns=PIXEL_NAMES)
    return pd.concat([pd.Series(y, name="label"), table], axis=1)


def test_mnist_has_the_published_bytes_and_disjoint_seeded_splits():
    whole = datasets.mnist(valid=0)
    header = bytes.fromhex("00000803 0000ea60 0000001c 0000001c")
    assert hashlib.md5(header + whole.train.x.tobytes()).hexdigest() == "6bbc9ace898e44ae57da46a324031adb"
    assert (whole.valid, len(whole.test), whole.classes, whole.name) == (
        None,
        10_000,
        (*"0123456789",),
        "mnist",
    )
    data = datasets.mnist()
    assert (len(data.train), len(data.valid)) == (48_000, 12_000)
    assert not {x.tobytes() for x in data.train.x} & {x.tobytes() for x in data.valid.x}


def test_the_seed_picks_the_validation_rows_and_no_shuffle_takes_the_last(digits):
    first, again, other = (datasets.load(digits, 10, seed=seed).valid.x for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    np.testing.assert_array_equal(datasets.load(digits, 10, shuffle=False).valid.x, digits[0][-10:])


@pytest.mark.parametrize(
    ("place", "pattern", "pack"),
    [
        (".", "{}-{}-idx{}-ubyte.gz", gzip.compress),
        (".", "{}-{}-idx{}-ubyte.gz", bytes),  # unpacked by a browser
        (".", "{}-{}.idx{}-ubyte", bytes),
        ("MNIST/raw", "{}-{}-idx{}-ubyte", bytes),
    ],
)
def test_idx_folders(tmp_path, digits, idx_bytes, assert_holds, place, pattern, pack):
    x, y = digits
    (tmp_path / place).mkdir(parents=True, exist_ok=True)
    for prefix, rows in (("train", slice(40)), ("t10k", slice(40, 60))):
        for role, array in (("images", x[rows]), ("labels", y[rows].astype(np.uint8))):
            (tmp_path / place / pattern.format(prefix, role, array.ndim)).write_bytes(pack(idx_bytes(array)))
    data = datasets.load(tmp_path, valid=0)
    assert_holds(data, x[:40], y[:40])
    assert_holds(data, x[40:], y[40:], "test")
    assert_holds(datasets.load(data.name, valid=0), x[:40], y[:40])
    assert_holds(datasets.load(tmp_path / place / pattern.format("t10k", "images", 3), 0), x[40:], y[40:])


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "f8"])
def test_idx_types_are_big_endian(tmp_path, digits, idx_bytes, assert_holds, dtype):
    x, y = digits
    (tmp_path / "images-idx3-any").write_bytes(idx_bytes(x.astype(dtype)))
    (tmp_path / "labels-idx1-any").write_bytes(idx_bytes(y.astype(dtype)))
    assert_holds(datasets.load(tmp_path, valid=0), x, y)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "names",
    [
        "x_train y_train x_test y_test",
        "train_images train_labels test_images test_labels",
        "trainX trainY testX testY",
    ],
)
def test_npz(tmp_path, digits, assert_holds, save, names):
    x, y = digits
    arrays = np.asfortranarray(x[:40]), y[:40], x[40:], y[40:]
    save(tmp_path / "mnist.npz", **dict(zip(names.split(), arrays, strict=True)))
    data = datasets.load(tmp_path / "mnist.npz", valid=0)
    assert_holds(data, x[:40], y[:40])
    assert_holds(data, x[40:], y[40:], "test")


@pytest.mark.parametrize("protocol", range(6))
def test_the_three_pairs_of_mnist_pkl_gz_become_train_and_test(tmp_path, digits, assert_holds, protocol):
    x, y = digits
    rows = (x.reshape(60, 784) / 256).astype(np.float32)
    pairs = tuple((rows[part], y[part]) for part in (slice(30), slice(30, 40), slice(40, 60)))
    (tmp_path / "mnist.pkl.gz").write_bytes(gzip.compress(pickle.dumps(pairs, protocol), 1))
    data = datasets.load(tmp_path / "mnist.pkl.gz", valid=0)
    assert_holds(data, x[:40], y[:40])
    assert_holds(data, x[40:], y[40:], "test")
    assert len(datasets.load(tmp_path / "mnist.pkl.gz", valid=4).valid) == 4


def test_a_pickle_from_python_2(tmp_path):
    def array(shape, code, content):
        return (
            b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\x01b\x87R(K\x01" + shape
            + b"cnumpy\ndtype\nU\x02" + code + b"K\0K\x01\x87R"
            + b"(K\x03U\x01>NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb"
            + b"\x89U" + bytes([len(content)]) + content + b"tb"
        )  # fmt: skip

    x = np.array([[0.5, -1.25], [3, 200]], ">f4")
    content = b"\x80\x02" + array(b"K\x02K\x02\x86", b"f4", x.tobytes()) + array(b"K\x02\x85", b"u1", b"\xc8\x01")
    (tmp_path / "old.pkl").write_bytes(content + b"\x86.")
    data = datasets.load(tmp_path / "old.pkl", valid=0)
    np.testing.assert_array_equal(data.train.x, x)
    assert (data.classes, data.train.y.tolist()) == (("1", "200"), [1, 0])


def test_a_pickle_cannot_run_code_or_hold_objects(tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "code.pkl").write_bytes(b"cos\nmkdir\n(V" + str(marker).encode("raw_unicode_escape") + b"\ntR.")
    with pytest.raises(DataError, match=r"asks to run os\.mkdir"):
        datasets.load(tmp_path / "code.pkl")
    assert not marker.exists()
    (tmp_path / "objects.pkl").write_bytes(pickle.dumps((np.array([[None]]), np.array([1]))))
    with pytest.raises(DataError, match="only numbers and text"):
        datasets.load(tmp_path / "objects.pkl")


def test_hugging_face_parquet_with_shards_and_class_names(tmp_path, digits, assert_holds):
    x, y = digits
    names = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
    (tmp_path / "mnist").mkdir()
    for name, rows in {
        "train-00000-of-00002": slice(25),
        "train-00001-of-00002": slice(25, 40),
        "test-00000-of-00001": slice(40, 60),
    }.items():
        pq.write_table(hugging_face_table(x[rows], y[rows], names.tolist()), tmp_path / f"mnist/{name}.parquet")
    data = datasets.load(tmp_path, valid=0)
    assert data.classes == tuple(names)
    assert_holds(data, x[:40], names[y[:40]])
    assert_holds(data, x[40:], names[y[40:]], "test")


def test_the_only_class_label_may_have_any_name(tmp_path, digits, assert_holds):
    table = hugging_face_table(*digits, [*"abcdefghij"])
    described = table.schema.metadata[b"huggingface"].replace(b'"label"', b'"letter"')
    table = table.rename_columns(["image", "letter"]).replace_schema_metadata({"huggingface": described})
    pq.write_table(table, tmp_path / "letters.parquet")
    assert_holds(datasets.load(tmp_path, valid=0), digits[0], ["abcdefghij"[label] for label in digits[1]])


@pytest.mark.parametrize(
    ("save", "inputs", "labels"),
    [(np.save, "X_{}.npy", "y_{}.npy"), (np.savez, "kmnist-{}-imgs.npz", "kmnist-{}-labels.npz")],
)
def test_a_folder_with_a_file_for_each_array(tmp_path, digits, assert_holds, save, inputs, labels):
    x, y = digits
    for split, rows in {"train": slice(40), "test": slice(40, 60)}.items():
        save(tmp_path / inputs.format(split), x[rows])
        save(tmp_path / labels.format(split), y[rows])
    assert_holds(datasets.load(tmp_path, valid=0), x[:40], y[:40])
    assert_holds(datasets.load(tmp_path, valid=0), x[40:], y[40:], "test")


def test_a_test_split_whose_labels_are_withheld_is_not_scored(tmp_path, digits):
    x, y = digits
    pq.write_table(hugging_face_table(x, y, [*"0123456789"]), tmp_path / "train.parquet")
    pq.write_table(hugging_face_table(x[:5], [-1] * 5, [*"0123456789"]), tmp_path / "test.parquet")
    assert datasets.load(tmp_path).test is None
    assert len(datasets.for_prediction(tmp_path).x) == 5


@pytest.mark.parametrize(
    "table",
    [
        lambda x, y: pa.Table.from_pandas(frame(x, y), preserve_index=True),
        lambda x, y: pa.table({"pixels": x.tolist(), "target": y}),
        lambda x, y: pa.table({"img": [png(image, "RGB") for image in x], "label": y.astype(str)}),
    ],
)
def test_other_parquet_layouts(tmp_path, digits, assert_holds, table):
    pq.write_table(table(*digits), tmp_path / "digits.parquet", row_group_size=25)
    assert_holds(datasets.load(tmp_path / "digits.parquet", valid=0), *digits)


def test_a_folder_for_each_class_keeps_the_order_of_numbered_files(tmp_path, digits, assert_holds):
    x, y = digits
    for row, (image, label) in enumerate(zip(x, y, strict=True)):
        folder = tmp_path / "mnist_png" / ("training" if row < 40 else "testing") / str(label)
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert("RGB" if row % 3 else "L").save(folder / f"{row}.{'png' if row % 2 else 'BMP'}")
        (folder / "._0.png").write_bytes(b"left by macOS")
    data = datasets.load(tmp_path, valid=0)
    assert_holds(data, x[:40], y[:40])
    assert_holds(data, x[40:], y[40:], "test")
    assert datasets.for_prediction(tmp_path).files[0] == f"{y[40]}/40.BMP"

    Image.new("L", (30, 28)).save(folder / "99.png")
    with pytest.raises(DataError, match=r"99\.png: its shape is \(28, 30\)"):
        datasets.load(tmp_path)


def test_kaggles_folder_trains_on_train_and_predicts_test(tmp_path, digits, assert_holds):
    x, y = digits
    frame(x[:40], y[:40]).to_csv(tmp_path / "train.csv", index=False)
    frame(x[40:], y[40:]).drop(columns="label").to_csv(tmp_path / "test.csv", index=False)
    (tmp_path / "sample_submission.csv").write_text("ImageId,Label\n1,0\n")
    data = datasets.load(tmp_path, valid=0)
    assert_holds(data, x[:40], y[:40])
    assert data.test is None
    np.testing.assert_array_equal(datasets.for_prediction(tmp_path).x, x[40:])
    assert datasets.for_evaluation(tmp_path, data.classes)[1] == "all"


class Torchvision:
    classes = tuple(f"{n} - {word}" for n, word in enumerate(["zero", "one", "two"]))

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __len__(self):
        return len(self.x)

    def __getitem__(self, row):
        return Image.fromarray(self.x[row]), int(self.y[row])


class HuggingFace:
    """What inkgrad uses of `datasets.Dataset`. benchmarks/loading.py checks the real one."""

    def __init__(self, x, y):
        self.data, self.format, self.features = hugging_face_table(x, y), {"type": None}, self

    def to_dict(self):
        return {"image": {"_type": "Image"}, "label": {"names": [*"0123456789"], "_type": "ClassLabel"}}

    def __len__(self):
        return len(self.data)

    def with_format(self, _):
        return self

    def iter(self, size):
        return (self.data.slice(start, size) for start in range(0, len(self), size))


OBJECTS = {
    "uint8": lambda x, y: (x, y),
    "flat int64": lambda x, y: (x.reshape(-1, 784).astype(np.int64), y),
    "0-255 floats": lambda x, y: (x.astype(np.float32), y.astype(np.float32)),
    "0-1 floats": lambda x, y: (x / 255, y[:, None]),
    "over 256": lambda x, y: (x / np.float32(256), y.astype(str)),
    "three decimals": lambda x, y: (np.round(x / 255, 3), y),
    "channels first": lambda x, y: (x[:, None] / np.float32(255), y),
    "grey as RGB": lambda x, y: (np.stack([x] * 3, -1), y),
    "lists": lambda x, y: [x.tolist(), y.tolist()],
    "one-hot": lambda x, y: (x, np.eye(10)[y]),
    "frame": frame,
    "frame with no names": lambda x, y: pd.DataFrame(np.c_[x.reshape(-1, 784), y]),
    "frame of pictures": lambda x, y: hugging_face_table(x, y).to_pandas(),
    "frame and series": lambda x, y: (frame(x, y)[PIXEL_NAMES], pd.Series(y.astype(str), dtype="category")),
    "named arrays": lambda x, y: {"data": x.reshape(-1, 784), "target": y, "target_names": None},
    "pairs": lambda x, y: list(zip(x / 255, y, strict=True)),
    "rows": lambda x, y: [{"image": Image.fromarray(i), "label": n} for i, n in zip(x, y, strict=True)],
    "keras": lambda x, y: ((x, y), (x[:2], y[:2])),
    "four arrays": lambda x, y: (x, y, x[:2], y[:2]),
    "train_test_split": lambda x, y: [x, x[:2], y, y[:2]],
    "torchvision": Torchvision,
    "hugging face": HuggingFace,
    "hugging face splits": lambda x, y: {"train": HuggingFace(x, y), "test": HuggingFace(x[:2], y[:2])},
    "data": lambda x, y: datasets.load((x, y), valid=0),
}


@pytest.mark.parametrize("form", OBJECTS)
def test_python_objects(digits, assert_holds, form):
    x, y = digits[0], np.r_[digits[1][:-1], 8]  # the first 60 lack an 8, which one-hot rows would still count
    assert_holds(datasets.load(OBJECTS[form](x, y), valid=0), x, y)


def test_two_samples_are_not_taken_for_inputs_and_labels(digits, assert_holds):
    x, y = digits
    assert_holds(datasets.load([(x[0], y[0]), (x[1], y[1])], valid=0), x[:2], y[:2])


def test_a_validation_split_of_the_sources_own_is_kept(digits, assert_holds):
    x, y = digits
    source = {"train": (x[:50], y[:50]), "validation": (x[50:], y[50:])}
    assert_holds(datasets.load(source), x[50:], y[50:], "valid")
    assert_holds(datasets.load(source, valid=0), x, y)


def test_values_that_are_not_pixels_are_left_alone(digits):
    x, y = digits
    rng = np.random.default_rng(0)
    for values in (rng.random((60, 100)), rng.integers(0, 2, (60, 90)), (x - 33.3) / 78.6, x * 257.0):
        np.testing.assert_array_equal(datasets.load((values, y), valid=0).train.x, values.astype(np.float32))
    colour = rng.integers(0, 256, (60, 3, 8, 9), np.uint8)
    np.testing.assert_array_equal(datasets.load((colour, y), valid=0).train.x, colour.transpose(0, 2, 3, 1))


def test_splits_on_different_scales_give_the_same_pixels(digits, assert_holds):
    x, y = digits
    data = datasets.load(((x, y), (x / 255, y)), valid=0)
    assert_holds(data, x, y)
    assert_holds(data, x, y, "test")


def test_classes_are_numbered_from_0_in_natural_order(digits):
    x = digits[0][:4]
    assert datasets.load((x, [10, 2, 1, 2]), valid=0).train.y.tolist() == [2, 1, 0, 1]
    assert datasets.load((x, ["10", "2", "b", "a"]), valid=0).classes == ("2", "10", "a", "b")


def test_evaluation_matches_labels_by_name(digits):
    x = digits[0][:3]
    assert datasets.for_evaluation((x, [7, 3, 7]), [*"0123456789"])[0].y.tolist() == [7, 3, 7]
    assert datasets.for_evaluation((x, [1, 3, 2]), [*"123"])[0].y.tolist() == [0, 2, 1]
    assert datasets.for_evaluation((x, ["dog"] * 3), ["cat", "dog"])[0].y.tolist() == [1, 1, 1]
    letters = [*"abcdefghijklmnopqrstuvwxyz"]  # EMNIST's, which its files number from 1
    assert datasets.for_evaluation((x, [1, 2, 26]), letters)[0].y.tolist() == [0, 1, 25]
    with pytest.raises(DataError, match="no class for the labels 0, 1; it knows cat, dog"):
        datasets.for_evaluation((x, [0, 1, 1]), ["cat", "dog"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("fashion_mnist", "did you mean fashion-mnist"),
        (3, "cannot load a int"),
        ({"train": (np.eye(2), ["cat", "dog"]), "test": (np.eye(2), ["Cat", "dog"])}, "differ only in case"),
        (np.zeros((4, 9)), "has no labels"),
        ((np.zeros((4, 9)), [0, 1, 0]), "4 inputs but 3 labels"),
        ((np.zeros((2, 9)), ["a", None]), r"sample 1 \(counting from 0\) has no label"),
        ((np.array([[0, 1], [np.nan, 1]]), [0, 1]), "sample 1 holds NaN"),
        ((np.zeros((0, 9)), []), "shape"),
        (pd.DataFrame({"a": [1, None], "label": [0, 1]}), r"row 1 .*column 1 \(a\)"),
        (pd.DataFrame({"a": ["u", "v"], "label": [0, 1]}), r"column 1 \(a\) does not hold numbers"),
        ({"first": np.zeros((2, 2)), "second": np.zeros(2)}, "name them x_train"),
    ],
)
def test_what_cannot_be_loaded_says_why(source, message):
    with pytest.raises(DataError, match=message):
        datasets.load(source)
