"""Through the public Learner. The time is all of `fit`, its metrics included."""

from collections.abc import Callable

from inkgrad import Learner, Tensor, nn, optim
from trainers.cases import Case


class OwnSGD(optim.Optimizer):
    def step(self) -> None:
        for parameter in self.parameters:
            parameter.data -= self.lr * parameter.grad


def swish(x: Tensor) -> Tensor:
    return x * x.sigmoid()


def network(case: Case) -> nn.Module:
    x, _ = case.pixels()
    layers: list = [nn.Normalize(x[:1000].mean(), x[:1000].std())]
    for (size, _, inputs, outputs), (_, _, pooled) in zip(case.filter_shapes(), case.convolutions, strict=True):
        layers += [nn.Conv2d(inputs, outputs, size, padding=size // 2 * case.padded, bias=not case.padded)]
        layers += [nn.MaxPool2d(2)] * pooled + [nn.BatchNorm(outputs)] * case.padded + [nn.ReLU()]
    *hidden, last = case.linear_shapes()
    layers += [nn.Flatten()]
    for shape in hidden:
        layers += [nn.Linear(*shape), nn.ReLU() if case.activation == "relu" else swish]
        layers += [nn.Dropout(case.dropout)] * bool(case.dropout)
    return nn.Sequential(*layers, nn.Linear(*last))


def inkgrad(case: Case) -> Callable[[], float]:
    model = network(case)
    optimizer = {"sgd": optim.SGD, "adam": optim.Adam, "own": OwnSGD}[case.optimizer](model.parameters(), case.lr)
    loss = nn.CrossEntropyLoss(case.smoothing)
    learner = Learner(case.pixels(), model, optimizer, loss, batch_size=case.batch, drop_last=True, callbacks=[])
    return lambda: learner.fit(1)[-1]["loss"]
