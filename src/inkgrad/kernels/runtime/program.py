"""Recording kernel calls, and running them again on any arrays with no Python in between."""

import heapq
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import numpy as np

from inkgrad.kernels.runtime import memory, threads
from inkgrad.kernels.runtime.memory import Array, address, addresses, empty
from inkgrad.kernels.runtime.scheduler import CALLS, FAULT, HEADER, PATCH_COUNT, PATCHES, WORDS
from inkgrad.kernels.runtime.views import Buffer, View, constant

Word = int | View  # a view stands for its address
Fault = tuple[int, int] | None  # what a kernel reported as it stopped the run
_OWN_WORDS, _WORKSPACE, _ARGUMENTS = 0, 1, 2  # where each base address is, among those of a run
_KEPT_WORKSPACE = 1 << 28  # bytes that a thread keeps from one run to the next
_STAGGER = 5 * 64  # bytes between buffers, so that those of one size do not fall on the same sets of the cache


class Call(NamedTuple):
    words: list[Word]  # the kernel's address, its number of tasks, and its arguments
    buffers: set[Buffer]  # all that it touches
    label: str  # what it is for


class Recording:
    """Collects calls, and the tables of numbers and addresses that they take."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.label = ""
        self.tables: list[Word] = []
        self.own = Buffer(0)  # the program's own words, which begin with the header and the tables
        self._touched: set[Buffer] = set()

    def call(self, kernel: int, tasks: int, arguments: Sequence[Word]) -> None:
        buffers, self._touched = self._touched | _buffers(arguments), set()
        self.calls.append(Call([kernel, tasks, *arguments, *[0] * (WORDS - 2 - len(arguments))], buffers, self.label))

    def table(self, words: Sequence[Word]) -> View:
        """An int64 array for the next call, which may hold addresses."""
        self._touched |= _buffers(words)
        self.tables += words
        return View(self.own, np.dtype(np.int64), (), (), HEADER + len(self.tables) - len(words))

    @contextmanager
    def aside(self) -> Iterator[list[Call]]:
        """The calls made in this block end up in the list, and not in the recording."""
        outer, self.calls = self.calls, []
        try:
            yield self.calls
        finally:
            self.calls = outer

    @property
    def fault(self) -> View:
        """Two words. A kernel that sets the first stops the run, and may leave a detail in the second."""
        return View(self.own, np.dtype(np.int64), (), (), FAULT)


def _buffers(words: Sequence[Word]) -> set[Buffer]:
    return {word.buffer for word in words if isinstance(word, View)}


class Program:
    """A finished recording. It holds no working memory: all the programs of a thread share one piece."""

    def __init__(self, recorded: Recording) -> None:
        self.labels = [call.label for call in recorded.calls]
        self.tasks = max((cast(int, call.words[1]) for call in recorded.calls), default=1)
        lives: dict[Buffer, list[int]] = {}  # the first and last call that uses each buffer
        for index, call in enumerate(recorded.calls):
            for buffer in call.buffers - {recorded.own}:
                lives.setdefault(buffer, [index, index])[1] = index
        self.constants = [buffer.constant for buffer in lives if buffer.constant is not None]
        starts, self.workspace = _pack({b: life for b, life in lives.items() if b.slot is None and b.constant is None})
        words: list[Any] = [0] * HEADER + recorded.tables
        words[CALLS : CALLS + 2] = len(words), len(recorded.calls)
        words += [word for call in recorded.calls for word in call.words]
        patches: list[int] = []  # (which word, which base address, how far past it)
        for index, view in enumerate(words):
            if isinstance(view, View):
                buffer, past = view.buffer, view.offset * view.dtype.itemsize
                words[index] = 0 if buffer.constant is None else address(buffer.constant) + past
                if buffer is recorded.own:
                    patches += index, _OWN_WORDS, past
                elif buffer.slot is not None:
                    patches += index, _ARGUMENTS + buffer.slot, past
                elif buffer.constant is None:
                    patches += index, _WORKSPACE, starts[buffer] + past
        words[PATCHES], words[PATCH_COUNT] = len(words), len(patches) // 3
        self.words = np.array(words + patches, np.int64)
        self.nbytes = 2 * self.words.nbytes + sum({id(array): array.nbytes for array in self.constants}.values())
        self._idle: list[Array] = []  # a run writes addresses into its words, so each thread needs its own

    def run(self, arguments: Sequence[Array]) -> Fault:
        """Returns the fault that stopped it, if any."""
        words, workspace = self._words(), self._workspace()
        bases = addresses(words, workspace, *arguments)
        threads.run(address(words), bases, None, 1, self.tasks)
        return self._finished(words)

    def start(
        self, arguments: Sequence[Array], repeats: int, strides: Sequence[int], wait: bool
    ) -> Callable[[], Fault]:
        """Run it again and again, with the arguments moving on by `strides` bytes each time.

        Unless told to `wait`, it may go on in the background. Call the result before running anything else.
        """
        words, workspace = self._words(), self._workspace()
        table = np.array([[address(words), address(workspace), *map(address, arguments)], [0, 0, *strides]], np.int64)
        job = address(words), address(table), address(table) + table.strides[0], repeats, self.tasks
        if wait or not threads.start(*job):
            threads.run(*job)

        def finish(in_use: Any = (arguments, workspace, table)) -> Fault:
            threads.finish()
            return self._finished(words)

        return finish

    def _words(self) -> Array:
        try:
            return self._idle.pop()
        except IndexError:
            return self.words.copy()

    def _finished(self, words: Array) -> Fault:
        if words.item(FAULT):
            return words.item(FAULT), words.item(FAULT + 1)
        self._idle.append(words)
        return None

    def time(self, arguments: Sequence[Array]) -> list[float]:
        """Run it one call at a time, and return the seconds that each took."""
        words, workspace, seconds = self.words.copy(), self._workspace(), []
        bases = addresses(words, workspace, *arguments)
        for call in (*[-1] * 8, *range(len(self.labels))):  # the first make no call: they patch, and time a launch
            words[CALLS : CALLS + 2] = self.words[CALLS] + call * WORDS, call >= 0
            began = time.perf_counter()
            threads.run(address(words), bases, None, 1, self.tasks)
            seconds.append(time.perf_counter() - began)
            words[PATCH_COUNT] = 0
        return [max(0, each - min(seconds[:8])) for each in seconds[8:]]

    def _workspace(self) -> Array:
        workspace = _local.workspace
        if workspace.size < self.workspace:
            workspace = empty((self.workspace,), np.uint8)
            _local.workspace = workspace if workspace.size <= _KEPT_WORKSPACE else _local.workspace
        if memory.poison:
            workspace[: self.workspace] = 0xFF
        return workspace

    def __reduce__(self) -> Any:
        raise TypeError("a program holds this process's addresses, and cannot be copied")


def _pack(lives: dict[Buffer, list[int]]) -> tuple[dict[Buffer, int], int]:
    """Place the working buffers. Each takes the room of the last one of its size to die, which is still in cache."""
    starts, end = {}, 0
    used: list[tuple[int, int, int]] = []  # a heap of (last call, size, start)
    free: dict[int, list[int]] = {}  # the starts of the rooms of each size
    for buffer, (first, last) in sorted(lives.items(), key=lambda life: (life[1], life[0].nbytes)):
        while used and used[0][0] < first:
            _, size, start = heapq.heappop(used)
            free.setdefault(size, []).append(start)
        size = -(-buffer.nbytes // 64) * 64 + _STAGGER
        if not free.get(size):
            end = _make_room(free, size, end)
        starts[buffer] = free[size].pop()
        heapq.heappush(used, (last, size, starts[buffer]))
    return starts, end


def _make_room(free: dict[int, list[int]], size: int, end: int) -> int:
    """Cut it from the smallest run of free rooms that will do, or else from the end. Returns the new end."""
    runs: list[list[int]] = []  # [start, stop]
    rooms = sorted((start, length) for length, starts in free.items() for start in starts)
    for start, length in [*rooms, (end, 1 << 62)]:
        if runs and runs[-1][1] == start:
            runs[-1][1] += length
        else:
            runs.append([start, start + length])
    first = min((run for run in runs if run[1] - run[0] >= size), key=lambda run: run[1] - run[0])[0]
    for start, length in rooms:
        if first <= start < first + size:
            free[length].remove(start)
            if (left := start + length - first - size) > 0:
                free.setdefault(left, []).append(first + size)
    free.setdefault(size, []).append(first)
    return max(end, first + size)


class _Local(threading.local):
    recording: Recording | None = None
    workspace = np.zeros(0, np.uint8)


_local = _Local()


@contextmanager
def recording() -> Iterator[Recording]:
    """Kernels called in this block are noted, and not run."""
    outer, _local.recording = _local.recording, Recording()
    try:
        yield _local.recording
    finally:
        _local.recording = outer


def recorder() -> Recording:
    assert _local.recording is not None
    return _local.recording


def submit(kernel: int, tasks: int, arguments: Sequence[Word | Array]) -> None:
    """Add a call to the recording. With none being made, it runs at once."""
    words = [constant(word) if isinstance(word, np.ndarray) else word for word in arguments]
    if _local.recording is not None:
        _local.recording.call(kernel, tasks, words)
        return
    alone = Recording()
    alone.call(kernel, tasks, words)
    Program(alone).run(())
