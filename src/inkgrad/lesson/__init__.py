"""The lesson: a notebook, and a script that does backpropagation by hand. Both are for copying and editing."""

import itertools
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from inkgrad.files import PathLike

FILES = "inkgrad-lesson.ipynb", "backprop.py"


class Copy(NamedTuple):
    path: Path
    new: bool  # False if the very same file was there already
    beside: Path | None  # the file of the usual name, if that is something else


def copy_to(folder: PathLike = ".") -> list[Copy]:
    """Copy the lesson. No file is ever replaced: beside an edited one, the fresh copy gets a numbered name."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    return [_copy(resources.files(__name__).joinpath(name).read_bytes(), Path(folder, name)) for name in FILES]


def _copy(content: bytes, usual: Path) -> Copy:
    numbered = (usual.with_stem(f"{usual.stem}-{number}") for number in itertools.count(2))
    for path in itertools.chain([usual], numbered):
        try:
            with path.open("xb") as file:
                file.write(content)
            new = True
        except FileExistsError:
            new = False
        if new or (path.is_file() and path.read_bytes() == content):
            break
    return Copy(path, new, None if path == usual else usual)
