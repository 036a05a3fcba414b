"""Calling a kernel from Python, and recording calls so that they can be replayed without Python."""

import functools
import inspect
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np

from inkgrad.kernels import threads
from inkgrad.kernels.compiler import compile_native
from inkgrad.kernels.memory import Array, address
from inkgrad.kernels.scheduler import WORDS

_TASK_SIZE = 16_384  # elements: less than this is not worth handing to another thread
_BYTE = np.dtype(np.uint8)


class Kernel:
    """Decorates `function(task, scratch, ...)`. Call the result as `kernel(tasks, ...)`.

    The function then runs once for each task number, in any order and on any thread. The number of tasks
    must follow from shapes alone, so that results do not depend on the number of threads.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        parameters = list(inspect.signature(function).parameters.values())[2:]
        self.kinds = [p.annotation.__metadata__[0] if p.annotation is not int else "int" for p in parameters]
        self._arrays = [(index, kind) for index, kind in enumerate(self.kinds) if kind != "int"]
        # The first array of each of these two kinds picks the compiled version.
        self._floats, self._pixels = (
            self.kinds.index(kind) if kind in self.kinds else None for kind in ("floats", "pixels")
        )
        self._pack = struct.Struct(f"{len(parameters) + 2}q{8 * (WORDS - len(parameters) - 2)}x").pack
        self._versions: dict[tuple[Any, Any], tuple[Any, list[tuple[int, Any]]]] = {}

    def __call__(self, tasks: int, *arguments: Any) -> None:
        floats = np.float32 if self._floats is None else arguments[self._floats].dtype
        pixels = None if self._pixels is None else arguments[self._pixels].dtype
        compiled, expected = self._versions.get((floats, pixels)) or self._compile(floats, pixels)
        words, arrays = list(arguments), []
        for index, dtype in expected:
            array = arguments[index]
            if array is None:
                words[index] = 0
                continue
            if not isinstance(array, np.ndarray):
                array = _constant(array, dtype)
            elif (dtype is not None and array.dtype != dtype) or not array.flags.c_contiguous:
                raise TypeError(f"argument {index} of {self.function.__name__} must be contiguous {dtype}")
            words[index] = address(array)
            arrays.append(array)
        call = self._pack(compiled.address, tasks, *words)
        if (program := _recorder.program) is not None:
            program.append(call, tasks, arrays)
        if program is None or program.runs:
            threads.run(call, tasks)

    def _compile(self, floats: Any, pixels: Any) -> tuple[Any, list[tuple[int, Any]]]:
        if floats not in (np.float32, np.float64) or (pixels is not None and pixels not in (_BYTE, floats)):
            raise TypeError(f"{self.function.__name__} cannot run on {floats} and {pixels}")
        named = {"floats": floats, "pixels": pixels, "raw": _BYTE}
        dtypes = {index: np.dtype(named.get(kind, kind)) for index, kind in self._arrays}
        pointers = {index: numba.types.CPointer(numba.from_dtype(dtype)) for index, dtype in dtypes.items()}
        scratch = numba.types.CPointer(numba.from_dtype(np.dtype(floats)))
        arguments = [numba.int64, scratch, *(pointers.get(i, numba.int64) for i in range(len(self.kinds)))]
        expected = [(index, None if kind == "raw" else dtypes[index]) for index, kind in self._arrays]
        # setdefault: if two threads get here at once, a recording must not outlive the code it points to.
        return self._versions.setdefault((floats, pixels), (compile_native(self.function, arguments), expected))


def tasks_for(elements: int, most: int = 64) -> int:
    """How many tasks to cut this much simple work into: a power of two, or `most`."""
    return min(most, 1 << max(0, (elements // _TASK_SIZE).bit_length() - 1))


@functools.lru_cache(maxsize=1024)
def _constant(number: float, dtype: Any) -> Array:
    return np.array([number], dtype)


class Program:
    """Kernel calls in order, with the buffers that they point to."""

    edits = 0  # counts the changes, anywhere, that a recording would not follow

    def __init__(self, runs: bool) -> None:
        self.runs = runs  # whether calls run as they are recorded
        self.calls = bytearray()
        self.buffers: list[Any] = []
        self._packed, self._tasks, self._edits = b"", 1, Program.edits

    def append(self, call: bytes, tasks: int, arrays: list[Array]) -> None:
        self.calls += call
        self.buffers += arrays
        self._tasks = max(self._tasks, tasks)

    def run(self, repeats: int = 1) -> None:
        self._packed = self._packed or bytes(self.calls)
        threads.run(self._packed, self._tasks, repeats)

    @property
    def is_current(self) -> bool:
        """False once any parameter has been rebound or frozen, or any setting changed."""
        return self._edits == Program.edits


class Recordable:
    """An object whose attributes end up in recordings. Changing one has them made again."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__:
            Program.edits += 1
        super().__setattr__(name, value)


class _Recorder(threading.local):
    program: Program | None = None


_recorder = _Recorder()


@contextmanager
def recording(runs: bool = True) -> Iterator[Program]:
    """Kernels called in this block are added to the program. If `runs`, they also run as usual."""
    outer = _recorder.program
    _recorder.program = program = Program(runs)
    try:
        yield program
    finally:
        _recorder.program = outer


def keep_alive(inner: Program) -> None:
    """Make `inner`'s buffers last as long as the recording that is being made, if there is one."""
    if _recorder.program is not None:
        _recorder.program.buffers.append(inner)
