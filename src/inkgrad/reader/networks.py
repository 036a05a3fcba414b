"""The reader's networks. Nothing else that reads a picture touches the engine."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import inkgrad
from inkgrad import Model, Tensor, nn
from inkgrad.nn.reruns import Reruns
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.find import maps

Network = Callable[[NDArray[Any]], NDArray[np.float32]]

SHIPPED_MODEL = Path(__file__).with_name("weights") / "reader.safetensors"
_SHAPES_KEPT = 128


def _block(
    inputs: int,
    outputs: int,
    rng: np.random.Generator,
    kernel: tuple[int, int] = (3, 3),
    pool: tuple[int, int] | None = None,
) -> list[nn.Module]:
    padding = (kernel[0] - 1) // 2, kernel[1] // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=padding, bias=False, rng=rng)
    return [convolution, *([nn.MaxPool2d(pool)] if pool else []), nn.BatchNorm(outputs), nn.ReLU()]


class FinderNetwork(nn.Module):
    """A U-Net: (n, height / 2, width / 2, CHANNELS) -> (n, height / 4, width / 4, OUTPUTS), for sides of 16k pixels."""

    def __init__(self, rng: np.random.Generator) -> None:
        first = nn.Normalize(maps.PAPER_VALUE, maps.UNIT), *_block(maps.CHANNELS, 32, rng, pool=(2, 2))
        self.down_to_4 = nn.Sequential(*first, *_block(32, 32, rng), *_block(32, 48, rng))
        self.down_to_8 = nn.Sequential(nn.MaxPool2d(2), *_block(48, 96, rng), *_block(96, 96, rng))
        wide = *_block(96, 128, rng), *_block(128, 128, rng), *_block(128, 128, rng), *_block(128, 96, rng)
        self.down_to_16 = nn.Sequential(nn.MaxPool2d(2), *wide, nn.Upsample(2))
        self.up_at_8 = nn.Sequential(*_block(96, 48, rng), nn.Upsample(2))
        self.up_at_4 = nn.Sequential(*_block(48, 32, rng), nn.Conv2d(32, maps.OUTPUTS, 1, rng=rng))

    def forward(self, x: Tensor) -> Tensor:
        at_4 = self.down_to_4(x)
        at_8 = self.down_to_8(at_4)
        return self.up_at_4(at_4 + self.up_at_8(at_8 + self.down_to_16(at_8)))


def line_network(rng: np.random.Generator) -> nn.Sequential:
    """(n, LINE_HEIGHT, width, 4) -> (n, 1, width / FRAME_WIDTH, classes). A frame sees about four digits."""
    return nn.Sequential(
        nn.Normalize(0, 255),
        *_block(4, 16, rng, pool=(2, 2)),  # 16 rows
        *_block(16, 64, rng, pool=(2, 2)),  # 8 rows
        *_block(64, 64, rng),
        *_block(64, 64, rng, pool=(2, 1)),  # 4 rows
        *_block(64, 128, rng),
        *_block(128, 128, rng, pool=(2, 1)),  # 2 rows
        *_block(128, 192, rng, kernel=(2, 3)),  # 1 row
        nn.Dropout(0.1),
        *_block(192, 128, rng, kernel=(1, 5)),
        *_block(128, 128, rng, kernel=(1, 5)),
        nn.Conv2d(128, len(CLASSES), 1, rng=rng),
    )


def companion(reader: Path, name: str) -> Path:
    """Where a reader's "finder" or "judge" is kept: beside its line network."""
    return reader.with_name(f"{reader.stem}.{name}.safetensors")


def usual_size(least: int, step: int) -> int:
    """The next size on a coarse ladder of multiples of `step`: the engine plans anew for each shape that it meets."""
    rung = step << max(0, (least // step).bit_length() - (2 if least < 32 * step else 4))
    return -(-least // rung) * rung


def runner(model: Model) -> Network:
    """The model's network as a function of one sample, of any size that its layers take."""
    reruns = lru_cache(_SHAPES_KEPT)(lambda shape: Reruns())  # naming the layers anew takes longer than a crop does

    def run(x: NDArray[Any]) -> NDArray[np.float32]:
        with inkgrad.no_grad():
            return np.asarray(reruns(x.shape).call(model.network, model, [np.ascontiguousarray(x[None])])[0])

    return run
