"""Data sets known by name."""

from pathlib import Path

from inkgrad.data.idx import open_idx
from inkgrad.data.source import Source

NAMES = ("mnist",)
NUMBERINGS: list[dict[int, str]] = []


def open_named(name: str) -> Source:
    return open_idx((Path(__file__).parent / "mnist").iterdir())
