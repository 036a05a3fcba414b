"""Every operation that runs on kernels, against central differences in float64."""

import numpy as np
import pytest
from gradients import assert_gradients_match

from inkgrad import Tensor, nn
from inkgrad.autograd import convolution, linear, normalization, pointwise, winograd


@pytest.mark.parametrize("options", [{}, {"relu": True}, {"sparse": True, "scale": 0.7, "offset": -0.3}])
@pytest.mark.parametrize("n, inputs, outputs", [(7, 5, 3), (2, 9, 17)])
def test_linear(rng, n, inputs, outputs, options):
    x = rng.normal(size=(n, inputs)) * (rng.random((n, inputs)) < 0.5)
    w, b = rng.normal(size=(inputs, outputs)), rng.normal(size=outputs)
    assert_gradients_match(lambda *tensors: linear.linear(*tensors, **options), x, w, b)


@pytest.mark.parametrize(
    "channels, size, options",
    [
        (2, (3, 2), {}),
        (2, (3, 3), {"stride": (2, 3), "padding": (1, 2), "relu": True, "scale": 0.5, "offset": 0.2}),
        (1, (1, 1), {"padding": 2, "stride": 2}),
        (3, (2, 3), {"pool": True, "relu": True}),
        (8, (3, 2), {"pool": True, "relu": True, "padding": 1, "scale": 2.0}),
        (8, (1, 2), {"pool": True, "stride": (1, 2)}),
    ],
)
def test_convolution(rng, channels, size, options):
    x, w, b = rng.normal(size=(2, 5, 6, channels)), rng.normal(size=(*size, channels, 3)), rng.normal(size=3)
    assert_gradients_match(lambda *tensors: convolution.conv2d(*tensors, **options), x, w, b)
    assert_gradients_match(lambda *tensors: convolution.conv2d(Tensor(x), *tensors, **options), w, b)


@pytest.mark.parametrize("pool", [convolution.max_pool2d, convolution.avg_pool2d])
@pytest.mark.parametrize("size, stride", [(2, None), ((3, 2), (1, 2))])
def test_pooling(rng, pool, size, stride):
    assert_gradients_match(lambda x: pool(x, size, stride), rng.normal(size=(2, 5, 5, 3)))


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(rng, training, relu):
    def normalise(*tensors):
        running = Tensor(np.full(3, 0.2)), Tensor(np.full(3, 1.5))
        if not training:
            return normalization.batch_norm(*tensors, *running, relu=relu)
        with nn.training():
            return normalization.batch_norm(*tensors, *running, relu=relu)

    assert_gradients_match(normalise, rng.normal(3, 2, (4, 2, 3)) - 3, rng.normal(size=3), rng.normal(size=3))


def test_winograd_convolution(rng, monkeypatch):
    monkeypatch.setattr(winograd, "pays", lambda *_: True)
    x, w, b = rng.normal(size=(2, 5, 6, 2)), rng.normal(size=(3, 3, 2, 3)), rng.normal(size=3)
    assert_gradients_match(lambda *tensors: convolution.conv2d(*tensors, padding=1, relu=True), x, w, b)


def test_pointwise(rng):
    def chain(x, y):
        with nn.training(np.array([1, 2])):
            return pointwise.average([nn.dropout(nn.relu(pointwise.affine(x, 2, 0.5)), 0.3), y, x])

    assert_gradients_match(chain, rng.normal(size=(4, 5)), rng.normal(size=(4, 5)))


@pytest.mark.parametrize("curve", [pointwise.tanh, pointwise.sigmoid])
def test_curves(rng, curve):
    assert_gradients_match(curve, rng.normal(0, 2, size=(4, 5)))


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_cross_entropy(rng, smoothing):
    assert_gradients_match(lambda z: nn.cross_entropy(z, [0, 2, 2, 1], smoothing), rng.normal(size=(4, 3)))


def test_squared_error(rng):
    assert_gradients_match(nn.mse_loss, rng.normal(size=(4, 3)), rng.normal(size=(4, 3)))


@pytest.mark.parametrize("frames", [None, [6, 4, 1]])
def test_ctc(rng, frames):
    labels = [[1, 1, 2], [3, 2, -1], [-1, -1, -1]]
    assert_gradients_match(lambda z: nn.ctc_loss(z, labels, frames), rng.normal(size=(3, 6, 4)))
