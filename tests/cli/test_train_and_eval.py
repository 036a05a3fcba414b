"""The commands as users run them: in a process of their own."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import inkgrad
from inkgrad import recipes

COMMAND = [sys.executable, "-m", "inkgrad"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, **options: subprocess.run(
        [*COMMAND, *line.split()], capture_output=True, encoding="utf-8", **options
    )


@pytest.fixture
def small(tmp_path, digits):
    np.savez(tmp_path / "small.npz", x_train=digits.train.x, y_train=digits.train.y)
    return "small.npz"


def weights(path):
    return {name: array.tobytes() for name, array in safetensors.numpy.load_file(path).items()}


def test_simple_learns_mnist_and_eval_agrees(run, mnist):
    trained = json.loads(run("train simple --json").stdout)
    assert list(trained) == ["test_accuracy", "train_seconds", "model", "epochs"]
    assert [list(epoch) for epoch in trained["epochs"]] == [["loss", "valid_accuracy", "seconds"]] * 20
    assert trained["train_seconds"] > sum(epoch["seconds"] for epoch in trained["epochs"])
    assert (
        trained["test_accuracy"]
        == np.mean(inkgrad.load(trained["model"]).predict(mnist.test.x) == mnist.test.y)
        > 0.975
    )
    scored = json.loads(run(f"eval {trained['model']} --json").stdout)
    assert scored["interval"][0] < scored["accuracy"] == trained["test_accuracy"] < scored["interval"][1]
    assert np.sum(scored["confusion"], 1).tolist() == np.bincount(mnist.test.y).tolist()
    assert f"accuracy {scored['accuracy']:.2%}" in run(f"eval {trained['model']}").stdout


def test_the_default_recipe_shows_its_work(run):
    shown = run("train").stdout
    assert inkgrad.load("fast.safetensors").training["samples"] == 60_000
    assert float(shown.partition("Test accuracy ")[2].partition("%")[0]) > 98.5
    assert shown.count("truth") == 10
    assert shown.endswith("Saved the model to fast.safetensors\n")


@pytest.mark.parametrize("name", recipes.RECIPES)
def test_every_recipe_learns_other_sizes_and_class_counts(name, digits):
    x, y = digits.train[digits.train.y < 3]
    data = inkgrad.Data(*inkgrad.split((x[:, 2:-3, 4:-3], y)))
    assert recipes.get(name).changed(batch_size=16).learner(data, callbacks=[]).fit(4)[-1]["valid_accuracy"] > 0.85


def test_best_mirrors_only_classes_that_a_mirror_leaves_alone(digits):
    def flips(x, y):
        return recipes.get("best").learner(inkgrad.Data((x, y)), callbacks=[]).augment.flip > 0

    x, y = digits.train
    symmetric = np.maximum(x, x[:, :, ::-1])
    assert flips(symmetric, y)
    assert not flips(x, y)
    symmetric[y < 2] = 0  # two classes that are each other's mirror image, like arrows
    symmetric[y == 0, :, :9] = symmetric[y == 1, :, -9:] = 255
    assert not flips(symmetric, y)


def test_an_earlier_model_is_never_silently_replaced(run, small, tmp_path):
    train = f"train linear --epochs 1 --data {small}"
    assert "no test split" in run(train).stdout
    first = weights("linear.safetensors")
    run(f"{train} --seed 1")
    assert "already exists" in run(f"{train} --seed 1 --out linear.safetensors").stderr
    assert weights("linear.safetensors") == first != weights("linear-2.safetensors")
    run(f"{train} --seed 1 --out linear.safetensors --force --threads 1")
    assert weights("linear.safetensors") == weights("linear-2.safetensors")
    assert json.loads(run("eval linear.safetensors --json").stdout)["split"] == "validation"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_resuming_after_ctrl_c_and_a_kill_ends_on_the_same_bits(run, small):
    train = f"train lenet --epochs 60 --data {small} --seed 3"
    run(f"{train} --out whole")
    for line, stop in ((train, signal.SIGINT), (f"{train} --resume", signal.SIGKILL)):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # A shell's background jobs inherit an ignored SIGINT.
        process = subprocess.Popen(
            [*COMMAND, *line.split()], **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        next(text for text in process.stdout if text.startswith(b"epoch"))
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate()[1]
        assert process.returncode != 0
    assert "same options" in run("train lenet --resume --seed 4").stderr
    assert "Resuming" in run("train --resume").stdout
    assert weights("lenet.safetensors") == weights("whole")


@pytest.mark.parametrize(
    "line, message",
    [
        ("train simpel", "choose from linear"),
        ("train simple --hidden 12,x", "such as 128,256"),
        ("train simple --data nowhere", "nowhere"),
        ("train deep --lr 1e9 --data small.npz", "lower learning rate"),
        ("eval small.npz", "not an inkgrad model"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing_behind(run, small, tmp_path, line, message):
    failed = run(line)
    (error,) = (text for text in failed.stderr.splitlines() if not text.startswith("Compiling"))
    assert (failed.returncode, message in error) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == [small]


def test_help_imports_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    assert "train" in imported.stdout
    assert "numpy" not in imported.stderr


def test_it_trains_with_no_writable_cache_and_narrower_vectors(run, small):
    """Also covers the tiles that a processor without AVX-512 gets."""
    train = f"train simple --epochs 2 --data {small} --json"
    hostile = {"INKGRAD_CACHE": f"{small}/cache", "NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    narrow, usual = run(train, env=os.environ | hostile), run(train)
    assert "Compiling" in narrow.stderr
    assert "Compiling" not in run(f"{train} --hidden 37,200 --batch-size 21").stderr
    losses = [[epoch["loss"] for epoch in json.loads(done.stdout)["epochs"]] for done in (narrow, usual)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
