"""The `inkgrad` program: gathers the commands and turns a user's mistake into one line."""

import importlib
import io
import pkgutil
import signal
import sys
import warnings
from typing import Annotated

import typer

from inkgrad import __version__
from inkgrad.cli import commands
from inkgrad.errors import InkgradError

# Plain help: Rich's takes longer to import than all the rest.
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

for module in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(importlib.import_module(f"{commands.__name__}.{module.name}"), module.name))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"inkgrad {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train small neural networks fast, and read handwritten numbers."""


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected, it would take the system's code page
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    warnings.showwarning = _show_warning
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files are removed
    try:
        app(prog_name="inkgrad")
    except InkgradError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError as error:
        sys.exit(f"error: out of memory: {error}")
