"""`inkgrad sweep`: run a recipe with many settings and seeds, and rank the settings."""

import json
import math
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from inkgrad.cli.options import AsJson, Force, widths
from inkgrad.errors import InkgradError

Values = list[str] | None


def sweep(
    recipe: Annotated[str, typer.Argument(help="fast, best, lenet, linear, simple, deep or dropout.")],
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Run each setting with the seeds 0 to N - 1.")] = 5,
    lr: Annotated[Values, typer.Option(metavar="0.03,0.1", help="Learning rates to try.")] = None,
    hidden: Annotated[
        Values, typer.Option(metavar="128,256", help="The hidden widths of one network. Repeat it for each network.")
    ] = None,
    batch_size: Annotated[Values, typer.Option(metavar="32,64", help="Batch sizes to try.")] = None,
    epochs: Annotated[Values, typer.Option(metavar="5,20", help="Numbers of epochs to try.")] = None,
    data: Annotated[str, typer.Option(metavar="NAME|PATH", help="A name, a file or a folder.")] = "mnist",
    valid: Annotated[
        float | None, typer.Option(min=0, help="The share or count of samples to hold out for validation.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Runs at a time. [default: one for each core]")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The CSV file. [default: sweep.csv, or a free name]")
    ] = None,
    force: Force = False,
    resume: Annotated[
        bool, typer.Option("--resume/--fresh", help="Go on from where this sweep was interrupted, if it was.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Try a recipe with many settings and seeds, and rank the settings on validation data."""
    axes: dict[str, list[Any]] = {
        "lr": _numbers(lr, "--lr", float),
        "hidden": [widths(text) for text in hidden or ()],
        "batch_size": _numbers(batch_size, "--batch-size", int),
        "epochs": _numbers(epochs, "--epochs", int),
    }
    words = ["inkgrad", "sweep", recipe, "--seeds", str(seeds), "--data", data]
    for name, texts in zip(axes, (lr, hidden, batch_size, epochs), strict=True):
        words += [word for text in texts or () for word in (f"--{name.replace('_', '-')}", text)]
    words += ["--valid", f"{valid:.12g}"] if valid else []

    from inkgrad.cli.drawing import printable
    from inkgrad.sweeps import sweep_recipe

    grid = {name: values for name, values in axes.items() if values}
    where = {"jobs": jobs, "scheduler": scheduler, "out": out or Path(), "force": force, "resume": resume}
    try:
        results = sweep_recipe(recipe, grid, seeds, data=data, valid=valid, command=shlex.join(words), **where)
    except KeyboardInterrupt:
        print("Interrupted. The finished runs are kept: run the same command to go on.", file=sys.stderr)
        raise typer.Exit(130) from None
    if as_json:
        print(json.dumps(results.summary()))
    else:
        print(printable(f"{results}\nSaved {len(results.runs):,} runs to {results.path}"))


def _numbers(texts: Values, option: str, kind: type) -> list[Any]:
    try:
        numbers = [kind(part) for text in texts or () for part in text.split(",")]
    except ValueError:
        numbers = [0]
    if not all(0 < number < math.inf for number in numbers):
        wanted = "positive whole numbers" if kind is int else "positive numbers"
        raise InkgradError(f"{option} takes {wanted} with commas between them; got {' '.join(texts or ())!r}")
    return numbers
