"""`inkgrad predict`: a model's answer for each sample, as CSV."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from inkgrad.cli.options import Force
from inkgrad.errors import InkgradError

if TYPE_CHECKING:
    from inkgrad import Model


class Format(StrEnum):
    csv = "csv"
    kaggle = "kaggle"


def predict(
    model: Annotated[Path, typer.Argument(help="A model file from `inkgrad train`.")],
    data: Annotated[str, typer.Argument(help="A file, a folder or a name; its test split if it has one.")],
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Write to this file.")] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    format: Annotated[Format, typer.Option(help="kaggle writes ImageId,Label from 1.")] = Format.csv,
    force: Force = False,
) -> None:
    """Label each sample of a data set with a trained model."""
    import inkgrad
    from inkgrad.data.formats.detect import paths_of
    from inkgrad.data.predictions import is_predictions
    from inkgrad.files import claim, require_kind

    if proba and format == Format.kaggle:
        raise InkgradError("a Kaggle submission has no place for --proba; leave one of the two out")
    loaded = inkgrad.load(model)
    if out is None:
        _write(table := io.StringIO(), model, loaded, data, proba, format)
        typer.echo(table.getvalue().encode(errors="backslashreplace"), nl=False)
        return
    inputs = [model, *paths_of(data), *paths_of(loaded.training.get("data"))]
    with claim(out, force=force, inputs=inputs, is_result=is_predictions) as output, output.text(csv=True) as stream:
        require_kind(out, "a table", [".csv", ".tsv", ".txt"], is_predictions)
        count = _write(stream, model, loaded, data, proba, format)
    print(f"Saved {count:,} predictions to {out}", file=sys.stderr)


def _write(table: TextIO, model: Path, loaded: Model, data: str, proba: bool, format: Format) -> int:
    import inkgrad
    from inkgrad.data import predictions

    if loaded.classes is None and (proba or format == Format.kaggle or len(loaded.output_shape()) > 1):
        raise InkgradError(f"{model} is not a classifier, and only a row of numbers for each sample can be written")
    columns = loaded.training.get("columns", ())
    samples = inkgrad.datasets.for_prediction(
        data, brightest=loaded.inputs.high, columns=columns, shape=loaded.inputs.shape
    )
    if loaded.classes is None:
        predictions.write_values(table, loaded.outputs(samples.x).reshape(len(samples.x), -1), samples.files)
        return len(samples.x)
    probabilities = loaded.predict_proba(samples.x)
    if probabilities.shape != (len(samples.x), len(loaded.classes)):
        raise InkgradError(f"{model} does not give one class for each sample; a reader goes with `inkgrad read`")
    if format == Format.kaggle:
        predictions.write_kaggle(table, probabilities, loaded.classes)
    else:
        predictions.write_table(table, probabilities, loaded.classes, samples.files, proba)
    return len(probabilities)
