import json

import numpy as np
import onnx
import onnxruntime
import pytest

import inkgrad
from inkgrad import nn
from inkgrad.errors import InkgradError
from inkgrad.nn.inputs import Inputs
from inkgrad.nn.modelfile import BUILT_IN
from inkgrad.nn.module import walk
from inkgrad.onnx import export, to_onnx
from inkgrad.reader.network import line_network


def dense():
    return nn.Sequential(
        nn.Flatten(), nn.Normalize(33, 78), nn.Linear(13 * 17, 9), nn.BatchNorm(9), nn.ReLU(), nn.Dropout(0.5),
        nn.Linear(9, 7), nn.Tanh(), nn.Linear(7, 6), nn.Sigmoid(), nn.Linear(6, 4, bias=False),
    )  # fmt: skip


def convolutional(channels=1):
    return nn.Sequential(
        nn.Normalize(), nn.Conv2d(channels, 5, (3, 2), padding=(1, 0)), nn.BatchNorm(5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(5, 3, 3, stride=(1, 2), padding=2, bias=False), nn.AvgPool2d((3, 2), stride=(2, 1)),
        nn.Flatten(), nn.Linear(3 * 4 * 3, 4),
    )  # fmt: skip


NETWORKS = {
    "dense": (dense, (13, 17)),
    "convolutional": (convolutional, (13, 17)),
    "colour": (lambda: convolutional(3), (13, 17, 3)),
    "pooled first": (lambda: nn.Sequential(nn.MaxPool2d(3), nn.Normalize(), nn.Flatten(), nn.Linear(20, 4)), (13, 17)),
    "ensemble": (lambda: nn.Ensemble(dense(), convolutional(), dense()), (13, 17)),
    "line reader": (lambda: line_network(np.random.default_rng(0)), (32, 24)),
}


def model_of(name):
    build, shape = NETWORKS[name]
    inkgrad.seed(0)
    network, rng = build(), np.random.default_rng(0)
    for _, part in walk(network):
        if isinstance(part, nn.BatchNorm):  # as it starts, it would change nothing
            for tensor in part.tensors():
                tensor.data[...] = rng.uniform(0.5, 1.5, tensor.shape) * (0.1 if tensor is part.running_mean else 1)
    return inkgrad.Model(network, Inputs(shape), ("a", "b", "c", "d"))


def session_of(proto):
    onnx.checker.check_model(proto, full_check=True)
    return onnxruntime.InferenceSession(proto.SerializeToString(), providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("name", NETWORKS)
def test_onnx_runtime_agrees_on_raw_pixels_at_any_batch_size(name):
    model = model_of(name)
    session = session_of(to_onnx(model))
    for count in (1, 7):
        x = np.random.default_rng(count).integers(0, 256, (count, *model.inputs.shape), np.uint8)
        logits, probabilities = session.run(["logits", "probabilities"], {"input": x.astype(np.float32)})
        np.testing.assert_allclose(logits, model.outputs(x), atol=1e-5, strict=True)
        np.testing.assert_allclose(probabilities, model.predict_proba(x), atol=1e-5, strict=True)


def test_those_networks_hold_every_built_in_layer():
    used = {type(part) for name in NETWORKS for _, part in walk(model_of(name).network)}
    assert len(used & set(BUILT_IN.values())) >= 13


def test_the_readers_network_takes_any_width():
    model = model_of("line reader")
    x = np.random.default_rng(0).integers(0, 256, (2, 32, 90), np.uint8)
    logits, _ = session_of(to_onnx(model)).run(None, {"input": x.astype(np.float32)})
    with inkgrad.no_grad():
        np.testing.assert_allclose(logits, model.network(x).data, atol=1e-5, strict=True)
    assert logits.shape[:3] == (2, 1, 22)


def test_the_file_names_its_classes_and_a_regressor_has_plain_outputs(tmp_path):
    model = model_of("dense")
    export(model, tmp_path / "model.onnx")
    facts = session_of(onnx.load(tmp_path / "model.onnx")).get_modelmeta().custom_metadata_map
    assert json.loads(facts["classes"]) == ["a", "b", "c", "d"]
    model.classes = None
    assert [output.name for output in session_of(to_onnx(model)).get_outputs()] == ["outputs"]


def test_a_layer_of_the_users_own_is_refused_by_name(tmp_path):
    class Leaky(nn.ReLU):
        def forward(self, x):
            return inkgrad.maximum(x, x / 10)

    with pytest.raises(InkgradError, match="Leaky is not a built-in layer"):
        export(inkgrad.Model(nn.Sequential(Leaky()), Inputs((3,))), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
