"""Layers and losses."""

from functools import partial
from typing import TYPE_CHECKING

from inkgrad.autograd.convolution import avg_pool2d, conv2d, conv_transpose2d, max_pool2d
from inkgrad.autograd.functions import log_softmax, softmax
from inkgrad.autograd.losses import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    ctc_loss,
    huber_loss,
    kl_div,
    l1_loss,
    mse_loss,
    nll_loss,
    softplus,
)
from inkgrad.autograd.randomness import dropout, is_training, step_generator, training
from inkgrad.nn import habits
from inkgrad.nn.activations import (
    GELU,
    LeakyReLU,
    LogSoftmax,
    ReLU,
    Sigmoid,
    SiLU,
    Softmax,
    Tanh,
    gelu,
    leaky_relu,
    relu,
    silu,
)
from inkgrad.nn.attention import MultiheadAttention, scaled_dot_product_attention
from inkgrad.nn.containers import Ensemble, Function, Sequential
from inkgrad.nn.convolution import Conv1d, Conv2d, ConvTranspose2d, Upsample
from inkgrad.nn.embedding import Embedding
from inkgrad.nn.layers import Dropout, Flatten, Identity, Linear, Normalize, Unflatten
from inkgrad.nn.losses import (
    BCEWithLogitsLoss,
    CrossEntropyLoss,
    CTCLoss,
    HuberLoss,
    KLDivLoss,
    L1Loss,
    MSELoss,
    NLLLoss,
)
from inkgrad.nn.module import Module, Parameter
from inkgrad.nn.normalization import BatchNorm, GroupNorm, LayerNorm, RMSNorm
from inkgrad.nn.pooling import AdaptiveAvgPool2d, AdaptiveMaxPool2d, AvgPool2d, MaxPool2d
from inkgrad.nn.recurrent import GRU, LSTM, GRUCell, LSTMCell

__all__ = [
    "GELU",
    "GRU",
    "LSTM",
    "AdaptiveAvgPool2d",
    "AdaptiveMaxPool2d",
    "AvgPool2d",
    "BCEWithLogitsLoss",
    "BatchNorm",
    "CTCLoss",
    "Conv1d",
    "Conv2d",
    "ConvTranspose2d",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Ensemble",
    "Flatten",
    "Function",
    "GRUCell",
    "GroupNorm",
    "HuberLoss",
    "Identity",
    "KLDivLoss",
    "L1Loss",
    "LSTMCell",
    "LayerNorm",
    "LeakyReLU",
    "Linear",
    "LogSoftmax",
    "MSELoss",
    "MaxPool2d",
    "Module",
    "MultiheadAttention",
    "NLLLoss",
    "Normalize",
    "Parameter",
    "RMSNorm",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Tanh",
    "Unflatten",
    "Upsample",
    "avg_pool2d",
    "binary_cross_entropy_with_logits",
    "conv2d",
    "conv_transpose2d",
    "cross_entropy",
    "ctc_loss",
    "dropout",
    "gelu",
    "huber_loss",
    "is_training",
    "kl_div",
    "l1_loss",
    "leaky_relu",
    "log_softmax",
    "max_pool2d",
    "mse_loss",
    "nll_loss",
    "relu",
    "scaled_dot_product_attention",
    "silu",
    "softmax",
    "softplus",
    "step_generator",
    "training",
]

if not TYPE_CHECKING:
    __getattr__ = partial(habits.missing, "nn", __name__)
