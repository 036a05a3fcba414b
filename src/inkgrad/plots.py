"""The report's figures. Each function returns a matplotlib figure, which a notebook shows as it is.

A `model` is a Model or a Learner. `samples` is a Dataset, an (x, y) pair, or a name or path as `--data` takes;
by default, those that the model kept from its training.
"""

from inkgrad.report.figures.accuracy import accuracies, calibration, confusion_matrix, per_class
from inkgrad.report.figures.curves import learning_curves, rate_search
from inkgrad.report.figures.pictures import images, mistakes, predictions, reading, weights
from inkgrad.report.figures.style import COLOURS, blank
from inkgrad.report.figures.sweeps import differences, ranking, response

__all__ = [
    "COLOURS",
    "accuracies",
    "blank",
    "calibration",
    "confusion_matrix",
    "differences",
    "images",
    "learning_curves",
    "mistakes",
    "per_class",
    "predictions",
    "ranking",
    "rate_search",
    "reading",
    "response",
    "weights",
]
