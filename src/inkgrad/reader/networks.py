"""The reader's networks. Nothing else that reads a picture touches the engine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import inkgrad
from inkgrad import Model, Tensor, nn
from inkgrad.reader.alphabet import CLASSES
from inkgrad.reader.find import maps

Network = Callable[[NDArray[Any]], NDArray[np.float32]]

SHIPPED_MODEL = Path(__file__).with_name("weights") / "reader.safetensors"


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
    """A U-Net: (n, height / 2, width / 2, CHANNELS) -> (n, height / 4, width / 4, OUTPUTS), for sides of 16k pixels.

    A cell sees about six lines up and down, which is what tells a comb from a row of a grid.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        first = nn.Normalize(maps.PAPER_VALUE, maps.UNIT), *_block(maps.CHANNELS, 32, rng, pool=(2, 2))
        self.down_to_4 = nn.Sequential(*first, *_block(32, 32, rng), *_block(32, 48, rng))
        self.down_to_8 = nn.Sequential(nn.MaxPool2d(2), *_block(48, 80, rng), *_block(80, 96, rng))
        self.down_to_16 = nn.Sequential(nn.MaxPool2d(2), *_block(96, 128, rng), *_block(128, 128, rng))
        self.around = nn.Sequential(*_block(128, 128, rng), *_block(128, 96, rng), *_block(96, 128, rng))
        self.up_at_16 = nn.Sequential(*_block(128, 96, rng), nn.Upsample(2))
        self.up_at_8 = nn.Sequential(*_block(96, 48, rng), nn.Upsample(2))
        self.up_at_4 = nn.Sequential(*_block(48, 32, rng), nn.Conv2d(32, maps.OUTPUTS, 1, rng=rng))

    def forward(self, x: Tensor) -> Tensor:
        at_4 = self.down_to_4(x)
        at_8 = self.down_to_8(at_4)
        at_16 = self.down_to_16(at_8)
        return self.up_at_4(at_4 + self.up_at_8(at_8 + self.up_at_16(at_16 + self.around(at_16))))


class LineNetwork(nn.Module):
    """(n, LINE_HEIGHT, width, 4) -> (n, 1, width / FRAME_WIDTH, classes), for widths of 16k columns.

    A frame sees about three digits closely, and ten in outline: enough to know a date, or a dotted line.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.shapes = nn.Sequential(
            nn.Normalize(0, 255),
            nn.Conv2d(4, 32, 4, stride=2, padding=1, bias=False, rng=rng),  # 16 rows
            nn.BatchNorm(32),
            nn.ReLU(),
            *_block(32, 48, rng, pool=(2, 2)),  # 8 rows
            *_block(48, 64, rng),
            *_block(64, 80, rng, pool=(2, 1)),  # 4 rows
            *_block(80, 128, rng),
            *_block(128, 128, rng, pool=(2, 1)),  # 2 rows
            *_block(128, 192, rng, kernel=(2, 3)),  # 1 row
            nn.Dropout(0.1),
        )
        self.near = nn.Sequential(*_block(192, 192, rng, kernel=(1, 3)))
        wide = *_block(192, 96, rng, kernel=(1, 5)), *_block(96, 192, rng, kernel=(1, 5))
        self.far = nn.Sequential(nn.MaxPool2d((1, 4)), *wide, nn.Upsample((1, 4)))
        last = *_block(192, 160, rng, kernel=(1, 5)), *_block(160, 128, rng, kernel=(1, 3))
        self.names = nn.Sequential(*last, nn.Conv2d(128, len(CLASSES), 1, rng=rng))

    def forward(self, x: Tensor) -> Tensor:
        x = self.shapes(x)
        x = x + self.near(x)
        return self.names(x + self.far(x))


def companion(reader: Path, name: str) -> Path:
    """Where a reader's "finder" or "judge" is kept: beside its line network."""
    return reader.with_name(f"{reader.stem}.{name}.safetensors")


def usual_size(least: int, step: int) -> int:
    """The next size on a coarse ladder of multiples of `step`: the engine plans anew for each shape that it meets."""
    rung = step << max(0, (least // step).bit_length() - (2 if least < 32 * step else 4))
    return -(-least // rung) * rung


def runner(model: Model) -> Network:
    """The model's network as a function of one sample, of any size that its layers take."""

    def run(x: NDArray[Any]) -> NDArray[np.float32]:
        with inkgrad.no_grad():
            return model.network(Tensor(x[None])).numpy()[0]

    return run
