"""The studio's memory: one SQLite file, so that every change is on disk, whole, before it is acknowledged."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from inkgrad.errors import InkgradError
from inkgrad.web.boxes import Box

_APPLICATION = int.from_bytes(b"ink1")
# A store has had as many of these as its user_version, plus one. A new store gets them all.
_LAYOUTS = (
    f"""
    PRAGMA application_id = {_APPLICATION};
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE files (id TEXT PRIMARY KEY, name TEXT UNIQUE, digest TEXT, read_with TEXT, error TEXT);
    CREATE TABLE contents (file TEXT PRIMARY KEY REFERENCES files ON DELETE CASCADE, content BLOB);
    CREATE TABLE pages (
        id TEXT PRIMARY KEY, file TEXT REFERENCES files ON DELETE CASCADE, page INTEGER, reading TEXT,
        UNIQUE (file, page)
    );
    CREATE TABLE images (page TEXT PRIMARY KEY REFERENCES pages ON DELETE CASCADE, jpeg BLOB);
    CREATE TABLE checks (page TEXT REFERENCES pages ON DELETE CASCADE, box TEXT, text TEXT, PRIMARY KEY (page, box));
    """,
    """
    ALTER TABLE pages ADD COLUMN mode TEXT DEFAULT 'numbers';
    ALTER TABLE pages ADD COLUMN revision INTEGER DEFAULT 0;
    ALTER TABLE pages ADD COLUMN in_colour INTEGER DEFAULT 0;
    CREATE INDEX page_revisions ON pages (page, id, file, revision);
    CREATE TABLE field_checks (
        page TEXT REFERENCES pages ON DELETE CASCADE, field TEXT, picture TEXT, box TEXT, text TEXT
    );
    CREATE INDEX field_checks_by_page ON field_checks (page);
    CREATE TABLE crops (page TEXT REFERENCES pages ON DELETE CASCADE, field TEXT, jpeg BLOB, PRIMARY KEY (page, field));
    CREATE TABLE attachments (folder TEXT, name TEXT, content BLOB, PRIMARY KEY (folder, name));
    INSERT INTO attachments
        SELECT 'roster_file', (SELECT json_extract(value, '$') FROM settings WHERE name = 'roster_name'),
            CAST(json_extract(value, '$') AS BLOB)
        FROM settings WHERE name = 'roster' AND value != 'null';
    DELETE FROM settings WHERE name IN ('roster', 'roster_name');
    UPDATE files SET read_with = '';
    """,
)


class StoreInUseError(InkgradError):
    """Another studio has the file open."""


class NotFoundError(InkgradError):
    """No file or page has this id."""


class FieldCheck(NamedTuple):
    """What a person read in a form's field, with where the field was: its `box` on the `picture` of this digest."""

    field: str
    picture: str
    box: Box
    text: str


class StoredPage(NamedTuple):
    """A reading as `mode` made it, and the checks on its page, oldest first."""

    mode: str
    reading: dict[str, Any]
    checks: dict[Box, str]
    field_checks: list[FieldCheck]


