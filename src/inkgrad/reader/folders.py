"""Turning the paths a user names into the pictures to read."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from inkgrad.data.pictures import SUFFIXES
from inkgrad.data.source import natural_order
from inkgrad.errors import DataError
from inkgrad.files import PathLike
from inkgrad.reader.annotate import ANNOTATED_SUFFIXES

MAX_STDIN_BYTES = 2**30


@dataclass(frozen=True)
class Found:
    """A file to read, or a folder with a `problem`. `short_name` is relative, and unique in its run."""

    name: str
    short_name: str = ""
    problem: str | None = None

    def open(self) -> str | bytes:
        if self.problem:
            raise DataError(self.problem)
        if self.name != "-":
            return self.name
        content = sys.stdin.buffer.read(MAX_STDIN_BYTES + 1)
        if len(content) > MAX_STDIN_BYTES:
            raise DataError(f"the input is over the limit of {MAX_STDIN_BYTES // 2**30} GiB")
        return content


def find_pictures(paths: Iterable[PathLike]) -> Iterator[Found]:
    """Yield each named file, and the pictures in and below each folder, with scan2 before scan10."""
    names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    taken = set()
    for position, name in enumerate(names, start=1):
        short_name = "stdin" if name == "-" else Path(name).absolute().name.strip(".") or "folder"
        while short_name.casefold() in taken:
            short_name = f"{position}-{short_name}"
        taken.add(short_name.casefold())
        if name == "-" or not os.path.isdir(name):  # noqa: PTH112 (Path.is_dir can raise)
            yield Found(name, short_name)
            continue
        found = _search(Path(name), Path(short_name if len(names) > 1 else ""))
        yield next(found, Found(name, problem="the folder holds no pictures"))
        yield from found


def already_annotated(paths: Iterable[PathLike], folder: Path) -> Path | None:
    """A picture in `folder` that annotating `paths` would replace, if there is one."""
    stems = {(folder / file.short_name) for file in find_pictures(paths) if not file.problem}
    for parent in {stem.parent for stem in stems}:
        for file in parent.glob("*.png"):
            stem = file.with_suffix("").with_suffix("") if file.name.endswith(ANNOTATED_SUFFIXES) else None
            if stem and (
                stem in stems or (re.fullmatch(r"\.page[0-9]+", stem.suffix) and stem.with_suffix("") in stems)
            ):
                return file
    return None


def _search(folder: Path, short_name: Path, above: frozenset[Path] = frozenset()) -> Iterator[Found]:
    if (real := folder.resolve()) in above:  # a link back to a folder that is being searched
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.is_dir()) for entry in listing]
    except OSError as error:
        yield Found(str(folder), problem=error.strerror)
        return
    for name, is_folder in sorted(entries, key=lambda entry: (_listing_order(entry[0]), entry)):
        if name.startswith(".") or name == "__MACOSX" or name.endswith(ANNOTATED_SUFFIXES):
            continue
        if is_folder:
            yield from _search(folder / name, short_name / name, above | {real})
        elif Path(name).suffix.lower() in SUFFIXES:
            yield Found(str(folder / name), str(short_name / name))


def _listing_order(name: str) -> list[object]:
    """Part by part, so that a suffix does not put scan.png after scan2.png."""
    return [natural_order(part) for part in name.casefold().split(".")]
