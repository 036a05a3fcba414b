"""The recipes' networks. Each fits itself to the task's image size and number of classes."""

from typing import Any

from inkgrad import nn
from inkgrad.recipes.recipe import Task


def perceptron(task: Task, hidden: tuple[int, ...]) -> nn.Module:
    return nn.Sequential(task.standardised(), *_head(task, task.features, hidden))


def perceptron_with_dropout(task: Task, hidden: tuple[int, ...]) -> nn.Module:
    return nn.Sequential(task.unit_range(), *_head(task, task.features, hidden, dropout=0.2, init="normal"))


def lenet(task: Task, hidden: tuple[int, ...]) -> nn.Module:
    height, width, channels = task.image_shape(least=12)
    return nn.Sequential(
        task.standardised(),
        nn.Conv2d(channels, 16, 5, rng=task.rng),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, rng=task.rng),
        nn.MaxPool2d(2),
        nn.ReLU(),
        *_head(task, (height // 4 - 2) * (width // 4 - 2) * 32, hidden),
    )


def _head(task: Task, features: int, hidden: tuple[int, ...], dropout: float = 0.0, **options: Any) -> list[nn.Module]:
    """Flatten, a Linear and a ReLU for each hidden width, and a Linear that scores the classes."""
    layers: list[nn.Module] = [nn.Flatten()]
    for width in hidden:
        layers += [nn.Linear(features, width, rng=task.rng, **options), nn.ReLU()]
        layers += [nn.Dropout(dropout)] if dropout else []
        features = width
    return [*layers, nn.Linear(features, task.classes, rng=task.rng, **options)]
