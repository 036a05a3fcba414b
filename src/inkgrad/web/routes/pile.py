"""The pile as a whole: its files, hints and downloads."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel

from inkgrad.reader.results import REVIEW_BELOW
from inkgrad.web import exports
from inkgrad.web.hints import ModeName
from inkgrad.web.pile import Pile
from inkgrad.web.routes.bodies import Content, Name, download


class HintChanges(BaseModel, extra="forbid"):
    mode: ModeName = "numbers"
    pattern: str = ""
    column: str = ""
    printed: bool = False
    review_below: float = REVIEW_BELOW


def pile_routes(pile: Pile) -> APIRouter:
    routes = APIRouter()

    @routes.get("/files")
    def list_files(since: str = "") -> Response:
        """Every file with its pages and numbers, and the hints in force."""
        return JSONResponse(pile.listing(since))

    @routes.post("/files", status_code=202)
    def add_file(content: Content, name: Name) -> dict[str, str]:
        """Keep the file in the body. It is read in the background."""
        return {"id": pile.add(name, content)}

    @routes.delete("/files", status_code=204)
    def remove_all_files() -> None:
        pile.store.remove_all_files()

    @routes.delete("/files/{file}", status_code=204)
    def remove_file(file: str) -> None:
        pile.store.remove_file(file)

    @routes.put("/hints", status_code=204)
    def set_hints(changes: HintChanges) -> None:
        """Change any of the hints. The pile is read again if they steer its readings."""
        pile.set_hints(**changes.model_dump(exclude_unset=True))

    @routes.put("/roster", status_code=204)
    def set_roster(content: Content, name: Name = "roster", column: str = "") -> None:
        """Take the list or table in the body as the only possible numbers."""
        pile.set_hints(roster_file={name: content}, column=column)

    @routes.delete("/roster", status_code=204)
    def remove_roster() -> None:
        pile.set_hints(roster_file={}, column="")

    @routes.get("/readings.csv")
    def readings_csv() -> Response:
        return download("readings.csv", exports.readings_csv(pile))

    @routes.get("/readings.xlsx")
    def readings_xlsx(decimal: Literal[".", ","] | None = None) -> Response:
        return download("readings.xlsx", exports.readings_xlsx(pile, decimal))

    @routes.get("/crops.zip")
    def crops() -> Response:
        return download("crops.zip", exports.crops_zip(pile))

    return routes
