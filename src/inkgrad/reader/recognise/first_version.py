"""Reading with a line network that was fine-tuned by version 0.1, which saw one number's ink in grey and no more."""

import numpy as np

from inkgrad.data.pictures import Grey
from inkgrad.reader.alphabet import FIRST_CLASSES
from inkgrad.reader.networks import Network
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.crops import FRAME_WIDTH, MARGIN, as_grey
from inkgrad.reader.recognise.decode import Frames
from inkgrad.reader.recognise.lines import Line, frame_chances


class FirstVersionReader:
    def __init__(self, network: Network) -> None:
        self._network = network

    def reread(self, pyramid: Pyramid, line: Line) -> tuple[list[Frames], Grey]:
        seen = as_grey(line.crop)
        seen[:, : MARGIN - FRAME_WIDTH] = seen[:, FRAME_WIDTH - MARGIN :] = 0
        (chances,) = frame_chances(self._network, [seen])
        written = chances[:, :-1] / np.maximum(chances[:, :-1].sum(axis=1, keepdims=True), 1e-12)  # it is no letter
        return [Frames(written.astype(np.float32), line.views[0].columns, FIRST_CLASSES[:-1])], seen
