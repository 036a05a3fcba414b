"""Test accuracy of a recipe for each seed, through the command line.

usage: python benchmarks/accuracy.py RECIPE SEEDS [OPTION of inkgrad train ...]
"""

import json
import statistics
import subprocess
import sys
import tempfile

from harness import print_table, processor


def main() -> None:
    recipe, seeds, *options = sys.argv[1:]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(seeds)):
            command = ["train", recipe, "--json", "--seed", str(seed), "--out", f"{folder}/{seed}", *options]
            run = json.loads(subprocess.check_output([sys.executable, "-m", "inkgrad", *command]))
            rows.append((seed, 100 * run["test_accuracy"], run["train_seconds"]))
    print(processor())
    print_table(["seed", "test accuracy", "train_seconds"], [(seed, f"{share:.2f}%", s) for seed, share, s in rows])
    _, accuracies, seconds = zip(*rows, strict=True)
    print(f"mean {statistics.mean(accuracies):.2f}%, median {statistics.median(seconds):.3g} s")


if __name__ == "__main__":
    main()
