"""`inkgrad eval`: score a saved model."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inkgrad.cli.options import AsJson, Threads, use_threads

if TYPE_CHECKING:
    from inkgrad.training.metrics import Scores

MOST_IN_MATRIX = 64  # classes


def eval(
    path: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from inkgrad train.")],
    data: Annotated[
        str | None,
        typer.Option(metavar="NAME|PATH", help="Its test split is used, or else all of it. [default: the model's own]"),
    ] = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Show a model's accuracy, per-class figures and confusion matrix."""
    from inkgrad.cli.drawing import printable
    from inkgrad.nn.model import load
    from inkgrad.recipes.scoring import samples_for
    from inkgrad.training.metrics import Scores

    use_threads(threads)
    model = load(path)
    samples, source, which = samples_for(model, data)
    scores = Scores.of(model, samples)
    if as_json:
        figures = {"accuracy": scores.accuracy, "interval": scores.interval, "samples": scores.samples}
        detail = {"per_class": scores.per_class(), "confusion": scores.confusion.tolist()}
        print(json.dumps({**figures, "data": source, "split": which, "classes": scores.classes, **detail}))
        return
    low, high = scores.interval
    print(printable(f"{source}: {scores.samples:,} {'samples (all of it)' if which == 'all' else which + ' samples'}"))
    print(f"accuracy {scores.accuracy:.2%} (95% interval {low:.2%} to {high:.2%})\n")
    print(printable(f"{_per_class(scores)}\n\n{_confusion(scores)}"))


def _per_class(scores: Scores) -> str:
    shares = "recall", "precision", "f1"
    rows = [
        [row["class"], f"{row['count']:,}", *("-" if row[name] is None else f"{row[name]:.2%}" for name in shares)]
        for row in scores.per_class()
    ]
    return _aligned([["class", "count", *shares], *rows])


def _confusion(scores: Scores) -> str:
    if len(scores.classes) > MOST_IN_MATRIX:
        return "The confusion matrix is too wide to show; --json has it."
    short = max(map(len, scores.classes)) <= 5
    headings = scores.classes if short else [str(index) for index in range(len(scores.classes))]
    rows = [
        [name if short else f"{heading} {name}", *(str(count or ".") for count in counts)]
        for name, heading, counts in zip(scores.classes, headings, scores.confusion, strict=True)
    ]
    return "confusion (rows are the truth, columns the prediction)\n" + _aligned([["", *headings], *rows])


def _aligned(rows: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows)
