"""The three networks of a reader, loaded and ready."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Protocol

import inkgrad
from inkgrad.data.pictures import Grey
from inkgrad.files import PathLike
from inkgrad.reader.alphabet import CLASSES, FIRST_CLASSES
from inkgrad.reader.networks import SHIPPED_MODEL, Network, companion, runner
from inkgrad.reader.pyramid import Pyramid
from inkgrad.reader.recognise.classifier import ClassifierReader
from inkgrad.reader.recognise.decode import Frames
from inkgrad.reader.recognise.first_version import FirstVersionReader
from inkgrad.reader.recognise.lines import Line, LineReader


class Rereader(Protocol):
    """A user's model that can name a number's characters, but cannot tell whether it is a number."""

    def reread(self, pyramid: Pyramid, line: Line) -> tuple[list[Frames], Grey]:
        """Return its views of a number that has been found, and what it was shown."""


@dataclass(frozen=True)
class Stages:
    finder: Network
    lines: LineReader
    judge: Network
    rereader: Rereader | None = None


def load_stages(model: inkgrad.Model | PathLike | None = None) -> Stages:
    """The shipped networks, with a user's model in its place among them."""
    if model is None:
        return _shipped()
    if not isinstance(model, inkgrad.Model):
        if companion(Path(model), "finder").exists():  # a reader trained from scratch
            return _all_from(Path(model))
        model = inkgrad.load(model)
    if model.classes == CLASSES:
        return replace(_shipped(), lines=LineReader(runner(model)))
    rereader = FirstVersionReader(runner(model)) if model.classes == FIRST_CLASSES else ClassifierReader(model)
    return replace(_shipped(), rereader=rereader)


@cache
def _shipped() -> Stages:
    return _all_from(SHIPPED_MODEL)


def _all_from(reader: Path) -> Stages:
    lines, finder = inkgrad.load(reader), inkgrad.load(companion(reader, "finder"))
    judge = inkgrad.load(companion(reader, "judge"))
    return Stages(runner(finder), LineReader(runner(lines)), lambda evidence: judge.outputs(evidence, check=False))
