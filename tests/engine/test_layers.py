import contextlib
import copy

import numpy as np
import pytest

import inkgrad
from inkgrad import Augment, InkgradError, Tensor, nn, no_grad
from inkgrad.autograd.steps import one_at_a_time


def test_a_fused_network_gives_the_bits_of_its_operations_one_by_one(rng):
    layers = [
        *(nn.Normalize(30, 80), nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 8, 3), nn.MaxPool2d(2), nn.ReLU(), nn.Normalize(0.1, 2), nn.Flatten(), nn.Linear(32, 5)),
        nn.BatchNorm(5),
    ]
    for norm in layers[2], layers[-1]:
        for tensor in norm.tensors():
            signs = 1 if tensor is norm.running_variance else rng.choice([-1, 1], tensor.size)
            tensor.data = rng.uniform(0.5, 2, tensor.size) * signs
    network, pixels, results = nn.Sequential(*layers), rng.integers(0, 256, (3, 12, 12), np.uint8), []

    @inkgrad.compile
    def step(network):
        predicted = network(pixels).detach()
        with nn.training():
            (output := network(pixels)).backward(np.arange(15).reshape(3, 5))
        return predicted, output

    for mode in (contextlib.nullcontext, one_at_a_time):
        with mode():
            outputs = step(twin := copy.deepcopy(network))
        results.append(
            [*(output.data for output in outputs), *twin.arrays().values(), *(p.grad for p in twin.parameters())]
        )
    for ours, expected in zip(*results, strict=True):
        np.testing.assert_array_equal(ours, expected)


def test_dropout_and_batch_norm_act_only_in_a_training_step(rng):
    x, dropout, norm = Tensor(rng.normal(5, 1, (50, 4)).astype("f4")), nn.Dropout(0.5), nn.BatchNorm(4)
    np.testing.assert_allclose(norm(dropout(x)).data, x.data, rtol=1e-4)
    assert not norm.running_mean.data.any()
    with nn.training():
        assert 60 < (dropout(x).data == 0).sum() < 140
        assert abs(norm(x).data.mean()) < 1e-5


@pytest.mark.parametrize(
    "layers, message",
    [
        ([nn.Flatten(), nn.Linear(100, 3)], r"layer 1, Linear.*\(2, 64\).*\(100, 3\)"),
        ([nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Conv2d(5, 4, 3)], r"layer 2, Conv2d.*\(2, 6, 6, 4\).*\(3, 3, 5, 4\)"),
        ([nn.Conv2d(1, 4, 9)], r"layer 0, Conv2d.*\(2, 8, 8, 1\).*\(9, 9, 1, 4\)"),
        ([nn.Conv2d(1, 4, 3), nn.BatchNorm(5)], r"layer 1, BatchNorm.*\(2, 6, 6, 4\).*\(5,\)"),
        ([nn.Conv2d(1, 4, 3), nn.MaxPool2d(7)], r"layer 1, MaxPool2d.*\(2, 6, 6, 4\).*\(7, 7\)"),
    ],
)
def test_layers_that_do_not_fit_are_named_with_both_shapes(layers, message):
    with pytest.raises(InkgradError, match=message), no_grad():
        nn.Sequential(*layers)(np.ones((2, 8, 8), np.uint8))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: nn.mse_loss(np.ones((5, 1)), np.ones(5)), r"\(5, 1\).*\(5,\)"),
        (lambda: nn.cross_entropy(np.ones((2, 3)), [0, 3]), "label 3 is out of range"),
        (lambda: nn.cross_entropy(np.ones((2, 3)), [0, -1]), "label -1 is out of range"),
        (lambda: nn.cross_entropy(np.ones((2, 3)), [0, 0.5]), "whole numbers"),
        (lambda: nn.cross_entropy(np.ones((2, 3)), [[0], [1]]), r"\(2, 3\).*\(2, 1\)"),
        (lambda: nn.ctc_loss(np.ones((1, 2, 3)), [[1, 1]]), "more frames"),
        (lambda: nn.ctc_loss(np.ones((1, 9, 3)), [[1, 3]]), "outside 1 to 2"),
        (lambda: nn.Linear(0, 3), "positive"),
        (lambda: nn.Linear(10**6, 10**6), "limit"),
        (lambda: nn.Linear(3, 3)(np.ones((0, 3))), "empty"),
        (lambda: nn.Sequential(nn.ReLU), r"nn.ReLU\(\)"),
    ],
)
def test_bad_arguments_name_their_cause(call, message):
    with pytest.raises(InkgradError, match=message):
        call()


