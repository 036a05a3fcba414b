"""Reading without keeping."""

from pathlib import Path
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse, Response

from inkgrad import __version__
from inkgrad.data.pictures import SUFFIXES
from inkgrad.forms import FLAG_MEANINGS
from inkgrad.nn.model import Model
from inkgrad.reader import Reader
from inkgrad.reader.results import REVIEW_BELOW
from inkgrad.web.access import MAX_UPLOAD
from inkgrad.web.drawing import DrawingReader
from inkgrad.web.pile import CHARACTERS
from inkgrad.web.routes.bodies import Content

_AT_ONCE = 4  # pictures being read for each route; more would only hold memory and wait for the same cores


def reading_routes(model: Model | Path, model_name: str, model_digest: str) -> APIRouter:
    routes, drawings = APIRouter(), DrawingReader(model)
    drawing_slots, reading_slots = CapacityLimiter(_AT_ONCE), CapacityLimiter(_AT_ONCE)

    @routes.get("/about")
    async def about() -> dict[str, Any]:
        """The model, and what may be typed and uploaded."""
        return {
            "version": __version__,
            "model": model_name,
            "digest": model_digest,
            "classes": drawings.classes,
            "review_below": REVIEW_BELOW,
            "characters": CHARACTERS,
            "flags": FLAG_MEANINGS,
            "max_upload": MAX_UPLOAD,
            "suffixes": sorted(SUFFIXES),
        }

    @routes.post("/draw")
    async def draw(content: Content, digit: Annotated[int | None, Query(ge=0)] = None) -> Response:
        """Read the picture in the body, and show what the network saw."""
        answer = await to_thread.run_sync(drawings.answer, content, digit, limiter=drawing_slots)
        return JSONResponse(answer | {"digest": model_digest})

    @routes.post("/read")
    async def read(
        content: Content, name: str = "", pattern: str | None = None, review_below: float = REVIEW_BELOW
    ) -> Response:
        """Read each page of the file in the body, and keep nothing."""
        pages = Reader(model, pattern=pattern, review_below=review_below).read_pages(content, name)
        dictionaries = await to_thread.run_sync(lambda: [page.to_dict() for page in pages], limiter=reading_slots)
        return JSONResponse({"pages": dictionaries})

    return routes
