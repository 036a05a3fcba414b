"""Fetch files once, check them every time, and say what to do when that fails."""

from pathlib import Path

import pooch
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from inkgrad.errors import DataError

CHUNK_BYTES = 2**16


def fetch(address: str, checksums: dict[str, str], folder: Path) -> list[Path]:
    """The files named in `checksums`. Any that `folder` lacks, or holds with another MD5, is downloaded."""
    cache = pooch.create(folder, address, registry={file: f"md5:{md5}" for file, md5 in checksums.items()})
    for file in checksums:
        bar = _Bar(file)
        try:
            cache.fetch(file, downloader=pooch.HTTPDownloader(progressbar=bar, chunk_size=CHUNK_BYTES))
        except (OSError, ValueError) as error:
            if getattr(error, "filename", None):  # the disk's fault, not the network's
                raise
            # pooch reports a wrong checksum as a ValueError, and requests raises OSErrors.
            cause = type(error).__name__ if isinstance(error, OSError) else "its checksum is wrong"
            present = "the copy here has the wrong checksum, and " if (folder / file).exists() else ""
            raise DataError(
                f"{present}{address}{file} could not be downloaded ({cause}). Get {', '.join(checksums)} "
                f"another way and put them, unchanged, in {folder}"
            ) from error
        finally:
            bar.close()
    return [folder / file for file in checksums]


class _Bar:
    """A Rich progress bar on standard error, with the methods that pooch calls. It starts hidden."""

    def __init__(self, file: str) -> None:
        self.total = 0  # set by pooch
        columns = ("{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
        self._progress = Progress(*columns, console=Console(stderr=True))
        self._task = self._progress.add_task(file)

    def update(self, size: int) -> None:
        self._progress.start()
        self._progress.update(self._task, total=self.total or None, advance=size)

    def reset(self) -> None:
        self._progress.update(self._task, completed=0)

    def close(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()
