"""Calling a Numba kernel from Python."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from inkgrad.kernels.runtime.compiler import compile_native
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.program import submit
from inkgrad.kernels.runtime.views import View

_TASK_SIZE = 16_384  # elements: less than this is not worth handing to another thread
_BYTE = np.dtype(np.uint8)


class Kernel:
    """Decorates `function(task, scratch, ...)`. Call the result as `kernel(tasks, ...)`, with views or arrays.

    The function then runs once for each task number, in any order and on any thread. The number of tasks
    must follow from shapes alone, so that results do not depend on the number of threads.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        parameters = list(inspect.signature(function).parameters.values())[2:]
        self.kinds = [p.annotation.__metadata__[0] if p.annotation is not int else "int" for p in parameters]
        self._versions: dict[tuple[Any, Any], Any] = {}

    def __call__(self, tasks: int, *arguments: Any) -> None:
        # The first array of each of these two kinds picks the compiled version.
        floats = arguments[self.kinds.index("floats")].dtype if "floats" in self.kinds else np.dtype(np.float32)
        pixels = arguments[self.kinds.index("pixels")].dtype if "pixels" in self.kinds else _BYTE
        if floats not in (np.float32, np.float64) or pixels not in (_BYTE, floats):
            raise TypeError(f"{self.function.__name__} cannot run on {floats} and {pixels}")
        dtypes = [np.dtype({"floats": floats, "pixels": pixels, "raw": _BYTE}.get(kind, kind)) for kind in self.kinds]
        words: list[Any] = []
        for index, (kind, dtype, argument) in enumerate(zip(self.kinds, dtypes, arguments, strict=True)):
            if kind == "int" or argument is None:
                argument = int(argument or 0)
            elif not isinstance(argument, View | np.ndarray):
                argument = _number(argument, dtype)
            elif (kind != "raw" and argument.dtype != dtype) or not (
                argument.is_contiguous if isinstance(argument, View) else argument.flags.c_contiguous
            ):
                raise TypeError(f"argument {index} of {self.function.__name__} must be contiguous {dtype}")
            words.append(argument)
        if (floats, pixels) not in self._versions:
            scratch, *pointers = (
                numba.types.CPointer(numba.from_dtype(cast(Any, dtype))) for dtype in (floats, *dtypes)
            )
            types = [numba.int64 if kind == "int" else to for kind, to in zip(self.kinds, pointers, strict=True)]
            # setdefault: if two threads get here at once, a program must not outlive the code it points to.
            self._versions.setdefault((floats, pixels), compile_native(self.function, [numba.int64, scratch, *types]))
        submit(self._versions[floats, pixels].address, tasks, words)


def tasks_for(elements: int, most: int = 64) -> int:
    """How many tasks to cut this much simple work into: a power of two, or `most`."""
    return min(most, 1 << max(0, (elements // _TASK_SIZE).bit_length() - 1))


@functools.lru_cache(maxsize=1024)
def _number(number: float, dtype: Any) -> Array:
    return np.array([number], dtype)
