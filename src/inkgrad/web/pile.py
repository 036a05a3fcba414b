"""The pile of files under review: read in the background, and read again when the hints change."""

import hashlib
import json
import logging
import sqlite3
import threading
import unicodedata
from collections import defaultdict
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from typing import Any

from inkgrad.data.pictures import open_pages
from inkgrad.errors import DataError, InkgradError
from inkgrad.nn.model import Model
from inkgrad.reader import Choices, Number, Reader, Reading, flag_duplicates
from inkgrad.reader.alphabet import DIGITS, MARKS
from inkgrad.reader.ink import WORKING_SIZE
from inkgrad.reader.results import REVIEW_BELOW
from inkgrad.web.checks import Box, with_checks
from inkgrad.web.images import page_jpeg
from inkgrad.web.store import NotFoundError, Store

MAX_TEXT = 200
_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hints:
    """The options of `inkgrad read`. `roster` is the text of a --choices file."""

    pattern: str = ""
    roster: str | None = None
    roster_name: str = ""
    column: str = ""
    review_below: float = REVIEW_BELOW


@dataclass
class File:
    id: str
    name: str
    pending: bool  # not yet read with the present hints
    error: str | None
    pages: dict[str, Reading]  # by id, with the checks laid over them


class Pile:
    """`model_digest` tells whether the readings in the store were made by this model."""

    def __init__(self, store: Store, model: Model, model_digest: str) -> None:
        self._store, self._model, self._model_digest = store, model, model_digest
        self._changed, self._closing = threading.Condition(), False
        self.hints = Hints()
        self.set_hints(**store.settings())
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
            choices = None if hints.roster is None else Choices.from_text(hints.roster, hints.column or None)
            pattern = hints.pattern.strip() or None
            reader = Reader(self._model, pattern=pattern, choices=choices, review_below=hints.review_below)
            self._store.save_settings(changes)
            self.hints, self.reader = hints, reader
            steering = asdict(hints) | {"review_below": None}  # the threshold changes flags, and no reading
            self._read_with = hashlib.sha256(json.dumps([self._model_digest, steering]).encode()).hexdigest()
            self._changed.notify()

    def add(self, name: str, content: bytes) -> str:
        file = self._store.add_file(name, content, hashlib.sha256(content).hexdigest())
        with self._changed:
            self._changed.notify()
        return file

    def remove(self, file: str) -> None:
        self._store.one("DELETE FROM files WHERE id = ? RETURNING id", file)

    def clear(self) -> None:
        self._store.rows("DELETE FROM files")

    def check(self, page: str, box: Box, typed: str) -> None:
        """Record what a person read in a box. Nothing typed means that it holds no number."""
        text = "".join(unicodedata.normalize("NFKC", typed).split())
        # A classifier's classes may have any names, and its reading can always be confirmed.
        as_read = any((number.box, number.text) == (box, text) for number in self.page(page, box).numbers)
        if not as_read and (len(text) > MAX_TEXT or set(text) - set(DIGITS + MARKS)):
            raise InkgradError(f"a reading holds only digits and {' '.join(MARKS)} (at most {MAX_TEXT})")
        self._store.rows("REPLACE INTO checks VALUES (?, ?, ?)", page, json.dumps(box), text)

    def uncheck(self, page: str, box: Box) -> None:
        self._store.rows("DELETE FROM checks WHERE page = ? AND box = ?", page, json.dumps(box))

    def page(self, page: str, holding: Box | None = None) -> Reading:
        """A page as the network read it. It is an error if the box `holding` does not lie on it."""
        reading = _from_json(self._store.one("SELECT reading FROM pages WHERE id = ?", page))
        (width, height), (left, top, right, bottom) = reading.size, holding or (0, 0, 1, 1)
        if not (0 <= left < right <= width and 0 <= top < bottom <= height):
            raise InkgradError(f"the box {left},{top},{right},{bottom} does not lie on the page of {width} x {height}")
        return reading

    def jpeg(self, page: str) -> bytes:
        return bytes(self._store.one("SELECT jpeg FROM images WHERE page = ?", page))

    def files(self) -> list[File]:
        with self._changed:
            reader, read_with = self.reader, self._read_with
            file_rows, page_rows, check_rows = self._store.everything()
        checks: dict[str, dict[Box, str]] = defaultdict(dict)
        for page, box, text in check_rows:
            checks[page][tuple(json.loads(box))] = text
        files = {
            row["id"]: File(row["id"], row["name"], row["read_with"] != read_with, row["error"], {})
            for row in file_rows
        }
        hints = [hint for hint in (reader.pattern, reader.choices) if hint is not None]
        for row in page_rows:
            reading = reader.flag_unsure(_from_json(row["reading"]))
            files[row["file"]].pages[row["id"]] = with_checks(reading, checks[row["id"]], hints)
        if reader.choices is not None:
            flag_duplicates(reading for file in files.values() for reading in file.pages.values())
        return list(files.values())

    def _keep_reading(self) -> None:
        query = "SELECT id, name FROM files WHERE read_with != ? ORDER BY rowid LIMIT 1"
        while True:
            with self._changed:
                while not self._closing and not (unread := self._store.rows(query, self._read_with)):
                    self._changed.wait()
                if self._closing:
                    return
                reader, read_with = self.reader, self._read_with
            try:
                self._read_file(unread[0]["id"], unread[0]["name"], reader, read_with)
            except NotFoundError:  # removed while it was being read
                pass
            except sqlite3.Error as error:  # most likely a full disk, which is no fault of the file's
                _log.warning("could not save a reading, and will try again: %s", error)
                with self._changed:
                    self._changed.wait_for(lambda: self._closing, _RETRY_SECONDS)

    def _read_file(self, file: str, name: str, reader: Reader, read_with: str) -> None:
        content = self._store.one("SELECT content FROM contents WHERE file = ?", file)
        # Until the last page is done, the file matches no hints at all, not even those it was read with before.
        self._store.rows("UPDATE files SET read_with = '' WHERE id = ?", file)
        known, cause = self._store.one("SELECT count(*) FROM pages WHERE file = ?", file), None
        try:
            with closing(open_pages(content, enough=WORKING_SIZE)) as pictures:
                for picture in pictures:
                    if self._closing or read_with != self._read_with:
                        return
                    jpeg = page_jpeg(picture.grey) if picture.page > known else None
                    self._store.save_page(file, picture.page, _to_json(reader.read_picture(picture, name)), jpeg)
        except (NotFoundError, sqlite3.Error):
            raise
        except DataError as error:
            cause = str(error)
        except Exception as error:  # one file must not stop the rest of the pile
            _log.exception("could not read %r", name)
            cause = f"the reader failed on it: {error!r}"
        self._store.rows("UPDATE files SET read_with = ?, error = ? WHERE id = ?", read_with, cause, file)


def _to_json(reading: Reading) -> str:
    return json.dumps(asdict(replace(reading, numbers=[replace(number, seen=None) for number in reading.numbers])))


def _from_json(text: str) -> Reading:
    fields = json.loads(text)
    numbers = [Number(**{**number, "box": tuple(number["box"])}) for number in fields["numbers"]]
    return Reading(**{**fields, "numbers": numbers, "size": tuple(fields["size"])})
