import json
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import inkgrad
from inkgrad.sweeps import Results

PARTS = """
from pathlib import Path
from inkgrad import optim

SCALE = 1.0

class Mine(optim.Optimizer):
    steps = 0

    def step(self):
        self.steps += 1
        early, late, fast = map(float, Path("scales").read_text().split())
        scale = SCALE * (early if self.steps < 12 else late) * (fast if self.lr == 1 else 1)
        for p in self.parameters:
            p.data -= self.lr * scale * p.grad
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
    if seed == 2 and Path("stop").exists():
        raise KeyboardInterrupt
    import late
    x = np.load("x.npy") + late.SHIFT
    model = nn.Sequential(nn.Linear(4, OPTIONS["width"]), squash, nn.Linear(OPTIONS["width"], 2))
    model[0].bias.data[0] = float(Path("starts").read_text().split()[seed])
    data = inkgrad.split((x, x[:, 0] > x[:, 1]))
    return inkgrad.Learner(data, model, Mine(model.parameters(), lr), epochs=int(Path("epochs").read_text()))

results = inkgrad.sweep(build, {"lr": [0.5, 1.0]}, 3, jobs=1, out=".")
"""


@pytest.fixture
def experiment(monkeypatch, tmp_path):
    """Runs the script as if in a new process."""
    files = {"parts.py": PARTS, "main.py": EXPERIMENT, "late.py": "SHIFT = 0"}
    for name, text in (files | {"epochs": "3", "scales": "1.0 1.1 1.2", "starts": "0.1 0.2 0.3"}).items():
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


@pytest.fixture
def interrupted(experiment):
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        experiment()
    Path("stop").unlink()
    return experiment


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("main.py", "x.tanh()", "x.sigmoid()"),
        ("parts.py", "SCALE = 1.0", "SCALE = 1.0  # any edit"),
        ("late.py", "SHIFT = 0", "SHIFT = 1"),
        ("epochs", "3", "4"),
        ("starts", "0.2", "0.25"),  # the weights of the second seed alone
        ("scales", "1.1", "0.5"),  # read only in the last epoch
        ("scales", "1.2", "0.5"),  # read only by the second setting
    ],
)
def test_nothing_that_other_code_data_or_weights_made_is_reused(interrupted, file, old, new):
    edit(file, old, new)
    assert interrupted().reused == 0


def test_one_changed_number_in_a_file_that_build_reads_is_noticed(interrupted):
    x = np.load("x.npy")
    x[123, 3] += 1
    np.save("x.npy", x)
    assert interrupted().reused == 0


def test_a_sweep_that_ended_leaves_nothing_to_reuse(interrupted):
    assert [interrupted().reused, interrupted().reused] == [4, 0]
    assert not list(Path("state").rglob("*.json"))


def test_a_damaged_record_is_run_again(interrupted):
    next(path for path in Path("state").rglob("*.json") if path.stem != "source").write_text('{"start": ')
    assert interrupted().reused == 3


def test_a_journal_that_cannot_be_written_stops_nothing(experiment):
    Path("state").touch()
    with pytest.warns(UserWarning, match="cannot be resumed"):
        assert len(experiment().runs) == 6


def test_workers_end_when_their_parent_is_killed():
    script = """
import os, time, inkgrad
def build(seed):
    print(os.getpid(), flush=True)
    time.sleep(100)
inkgrad.sweep(build, {}, 2, jobs=2, progress=False)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as sweep:
        assert int(sweep.stdout.readline()) != sweep.pid
        sweep.kill()
        began = time.monotonic()
        sweep.stdout.read()  # ends when the last process that shares the pipe has ended
    assert time.monotonic() - began < 60


def test_the_command_ranks_and_saves():
    np.savez("few.npz", **dict(zip("xy", inkgrad.datasets.mnist().test[:1000], strict=True)))
    line = "sweep simple --seeds 2 --lr 0.1,1e9 --hidden 16 --hidden 16,8 --epochs 2 --data few.npz --jobs 1"

    def run(words):
        return subprocess.run([sys.executable, "-m", "inkgrad", *words], capture_output=True, text=True)

    table = run(line.split()).stdout
    assert "from the best" in table and table.count("2/2") == 2
    again = json.loads(run([*Results.load("sweep.csv").command.split()[1:], "--jobs", "1", "--json"]).stdout)
    assert (again["runs"], again["reused"], again["csv"]) == (8, 0, "sweep-2.csv")
    assert [row["diverged"] for row in again["ranking"]] == [0, 0, 2, 2]
    assert run(["sweep", "simple", "--lr", "0.1;0.2"]).stderr.startswith("error: --lr takes positive numbers")
