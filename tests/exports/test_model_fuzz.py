"""Damaged model files: loading and using one gives an answer or a one-line InkgradError, and nothing else."""

import json
import struct

import numpy as np
import pytest

import inkgrad
from inkgrad import nn
from inkgrad.errors import InkgradError, ModelFileError
from inkgrad.nn.inputs import Inputs
from inkgrad.onnx import to_onnx

ROUNDS = 300
ODD_VALUES = [None, True, -1, 0, 1, 3, 10**6, 2**31, 10**30, 0.5, 1e308, float("nan"), "", "Linear", "a\nb"]
ODD_VALUES += [[], [0, 0], [10**6, 10**6], [1, 2, 3], [[1]], {}, {"type": "ReLU"}]
X = np.zeros((2, 8, 8), np.uint8)


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    inkgrad.seed(0)
    network = nn.Sequential(
        nn.Normalize(), nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm(2), nn.ReLU(), nn.MaxPool2d(2), nn.AvgPool2d(2),
        nn.Flatten(), nn.Dropout(), nn.Ensemble(nn.Linear(8, 3), nn.Linear(8, 3)),
    )  # fmt: skip
    path = tmp_path_factory.mktemp("fuzz") / "model"
    inkgrad.Model(network, Inputs((8, 8)), ("a", "b", "c")).save(path)
    return path.read_bytes()


def is_refused(path, content):
    path.write_bytes(content)
    try:
        model = inkgrad.load(path)
        model.predict_names(X)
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


def test_a_file_cut_anywhere_is_refused(tmp_path, content):
    for length in range(0, len(content), 7):
        (tmp_path / "model").write_bytes(content[:length])
        with pytest.raises(ModelFileError):
            inkgrad.load(tmp_path / "model")


def test_changed_bytes(tmp_path, content):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        changed = bytearray(content)
        changed[rng.integers(len(content))] = rng.choice([rng.integers(256), rng.choice(list(b"0123456789"))])
        refused += is_refused(tmp_path / "model", changed)
    assert refused > ROUNDS / 2


def test_a_well_formed_description_with_one_odd_value(tmp_path, content):
    (size,) = struct.unpack("<Q", content[:8])
    rng, refused = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        header = json.loads(content[8 : 8 + size])
        description = json.loads(header["__metadata__"]["inkgrad"])
        container, key = (found := list(places(description)))[rng.integers(len(found))]
        container[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
        header["__metadata__"]["inkgrad"] = json.dumps(description)
        text = json.dumps(header).encode()
        refused += is_refused(tmp_path / "model", struct.pack("<Q", len(text)) + text + content[8 + size :])
    assert refused > ROUNDS / 2
