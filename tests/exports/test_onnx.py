import json

import numpy as np
import onnx
import own_networks
import pytest
from onnx_runtime import onnx_session
from scipy import special

import inkgrad
from inkgrad import nn
from inkgrad.errors import InkgradError
from inkgrad.nn.inputs import Inputs
from inkgrad.nn.module import outputs_in, walk
from inkgrad.onnx import export, to_onnx
from inkgrad.reader.networks import line_network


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
    "line reader": (lambda: line_network(np.random.default_rng(0)), (32, 24, 4)),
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
    return onnx_session(proto.SerializeToString())


@pytest.mark.parametrize("name", NETWORKS)
def test_onnx_runtime_agrees_on_raw_pixels_at_any_batch_size(name):
    model = model_of(name)
    session = session_of(to_onnx(model))
    for count in (1, 7):
        x = np.random.default_rng(count).integers(0, 256, (count, *model.inputs.shape), np.uint8)
        logits, probabilities = session.run(["logits", "probabilities"], {"input": x.astype(np.float32)})
        np.testing.assert_allclose(logits, model.outputs(x), atol=1e-5, strict=True)
        np.testing.assert_allclose(probabilities, model.predict_proba(x), atol=1e-5, strict=True)


def agrees(network, *batches, **tolerance):
    """Exported as it takes the first batch, it gives in ONNX Runtime what it gives in inkgrad for each."""
    session = session_of(to_onnx(inkgrad.Model(network, Inputs.of(batches[0]))))
    for batch in batches:
        with inkgrad.no_grad():
            expected = [y.numpy() for y in outputs_in(network(*map(inkgrad.Tensor, outputs_in(batch))))]
        given = zip(session.get_inputs(), outputs_in(batch), strict=True)
        got = session.run(None, {each.name: x.astype("f4" if "float" in each.type else x.dtype) for each, x in given})
        for ours, theirs in zip(expected, got, strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-5, rtol=1e-5, strict=True)
    return session


@pytest.mark.parametrize("name", own_networks.NETWORKS)
def test_a_users_network_agrees_live_and_loaded_at_any_size(name, tmp_path):
    batches = [own_networks.batch(name, n) for n in (4, 1)]
    batches += [own_networks.batch(name, 2, side) for side in [own_networks.OTHER_SIDES.get(name)] if side]
    agrees(network := own_networks.made(name), *batches)
    inkgrad.save(network, tmp_path / "model", batches[0])
    agrees(inkgrad.load(tmp_path / "model").network, *batches)


def test_every_layer_agrees():
    inkgrad.seed(0)
    on_images = [
        nn.Conv2d(4, 4, 2, padding="same", dilation=(1, 2), groups=2), nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2),
        nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(2, padding=1), nn.AdaptiveAvgPool2d(), nn.AdaptiveMaxPool2d((2, 3)),
        nn.Upsample((2, 3)), nn.Upsample(2, "bilinear"), nn.GroupNorm(2, 4), nn.LayerNorm(4), nn.LayerNorm((6, 4)),
        nn.RMSNorm(4), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.LeakyReLU(), nn.Normalize([0, 1, 2, 3], [1, 2, 3, 4]),
    ]  # fmt: skip
    on_sequences = [
        nn.Conv1d(4, 3, 3, 2),
        nn.GRU(4, 3, 2, bidirectional=True),
        nn.LSTM(4, 3),
        nn.MultiheadAttention(4, 2),
    ]
    first, table = nn.Conv2d(4, 4, 1), nn.Embedding(2, 3, padding_idx=0)

    def network(x):
        x = first(x)
        return (
            [layer(x) for layer in on_images],
            [layer(x[:, 0])[0][:1].sum() + x[:, 0] for layer in on_sequences],
            table(x > 0),
        )

    agrees(network, *(np.random.default_rng(n).normal(size=(n, 5, 6, 4)).astype("f4") for n in (3, 1)))


