"""Finished runs, a small file each in the cache folder, so that a kill loses only those under way."""

import json
from pathlib import Path

from inkgrad.files import cache_folder, replacing
from inkgrad.sweeps.trial import Outcome


def recall(key: str) -> Outcome | None:
    try:
        return Outcome(**json.loads(_path(key).read_bytes()))
    except (OSError, TypeError, ValueError):
        return None


def keep(key: str, outcome: Outcome) -> None:
    with replacing(_path(key)) as temporary:
        temporary.write_text(json.dumps(vars(outcome), default=float))


def forget(key: str) -> None:
    _path(key).unlink(missing_ok=True)


def _path(key: str) -> Path:
    return cache_folder() / "sweeps" / key[:2] / f"{key}.json"
