"""How a kernel becomes machine code, and where that code is kept between runs."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import extending
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from inkgrad.files import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

CONFIG: Any = numba.config
# Not fastmath=True, which would delete NaN checks.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "nsz"}}

# (target triple, processor name, features) that Numba compiles for
TARGET: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()

# Defines an operation by the LLVM code that it emits. Its first parameter is Numba's, and callers leave it out.
intrinsic: Callable[..., Any] = extending.intrinsic


def helper(function: Function) -> Function:
    """Let kernels call `function`. It stays an ordinary function for Python."""
    return cast(Function, extending.register_jitable(**_OPTIONS)(function))


def compile_native(function: Callable[..., None], arguments: Sequence[Any]) -> Any:
    """Return `function` as a C function of these Numba types, from the cache if it is there."""
    # Numba's own cache misses edits to a callee, and two processes can mix up two signatures in one index.
    # So each version of the source has a folder, with a folder in it for each signature.
    signature = _digest(f"{function.__module__}{arguments}".encode())
    folder = cache_folder() / "kernels" / _source_digest() / f"{function.__name__}-{signature}"
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.glob("*/*.nbc")):
        _announce()
    with global_compiler_lock:
        usual, CONFIG.CACHE_DIR = CONFIG.CACHE_DIR, str(folder)
        try:
            return numba.cfunc(numba.void(*arguments), cache=os.access(folder, os.W_OK), **_OPTIONS)(function)
        finally:
            CONFIG.CACHE_DIR = usual


@functools.cache
def _source_digest() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return _digest(sources + repr((TARGET, numba.__version__, sys.version, __file__)).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


@functools.cache
def _announce() -> None:
    print("Compiling kernels for this processor. Later runs reuse them.", file=sys.stderr, flush=True)
