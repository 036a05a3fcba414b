"""Tell what a source is, and hand it to the reader of that format."""

import difflib
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from inkgrad.data.formats import arrays, arrow, folders, idx, named, pickles
from inkgrad.data.formats.objects import open_object
from inkgrad.data.formats.streams import reading, unpacked
from inkgrad.data.source import IMAGE_SUFFIXES, Samples, Source, joined, natural_order, split_in
from inkgrad.errors import DataError

KNOWN = "IDX, .npz, .npy, a pickle, Parquet, CSV, or a folder of pictures for each class"
SUFFIXES = {
    "Parquet": (".parquet", ".pq"),
    "CSV": (".csv", ".tsv"),
    "NumPy": (".npz", ".npy"),
    "pickle": (".pkl", ".pickle"),
}
WORKBOOK_SUFFIXES = ".xlsx", ".xlsm", ".xls", ".ods", ".numbers"
SHARD_NUMBER = re.compile(r"\d+-of-\d+(-[0-9a-f]+)?|^\d{4,}|(?<=part)[-_.]?\d+")
SEARCH_DEPTH = 2  # as far down as torchvision's MNIST/raw


def open_source(source: Any) -> tuple[str, Source]:
    """Return the name that would load `source` again, and its splits, not yet read."""
    if not isinstance(source, str | os.PathLike):
        return "arrays", open_object(source)
    if source in named.NAMES:
        return str(source), named.open_named(str(source))
    path = Path(source).expanduser()
    if not path.exists():
        close = difflib.get_close_matches(str(source).lower(), named.NAMES, n=1, cutoff=0.75)
        hint = f"did you mean {close[0]}?" if close else f"the named data sets are {', '.join(named.NAMES)}"
        raise DataError(f"there is no file, folder or data set called {source}; {hint}")
    return str(path.resolve()), _open_folder(path) if path.is_dir() else _open_file(path)


def paths_of(source: Any) -> list[Path]:
    """The files and folders that reading `source` may open, which no output may replace."""
    if not isinstance(source, str | os.PathLike) or source in named.NAMES:
        return []
    path = Path(source).expanduser()
    if idx.NAME.fullmatch(path.name) and path.is_file():  # its labels lie beside it
        return [other for other in path.parent.iterdir() if idx.NAME.fullmatch(other.name)]
    return [path]


def _open_file(path: Path) -> Source:
    """A file is known by its first bytes, since downloads so often have the wrong name."""
    if not path.is_file():
        raise DataError(f"{path} is a pipe or a device; save its content to a file first")
    with reading(path), unpacked(path) as (stream, _):
        start = stream.read(64)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Source("picture", {"train": partial(folders.read_picture, path)})
    if start.startswith(b"\0\0") or idx.NAME.fullmatch(path.name):
        return idx.open_idx_file(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) and path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise DataError(f"{path} is a workbook; save its sheet as 'CSV UTF-8', and load that")
    if start.startswith(b"PK\x03\x04"):
        return arrays.open_npz(path)
    if start.startswith(b"\x93NUMPY"):
        return Source("NumPy array", {"train": partial(arrays.read_npy, path)})
    if start.startswith(b"PAR1"):
        return arrow.open_parquet({"train": [path]})
    if start.startswith(b"\x80") or _format_by_name(path) == "pickle":
        return pickles.open_pickle(path)
    if start.startswith(b"version https://git-lfs"):
        raise DataError(f"{path} is only a Git LFS pointer; fetch the file itself with: git lfs pull")
    if start.lstrip().lower().startswith((b"<!doctype", b"<html")):
        raise DataError(f"{path} is a web page, not data: its download has probably failed")
    if _format_by_name(path) == "CSV" or path.name.lower().removesuffix(".gz").endswith((".txt", ".data")):
        return Source("CSV", {"train": partial(_read_csv_shards, [path])})
    raise DataError(f"{path} is in none of the formats that inkgrad reads: {KNOWN}")


def _format_by_name(path: Path) -> str | None:
    name = path.name.lower().removesuffix(".gz")
    if idx.NAME.fullmatch(name):
        return "IDX"
    return next((format for format, suffixes in SUFFIXES.items() if name.endswith(suffixes)), None)


def _open_folder(folder: Path) -> Source:
    """Data files nearest the top win. Several folders of pictures win over a CSV that lies beside them."""
    by_format = _data_files(folder)
    if "IDX" in by_format:
        return idx.open_idx(by_format["IDX"])
    if "Parquet" in by_format:
        return arrow.open_parquet(_by_split(folder, by_format["Parquet"]))
    may_be_pictures = not by_format or len(folders.with_pictures(folder)) > 1
    if may_be_pictures and (pictures := folders.open_pictures(folder)).splits:
        return pictures
    if "CSV" in by_format:
        shards = _by_split(folder, by_format["CSV"])
        return Source("CSV", {split: partial(_read_csv_shards, paths) for split, paths in shards.items()})
    if len(by_format.get("NumPy", ())) > 1 and (paired := arrays.open_array_files(by_format["NumPy"])).splits:
        return paired
    others = [path for paths in by_format.values() for path in paths]
    if len(others) > 1:
        raise _several(folder, others)
    if not others:
        raise DataError(f"{folder} holds no data in a format that inkgrad reads: {KNOWN}")
    return _open_file(others[0])


def _data_files(folder: Path) -> dict[str, list[Path]]:
    by_format: dict[str, list[Path]] = {}
    level = [folder]
    for _ in range(SEARCH_DEPTH + 1):
        inside = [p for parent in level for p in folders.visible(parent) if p.suffix not in IMAGE_SUFFIXES]
        for path in inside:
            if (format := _format_by_name(path)) and path.is_file():
                by_format.setdefault(format, []).append(path)
        level = [] if by_format else [path for path in inside if path.is_dir()]
    return by_format


def _by_split(folder: Path, paths: list[Path]) -> dict[str, list[Path]]:
    """Group files by the split in their names. Within a split they must be numbered shards of one table."""
    splits: dict[str, list[Path]] = {}
    paths = sorted(paths, key=lambda path: natural_order(str(path)))
    for path in paths:
        if split := split_in(path.name) or split_in(path.relative_to(folder).parent.name):
            splits.setdefault(split, []).append(path)
    splits = splits or {"train": paths}
    for shards in splits.values():
        if len({(path.parent, SHARD_NUMBER.sub("", path.name)) for path in shards}) > 1:
            raise _several(folder, shards)
    return splits


def _read_csv_shards(paths: list[Path]) -> Samples:
    from inkgrad.data.formats.delimited import read_csv  # importing Arrow takes longer than loading MNIST

    return joined([read_csv(path) for path in paths])


def _several(folder: Path, paths: list[Path]) -> DataError:
    names = ", ".join(str(path.relative_to(folder)) for path in paths[:6])
    return DataError(f"{folder} holds several data sets ({names}); give the path of one")
