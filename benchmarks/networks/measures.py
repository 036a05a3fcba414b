"""What `models.py` measures. Each function runs in a fresh process, under the framework that it is to measure."""

import ctypes
import dataclasses
import importlib
import math
import re
import statistics
import time
from pathlib import Path

import numpy as np
from harness import median_seconds

from networks import FRAMEWORK, Case, kit

WINDOW = 1.0  # seconds of epochs that are timed for each figure
CONVOLUTIONAL = "resnet", "unet", "autoencoder", "fgsm", "transfer"  # 10 to 30 times slower in a scan than in a jit


def cases(table, names):
    module, attribute = table.split(".")
    found = getattr(importlib.import_module(f"networks.{module}"), attribute)
    return {name: found[name] for name in names or found}


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def step_milliseconds(table, names):
    skipped = CONVOLUTIONAL if FRAMEWORK == "jax_scan" else ()
    chosen = cases(table, names).items()
    return {name: math.inf if name in skipped else _step_milliseconds(case) for name, case in chosen}


def _step_milliseconds(case):
    epoch = kit.trainer(case) if case.loss else kit.game(case)
    best = _median_epoch(epoch)
    if FRAMEWORK == "pytorch" and best / case.steps < 0.01:  # a short step may be faster on one thread
        threads = kit.torch.get_num_threads()
        kit.torch.set_num_threads(1)
        best = min(best, _median_epoch(epoch))
        kit.torch.set_num_threads(threads)
    return 1000 * best / case.steps


def _median_epoch(epoch):
    if not math.isfinite(epoch()):  # which also warms up
        raise ArithmeticError("the loss is not finite")
    times = []
    while sum(times) < WINDOW:
        times.append(seconds(epoch))
    return statistics.median(times)


def megabytes(table, name):
    """How far building and training a network raises the resident memory, and the whole process's peak. Linux."""

    def status(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    case = cases(table, [name])[name]
    kit.trainer(dataclasses.replace(case, batch=2, steps=2))()  # loads the libraries and the data
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = status("VmRSS")
    kit.trainer(dataclasses.replace(case, steps=8))()
    return status("VmHWM") - before, status("VmHWM")


def first_step_seconds(table, name):
    made = kit.learner(dataclasses.replace(cases(table, [name])[name], steps=1))
    return seconds(lambda: made.fit(1))


def predictions(table, name, file):
    """Seconds for one sample and for 1,000, and the outputs. The network is left in `file`, as ONNX."""
    from inkgrad import onnx

    made = kit.learner(case := cases(table, [name])[name])
    made.fit(1)
    model, x = made.as_model(), dataclasses.replace(case, batch=1000, steps=1).samples()[0]
    onnx.export(model, file)
    one, many = median_seconds(lambda: model.outputs(x[:1]), 200), median_seconds(lambda: model.outputs(x), 3)
    return one, many, model.outputs(x), x


def onnx_predictions(file, x):
    """The same for ONNX Runtime, at its best of one thread or all, and of three batch sizes."""
    import onnxruntime

    def run(session, batches):
        output = [session.get_outputs()[0].name]
        return [session.run(output, {"input": batch})[0] for batch in batches]

    sessions = []
    for threads in (1, 0):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        sessions.append(onnxruntime.InferenceSession(file, options))
    one = min(median_seconds(lambda s=session: run(s, [x[:1]]), 200) for session in sessions)
    many = min(median_seconds(lambda n=n: run(sessions[1], np.split(x, n)), 3) for n in (1, 10, 50))
    return one, many, run(sessions[1], [x])[0]


def subclass_milliseconds(name):
    """A recipe's step as a Sequential, and with the same layers called from a `forward`."""
    from inkgrad import Data, datasets, nn, recipes

    class Subclass(nn.Module):
        def __init__(self, layers):
            self.layers = list(layers)

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)
            return x

    data = Data(datasets.mnist().train[:12_800])
    plain, own = (recipes.get(name).learner(data, callbacks=[]) for _ in range(2))
    own.model = Subclass(own.model)
    return [1000 * _median_epoch(lambda m=made: m.fit(1)[-1]["loss"]) / made.steps_per_epoch for made in (plain, own)]


def tracing_seconds(operations):
    """The first step of a chain of this many small operations, and a later step."""

    class Chain(kit.Module):
        def __init__(self, links):
            self.links, self.embed, self.mix = links, kit.Linear(784, 10), kit.Linear(10, 10)

        def forward(self, x):
            x = self.embed(x.reshape(-1, 784))
            for _ in range(self.links):
                x = x + self.mix(x).tanh() * 0.001
            return x

    kit.trainer(Case(lambda: Chain(5), 8, 1, kit.cross_entropy))()  # loads the kernels
    first = seconds(kit.trainer(Case(lambda: Chain(operations // 4), 8, 1, kit.cross_entropy)))
    return first, _median_epoch(kit.trainer(Case(lambda: Chain(operations // 4), 8, 20, kit.cross_entropy))) / 20
