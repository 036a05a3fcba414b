"""Where machine code is kept between runs. Nothing that happens to that folder can stop a run or spoil one."""

import contextlib
import functools
import hashlib
import os
import secrets
import sys
from pathlib import Path

import numba
from numba.core.registry import cpu_target

from inkgrad.files import cache_folder

# (target triple, processor name, features) that Numba compiles for
TARGET: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
_SEAL = hashlib.sha256().digest_size


def fetch(name: str) -> bytes | None:
    """What was stored under this name, unless a single bit of it has changed: damaged code would crash."""
    try:
        stored = _path(name).read_bytes()
    except OSError:
        return None
    return stored[_SEAL:] if hashlib.sha256(name.encode() + stored[_SEAL:]).digest() == stored[:_SEAL] else None


def store(name: str, content: bytes) -> None:
    """On a full or read-only disk this does nothing, and the next run compiles again."""
    path = _path(name)
    unfinished = path.with_suffix(f".{secrets.token_hex(4)}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            unfinished.write_bytes(hashlib.sha256(name.encode() + content).digest() + content)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def _path(name: str) -> Path:
    return cache_folder() / "kernels" / _version() / f"{name}.nbc"


@functools.cache
def _version() -> str:
    """An edit to any kernel, or another processor or compiler, gets a folder of its own."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return digest(repr((sources, TARGET, numba.__version__, sys.version)))[:12]