class Store:
    """Holds its file alone until closed. Any thread may call it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # the pages may be marked exams
        try:
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                self._claim()
            except BaseException:
                self._database.close()
                raise
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise StoreInUseError(f"another studio is using {path}; stop it, or name another --store") from error
            raise InkgradError(f"cannot keep the studio's work in {path}: {error}") from error

    def _claim(self) -> None:
        database, done = self._database, 0
        database.row_factory = sqlite3.Row
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        if not self._rows("SELECT 1 FROM sqlite_master"):
            database.execute("PRAGMA auto_vacuum = FULL")
        elif self._one("PRAGMA application_id") != _APPLICATION:
            raise InkgradError(f"{self.path} is a database, but not a studio's")
        elif (done := self._one("PRAGMA user_version") + 1) > len(_LAYOUTS):
            raise InkgradError(f"{self.path} was saved by a later release of inkgrad; upgrade to open it")
        if missing := "".join(_LAYOUTS[done:]):
            database.executescript(f"BEGIN; {missing} PRAGMA user_version = {len(_LAYOUTS) - 1}; COMMIT")
        # Truncated, because a journal that stays open would keep copies of removed pages.
        database.executescript("PRAGMA journal_mode = TRUNCATE; BEGIN EXCLUSIVE; COMMIT")

    def close(self) -> None:
        with self._lock:
            self._database.execute("PRAGMA journal_mode = DELETE")
            self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database

    def _rows(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._transaction() as database:
            return database.execute(statement, values).fetchall()

    def _one(self, statement: str, *values: Any) -> Any:
        """The first column of the first row."""
        if not (rows := self._rows(statement, *values)):
            raise NotFoundError("there is no such file or page; it may have been removed")
        return rows[0][0]

    # Settings, and the files that go with them

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self._rows("SELECT name, value FROM settings")}

    def attachments(self, folder: str) -> dict[str, bytes]:
        return dict(map(tuple, self._rows("SELECT name, content FROM attachments WHERE folder = ?", folder)))

    def save_settings(self, settings: Mapping[str, Any], **folders: Mapping[str, bytes]) -> None:
        """Each of `folders` takes the place of all the attachments in the folder of its name."""
        with self._transaction() as database:
            pairs = [(name, json.dumps(value)) for name, value in settings.items()]
            database.executemany("REPLACE INTO settings VALUES (?, ?)", pairs)
            for folder, files in folders.items():
                database.execute("DELETE FROM attachments WHERE folder = ?", [folder])
                database.executemany("INSERT INTO attachments VALUES (?, ?, ?)", [(folder, *f) for f in files.items()])

    # Files

    def add_file(self, name: str, content: bytes, digest: str) -> str:
        """Return the file's id. The same file again is not added twice; another of its name becomes `name (2)`."""
        stem, dot, suffix = name.rpartition(".") if "." in name else (name, "", "")
        with self._transaction() as database:
            for copy in count(2):
                namesake = database.execute("SELECT id, digest FROM files WHERE name = ?", [name]).fetchone()
                if namesake is None:
                    break
                if namesake["digest"] == digest:
                    return str(namesake["id"])
                name = f"{stem} ({copy}){dot}{suffix}"
            file = secrets.token_hex(6)
            database.execute("INSERT INTO files VALUES (?, ?, ?, '', NULL)", [file, name, digest])
            database.execute("INSERT INTO contents VALUES (?, ?)", [file, content])
        return file

    def remove_file(self, file: str) -> None:
        self._one("DELETE FROM files WHERE id = ? RETURNING id", file)

    def remove_all_files(self) -> None:
        self._rows("DELETE FROM files")

    def content(self, file: str) -> bytes:
        return bytes(self._one("SELECT content FROM contents WHERE file = ?", file))

    def first_unread(self, read_with: str) -> tuple[str, str] | None:
        """The id and name of the oldest file that was not read with these hints."""
        rows = self._rows("SELECT id, name FROM files WHERE read_with != ? ORDER BY rowid LIMIT 1", read_with)
        return tuple(rows[0]) if rows else None

    def mark_read(self, file: str, read_with: str, error: str | None = None) -> None:
        self._rows("UPDATE files SET read_with = ?, error = ? WHERE id = ?", read_with, error, file)

    def overview(self) -> tuple[list[sqlite3.Row], list[sqlite3.Row]]:
        """The files in the order they came, and each page's revision, as of one moment."""
        with self._lock:
            files = self._rows("SELECT id, name, read_with, error FROM files ORDER BY rowid")
            return files, self._rows("SELECT id, file, revision FROM pages ORDER BY page")

    # Pages

    def pages_in_colour(self, file: str) -> set[int]:
        return {row[0] for row in self._rows("SELECT page FROM pages WHERE file = ? AND in_colour", file)}

    def save_page(
        self, file: str, number: int, mode: str, reading: dict[str, Any], crops: dict[str, bytes], jpeg: bytes | None
    ) -> None:
        """Add a page or replace its reading, which leaves its checks as they are."""
        page = f"{file}-{number}"
        with self._transaction() as database:
            if not database.execute("SELECT 1 FROM files WHERE id = ?", [file]).fetchone():
                raise NotFoundError("the file was removed while it was being read")
            database.execute(
                "INSERT INTO pages VALUES (?, ?, ?, ?, ?, 0, 1) ON CONFLICT (id) DO UPDATE "
                "SET reading = excluded.reading, mode = excluded.mode, revision = revision + 1, in_colour = 1",
                [page, file, number, json.dumps(reading), mode],
            )
            database.execute("DELETE FROM crops WHERE page = ?", [page])
            database.executemany("INSERT INTO crops VALUES (?, ?, ?)", [(page, *crop) for crop in crops.items()])
            if jpeg is not None:
                database.execute("REPLACE INTO images VALUES (?, ?)", [page, jpeg])

    def page(self, page: str) -> StoredPage:
        with self._lock:
            mode, reading = (self._one(f"SELECT {name} FROM pages WHERE id = ?", page) for name in ("mode", "reading"))
            checks = self._rows("SELECT box, text FROM checks WHERE page = ? ORDER BY rowid", page)
            fields = self._rows(
                "SELECT field, picture, box, text FROM field_checks WHERE page = ? ORDER BY rowid", page
            )
        return StoredPage(
            mode,
            json.loads(reading),
            {tuple(json.loads(box)): text for box, text in checks},
            [FieldCheck(field, picture, tuple(json.loads(box)), text) for field, picture, box, text in fields],
        )

    def jpeg(self, page: str) -> bytes:
        return bytes(self._one("SELECT jpeg FROM images WHERE page = ?", page))

    def crops(self, page: str) -> dict[str, bytes]:
        return dict(map(tuple, self._rows("SELECT field, jpeg FROM crops WHERE page = ?", page)))

    # Checks

    def save_check(self, page: str, box: Box, text: str) -> None:
        with self._revising(page) as database:
            database.execute("REPLACE INTO checks VALUES (?, ?, ?)", [page, json.dumps(box), text])

    def remove_check(self, page: str, box: Box) -> None:
        with self._revising(page) as database:
            database.execute("DELETE FROM checks WHERE page = ? AND box = ?", [page, json.dumps(box)])

    def save_field_checks(self, page: str, checks: list[FieldCheck]) -> None:
        """These take the place of all the page's checks of fields."""
        rows = [(page, field, picture, json.dumps(box), text) for field, picture, box, text in checks]
        with self._revising(page) as database:
            database.execute("DELETE FROM field_checks WHERE page = ?", [page])
            database.executemany("INSERT INTO field_checks VALUES (?, ?, ?, ?, ?)", rows)

    @contextmanager
    def _revising(self, page: str) -> Iterator[sqlite3.Connection]:
        with self._transaction() as database:
            if not database.execute("UPDATE pages SET revision = revision + 1 WHERE id = ?", [page]).rowcount:
                raise NotFoundError("there is no such page; it may have been removed")
            yield database
