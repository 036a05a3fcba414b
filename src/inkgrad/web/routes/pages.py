"""One page of the pile: its pictures and its checks."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, Path, Query
from fastapi.responses import Response

from inkgrad.web import images
from inkgrad.web.boxes import Box
from inkgrad.web.pile import Pile
from inkgrad.web.routes.bodies import Name
from inkgrad.web.store import NotFoundError


async def _box(box: Annotated[str, Path(pattern=r"^[0-9]{1,9}(,[0-9]{1,9}){3}$")]) -> Box:
    left, top, right, bottom = map(int, box.split(","))
    return left, top, right, bottom


BoxInPath = Annotated[Box, Depends(_box)]
Text = Annotated[str, Body(embed=True)]
Turned = Annotated[int, Query(ge=0, lt=360, multiple_of=90)]


def page_routes(pile: Pile) -> APIRouter:
    routes, store = APIRouter(prefix="/pages/{page}"), pile.store

    @routes.get("/image")
    def image(page: str, turned: Turned = 0) -> Response:
        return Response(images.turned_jpeg(store.jpeg(page), turned), media_type="image/jpeg")

    @routes.get("/thumbnail")
    def thumbnail(page: str, turned: Turned = 0) -> Response:
        return Response(images.thumbnail_jpeg(store.jpeg(page), turned), media_type="image/jpeg")

    @routes.get("/crops/{box}")
    def crop(page: str, box: BoxInPath, turned: Turned = 0) -> Response:
        cut = images.crop(store.jpeg(page), pile.page(page, box).size, box, turned)
        return Response(images.png(cut), media_type="image/png")

    @routes.put("/checks/{box}", status_code=204)
    def check(page: str, box: BoxInPath, text: Text) -> None:
        """Confirm or correct the number in a box, or add one that was missed."""
        pile.check(page, box, text)

    @routes.delete("/checks/{box}", status_code=204)
    def uncheck(page: str, box: BoxInPath) -> None:
        store.remove_check(page, box)

    @routes.get("/field")
    def field_crop(page: str, name: Name) -> Response:
        """A form's field, straightened."""
        if (jpeg := store.crops(page).get(name)) is None:
            raise NotFoundError("this page has no picture of that field")
        return Response(jpeg, media_type="image/jpeg")

    @routes.put("/field", status_code=204)
    def check_field(page: str, name: Name, text: Text) -> None:
        """Confirm or correct a form's field."""
        pile.check_field(page, name, text)

    @routes.delete("/field", status_code=204)
    def uncheck_field(page: str, name: Name) -> None:
        pile.check_field(page, name, None)

    return routes
