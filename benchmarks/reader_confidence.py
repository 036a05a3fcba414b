"""Fit the reader's confidence on drawn photographs, and check it on others.

    python benchmarks/reader_confidence.py [MODEL]

After training a new reader, copy the printed weights to src/inkgrad/reader/confidence.py.
"""

import sys
from itertools import pairwise

import numpy as np
from harness import print_table
from numpy.typing import NDArray
from reader_photos import photos
from sklearn.linear_model import LogisticRegression

from inkgrad.data.pictures import Picture
from inkgrad.reader.attempts import Recogniser, best_attempt
from inkgrad.reader.confidence import features
from inkgrad.reader.reader import load_recogniser


def readings(recogniser: Recogniser, count: int, seed: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The features of each number that was read, and whether it was right."""
    rows, right = [], []
    for kind in ("digits", "numbers"):
        for grey, text in photos(kind, count, seed):
            attempt = best_attempt(Picture(grey, (grey.shape[1], grey.shape[0])), recogniser)
            if attempt and len(attempt.numbers) == 1:
                rows.append(features(attempt.numbers[0].guesses))
                right.append(attempt.numbers[0].text == text)
    return np.array(rows), np.array(right)


if __name__ == "__main__":
    recogniser = load_recogniser(sys.argv[1] if len(sys.argv) > 1 else None)
    fit = LogisticRegression(fit_intercept=False).fit(*readings(recogniser, 2500, seed=10))
    print("WEIGHTS =", tuple(fit.coef_[0].round(2).tolist()))
    rows, right = readings(recogniser, 1000, seed=11)
    confidence, table = fit.predict_proba(rows)[:, 1], []
    for low, high in pairwise((0, 0.5, 0.7, 0.9, 0.97, 1)):
        some = (low < confidence) & (confidence <= high)
        table.append((f"{low} to {high}", some.sum(), f"{confidence[some].mean():.1%}", f"{right[some].mean():.1%}"))
    print_table(["confidence", "readings", "mean", "right"], table)
