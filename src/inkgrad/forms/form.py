"""The form file: a picture, the fields on it, and the checks between them."""

import json
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from inkgrad.data.pictures import Picture
from inkgrad.errors import InkgradError
from inkgrad.files import PathLike
from inkgrad.forms.checks import Check, parse_check
from inkgrad.forms.field import Field, refuse_unknown
from inkgrad.forms.pages import open_in_colour
from inkgrad.forms.pixels import Box
from inkgrad.forms.results import Sheet

Files = PathLike | Mapping[str, bytes]  # the folder of a form's picture and rosters, or their bytes by name

MAX_FIELDS = MAX_CHECKS = 2000
MAX_FORM_BYTES = 2**20
MAX_FILE_BYTES = 2**29


class FormError(InkgradError):
    """A mistake in a form. `field` is the name of the field that it is in, and `check` the text of the check."""

    def __init__(self, message: str, field: str | None = None, check: str | None = None) -> None:
        super().__init__(message)
        self.field, self.check = field, check


@dataclass(frozen=True)
class Form:
    """`picture` is the name that the file gives, and `page` that picture."""

    picture: str
    page: Picture
    fields: list[Field]
    checks: list[Check]

    @classmethod
    def open(cls, path: PathLike) -> Form:
        try:
            with Path(path).open("rb") as file:
                text = file.read(MAX_FORM_BYTES + 1).decode("utf-8-sig")
            return cls.from_toml(text, Path(path).parent)
        except UnicodeDecodeError as error:
            raise FormError(f"{path}: a form file is TOML text in UTF-8, and names its picture inside") from error
        except OSError as error:
            raise FormError(f"{path}: {error.strerror}") from error
        except FormError as error:
            raise FormError(f"{path}: {error}", error.field, error.check) from error

    @classmethod
    def from_toml(cls, text: str, files: Files = ".") -> Form:
        if len(text) > MAX_FORM_BYTES:
            raise FormError(f"the form file is over the limit of {MAX_FORM_BYTES // 2**20} MiB")
        try:
            keys = tomllib.loads(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            name = _field_at(text, str(error))
            raise FormError(f"{f'field {name!r}: ' if name else ''}this is not valid TOML: {error}", name) from error
        return cls.from_dict(keys, files)

    @classmethod
    def from_dict(cls, keys: Mapping[str, Any], files: Files = ".") -> Form:
        """`keys` has the shape of the form file."""
        load = cache(lambda name: _load(name, files))
        picture, tables, checks = keys.get("picture"), keys.get("field"), keys.get("checks", [])
        try:
            refuse_unknown(keys, ("picture", "checks", "field"))
        except InkgradError as error:
            raise FormError(str(error)) from error
        if not isinstance(picture, str):
            raise FormError('the form needs a picture, as in picture = "cover.jpg", before the first [[field]]')
        if not (isinstance(tables, list) and tables and all(isinstance(table, Mapping) for table in tables)):
            raise FormError("the form needs at least one field, each under a line [[field]]")
        if not (isinstance(checks, list) and all(isinstance(check, str) for check in checks)):
            raise FormError('checks is a list of texts, as in checks = ["total = q1 + q2"]')
        if len(tables) > MAX_FIELDS or len(checks) > MAX_CHECKS:
            raise FormError(f"a form may have at most {MAX_FIELDS:,} fields and {MAX_CHECKS:,} checks")
        try:
            with closing(open_in_colour(load(picture))) as pages:
                page = next(pages)
        except InkgradError as error:
            raise FormError(f"picture {picture!r}: {error}") from error

        fields: dict[str, Field] = {}
        names_by_box: dict[Box, str | None] = {}
        for position, table in enumerate(tables, start=1):
            name = table["name"] if isinstance(table.get("name"), str) and table["name"].strip() else None
            try:
                field = Field.from_dict(table, page.size, load)
                if field.name in fields:
                    raise InkgradError("another field has the same name")
                if names_by_box.setdefault(field.box, name) != name:
                    raise InkgradError(f"it has the same box as {names_by_box[field.box]!r}")
            except InkgradError as error:
                raise FormError(f"field {name or position!r}: {error}", name) from error
            fields[field.name] = field
        parsed = []
        for check in checks:
            try:
                parsed.append(parse_check(check, fields))
            except ValueError as error:
                raise FormError(f"check {check!r}: {error}", check=check) from error
        return cls(picture, page, list(fields.values()), parsed)

    def to_dict(self) -> dict[str, Any]:
        checks, fields = [check.text for check in self.checks], [field.to_dict() for field in self.fields]
        return {"picture": self.picture, "checks": checks, "field": fields}

    def to_toml(self) -> str:
        def lines(keys: Mapping[str, Any]) -> str:  # JSON's texts, numbers and lists are TOML's too
            return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())

        top = {key: value for key, value in self.to_dict().items() if value and key != "field"}
        text = lines(top) + "".join(f"\n[[field]]\n{lines(field.to_dict())}" for field in self.fields)
        return text.replace("\x7f", r"\u007f")

    @property
    def size(self) -> tuple[int, int]:
        return self.page.size

    @property
    def files(self) -> list[str]:
        """The names of the picture and the rosters."""
        return [self.picture, *(field.choices for field in self.fields if isinstance(field.choices, str))]

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @cached_property
    def columns(self) -> list[str]:
        """The fields' names, each followed by the other headings of its roster."""
        columns: list[str] = []
        for field in self.fields:
            columns.append(field.name)
            for heading in field.roster.headings if field.roster else ():
                while heading in columns or heading in self.by_name:
                    heading = f"{field.name} {heading}"
                columns.append(heading)
        return columns

    def row(self, sheet: Sheet) -> list[str]:
        """A page's cells under `columns`."""
        cells = []
        for field in self.fields:
            cells.append(text := sheet.fields[field.name].text if sheet.fields else "")
            if roster := field.roster:
                cells += roster.entries.get(text, [""] * len(roster.headings))
        return cells


def _load(name: str, files: Files) -> bytes:
    if not isinstance(files, str | os.PathLike):
        if name not in files:
            raise InkgradError(f"the file {name} was not given")
        return files[name]
    try:
        with (path := Path(files, name)).open("rb") as file:
            too_big = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES or not path.is_file()
            content = None if too_big else file.read()
    except (OSError, ValueError) as error:
        raise InkgradError(f"cannot open {Path(files, name)}: {getattr(error, 'strerror', error)}") from error
    if content is None:
        raise InkgradError(f"{path} is not a file of at most {MAX_FILE_BYTES // 2**20} MiB")
    return content


def _field_at(text: str, complaint: str) -> str | None:
    """The name of the field that holds the line which the TOML parser complains of."""
    line = re.search(r"line (\d+)", complaint)
    above = "\n".join(text.splitlines()[: max(int(line[1]) - 1, 0)]) if line else text
    if (start := above.rfind("[[field]]")) < 0:
        return None
    name = re.search(r"""^\s*name\s*=\s*["']?([^"'\r\n]+)""", text[start:].split("[[field]]")[1], re.MULTILINE)
    return name[1].strip() if name else None
