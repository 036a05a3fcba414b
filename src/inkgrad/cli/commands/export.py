"""`inkgrad export`: a model as an ONNX file."""

from pathlib import Path
from typing import Annotated

import typer

from inkgrad.errors import InkgradError


def export(
    model: Annotated[Path, typer.Argument(help="A model file, or `reader` for the reader's own network.")],
    out: Annotated[Path, typer.Argument(metavar="FILE.onnx", dir_okay=False, help="Where to write it.")],
) -> None:
    """Write a model as ONNX: raw float32 pixels in, any batch size, scaling inside the graph."""
    if out.suffix.lower() != ".onnx" or out.resolve() == model.resolve():
        raise InkgradError(f"the export must go to a new file whose name ends in .onnx, not to {out}")
    import inkgrad.onnx

    if str(model) == "reader" and not model.is_file():
        from inkgrad.reader.network import SHIPPED_MODEL

        model = SHIPPED_MODEL
    inkgrad.onnx.export(inkgrad.load(model), out)
    print(f"Saved {out}")
