import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import inkgrad
from inkgrad.sweeps import Results, runner

PARTS = """
from inkgrad import optim

SCALE = 1.0

class Mine(optim.Optimizer):
    def step(self):
        for p in self.parameters:
            p.data -= self.lr * SCALE * p.grad
"""

EXPERIMENT = """
import os, sys
from pathlib import Path
import numpy as np
import inkgrad
from inkgrad import nn
from parts import Mine

OPTIONS = {"width": 8, "tags": {"a", "b", "c", "d"}}

def squash(x):
    return x.tanh()

def build(seed, lr):
    if seed == 2 and Path("die").exists():
        os._exit(9)
    import late
    x = np.load("x.npy") + late.SHIFT
    model = nn.Sequential(nn.Linear(4, OPTIONS["width"]), squash, nn.Linear(OPTIONS["width"], 2))
    data = inkgrad.split((x, x[:, 0] > x[:, 1]))
    return inkgrad.Learner(data, model, Mine(model.parameters(), lr), epochs=int(Path("epochs").read_text()))

results = inkgrad.sweep(build, {"lr": [0.5, 1.0]}, 3, jobs=1, out=".")
"""


@pytest.fixture
def experiment(monkeypatch, tmp_path):
    """Runs the script as if in a new process."""
    for name, text in {"parts.py": PARTS, "main.py": EXPERIMENT, "late.py": "SHIFT = 0", "epochs": "3"}.items():
        Path(name).write_text(text)
    np.save("x.npy", np.random.default_rng(0).normal(size=(400, 4)))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run():
        try:
            return runpy.run_path("main.py", run_name="__main__")["results"]
        finally:
            del sys.modules["parts"], sys.modules["late"]

    return run


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def test_a_killed_sweep_goes_on_in_another_process(experiment):
    Path("die").touch()
    killed = subprocess.run([sys.executable, "main.py"], env=os.environ | {"PYTHONHASHSEED": "1"})
    assert killed.returncode == 9
    Path("die").unlink()
    resumed = experiment()
    edit("main.py", "jobs=1", "jobs=1, resume=False")
    afresh = experiment()
    assert (resumed.reused, afresh.reused) == (4, 0)
    assert [run.figures for run in resumed.runs] == [run.figures for run in afresh.runs]


@pytest.mark.parametrize(
    ("file", "old", "new", "reused"),
    [
        ("main.py", "def squash(x):", "\n# A comment.\ndef squash(x):", 6),
        ("main.py", "[0.5, 1.0]}, 3", "[2.0, 1.0]}, 4", 3),
        ("main.py", "x.tanh()", "x.sigmoid()", 0),
        ("main.py", '"width": 8', '"width": 9', 0),
        ("parts.py", "SCALE = 1.0", "SCALE = 0.5", 0),
        ("parts.py", "* p.grad", "* p.grad / 2", 0),
        ("late.py", "SHIFT = 0", "SHIFT = 0\nUNUSED = 1", 0),
        ("epochs", "3", "4", 0),
    ],
)
def test_only_runs_of_the_same_settings_and_code_are_reused(experiment, file, old, new, reused):
    experiment()
    edit(file, old, new)
    assert experiment().reused == reused


def test_one_changed_number_in_a_file_that_build_reads_is_noticed(experiment):
    experiment()
    x = np.load("x.npy")
    x[123, 3] += 1
    np.save("x.npy", x)
    assert [experiment().reused, experiment().reused] == [0, 6]


def test_another_inkgrad_reuses_nothing(experiment, monkeypatch):
    experiment()
    monkeypatch.setattr(runner, "library_digest", lambda: "edited")
    assert experiment().reused == 0


def test_a_damaged_record_is_run_again(experiment):
    experiment()
    next(Path("cache/sweeps").glob("*/*.json")).write_text('{"data": ')
    assert experiment().reused == 5


def test_the_command_ranks_saves_and_resumes():
    np.savez("few.npz", **dict(zip("xy", inkgrad.datasets.mnist().test[:1000], strict=True)))
    line = "sweep simple --seeds 2 --lr 0.1,1e9 --hidden 16 --hidden 16,8 --epochs 2 --data few.npz --jobs 1"

    def run(words):
        return subprocess.run([sys.executable, "-m", "inkgrad", *words], capture_output=True, text=True)

    table = run(line.split()).stdout
    assert "from the best" in table and table.count("2/2") == 2
    again = json.loads(run([*Results.load("sweep.csv").command.split()[1:], "--jobs", "1", "--json"]).stdout)
    assert (again["runs"], again["reused"], again["csv"]) == (8, 8, "sweep.csv")
    assert [row["diverged"] for row in again["ranking"]] == [0, 0, 2, 2]
    assert run(["sweep", "simple", "--lr", "0.1;0.2"]).stderr.startswith("error: --lr takes positive numbers")
