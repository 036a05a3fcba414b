import numpy as np
import pytest
from learners import bits, fitted, perceptron, plain
from scipy import special

import inkgrad
from inkgrad import Data, Dataset, InkgradError, Learner, Tensor, nn, optim
from inkgrad.callbacks import Callback, EarlyStopping, WeightAverage
from inkgrad.errors import DivergedError, TrainingWarning


def test_the_learner_takes_the_same_steps_as_a_loop_written_by_hand(digits):
    model = perceptron()
    for x, y in inkgrad.batches(digits.train, 64, shuffle=False):
        hidden = inkgrad.maximum(((x - 33) / 79).flatten(1) @ model[2].weight + model[2].bias, 0)
        loss = -nn.log_softmax(hidden @ model[4].weight + model[4].bias)[np.arange(len(y)), y].mean()
        loss.backward()
        for parameter in model.parameters():
            parameter.data -= 0.1 * parameter.grad
            parameter.grad = None
    learner = fitted(plain(digits, shuffle=False))
    for ours, expected in zip(learner.parameters(), model.parameters(), strict=True):
        np.testing.assert_allclose(ours.data, expected.data, atol=1e-5)


def test_every_sample_counts_once_even_in_a_short_last_batch(digits):
    learner = plain(digits, batch_size=1000)
    with pytest.warns(TrainingWarning):
        (epoch,) = learner.fit(1, lr=0)
    for prefix, loss, (x, y) in (("train", "loss", digits.train), ("valid", "valid_loss", digits.valid)):
        logits = learner.model(x).data.astype(float)
        assert epoch[f"{prefix}_accuracy"] == np.mean(logits.argmax(1) == y)
        assert epoch[loss] == pytest.approx(-special.log_softmax(logits, 1)[np.arange(len(y)), y].mean(), rel=1e-5)


def test_a_second_fit_goes_on_from_the_first(digits):
    assert bits(fitted(fitted(plain(digits), 1), 2)) == bits(fitted(plain(digits), 3))


def test_the_test_split_never_steers_training(digits):
    assert bits(fitted(plain(digits))) == bits(fitted(plain(Data(digits.train, digits.valid))))


def test_split_and_batches_keep_every_sample_once():
    train, valid = inkgrad.split((np.arange(101.0)[:, None], np.arange(101)), 0.2, seed=3)
    assert (len(train), len(valid)) == (81, 20)
    seen = [label for _, labels in inkgrad.batches(train, 16) for label in labels.tolist()]
    assert sorted([*seen, *valid.y]) == list(range(101))


def test_a_users_own_layer_loss_metric_and_optimizer_train(digits):
    class Swish(nn.Module):
        def __init__(self):
            self.slope = nn.Parameter([1.0])

        def forward(self, x):
            return x * (x * self.slope).sigmoid()

    class Descent:
        def __init__(self, params):
            self.params, self.lr = params, None

        def step(self):
            for p in self.params:
                p.data -= self.lr * p.grad

    def nll(logits, labels):
        return -nn.log_softmax(logits)[np.arange(len(labels)), labels].mean()

    def errors(logits, labels):
        return (logits.argmax(1) != labels).mean()

    model = perceptron(Swish())
    history = Learner(digits, model, Descent(model.parameters()), nll, [errors]).fit(3, 0.3, schedule=optim.cosine)
    assert history[-1]["valid_errors"] < 0.2
    assert history["replayed"] == [False] * 3
    assert model[3].slope.item() != 1


def test_a_plain_function_learns_a_regression(rng):
    x = rng.normal(size=(300, 2))
    w, b = Tensor(np.zeros((2, 1), "f4"), requires_grad=True), Tensor([0.0], requires_grad=True)
    learner = Learner((x, x @ [[2], [-3]] + 1), lambda x: x @ w + b, optim.SGD([w, b]), nn.mse_loss, callbacks=[])
    learner.fit(20)
    np.testing.assert_allclose(learner.predict([[1, 1], [0, 0]]), [[0], [1]], atol=1e-3)
    assert "lambda" in repr(learner)


@pytest.mark.parametrize("loss", [nn.mse_loss, lambda output, y: ((output - y) ** 2).mean()])
def test_a_loss_cannot_broadcast_to_a_square(rng, loss):
    model = nn.Linear(2, 1)
    with pytest.raises(InkgradError, match=r"\(30, 1\).*\(30,\)"):
        Learner((rng.normal(size=(30, 2)), rng.normal(size=30)), model, optim.SGD(model.parameters()), loss).fit()


