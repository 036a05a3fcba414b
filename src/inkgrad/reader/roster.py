"""A roster: the numbers that can occur, from a plain list or from one column of a CSV or .xlsx table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from inkgrad.data.tables.sheet import (
    HEAD_ROWS,
    ROUNDED,
    Row,
    Sheet,
    as_typed,
    decoded,
    find_separator,
    parse_rows,
    require_not_rounded,
    text_lines,
)
from inkgrad.errors import DataError
from inkgrad.files import PathLike

MAX_BYTES = 50 * 2**20
NUMBER = re.compile(r"[-+]?([.,]?[0-9]+([.,/:+-][0-9]+)*½?|½)")
_PLAIN_FORMS = str.maketrans(
    {0xFF0B + n: 0x2B + n for n in range(16)}  # full-width digits and marks
    | dict.fromkeys([*range(0x2010, 0x2015), 0x2212], ord("-"))
    | dict.fromkeys([*range(0x200B, 0x2010), *range(0x202A, 0x202F), 0xFEFF])  # invisible
)
_GROUPED = re.compile(r"-?[0-9]{1,3}(\s[0-9]{3})+([.,][0-9]+)?|[0-9]{2}(\s[0-9]{2})+|[0-9]{4}(\s[0-9]{4})+")
_AMOUNT = re.compile(r"-?([0-9]{0,5}|[0-9]{1,3}([.,\s][0-9]{3})+),[0-9]{1,3}(\.[0-9]+)?")
_STAND_IN = re.compile(r"(?i)#?n[/.]?a\.?|nan|null|none|tb[acd]|absent|unknown|missing|pending|[-?]+|[a-z]+-?[0-9]{3,}")
_ID_HEADING = re.compile(r"(?i:(\b|_)id\b|matri|student.?(id|n))|[a-z]I[Dd]\b")
_NUMBERING_HEADING = re.compile(r"(?i)(\b|_)(no|nr|num|code|pin|key)\b|num[bm]er|#")
_MOST_SHARING = 4  # rows whose details are kept for one entry
_ROW_COUNT_HEADINGS = "", "#", "index", "row", "unnamed: 0"


class RosterWarning(UserWarning):
    """Part of a roster could not be used."""


class ColumnChoiceError(DataError):
    """The column must be named, as one of `candidates`. `problem` says why, with no word of how to name it."""

    def __init__(self, problem: str, candidates: Sequence[str]) -> None:
        super().__init__(problem, tuple(candidates))
        self.problem, self.candidates = problem, tuple(candidates)

    def __str__(self) -> str:
        return f"{self.problem}; pick one with --column: {', '.join(self.candidates)}"


@dataclass(frozen=True)
class Roster:
    entries: dict[str, list[str]]  # in the file's order, each with its cells under `headings`
    column: str  # the one used: its heading, or its number if it has none; "" for a plain list
    candidates: tuple[str, ...]  # the columns that hold numbers
    headings: tuple[str, ...]  # of the other columns
    problems: tuple[str, ...]  # a sentence for each thing that was left out

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, entry: object) -> bool:
        return entry in self.entries

    def details(self, entry: str) -> dict[str, str]:
        """What the other columns say of `entry`; empty cells if it is not listed."""
        return dict(zip(self.headings, self.entries.get(entry, [""] * len(self.headings)), strict=True))

    def describe(self) -> str:
        source = f"the column {self.column!r}" if self.column else "a plain list"
        return f"{len(self):,} choice{'s' * (len(self) != 1)} from {source}"

    def warning(self, most: int = 5) -> str:
        """`problems` in one line; empty if there are none."""
        more = len(self.problems) - most
        return "; ".join(self.problems[:most]) + f"; and {more:,} more" * (more > 0)


def read_roster(source: PathLike | bytes, column: str | None = None) -> Roster:
    """Read a file, or a file's bytes. `column` is a heading, or a position from 1."""
    if isinstance(source, bytes):
        return _from_bytes(source, column)
    with Path(source).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        return _from_bytes(content, column)
    except ColumnChoiceError as error:
        raise ColumnChoiceError(f"{source}: {error.problem}", error.candidates) from error
    except DataError as error:
        raise DataError(f"{source}: {error}") from error


def parse_roster(text: str, column: str | None = None) -> Roster:
    """Take a list, one to a line, or a CSV table."""
    _require_within_limit(text)
    lines = text_lines(text)
    return _from_rows(list(parse_rows(lines, _separator(lines, column))), column)


