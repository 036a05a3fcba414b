"""`inkgrad lesson`: copy the lesson's notebook and script."""

import importlib.util
import shlex
from pathlib import Path
from typing import Annotated

import typer


def lesson(folder: Annotated[Path, typer.Argument(help="Where to put it.")] = Path()) -> None:
    """Copy the lesson's notebook and script here. Your own edits are never replaced."""
    from inkgrad.cli.drawing import printable
    from inkgrad.lesson import copy_to

    notebook, _ = copies = copy_to(folder)
    lines = []
    for path, new, beside in copies:
        kept = f"Left your {beside} as it is. " if beside else ""
        lines.append(kept + (f"Copied {path}" if new else f"{path} is already here, unchanged."))
    if not all(map(importlib.util.find_spec, ("matplotlib", "jinja2"))):
        lines.append('Its plots need an extra; install it from your inkgrad folder with: pip install ".[plots]"')
    if not importlib.util.find_spec("jupyterlab"):
        lines.append("If you have nothing that opens notebooks: pip install jupyterlab")
    lines.append(f"Open it with: jupyter lab {shlex.quote(str(notebook.path))}")
    print(printable("\n".join(lines)))
