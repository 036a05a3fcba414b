"""The studio's routes. Each parses a request, calls one thing and answers; docs/studio.md describes them."""

import io
import mimetypes
import sqlite3
from pathlib import Path
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from PIL import Image
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from inkgrad import __version__
from inkgrad.data.pictures import SUFFIXES
from inkgrad.errors import InkgradError
from inkgrad.nn.model import Model
from inkgrad.reader import Reader
from inkgrad.reader.alphabet import DIGITS, MARKS
from inkgrad.reader.results import REVIEW_BELOW
from inkgrad.web import exports, images
from inkgrad.web.checks import Box, number_as_dict
from inkgrad.web.drawing import DrawingReader
from inkgrad.web.guard import MAX_UPLOAD, refusal
from inkgrad.web.pile import Pile
from inkgrad.web.store import NotFoundError

_AT_ONCE = 4  # pictures being read for each route; more would only hold memory and wait for the same cores


class HintChanges(BaseModel, extra="forbid"):
    pattern: str = ""
    review_below: float = REVIEW_BELOW


async def _content(request: Request) -> bytes:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InkgradError("send the file itself as the body, not a form: curl --data-binary @FILE")
    return await request.body()


async def _box(box: Annotated[str, InPath(pattern=r"^[0-9]{1,9}(,[0-9]{1,9}){3}$")]) -> Box:
    left, top, right, bottom = map(int, box.split(","))
    return left, top, right, bottom


Content = Annotated[bytes, Depends(_content)]
BoxInPath = Annotated[Box, Depends(_box)]
Name = Annotated[str, Query(min_length=1, max_length=1000)]


def create_app(model: Model, model_name: str, pile: Pile) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(title="inkgrad studio", version=__version__, docs_url=None, redoc_url=None)
    for routes in (_reading_routes(model, model_name), _pile_routes(pile), _page_routes(pile)):
        app.include_router(routes, prefix="/api")
    for kind in (InkgradError, HTTPException, RequestValidationError, ClientDisconnect, sqlite3.Error):
        app.add_exception_handler(kind, _explain)
    mimetypes.add_type("text/javascript", ".js")  # some Windows registries say text/plain, which browsers won't run
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


def _reading_routes(model: Model, model_name: str) -> APIRouter:
    routes, drawings = APIRouter(), DrawingReader(model)
    drawing_slots, reading_slots = CapacityLimiter(_AT_ONCE), CapacityLimiter(_AT_ONCE)

    @routes.get("/about")
    async def about() -> dict[str, Any]:
        """The model, and what may be typed and uploaded."""
        classes = model.classes if drawings.classifier else None
        accepted = {"characters": DIGITS + MARKS, "max_upload": MAX_UPLOAD, "suffixes": sorted(SUFFIXES)}
        return {"version": __version__, "model": model_name, "classes": classes, **accepted}

    @routes.post("/draw")
    async def draw(content: Content, digit: Annotated[int | None, Query(ge=0)] = None) -> Response:
        """Read the picture in the body, and show what the network saw."""
        return JSONResponse(await to_thread.run_sync(drawings.answer, content, digit, limiter=drawing_slots))

    @routes.post("/read")
    async def read(
        content: Content, name: str = "", pattern: str | None = None, review_below: float = REVIEW_BELOW
    ) -> Response:
        """Read each page of the file in the body, and keep nothing."""
        pages = Reader(model, pattern=pattern, review_below=review_below).read_pages(content, name)
        dictionaries = await to_thread.run_sync(lambda: [page.to_dict() for page in pages], limiter=reading_slots)
        return JSONResponse({"pages": dictionaries})

    return routes


def _pile_routes(pile: Pile) -> APIRouter:
    routes = APIRouter()

    @routes.get("/files")
    def list_files() -> Response:
        """Every file with its pages and numbers, and the hints in force."""
        hints, choices = pile.hints, pile.reader.choices
        roster = None if choices is None else {"name": hints.roster_name, "choices": len(choices)}
        files = []
        for file in pile.files():
            pages = [
                {"id": page, "page": one.page, "size": one.size, "unsure": one.unsure}
                | {"numbers": [number_as_dict(number) for number in one.numbers]}
                for page, one in file.pages.items()
            ]
            files.append({**vars(file), "pages": pages})
        shown = {"pattern": hints.pattern, "review_below": hints.review_below, "roster": roster}
        return JSONResponse({"files": files, "hints": shown})

    @routes.post("/files", status_code=202)
    def add_file(content: Content, name: Name) -> dict[str, str]:
        """Keep the file in the body. It is read in the background."""
        return {"id": pile.add(name, content)}

    @routes.delete("/files", status_code=204)
    def remove_all_files() -> None:
        pile.clear()

    @routes.delete("/files/{file}", status_code=204)
    def remove_file(file: str) -> None:
        pile.remove(file)

    @routes.put("/hints", status_code=204)
    def set_hints(changes: HintChanges) -> None:
        """Change the pattern, the review threshold or both. The pile is read again."""
        pile.set_hints(**changes.model_dump(exclude_unset=True))

    @routes.put("/roster", status_code=204)
    def set_roster(content: Content, name: Name = "roster", column: str = "") -> None:
        """Take the list or CSV table in the body as the only possible numbers."""
        try:
            pile.set_hints(roster=content.decode("utf-8-sig", errors="replace"), roster_name=name, column=column)
        except InkgradError as error:
            raise InkgradError(str(error).replace("with --column", "as the column")) from error

    @routes.delete("/roster", status_code=204)
    def remove_roster() -> None:
        pile.set_hints(roster=None, roster_name="", column="")

    @routes.get("/readings.csv")
    def readings() -> Response:
        return Response(exports.readings_csv(pile), media_type="text/csv", headers=_saved_as("readings.csv"))

    @routes.get("/crops.zip")
    def crops() -> Response:
        return Response(exports.crops_zip(pile), media_type="application/zip", headers=_saved_as("crops.zip"))

    return routes


def _page_routes(pile: Pile) -> APIRouter:
    routes = APIRouter(prefix="/pages/{page}")

    @routes.get("/image")
    def image(page: str) -> Response:
        return Response(pile.jpeg(page), media_type="image/jpeg")

    @routes.get("/thumbnail")
    def thumbnail(page: str) -> Response:
        return Response(images.thumbnail_jpeg(pile.jpeg(page)), media_type="image/jpeg")

    @routes.get("/crops/{box}")
    def crop(page: str, box: BoxInPath) -> Response:
        whole, size = Image.open(io.BytesIO(pile.jpeg(page))), pile.page(page, box).size
        return Response(images.crop_png(whole, size, box), media_type="image/png")

    @routes.put("/checks/{box}", status_code=204)
    def check(page: str, box: BoxInPath, text: Annotated[str, Body(embed=True)]) -> None:
        """Confirm or correct the number in a box, or add one that was missed."""
        pile.check(page, box, text)

    @routes.delete("/checks/{box}", status_code=204)
    def uncheck(page: str, box: BoxInPath) -> None:
        pile.uncheck(page, box)

    return routes


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


async def _explain(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case RequestValidationError():
            return refusal(400, "; ".join(f"{' '.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()))
        case NotFoundError():
            return refusal(404, str(error))
        case exports.StillReadingError():
            return refusal(409, str(error))
        case sqlite3.Error():
            return refusal(500, f"could not save the change: {error}")
    return refusal(400, str(error))
