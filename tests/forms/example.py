"""The shipped example's drawing code, which also draws the tests' forms."""

import io
import runpy
from pathlib import Path
from types import SimpleNamespace

from PIL import Image

from inkgrad.forms import Entry, Sheet

FOLDER = Path(__file__).parents[2] / "examples" / "forms"
draw = SimpleNamespace(**runpy.run_path(str(FOLDER / "draw.py")))


def png(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def sheet(*texts, file="a.jpg"):
    """A page of the example as if it had been read for sure."""
    return Sheet({name: Entry(text, 1.0, text) for name, text in zip(draw.BOXES, texts, strict=True)}, file)
