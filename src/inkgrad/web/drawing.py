"""Answering a drawing: its reading and, for a classifier, what went on inside."""

import base64
import math
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from inkgrad.data.pictures import Grey, open_pages
from inkgrad.nn.model import Model
from inkgrad.reader import WORKING_SIZE, Reader
from inkgrad.reader.recognise.classifier import ClassifierReader
from inkgrad.web.images import png
from inkgrad.web.pad import read_pad

_MOST_LAYERS = 11
_MOST_SHOWN = 4096  # activations of one layer; a larger one shows its first units or channels


class DrawingReader:
    def __init__(self, model: Model | Path) -> None:
        self._reader, self._model = Reader(model), model if isinstance(model, Model) else None
        rereader = self._reader.stages.rereader
        self._classifier = rereader if isinstance(rereader, ClassifierReader) else None
        self.classes = self._model.classes if self._model and self._classifier else None

    def answer(self, content: bytes, digit: int | None = None) -> dict[str, Any]:
        """`digit` counts from 0 across the drawing and picks the one to look inside; the default is the last."""
        with closing(open_pages(content, enough=WORKING_SIZE)) as pictures:
            picture = next(pictures)
        drawn = read_pad(picture, self._reader.stages)
        reading = self._reader.flag_unsure(drawn) if drawn is not None else self._reader.read_picture(picture)
        answer, seen = reading.to_dict(), [number.seen for number in reading.numbers if number.seen is not None]
        for number, pixels in zip(answer["numbers"], seen, strict=True):
            number["seen"] = _data_url(pixels)
        if self._model is None or self._classifier is None or not seen:
            return {**answer, "inside": None}

        digits = [one for pixels in seen for one in np.hsplit(pixels, pixels.shape[1] // len(pixels))]
        digit = len(digits) - 1 if digit is None else min(digit, len(digits) - 1)
        x = self._classifier.as_input(digits[digit])
        inside = {
            "digits": [_data_url(pixels) for pixels in digits],
            "digit": digit,
            "probabilities": self._model.predict_proba(x, check=False).tolist(),
            "layers": [_shown(one) | {"place": place} for place, one in _spread(self._model.activations(x)).items()],
        }
        return {**answer, "inside": inside}


def _spread(layers: list[np.ndarray]) -> dict[int, np.ndarray]:
    """An even choice with the first and the last, by their places from 1. A recurrent network has some at each step."""
    places = np.linspace(0, len(layers) - 1, min(len(layers), _MOST_LAYERS)).round().astype(int)
    return {int(place) + 1: layers[place] for place in places}


def _shown(batch: np.ndarray) -> dict[str, Any]:
    """As units, or as maps of (height, width, channels). A sequence is one map, with a row for each step."""
    values = np.atleast_1d(batch[0] if batch.shape[:1] == (1,) else batch)
    values = values[..., None] if values.ndim == 2 else values if values.ndim == 3 else values.ravel()
    kept = values[..., : max(1, _MOST_SHOWN // math.prod(values.shape[:-1]))]
    peak = float(values.max())
    levels = np.rint(kept.ravel().clip(0) * (255 / peak if peak > 0 else 0)).astype(np.uint8)  # a Tanh goes below 0
    return {"shape": values.shape, "peak": peak, "levels": levels.tolist()}


def _data_url(pixels: Grey) -> str:
    return "data:image/png;base64," + base64.b64encode(png(Image.fromarray(pixels))).decode()
