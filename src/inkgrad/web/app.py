"""The studio as a web application: its routes, its page, and how an error is answered."""

import mimetypes
import sqlite3
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from inkgrad import __version__
from inkgrad.errors import InkgradError
from inkgrad.nn.model import Model
from inkgrad.reader.roster import ColumnChoiceError
from inkgrad.web.access import refusal
from inkgrad.web.exports import StillReadingError
from inkgrad.web.form_draft import Draft
from inkgrad.web.pile import Pile
from inkgrad.web.routes.form import form_routes
from inkgrad.web.routes.pages import page_routes
from inkgrad.web.routes.pile import pile_routes
from inkgrad.web.routes.reading import reading_routes
from inkgrad.web.store import NotFoundError

# Python takes these from the Windows registry, which may say text/plain, and browsers would then ignore the file.
_STATIC_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(model: Model | Path, model_name: str, pile: Pile) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(title="inkgrad studio", version=__version__, docs_url=None, redoc_url=None)
    reading = reading_routes(model, model_name, pile.model_digest)
    for routes in (reading, pile_routes(pile), page_routes(pile), form_routes(Draft(pile))):
        app.include_router(routes, prefix="/api")
    for kind in (InkgradError, HTTPException, RequestValidationError, ClientDisconnect, sqlite3.Error):
        app.add_exception_handler(kind, _explain)
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _explain(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case RequestValidationError():
            return refusal(400, "; ".join(f"{' '.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()))
        case ColumnChoiceError():
            return refusal(
                400, f"{error.problem}; choose among {', '.join(error.candidates)}", columns=error.candidates
            )
        case NotFoundError():
            return refusal(404, str(error))
        case StillReadingError():
            return refusal(409, str(error))
        case sqlite3.Error():
            return refusal(500, f"could not save the change: {error}")
    return refusal(400, str(error))
