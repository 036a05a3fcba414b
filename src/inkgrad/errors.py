"""The errors a user can cause. The command line shows each as one line, with no traceback."""

import importlib
from types import ModuleType


class InkgradError(ValueError):
    """Something was wrong with the input; the message names the cause."""


class ShapeError(InkgradError):
    """Shapes that have to fit together do not."""


class IndexingError(InkgradError, IndexError):
    """An index lies outside its tensor."""


class HabitError(InkgradError, AttributeError):
    """A name from PyTorch, for which inkgrad has another way."""


class DataError(InkgradError):
    """A data set or picture cannot be used as it is."""


class ModelFileError(InkgradError):
    """A file is not a model or checkpoint that this release can open."""


class DivergedError(InkgradError):
    """Training reached a loss or a weight that is not a finite number."""


class MissingExtraError(InkgradError, ImportError):
    """An optional dependency is not installed."""


class TrainingWarning(UserWarning):
    """A run finished, but its result should not be trusted."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'this needs {module}; install it from your inkgrad folder with: pip install ".[{extra}]"'
        ) from error