def test_a_ctc_network_learns_lines_of_differing_width(rng):
    labels = rng.integers(1, 4, (200, 3))
    labels[::2, 2] = -1
    lines = np.zeros((200, 3, 6), np.float32)
    lines[:, :, ::2] = labels[:, None, :] == np.arange(1, 4)[:, None]
    targets = np.column_stack([(labels > 0).sum(1) * 2, labels])
    model = nn.Conv2d(1, 4, (3, 1))
    learner = Learner((lines, targets), model, optim.Adam(model.parameters(), 0.1), nn.CTCLoss(with_frames=True))
    assert learner.fit(20)[-1]["replayed"]
    np.testing.assert_array_equal(model(lines).data[:, 0, ::2].argmax(2), labels.clip(0))


@pytest.mark.parametrize(
    "x, y, message",
    [
        (np.zeros((0, 784)), [], "empty"),
        (np.zeros((3, 784)), [0, 1], "3 inputs but 2 targets"),
        (np.r_[np.zeros((2, 784)), np.full((1, 784), np.nan)], [0, 1, 2], "input 2 holds NaN"),
        (np.zeros((3, 784)), [0, 1, 10], "label 10 is out of range"),
        (np.zeros((3, 100)), [0, 1, 2], r"layer 2, Linear.*\(784, 70\)"),
    ],
)
def test_bad_data_names_its_cause(x, y, message):
    with pytest.raises(InkgradError, match=message):
        plain((x, y)).fit()


def test_an_optimizer_made_for_another_model_is_refused(digits):
    with pytest.raises(InkgradError, match="none of this model's parameters"):
        Learner(digits, perceptron(), optim.SGD(perceptron().parameters()))


def test_a_loss_that_is_not_finite_stops_the_run_at_the_same_step_however_it_runs(digits):
    messages = []
    for replay in (True, False):
        with pytest.raises(DivergedError, match=r"at step \d+ .*lower learning rate") as caught:
            plain(digits, replay=replay).fit(3, lr=1e8)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_a_run_stuck_at_chance_says_so(digits):
    with pytest.warns(TrainingWarning, match="stuck at chance"):
        plain(digits, batch_size=16).fit(3, lr=10)


class Snapshots(Callback):
    def before_fit(self, learner):
        self.weights, self.rates = [], []

    def after_step(self, learner):
        self.rates.append(learner.optimizer.lr)

    def before_validation(self, learner):
        self.weights.append(learner.parameters()[0].data.copy())


def test_early_stopping_goes_back_to_the_best_epoch(digits):
    scores = iter([0, 0.3, 0, 0.5, 0, 0.4, 0, 0.5, 0, 0.9])  # training's and validation's, in turn
    snapshots = Snapshots()
    metrics = {"score": lambda *_: next(scores)}
    learner = fitted(plain(digits, metrics=metrics, callbacks=[snapshots, EarlyStopping("valid_score", 2)]), 9)
    assert len(learner.history) == 4
    np.testing.assert_array_equal(learner.parameters()[0].data, snapshots.weights[1])


def test_weight_averaging_ends_on_the_mean_of_the_last_epochs(digits):
    snapshots = Snapshots()
    learner = fitted(plain(digits, callbacks=[snapshots, WeightAverage(3)]), 4)
    np.testing.assert_allclose(learner.parameters()[0].data, np.mean(snapshots.weights[1:], 0), atol=1e-7)


@pytest.mark.parametrize(
    "schedule, expected",
    [
        (optim.constant, [1] * 10),
        (optim.one_cycle, [0.5, 1, 1, 0.875, 0.75, 0.625, 0.5, 0.375, 0.25, 0.125]),
        (optim.cosine, np.cos(np.arange(10) * np.pi / 20) ** 2),
    ],
)
def test_each_step_gets_its_scheduled_rate(digits, schedule, expected):
    snapshots = Snapshots()
    learner = fitted(plain(digits, batch_size=201, callbacks=[snapshots]), 2, 0.2, schedule=schedule)
    np.testing.assert_allclose(snapshots.rates, np.multiply(expected, 0.2))
    assert learner.optimizer.lr == 0.2


def test_progress_and_repr_say_what_happened(digits, capsys):
    learner = fitted(plain(digits, callbacks=None), 2)
    assert f"valid accuracy {learner.history[-1]['valid_accuracy']:.2%}" in capsys.readouterr().out.splitlines()[1]
    assert all(text in repr(learner) for text in ("1,003 train", "55,660", "SGD(lr=0.1", "2 epochs"))


def test_a_callback_may_swap_the_training_set(digits):
    class Swap(Callback):
        def before_epoch(self, learner):
            learner.data.train = Dataset(digits.test.x, np.full(200, 3)) if learner.history else learner.data.train

    assert set(fitted(plain(digits, callbacks=[Swap()]), 4).predict(digits.test.x)) == {3}
