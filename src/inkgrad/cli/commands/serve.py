"""`inkgrad serve`: the browser studio."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from inkgrad.errors import require


def serve(
    model: Annotated[
        Path | None, typer.Argument(help="A fine-tuned reader, or any classifier from `inkgrad train`.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The port to listen on. [default: 8028, or a free one]")
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. If others can reach it, the link holds a secret key.")
    ] = "127.0.0.1",
    store: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, help="Keeps pages and corrections. [default: in your data folder]"
        ),
    ] = None,
    browser: Annotated[
        bool | None, typer.Option("--open/--no-open", help="Open the page in a browser. [default: from a terminal]")
    ] = None,
) -> None:
    """Draw digits, and review readings of your photos, in a browser."""
    require("fastapi", "studio")
    require("uvicorn", "studio")
    import threading
    import webbrowser

    from inkgrad.cli.drawing import printable
    from inkgrad.web.server import open_studio

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the store is closed then too
    with suppress(KeyboardInterrupt), open_studio(model, host=host, port=port, store_file=store) as studio:
        print(f"The studio is at {studio.url}")
        if host in ("0.0.0.0", "::"):
            print("On another device, put this computer's IP address in place of localhost.")
        print(printable(f"Pages and corrections are kept in {studio.store}\nCtrl+C stops it."), flush=True)
        if sys.stdout.isatty() if browser is None else browser:
            threading.Thread(target=webbrowser.open, args=[studio.url], daemon=True).start()
        studio.run()
