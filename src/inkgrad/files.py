"""The one way that inkgrad writes a file, so that none is lost or left half written.

A command takes `claim(path)` before it starts work, and writes through the `Output` it gets. A library call,
whose caller named the file on purpose, uses `replacing(path)`.
"""

import codecs
import contextlib
import errno
import glob
import hashlib
import itertools
import os
import stat
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import platformdirs

from inkgrad.errors import InkgradError

if sys.platform != "win32":
    import fcntl

PathLike = str | os.PathLike[str]

_PARTIAL = ".partial"
_LONGEST_NAME = 200  # bytes; leaves room for a partial file's additions within the usual 255
_DISK_ERRORS = {errno.ENOSPC, errno.EFBIG, errno.EROFS, errno.EIO, errno.EDQUOT}
_STANDARD_INPUT = Path("-")
_DEVICE_FOLDERS = Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd")


class NameTakenError(InkgradError):
    """The file exists, is an input, or is being written by another run."""


class KeptElsewhereError(InkgradError):
    """The finished file could not take the name it was meant for, and is at `kept`."""

    kept: Path


def cache_folder() -> Path:
    """Where compiled kernels and downloads are kept: $INKGRAD_CACHE, or the user's cache folder."""
    return Path(os.environ.get("INKGRAD_CACHE") or platformdirs.user_cache_dir("inkgrad"))


@dataclass(frozen=True)
class Output:
    """A name to write to. The old file stays as it is unless a `writing` or `text` block finishes."""

    path: Path
    force: bool = True

    def writing(self) -> AbstractContextManager[Path]:
        return replacing(self.path, force=self.force)

    @contextmanager
    def text(self, *, csv: bool = False) -> Iterator[TextIO]:
        """A UTF-8 stream. A `csv` file with more than ASCII gets the byte-order mark that Excel needs."""
        with self.writing() as temporary:
            with temporary.open("a", encoding="utf-8", errors="backslashreplace", newline="") as stream:
                yield stream
            if csv and not is_stream(temporary) and not (content := temporary.read_bytes()).isascii():
                temporary.write_bytes(codecs.BOM_UTF8 + content)


