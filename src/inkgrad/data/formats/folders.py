"""Picture files: a folder for each class, inside a folder for each split if there are splits."""

from functools import partial
from pathlib import Path

import numpy as np

from inkgrad.data.formats.images import decode_all
from inkgrad.data.source import IMAGE_SUFFIXES, SPLIT_WORDS, Samples, Source, natural_order
from inkgrad.errors import DataError


def open_pictures(folder: Path) -> Source:
    """Its `splits` are empty if `folder` holds no pictures."""
    inside = with_pictures(folder)
    splits = {split: path for path in inside for split in SPLIT_WORDS if path.name.lower() in SPLIT_WORDS[split]}
    if splits and len(splits) < len(inside):
        others = ", ".join(path.name for path in inside if path not in splits.values())
        raise DataError(f"{folder} has pictures in folders that are not splits, beside those that are: {others}")
    if len(inside) == 1 and not splits and any(path.is_dir() for path in visible(inside[0])):
        return open_pictures(inside[0])  # the extra level that unzipping leaves
    if not splits and _pictures(folder, first_only=True):
        splits = {"train": folder}
    return Source("folder of pictures", {split: partial(_read_split, path) for split, path in splits.items()})


def with_pictures(folder: Path) -> list[Path]:
    """The folders in `folder` that hold pictures, at any depth."""
    return [path for path in visible(folder) if path.is_dir() and _pictures(path, first_only=True)]


def read_picture(path: Path) -> Samples:
    return Samples(decode_all([path], 1), files=(path.name,))


def visible(folder: Path) -> list[Path]:
    """What is in `folder`, less what operating systems and notebooks leave there."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _pictures(folder: Path, first_only: bool = False) -> list[Path]:
    found: list[Path] = []
    for path in visible(folder):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            found.append(path)
        elif path.is_dir() and not folder.resolve().is_relative_to(path.resolve()):  # not a link back up
            found += _pictures(path, first_only)
        if found and first_only:
            break
    return found


def _read_split(folder: Path) -> Samples:
    # By file name before class: pictures that are named by their row in a data set come back in its order.
    paths = sorted(_pictures(folder), key=lambda path: natural_order(path.name))
    places = [path.parts[len(folder.parts) :] for path in paths]
    loose = [path for path, place in zip(paths, places, strict=True) if len(place) == 1]
    if 0 < len(loose) < len(paths):
        raise DataError(f"{loose[0]} lies outside the folders of the classes; move it into one, or away")
    return Samples(
        decode_all(paths, len(paths)),
        None if loose else np.array([place[0] for place in places]),
        tuple("/".join(place) for place in places),
    )
