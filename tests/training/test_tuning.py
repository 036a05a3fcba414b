"""Parameter groups, clipping, schedulers, the rate finder, freezing, batches and regression."""

import numpy as np
import pytest

import inkgrad
from inkgrad import InkgradError, Learner, datasets, nn, optim
from inkgrad.callbacks import Checkpoint


def network():
    inkgrad.seed(0)
    body = nn.Sequential(nn.Normalize(), nn.Flatten(), nn.Linear(784, 16), nn.BatchNorm(16), nn.ReLU())
    return nn.Sequential(body, nn.Linear(16, 10))


def with_gradients(*gradients):
    parameters = [nn.Parameter(np.ones(len(gradient))) for gradient in gradients]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient
    return parameters


def test_each_group_has_its_own_settings_and_keeps_its_share_of_the_rate():
    a, b, c = with_gradients([1.0], [1.0], [1.0])
    optimizer = optim.SGD([{"params": [a]}, {"params": [b], "lr": 0.01, "weight_decay": 1}], lr=0.1)
    optimizer.add_param_group({"params": c, "lr": 0.2})
    optimizer.lr = 0.2
    optimizer.step()
    assert [p.item() for p in (a, b, c)] == pytest.approx([0.8, 0.96, 0.6])
    for group in optimizer.param_groups:
        group["lr"] /= 2
    assert [group["lr"] for group in optimizer.param_groups] == pytest.approx([0.1, 0.01, 0.2])
    assert optim.SGD([{"params": a, "lr": 0.02}, {"params": b, "lr": 0.5}]).lr == 0.5
    for groups, message in (([{"params": a, "betas": (0, 0)}], "cannot have betas"), ([{"params": a}] * 2, "two")):
        with pytest.raises(InkgradError, match=message):
            optim.SGD(groups)


def test_clipping_shortens_the_gradients_as_one_vector():
    a, b = with_gradients([3.0, 0.0], [4.0])
    optim.SGD([a, b], lr=1, max_grad_norm=0.5).step()
    assert [*a.tolist(), *b.tolist()] == pytest.approx([0.7, 1, 0.6])
    assert optim.clip_grad_norm_([a, b], 10).item() == 5 and b.grad[0] == 4
    assert optim.clip_grad_norm_([a, b], 1).item() == 5 and b.grad[0] == pytest.approx(0.8)


@pytest.mark.parametrize(("momentum", "centered"), [(0, False), (0.5, True)])
def test_rmsprop_follows_its_equations(momentum, centered, rng):
    parameter, (weights, mean, square, velocity) = nn.Parameter(np.zeros(5)), np.zeros((4, 5))
    optimizer = optim.RMSprop([parameter], 0.1, 0.9, weight_decay=0.2, momentum=momentum, centered=centered)
    for parameter.grad in rng.normal(size=(4, 5)):
        g = parameter.grad + 0.2 * weights
        mean, square = 0.9 * mean + 0.1 * g, 0.9 * square + 0.1 * g**2
        velocity = momentum * velocity + g / (np.sqrt(square - centered * mean**2) + 1e-8)
        weights = weights - 0.1 * velocity
        optimizer.step()
    np.testing.assert_allclose(parameter.data, weights, rtol=1e-4)


def test_groups_clipping_and_a_scheduler_give_the_same_bits_compiled_or_not_and_resumed(digits, tmp_path):
    class Crash(inkgrad.callbacks.Callback):
        def before_epoch(self, learner):
            if len(learner.history) == 3:
                raise KeyboardInterrupt

    def run(*callbacks, resume=None, **options):
        model = network()
        groups = [{"params": model[0].parameters(), "lr": 1e-3, "momentum": 0.5}, {"params": model[1].parameters()}]
        optimizer = optim.RMSprop(groups, max_grad_norm=0.5)
        callbacks = [optim.StepLR(optimizer, 2, 0.5), *callbacks]
        history = Learner(digits.train, model, optimizer, callbacks=callbacks, **options).fit(5, resume=resume)
        return history["lr"], history["loss"]

    with pytest.raises(KeyboardInterrupt):
        run(Checkpoint(path := tmp_path / "run.checkpoint"), Crash())
    assert run() == run(replay=False) == run(resume=path)
    assert run()[0] == [0.01, 0.01, 0.005, 0.005, 0.0025]