@contextmanager
def claim(
    path: PathLike,
    *,
    force: bool = False,
    inputs: Iterable[PathLike | None] = (),
    is_result: Callable[[Path], bool] = lambda file: False,
) -> Iterator[Output]:
    """Keep `path` for this run until the block ends, or raise `NameTakenError`.

    force      allows replacing a file, but never one of `inputs`
    inputs     files, folders and "-". A file inside one of the folders is an input too, unless `is_result` of it
    """
    path = Path(path)
    if is_stream(path):
        yield Output(path)
        return
    if path.is_dir():
        raise NameTakenError(f"{path} is a folder; give the name of a file")
    if path.exists() and any(_is_input(path, Path(source), is_result) for source in inputs if source):
        raise NameTakenError(f"writing to {path} would replace one of the inputs; choose another name")
    target = Path(os.path.realpath(path))
    with ExitStack() as stack:
        with _blaming(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            if not (held := stack.enter_context(_Held(_partial(target, 1)))).taken:
                raise NameTakenError(f"another run is writing {path} and holds {held.path.name}; choose another name")
        if path.exists() and not force:
            raise NameTakenError(f"{path} already exists; choose another name, or pass --force to replace it")
        for leftover in target.parent.glob(f"{glob.escape(_partial(target, 1).stem)}.*{_PARTIAL}"):
            _remove_if_abandoned(leftover)
        yield Output(path, force)


@contextmanager
def claim_free(path: PathLike, is_free: Callable[[Path], bool] = lambda name: True) -> Iterator[Output]:
    """Claim the first of model.x, model-2.x, model-3.x... that nothing has."""
    with ExitStack() as stack:
        for name in _numbered(Path(path)):
            with contextlib.suppress(NameTakenError):
                if not os.path.lexists(name) and is_free(name):
                    output = stack.enter_context(claim(name))
                    break
        yield output


@contextmanager
def replacing(path: PathLike, *, force: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write. It takes the place of `path` only if the block finishes.

    The file keeps its mode, a link is followed, and a device or pipe is written to as it is. If `path` is locked
    by then, or exists without `force`, the new file is kept beside it and `KeptElsewhereError` says where.
    """
    path = Path(path)
    if is_stream(path) or (path.name.startswith(".") and path.suffix == _PARTIAL):  # or a temporary already
        with _blaming(path, path):
            yield path
        return
    target = Path(os.path.realpath(path))
    with _blaming(path):
        if target.is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if target.exists() else 0o666  # private until it has the old file's mode
        held = next(held for number in itertools.count(1) if (held := _Held(_partial(target, number), mode)).taken)
    with held:
        with _blaming(path, held.path):
            yield held.path
        with _blaming(path):
            held.finish(like=target)
            _put_in_place(held.path, target, path, force)


def require_kind(path: Path | None, kind: str, suffixes: Collection[str], is_result: Callable[[Path], bool]) -> None:
    """Refuse to replace a file that is of another kind by both its suffix and `is_result`. That is a slip."""
    if path is None or not path.is_file() or is_stream(path) or path.suffix.lower() in ("", *suffixes):
        return
    if path.stat().st_size and not is_result(path):
        raise NameTakenError(f"{path} exists and is not {kind}, so even --force leaves it; choose another name")


def is_stream(path: Path) -> bool:
    """Whether `path` is a device or a pipe. /dev/stdout is one even when it leads to a file."""
    return path.exists() and not path.is_dir() and (path.parent in _DEVICE_FOLDERS or not path.is_file())


def _put_in_place(temporary: Path, target: Path, shown: Path, force: bool) -> None:
    problem = "was made by something else in the meantime"
    if force or not target.exists():
        try:
            temporary.replace(target)
            return
        except OSError as error:
            if error.errno in _DISK_ERRORS:
                raise
            problem = f"could not be replaced ({error.strerror}; is it open in another program?)"
    for kept in itertools.islice(_numbered(target), 1, None):
        with contextlib.suppress(FileExistsError):
            kept.touch(exist_ok=False)
            break
    temporary.replace(kept)
    failure = KeptElsewhereError(f"{shown} {problem}, so the new file is at {kept}")
    failure.kept = kept
    raise failure


def _is_input(path: Path, source: Path, is_result: Callable[[Path], bool]) -> bool:
    if source == _STANDARD_INPUT:
        with contextlib.suppress(OSError):  # it may be closed
            if os.path.samestat(os.fstat(0), path.stat()):
                return True
    if os.path.isdir(source):  # noqa: PTH112 (Path.is_dir can raise)
        folders = *path.resolve().parents, path.parent, *path.parent.resolve().parents
        return any(map(source.samefile, folders)) and not is_result(path)
    return os.path.exists(source) and source.samefile(path)  # noqa: PTH110


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def _partial(target: Path, number: int) -> Path:
    """Names are reused, so the next writer clears what a killed one left."""
    name = os.fsencode(target.name)
    short = target.name if len(name) <= _LONGEST_NAME else hashlib.sha256(name).hexdigest()
    return target.with_name(f".{short}{f'.{number}' * (number > 1)}{_PARTIAL}")


@contextmanager
def _blaming(path: Path, temporary: Path | None = None) -> Iterator[None]:
    """Have a disk error name `path`. With `temporary`, only errors that can come from writing it."""
    try:
        yield
    except OSError as error:
        ours = str(error.filename) == str(temporary) or (error.filename is None and error.errno in _DISK_ERRORS)
        if error.errno is None or not (ours or temporary is None):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error


class _Held:
    """A new, empty file that this process holds open, which tells others that its writer is alive."""

    def __init__(self, path: Path, mode: int = 0o666) -> None:
        self.path, self.taken = path, False
        _remove_if_abandoned(path)
        try:
            self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode), "rb+")
        except FileExistsError:
            return
        self._identity = os.fstat(self._file.fileno())
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # a file system without locks
                fcntl.flock(self._file, fcntl.LOCK_EX)
        self.taken = _still_names(path, self._identity)
        if not self.taken:
            self._file.close()

    def finish(self, like: Path) -> None:
        """Make the content durable, with the owner and mode of `like`."""
        os.fsync(self._file.fileno())
        if sys.platform == "win32":
            self._file.close()  # an open file cannot be renamed there
        elif like.exists():
            old = like.stat()
            for owner in (old.st_uid, -1):  # only root can give a file away; others can keep its group
                with contextlib.suppress(OSError):
                    os.fchown(self._file.fileno(), owner, old.st_gid)
            with contextlib.suppress(OSError):  # a file system without modes
                os.fchmod(self._file.fileno(), stat.S_IMODE(old.st_mode))

    def __enter__(self) -> _Held:
        return self

    def __exit__(self, *_: object) -> None:
        if not self.taken:
            return
        with contextlib.closing(self._file), contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._file.close()
            if _still_names(self.path, self._identity):
                self.path.unlink()


def _remove_if_abandoned(path: Path) -> None:
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            path.unlink()  # refused while its writer has it open
        else:
            with os.fdopen(os.open(path, os.O_RDWR | os.O_NOFOLLOW), "rb+") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if _still_names(path, os.fstat(file.fileno())):
                    path.unlink()


def _still_names(path: Path, identity: os.stat_result) -> bool:
    try:
        return os.path.samestat(path.lstat(), identity)
    except FileNotFoundError:
        return False
