"""One seed gives one result, however the steps are run."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from learners import bits, everything, fitted, perceptron, plain

import inkgrad
from inkgrad import Learner, nn, optim
from inkgrad.callbacks import Callback
from inkgrad.kernels.products import winograd


def autoencoder(data, **options):
    inkgrad.seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Dropout(0.1), nn.Normalize(), nn.Linear(784, 28, bias=False))
    optimizer = optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=0.01)
    return Learner((data.train.x, data.train.x[:, 14]), model, optimizer, nn.mse_loss, callbacks=[], **options)


def wide(data, **options):
    """Its second convolution takes Winograd's way, and its hidden layers skip zeros."""
    inkgrad.seed(0)
    convolutions = nn.Conv2d(1, 64, 4, stride=4), nn.ReLU(), nn.Conv2d(64, 64, 3, padding=1), nn.MaxPool2d(3)
    head = nn.Linear(256, 130), nn.ReLU(), nn.Linear(130, 120), nn.Tanh(), nn.Linear(120, 10)
    assert winograd.pays((64, 7, 7, 64), 64)
    return plain(data, nn.Sequential(nn.Normalize(33, 79), *convolutions, nn.Flatten(), *head), **options)


def orthogonal(data, **options):
    model = wide(data).model
    return Learner(data, model, optim.Muon(model.parameters(), 3e-3), callbacks=[], seed=0, **options)


@pytest.mark.parametrize("build", [plain, everything, autoencoder, wide, orthogonal])
def test_replay_and_eager_give_the_same_bits_on_any_number_of_threads(digits, build):
    expected = fitted(build(digits, replay=False), 2)
    assert expected.history["replayed"] == [False, False]
    for threads in (1, 2, 5):
        inkgrad.set_threads(threads)
        learner = fitted(build(digits), 2)
        assert learner.history["replayed"] == [True, True]
        assert bits(learner) == bits(expected)


def test_another_seed_gives_other_bits(digits):
    assert bits(fitted(plain(digits, seed=1))) != bits(fitted(plain(digits, seed=2)))


def test_watching_the_gradients_does_not_change_the_result(digits):
    class Watch(Callback):
        def after_step(self, learner):
            seen.append(learner.parameters()[0].grad.sum())

    seen = []
    assert bits(fitted(plain(digits, callbacks=[Watch()]), 2)) == bits(fitted(plain(digits), 2))
    assert len(set(seen)) == 32


CHANGES = {
    "rebind": lambda learner: setattr(learner.model[2].weight, "data", learner.model[2].weight.data * 0.5),
    "in place": lambda learner: learner.model[2].weight.data.__imul__(0.5),
    "freeze": lambda learner: setattr(learner.model[2].weight, "requires_grad", False),
    "dropout": lambda learner: setattr(learner.model[4], "p", 0.5),
    "lr": lambda learner: setattr(learner.optimizer, "lr", 0.01),
    "momentum": lambda learner: setattr(learner.optimizer, "momentum", 0.5),
    "smoothing": lambda learner: setattr(learner.loss, "label_smoothing", 0.2),
    "batch size": lambda learner: setattr(learner, "batch_size", 50),
    "layers": lambda learner: setattr(learner.model, "layers", (*learner.model.layers, lambda x: x * 2)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_replay_follows_changes_made_during_a_fit(digits, change):
    class Change(Callback):
        def after_epoch(self, learner):
            if len(learner.history) == 1:
                CHANGES[change](learner)

    def run(**options):
        learner = fitted(plain(digits, perceptron(nn.ReLU(), nn.Dropout(0.1)), **options), 2)
        return bits(learner), learner.history["valid_loss"]

    assert run(callbacks=[Change()]) == run(callbacks=[Change()], replay=False) != run()


def test_a_subclass_of_a_built_in_layer_runs_on_every_step(digits):
    class Counting(nn.ReLU):
        calls = 0

        def forward(self, x):
            Counting.calls += nn.is_training()
            return super().forward(x)

    fitted(plain(digits, perceptron(Counting())))
    assert Counting.calls == 16


def test_two_python_threads_train_and_predict_at_once(digits):
    expected = fitted(everything(digits))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: bits(fitted(everything(digits))), range(3))) == [bits(expected)] * 3
        labels = list(pool.map(expected.predict, digits.test.x))
    np.testing.assert_array_equal(labels, expected.predict(digits.test.x))


@pytest.mark.parametrize("method", [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()])
def test_a_child_process_trains_after_its_parent_has(digits, method):
    inkgrad.set_threads(2)
    expected = fitted(plain(digits))
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert bits(pool.apply_async(fitted, [plain(digits)]).get(120)) == bits(expected)
    copy = pickle.loads(pickle.dumps(expected))
    assert bits(fitted(copy)) == bits(fitted(expected))


@pytest.mark.parametrize("change", ["rebind", "in place", "layers", "scale", "alias", "training", "network"])
def test_predict_follows_every_change_to_a_network_of_the_librarys_layers(digits, change):
    learner, x = plain(digits), digits.test.x[:3]
    model, alias = learner.as_model(), learner.model[2].weight.data if change == "alias" else None
    before = [model.outputs(x) for _ in range(3)]
    changes = {
        "scale": lambda learner: setattr(learner.model[0], "std", 50.0),
        "alias": lambda learner: alias.fill(0.01),
        "training": lambda learner: learner.fit(1),
        "network": lambda learner: setattr(model, "network", perceptron(nn.Tanh())),
    }
    (CHANGES | changes)[change](learner)
    for _ in range(3):
        np.testing.assert_array_equal(model.outputs(x), model.network(x).data)
    assert (before[0] == before[2]).all() and (before[0] != model.outputs(x)).any()


def test_a_look_at_the_weights_after_predicting_leaves_them_unshared(digits):
    """Or each later use would copy them."""
    model = plain(digits).as_model()
    model.predict(digits.test.x[0])
    weight = model.network[2].weight
    weight.data.sum()
    assert weight.is_private()
