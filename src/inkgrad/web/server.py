"""Starting and stopping the studio: its model, its store and its socket."""

import hashlib
import ipaddress
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
import uvicorn
from PIL import Image

from inkgrad import __version__
from inkgrad.errors import InkgradError
from inkgrad.nn.model import load
from inkgrad.reader import SHIPPED_MODEL
from inkgrad.reader.networks import companion
from inkgrad.web.access import Guard, key_for
from inkgrad.web.app import create_app
from inkgrad.web.drawing import DrawingReader
from inkgrad.web.images import png
from inkgrad.web.pile import Pile
from inkgrad.web.store import Store, StoreInUseError

USUAL_PORT = 8028


@dataclass
class Studio:
    """Already listening at `url`; requests wait until `run` is called."""

    url: str
    store: Path
    server: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        """Answer until Ctrl+C, or until `server.should_exit` is set."""
        self.server.run([self.listener])


@contextmanager
def open_studio(
    model_file: Path | None = None,
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    store_file: Path | None = None,
    key: str | None = None,
) -> Iterator[Studio]:
    """An address that other computers can reach gets a random `key`, which is part of the studio's `url`."""
    model_file = model_file or SHIPPED_MODEL
    # A reader trained from scratch has a finder and a judge beside its file, which a loaded Model knows nothing of.
    is_whole = companion(model_file, "finder").exists()
    others = [companion(model_file if is_whole else SHIPPED_MODEL, part) for part in ("finder", "judge")]
    model = model_file if is_whole and model_file != SHIPPED_MODEL else load(model_file)
    _compile_kernels(DrawingReader(model))
    weights = b"".join(file.read_bytes() for file in (model_file, *others))
    digest = f"{__version__} {hashlib.sha256(weights).hexdigest()}"
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        store = stack.enter_context(closing(Store(store_file) if store_file else _usual_store()))
        pile = stack.enter_context(closing(Pile(store, model, digest)))
        bound, port = listener.getsockname()[:2]
        key = key or key_for(bound)
        app = Guard(create_app(model, model_file.name, pile), host, key)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        name = "localhost" if ipaddress.ip_address(bound).is_unspecified else f"[{host}]" if ":" in host else host
        url = f"http://{name}:{port}/" + (f"?key={key}" if key else "")
        yield Studio(url, store.path, uvicorn.Server(config), listener)


def _compile_kernels(drawings: DrawingReader) -> None:
    """Read a 7 now, so that the first drawing is answered as fast as the rest."""
    seven = np.full((96, 96), 255, np.uint8)
    for step in range(48):
        seven[24:29, 28 + step * 3 // 4] = seven[24 + step, 60 - step // 2 : 65 - step // 2] = 0
    drawings.answer(png(Image.fromarray(seven)))


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        cause = str(error.strerror or error).partition(" (")[0]
        raise InkgradError(f"cannot listen on {host}, port {port}: {cause}") from error
    # Connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _usual_store(number: int = 1) -> Store:
    """The first that no other studio has open, so that two models can be tried side by side."""
    name = "studio.sqlite" if number == 1 else f"studio-{number}.sqlite"
    with suppress(StoreInUseError):
        return Store(platformdirs.user_data_path("inkgrad") / name)
    return _usual_store(number + 1)
