"""Networks as users write them, each with a function that makes a batch of its inputs."""

from typing import NamedTuple

import numpy as np

import inkgrad
from inkgrad import Tensor, nn


class Residual(nn.Module):
    def __init__(self, width):
        self.conv, self.norm, self.drop = nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm(width), nn.Dropout(0.2)

    def forward(self, x):
        return nn.relu(x + self.drop(self.norm(self.conv(x))))


class ResNet(nn.Module):
    def __init__(self):
        self.stem, self.head = nn.Conv2d(1, 4, 3, stride=2), nn.Linear(4, 3)
        self.blocks = nn.Sequential(Residual(4), Tensor.tanh, Residual(4))

    def forward(self, x):
        return self.head(self.blocks(self.stem(x / 255)).mean((1, 2)))


class UNet(nn.Module):
    def __init__(self):
        self.convs = {"down": nn.Conv2d(2, 3, 3, padding=1), "up": nn.Conv2d(6, 1, 1)}

    def forward(self, x):
        fine = self.convs["down"](x).relu()
        n, height, width, channels = (coarse := nn.max_pool2d(fine, 2)).shape
        spread = coarse.reshape(n, height, 1, width, 1, channels) * np.ones((2, 1, 2, 1), np.float32)
        both = inkgrad.concatenate([spread.reshape(n, 2 * height, 2 * width, channels), fine], -1)
        return self.convs["up"](both)[..., 0] / (height * width)


class Encoding(NamedTuple):
    mean: Tensor
    spread: Tensor


class VAE(nn.Module):
    def __init__(self):
        self.encode, self.bias = nn.Linear(6, 4), nn.Parameter(np.zeros(6))

    def forward(self, x):
        mean, spread = self.encode(x).chunk(2, 1)
        self.kept = mean
        z = mean + spread.exp() * inkgrad.randn(len(x), 2) if nn.is_training() else mean
        return z @ self.encode.weight[:, :2].T + self.bias, {"code": Encoding(mean, spread)}


class Transformer(nn.Module):
    """Its output layer is tied to its table of tokens."""

    def __init__(self):
        self.table, self.places = (nn.Parameter(np.random.default_rng(0).normal(size=(size, 8))) for size in (11, 6))
        self.attention, self.norm = nn.MultiheadAttention(8, 2, dropout=0.1), nn.LayerNorm(8)

    def forward(self, tokens):
        length = tokens.shape[1]
        x = self.table[tokens] + self.places[:length]
        x = x + self.attention(self.norm(x), is_causal=True)[0]
        scores = inkgrad.einsum("bqd,bkd->bqk", x, x) / length**0.5 + np.triu(np.full((length, length), -np.inf), 1)
        return nn.gelu(scores.softmax() @ x) @ self.table.T


class Recurrent(nn.Module):
    def __init__(self):
        self.cell, self.gru, self.start = nn.Linear(7, 4), nn.GRU(4, 4), nn.Parameter(np.ones((1, 4)))

    def forward(self, x):
        h, states = Tensor(np.zeros((len(x), 4), np.float32)) + self.start.broadcast_to(len(x), 4), []
        for step in range(x.shape[1]):
            states.append(h := self.cell(inkgrad.concatenate([x[:, step], h], 1)).tanh())
        return self.gru(inkgrad.stack(states, 1))[1][0]


class TwoInputs(nn.Module):
    def __init__(self):
        self.linear, self.mask = nn.Linear(5, 4), np.array([0, 0, 0, -np.inf])

    def forward(self, x, chosen):
        y = self.linear(x)
        with inkgrad.no_grad():
            level = y.max(1, keepdims=True)
        picked = y[np.arange(len(x)), chosen] / len(x) * len(x)
        return (y - level) * picked[:, None] + self.mask


def _floats(*shape):
    return lambda rng, n: rng.normal(size=(n, *shape)).astype(np.float32)


NETWORKS = {
    "resnet": (ResNet, lambda rng, n, side=9: rng.integers(0, 256, (n, side, side + 2), np.uint8)),
    "unet": (UNet, lambda rng, n, side=4: _floats(side, side + 2, 2)(rng, n)),
    "vae": (VAE, _floats(6)),
    "transformer": (Transformer, lambda rng, n, side=6: rng.integers(0, 11, (n, side))),
    "recurrent": (Recurrent, _floats(3, 3)),
    "two inputs": (TwoInputs, lambda rng, n: (_floats(5)(rng, n), rng.integers(0, 4, n))),
}
OTHER_SIDES = {"resnet": 14, "unet": 10, "transformer": 4}  # of those that take any size


def made(name):
    inkgrad.seed(0)
    return NETWORKS[name][0]()


def batch(name, n, *side):
    return NETWORKS[name][1](np.random.default_rng(n), n, *side)
