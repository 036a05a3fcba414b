"""What the pile needs from a way of reading."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, TextIO

from inkgrad.data.pictures import Picture
from inkgrad.web.store import Store, StoredPage


class Cell(NamedTuple):
    """Something to review: a number or a form's entry. `path` is where its check goes, below its page's."""

    path: str
    field: str
    value: Any


class Mode[Result](ABC):
    """A `Result` is one page with its checks. A stored reading is used only by a mode of the same `kind`."""

    kind: str
    enough: int  # pixels along a page's longer side
    has_roster = False

    @abstractmethod
    def read(self, picture: Picture, name: str) -> tuple[dict[str, Any], dict[str, bytes]]:
        """A page's reading as JSON to store, and any JPEG crops to keep with it."""

    @abstractmethod
    def checked(self, stored: StoredPage) -> Result:
        """A stored reading with its checks laid over it."""

    @abstractmethod
    def failed(self, name: str, page: int, error: str) -> Result:
        """What stands in the downloads for a page that could not be opened."""

    def flag_duplicates(self, results: list[Result]) -> dict[str, Any]:
        """Set and clear the flags that depend on other pages, and return what else there is to say of them all."""
        return {}

    @abstractmethod
    def cells(self, result: Result) -> Iterator[Cell]: ...

    @abstractmethod
    def describe(self, result: Result) -> dict[str, Any]:
        """The page as the API lists it, with one of `numbers` for each of `cells`."""

    @abstractmethod
    def write_csv(self, results: list[Result], stream: TextIO) -> None: ...

    @abstractmethod
    def write_xlsx(self, results: dict[str, Result], store: Store, stream: BinaryIO, decimal: str | None) -> None:
        """`results` are by their pages' ids, under which `store` has their pictures."""
