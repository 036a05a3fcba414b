"""Options that several commands share."""

from typing import Annotated

import typer

from inkgrad.errors import InkgradError

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on stdout.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace the output file if it exists. An input is never replaced.")
]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use. The result does not depend on it.")]


def use_threads(count: int | None) -> None:
    if count is not None:
        from inkgrad.kernels.runtime.threads import set_threads

        set_threads(count)


def widths(text: str) -> tuple[int, ...]:
    """Read 128,256 as (128, 256). An empty text is no hidden layer."""
    parts = [part.strip() for part in text.split(",")] if text.strip() else []
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise InkgradError(f"--hidden takes positive widths with commas between them, such as 128,256; got {text!r}")
    return tuple(map(int, parts))
