"""Data sets by name, from files and from other libraries: `datasets.mnist()`, `datasets.load(source)`."""

from inkgrad.data.loading import Contents, for_evaluation, for_prediction, inspect, load, mnist

__all__ = ["Contents", "for_evaluation", "for_prediction", "inspect", "load", "mnist"]
