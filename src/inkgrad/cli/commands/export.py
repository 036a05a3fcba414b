"""`inkgrad export`: a model as an ONNX file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from inkgrad.cli.options import Force
from inkgrad.errors import InkgradError


def export(
    model: Annotated[
        Path, typer.Argument(help="A model file, or `reader` or `finder` for one of the reader's networks.")
    ],
    out: Annotated[Path, typer.Argument(metavar="FILE.onnx", dir_okay=False, help="Where to write it.")],
    force: Force = False,
) -> None:
    """Write a model as ONNX: raw float32 pixels in, any batch size, scaling inside the graph."""
    from inkgrad.files import claim, is_stream

    if out.suffix.lower() != ".onnx" and not is_stream(out):
        raise InkgradError(f"the export must go to a new file whose name ends in .onnx, not to {out}")
    import inkgrad.onnx

    if str(model) in ("reader", "finder") and not model.is_file():
        from inkgrad.reader.networks import SHIPPED_MODEL, companion

        model = SHIPPED_MODEL if str(model) == "reader" else companion(SHIPPED_MODEL, "finder")
    with claim(out, force=force, inputs=[model]) as output, output.writing() as temporary:
        inkgrad.onnx.export(inkgrad.load(model), temporary)
    print(f"Saved {out}", file=sys.stderr if is_stream(out) else sys.stdout)
