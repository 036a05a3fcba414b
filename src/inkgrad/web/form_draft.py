"""The form that is being made or edited. It is kept as it changes, and reads no page until it is put to use."""

import io
import json
import threading
import tomllib
import zipfile
from contextlib import closing, suppress
from pathlib import PureWindowsPath
from typing import Any

from inkgrad.data.pictures import open_pages
from inkgrad.errors import DataError, InkgradError
from inkgrad.forms import Form, FormError, propose_fields
from inkgrad.reader.roster import ColumnChoiceError, read_roster
from inkgrad.web.hints import describe
from inkgrad.web.images import page_jpeg
from inkgrad.web.pile import Pile
from inkgrad.web.store import NotFoundError

_SHOWN = 2400  # pixels along the longer side of the picture in the editor


class Draft:
    """`form` has the shape of a form file, and may be unfinished or wrong. `files` are those it names."""

    def __init__(self, pile: Pile) -> None:
        self._pile, self._store, self._lock = pile, pile.store, threading.RLock()
        settings = self._store.settings()
        self._form: dict[str, Any] | None = settings.get("draft")
        self._sheet: dict[str, Any] | None = settings.get("draft_sheet")  # the picture's size and proposed boxes
        self._files = self._store.attachments("draft")

    def to_dict(self) -> dict[str, Any]:
        with self._lock:
            shown: dict[str, Any] = {
                "form": self._form,
                "sheet": self._sheet,
                "missing": self._missing(),
                "problem": None,
            }
            hints = self._pile.hints
            shown["in_use"] = bool(self._form) and (hints.form, hints.form_files) == (
                self._tidied(),
                self._used_files(),
            )
            shown["rosters"] = {field["name"]: self._roster_of(field) for field in self._fields() if self._has(field)}
            if self._fields() and not shown["missing"]:
                try:
                    self._finished()
                except FormError as error:
                    shown["problem"] = {"error": str(error), "field": error.field, "check": error.check}
            return shown

    def set_picture(self, name: str, content: bytes) -> None:
        """Start a new form on this sheet, unless the form is waiting for its picture."""
        with closing(open_pages(content, enough=_SHOWN, colour=True)) as pages:
            picture = next(pages)
        sheet = {"size": picture.size, "boxes": [list(map(int, box)) for box in propose_fields(picture)]}
        with self._lock:
            if self._form and self._sheet is None:
                self._keep(self._form, sheet, self._files | {self._form["picture"]: content})
            else:
                self._keep({"picture": _bare(name), "checks": [], "field": []}, sheet, {_bare(name): content})

    def add_roster(self, name: str, content: bytes) -> None:
        with suppress(ColumnChoiceError):  # the field that uses it chooses
            read_roster(content)
        with self._lock:
            if self._form is None or _bare(name) == self._form["picture"]:
                raise InkgradError("a roster goes with a form, and has a name of its own")
            self._keep(self._form, self._sheet, self._files | {_bare(name): content})

    def open(self, content: bytes) -> None:
        """Take a form file. The files that it names are then missing, and are known by their bare names."""
        try:
            form = tomllib.loads(content.decode("utf-8-sig"))
        except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise DataError(f"this is not a form file: {error}") from error
        _check_shape(form)
        paths: dict[str, str] = {}
        for table, key in [(form, "picture"), *((field, "choices") for field in form["field"])]:
            if isinstance(path := table.get(key), str):
                table[key] = _bare(path)
                if paths.setdefault(table[key], path) != path:
                    raise DataError(f"the studio cannot tell {path} from {paths[table[key]]}; rename one of them")
        with self._lock:
            self._keep(form, None, {})

    def edit(self, form: dict[str, Any]) -> None:
        _check_shape(form)
        with self._lock:
            if self._form is None or form["picture"] != self._form["picture"]:
                raise InkgradError("the form was replaced in another tab; reload this one")
            self._store.save_settings({"draft": form})
            self._form = form

    def use(self) -> None:
        with self._lock:
            self._finished()
            self._pile.set_hints(mode="form", form=self._tidied(), form_files=self._used_files())

    def remove(self) -> None:
        with self._lock:
            mode = self._pile.hints.mode
            self._pile.set_hints(mode="numbers" if mode == "form" else mode, form=None, form_files={})
            self._keep(None, None, {})

    def jpeg(self) -> bytes:
        with self._lock:
            if self._form is None or self._sheet is None:
                raise NotFoundError("the form has no picture")
            content = self._files[self._form["picture"]]
        with closing(open_pages(content, enough=_SHOWN, colour=True)) as pages:
            return page_jpeg(next(pages))

    def toml(self) -> bytes:
        with self._lock:
            return self._finished().to_toml().encode()

    def zip(self) -> bytes:
        """The form file beside the files that it names."""
        with self._lock, zipfile.ZipFile(archive := io.BytesIO(), "w") as folder:
            for name, content in (self._used_files() | {"form.toml": self.toml()}).items():
                folder.writestr(f"form/{name}", content)
        return archive.getvalue()

    def _keep(self, form: dict[str, Any] | None, sheet: dict[str, Any] | None, files: dict[str, bytes]) -> None:
        self._store.save_settings({"draft": form, "draft_sheet": sheet}, draft=files)
        self._form, self._sheet, self._files = form, sheet, files

    def _finished(self) -> Form:
        return Form.from_dict(self._tidied(), self._files)

    def _tidied(self) -> dict[str, Any]:
        """Without the checks that were begun and left blank."""
        if self._form is None:
            raise InkgradError("there is no form yet; make or open one first")
        return self._form | {"checks": [check for check in self._form["checks"] if check.strip()]}

    def _fields(self) -> list[dict[str, Any]]:
        return self._form["field"] if self._form else []

    def _named(self) -> list[str]:
        rosters = [field["choices"] for field in self._fields() if isinstance(field.get("choices"), str)]
        return list(dict.fromkeys([self._form["picture"], *rosters])) if self._form else []

    def _missing(self) -> list[str]:
        return [name for name in self._named() if name not in self._files]

    def _used_files(self) -> dict[str, bytes]:
        return {name: self._files[name] for name in self._named() if name in self._files}

    def _has(self, field: dict[str, Any]) -> bool:
        return isinstance(field.get("choices"), str) and field["choices"] in self._files

    def _roster_of(self, field: dict[str, Any]) -> dict[str, Any]:
        try:
            return describe(read_roster(self._files[field["choices"]], str(field.get("column", "")) or None))
        except ColumnChoiceError as error:
            return {"columns": error.candidates}
        except DataError:  # the form's problem says why
            return {"columns": []}


def _check_shape(form: dict[str, Any]) -> None:
    """Enough for the editor to show it. Other mistakes can be mended there."""
    try:
        json.dumps(form, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as error:
        raise DataError("a form holds only texts and finite numbers, and no dates") from error
    checks, fields = form.setdefault("checks", []), form.setdefault("field", [])
    if not isinstance(form.get("picture"), str):
        raise DataError('a form file names its picture, as in picture = "cover.jpg"')
    if not isinstance(checks, list) or not all(isinstance(check, str) for check in checks):
        raise DataError('a form\'s checks are a list of texts, as in checks = ["total = q1 + q2"]')
    for place, field in enumerate(fields if isinstance(fields, list) else [None], start=1):
        match field:
            case {"name": str(), "box": [int() | float(), int() | float(), int() | float(), int() | float()]}:
                pass
            case _:
                raise DataError(f"field {place} needs a name, and a box of four numbers")


def _bare(name: str) -> str:
    """A browser gives a file's name without its folders."""
    return PureWindowsPath(name).name
