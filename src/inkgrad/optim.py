"""Optimizers and learning-rate schedules."""

from inkgrad.training.optimizers import SGD, Adam, AdamW, Muon, Optimizer
from inkgrad.training.schedules import constant, cosine, one_cycle

__all__ = ["SGD", "Adam", "AdamW", "Muon", "Optimizer", "constant", "cosine", "one_cycle"]
