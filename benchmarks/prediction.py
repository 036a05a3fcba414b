"""Seconds to predict one image and 10,000, beside ONNX Runtime on the same network.

usage: python benchmarks/prediction.py [RECIPE ...]

inkgrad gets uint8 pixels and checks them. ONNX Runtime gets float32 made off the clock, and its best of one
thread or all, and of one batch or several. Each has a process to itself, since both keep idle threads spinning.
"""

import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from harness import median_seconds, print_table, processor

from inkgrad import Data, Model, datasets, recipes
from inkgrad.onnx import to_onnx

ROUNDS = 2


def with_inkgrad(model: Model, images: np.ndarray) -> tuple[float, float]:
    return median_seconds(lambda: model.predict(images[0]), 500), median_seconds(lambda: model.predict(images), 3)


def with_onnx_runtime(model: Model, images: np.ndarray) -> tuple[float, float]:
    import onnxruntime

    x, graph, sessions = images.astype(np.float32), to_onnx(model).SerializeToString(), []
    for threads in (1, 0):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        sessions.append(onnxruntime.InferenceSession(graph, options))

    def seconds(session: object, batches: list[np.ndarray], repeats: int) -> float:
        return median_seconds(lambda: [session.run(["logits"], {"input": b})[0].argmax(1) for b in batches], repeats)

    one = min(seconds(session, [x[:1]], 500) for session in sessions)
    sizes = (100, len(x)) if one < 1e-4 else (50,)
    return one, min(seconds(sessions[1], np.split(x, len(x) // size), 3) for size in sizes)


def working_memory(model: Model, images: np.ndarray) -> float:
    """Megabytes at the peak, without the results."""
    tracemalloc.start()
    outputs = Model(model.network, model.inputs).outputs(images)
    peak = tracemalloc.get_traced_memory()[1] - outputs.nbytes
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    data, rows = datasets.mnist(), []
    for name in sys.argv[1:] or ["simple", "deep", "fast", "lenet", "best"]:
        learner = recipes.get(name).learner(Data(data.train[:4096]), callbacks=[])
        learner.fit(1)  # so that as many units are silent as in a trained network
        model, times = learner.as_model(), {with_inkgrad: [], with_onnx_runtime: []}
        for measure in [*times] * ROUNDS:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                times[measure].append(process.submit(measure, model, data.test.x).result())
        (one, all_), (their_one, their_all) = (np.min(rounds, 0).tolist() for rounds in times.values())
        memory = " / ".join(f"{working_memory(model, data.train.x[:count]):.1f}" for count in (1000, 10_000))
        rows.append([name, one * 1e6, their_one * 1e6, their_one / one, all_, their_all, their_all / all_, memory])
    print(processor())
    headings = ["one, µs", "peer", "ratio", "10,000, s", "peer", "ratio", "MB for 1,000 / 10,000"]
    print_table(["network", *headings], rows)


if __name__ == "__main__":
    main()
