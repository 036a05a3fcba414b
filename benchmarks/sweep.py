"""Time a sweep of 32 `simple` runs beside the same runs in JAX, each from a new process to its last result.

    python benchmarks/sweep.py [--epochs 20] [--only inkgrad,vmap,processes]

The runs are 784-128-10 on 48,000 images, batch 64, plain SGD, with 4 learning rates and 8 seeds.

vmap       one program that steps all 32 networks together
processes  a process pinned to each core, with one compiled scan that it uses for all its runs

JAX gets every advantage: a warm compilation cache, pixels ready as float32, and one validation pass at the end
where inkgrad validates after epochs 1, 2, 4, 8, 16 and 20 and scores the test set too. Under vmap all the
networks also share their batches, which makes the first layers one large matrix product.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import processor

RATES, SEEDS, BATCH = (0.02, 0.05, 0.1, 0.2), 8, 64
RUNS = [(lr, seed) for seed in range(SEEDS) for lr in RATES]


def jax_peer(kind, folder, epochs, share, shares):
    """Print the validation accuracy of each run in this process's share."""
    if kind == "processes" and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[share]})
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_compilation_cache_dir", str(folder / "jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    x, y, valid_x, valid_y = (jnp.asarray(np.load(folder / f"{part}.npy", "r")) for part in range(4))

    def initial(seed):
        rng = np.random.default_rng(seed)
        shapes = ((784, 128), 784), ((128,), 784), ((128, 10), 128), ((10,), 128)
        return [(rng.uniform(-1, 1, shape) / fan_in**0.5).astype(np.float32) for shape, fan_in in shapes]

    def logits(weights, images):
        return jax.nn.relu(images @ weights[0] + weights[1]) @ weights[2] + weights[3]

    def update(weights, lr, images, labels):
        def loss(weights):
            return -(jax.nn.log_softmax(logits(weights, images)) * jax.nn.one_hot(labels, 10)).sum() / BATCH

        return [weight - lr * gradient for weight, gradient in zip(weights, jax.grad(loss)(weights), strict=True)]

    def accuracy(weights, images, labels):
        return (logits(weights, images).argmax(1) == labels).mean()

    # With the run's axis second, the first weights are one (784, 32 * 128) matrix and need no transposing.
    axes = [1, 0, 0, 0]
    if kind == "vmap":
        update, accuracy = jax.vmap(update, (axes, 0, None, None), axes), jax.vmap(accuracy, (axes, None, None))

    @jax.jit
    def epoch(weights, lr, x, y, order):
        return jax.lax.scan(lambda weights, rows: (update(weights, lr, x[rows], y[rows]), None), weights, order)[0]

    score = jax.jit(accuracy)

    def train(weights, lr, seed):
        rng = np.random.default_rng(seed)
        for _ in range(epochs):
            weights = epoch(weights, lr, x, y, rng.permutation(len(x)).reshape(-1, BATCH))
        return score(weights, valid_x, valid_y).tolist()

    if kind == "vmap":
        layers = zip(*(initial(seed) for _, seed in RUNS), strict=True)
        stacked = [np.stack(layer, axis) for layer, axis in zip(layers, axes, strict=True)]
        print(json.dumps(train(stacked, np.float32([lr for lr, _ in RUNS]), 0)))
    else:
        print(json.dumps([train(initial(seed), lr, seed) for lr, seed in RUNS[share::shares]]))


def run_jax(kind, folder, epochs):
    import joblib

    shares = joblib.cpu_count() if kind == "processes" else 1
    command = [sys.executable, __file__, "--epochs", str(epochs), "--peer", kind, str(folder)]
    started = [subprocess.Popen([*command, str(i), str(shares)], stdout=subprocess.PIPE) for i in range(shares)]
    return [score for process in started for score in json.loads(process.communicate()[0])]


def run_inkgrad(kind, folder, epochs):
    rates = ",".join(map(str, RATES))
    words = f"-m inkgrad sweep simple --seeds {SEEDS} --lr {rates} --epochs {epochs} --fresh --json".split()
    printed = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, check=True).stdout
    return [score for row in json.loads(printed)["ranking"] for score in row["scores"].values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--only", default="inkgrad,vmap,processes")
    parser.add_argument("--peer", nargs=4, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        kind, folder, share, shares = options.peer
        return jax_peer(kind, Path(folder), options.epochs, int(share), int(shares))

    from inkgrad import datasets

    data, seconds = datasets.mnist(), {}
    print(processor())
    with tempfile.TemporaryDirectory() as folder:
        for part, array in enumerate([*data.train, *data.valid]):
            ready = array.reshape(-1, 784) / np.float32(255 * 0.3081) - 0.1307 / 0.3081 if array.ndim > 1 else array
            np.save(Path(folder, f"{part}.npy"), ready)
        for kind in options.only.split(","):
            run, times = run_inkgrad if kind == "inkgrad" else run_jax, []
            for epochs in (1, options.epochs):  # the first fills the compilation caches
                start = time.perf_counter()
                scores = run(kind, folder, epochs)
                times.append(time.perf_counter() - start)
            seconds[kind] = times[1]
            print(
                f"{kind}: {times[1]:.2f} s for {len(scores)} runs of {options.epochs} epochs "
                f"({times[0]:.2f} s for the warm-up of 1 epoch), mean validation accuracy {np.mean(scores):.2%}",
                flush=True,
            )
    if (ours := seconds.pop("inkgrad", None)) and seconds:
        print(f"inkgrad is {min(seconds.values()) / ours:.1f}x as fast as the best peer")


if __name__ == "__main__":
    main()
