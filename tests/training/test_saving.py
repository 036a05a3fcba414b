import collections
import dataclasses
import itertools
import random
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from learners import bits, everything, fitted, perceptron, plain
from scipy import special

import inkgrad
from inkgrad import Data, InkgradError, Learner, Tensor, nn, optim
from inkgrad.callbacks import Callback, Checkpoint, EarlyStopping, WeightAverage
from inkgrad.nn.inputs import Inputs
from inkgrad.saving import modelfile

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.fixture
def model(digits, path):
    fitted(plain(digits), 2).save(path)
    return inkgrad.load(path)


def test_a_saved_model_predicts_as_the_learner_did(digits, path):
    learner = fitted(everything(digits))
    learner.save(path)
    model = inkgrad.load(path)
    np.testing.assert_array_equal(model.predict_proba(digits.test.x), learner.predict_proba(digits.test.x))
    assert model.classes == tuple("0123456789")
    assert model.training["history"] == learner.history
    assert model.training["optimizer"]["type"] == "AdamW"


def test_predict_takes_one_image_or_many_in_any_usual_form(model, digits):
    x, (w1, b1, w2, b2) = digits.train.x, model.network.arrays().values()
    expected = special.softmax(np.maximum((x.reshape(-1, 784) - 33.0) / 79 @ w1 + b1, 0) @ w2 + b2, 1)
    for images in (x, x.reshape(-1, 784), x[:, None], x[..., None], x.astype(float), np.asfortranarray(x)):
        np.testing.assert_allclose(model.predict_proba(images), expected, atol=1e-5)
    assert [model.predict(image) for image in (x[0], x[1].ravel(), x[2].tolist())] == expected[:3].argmax(1).tolist()
    assert model.predict(x[:1]).shape == (1,)
    assert model.predict_names(x[0]) == str(expected[0].argmax())


def test_predictions_follow_the_weights(model, digits):
    model.predict(digits.test.x[0])
    model.network[4].bias.data[3] += 100
    assert model.predict(digits.test.x[0]) == 3
    model.network[4].bias.data = np.eye(10)[5] * 200
    assert model.predict(digits.test.x[0]) == 5


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda x: x / 255, "from 0 to 1, but .* from 0 to 255"),
        (lambda x: (x / 255 - 0.13) / 0.31, "on that scale"),
        (lambda x: x * 257.0, "on that scale"),
        (lambda x: 255 - x, "image 0 has a light background"),
        (lambda x: np.r_[x, 255 - x[:1]], "image 1003 has a light background"),
        (lambda x: np.r_[x, np.full((1, 28, 28), np.nan)], "input 1003 holds NaN"),
        (lambda x: x[:, :27], r"\(28, 28\).*\(1003, 27, 28\)"),
        (lambda x: x[:0], "empty"),
        (lambda x: "seven.png", "array of numbers"),
    ],
)
def test_inputs_unlike_the_training_data_name_their_cause(model, digits, spoil, message):
    with pytest.raises(InkgradError, match=message):
        model.predict(spoil(digits.train.x))


def test_a_blank_image_is_no_error_and_check_can_be_waived(model, digits):
    assert model.predict(np.zeros((28, 28), np.uint8)) in range(10)
    assert len(model.predict(255 - digits.test.x, check=False)) == 200


def test_a_model_trained_on_unit_floats_refuses_raw_pixels(digits):
    learner = plain(Data((digits.train.x / 255, digits.train.y)))
    with pytest.raises(InkgradError, match="trained on pixels from 0 to 1"):
        learner.predict(digits.test.x)


def test_an_ensemble_keeps_its_members_columns_whichever_files_they_came_from():
    def member(**training):
        return inkgrad.Model(nn.Linear(2, 2), Inputs((2,)), ("no", "yes"), training)

    first, second = (member(data=name, columns=["age", "height"]) for name in ("a.csv", "b.csv"))
    assert inkgrad.ensemble([first, second]).training["columns"] == ["age", "height"]
    assert "data" not in inkgrad.ensemble([first, second]).training
    assert len(inkgrad.ensemble([member(columns=[]), member()]).network) == 2
    with pytest.raises(inkgrad.InkgradError, match="same columns"):
        inkgrad.ensemble([first, member(columns=["height", "age"])])