def _from_bytes(content: bytes, column: str | None) -> Roster:
    _require_within_limit(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError("it is an old .xls workbook, or has a password; save it as .xlsx or CSV")
    if not content.startswith(b"PK\x03\x04"):
        return parse_roster(decoded(content), column)
    from inkgrad.data.tables.workbook import read_workbook

    sheets = read_workbook(content)
    first, *others = [name for name in sheets if any(_is_entry(c) for row in sheets[name] for c in row.cells)] or [""]
    unread = [f"only the sheet {first!r} was read, not {', '.join(map(repr, others))}"] if others else []
    return _from_rows(sheets.get(first, []), column, unread)


def _require_within_limit(content: str | bytes) -> None:
    if len(content) > MAX_BYTES:
        raise DataError(f"the list of choices is over the limit of {MAX_BYTES // 2**20} MiB")


def _separator(lines: list[str], column: str | None) -> str | None:
    """None for a plain list, in which commas may be decimal marks and spaces may group digits."""
    head = [line for line in lines[: 4 * HEAD_ROWS] if line.strip()]
    separator = find_separator(head)
    if separator == "," and not (column or "").isdecimal():
        with_commas = [line.strip() for line in head if "," in line]
        # 39,58 is an amount, and 20481234,7 is two cells, unless a line with no comma shows that there is one column.
        one_column = any(_is_entry(line.strip()) for line in head if "," not in line)
        if all((NUMBER if one_column else _AMOUNT).fullmatch(line) or ROUNDED.fullmatch(line) for line in with_commas):
            return None
    if separator is None:
        spaced = [line for line in head if _is_entry(line.split()[0]) and not _GROUPED.fullmatch(line.strip())]
        return " " if 2 * sum(len(line.split()) > 1 for line in spaced) >= len(head) else None
    return separator


def _from_rows(rows: list[Row], wanted: str | None, problems: Sequence[str] = ()) -> Roster:
    if not rows:
        raise DataError("the list of choices is empty")
    sheet = Sheet(rows[:HEAD_ROWS], lambda cell: _is_entry(cell) or bool(_STAND_IN.fullmatch(cell)))
    rows = [Row(line, [as_typed(cell) for cell in cells]) for line, cells in sheet.data(rows)]
    names = [name if name and sheet.names.count(name) == 1 else str(c + 1) for c, name in enumerate(sheet.names)]
    columns = [[row.cells[c] for row in rows if row.cells[c]] for c in range(len(names))]
    candidates = [c for c, cells in enumerate(columns) if 2 * sum(map(_is_entry, cells)) >= len(cells) > 0]
    chosen = _named(wanted, names, candidates) if wanted else _only(candidates, sheet, names, columns)
    others = [c for c, cells in enumerate(columns) if c != chosen and (cells or sheet.names[c])]
    # pandas writes every whole number as 20481234.0 if one cell of the column is empty.
    as_floats = all(re.fullmatch(r"[0-9]{4,}\.0", cell) for cell in columns[chosen])

    entries: dict[str, list[str]] = {}
    unusable = []
    for line, cells in rows:
        require_not_rounded(cell := cells[chosen], line)
        entry = cell.translate(_PLAIN_FORMS).removesuffix(".0" * as_floats)
        if len(names) > 1 or _GROUPED.fullmatch(entry):
            entry = "".join(entry.split())
        if not NUMBER.fullmatch(entry):
            fault = f"{cell[:40]!r} is not digits with only . , - / : + between them" if cell else "it has no number"
            unusable.append(f"row {line} cannot be used: {fault}")
            continue
        details = [cells[c] for c in others]
        if (known := entries.setdefault(entry, details)) != details:  # listed twice, so either may be meant
            entries[entry] = [_either(old, new) for old, new in zip(known, details, strict=True)]
    if not entries:
        where = f"the column {names[chosen]!r}" if len(names) > 1 else "it"
        raise DataError(f"{where} holds no plain numbers" + "".join(f"; {first}" for first in unusable[:1]))
    is_list = len(names) == 1 and not sheet.has_header
    return Roster(
        entries,
        "" if is_list else names[chosen],
        () if is_list else tuple(names[c] for c in sorted({*candidates, chosen})),
        tuple(names[c] for c in others),
        (*problems, *unusable),
    )


def _either(old: str, new: str) -> str:
    parts = old.split(" / ") if old else []
    if not new or new in parts or len(parts) > _MOST_SHARING:
        return old
    return " / ".join([*parts, new if len(parts) < _MOST_SHARING else "..."])


def _named(wanted: str, names: list[str], candidates: list[int]) -> int:
    keys = [" ".join(name.casefold().split()) for name in names]
    for spellings, key in (
        (names, wanted),
        (keys, " ".join(wanted.casefold().split())),
        ([str(c + 1) for c in range(len(names))], wanted),
    ):
        if spellings.count(key) == 1:
            return spellings.index(key)
    raise ColumnChoiceError(f"no single column is called {wanted!r}", [names[c] for c in candidates] or names)


def _only(candidates: list[int], sheet: Sheet, names: list[str], columns: list[list[str]]) -> int:
    """The one column that can be meant. A count of rows is no rival, nor is an age or a mark beside an ID."""
    if len(names) == 1:
        return 0
    if not candidates:
        raise DataError("no column holds plain numbers; a choice is digits, with . , - / : + between them")

    def counts_rows(c: int) -> bool:
        counts = ([str(start + row) for row in range(len(columns[c]))] for start in (0, 1))
        return sheet.has_header and sheet.names[c].casefold() in _ROW_COUNT_HEADINGS and columns[c] in counts

    def is_detail(c: int, of: int) -> bool:
        numbers_people = _ID_HEADING.search(sheet.names[c]) or _NUMBERING_HEADING.search(sheet.names[c])
        shortest = min(len(cell) for cell in columns[of] if _is_entry(cell))
        return not numbers_people and all(len(re.split("[.,]", cell)[0]) < min(shortest, 5) for cell in columns[c])

    rivals = [c for c in candidates if not counts_rows(c)] or candidates
    for c in rivals:
        is_id = _ID_HEADING.search(sheet.names[c]) and 2 * len(set(columns[c])) > len(columns[c])
        if len(rivals) == 1 or (is_id and all(is_detail(other, c) for other in rivals if other != c)):
            return c
    raise ColumnChoiceError("several columns hold numbers", [names[c] for c in candidates])


def _is_entry(cell: str) -> bool:
    """Whether a cell is meant as a number, usable or not: 0071, S20481234 and 2O48 are; Room 12 is a heading."""
    if cell.isdecimal():
        return True
    digits, letters = sum(map(str.isnumeric, cell)), sum(map(str.isalpha, cell))
    has_word = re.search(r"[^\W\d]{2}\W*\s", cell) and not re.search(r"\d{5}", cell)
    return digits > 0 and digits >= letters and not has_word and "@" not in cell
