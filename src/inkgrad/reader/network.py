"""The network that reads a whole line, and running it on the views of a page's lines."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from inkgrad import nn
from inkgrad.autograd.steps import no_grad
from inkgrad.autograd.tensor import Tensor
from inkgrad.data.pictures import Grey
from inkgrad.nn.inputs import Inputs
from inkgrad.nn.model import Model, load
from inkgrad.reader.alphabet import CLASSES, DIGITS, FRAME_WIDTH, LINE_HEIGHT, OTHER
from inkgrad.reader.confidence import calibrated
from inkgrad.reader.decode import Frames, Guesses, guess
from inkgrad.reader.strips import MARGIN, VIEWS, Strip, View

SHIPPED_MODEL = Path(__file__).with_name("reader.safetensors")
_WIDEST_REPLAYED = 512  # a recording keeps its buffers, and there is one for each width
_BEYOND_DOUBT = 0.97
_USUAL_PITCH = 0.8  # from one digit to the next, in line heights
_DIGIT_BONUS = 0.5  # added to digits' logits: the network drops an odd digit more often than it invents one


def line_network(rng: np.random.Generator) -> nn.Sequential:
    """(n, LINE_HEIGHT, width) -> (n, 1, width / FRAME_WIDTH, classes). A frame sees about three digits."""

    def block(
        inputs: int, outputs: int, kernel: tuple[int, int] = (3, 3), pool: tuple[int, int] | None = None
    ) -> list[nn.Module]:
        padding = (kernel[0] - 1) // 2, kernel[1] // 2
        convolution = nn.Conv2d(inputs, outputs, kernel, padding=padding, bias=False, rng=rng)
        return [convolution, *([nn.MaxPool2d(pool)] if pool else []), nn.BatchNorm(outputs), nn.ReLU()]

    return nn.Sequential(
        nn.Normalize(0, 255),
        *block(1, 16, pool=(2, 2)),  # 16 rows
        *block(16, 64, pool=(2, 2)),  # 8 rows
        *block(64, 64, pool=(2, 1)),  # 4 rows
        *block(64, 128),
        *block(128, 128, pool=(2, 1)),  # 2 rows
        *block(128, 192, kernel=(2, 3)),  # 1 row
        nn.Dropout(0.1),
        *block(192, 128, kernel=(1, 5)),
        nn.Conv2d(128, len(CLASSES), 1, rng=rng),
    )


class LineReader:
    """Reads with a network that takes whole lines."""

    def __init__(self, model: Model) -> None:
        self._network = model.network
        self._by_width: dict[int, Model] = {}  # a Model replays its pass, which is faster than running it anew

    def glance(self, strip: Strip) -> tuple[Frames, Strip]:
        """The network's frames for the first view of a line, and the line as it was shown."""
        (first,) = self._frames(strip, VIEWS[:1])
        said = np.append(first.columns[first.chances[:, 0] < 0.1], -np.inf)  # where there is surely a character
        if any(np.abs(said - column).min() > 0.45 * strip.height for column in strip.upright_strokes()[::3]):
            # A 1 drawn with a mouse can pass for the side of a box, which never leans.
            strip = strip.leaning()
            (first,) = self._frames(strip, VIEWS[:1])
        return first, strip

    def look(self, strip: Strip) -> Sequence[Frames]:
        """A glance, and the other views too if that leaves any doubt."""
        first, strip = self.glance(strip)
        text, chance = next(iter(guess([first]).items()))
        if chance > _BEYOND_DOUBT or (len(text) > 10 and text.count(OTHER) > 0.8 * len(text)):
            return [first]
        # Cramped or sprawling writing is stretched to the usual spacing.
        columns = [column for character, column in first.best_path() if character not in ".,"]
        pitch = np.median(np.diff(columns)) / strip.height if len(columns) > 2 else _USUAL_PITCH
        to_usual = min(max(_USUAL_PITCH / float(pitch), 0.7), 1.6)
        others = [(tall, stretch * to_usual, ruled) for tall, stretch, ruled in VIEWS[1:]]
        return [first, *self._frames(strip, others)]

    def chances(self, guesses: Guesses) -> Guesses:
        return calibrated(guesses)

    def _frames(self, strip: Strip, wanted: Sequence[View]) -> list[Frames]:
        """The views' margins let them lie side by side in one call."""
        views, zooms = zip(*(strip.view(*view) for view in wanted), strict=True)
        logits = self._logits(np.hstack(views))
        logits[:, 1 : 1 + len(DIGITS)] += _DIGIT_BONUS
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        ends = np.cumsum([view.shape[1] // FRAME_WIDTH for view in views])
        return [
            Frames(part, ((np.arange(len(part)) + 0.5) * FRAME_WIDTH - MARGIN) / zoom)
            for part, zoom in zip(np.split(chances, ends[:-1]), zooms, strict=True)
        ]

    def _logits(self, line: Grey) -> NDArray[np.float32]:
        used = line.shape[1]
        if used > _WIDEST_REPLAYED:
            with no_grad():
                return self._network(Tensor(line[None])).data[0, 0]
        width = -(-used // 32) * 32
        if width not in self._by_width:
            self._by_width[width] = Model(self._network, Inputs((LINE_HEIGHT, width)))
        padded = cv2.copyMakeBorder(line, 0, 0, 0, width - used, cv2.BORDER_CONSTANT)
        return self._by_width[width].outputs(padded, check=False)[0, : used // FRAME_WIDTH]

    def seen(self, strip: Strip, start: int, end: int) -> Grey:
        """What the network was given between two columns of a line."""
        view, zoom = strip.view(*VIEWS[0])
        return view[:, MARGIN + int(start * zoom) : MARGIN + int(end * zoom) + 1].copy()


@cache
def shipped_reader() -> LineReader:
    return LineReader(load(SHIPPED_MODEL))