def test_an_ensemble_saves_and_loads_as_one_model(digits, path):
    members = [fitted(plain(digits, seed=seed)).as_model() for seed in range(3)]
    inkgrad.ensemble(members).save(path)
    expected = np.mean([member.outputs(digits.test.x) for member in members], 0)
    np.testing.assert_allclose(inkgrad.load(path).outputs(digits.test.x), expected, atol=1e-5)


def rewritten(path, **changes):
    header, arrays = modelfile.read(path)
    modelfile.write(path, header | changes, arrays)
    return path.read_bytes()


@pytest.mark.parametrize(
    "content, message",
    [
        (lambda path: path.read_bytes()[:-5], "cut short"),
        (lambda path: b"", "not an inkgrad model"),
        (lambda path: b"\x80\x04a pickle", "not an inkgrad model"),
        (lambda path: safetensors.numpy.save({"w": np.ones(3)}), "not an inkgrad model"),
        (lambda path: rewritten(path, format_version=3), "newer inkgrad"),
        (lambda path: rewritten(path, inputs=7), "damaged"),
        (lambda path: rewritten(path, classes=["a", "b"]), "2 class names"),
        (
            lambda path: rewritten(path, architecture={"type": "Linear", "in_features": 9999, "out_features": 9999}),
            "more weights",
        ),
    ],
)
def test_a_bad_file_gets_a_one_line_error(model, path, content, message):
    path.write_bytes(content(path))
    with pytest.raises(InkgradError, match=message) as caught:
        inkgrad.load(path)
    assert "\n" not in str(caught.value)


