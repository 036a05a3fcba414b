"""Several inputs and outputs, and whole numbers."""

import numpy as np
import pytest
from learners import fitted
from own_networks import batch, made

import inkgrad
from inkgrad import Dataset, InkgradError, Learner, nn, optim

pytestmark = pytest.mark.filterwarnings("ignore:training is stuck")


def learner_of(network, x, y, **options):
    return Learner(inkgrad.split((x, y)), network, optim.SGD(network.parameters()), callbacks=[], **options)


class Spy(nn.Module):
    def __init__(self, features):
        self.linear = nn.Linear(features, 2)

    def forward(self, x):
        self.seen = x
        return self.linear(x * 0.0)


def test_two_inputs_are_split_trained_saved_and_predicted(tmp_path):
    x, y = batch("two inputs", 20), np.arange(20) % 3
    learner = fitted(learner_of(made("two inputs"), x, y))
    learner.save(tmp_path / "model")
    model = inkgrad.load(tmp_path / "model")
    np.testing.assert_array_equal(model.predict_proba(x), learner.predict_proba(x))
    assert model.predict((x[0][3], x[1][3])) == learner.predict(x)[3]
    assert [part.shape for part in next(inkgrad.batches((x, y), 7))[0]] == [(7, 5), (7,)]
    for wrong, message in ((x[0], "tuple of 2 inputs"), ((x[0], x[1][:3]), "not 20 and 3")):
        with pytest.raises(InkgradError, match=message):
            model.predict(wrong)


def test_a_tuple_of_samples_is_still_one_input():
    assert Dataset(tuple(np.ones((8, 8, 8))), np.arange(8)).x.shape == (8, 8, 8)


def test_the_first_of_several_outputs_classifies():
    x, y = batch("vae", 20), np.arange(20) % 6
    learner = fitted(learner_of(made("vae"), x, y, loss=lambda outputs, y: nn.cross_entropy(outputs[0], y)))
    np.testing.assert_array_equal(learner.predict(x), learner.as_model().outputs(x)[0].argmax(1))


def test_an_output_of_the_whole_batch_is_trained_on_and_predicted():
    class Penalised(Spy):
        def forward(self, x):
            return self.linear(x), x.sum()

    def loss(outputs, y):
        return nn.cross_entropy(outputs[0], y) + outputs[1]

    x, y = np.ones((400, 3), np.float32), np.arange(400) % 2
    learner = fitted(learner_of(Penalised(3), x, y, loss=loss, batch_size=40))
    assert learner.as_model().outputs(x)[1] == 1200
    assert learner.evaluate()["loss"] == pytest.approx(120.7, abs=0.1)


def test_whole_numbers_are_never_rounded_and_floats_are_still_taken(tmp_path):
    x = 2**40 + np.arange(30).reshape(10, 3)
    learner = fitted(learner_of(spy := Spy(3), x, np.arange(10) % 2, metrics=[]))
    learner.predict(x)
    np.testing.assert_array_equal(spy.seen.data, x, strict=True)
    learner.predict(np.full((1, 3), 0.5))
    assert spy.seen.tolist() == [[0.5] * 3]
    learner.save(tmp_path / "model")
    assert inkgrad.load(tmp_path / "model", network=Spy(3)).predict(x).shape == (10,)


@pytest.mark.parametrize("layer", [nn.BatchNorm(4), nn.RMSNorm(4), nn.GELU("tanh")])
def test_layers_square_large_integers_as_floats(layer):
    x = np.random.default_rng(0).integers(0, 10**11, (8, 4))
    with nn.training():
        np.testing.assert_allclose(layer(x).data, layer(x.astype("f4")).data, rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_tokens_that_look_like_pixels_get_no_pixel_checks(dtype):
    x = np.zeros((10, 8, 8), dtype)
    x[:, 3, 3] = 99
    tokens = nn.Sequential(nn.Embedding(100, 1), nn.Flatten(), nn.Linear(64, 2))
    assert learner_of(tokens, x, np.arange(10) % 2).predict(99 - x.astype(int)).shape == (10,)
    with pytest.raises(InkgradError, match="light background"):
        learner_of(tokens[1:], x, np.arange(10) % 2).predict(99 - x)


def test_the_temperature_is_saved(tmp_path):
    model = learner_of(nn.Linear(3, 2), np.eye(3), [0, 1, 0]).as_model()
    model.temperature = 0.5
    model.save(tmp_path / "model")
    assert inkgrad.load(tmp_path / "model").temperature == 0.5


def test_calibration_finds_the_temperature_that_made_the_labels():
    rng, layer = np.random.default_rng(0), nn.Linear(3, 3, init="zeros")
    layer.weight.data[...], x = np.eye(3), rng.normal(size=(20_000, 3))
    y = (x / 0.5 + rng.gumbel(size=x.shape)).argmax(1)  # drawn from softmax(x / 0.5)
    learner = learner_of(layer, x, y, calibrate=True)
    learner.fit(1, lr=0)
    assert learner.as_model().temperature == pytest.approx(0.5, rel=0.08)
    np.testing.assert_array_equal(learner.predict_proba(x[:9]), learner.as_model().predict_proba(x[:9]))
