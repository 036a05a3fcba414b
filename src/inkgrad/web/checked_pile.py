"""The pile as it now stands, with the checks laid over the readings. Only what has changed is worked out again."""

import secrets
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from inkgrad.web.modes.mode import Mode
from inkgrad.web.store import NotFoundError, Store

_MOST_TWINS = 3  # that a duplicate names


@dataclass
class Page:
    """`result` is None until the page has been read in this mode. `stamp` is the listing in which it last changed."""

    id: str
    revision: int
    number: int
    size: tuple[int, int]
    result: Any
    looked_over: bool
    stamp: int
    twins: dict[str, list[str]] = field(default_factory=dict)  # by a duplicate's path, the others' ids


@dataclass
class File:
    id: str
    name: str
    pending: bool  # not yet read with the present hints
    error: str | None
    pages: list[Page]


class Review:
    """For one mode and its hints, whose digest is `read_with`."""

    def __init__(self, store: Store, mode: Mode[Any], read_with: str) -> None:
        self._store, self.mode, self.read_with = store, mode, read_with
        self._lock, self._id, self._stamp = threading.RLock(), secrets.token_hex(4), 0
        self._pages: dict[str, Page] = {}
        self._summary: dict[str, Any] = {}

    def listing(self, since: str = "") -> dict[str, Any]:
        """Every file. A page that is as it was in the listing whose `version` is `since` has only its id."""
        review, _, stamp = since.partition("-")
        seen = int(stamp) if review == self._id and stamp.isdecimal() else 0
        with self._lock:
            files = [
                vars(file)
                | {"pages": [self._describe(one) if one.stamp > seen else {"id": one.id} for one in file.pages]}
                for file in self.files()
            ]
            return {"files": files, "version": f"{self._id}-{self._stamp}", **self._summary}

    def files(self) -> list[File]:
        with self._lock:
            self._stamp += 1
            file_rows, page_rows = self._store.overview()
            files = {id_: File(id_, name, by != self.read_with, error, []) for id_, name, by, error in file_rows}
            for id_, file, revision in page_rows:
                with suppress(NotFoundError):  # removed a moment ago
                    page = self._pages.get(id_)
                    files[file].pages.append(page if page and page.revision == revision else self.page(id_, revision))
            self._pages = {page.id: page for file in files.values() for page in file.pages}
            if self.mode.has_roster:
                self._find_twins([page for page in self._pages.values() if page.result is not None])
            return list(files.values())

    def page(self, id_: str, revision: int = -1) -> Page:
        stored = self._store.page(id_)
        result = self.mode.checked(stored) if stored.mode == self.mode.kind else None
        width, height = stored.reading["size"]
        looked_over = stored.checks.get((0, 0, width, height)) == ""
        return Page(id_, revision, stored.reading["page"], (width, height), result, looked_over, self._stamp)

    def _find_twins(self, pages: list[Page]) -> None:
        self._summary = self.mode.flag_duplicates([page.result for page in pages])
        groups = defaultdict(list)
        for page in pages:
            for cell in self.mode.cells(page.result):
                if "duplicate" in cell.value.flags:
                    groups[cell.field, cell.value.text].append((page.id, cell.path))
        twins: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for group in groups.values():
            for page_id, path in group:
                others = [other for other in group[: _MOST_TWINS + 1] if other != (page_id, path)][:_MOST_TWINS]
                twins[page_id][path] = [f"pages/{other_page}/{other_path}" for other_page, other_path in others]
        for page in pages:
            if page.twins != twins[page.id]:
                page.twins, page.stamp = twins[page.id], self._stamp

    def _describe(self, page: Page) -> dict[str, Any]:
        shown: dict[str, Any] = {"id": page.id, "page": page.number, "size": page.size, "looked_over": page.looked_over}
        if page.result is None:
            return shown | {"unsure": False, "numbers": []}
        shown |= self.mode.describe(page.result)
        for number, cell in zip(shown["numbers"], self.mode.cells(page.result), strict=True):
            number |= {"id": f"pages/{page.id}/{cell.path}", "twins": page.twins.get(cell.path, [])}
        return shown