def test_a_failed_save_leaves_the_earlier_file(model, path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    model.training["note"] = "changed"
    with pytest.raises(OSError, match="no space"):
        model.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


class Interrupt(Callback):
    def __init__(self, step):
        self.step = step

    def after_step(self, learner):
        if learner.step == self.step:
            raise KeyboardInterrupt


class Noise(nn.Module):
    def __init__(self):
        self.size, self.seen = nn.Parameter([0.1]), np.zeros(1)

    def forward(self, x):
        if not nn.is_training():
            return x
        self.seen += 1
        return x + self.size * nn.step_generator().normal(size=x.shape) / self.seen


class Momentum:
    def __init__(self, params, lr):
        self.params, self.lr, self.velocity = params, lr, {}

    def step(self):
        for p in self.params:
            self.velocity[id(p)] = 0.5 * self.velocity.get(id(p), 0) + p.grad
            p.data -= self.lr * self.velocity[id(p)]


def own_parts(data, **options):
    model = perceptron(Noise(), Tensor.tanh)
    return Learner(data, model, Momentum(model.parameters(), 0.1), schedule=optim.cosine, **options)


def plain_function(data, **options):
    w = Tensor(np.zeros((784, 10), "f4"), requires_grad=True)
    return Learner(data, lambda x: x.flatten(1) / 255 @ w, optim.Adam([w]), **options)


@pytest.mark.parametrize("build", [everything, own_parts, plain_function])
@pytest.mark.parametrize("cut", [20, 70])
def test_a_resumed_script_ends_on_the_same_bits(digits, path, build, cut):
    def script(*extra, resume=None):
        learner = build(digits, callbacks=[Checkpoint(path), WeightAverage(3), EarlyStopping(), *extra])
        learner.fit(2, resume=resume)
        return fitted(learner, 3, 0.003, resume=resume)

    expected = bits(script())
    with pytest.raises(KeyboardInterrupt):
        script(Interrupt(cut))
    assert bits(script(resume=path)) == expected
    assert bits(script(resume=path)) == expected  # and once more, when there is nothing left to do


def test_resuming_with_other_settings_or_data_is_refused(digits, path):
    fitted(plain(digits, callbacks=[Checkpoint(path)]))
    with pytest.raises(InkgradError, match="batch_size 64, not 32"):
        plain(digits, batch_size=32).fit(resume=path)
    with pytest.raises(InkgradError, match="other training data"):
        plain(Data(digits.valid)).fit(resume=path)


class Each(Callback):
    """Calls `change(self, learner)` after each epoch."""

    def __init__(self, change, **held):
        vars(self).update(held, change=change)

    def after_epoch(self, learner):
        self.change(self, learner)


def resumes_exactly(script, cut):
    expected = script()
    with pytest.raises(KeyboardInterrupt):
        script(Interrupt(cut))
    assert script(resume=True) == expected


def prunes(self, learner):
    self.mask.flat[learner.step // 2] = 0


def replaces(self, learner):
    self.mask, self.weights, self.rows = self.mask / 2, self.weights + 1, self.rows + 1


@pytest.mark.parametrize("change", [prunes, replaces])
def test_an_array_that_others_hold_too_is_filled_unless_the_run_had_replaced_it(path, change):
    def script(*extra, resume=False):
        x, mask, w = TABLE[0].astype("f4"), np.ones((3, 2), "f4"), Tensor(np.eye(3, 2, dtype="f4"), requires_grad=True)
        callbacks = [Each(change, mask=mask, weights=w.data, rows=x[:2]), Checkpoint(path), *extra]
        learner = Learner((x, TABLE[1]), lambda x: x @ (w * mask), optim.SGD([w]), batch_size=4, callbacks=callbacks)
        return bits(fitted(learner, 4, resume=path if resume else None)), mask.tolist(), x.tolist()

    resumes_exactly(script, 5)


def changes_settings(self, learner):
    learner.optimizer.weight_decay += 0.01
    learner.optimizer.param_groups[1]["lr"] *= 0.5
    learner.optimizer.lr *= 0.9
    learner.loss.label_smoothing += 0.05
    learner.batch_size, learner.shuffle = 12 - learner.batch_size, not learner.shuffle


def grouped_learner(*callbacks, weight_decay=0.0):
    inkgrad.seed(0)
    layer = nn.Linear(3, 2)
    optimizer = optim.SGD([{"params": [layer.weight]}, {"params": [layer.bias], "lr": 0.2}], 0.1, 0.5, weight_decay)
    return Learner(TABLE, layer, optimizer, batch_size=4, callbacks=[Each(changes_settings), *callbacks])


@pytest.mark.parametrize("cut", [3, 8])
def test_settings_that_a_callback_changed_are_resumed_as_they_had_become(path, cut):
    def script(*extra, resume=False):
        learner, earlier = grouped_learner(Checkpoint(path), *extra), path if resume else None
        learner.fit(3, resume=earlier)
        return bits(fitted(learner, 3, resume=earlier)), learner.batch_size, learner.optimizer.lr

    resumes_exactly(script, cut)
    with pytest.raises(InkgradError, match=r"'weight_decay': 0\.0,.*not .*'weight_decay': 0\.5"):
        grouped_learner(weight_decay=0.5).fit(3, resume=path)


def test_a_loss_that_a_callback_replaced_by_another_kind_is_not_resumed_in_silence(path):
    small_learner(Each(lambda _, learner: setattr(learner, "loss", nn.NLLLoss())), Checkpoint(path)).fit(1)
    with pytest.raises(InkgradError, match=r"had come to loss .*NLLLoss"):
        small_learner().fit(1, resume=path)


@dataclasses.dataclass(slots=True)
class Tally:
    steps: int = 0


class Wrapped:
    """An optimizer inside another, with state of every usual kind."""

    def __init__(self, parameters, log):
        self.inner, self.tally, self.late, self.log = optim.Adam(parameters, 0.01), Tally(), None, log
        self.flat = parameters[-1].data.reshape(-1)
        self.chances = random.Random(0), np.random.RandomState(0), np.random.Generator(np.random.Philox(0))
        self.counts, self.seen, self.phase = {}, set(), self.early

    def early(self):
        return 1.0

    def later(self):
        return 0.5

    def step(self):
        self.tally.steps += 1
        self.late, self.phase = self.late or Tally(), self.later if self.tally.steps > 3 else self.phase
        self.late.steps += 2
        self.counts.setdefault("by thirds", collections.Counter())[self.tally.steps % 3] += 1
        self.seen.add(self.tally.steps)
        noise = sum(chance.random() for chance in self.chances)
        self.inner.lr = self.phase() * noise / (100 + self.late.steps + self.counts["by thirds"][0] + len(self.seen))
        self.inner.step()
        self.flat *= 0.99


class Annealed(nn.Module):
    def __init__(self):
        self.linear, self.steps, self.rng, self.level = nn.Linear(3, 2), 0, np.random.default_rng(0), None

    def forward(self, x):
        if nn.is_training():
            self.steps += 1
            self.level = (x.mean(0) + (0 if self.level is None else self.level / 2)).detach()
            x = x + self.level + self.rng.normal(size=3) / self.steps
        return self.linear(x)


class WarmingLoss:
    calls = 0

    def __call__(self, logits, labels):
        self.calls += 1
        return nn.cross_entropy(logits, labels) * self.calls


TABLE = np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 2


def test_whatever_a_users_objects_hold_is_resumed(path):
    def script(*extra, resume=None):
        inkgrad.seed(0)
        network = Annealed()
        with (path.parent / "log").open("w") as log:
            optimizer, callbacks = Wrapped(network.parameters(), log), [Checkpoint(path), *extra]
            learner = Learner(TABLE, network, optimizer, WarmingLoss(), [], batch_size=4, callbacks=callbacks)
            optimizer.learner, optimizer.place = learner, path
            return bits(fitted(learner, 4, resume=resume))

    expected = script()
    with pytest.raises(KeyboardInterrupt):
        script(Interrupt(5))
    assert script(resume=path) == expected


def small_learner(*callbacks):
    network = nn.Linear(3, 2)
    return Learner(TABLE, network, optim.Adam(network.parameters()), callbacks=callbacks)


@pytest.mark.parametrize("held", [itertools.count(), (i for i in range(9))])
def test_what_cannot_be_stored_is_refused_by_name(path, held):
    (callback := Callback()).counter = {"a": held}
    with pytest.raises(InkgradError, match=r"cannot store Callback.counter\['a'\].*state_dict"):
        small_learner(callback).save_checkpoint(path)
    assert not path.exists()


def test_a_restore_that_fails_changes_nothing(path):
    class Fussy(Callback):
        def load_state_dict(self, state):
            raise KeyError("best")

    fitted(small_learner(Fussy()), 3).save_checkpoint(path)
    learner = fitted(small_learner(Fussy()))
    before = bits(learner), learner.step
    with pytest.raises(InkgradError, match="best"):
        learner.restore(path)
    assert (bits(learner), learner.step, learner.optimizer.memory["count.0"].item()) == (*before, 1)


def test_a_model_with_a_users_layer_loads_into_their_network(digits, path):
    learner = fitted(own_parts(digits, callbacks=[]))
    with pytest.warns(UserWarning, match="only the weights"):
        learner.save(path)
    with pytest.raises(InkgradError, match=r"your own Noise.*network="):
        inkgrad.load(path)
    model = inkgrad.load(path, network=perceptron(Noise(), Tensor.tanh))
    np.testing.assert_array_equal(model.predict_proba(digits.test.x), learner.predict_proba(digits.test.x))


def test_format_1_still_opens_whole(digits):
    """The fixture is `everything(digits)` after one epoch; the .npy holds what it gave when it was written."""
    model = inkgrad.load(FIXTURES / "format-1.checkpoint")
    np.testing.assert_allclose(model.outputs(digits.test.x[:8]), np.load(FIXTURES / "format-1.npy"), atol=1e-4)
    assert (model.classes, model.training["epochs"]) == (tuple("0123456789"), 1)
    learner = everything(digits)
    learner.restore(FIXTURES / "format-1.checkpoint")
    assert learner.step == learner.optimizer.memory["count.0"].item() == 16
    assert learner.fit()["epoch"] == [1, 2]
