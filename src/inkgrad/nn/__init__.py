"""Layers and losses."""

from inkgrad.autograd.functions import log_softmax, softmax
from inkgrad.autograd.losses import cross_entropy, ctc_loss, mse_loss
from inkgrad.autograd.pointwise import dropout, relu
from inkgrad.autograd.randomness import is_training, step_generator, training
from inkgrad.nn.containers import Ensemble, Function, Sequential
from inkgrad.nn.layers import (
    AvgPool2d,
    BatchNorm,
    Conv2d,
    Dropout,
    Flatten,
    Linear,
    MaxPool2d,
    Normalize,
    ReLU,
    Sigmoid,
    Tanh,
)
from inkgrad.nn.losses import CrossEntropyLoss, CTCLoss, MSELoss
from inkgrad.nn.module import Module, Parameter

__all__ = [
    "AvgPool2d",
    "BatchNorm",
    "CTCLoss",
    "Conv2d",
    "CrossEntropyLoss",
    "Dropout",
    "Ensemble",
    "Flatten",
    "Function",
    "Linear",
    "MSELoss",
    "MaxPool2d",
    "Module",
    "Normalize",
    "Parameter",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Tanh",
    "cross_entropy",
    "ctc_loss",
    "dropout",
    "is_training",
    "log_softmax",
    "mse_loss",
    "relu",
    "softmax",
    "step_generator",
    "training",
]
