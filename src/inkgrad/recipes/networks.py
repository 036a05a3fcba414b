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


def narrow(task: Task, hidden: tuple[int, ...]) -> nn.Module:
    """Half as wide as lenet. BatchNorm makes up for that in a short run."""
    height, width, channels = task.image_shape(least=12)
    return nn.Sequential(
        task.standardised(),
        *_block(task, channels, 8, size=5, pool=True),
        *_block(task, 8, 16, pool=True),
        *_normalised_head(task, (height // 4 - 2) * (width // 4 - 2) * 16, hidden),
    )


def wide(task: Task, hidden: tuple[int, ...]) -> nn.Module:
    """On MNIST its images are 12 x 12 and then 4 x 4, which Winograd's squares fill exactly."""
    height, width, channels = task.image_shape(least=12)
    margin = 2 if min(height, width) < 20 else 0
    rows, columns = ((side + 2 * margin) // 4 - 3 for side in (height, width))
    return nn.Sequential(
        task.standardised(),
        *_block(task, channels, 32, size=5, padding=margin, pool=True),
        *_block(task, 32, 64, padding=1),
        *_block(task, 64, 64, padding=1, pool=True),
        *_block(task, 64, 128),
        *_normalised_head(task, rows * columns * 128, hidden, dropout=0.2),
    )


def _block(
    task: Task, inputs: int, outputs: int, size: int = 3, padding: int = 0, pool: bool = False
) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, padding=padding, bias=False, rng=task.rng)
    return [convolution, *([nn.MaxPool2d(2)] if pool else []), nn.BatchNorm(outputs), nn.ReLU()]


def _normalised_head(task: Task, features: int, hidden: tuple[int, ...], dropout: float = 0.0) -> list[nn.Module]:
    layers: list[nn.Module] = [nn.Flatten()]
    for width in hidden:
        layers += [nn.Linear(features, width, bias=False, rng=task.rng), nn.BatchNorm(width), nn.ReLU()]
        features = width
    return [*layers, *([nn.Dropout(dropout)] if dropout else []), nn.Linear(features, task.classes, rng=task.rng)]


def _head(task: Task, features: int, hidden: tuple[int, ...], dropout: float = 0.0, **options: Any) -> list[nn.Module]:
    """Flatten, a Linear and a ReLU for each hidden width, and a Linear that scores the classes."""
    layers: list[nn.Module] = [nn.Flatten()]
    for width in hidden:
        layers += [nn.Linear(features, width, rng=task.rng, **options), nn.ReLU()]
        layers += [nn.Dropout(dropout)] if dropout else []
        features = width
    return [*layers, nn.Linear(features, task.classes, rng=task.rng, **options)]
