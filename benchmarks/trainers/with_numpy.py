"""Backpropagation by hand on BLAS, in place wherever it can be; and scikit-learn."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import sgemm
from sklearn.neural_network import MLPClassifier

from trainers.cases import Case


def numpy(case: Case) -> Callable[[], float]:
    rng, (x, y) = np.random.default_rng(0), case.standardised()
    # Column-major with a sample in each column, which is BLAS's own layout.
    weights = [np.asfortranarray(rng.uniform(-1, 1, (n, m)) / m**0.5, "f4") for m, n in case.linear_shapes()]
    biases = [np.zeros((len(w), 1), "f4") for w in weights]
    moments = {id(p): (np.zeros_like(p), np.zeros_like(p)) for p in weights + biases}
    columns, boost, count = np.arange(case.batch), np.float32(1 / (1 - case.dropout)), 0

    def adam(parameter: np.ndarray, g: np.ndarray) -> None:
        mean, square = moments[id(parameter)]
        mean *= 0.9
        mean += g
        square *= 0.999
        square += np.square(g, out=g)
        np.sqrt(square, out=g)
        g += 1e-8
        np.divide(mean, g, out=g)
        g *= case.lr * 0.1 / (1 - 0.9**count) * ((1 - 0.999**count) / 0.001) ** 0.5
        parameter -= g

    def epoch() -> float:
        nonlocal count
        for rows in case.batches(rng):
            count += 1
            layers = [x[rows].T]
            for w, b in zip(weights, biases, strict=True):
                layers.append(h := sgemm(1, w, layers[-1]))
                h += b
                if w is not weights[-1]:
                    np.maximum(h, 0, out=h)
                    if case.dropout:
                        h *= (rng.random(h.shape[::-1], np.float32) >= case.dropout).T * boost
            dz = np.exp(h - h.max(0))
            dz /= dz.sum(0)
            loss = -np.log(dz[y[rows], columns]).mean()
            dz[y[rows], columns] -= 1
            dz /= case.batch
            for w, b, below in zip(weights[::-1], biases[::-1], layers[-2::-1], strict=True):
                dx = None if w is weights[0] else sgemm(boost, w, dz, trans_a=True) * (below > 0)
                if case.optimizer == "adam":
                    adam(w, sgemm(1, dz, below, trans_b=True))
                    adam(b, dz.sum(1, keepdims=True))
                else:
                    sgemm(-case.lr, dz, below, 1, w, trans_b=True, overwrite_c=True)
                    b -= case.lr * dz.sum(1, keepdims=True)
                dz = dx
        return float(loss)

    return epoch


def scikit_learn(case: Case) -> Callable[[], float]:
    """It has no dropout, so that case is a little easier for it."""
    x, y = case.standardised()
    settings = {"solver": case.optimizer, "momentum": 0, "alpha": 0, "batch_size": case.batch}
    model = MLPClassifier(case.hidden, learning_rate_init=case.lr, **settings)
    return lambda: model.partial_fit(x, y, classes=range(10)).loss_
