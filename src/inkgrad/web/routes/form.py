"""The form in the editor. Each change is answered with the form as it then is."""

from typing import Annotated, Any

from fastapi import APIRouter, Body
from fastapi.responses import Response

from inkgrad.web.form_draft import Draft
from inkgrad.web.routes.bodies import Content, Name, download


def form_routes(draft: Draft) -> APIRouter:
    routes = APIRouter()

    @routes.get("/form")
    def form() -> dict[str, Any]:
        return draft.to_dict()

    @routes.put("/form")
    def edit(form: Annotated[dict[str, Any], Body()]) -> dict[str, Any]:
        draft.edit(form)
        return draft.to_dict()

    @routes.delete("/form")
    def remove() -> dict[str, Any]:
        draft.remove()
        return draft.to_dict()

    @routes.put("/form/picture")
    def set_picture(content: Content, name: Name) -> dict[str, Any]:
        draft.set_picture(name, content)
        return draft.to_dict()

    @routes.put("/form/roster")
    def add_roster(content: Content, name: Name) -> dict[str, Any]:
        draft.add_roster(name, content)
        return draft.to_dict()

    @routes.put("/form.toml")
    def open_file(content: Content) -> dict[str, Any]:
        draft.open(content)
        return draft.to_dict()

    @routes.post("/form/use")
    def use() -> dict[str, Any]:
        """Read the pile with this form."""
        draft.use()
        return draft.to_dict()

    @routes.get("/form/picture")
    def picture() -> Response:
        return Response(draft.jpeg(), media_type="image/jpeg")

    @routes.get("/form.toml")
    def form_file() -> Response:
        return download("form.toml", draft.toml())

    @routes.get("/form.zip")
    def form_folder() -> Response:
        return download("form.zip", draft.zip())

    return routes
