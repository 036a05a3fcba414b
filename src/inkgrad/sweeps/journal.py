"""The runs that a sweep has finished so far, a small file each, so that a kill loses only those under way."""

import json
import shutil
import warnings

import platformdirs

from inkgrad.errors import InkgradError
from inkgrad.files import replacing
from inkgrad.sweeps.own_code import own_files, source_digest
from inkgrad.sweeps.trial import Outcome

_SOURCE = "source"


class Journal:
    """It lasts until its sweep ends. It is no cache, since it may hold hours of work, so it lies elsewhere."""

    def __init__(self, sweep: str) -> None:
        self._folder = platformdirs.user_state_path("inkgrad") / "sweeps" / sweep
        self._writable = True

    def recall(self, keys: list[str]) -> dict[str, Outcome]:
        """What an interrupted sweep left, unless a source file has changed since it began."""
        source = self._read(_SOURCE)
        if not source.get("digest") or source["digest"] != source_digest(source["files"]):
            return {}
        records = {key: self._read(key) for key in keys}
        return {key: Outcome(**record) for key, record in records.items() if record}

    def start(self) -> None:
        self.discard()
        files = own_files()
        self._write(_SOURCE, {"files": files, "digest": source_digest(files)})

    def keep(self, key: str, outcome: Outcome) -> None:
        self._write(key, vars(outcome))

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _read(self, name: str) -> dict:
        try:
            return dict(json.loads((self._folder / f"{name}.json").read_bytes()))
        except OSError, TypeError, ValueError:
            return {}

    def _write(self, name: str, record: dict) -> None:
        try:
            if self._writable:
                with replacing(self._folder / f"{name}.json") as temporary:
                    temporary.write_text(json.dumps(record, default=float))
        except (OSError, InkgradError) as error:
            self._writable = False
            warnings.warn(f"this sweep goes on, but cannot be resumed if it is cut short: {error}", stacklevel=2)
