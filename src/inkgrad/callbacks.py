"""Callbacks for the Learner."""

from inkgrad.training.callbacks import Callback, Checkpoint, EarlyStopping, WeightAverage
from inkgrad.training.progress import Progress

__all__ = ["Callback", "Checkpoint", "EarlyStopping", "Progress", "WeightAverage"]
