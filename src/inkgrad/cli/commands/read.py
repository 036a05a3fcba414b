"""`inkgrad read`: handwritten numbers from pictures."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from inkgrad.errors import InkgradError


class Format(StrEnum):
    text = "text"
    csv = "csv"
    jsonl = "jsonl"


def read(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Pictures, PDFs, folders of them, or - for stdin.")
    ],
    format: Annotated[
        Format | None, typer.Option(help="How to write the readings. [default: from --out's suffix, or text]")
    ] = None,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Write to this file.")] = None,
    review_below: Annotated[float, typer.Option(help="Mark readings less confident than this.")] = 0.9,
    pattern: Annotated[
        str | None, typer.Option(help="The numbers' form: '########', '##/##/####', or lengths, as '6-8'.")
    ] = None,
    choices: Annotated[Path | None, typer.Option(help="A list or CSV table of the possible numbers.")] = None,
    column: Annotated[str | None, typer.Option(help="The column of --choices, if several hold numbers.")] = None,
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
    from inkgrad.files import replacing
    from inkgrad.reader import Choices, Reader, Reading, write_csv, write_jsonl, write_text

    if out and out.suffix.lower() in SUFFIXES:
        raise InkgradError(f"--out takes the readings as text, not as {out.suffix}; --annotate saves pictures")
    if out and out.resolve() in (Path(path).resolve() for path in (*paths, choices, model) if path):
        raise InkgradError(f"--out would overwrite {out}, which is an input")
    if column and not choices:
        raise InkgradError("--column picks a column of --choices, which was not given")
    roster = Choices.from_file(choices, column) if choices else None
    reader = Reader(model, pattern=pattern, choices=roster, review_below=review_below)
    failures = 0

    def readings() -> Iterator[Reading]:
        nonlocal failures
        for reading in reader.read_files(paths, annotate=annotate):
            if reading.error is not None:
                failures += 1
                print(f"error: {reading.file}: {reading.error}", file=sys.stderr)
            yield reading

    chosen = format or (out and out.suffix.lower().removeprefix("."))
    with ExitStack() as stack:
        stream = sys.stdout
        if out:
            stream = stack.enter_context(stack.enter_context(replacing(out)).open("w", encoding="utf-8"))
        if chosen == Format.csv:
            write_csv(readings(), stream)
        elif chosen == Format.jsonl:
            write_jsonl(readings(), stream)
        else:
            write_text(readings(), stream, names=len(paths) > 1 or Path(paths[0]).is_dir())
    if failures:
        raise typer.Exit(1)
