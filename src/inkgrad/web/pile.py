"""The pile of files under review: read in the background, and read again when the hints change."""

import hashlib
import logging
import sqlite3
import threading
import unicodedata
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from inkgrad.data.pictures import open_pages
from inkgrad.errors import DataError, InkgradError
from inkgrad.nn.model import Model
from inkgrad.reader.alphabet import WRITTEN
from inkgrad.web.boxes import Box
from inkgrad.web.checked_pile import Page, Review
from inkgrad.web.hints import Hints
from inkgrad.web.images import page_jpeg
from inkgrad.web.modes.forms import Forms
from inkgrad.web.store import NotFoundError, Store

CHARACTERS = WRITTEN
MAX_TEXT = 200
_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


class Pile:
    """`model_digest` tells whether the readings in the store were made by this model."""

    def __init__(self, store: Store, model: Model | Path, model_digest: str) -> None:
        self.store, self._model, self.model_digest = store, model, model_digest
        self._changed, self._closing = threading.Condition(), False
        self.hints = Hints.kept_in(store)
        try:
            self.set_hints()
        except InkgradError as error:  # a roster or form that an earlier release took must not lock the pile away
            _log.warning("the pile is read without its roster or form: %s", error)
            self.hints = replace(self.hints, mode="numbers", roster_file={})
            self.set_hints()
        self._thread = threading.Thread(target=self._keep_reading, name="inkgrad-pile", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()

    def set_hints(self, **changes: Any) -> None:
        """Hints that cannot be used raise an error and change nothing."""
        with self._changed:
            hints = replace(self.hints, **changes)
            review = Review(self.store, hints.way_of_reading(self._model), f"{self.model_digest} {hints.steering()}")
            hints.keep(self.store, changes)
            self.hints, self.review = hints, review
            self._changed.notify()

    def listing(self, since: str) -> dict[str, Any]:
        with self._changed:
            hints, review = self.hints, self.review
        return review.listing(since) | {"hints": hints.to_dict()}

    def add(self, name: str, content: bytes) -> str:
        file = self.store.add_file(name, content, hashlib.sha256(content).hexdigest())
        with self._changed:
            self._changed.notify()
        return file

    def check(self, page: str, box: Box, typed: str) -> None:
        """Record what a person read in a box. Nothing typed means that it holds no number."""
        self.store.save_check(page, box, self._as_reading(typed, self.page(page, box)))

    def check_field(self, page: str, field: str, typed: str | None) -> None:
        """Record what a person read in a form's field. Nothing typed means that it is empty; None takes it back."""
        with self._changed:
            if not isinstance(mode := self.review.mode, Forms):
                raise InkgradError("the pile is not being read as a form")
            text = None if typed is None else self._as_reading(typed, self.page(page))
            self.store.save_field_checks(page, mode.with_check(self.store.page(page).field_checks, field, text))

    def page(self, page: str, holding: Box | None = None) -> Page:
        """It is an error if the box `holding` does not lie on the page."""
        found = self.review.page(page)
        (width, height), (left, top, right, bottom) = found.size, holding or (0, 0, 1, 1)
        if not (0 <= left < right <= width and 0 <= top < bottom <= height):
            raise InkgradError(f"the box {left},{top},{right},{bottom} does not lie on the page of {width} x {height}")
        return found

    def _as_reading(self, typed: str, page: Page) -> str:
        text = "".join(one if one in CHARACTERS else unicodedata.normalize("NFKC", one) for one in typed)
        text = "".join(text.split())
        # A classifier's classes may have any names, and its reading can always be confirmed.
        as_read = page.result is not None and any(one.value.text == text for one in self.review.mode.cells(page.result))
        if not as_read and (len(text) > MAX_TEXT or set(text) - set(CHARACTERS)):
            raise InkgradError(f"a reading holds only digits and {' '.join(CHARACTERS[10:])} (at most {MAX_TEXT})")
        return text

    def _keep_reading(self) -> None:
        while True:
            with self._changed:
                while not self._closing and not (unread := self.store.first_unread(self.review.read_with)):
                    self._changed.wait()
                if self._closing or not unread:
                    return
                review = self.review
            try:
                self._read_file(*unread, review)
            except NotFoundError:  # removed while it was being read
                pass
            except sqlite3.Error as error:  # most likely a full disk, which is no fault of the file's
                _log.warning("could not save a reading, and will try again: %s", error)
                with self._changed:
                    self._changed.wait_for(lambda: self._closing, _RETRY_SECONDS)

    def _read_file(self, file: str, name: str, review: Review) -> None:
        store, mode, cause = self.store, review.mode, None
        content, shown = store.content(file), store.pages_in_colour(file)
        # Until the last page is done, the file matches no hints at all, not even those it was read with before.
        store.mark_read(file, "")
        try:
            with closing(open_pages(content, enough=mode.enough, colour=True)) as pictures:
                for picture in pictures:
                    if self._closing or review.read_with != self.review.read_with:
                        return
                    jpeg = None if picture.page in shown else page_jpeg(picture)
                    store.save_page(file, picture.page, mode.kind, *mode.read(picture, name), jpeg)
        except NotFoundError, sqlite3.Error:
            raise
        except DataError as error:
            cause = str(error)
        except Exception as error:  # one file must not stop the rest of the pile
            _log.exception("could not read %r", name)
            cause = f"the reader failed on it: {error!r}"
        store.mark_read(file, review.read_with, cause)
