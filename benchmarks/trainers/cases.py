"""What is trained."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from harness import FASHION

from inkgrad import datasets


@dataclass(frozen=True)
class Case:
    name: str
    hidden: tuple[int, ...] = (128,)
    batch: int = 64
    optimizer: str = "sgd"  # or adam, or own: SGD written in Python
    activation: str = "relu"  # or own: x * sigmoid(x), written in Python
    dropout: float = 0.0
    data: str = "mnist"  # or fashion, or lines: 32 x 192 images of seven digits
    samples: int = 48_000
    # Each convolution is (channels, kernel size, whether a 2 x 2 max-pool follows).
    convolutions: tuple[tuple[int, int, bool], ...] = ()
    padded: bool = False  # convolutions keep their size, and have a BatchNorm in place of a bias
    smoothing: float = 0.0

    @property
    def lr(self) -> float:
        return 1e-3 if self.optimizer == "adam" else 0.1 * min(1, self.batch / 64)

    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = _training_set(FASHION if self.data == "fashion" else "mnist")
        if self.data == "lines":
            lines = x[: 7 * self.samples].reshape(-1, 7, 28, 28).transpose(0, 2, 1, 3).reshape(-1, 28, 196)
            return np.pad(lines[:, :, 2:-2], [(0, 0), (2, 2), (0, 0)]), y[: 7 * self.samples : 7]
        return x[: self.samples], y[: self.samples]

    def standardised(self) -> tuple[np.ndarray, np.ndarray]:
        """Peers get their inputs converted and scaled beforehand, off the clock."""
        x, y = self.pixels()
        x = x.astype(np.float32) if self.convolutions else x.reshape(len(x), -1).astype(np.float32)
        return (x - x[:1000].mean()) / x[:1000].std(), y

    def linear_shapes(self) -> list[tuple[int, int]]:
        size, channels = np.array((32, 192) if self.data == "lines" else (28, 28)), 1
        for channels, kernel, pooled in self.convolutions:  # noqa: B007
            size = (size - (0 if self.padded else kernel - 1)) // (2 if pooled else 1)
        return list(itertools.pairwise([int(size.prod()) * channels, *self.hidden, 10]))

    def filter_shapes(self) -> list[tuple[int, int, int, int]]:
        inputs = [1, *(channels for channels, _, _ in self.convolutions)]
        return [
            (size, size, before, after) for before, (after, size, _) in zip(inputs, self.convolutions, strict=False)
        ]

    def batches(self, rng: np.random.Generator) -> np.ndarray:
        """(steps, batch) row numbers. Nobody trains on a short last batch."""
        return rng.permutation(self.samples)[: self.samples // self.batch * self.batch].reshape(-1, self.batch)


@functools.cache
def _training_set(source: str) -> tuple[np.ndarray, np.ndarray]:
    return tuple(datasets.load(source, valid=0).train)


def _grid(width: int, batch: int, optimizer: str, data: str, depth: int = 1) -> Case:
    name = f"{data}, {'-'.join([str(width)] * depth)}, batch {batch}, {optimizer}"
    samples = 12_288 if width * depth < 8 * batch else 3072
    return Case(name, (width,) * depth, batch, optimizer, data=data, samples=samples)


def _stack(name: str, layers: str, data: str, batch: int, samples: int) -> Case:
    convolutions = tuple((int(layer.rstrip("p")), 3, layer.endswith("p")) for layer in layers.split())
    return Case(
        f"{name}: {layers}", (), batch, "adam", data=data, samples=samples, convolutions=convolutions, padded=True
    )


SUITES = {
    "recipes": [
        Case("simple"),
        Case("deep", (128, 256)),
        Case("dropout", (512,), 50, dropout=0.2, samples=50_000),
    ],
    "grid": [
        _grid(30, 16, "sgd", "fashion"),
        _grid(30, 256, "adam", "mnist"),
        _grid(30, 1024, "sgd", "fashion"),
        _grid(100, 32, "adam", "fashion"),
        _grid(100, 200, "sgd", "mnist", depth=3),
        _grid(256, 16, "sgd", "mnist"),
        _grid(256, 128, "adam", "fashion", depth=2),
        _grid(300, 1024, "adam", "fashion"),
        _grid(500, 100, "sgd", "fashion"),
        _grid(1024, 16, "adam", "fashion"),
        _grid(1024, 32, "sgd", "mnist", depth=2),
        _grid(1024, 256, "sgd", "fashion"),
        _grid(1024, 1024, "adam", "fashion", depth=2),
    ],
    "eager": [
        Case("own activation", activation="own"),
        Case("own optimizer", optimizer="own"),
        Case("both, 512-256, batch 256", (512, 256), 256, "own", "own"),
    ],
    "lenet": [
        Case("lenet", (128,), 128, "adam", samples=60_000, convolutions=((16, 5, True), (32, 3, True)), smoothing=0.1)
    ],
    "stacks": [
        _stack("28 x 28", "16 16p 32 32p", "mnist", 64, 3072),
        _stack("28 x 28", "32 64p 128 128p", "fashion", 128, 1024),
        _stack("32 x 192", "16p 32p 64 64p", "lines", 32, 512),
        _stack("32 x 192", "32p 48p 96 128 128p", "lines", 32, 256),
    ],
}
