"""Every operation that runs on kernels, against central differences in float64."""

import numpy as np
import pytest
from gradients import assert_gradients_match

from inkgrad import Tensor, nn
from inkgrad.autograd import convolution, normalization, trace
from inkgrad.kernels.products import winograd


@pytest.mark.parametrize("n, inputs, outputs", [(7, 5, 3), (2, 9, 17)])
def test_linear(rng, n, inputs, outputs):
    def linear(x, w, b):
        layer = nn.Linear(inputs, outputs)
        layer.weight, layer.bias = w, b
        return nn.Sequential(nn.Normalize(0.3, 1.4), layer, nn.ReLU())(x)

    assert_gradients_match(
        linear, rng.normal(size=(n, inputs)), rng.normal(size=(inputs, outputs)), rng.normal(size=outputs)
    )


@pytest.mark.parametrize(
    "channels, size, options, pooled",
    [
        (2, (3, 2), {}, False),
        (2, (3, 3), {"stride": (2, 3), "padding": (1, 2)}, False),
        (1, (1, 1), {"padding": 2, "stride": 2}, False),
        (2, (2, 3), {"padding": 1, "stride": (2, 3), "dilation": 2}, False),
        (4, (3, 2), {"padding": 1, "groups": 2}, False),
        (4, (3, 3), {"padding": 1, "groups": 4, "stride": 2}, False),
        (3, (2, 3), {}, True),
        (8, (3, 2), {"padding": 1}, True),
        (8, (1, 2), {"stride": (1, 2)}, True),
    ],
)
def test_convolution(rng, channels, size, options, pooled):
    def convolve(*tensors):
        y = nn.conv2d(*tensors, **options)
        return nn.max_pool2d(y.relu(), 2) if pooled else y

    x, b = rng.normal(size=(2, 5, 6, channels)), rng.normal(size=4)
    w = rng.normal(size=(*size, channels // options.get("groups", 1), 4))
    assert_gradients_match(convolve, x, w, b)
    assert_gradients_match(lambda *tensors: convolve(Tensor(x), *tensors), w, b)


@pytest.mark.parametrize(
    "options", [{}, {"stride": 2, "padding": 1, "output_padding": 1}, {"groups": 2, "dilation": 2}]
)
def test_transposed_convolution_is_the_adjoint_of_convolution(rng, options):
    x, w = rng.normal(size=(2, 3, 4, 4)), rng.normal(size=(3, 2, 3, 4))
    assert_gradients_match(lambda *tensors: nn.conv_transpose2d(*tensors, **options), x, w)
    y = nn.conv_transpose2d(x, w, **options).data
    probe, forward = rng.normal(size=y.shape), {key: value for key, value in options.items() if key != "output_padding"}
    assert (y * probe).sum() == pytest.approx((nn.conv2d(probe, w, **forward).data * x).sum())


@pytest.mark.parametrize("pool", [convolution.max_pool2d, convolution.avg_pool2d])
@pytest.mark.parametrize("size, stride", [(2, None), ((3, 2), (1, 2))])
def test_pooling(rng, pool, size, stride):
    assert_gradients_match(lambda x: pool(x, size, stride), rng.normal(size=(2, 5, 5, 3)))


def test_batch_norm(rng):
    def normalise(*tensors):
        with nn.training():
            return normalization.batch_norm(*tensors, Tensor(np.full(3, 0.2)), Tensor(np.full(3, 1.5))).relu()

    x, w, b = rng.normal(0, 2, (4, 2, 3)), rng.normal(size=3), rng.normal(size=3)
    assert_gradients_match(normalise, x, w, b)
    assert_gradients_match(lambda x: normalization.batch_norm(x, *map(Tensor, (w, b, b, w * w))), x)


def test_winograd_convolution(rng, monkeypatch):
    monkeypatch.setattr(winograd, "pays", lambda *_: True)
    trace.memory.forget()
    x, w, b = rng.normal(size=(2, 5, 6, 2)), rng.normal(size=(3, 3, 2, 3)), rng.normal(size=3)
    assert_gradients_match(lambda *tensors: nn.conv2d(*tensors, padding=1).relu(), x, w, b)
    trace.memory.forget()


def test_dropout(rng):
    def chain(x, y):
        with nn.training((1, 2)):
            return nn.dropout(x * y, 0.3) + x

    assert_gradients_match(chain, rng.normal(size=(4, 5)), rng.normal(size=(4, 5)))


@pytest.mark.parametrize(
    "layer", [nn.Tanh(), nn.Sigmoid(), nn.SiLU(), nn.GELU(), nn.GELU("tanh"), nn.LeakyReLU(0.2), nn.Upsample((2, 3))]
)
def test_layers_without_weights(rng, layer):
    assert_gradients_match(layer, rng.normal(0, 2, size=(2, 3, 2, 2)))


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_cross_entropy(rng, smoothing):
    assert_gradients_match(lambda z: nn.cross_entropy(z, [0, 2, 2, 1], smoothing), rng.normal(size=(4, 3)))


def test_squared_error(rng):
    assert_gradients_match(nn.mse_loss, rng.normal(size=(4, 3)), rng.normal(size=(4, 3)))


@pytest.mark.parametrize("frames", [None, [6, 4, 1]])
def test_ctc(rng, frames):
    labels = [[1, 1, 2], [3, 2, -1], [-1, -1, -1]]
    assert_gradients_match(lambda z: nn.ctc_loss(z, labels, frames), rng.normal(size=(3, 6, 4)))
