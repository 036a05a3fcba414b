"""`inkgrad read`: handwritten numbers from pictures, forms and tables."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from inkgrad.cli.options import Force
from inkgrad.errors import InkgradError

_MOST_NAMED = 12  # absent people on stderr


class Format(StrEnum):
    text = "text"
    csv = "csv"
    jsonl = "jsonl"
    xlsx = "xlsx"


@dataclass
class _Job:
    """A reader, and by format what writes its results to a stream or, for xlsx, a path."""

    reader: Any
    text: Callable[..., None]
    csv: Callable[..., None]
    xlsx: Callable[..., None]
    inputs: Iterable[Path] = ()
    note: Callable[[Any], None] = lambda result: None
    summary: Callable[[], Iterable[str]] = tuple


def read(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Pictures, PDFs, folders of them, or - for stdin.")
    ],
    form: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A form file: gives a row a page and a column a field.")
    ] = None,
    table: Annotated[bool, typer.Option("--table", help="Keep the numbers in their rows and columns.")] = False,
    format: Annotated[
        Format | None, typer.Option(help="How to write the readings. [default: from --out's suffix, or text]")
    ] = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Write to this file.")] = None,
    force: Force = False,
    decimal: Annotated[
        str | None, typer.Option(metavar=". or ,", help="The decimal mark, so that xlsx can hold 1,250 as a number.")
    ] = None,
    review_below: Annotated[float, typer.Option(help="Mark readings less confident than this.")] = 0.9,
    pattern: Annotated[
        str | None, typer.Option(help='The numbers\' form: "########", "##/##/####", or lengths, as "6-8".')
    ] = None,
    choices: Annotated[Path | None, typer.Option(help="A list, CSV or xlsx table of the possible numbers.")] = None,
    column: Annotated[str | None, typer.Option(help="The column of --choices, if several hold numbers.")] = None,
    printed: Annotated[bool, typer.Option("--printed", help="Read printed numbers too, as --table does.")] = False,
    annotate: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Save each picture here with its boxes, and what the network saw."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A fine-tuned reader, or any classifier from `inkgrad train`.")
    ] = None,
) -> None:
    """Read handwritten numbers from photos, scans and drawings."""
    from inkgrad.data.pictures import SUFFIXES
    from inkgrad.files import NameTakenError, claim
    from inkgrad.reader import write_jsonl
    from inkgrad.reader.folders import already_annotated

    suffix = out.suffix.lower() if out else ""
    chosen = format or next((one for one in Format if suffix == f".{one}"), Format.text)
    if suffix in SUFFIXES:
        raise InkgradError(f"--out takes the readings as text, not as {suffix}; --annotate saves pictures")
    if suffix in (".xls", ".ods", ".xlsm") or (suffix == ".xlsx" and chosen != Format.xlsx):
        raise InkgradError(f"a spreadsheet could not open {chosen} named {suffix}; use .xlsx or .csv, as fits")
    if chosen == Format.xlsx and not out:
        raise InkgradError("a workbook needs a name: add --out FILE.xlsx")
    if column and not choices:
        raise InkgradError("--column picks a column of --choices, which was not given")
    if form and printed:
        raise InkgradError("--printed has no use with --form, which reads whatever a page adds to the form's print")
    if form and table:
        raise InkgradError("a page is read as a --form or as a --table, not both")
    if (form or table) and (pattern or choices):
        raise InkgradError("with --form or --table, there is no --pattern or --choices; a form gives them by field")
    mark = {"point": ".", "dot": ".", "comma": ","}.get(decimal or "", decimal)
    if mark not in (None, ".", ","):
        raise InkgradError(f"--decimal is . or , but not {decimal!r}")
    if annotate and not force and (taken := already_annotated(paths, annotate)):
        raise NameTakenError(f"{taken} already exists; choose another folder, or pass --force to replace it")

    if form:
        job = _forms(form, model, review_below)
    elif table:
        job = _tables(model, review_below, marks_doubts=chosen != Format.csv)
    else:
        names = len(paths) > 1 or Path(paths[0]).is_dir()
        job = _numbers(model, review_below, pattern, choices, column, printed=printed, names=names)
    pages = failures = 0

    def results() -> Iterator[Any]:
        nonlocal pages, failures
        for result in job.reader.read_files(paths, annotate=annotate):
            place = result.file + f" (page {result.page})" * (result.page > 1)
            if result.error is not None:
                print(f"error: {place}: {result.error}", file=sys.stderr)
            elif note := getattr(result, "note", ""):
                print(f"note: {place}: {note}", file=sys.stderr)
            pages, failures = pages + 1, failures + (result.error is not None)
            job.note(result)
            yield result
        if out and pages == failures and out.is_file():
            print(f"error: nothing was read, so {out} is left as it was", file=sys.stderr)
            raise typer.Exit(1)

    def is_result(file: Path) -> bool:
        return file.suffix.lower() not in SUFFIXES and file.name.lower() != "labels.csv"

    with ExitStack() as stack:
        target: Any = sys.stdout
        if out:
            inputs = [*paths, choices, model, *job.inputs]
            output = stack.enter_context(claim(out, force=force, inputs=inputs, is_result=is_result))
            opened = output.writing() if chosen == Format.xlsx else output.text(csv=chosen == Format.csv)
            target = stack.enter_context(opened)
        if chosen == Format.xlsx:
            job.xlsx(results(), target, mark)
        else:
            {Format.text: job.text, Format.csv: job.csv}.get(chosen, write_jsonl)(results(), target)
    for line in job.summary() if pages > failures else ():
        print(line, file=sys.stderr)
    if failures:
        raise typer.Exit(1)


def _numbers(
    model: Path | None,
    review_below: float,
    pattern: str | None,
    choices: Path | None,
    column: str | None,
    *,
    printed: bool,
    names: bool,
) -> _Job:
    from inkgrad.reader import Choices, Reader, write_csv, write_text

    listed = Choices.from_file(choices, column) if choices else None
    if listed and listed.roster:
        print(f"{choices}: {listed.roster.describe()}", file=sys.stderr)

    def write_xlsx(readings: Iterable[Any], target: Path, decimal: str | None) -> None:
        from inkgrad.forms import write_readings_xlsx

        write_readings_xlsx(readings, target, decimal, ids=bool(pattern or choices))

    reader = Reader(model, pattern=pattern, choices=listed, review_below=review_below, printed=printed)
    return _Job(reader, partial(write_text, names=names), write_csv, write_xlsx)


def _forms(path: Path, model: Path | None, review_below: float) -> _Job:
    from inkgrad import forms
    from inkgrad.forms.review import RollCall

    form = forms.Form.open(path)
    for field in form.fields:
        if field.roster:
            print(f"{field.name}: {field.roster.describe()} of {field.choices}", file=sys.stderr)
        if field.roster and field.roster.problems:
            print(f"warning: {field.choices}: {field.roster.warning()}", file=sys.stderr)
    call, counts = RollCall(form), {"pages": 0, "marked": 0}

    def note(sheet: forms.Sheet) -> None:
        call.note(sheet)
        counts["pages"] += sheet.error is None
        counts["marked"] += sum(entry.review for entry in sheet.fields.values())

    def summary() -> Iterator[str]:
        yield f"Pages read: {counts['pages']:,}. Fields that want a look: {counts['marked']:,}."
        for attendance in call.attendance():
            field = form.by_name[attendance.field]
            for entry, pages in attendance.doubled.items():
                places = ", ".join(file + f" (page {page})" * (page > 1) for file, page in pages)
                yield f"{field.name}: doubled: {field.who(entry)} is on {places}"
            if absent := attendance.absent:
                more = f"; and {len(absent) - _MOST_NAMED:,} more, whom xlsx lists" * (len(absent) > _MOST_NAMED)
                yield f"{field.name}: absent: {'; '.join(map(field.who, absent[:_MOST_NAMED]))}{more}"

    text, csv, xlsx = forms.write_sheets_text, forms.write_sheets_csv, forms.write_sheets_xlsx
    inputs = [path, *(path.parent / name for name in form.files)]
    reader = forms.FormReader(form, model, review_below=review_below)
    return _Job(reader, text, partial(csv, form), partial(xlsx, form), inputs, note, summary)


def _tables(model: Path | None, review_below: float, *, marks_doubts: bool) -> _Job:
    from inkgrad import forms

    marked = 0

    def note(reading: forms.TableReading) -> None:
        nonlocal marked
        marked += sum(number.review for number in reading.numbers)

    def summary() -> Iterator[str]:
        if marked:
            yield f"Cells that want a look: {marked:,}." + " CSV cannot mark them; xlsx does." * (not marks_doubts)

    reader = forms.TableReader(model, review_below=review_below)
    return _Job(reader, forms.write_tables_text, forms.write_tables_csv, forms.write_tables_xlsx, (), note, summary)
