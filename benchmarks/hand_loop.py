"""The tutorial's training loop, written by hand and not compiled, beside the same in PyTorch.

usage: python benchmarks/hand_loop.py
"""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from harness import median_seconds, print_table, processor

import inkgrad

STEPS, BATCH, LR, ROUNDS = 200, 64, 0.01, 2
SHAPES = (784, 128), (128,), (128, 10), (10,)


def samples() -> tuple[np.ndarray, np.ndarray]:
    x, y = inkgrad.datasets.mnist().train[: STEPS * BATCH]
    return x.reshape(-1, 784).astype(np.float32) / 255, y


def initial() -> list[np.ndarray]:
    return [np.random.default_rng(0).normal(0, 0.03, shape).astype(np.float32) for shape in SHAPES]


def with_inkgrad(layers: bool) -> float:
    nn, data = inkgrad.nn, inkgrad.Dataset(*samples())
    model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
    w1, b1, w2, b2 = tensors = [inkgrad.Tensor(array, requires_grad=True) for array in initial()]
    forward, parameters = (
        (model, model.parameters()) if layers else (lambda x: (x @ w1 + b1).maximum(0) @ w2 + b2, tensors)
    )
    return microseconds(lambda: inkgrad.batches(data, BATCH), forward, nn.cross_entropy, parameters)


def with_pytorch(layers: bool) -> float:
    import torch

    nn, (x, y) = torch.nn, map(torch.from_numpy, samples())
    model = nn.Sequential(nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 10))
    w1, b1, w2, b2 = tensors = [torch.tensor(array, requires_grad=True) for array in initial()]
    forward, parameters = (
        (model, list(model.parameters())) if layers else (lambda x: (x @ w1 + b1).relu() @ w2 + b2, tensors)
    )

    def batches() -> object:
        return ((x.index_select(0, rows), y[rows]) for rows in torch.randperm(len(x)).split(BATCH))

    times = []
    for threads in (torch.get_num_threads(), 1):
        torch.set_num_threads(threads)
        times.append(microseconds(batches, forward, nn.functional.cross_entropy, parameters))
    return min(times)


def microseconds(batches: Callable, forward: Callable, loss: Callable, parameters: list) -> float:
    def epoch() -> None:
        for x, y in batches():
            loss(forward(x), y).backward()
            for parameter in parameters:
                parameter.data -= LR * parameter.grad
                parameter.grad = None

    return median_seconds(epoch, 5) / STEPS * 1e6


def main() -> None:
    rows = []
    for name, layers in (("layers", True), ("plain tensors", False)):
        times: dict[Callable, list[float]] = {with_inkgrad: [], with_pytorch: []}
        for measure in [*times] * ROUNDS:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                times[measure].append(process.submit(measure, layers).result())
        ours, theirs = map(min, times.values())
        rows.append((name, ours, theirs, theirs / ours))
    print(processor())
    print_table(["µs a step", "inkgrad", "PyTorch", "ratio"], rows)


if __name__ == "__main__":
    main()