def test_a_plateau_lowers_the_rate_after_its_patience(digits):
    optimizer, rates = optim.SGD((model := network()).parameters(), 1.0), []
    plateau = optim.ReduceLROnPlateau(optimizer, factor=0.5, patience=1, min_lr=0.2)
    for loss in [5, 4, 4, 4, 3, 3.5, 3, 3, 3]:
        plateau.step(loss)
        rates.append(optimizer.lr)
    assert rates == [1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.2]
    with pytest.raises(InkgradError, match="both set the rate"):
        Learner(digits, model, optimizer, callbacks=[plateau]).fit(schedule=optim.cosine)


def test_lr_find_suggests_a_rate_that_trains_and_leaves_no_trace(digits):
    searched, untouched = (Learner(digits, m, optim.Adam(m.parameters()), callbacks=[]) for m in (network(), network()))
    search = searched.lr_find()
    assert 1e-3 < search.suggestion < 0.2 and search.plot().axes[0].get_xscale() == "log"
    ours, theirs = (learner.fit(3, search.suggestion) for learner in (searched, untouched))
    assert ours["valid_loss"] == theirs["valid_loss"] and ours[-1]["valid_accuracy"] > 0.8


def test_a_frozen_body_stays_as_it_is_under_a_new_head_until_it_is_unfrozen(digits):
    model = network()
    before = {name: array.copy() for name, array in model[0].freeze().arrays().items()}
    model[-1] = head = nn.Linear(16, 10, init="zeros")
    learner = Learner(digits, model, optim.AdamW(model.parameters(), 0.01), callbacks=[])
    learner.fit(2)
    assert head.weight.data.any() and all((model[0].arrays()[name] == array).all() for name, array in before.items())
    model.unfreeze()
    learner.fit(1)
    assert not any((model[0].arrays()[name] == array).all() for name, array in before.items())


def test_batches_can_be_walked_again_and_take_a_list_of_pairs():
    batches = inkgrad.batches([(np.full(3, i), i) for i in range(10)], 4)
    first, second = ([label for x, y in batches for label in y.tolist()] for _ in range(2))
    assert len(batches) == 3 and first != second and sorted(first) == sorted(second) == list(range(10))
    x, y = next(inkgrad.batches(zip(np.eye(2), [5, 6], strict=True), shuffle=False))
    assert x.tolist() == [[1, 0], [0, 1]] and y.tolist() == [5, 6]


@pytest.mark.parametrize("loss", [nn.mse_loss, nn.huber_loss])
def test_regression_from_a_table_to_the_predict_command(loss, tmp_path, rng):
    from typer.testing import CliRunner

    from inkgrad.cli.app import app

    x = rng.normal([80, 1970], [20, 30], (300, 2))
    price = 0.05 * x[:, 0] + 0.01 * (x[:, 1] - 1970)
    np.savetxt(table := tmp_path / "houses.csv", np.c_[x, price], "%.4f", ",", header="area,year,target", comments="")
    data = datasets.load(table)
    model = nn.Sequential(nn.Normalize.of(data.train.x), nn.Linear(2, 1))
    learner = Learner(data, model, optim.SGD(model.parameters(), 0.2), loss, callbacks=[])
    learner.fit(20)
    assert learner.evaluate(data.valid)["loss"] < 1e-4
    learner.save(path := tmp_path / "price.safetensors")
    heading, *rows = CliRunner().invoke(app, ["predict", str(path), str(table)]).output.split()
    assert heading == "index,prediction"
    np.testing.assert_allclose([float(row.split(",")[1]) for row in rows], price, atol=1e-2)
