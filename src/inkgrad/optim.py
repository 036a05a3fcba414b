"""Optimizers and learning-rate schedules."""

from inkgrad.training.optimizers import SGD, Adam, AdamW, Optimizer
from inkgrad.training.schedules import constant, cosine, one_cycle

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "constant", "cosine", "one_cycle"]
