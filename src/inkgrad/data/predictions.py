"""A model's answers as CSV: a plain table, or a submission to Kaggle's digit recognizer."""

import codecs
import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

OUR_HEADER = re.compile(rb"((index|file),(label|prediction)|ImageId,Label)(\r?\n|,p\(| 0,)")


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


def write_values(stream: IO[str], outputs: NDArray[Any], files: Sequence[str] = ()) -> None:
    """For regression, a line for each sample: its file or its index, and then each of its (n, outputs) numbers."""
    names = ["prediction"] if outputs.shape[1] == 1 else [f"prediction {i}" for i in range(outputs.shape[1])]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["file" if files else "index", *names])
    writer.writerows([inert(files[index]) if files else index, *row] for index, row in enumerate(outputs))


def write_kaggle(stream: IO[str], probabilities: NDArray[Any], classes: Sequence[str]) -> None:
    names = [inert(name) for name in classes]
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["ImageId", "Label"])
    writer.writerows(enumerate((names[best] for best in probabilities.argmax(axis=1).tolist()), start=1))


def is_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(OUR_HEADER.match(file.read(32).removeprefix(codecs.BOM_UTF8)))


def inert(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet would run it as a formula. -5 is only a number."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) and not re.fullmatch(r"-[0-9]*[.,]?[0-9]+", cell)
    return f"'{cell}" if runs else cell
