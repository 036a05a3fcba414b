"""Networks written as Module subclasses, beside the same networks in PyTorch and JAX.

usage: python benchmarks/models.py [MEASURE] [--models NAME ...] [--peers [PEER ...]] [--untuned] [--rounds N]

  step      milliseconds a training step with Adam: the median epoch of one second's worth, after one to warm up.
            In each round every contender gets a process of its own, and its best round counts.
  memory    peak training memory, beside eager PyTorch
  predict   one sample and 1,000, beside ONNX Runtime on inkgrad's export
  first     the first step of a network new to a cache that `simple` and `lenet` have warmed, then in a new process
  subclass  `simple` and `lenet` as a Sequential and as a subclass
  tracing   chains of 500 and 5,000 operations
"""

import argparse
import os
import shutil
import statistics
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest import mock

import numpy as np
from harness import print_table, processor

PEERS = ["pytorch", "pytorch_compiled", "jax", "jax_scan"]


def measure(function: str, *arguments: object, **environment: str):
    """Call a function of networks/measures.py in a fresh process."""
    with mock.patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_call, function, *arguments).result()


def _call(function: str, *arguments: object):
    from networks import measures

    warnings.simplefilter("ignore")
    return getattr(measures, function)(*arguments)


def step(table: str, names: list[str], options: argparse.Namespace) -> None:
    contenders = ["inkgrad", *options.peers]
    rounds = [
        [list(measure("step_milliseconds", table, names, FRAMEWORK=who).values()) for who in contenders]
        for _ in range(options.rounds)
    ]
    columns = np.min(rounds, axis=0).tolist()
    ratios = [min(peers, default=ours) / ours for ours, *peers in zip(*columns, strict=True)]
    print_table(["ms a step", *contenders, "ratio"], zip(names, *columns, ratios, strict=True))
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


def memory(table: str, names: list[str], options: argparse.Namespace) -> None:
    rows = []
    for name in names:
        measure("megabytes", table, name)  # fills the cache, so that the compiler's memory is left out
        ours, theirs = (measure("megabytes", table, name, FRAMEWORK=who) for who in ("inkgrad", "pytorch"))
        rows.append([name, ours[0], theirs[0], ours[1], theirs[1]])
    print_table(["MB", "training", "pytorch", "whole process", "pytorch"], rows)


def predict(table: str, names: list[str], options: argparse.Namespace) -> None:
    rows = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            one, many, outputs, x = measure("predictions", table, name, f"{folder}/model.onnx")
            their_one, their_many, theirs = measure("onnx_predictions", f"{folder}/model.onnx", x)
        error = float(np.abs(outputs - theirs).max() / max(1, np.abs(theirs).max()))
        times = [one * 1e6, their_one * 1e6, their_one / one, many * 1e3, their_many * 1e3, their_many / many]
        rows.append([name, *times, error])
    print_table(["network", "one, µs", "peer", "ratio", "1,000, ms", "peer", "ratio", "relative difference"], rows)
    if not all(row[-1] <= 1e-4 for row in rows):
        raise SystemExit("ONNX Runtime disagrees")


def first(table: str, names: list[str], options: argparse.Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for recipe in ("simple", "lenet"):
            measure("subclass_milliseconds", recipe, INKGRAD_CACHE=f"{folder}/warm")
        for name in names:
            cache = shutil.copytree(f"{folder}/warm", f"{folder}/{name}")
            rows.append([name, *(measure("first_step_seconds", table, name, INKGRAD_CACHE=cache) for _ in range(2))])
    print_table(["seconds", "first step", "the next time"], rows)


def subclass(table: str, names: list[str], options: argparse.Namespace) -> None:
    times = {name: measure("subclass_milliseconds", name) for name in ("simple", "lenet")}
    rows = [[name, plain, own, own / plain] for name, (plain, own) in times.items()]
    print_table(["ms a step", "Sequential", "subclass", "ratio"], rows)


def tracing(table: str, names: list[str], options: argparse.Namespace) -> None:
    short, long = (np.array(measure("tracing_seconds", operations)) * 1000 for operations in (500, 5000))
    rows = zip(["first step", "a later step"], short, long, long / short, strict=True)
    print_table(["ms", "500 operations", "5,000", "ratio"], rows)


def main(suite: str = "suite") -> None:
    measures = {function.__name__: function for function in (step, memory, predict, first, subclass, tracing)}
    parser = argparse.ArgumentParser()
    parser.add_argument("measure", nargs="?", choices=measures, default="step")
    parser.add_argument("--models", nargs="+")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="none, to time inkgrad alone")
    parser.add_argument("--untuned", action="store_true", help="other widths and batch sizes")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    table = f"{suite}.{'UNTUNED' if options.untuned else 'CASES'}"
    print(processor())
    measures[options.measure](table, list(_call("cases", table, options.models)), options)


if __name__ == "__main__":
    main()
