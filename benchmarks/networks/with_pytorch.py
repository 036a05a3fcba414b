"""PyTorch with its own layers, channels last, fused Adam and denormals flushed: eager, or under torch.compile."""

import os

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from inkgrad.files import cache_folder
from networks import FRAMEWORK, LR

Module, Sequential, Linear, Conv2d, LayerNorm = nn.Module, nn.Sequential, nn.Linear, nn.Conv2d, nn.LayerNorm
BatchNorm, MaxPool2d, exp, permute, concatenate = nn.BatchNorm2d, nn.MaxPool2d, torch.exp, torch.permute, torch.cat
relu, silu, attention, randn = torch.relu_, F.silu, F.scaled_dot_product_attention, torch.randn
gelu = F.gelu  # the exact form, which PyTorch computes faster than the one with tanh
cross_entropy, mse_loss, is_training = F.cross_entropy, F.mse_loss, torch.is_grad_enabled
ConvTranspose2d, Embedding, sigmoid, tanh = nn.ConvTranspose2d, nn.Embedding, torch.sigmoid, torch.tanh
leaky_relu, softplus, log_softmax = F.leaky_relu_, F.softplus, F.log_softmax
SPACE, CHANNELS = (2, 3), 1

torch.set_flush_denormal(True)
if FRAMEWORK == "pytorch_compiled":
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(cache_folder() / "peers" / "pytorch")
    torch._dynamo.config.allow_rnn = True


def Parameter(values):
    return nn.Parameter(torch.tensor(values, dtype=torch.float32))


def image(x):
    return x[..., None].permute(0, 3, 1, 2)


def flatten(x):
    return x.permute(0, 2, 3, 1).flatten(1)  # in the order of memory, so nothing is copied


def unflatten(x, height, width):
    return x.reshape(len(x), height, width, -1).permute(0, 3, 1, 2)


def frozen(module):
    return module.requires_grad_(False).eval()


def upsample(x):
    return F.interpolate(x, scale_factor=2)


def binary_cross_entropy(logits, targets):
    return F.binary_cross_entropy_with_logits(logits, targets, reduction="none")


class LastStateOfGRU(nn.GRU):
    def forward(self, x):
        return super().forward(x.transpose(0, 1))[1][0]


def compiled(function):
    return torch.compile(function, dynamic=False) if FRAMEWORK == "pytorch_compiled" else function


def trainer(case):
    network, rng = case.network().to(memory_format=torch.channels_last), np.random.default_rng(0)
    optimizer, (x, y) = torch.optim.Adam(network.parameters(), LR, fused=True), map(torch.from_numpy, case.samples())

    def loss_of(rows):
        return case.loss(network(x.index_select(0, rows)), y.index_select(0, rows))

    torch.compiler.reset()
    forward = compiled(loss_of)

    def epoch():
        for rows in torch.from_numpy(case.batches(rng)):
            optimizer.zero_grad()
            loss = forward(rows)
            loss.backward()
            optimizer.step()
        return loss.item()

    return epoch


def game(case):
    gan, rng, x = case.network(), np.random.default_rng(0), torch.from_numpy(case.samples()[0])
    for_critic, for_generator = (torch.optim.Adam(p.parameters(), LR, fused=True) for p in (gan.critic, gan.generator))
    draw, critic_loss, generator_loss = map(compiled, (gan.draw, gan.critic_loss, gan.generator_loss))

    def descend(optimizer, loss):
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    def epoch():
        for rows in torch.from_numpy(case.batches(rng)):
            drawn = draw(len(rows))
            descend(for_critic, critic_loss(x.index_select(0, rows), drawn.detach()))
            gan.critic.requires_grad_(False)
            loss = descend(for_generator, generator_loss(drawn))
            gan.critic.requires_grad_(True)
        return loss.item()

    return epoch
