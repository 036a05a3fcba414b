"""`inkgrad predict`: a model's answer for each sample, as CSV."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from inkgrad.errors import InkgradError


class Format(StrEnum):
    csv = "csv"
    kaggle = "kaggle"


def predict(
    model: Annotated[Path, typer.Argument(help="A model file from `inkgrad train`.")],
    data: Annotated[str, typer.Argument(help="A file, a folder or a name; its test split if it has one.")],
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Write to this file.")] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    format: Annotated[Format, typer.Option(help="kaggle writes ImageId,Label from 1.")] = Format.csv,
) -> None:
    """Label each sample of a data set with a trained model."""
    import inkgrad
    from inkgrad.data import predictions
    from inkgrad.files import replacing

    if proba and format == Format.kaggle:
        raise InkgradError("a Kaggle submission has no place for --proba; leave one of the two out")
    if out:
        predictions.require_not_an_input(out, [model, Path(data).expanduser()])
    loaded = inkgrad.load(model)
    if loaded.classes is None:
        raise InkgradError(f"{model} is not a classifier")
    columns = loaded.training.get("columns", ())
    samples = inkgrad.datasets.for_prediction(data, brightest=loaded.inputs.high, columns=columns)
    probabilities = loaded.predict_proba(samples.x)
    if probabilities.shape != (len(samples.x), len(loaded.classes)):
        raise InkgradError(f"{model} does not give one class for each sample; a reader goes with `inkgrad read`")
    table = io.StringIO()
    if format == Format.kaggle:
        predictions.write_kaggle(table, probabilities, loaded.classes)
    else:
        predictions.write_table(table, probabilities, loaded.classes, samples.files, proba)
    content = table.getvalue().encode(errors="backslashreplace")  # UTF-8, whatever the terminal's encoding
    if out is None:
        typer.echo(content, nl=False)
        return
    with replacing(out) as temporary:
        temporary.write_bytes(content)
    print(f"Saved {len(probabilities):,} predictions to {out}", file=sys.stderr)
