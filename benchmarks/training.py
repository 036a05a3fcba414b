"""Seconds an epoch for inkgrad and each peer, side by side.

usage: python benchmarks/training.py recipes|grid|eager|lenet|stacks [--avx2] [--rounds N] [--only TRAINER ...]

In each round every trainer gets a process of its own, one after another, and its best round counts. A peer with
a pool of threads is also timed on one thread where that may be faster.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import warnings

import numpy as np
from harness import AVX2, median_seconds, print_table, processor
from trainers.cases import SUITES

HOMES = {
    "inkgrad": "with_inkgrad",
    "numpy": "with_numpy",
    "scikit_learn": "with_numpy",
    "jax": "with_jax",
    "pytorch": "with_torch",
    "pytorch_compiled": "with_torch",
}
PEERS = {
    "recipes": ["numpy", "jax", "pytorch", "scikit_learn"],
    "grid": ["numpy", "jax", "pytorch"],
    "eager": ["pytorch"],
    "lenet": ["pytorch", "pytorch_compiled", "jax"],
    "stacks": ["pytorch"],
}


def time_here(trainer: str, suite: str) -> list[float]:
    from threadpoolctl import threadpool_limits

    warnings.simplefilter("ignore")
    build, times = getattr(importlib.import_module(f"trainers.{HOMES[trainer]}"), trainer), []
    for case in SUITES[suite]:
        epoch = build(case)
        seconds = median_seconds(epoch, 2 if suite == "lenet" else 3)
        if trainer in ("numpy", "pytorch") and not case.convolutions and max(case.hidden) * case.batch < 20_000:
            with threadpool_limits(1):
                seconds = min(seconds, median_seconds(epoch, 3))
        times.append(seconds)
    return times


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", nargs="*", choices=HOMES, help="the peers to time")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        print(json.dumps(time_here(options.here, options.suite)))
        return
    trainers = ["inkgrad", *(PEERS[options.suite] if options.only is None else options.only)]
    environment = os.environ | (AVX2 if options.avx2 else {})
    command = [sys.executable, __file__, options.suite, "--here"]
    rounds = [
        [json.loads(subprocess.check_output([*command, name], env=environment)) for name in trainers]
        for _ in range(options.rounds)
    ]
    columns = np.min(rounds, axis=0).tolist()
    ratios = [min(peers, default=ours) / ours for ours, *peers in zip(*columns, strict=True)]
    print(processor() + (", held to AVX2" if options.avx2 else ""))
    names = [case.name for case in SUITES[options.suite]]
    print_table(["case", *trainers, "ratio"], zip(names, *columns, ratios, strict=True))
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
