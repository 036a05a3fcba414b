"""Damaged model files: loading and using one gives an answer or a one-line InkgradError, and nothing else."""

import copy
import json

import numpy as np
import pytest

import inkgrad
from inkgrad import nn
from inkgrad.errors import InkgradError, ModelFileError
from inkgrad.onnx import to_onnx
from inkgrad.ops.node import STORED
from inkgrad.saving import modelfile

ODD_VALUES = [None, True, -1, 0, 1, 3, 10**6, 2**31, 10**30, 0.5, 1e308, float("nan"), "", "Linear", "a\nb", "<i8"]
ODD_VALUES += [[], [0, 0], [10**6, 10**6], [1, 2, 3], [[1]], {}, {"type": "ReLU"}, {"tensor": 0}, "__class__"]
X = np.zeros((2, 8, 8), np.uint8)


class Own(nn.Module):
    def __init__(self):
        self.linear, self.table = nn.Linear(8, 3), nn.Parameter(np.ones((4, 3)))

    def forward(self, x):
        pooled = nn.max_pool2d(x, 2).reshape(len(x), -1)
        rows = self.table[pooled[:, :4].argmax(1)] * np.arange(len(x))[:, None]
        y = inkgrad.concatenate([rows.cumsum(1), self.linear(pooled)], 1)[:, ::2].pad([(0, 0), (0, 0)])
        return nn.dropout(y.permute(1, 0).T)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    inkgrad.seed(0)
    first = nn.Normalize(), nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm(2), nn.ReLU(), nn.AvgPool2d(2), nn.Dropout()
    path, own = tmp_path_factory.mktemp("fuzz") / "model", Own()
    inkgrad.save(nn.Sequential(*first, nn.Ensemble(own, own)), path, X, classes="abc")
    return path


def is_refused(path, used=True):
    try:
        model = inkgrad.load(path)
        if used:
            model.predict(X)
            to_onnx(model)
    except InkgradError as error:
        assert "\n" not in str(error)
        return True
    return False


def places(value):
    """Every (container, key) in nested JSON."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def spoiled(original, rng):
    """The file with one change, and a checksum that fits."""
    header, arrays = modelfile.read(original)
    del header["checksum"]
    found = list(places(header))
    (container, key), (other, its) = (found[rng.integers(len(found))] for _ in range(2))
    match rng.integers(6), container[key]:
        case 0, _:
            del container[key]
        case 1, _:
            container[key] = copy.deepcopy(other[its])
        case 2, _:
            name = rng.choice(list(arrays))
            arrays[name] = [arrays[name].ravel()[1:], arrays[name].astype("i2"), arrays[name][..., None]][
                rng.integers(3)
            ]
        case 3 | 4, int(number):
            container[key] = number + int(rng.choice([-2, -1, 1, 2]))
        case 3 | 4, str(name) if name in STORED:
            container[key] = rng.choice(sorted(STORED))
        case _:
            container[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    return header, arrays


def test_a_file_cut_anywhere_is_refused(tmp_path, original):
    content = original.read_bytes()
    for length in range(0, len(content), 23):
        (tmp_path / "model").write_bytes(content[:length])
        with pytest.raises(ModelFileError):
            inkgrad.load(tmp_path / "model")


def test_any_changed_byte_is_noticed(tmp_path, original):
    rng, content = np.random.default_rng(0), original.read_bytes()
    for place in rng.integers(len(content), size=300):
        changed = bytearray(content)
        changed[place] ^= 1 << rng.integers(8)
        (tmp_path / "model").write_bytes(changed)
        assert is_refused(tmp_path / "model")


def test_a_well_formed_file_with_one_odd_value(tmp_path, original):
    rng, refused = np.random.default_rng(0), 0
    for turn in range(400):
        modelfile.write(tmp_path / "model", *spoiled(original, rng))
        refused += is_refused(tmp_path / "model", used=turn % 5 == 0)
    assert 200 < refused < 400


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"in_features": 8', '"in_features": 80000000', "more weights"),
        ('"type": "ReLU"', '"type": "GRU", "input_size": 1, "hidden_size": 1, "num_layers": 60000', "more weights"),
        ("[[0, 0], [0, 0]]", "[[0, 0], [0, 1000000000]]", "past the limit"),
        ('"cumsum"', '"winograd"', "unknown type"),
    ],
)
def test_a_header_cannot_ask_for_too_much(tmp_path, original, old, new, message):
    header, arrays = modelfile.read(original)
    modelfile.write(tmp_path / "model", json.loads(json.dumps(header).replace(old, new)), arrays)
    with pytest.raises(ModelFileError, match=message):
        inkgrad.load(tmp_path / "model")
