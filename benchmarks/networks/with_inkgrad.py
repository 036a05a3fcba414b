"""inkgrad, with everything but the basic layers written out in Tensor arithmetic. The time is all of `fit`."""

import numpy as np

import inkgrad
from inkgrad import Learner, Tensor, nn, optim
from networks import LR

Module, Parameter, Sequential, Linear, Conv2d = nn.Module, nn.Parameter, nn.Sequential, nn.Linear, nn.Conv2d
BatchNorm, MaxPool2d, relu, exp, permute = nn.BatchNorm, nn.MaxPool2d, nn.relu, Tensor.exp, Tensor.transpose
concatenate, is_training, cross_entropy, mse_loss = inkgrad.concatenate, nn.is_training, nn.cross_entropy, nn.mse_loss
SPACE, CHANNELS = (1, 2), 3


def randn(*shape):
    return inkgrad.randn(*shape)


def image(x):
    return x.reshape(*x.shape, 1)


def upsample(x):
    n, height, width, channels = x.shape
    spread = x.reshape(n, height, 1, width, 1, channels) * np.ones((2, 1, 2, 1), np.float32)
    return spread.reshape(n, 2 * height, 2 * width, channels)


def gelu(x):
    return 0.5 * x * (1 + (0.7978845608 * (x + 0.044715 * x**3)).tanh())


def silu(x):
    return x * x.sigmoid()


def binary_cross_entropy(logits, targets):
    return logits.maximum(0) - logits * targets + (1 + (-logits.abs()).exp()).log()


def attention(q, k, v):
    return nn.softmax(q @ k.transpose(0, 1, 3, 2) / q.shape[-1] ** 0.5) @ v


class LayerNorm(Module):
    def __init__(self, width):
        self.weight, self.bias = Parameter(np.ones(width)), Parameter(np.zeros(width))

    def forward(self, x):
        centred = x - x.mean(-1, keepdims=True)
        return centred / ((centred**2).mean(-1, keepdims=True) + 1e-5).sqrt() * self.weight + self.bias


class LastStateOfGRU(Module):
    def __init__(self, inputs, width):
        self.width, self.from_input, self.from_state = width, Linear(inputs, 3 * width), Linear(width, 3 * width)

    def forward(self, x):
        width, h = self.width, Tensor(np.zeros((x.shape[0], self.width), np.float32))
        for t in range(x.shape[1]):
            a, b = self.from_input(x[:, t]), self.from_state(h)
            reset = (a[:, :width] + b[:, :width]).sigmoid()
            keep = (a[:, width : 2 * width] + b[:, width : 2 * width]).sigmoid()
            h = (1 - keep) * (a[:, 2 * width :] + reset * b[:, 2 * width :]).tanh() + keep * h
        return h


def learner(case):
    network = case.network()
    optimizer = optim.Adam(network.parameters(), LR)
    return Learner(case.samples(), network, optimizer, case.loss, metrics=[], batch_size=case.batch, callbacks=[])


def trainer(case):
    made = learner(case)
    return lambda: made.fit(1)[-1]["loss"]


def game(case):
    (_, step), batches = case.network(), inkgrad.batches(case.samples(), case.batch)
    return lambda: [step(images) for images, _ in batches][-1][1].item()