def test_every_tensor_operation_agrees():
    conv = nn.Conv2d(4, 4, 1)

    def assigned(x):
        y = x * 1
        y[:, 1:3, ::2] = x[:, :1, :1]
        y[:, [0, 2], 1] = 7
        y[y > 1] = 0
        return y

    def network(x):
        y, z = conv(x), x.abs() + 0.5
        return [
            *(z.log(), z.log1p(), z.sqrt(), x.sin(), x.cos(), x.erf(), x.sign(), z**x, z**-2, x.clip(-1, y), -y),
            *((x > 0) & (y <= 0) | ~(x == y) ^ (x < 1), (x > 0).where(y > 0, False), x.minimum(y), x.astype(int) * 2),
            *(y.sum((1, 2)), y.mean(-1), y.max((1, 3), keepdims=True), y.min(2), x.var(1), y.std((2, 3))),
            *(y.logsumexp(1), y.log_softmax(2), y.softmax((1, 2)), y.argmax(-1), x.argmin(1, True), y.cumsum(1)),
            *(y[:, ::-1, 1:-1], y[:, -1, None, ..., 2], y[:, [2, 0], :, [1, 1]], *x.topk(2, 1)),
            *(assigned(x), x.flatten(1, 2), (x > 0).any(1), y - y.mean()),
            *(y.pad([(0, 0), (1, 2), (0, 3), (1, 0)], 2), y.permute(0, 3, 2, 1), inkgrad.concatenate([y, x > 0], 2)),
            *(x @ x[0, 0, 0], x.mT @ y, inkgrad.einsum("bhwc,bhvc->bwv", x, y), inkgrad.stack([x, y], -2)),
            x + inkgrad.arange(len(x))[:, None, None, None] + x[len(x) - 1] + np.eye(len(x)).sum(),
        ]  # fmt: skip

    agrees(network, *(np.random.default_rng(n).normal(size=(n, 3, 5, 4)).astype("f4") for n in (3, 1)))


def test_tiny_numbers_and_nans_come_out_as_in_numpy():
    x = np.random.default_rng(0).random((6, 19)).astype("f4")
    session = session_of(to_onnx(inkgrad.Model(lambda x: (x.log1p(), x.max(1), x.min(1), x.argmax(1)), Inputs.of(x))))
    x[range(4), [0, 3, 9, 18]], x[4, :5] = np.nan, [1e-9, -3e-7, 1e-3, -1, np.inf]
    with np.errstate(divide="ignore"):
        expected = np.log1p(x), x.max(1), x.min(1), x.argmax(1)
    for got, right in zip(session.run(None, {"input": x}), expected, strict=True):
        np.testing.assert_allclose(got, right, rtol=1e-5)


def test_noise_is_drawn_afresh_by_the_runtime():
    session = session_of(to_onnx(inkgrad.Model(lambda x: x + inkgrad.randn(*x.shape), Inputs((50,)))))
    first, second = (session.run(None, {"input": np.zeros((200, 50), "f4")})[0] for _ in range(2))
    assert abs(first.mean()) < 0.1 and abs(first.std() - 1) < 0.1 and (first != second).any()


def test_only_tokens_are_integers():
    whole = np.arange(12).reshape(3, 4)
    for network, kind in ((nn.Embedding(12, 2), "tensor(int64)"), (nn.Linear(4, 2), "tensor(float)")):
        assert agrees(network, whole).get_inputs()[0].type == kind


def test_probabilities_have_the_temperature():
    model, x = model_of("dense"), np.full((1, 13, 17), 200, np.float32)
    model.temperature = 0.25
    logits, probabilities = session_of(to_onnx(model)).run(None, {"input": x})
    np.testing.assert_allclose(probabilities, special.softmax(4 * logits, 1), atol=1e-6)


def test_the_readers_network_takes_any_width():
    model = model_of("line reader")
    x = np.random.default_rng(0).integers(0, 256, (2, 32, 90, 4), np.uint8)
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


def test_a_forward_that_looks_at_its_numbers_is_refused_by_name(tmp_path):
    class Fickle(nn.Module):
        def forward(self, x):
            return x if x.sum() > 0 else -x

    with pytest.raises(InkgradError, match="Fickle cannot be exported: it asks for a tensor's numbers"):
        export(inkgrad.Model(Fickle(), Inputs((3,))), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
