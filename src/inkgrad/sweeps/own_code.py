"""Which of the loaded modules are the user's own, and a digest of the source that a sweep runs."""

import contextlib
import functools
import hashlib
import site
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

import numpy as np

_PACKAGE = Path(__file__).resolve().parents[1]
_INSTALLED = (
    str(_PACKAGE),
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("platstdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


def is_yours(module_name: str | None) -> bool:
    """Whether this is a script, a notebook or a project's own module, and not an installed one."""
    module = sys.modules.get(module_name or "")
    return module is None or module_name == "__main__" or ((file := _file(module)) != "" and not _is_installed(file))


def own_modules() -> list[ModuleType]:
    loaded = [(name, module) for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)]
    return [module for name, module in loaded if vars(module).get("__name__") == name and is_yours(name)]


def own_files() -> list[str]:
    return sorted({file for module in own_modules() if (file := _file(module)).endswith(".py")})


def is_interactive() -> bool:
    """Whether some code, as in a notebook, lies in no file."""
    return not Path(_file(sys.modules["__main__"])).is_file() or "IPython" in sys.modules


def source_digest(files: list[str]) -> str:
    """Of `files` as they are now, inkgrad's source, and the versions of what does its arithmetic."""
    import numba

    digest = hashlib.sha256(f"{sys.version}{np.__version__}{numba.__version__}".encode())
    for path in [*sorted(_PACKAGE.rglob("*.py")), *map(Path, files)]:
        with contextlib.suppress(OSError):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _file(module: object) -> str:
    known = getattr(module, "__dict__", {})
    return str(known.get("__file__") or next(iter(known.get("__path__") or ()), ""))


@functools.cache
def _is_installed(file: str) -> bool:
    if not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts):  # of an environment under this one
        return True
    return any(Path(file).resolve().is_relative_to(Path(folder).resolve()) for folder in _INSTALLED)
