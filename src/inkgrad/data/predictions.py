"""A model's answers as CSV: a plain table, or a submission to Kaggle's digit recognizer."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

from inkgrad.errors import InkgradError

OUR_HEADER = re.compile(rb"(index,label|file,label|ImageId,Label)(\r?\n|,p\()")


def write_table(
    stream: IO[str],
    probabilities: NDArray[Any],
    classes: Sequence[str],
    files: Sequence[str] = (),
    with_probabilities: bool = False,
) -> None:
    """A line for each sample: its file, or its index from 0, and its label, then each class's probability."""
    names = [inert(name) for name in classes]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["file" if files else "index", "label", *[f"p({name})" for name in classes] * with_probabilities])
    for index, best in enumerate(probabilities.argmax(axis=1).tolist()):
        chances = [f"{p:.6g}" for p in probabilities[index].tolist()] if with_probabilities else []
        writer.writerow([inert(files[index]) if files else index, names[best], *chances])


def write_kaggle(stream: IO[str], probabilities: NDArray[Any], classes: Sequence[str]) -> None:
    names = [inert(name) for name in classes]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["ImageId", "Label"])
    writer.writerows(enumerate((names[best] for best in probabilities.argmax(axis=1).tolist()), start=1))


def require_not_an_input(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse to replace an input, or any file in an input folder other than earlier predictions."""
    if not out.is_file():
        return
    with out.open("rb") as file:
        is_predictions = OUR_HEADER.match(file.read(32))
    for path in (path.resolve() for path in inputs):
        if out.resolve() == path or (out.resolve().is_relative_to(path) and not is_predictions):
            raise InkgradError(f"writing to {out} would replace one of the inputs")


def inert(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet would run it as a formula. -5 is only a number."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9]*[.,]?[0-9]+", cell)
    return f"'{cell}" if runs else cell