def test_initial_weights_follow_their_stated_rule():
    uniform, normal = nn.Linear(400, 300), nn.Linear(400, 300, init="normal")
    assert 0.0499 < np.abs(uniform.weight.data).max() <= 0.05
    assert normal.weight.data.std() == pytest.approx(0.05, rel=0.01)
    assert not normal.bias.data.any()


class TestAugment:
    @pytest.fixture
    def bars(self):
        images = np.zeros((200, 29, 31), np.uint8)
        images[:, 7:22, 14:17] = 255
        return images

    @staticmethod
    def moments(images):
        """Each image's centre of mass, the lean of its long axis in degrees, and its spread down the page."""
        y, x = np.indices(images.shape[1:])
        mean = lambda values: (images * values).sum((1, 2)) / images.sum((1, 2))  # noqa: E731
        dy, dx = y - mean(y)[:, None, None], x - mean(x)[:, None, None]
        return mean(x), np.degrees(np.arctan2(2 * mean(dx * dy), mean(dy**2 - dx**2)) / 2), np.sqrt(mean(dy**2))

    def test_nothing_asked_changes_nothing(self, rng):
        images = rng.integers(0, 256, (3, 5, 17, 3), np.uint8)
        np.testing.assert_array_equal(Augment()(images), images)
        np.testing.assert_array_equal(Augment(flip=1)(images), images[:, :, ::-1])

    @pytest.mark.parametrize(
        "setting, moment, centre, reach",
        [
            ({"shift": 3}, 0, 15, 3),
            ({"rotation": 20}, 1, 0, 20),
            ({"shear": 10}, 1, 0, 10),
            ({"scale": 0.2}, 2, 4.32, 0.86),
        ],
    )
    def test_amounts_fill_their_stated_range(self, bars, setting, moment, centre, reach):
        measured = self.moments(Augment(**setting)(bars))[moment] - centre
        assert [measured.min(), measured.max()] == pytest.approx([-reach, reach], rel=0.12)

    def test_thickness_erasing_and_elastic_distortion(self, bars):
        widths = Augment(thickness=1)(bars)[:, 14].sum(1) / 255
        assert [widths.min(), widths.max()] == pytest.approx([1, 5], abs=0.1)
        wiped = Augment(erasing=0.5)(np.pad(np.ones((200, 20, 20)), [(0, 0), (1, 0), (1, 0)]))
        assert 70 < (wiped[:, 1:, 1:] == 0).any((1, 2)).sum() < 130
        wobble = Augment(elastic=2)(bars)[:, 10:19]
        centres = (wobble * np.arange(31)).sum(2) / wobble.sum(2) - 15
        assert 1 < np.abs(centres).max() < 2.3
        assert np.ptp(centres, axis=1).mean() > 0.5

    def test_the_key_decides(self, bars):
        augment = Augment(shift=2, rotation=10)
        np.testing.assert_array_equal(augment(bars, (1, 5)), augment(bars, (1, 5)))
        assert (augment(bars, (1, 5)) != augment(bars, (1, 6))).any((1, 2)).all()


def test_a_max_pool_keeps_nan_alone_and_inside_a_convolution(rng):
    x = rng.standard_normal((3, 6, 8, 1)).astype(np.float32)
    x[rng.random(x.shape) < 0.1] = np.nan
    expected = x.reshape(3, 3, 2, 4, 2, 1).max((2, 4))
    np.testing.assert_array_equal(nn.max_pool2d(Tensor(x), 2).numpy(), expected)
    fused = inkgrad.compile(lambda: nn.max_pool2d(nn.conv2d(Tensor(x), inkgrad.ones((1, 1, 1, 1))), 2))
    np.testing.assert_array_equal(fused().numpy(), expected)


def test_a_network_that_ends_in_squeeze_predicts_one_sample(rng):
    x, layer = rng.standard_normal((8, 3)).astype(np.float32), nn.Linear(3, 1)
    optimizer = inkgrad.optim.SGD(layer.parameters(), 0.1)
    learner = inkgrad.Learner((x, x[:, 0]), lambda x: layer(x).squeeze(), optimizer, nn.mse_loss)
    assert learner.predict(x[0]) == pytest.approx((x[0] @ layer.weight.numpy() + layer.bias.numpy()).item(), 1e-5)
