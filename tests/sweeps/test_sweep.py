import csv
import functools
import itertools
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import inkgrad
from inkgrad import Data, InkgradError, Learner, callbacks, nn, optim, sweep
from inkgrad.sweeps import Results, Run, sweep_recipe

quick = functools.partial(sweep, jobs=1, progress=False)


@functools.cache
def blobs():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    x = rng.normal(size=(3, 8))[y] + rng.normal(size=(900, 8))
    return Data((x[:500], y[:500]), (x[500:700], y[500:700]), (x[700:], y[700:]))


class SignDescent(optim.Optimizer):
    def step(self):
        for parameter in self.parameters:
            parameter.data -= self.lr * np.sign(parameter.grad)


def build(seed, lr=0.1, optimizer=optim.SGD, **options):
    model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))
    return Learner(blobs(), model, optimizer(model.parameters(), lr), epochs=2, **options)


def build_and_fit(seed, **settings):
    learner = build(seed, **settings)
    learner.fit()
    return learner


def figures(results):
    return [(run.labels, run.seed, run.figures, run.diverged) for run in results.runs]


def test_a_run_is_what_fitting_it_alone_gives():
    results = quick(build, {"lr": [0.05, 0.3]}, [3, 7])
    assert [(run.settings["lr"], run.seed) for run in results.runs] == [(0.05, 3), (0.05, 7), (0.3, 3), (0.3, 7)]
    for run in results.runs:
        inkgrad.seed(run.seed)
        alone = build_and_fit(run.seed, callbacks=[], **run.settings)
        assert run.history["loss"] == alone.history["loss"]
        assert run.figures["valid_accuracy"] == np.mean(alone.predict(blobs().valid.x) == blobs().valid.y)
    assert results.best.settings == {"lr": 0.3}


def test_build_may_fit_and_no_run_prints(capsys):
    assert figures(quick(build_and_fit, {"lr": [0.1, 1e9]}, 2)) == figures(quick(build, {"lr": [0.1, 1e9]}, 2))
    assert capsys.readouterr().out == ""


def test_processes_and_a_cluster_give_the_same_bits():
    from distributed import LocalCluster

    grid = {"optimizer": [optim.SGD, SignDescent], "lr": [0.01, 1e30]}
    here = figures(quick(build, grid, 2))
    assert figures(sweep(build, grid, 2, jobs=2, resume=False)) == here
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert figures(sweep(build, grid, 2, scheduler=cluster.scheduler_address, resume=False)) == here
        (worker,) = cluster.scheduler.workers.values()
        assert worker.status.name == "running" and cluster.scheduler.n_tasks >= 8


