"""Small grey images as text, for a terminal."""

import re
import shutil
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCKS = " ▀▄█"  # indexed by (upper pixel is ink) + 2 * (lower pixel is ink)
ASCII = ' ".#'
GAP = "  "
MAX_SIDE = 16  # larger images shrink by a whole factor, so MNIST's take 14 columns and 7 lines


def draw_images(
    images: NDArray[Any], captions: Sequence[str], *, width: int | None = None, encoding: str | None = None
) -> str:
    """Draw (n, height, width) images side by side, each over its caption, wrapped to `width` columns.

    A caption may have several lines. `width` and `encoding` default to those of standard output.
    """
    width = width or shutil.get_terminal_size().columns
    glyphs = BLOCKS if printable(BLOCKS, encoding) == BLOCKS else ASCII
    tiles = [
        _lines(image, glyphs) + printable(caption, encoding).splitlines()
        for image, caption in zip(images, captions, strict=True)
    ]
    tile_width = max((len(line) for tile in tiles for line in tile), default=1)
    per_row = max(1, (width + len(GAP)) // (tile_width + len(GAP)))
    lines = []
    for start in range(0, len(tiles), per_row):
        row = tiles[start : start + per_row]
        for line in range(max(map(len, row))):
            cells = (tile[line] if line < len(tile) else "" for tile in row)
            lines.append(GAP.join(cell.center(tile_width) for cell in cells).rstrip())
    return "\n".join(lines)


def printable(text: str, encoding: str | None = None) -> str:
    """`text` with a ? for each character that `encoding`, by default standard output's, cannot write.

    Control characters go too, so that a label or a file's name cannot drive the terminal.
    """
    text = re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)
    encoding = encoding or sys.stdout.encoding or "ascii"
    return text.encode(encoding, errors="replace").decode(encoding)


def _lines(image: NDArray[Any], glyphs: str) -> list[str]:
    grey = np.atleast_3d(image).mean(axis=2)
    # Ink is whatever differs from the paper, light or dark, and the border is mostly paper.
    ink = np.abs(grey - np.median(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])))
    step = -(-max(ink.shape) // MAX_SIDE)
    ink = np.pad(ink, [(0, -ink.shape[0] % (2 * step)), (0, -ink.shape[1] % step)])
    ink = ink.reshape(len(ink) // step, step, -1, step).mean(axis=(1, 3))
    marked = ink > 0.35 * ink.max()
    return ["".join(glyphs[cell] for cell in row) for row in marked[0::2] + 2 * marked[1::2]]
