"""A network of the user's own opens with no code, or says why it cannot."""

import collections
import copy
import dataclasses
import json
import pickle
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from learners import bits, fitted
from own_networks import NETWORKS, OTHER_SIDES, ResNet, batch, made

import inkgrad
from inkgrad import InkgradError, Learner, Tensor, nn, optim
from inkgrad.callbacks import Checkpoint
from inkgrad.nn.module import outputs_in
from inkgrad.ops.node import STORED

FIXTURES = Path(__file__).parents[1] / "fixtures"
X = np.random.default_rng(0).normal(size=(6, 4)).astype(np.float32)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def reopened(network, path, example, **options):
    inkgrad.save(network, path, example, **options)
    return inkgrad.load(path)


def called(network, x):
    with inkgrad.no_grad():
        return [y.numpy() for y in outputs_in(network(*map(Tensor, outputs_in(x))))]


def learner_of(name, network, **options):
    def loss(outputs, targets):
        return (outputs_in(outputs)[0].clip(-9, 9) ** 2).mean()

    optimizer = optim.Adam(network.parameters(), 0.01)
    return Learner(
        (batch(name, 10), np.ones(10, "f4")), network, optimizer, loss, [], batch_size=5, **{"callbacks": []} | options
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_it_gives_the_same_bits_at_any_size_and_after_a_second_saving(name, path):
    network = made(name)
    once = reopened(network, path, batch(name, 4)).network
    twice = pickle.loads(pickle.dumps(reopened(once, path, batch(name, 4)).network))
    for x in [batch(name, 1), batch(name, 9), *([batch(name, 2, OTHER_SIDES[name])] if name in OTHER_SIDES else [])]:
        np.testing.assert_equal(called(once, x), called(network, x))
        np.testing.assert_equal(called(twice, x), called(network, x))
    assert repr(once).replace("()", "") == repr(network).replace("()", "")


@pytest.mark.parametrize("name", NETWORKS)
def test_it_trains_on_to_the_same_bits(name, path):
    first = fitted(learner_of(name, network := made(name)))
    first.save(path)
    loaded = inkgrad.load(path).network
    assert [p.shape for p in loaded.parameters()] == [p.shape for p in network.parameters()]
    assert bits(fitted(learner_of(name, loaded), 2))[1] == bits(fitted(learner_of(name, network), 2))[1]
    np.testing.assert_equal(called(loaded, batch(name, 5)), called(network, batch(name, 5)))


def test_outputs_keep_their_form(path):
    drawn, more = reopened(made("vae"), path, batch("vae", 2)).outputs(batch("vae", 300))
    assert (drawn.shape, more["code"].spread.shape) == ((300, 6), (300, 2))


def test_the_start_of_a_table_leaves_the_length_free(path):
    table = np.random.default_rng(0).normal(size=(9, 4))

    def network(x):
        return x + table[None, : x.shape[1]]

    longer = np.ones((2, 9, 4), np.float32)
    np.testing.assert_equal(
        called(reopened(network, path, X.reshape(2, 3, 4)).network, longer), called(network, longer)
    )


def test_an_axis_that_a_loop_pins_is_refused_at_other_sizes(path):
    loaded = reopened(made("recurrent"), path, batch("recurrent", 2)).network
    with pytest.raises(InkgradError, match=r"saved for inputs of shape \(any, 3, 3\), not \(2, 5, 3\)"):
        loaded(np.zeros((2, 5, 3), np.float32))


def test_its_parts_can_be_called_sliced_frozen_and_replaced(path):
    network, x = made("resnet"), np.ones((2, 5, 5, 4), np.float32)
    network.stem.freeze()
    loaded = reopened(network, path, batch("resnet", 2)).network
    np.testing.assert_equal(called(loaded.blocks[:2], x), called(network.blocks[:2], x))
    assert [p.requires_grad for p in loaded.parameters()][:3] == [False, False, True]
    loaded.head = nn.Linear(4, 7)
    assert reopened(loaded, path, batch("resnet", 2)).predict_proba(batch("resnet", 2)).shape == (2, 7)


def test_shared_layers_and_weights_stay_tied_and_are_stored_once(path):
    twice, other = nn.Linear(4, 4), nn.Linear(4, 4)
    other.weight = twice.weight
    loaded = reopened(nn.Sequential(twice, nn.ReLU(), twice, other), path, X).network
    assert loaded[0] is loaded[2] and loaded[3].weight is loaded[0].weight and len(loaded.parameters()) == 3
    assert path.read_bytes().count(twice.weight.data.tobytes()) == 1


def test_a_function_is_saved_with_what_its_closure_holds(path):
    scale, body = Tensor(np.full(4, 2, "f4"), requires_grad=True), nn.Sequential(nn.Linear(4, 4), nn.BatchNorm(4))

    def function(x):
        return body(x * scale) + scale

    loaded = reopened(function, path, X).network
    np.testing.assert_equal(called(loaded, X), called(function, X))
    assert len(loaded.parameters()) == 5


def test_a_library_layer_with_a_replaced_part_is_saved_as_it_is(path):
    attention, x = nn.MultiheadAttention(4, 2), X.reshape(2, 3, 4)
    attention.out_proj = nn.Linear(4, 9)
    np.testing.assert_equal(called(reopened(attention, path, x).network, x), called(attention, x))


def test_library_layers_that_forward_changes_are_stored_as_they_are_called(path):
    class Meddling(nn.Module):
        def __init__(self):
            self.direction, self.linear, self.leaky = nn.Parameter(X[:4]), nn.Linear(4, 4), nn.LeakyReLU(0.1)

        def forward(self, x):
            self.linear.weight, self.leaky.negative_slope = self.direction / self.direction.abs().sum(0), 0.5
            y, self.leaky.negative_slope = self.leaky(self.linear(x)), 0.1
            return self.leaky(y)

    np.testing.assert_equal(called(reopened(network := Meddling(), path, X).network, X), called(network, X))


def test_only_images_are_taken_to_be_classified_unless_it_is_said(path):
    assert reopened(ResNet(), path, batch("resnet", 2)).classes == ("0", "1", "2")
    assert reopened(ResNet(), path, batch("resnet", 2), classes=None).classes is None
    assert reopened(nn.Linear(4, 2), path, X).classes is None
    assert reopened(nn.Linear(4, 2), path, X, classes="ny").predict_names(X[0]) in "ny"


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/model-file.md").read_text("utf-8")
    exec(page.split("```python")[1].split("```")[0], names := {})
    assert [p.requires_grad for p in names["model"].network.parameters()] == [False, False, True, True]


CALLS = 0


@inkgrad.operation
def softplus(x):
    return np.logaddexp(0, x), lambda dy: dy / (1 + np.exp(-x))


class Odd(nn.Module):
    def __init__(self, change):
        self.linear, self.change = nn.Linear(4, 4), change
        self.calls, self.rng, self.total, self.seen = (
            0,
            np.random.default_rng(0),
            Tensor(np.zeros(4, "f4")),
            np.zeros(1),
        )

    def forward(self, x):
        return self.change(self, self.linear(x))


def counts(self, x):
    self.calls += nn.is_training()
    return x if self.calls < 1000 else 2 * x


def counts_outside(self, x):
    global CALLS
    CALLS += 1
    return x


def counts_in_an_array(self, x):
    self.seen += 1
    return x


def averages(self, x):
    with inkgrad.no_grad():
        self.total += x.mean(0)
    return x


def remembers(self, x):
    self.total = (self.total + x.mean(0)).detach()
    return x + self.total


@pytest.mark.parametrize(
    "change, why",
    [
        (counts, "changes Odd.calls"),
        (counts_outside, "changes CALLS"),
        (counts_in_an_array, "changes Odd.seen"),
        (averages, "in place"),
        (remembers, "an earlier call"),
        (lambda self, x: x if x.sum() > 0 else -x, r"asks for a tensor's numbers \(test_graph_files.py, line \d+\)"),
        (lambda self, x: softplus(x), "asks for a tensor's numbers"),
        (lambda self, x: x * (self.rng.random() < 0.9999), "changes Odd.rng"),
        (lambda self, x: x * (np.random.rand() < 0.9999), "NumPy's random state"),
        (lambda self, x: x * (random.random() < 0.9999), "Python's random state"),
        (lambda self, x: x + np.random.default_rng().normal(size=4), "array that changes"),
        (lambda self, x: x * (nn.step_generator().random() < 0.9999) if nn.is_training() else x, "NumPy's random"),
        (lambda self, x: x.relu() if len(x) > 100 else x, "other steps"),
        (lambda self, x: x.relu() if len(x) == 1 else x, "other steps"),
        (lambda self, x: x * min(len(x), 8), "not simply with a size"),
        (lambda self, x: x * min(len(x), 512), "not simply with a size"),
        (lambda self, x: x.relu() if len(x) % 8 == 0 else x, "other steps"),
        (lambda self, x: x * (2 if x.shape[0] == 32 else 1), "not simply with a size"),
        (lambda self, x: x.relu()[0] if len(x) == 1 else x, "other steps"),
    ],
)
def test_what_no_graph_describes_says_why_and_needs_its_code(change, why, path):
    network = Odd(change)
    before = copy.deepcopy([network.calls, network.seen, network.total.data, network.rng.bit_generator.state, CALLS])
    with pytest.warns(UserWarning, match=why):
        inkgrad.save(nn.Sequential(network), path, X)
    np.testing.assert_equal(
        [network.calls, network.seen, network.total.data, network.rng.bit_generator.state, CALLS], before
    )
    with pytest.raises(InkgradError, match=f"your own Odd.*{why}.*network="):
        inkgrad.load(path)
    loaded = inkgrad.load(path, network=nn.Sequential(Odd(change))).network
    np.testing.assert_array_equal(loaded[0].linear.weight.data, network.linear.weight.data)


def test_a_rule_on_the_users_own_batch_size_is_seen(path):
    network = Odd(lambda self, x: x.relu() if len(x) == self.calls else x)
    network.calls = 37
    with pytest.warns(UserWarning, match="other steps"):
        inkgrad.save(network, path, np.ones((37, 4)))
    with pytest.warns(UserWarning, match="other steps"):
        Learner((X, np.arange(6) % 4), network, optim.SGD(network.parameters()), batch_size=37).save(path)


@dataclasses.dataclass(slots=True)
class Pair:
    first: nn.Module
    values: nn.Module


class Held(nn.Module):
    def __init__(self, hold, take):
        inkgrad.seed(0)
        self.parts, self.take = hold(nn.Linear(4, 4), nn.BatchNorm(4)), take

    def forward(self, x):
        first, second = self.take(self.parts)
        return second(first(x))


HOLDERS = {
    "namespace": (lambda a, b: SimpleNamespace(first=a, more=[b]), lambda parts: (parts.first, parts.more[0])),
    "dataclass": (Pair, lambda parts: (parts.first, parts.values)),
    "deque": (lambda *layers: collections.deque(layers), tuple),
    "mapping": (lambda a, b: collections.UserDict(a=a, b=b), lambda parts: parts.values()),
}


@pytest.mark.parametrize("kind", HOLDERS)
def test_layers_in_a_plain_holder_train_and_are_saved_as_those_in_a_list(kind, path):
    def trained(network):
        optimizer, callbacks = optim.SGD(network.parameters()), [Checkpoint(path)]
        fitted(Learner((X, np.arange(6) % 4), network, optimizer, callbacks=callbacks), 2)
        return network

    expected, network = called(trained(Held(lambda *layers: list(layers), tuple)), X), trained(Held(*HOLDERS[kind]))
    for each in (network, inkgrad.load(path).network, inkgrad.load(path, network=Held(*HOLDERS[kind])).network):
        np.testing.assert_equal(called(each, X), expected)
        assert len(each.parameters()) == 4 and "BatchNorm" in repr(each)


def test_predictions_follow_a_layer_that_is_replaced_in_its_holder(path):
    model = reopened(Held(*HOLDERS["dataclass"]), path, X)
    model.predict(X)
    model.network.parts.values = nn.ReLU()
    np.testing.assert_equal(model.predict(X), np.maximum(called(model.network.parts.first, X)[0], 0))
    model = reopened(Held(*HOLDERS["deque"]), path, X)
    model.network.parts = collections.deque(model.network.parts)
    model.predict(X)
    model.network.parts[1] = nn.ReLU()
    np.testing.assert_equal(model.predict(X), np.maximum(called(model.network.parts[0], X)[0], 0))


def test_a_set_of_layers_is_refused_and_a_networks_owner_is_no_part_of_it(path):
    with pytest.raises(InkgradError, match=r"Held\.parts is a set"):
        Held(lambda *layers: set(layers), tuple).parameters()
    network = Held(*HOLDERS["deque"])
    network.frozen, network.trainer = {network.parts[0]}, SimpleNamespace(own=network, critic=nn.Linear(4, 1))
    assert len(network.parameters()) == len(reopened(network, path, X).network.parameters()) == 4


@pytest.mark.parametrize("name", ["resnet", "vae"])
def test_saving_after_each_epoch_changes_nothing(name, path):
    def outcome(*callbacks):
        return bits(fitted(learner_of(name, made(name), callbacks=callbacks), 3)), inkgrad.randn(1).item()

    assert outcome(Checkpoint(path)) == outcome()


def test_format_2_still_opens_whole():
    """Each fixture is a checkpoint of `learner_of` after one epoch; the JSON holds what it gave when it was written."""
    expected = json.loads((FIXTURES / "format-2.json").read_text())
    assert set(expected["operations"]) <= STORED.keys()  # a file may name any of them
    for name in ("resnet", "transformer"):
        model = inkgrad.load(file := FIXTURES / f"format-2-{name}.checkpoint")
        np.testing.assert_allclose(model.outputs(batch(name, 2)), expected[name]["outputs"], atol=1e-4)
        for network in (model.network, made(name)):
            (learner := learner_of(name, network)).restore(file)
            assert learner.fit()["loss"] == pytest.approx(expected[name]["losses"], rel=1e-3)
