"""Time inkgrad's MLPClassifier beside scikit-learn's on MNIST, with the same settings.

    python benchmarks/estimator.py [--epochs 10] [--seeds 3]

Both get float32 pixels from 0 to 1, on which scikit-learn is faster than on float64.
"""

import argparse
import statistics
import time
import warnings

import numpy as np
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
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = datasets.mnist(valid=0)
    train, test = ((x.reshape(len(x), -1) / np.float32(255), y) for x, y in (data.train, data.test))
    for name in options.only.split(","):
        seconds = {}
        for library, kind in (("inkgrad", MLPClassifier), ("scikit-learn", neural_network.MLPClassifier)):
            kind(max_iter=2, **SETTINGS[name]).fit(train[0][:2000], train[1][:2000])  # loads or compiles
            times, scores = [], []
            for seed in range(options.seeds):
                start = time.perf_counter()
                fitted = kind(max_iter=options.epochs, random_state=seed, **SETTINGS[name]).fit(*train)
                times.append(time.perf_counter() - start)
                scores.append(fitted.score(*test))
            seconds[library] = statistics.median(times)
            print(f"{name}, {library}: {seconds[library]:.2f} s, test accuracy {statistics.mean(scores):.2%}")
        print(f"{name}: {seconds['scikit-learn'] / seconds['inkgrad']:.1f}x as fast")


if __name__ == "__main__":
    main()
