"""Writing files so that a crash never leaves half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """Where compiled kernels and downloads are kept: $INKGRAD_CACHE, or the user's cache folder."""
    return Path(os.environ.get("INKGRAD_CACHE") or platformdirs.user_cache_dir("inkgrad"))


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write. It takes the place of `path` only if the block finishes."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
