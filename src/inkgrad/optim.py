"""Optimizers, learning-rate schedules and gradient clipping."""

from functools import partial
from typing import TYPE_CHECKING

from inkgrad.nn import habits
from inkgrad.training.clipping import clip_grad_norm_
from inkgrad.training.optimizers import SGD, Adam, AdamW, Muon, Optimizer, RMSprop
from inkgrad.training.schedulers import ReduceLROnPlateau, StepLR
from inkgrad.training.schedules import constant, cosine, one_cycle

__all__ = [
    "SGD",
    "Adam",
    "AdamW",
    "Muon",
    "Optimizer",
    "RMSprop",
    "ReduceLROnPlateau",
    "StepLR",
    "clip_grad_norm_",
    "constant",
    "cosine",
    "one_cycle",
]

if not TYPE_CHECKING:
    __getattr__ = partial(habits.missing, "optim", __name__)