def test_workers_load_data_once_and_divide_the_cores():
    @functools.cache
    def load():
        with Path("loads").open("a") as file:
            print(os.getpid(), inkgrad.get_threads(), file=file)

    not_yours = functools.cache(inkgrad.get_threads)
    sweep(lambda seed: load() or (not_yours() and build(seed)), {}, 8, jobs=2)
    pids, threads = np.loadtxt("loads", int, ndmin=2).T
    assert len(pids) == len(set(pids) - {os.getpid()}) <= 2
    assert threads.max() <= max(1, os.cpu_count() // 2)


def test_runs_that_blow_up_or_stay_at_chance_count_as_diverged():
    def frozen(seed, lr):
        model = nn.Linear(8, 3, init="zeros")
        return Learner(blobs(), model, optim.SGD(model.parameters(), lr))

    (stuck,), (exploded,) = quick(frozen, {"lr": 0}, 1).runs, quick(build, {"lr": 1e30}, 1).runs
    assert "chance" in stuck.diverged and "the loss became" in exploded.diverged
    assert [row.diverged for row in quick(build, {"lr": [1e30, 0.1]}, 3).ranking()] == [0, 3]


def test_early_stopping_is_scored_on_the_weights_that_it_ends_with():
    worst = callbacks.EarlyStopping("valid_loss", 5, higher_is_better=True)
    (run,) = quick(build, {"callbacks": [[worst]]}, 1).runs
    assert run.figures["valid_loss"] == run.history[0]["valid_loss"] != run.history[-1]["valid_loss"]


def test_a_regression_ranks_by_lowest_loss_and_a_metric_needs_its_direction():
    def regress(seed, lr):
        x, model = blobs().train.x, nn.Linear(8, 1)
        metrics = {"mae": lambda outputs, y: np.abs(outputs - y).mean()}
        data = inkgrad.split((x, x[:, :1] * 2))
        return Learner(data, model, optim.SGD(model.parameters(), lr), nn.mse_loss, metrics)

    grid = {"lr": [1e-4, 0.05]}
    assert quick(regress, grid, 2).best.settings == {"lr": 0.05}
    quick(regress, grid, 2, metric="valid_mae", higher_is_better=False, out="mae.csv")
    assert Results.load("mae.csv").best.labels == {"lr": "0.05"}
    with pytest.raises(InkgradError, match="higher_is_better"):
        quick(regress, grid, 2, metric="valid_mae")


@pytest.mark.parametrize("seeds", [2, 3, 20, 500])
def test_paired_differences_match_scipy(seeds):
    scores = np.random.default_rng(0).normal([[0.8], [0.9]], 0.01, (2, seeds))
    runs = [
        Run({"a": str(a)}, seed, {"valid_accuracy": scores[a, seed], "test_accuracy": 1 - scores[a, seed]})
        for a, seed in itertools.product(range(2), range(seeds))
    ]
    best, other = Results(runs).ranking()
    low, high = stats.ttest_rel(*scores).confidence_interval()
    assert best.labels == {"a": "1"}
    assert (other.difference, other.margin) == pytest.approx(((low + high) / 2, (high - low) / 2), rel=1e-4)
    assert other.deviation == pytest.approx(stats.tstd(scores[0]))


def test_one_lucky_survivor_does_not_win():
    steady = [Run({"lr": "low"}, seed, {"valid_accuracy": 0.9 + seed / 100}) for seed in range(3)]
    wild = [Run({"lr": "high"}, seed, {}, "nan") for seed in range(2)] + [Run({"lr": "high"}, 2, {"valid_accuracy": 1})]
    first, second = Results(wild + steady).ranking()
    assert (first.labels, second.diverged, second.difference) == ({"lr": "low"}, 2, pytest.approx(0.08))


def test_the_csv_holds_every_run_and_text_stays_text():
    grid = {"name": ["=1+1", "<b>é, ü"], "lr": [0.1, 1e30]}
    results = quick(lambda seed, name, lr: build(seed, lr), grid, 2, out="runs.csv")
    with Path("runs.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1"] * 4 + ["<b>é, ü"] * 4
    assert [run.figures for run in Results.load("runs.csv").runs] == [run.figures for run in results.runs]
    np.testing.assert_allclose(
        Results.load("runs.csv").runs[0].history["valid_loss"], results.runs[0].history["valid_loss"], 1e-5
    )
    assert "<b>" not in results._repr_html_()
    with Path("moved.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(rows[0])[::-1], *(list(row.values())[::-1] for row in rows)])
    with pytest.raises(InkgradError, match="columns have been changed"):
        Results.load("moved.csv")


def test_a_csv_is_replaced_only_with_force():
    quick(build, {"lr": [0.1]}, 1, out="sweep.csv")
    quick(build, {"lr": [0.1, 0.2]}, 2, out="sweep.csv", force=True)
    with pytest.raises(InkgradError, match="already exists"):
        quick(build, {"lr": [0.3]}, 1, out="sweep.csv")
    assert quick(build, {"lr": [0.3]}, 1, out=".").path == Path("sweep-2.csv")
    assert len(Results.load("sweep.csv").runs) == 4


def test_values_that_read_the_same_are_told_apart():
    results = quick(build, {"schedule": [lambda step, steps: 1, lambda step, steps: 0.5]}, 1)
    assert [run.labels["schedule"] for run in results.runs] == ["lambda", "lambda #2"]


def test_a_recipe_that_trains_on_everything_gets_a_validation_split():
    x, y = inkgrad.datasets.mnist().test[:700]
    np.savez("few.npz", x_train=x[:600], y_train=y[:600], x_test=x[600:], y_test=y[600:])
    recipe = inkgrad.recipes.get("simple").changed(valid=0, epochs=1)
    (run,) = sweep_recipe(recipe, {"hidden": [(16, 8)]}, 1, data="few.npz", jobs=1).runs
    assert run.labels == {"hidden": "16,8"} and "valid_accuracy" in run.history[0]


def test_a_recipes_run_is_the_one_that_train_makes(digits):
    (run,) = sweep_recipe("simple", {"hidden": 16, "epochs": 7}, [3], data=digits, jobs=1).runs
    alone = inkgrad.recipes.get("simple").changed(hidden=16, epochs=7).learner(digits, 3, callbacks=[]).fit()
    assert run.history["loss"] == alone["loss"] and run.figures["valid_loss"] == alone[-1]["valid_loss"]
    assert [epoch["epoch"] for epoch in run.history if "valid_loss" in epoch] == [1, 2, 4, 7]


def shared_model(seed, model=nn.Linear(8, 3)):  # noqa: B008
    return Learner(blobs(), model, optim.SGD(model.parameters()))


def without_validation(seed):
    return Learner(blobs().train, model := nn.Linear(8, 3), optim.SGD(model.parameters()))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((build, {"lr": []}), {}, "empty list"),
        ((build, {"lr": [0.1, 0.1]}), {}, "lr=0.1 twice"),
        ((build, {"seed": [1]}), {}, "cannot be called 'seed'"),
        ((build, [0.1]), {}, "a grid is"),
        ((build, {}, 0), {}, "at least 1"),
        ((build, {}, itertools.count()), {}, "limit"),
        ((build, {name: range(100) for name in "abcdef"}), {}, "limit"),
        ((build, {"lr": [-1]}), {}, "lr=-1 seed=0: the learning rate"),
        ((build, {}), {"metric": "test_accuracy"}, "validation figure"),
        ((build, {}), {"metric": "valid_f1", "higher_is_better": True}, "no valid_f1"),
        ((without_validation, {"lr": [1]}), {}, "unexpected keyword argument 'lr'"),
        ((without_validation, {}), {}, "has none"),
        ((lambda seed: build(seed).fit(), {}), {}, "returned History"),
        ((shared_model, {}), {}, "inside build"),
    ],
)
def test_mistakes_are_named(arguments, options, message):
    with pytest.raises(InkgradError, match=message):
        quick(*arguments, **options)
