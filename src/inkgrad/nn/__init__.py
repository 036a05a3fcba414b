"""Layers and losses."""

from inkgrad.autograd.convolution import avg_pool2d, conv2d, conv_transpose2d, max_pool2d
from inkgrad.autograd.functions import log_softmax, softmax
from inkgrad.autograd.losses import cross_entropy, ctc_loss, mse_loss
from inkgrad.autograd.randomness import dropout, is_training, step_generator, training
from inkgrad.nn.activations import GELU, LeakyReLU, ReLU, Sigmoid, SiLU, Tanh, gelu, leaky_relu, relu, silu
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
    Upsample,
)
from inkgrad.nn.losses import CrossEntropyLoss, CTCLoss, MSELoss
from inkgrad.nn.module import Module, Parameter

__all__ = [
    "GELU",
    "AvgPool2d",
    "BatchNorm",
    "CTCLoss",
    "Conv2d",
    "CrossEntropyLoss",
    "Dropout",
    "Ensemble",
    "Flatten",
    "Function",
    "LeakyReLU",
    "Linear",
    "MSELoss",
    "MaxPool2d",
    "Module",
    "Normalize",
    "Parameter",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Tanh",
    "Upsample",
    "avg_pool2d",
    "conv2d",
    "conv_transpose2d",
    "cross_entropy",
    "ctc_loss",
    "dropout",
    "gelu",
    "is_training",
    "leaky_relu",
    "log_softmax",
    "max_pool2d",
    "mse_loss",
    "relu",
    "silu",
    "softmax",
    "step_generator",
    "training",
]
