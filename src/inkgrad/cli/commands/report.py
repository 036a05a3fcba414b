"""`inkgrad report`: write a model's, several models' or a sweep's figures to one HTML file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from inkgrad.cli.options import Threads, use_threads


def report(
    paths: Annotated[
        list[Path], typer.Argument(metavar="MODEL...", help="Model files from inkgrad train, or a sweep's CSV.")
    ],
    data: Annotated[
        str | None,
        typer.Option(metavar="NAME|PATH", help="Its test split is used, or else all of it. [default: the model's own]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The HTML file. [default: MODEL.html, or report.html]")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace --out even if it is not a report.")] = False,
    threads: Threads = None,
) -> None:
    """Write an HTML page of a model's figures, or compare several models or a sweep."""
    from inkgrad.cli.drawing import printable
    from inkgrad.report import write

    use_threads(threads)
    out = out or Path(f"{paths[0].stem}.html" if len(paths) == 1 else "report.html")
    for note in write(paths, out, data, force=force):
        print(f"warning: {note}", file=sys.stderr)
    print(printable(f"Saved the report to {out}"))
