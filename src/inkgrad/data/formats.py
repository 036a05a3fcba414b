"""Tell what a source is, and hand it to the reader of that format."""

from pathlib import Path
from typing import Any

from inkgrad.data import idx, named
from inkgrad.data.source import Source
from inkgrad.errors import DataError


def open_source(source: Any) -> tuple[str, Source]:
    """Return the name that would load `source` again, and its splits, not yet read."""
    if source in named.NAMES:
        return source, named.open_named(source)
    path = Path(source)
    found = idx.open_idx(path.iterdir())
    if not found.splits:
        raise DataError(f"{path} holds no IDX files")
    return str(path.resolve()), found
