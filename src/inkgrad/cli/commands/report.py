"""`inkgrad report`: write a model's, several models' or a sweep's figures to one HTML file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from inkgrad.cli.options import Force, Threads, use_threads


def report(
    paths: Annotated[
        list[Path], typer.Argument(metavar="MODEL...", help="Model files from inkgrad train, or a sweep's CSV.")
    ],
    data: Annotated[
        str | None,
        typer.Option(metavar="NAME|PATH", help="Its test split is used, or else all of it. [default: the model's own]"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The HTML file. [default: MODEL.html, or a free name]")
    ] = None,
    force: Force = False,
    threads: Threads = None,
) -> None:
    """Write an HTML page of a model's figures, or compare several models or a sweep."""
    from inkgrad.cli.drawing import printable
    from inkgrad.data.formats.detect import paths_of
    from inkgrad.files import claim, claim_free, require_kind
    from inkgrad.recipes.scoring import own_data
    from inkgrad.report import write

    use_threads(threads)
    usual = Path(f"{paths[0].stem}.html" if len(paths) == 1 else "report.html")
    inputs = [*paths, *(path for source in (data, *map(own_data, paths)) for path in paths_of(source))]
    name = claim(out or usual, force=force, inputs=inputs, is_result=_is_page) if out or force else claim_free(usual)
    with name as output, output.writing() as temporary:
        require_kind(out, "a web page", (), _is_page)
        notes = write(paths, temporary, data, force=True)
    for note in notes:
        print(f"warning: {note}", file=sys.stderr)
    print(printable(f"Saved the report to {output.path}"))


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")
