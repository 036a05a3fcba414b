"""Time inkgrad's MLPClassifier beside scikit-learn's on MNIST, with the same settings.

    python benchmarks/estimator.py [--epochs 10] [--seeds 3] [--only defaults,tanh] [--float64]

Both get float32 pixels from 0 to 1, on which scikit-learn is faster than on float64.
"""

import argparse
import statistics
import time
import warnings

import numpy as np
from harness import print_table, processor
from sklearn import neural_network
from sklearn.exceptions import ConvergenceWarning

from inkgrad import datasets
from inkgrad.sklearn import MLPClassifier

SETTINGS = {
    "defaults": {},
    "256-128": {"hidden_layer_sizes": (256, 128)},
    "sgd": {"solver": "sgd", "learning_rate_init": 0.05},
    "tanh": {"activation": "tanh"},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default=",".join(SETTINGS))
    parser.add_argument("--float64", action="store_true", help="also on float64, which X / 255 gives")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = datasets.mnist(valid=0)
    train, test = ((x.reshape(len(x), -1) / np.float32(255), y) for x, y in (data.train, data.test))
    wide = train[0].astype(np.float64), train[1]
    runs = {
        "inkgrad": (MLPClassifier, train),
        "scikit-learn": (neural_network.MLPClassifier, train),
        "scikit-learn, float64": (neural_network.MLPClassifier, wide),
        "inkgrad, float64": (MLPClassifier, wide),
    }
    runs = {label: run for label, run in runs.items() if options.float64 or run[1] is train}
    rows = []
    for name in options.only.split(","):
        for kind, (x, y) in runs.values():
            kind(max_iter=2, **SETTINGS[name]).fit(x[:2000], y[:2000])  # loads or compiles
        times, scores = ({label: [] for label in runs} for _ in range(2))
        for seed in range(options.seeds):  # in rotation, so that both meet the same machine
            for label, (kind, samples) in runs.items():
                time.sleep(0.2)  # the last one's threads go on spinning for a while
                start = time.perf_counter()
                fitted = kind(max_iter=options.epochs, random_state=seed, **SETTINGS[name]).fit(*samples)
                times[label].append(time.perf_counter() - start)
                scores[label].append(fitted.score(*test))
        for label, taken in times.items():
            spread = f"{min(taken):.2f} to {max(taken):.2f}"
            rows.append([name, label, statistics.median(taken), spread, f"{statistics.mean(scores[label]):.2%}"])
    print(processor())
    print_table(["settings", "library", "median seconds", "range", "test accuracy"], rows)


if __name__ == "__main__":
    main()
