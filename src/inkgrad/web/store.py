"""The Read view's memory: one SQLite file, so that every change is on disk, whole, before it is acknowledged."""

import json
import secrets
import sqlite3
import threading
from itertools import count
from pathlib import Path
from typing import Any

from inkgrad.errors import InkgradError

_APPLICATION = int.from_bytes(b"ink1")
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {_APPLICATION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE files (id TEXT PRIMARY KEY, name TEXT UNIQUE, digest TEXT, read_with TEXT, error TEXT);
CREATE TABLE contents (file TEXT PRIMARY KEY REFERENCES files ON DELETE CASCADE, content BLOB);
CREATE TABLE pages (
    id TEXT PRIMARY KEY, file TEXT REFERENCES files ON DELETE CASCADE, page INTEGER, reading TEXT, UNIQUE (file, page)
);
CREATE TABLE images (page TEXT PRIMARY KEY REFERENCES pages ON DELETE CASCADE, jpeg BLOB);
CREATE TABLE checks (page TEXT REFERENCES pages ON DELETE CASCADE, box TEXT, text TEXT, PRIMARY KEY (page, box));
COMMIT;
"""


class StoreInUseError(InkgradError):
    """Another studio has the file open."""


class NotFoundError(InkgradError):
    """No file or page has this id."""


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
        database = self._database
        database.row_factory = sqlite3.Row
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        if not self.rows("SELECT 1 FROM sqlite_master"):
            database.executescript(_SCHEMA)
        if self.rows("PRAGMA application_id")[0][0] != _APPLICATION:
            raise InkgradError(f"{self.path} is a database, but not a studio's")
        # Truncated, because a journal that stays open would keep copies of removed pages.
        database.executescript("PRAGMA journal_mode = TRUNCATE; BEGIN EXCLUSIVE; COMMIT")

    def close(self) -> None:
        with self._lock:
            self._database.execute("PRAGMA journal_mode = DELETE")
            self._database.close()

    def rows(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        """Run one statement as one transaction."""
        with self._lock, self._database:
            return self._database.execute(statement, values).fetchall()

    def one(self, statement: str, *values: Any) -> Any:
        """The first column of the first row."""
        if not (rows := self.rows(statement, *values)):
            raise NotFoundError("there is no such file or page; it may have been removed")
        return rows[0][0]

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.rows("SELECT name, value FROM settings")}

    def save_settings(self, settings: dict[str, Any]) -> None:
        with self._lock, self._database:
            pairs = [(name, json.dumps(value)) for name, value in settings.items()]
            self._database.executemany("REPLACE INTO settings VALUES (?, ?)", pairs)

    def add_file(self, name: str, content: bytes, digest: str) -> str:
        """Return the file's id. The same file again is not added twice; another of its name becomes `name (2)`."""
        stem, dot, suffix = name.rpartition(".") if "." in name else (name, "", "")
        with self._lock, self._database:
            for copy in count(2):
                namesake = self._database.execute("SELECT id, digest FROM files WHERE name = ?", [name]).fetchone()
                if namesake is None:
                    break
                if namesake["digest"] == digest:
                    return str(namesake["id"])
                name = f"{stem} ({copy}){dot}{suffix}"
            file = secrets.token_hex(6)
            self._database.execute("INSERT INTO files VALUES (?, ?, ?, '', NULL)", [file, name, digest])
            self._database.execute("INSERT INTO contents VALUES (?, ?)", [file, content])
        return file

    def save_page(self, file: str, page: int, reading: str, jpeg: bytes | None) -> None:
        """Add a page or replace its reading, which leaves its checks as they are."""
        with self._lock, self._database:
            if not self._database.execute("SELECT 1 FROM files WHERE id = ?", [file]).fetchone():
                raise NotFoundError("the file was removed while it was being read")
            self._database.execute(
                "INSERT INTO pages VALUES (?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET reading = excluded.reading",
                [f"{file}-{page}", file, page, reading],
            )
            if jpeg is not None:
                self._database.execute("INSERT INTO images VALUES (?, ?)", [f"{file}-{page}", jpeg])

    def everything(self) -> tuple[list[sqlite3.Row], ...]:
        """The files in the order they came, the pages and the checks, all as of one moment."""
        with self._lock:
            tables = "files ORDER BY rowid", "pages ORDER BY page", "checks ORDER BY rowid"
            return tuple(self.rows(f"SELECT * FROM {table}") for table in tables)
