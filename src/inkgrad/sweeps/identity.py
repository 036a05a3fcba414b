"""A digest of a Python object with all the code and data that it reaches, the same in every process.

Your own functions and classes count by their bytecode, so a comment or a moved line changes nothing. Installed
code counts by its name, its package's version and its file. A pickle would not do: it holds line numbers,
random class ids and the order of sets, and it holds only the names of what can be imported.
"""

import contextlib
import copyreg
import dis
import functools
import hashlib
import importlib
import os
import site
import sys
import sysconfig
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = (str(_PACKAGE), sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
# Where a class was written, and caches that Python fills as it is used.
_INCIDENTAL = {"__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__", "_abc_impl"}


@functools.cache
def library_digest() -> str:
    """Of inkgrad's own source, and the versions of what does its arithmetic."""
    import numba

    sources = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(sources + f"{sys.version}{np.__version__}{numba.__version__}".encode()).hexdigest()


def is_yours(module_name: str | None) -> bool:
    """Whether this is a script, a notebook or a project's own module, and not an installed one."""
    module = sys.modules.get(module_name or "")
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    return module is None or module_name == "__main__" or (file is not None and not _is_installed(file))


@functools.cache
def _is_installed(file: str) -> bool:
    return any(Path(file).resolve().is_relative_to(Path(folder).resolve()) for folder in _INSTALLED)


class Digester:
    """Call it on an object for its digest. `modules` gathers the names of your modules that it came across."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._done: dict[int, tuple[Any, str]] = {}  # holding the object keeps its id from being reused

    def __call__(self, thing: Any) -> str:
        if thing is None or type(thing) in (bool, int, float, complex, str):
            return repr(thing)
        if id(thing) not in self._done:
            self._done[id(thing)] = thing, "a cycle"
            digest = hashlib.sha256()
            for part in self._parts(thing):
                digest.update(part if isinstance(part, memoryview) else f"{self(part)};".encode())
            self._done[id(thing)] = thing, digest.hexdigest()
        return self._done[id(thing)][1]

    def _parts(self, thing: Any) -> list[Any]:
        kind = type(thing)
        if kind in (bytes, bytearray):
            return ["bytes", memoryview(thing)]
        if kind in (list, tuple):
            return [kind.__name__, *thing]
        if kind in (set, frozenset):
            return ["set", *sorted(map(self, thing))]
        if kind in (dict, type(type.__dict__)):
            return ["dict", *thing.items()]
        if kind in (np.ndarray, np.memmap) and not thing.dtype.hasobject:
            return [str(thing.dtype), thing.shape, np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data]
        if kind is CodeType:
            return [thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames, thing.co_exceptiontable]
        if kind is FunctionType:
            return self._function_parts(thing)
        if isinstance(thing, ModuleType):
            members = _members(thing, skip=lambda name: name.startswith("__")) if self._note(thing.__name__) else []
            return [*_origin(thing.__name__), *members]
        if isinstance(thing, type):
            if not self._note(thing.__module__):
                return [thing.__qualname__, sys.modules[thing.__module__]]
            return [thing.__qualname__, thing.__bases__, *_members(thing, skip=_INCIDENTAL.__contains__)]
        if thing is os.environ:
            return ["environment"]  # differs from one terminal to the next
        return [kind, *_state(thing)]

    def _function_parts(self, function: FunctionType) -> list[Any]:
        parts: list[Any] = [function.__name__]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # a variable with no value yet
                parts.append(cell.cell_contents)
        if not self._note(home := function.__globals__.get("__name__")):
            return [*parts, function.__qualname__, sys.modules[str(home)]]
        parts += [function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)]
        return parts + _used_by(function.__code__, function.__globals__)

    def _note(self, module_name: str | None) -> bool:
        if (yours := is_yours(module_name)) and module_name in sys.modules:
            self.modules.add(module_name)
        return yours


def _origin(module_name: str) -> list[Any]:
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    version = getattr(sys.modules.get(module_name.partition(".")[0]), "__dict__", {}).get("__version__")
    return [module_name, str(version), Path(file).read_bytes() if file.endswith(".py") and Path(file).exists() else ""]


def _members(owner: Any, skip: Any) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in sorted(vars(owner).items()) if not skip(name)]


def _used_by(code: CodeType, scope: dict[str, Any]) -> list[Any]:
    """The globals that this code reads, and the modules that it imports as it runs."""
    used, steps = [], list(dis.get_instructions(code))
    for index, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope:
            used.append(scope[step.argval])
        elif step.opname == "IMPORT_NAME":
            level, names = (earlier.argval for earlier in steps[index - 2 : index])
            with contextlib.suppress(ImportError, TypeError):
                used.append(importlib.__import__(step.argval, scope, None, names or ["__name__"], level))
        elif isinstance(step.argval, CodeType):
            used += _used_by(step.argval, scope)
    return used


def _state(thing: Any) -> list[Any]:
    """What any other object consists of: the functions that it wraps, or else what pickle would save."""
    if isinstance(thing, property):
        return [thing.fget, thing.fset]
    if isinstance(thing, functools.cached_property):
        return [thing.func]
    if hasattr(thing, "__func__"):
        return [thing.__func__, getattr(thing, "__self__", None)]
    if "__wrapped__" in getattr(thing, "__dict__", ()):  # functools.cache, numba.njit
        return [thing.__wrapped__]
    try:
        reducer = copyreg.dispatch_table.get(type(thing))
        saved: Any = reducer(thing) if reducer else thing.__reduce_ex__(4)
    except (TypeError, ValueError):  # a lock, an open file: nothing that a result depends on
        return []
    return [saved] if isinstance(saved, str) else [*saved[:3], *(list(items or ()) for items in saved[3:5])]
