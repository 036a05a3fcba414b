"""PyTorch with preloaded tensors, fused optimizers and channels-last convolutions."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from trainers.cases import Case


class Swish(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * x.sigmoid()


def pytorch(case: Case, compiled: bool = False) -> Callable[[], float]:
    layers: list[nn.Module] = []
    for (size, _, inputs, outputs), (_, _, pooled) in zip(case.filter_shapes(), case.convolutions, strict=True):
        layers += [nn.Conv2d(inputs, outputs, size, padding=size // 2 * case.padded, bias=not case.padded)]
        layers += [nn.MaxPool2d(2)] * pooled + [nn.BatchNorm2d(outputs)] * case.padded + [nn.ReLU(inplace=True)]
    layers += [nn.Flatten()] * bool(layers)
    *hidden, last = case.linear_shapes()
    for shape in hidden:
        layers += [nn.Linear(*shape), nn.ReLU(inplace=not case.dropout) if case.activation == "relu" else Swish()]
        layers += [nn.Dropout(case.dropout)] * bool(case.dropout)
    model = nn.Sequential(*layers, nn.Linear(*last)).to(memory_format=torch.channels_last)
    parameters, rng = list(model.parameters()), np.random.default_rng(0)
    optimizer = (torch.optim.Adam if case.optimizer == "adam" else torch.optim.SGD)(parameters, case.lr, fused=True)
    x, y = map(torch.from_numpy, case.standardised())
    x = x[:, None] if case.convolutions else x

    def loss_of(rows: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(model(x.index_select(0, rows)), y[rows], label_smoothing=case.smoothing)

    forward = torch.compile(loss_of) if compiled else loss_of

    def epoch() -> float:
        for rows in torch.from_numpy(case.batches(rng)):
            for parameter in parameters:
                parameter.grad = None
            loss = forward(rows)
            loss.backward()
            if case.optimizer == "own":
                for parameter in parameters:
                    parameter.data -= case.lr * parameter.grad
            else:
                optimizer.step()
        return loss.item()

    return epoch


def pytorch_compiled(case: Case) -> Callable[[], float]:
    return pytorch(case, compiled=True)
