"""The worker threads: how many there are, and starting, waking and stopping them."""

import atexit
import ctypes
import functools
import os
import queue
import sys
import threading
from typing import Any

import numba
import numpy as np

from inkgrad.errors import InkgradError
from inkgrad.kernels.runtime import scheduler
from inkgrad.kernels.runtime.compiler import CONFIG, compile_native
from inkgrad.kernels.runtime.memory import address, aligned, empty

MAX_THREADS = 256
MOST_BY_DEFAULT = 8  # small networks have too few tasks for more
SCRATCH = 1 << 20  # numbers that a task may use as it likes; sized for float64

if sys.platform == "win32":
    _give_up_core = ctypes.windll.kernel32.SwitchToThread
else:
    _give_up_core = ctypes.CDLL(None).sched_yield
_REST = ctypes.cast(_give_up_core, ctypes.c_void_p).value


class _Scratch(threading.local):
    alone = started = False

    def __init__(self) -> None:
        self.array = empty((SCRATCH,), np.float64)
        self.address = address(self.array)


_scratch = _Scratch()
_board = aligned(np.zeros(scheduler.QUEUES + MAX_THREADS * scheduler.LINE), np.int64)
_BOARD = address(_board)
_workers: list[tuple[threading.Thread, queue.SimpleQueue[bool]]] = []
_in_use = threading.Lock()
_threads = min(CONFIG.NUMBA_NUM_THREADS, MOST_BY_DEFAULT)  # Numba's figure follows the process's affinity


def get_threads() -> int:
    """The number of threads that kernels run on."""
    return int(_threads)


def set_threads(count: int) -> None:
    """Run kernels on `count` threads. Results do not depend on it."""
    global _threads
    if not 1 <= count <= MAX_THREADS:
        raise InkgradError(f"the number of threads must be from 1 to {MAX_THREADS}, not {count}")
    _threads = int(count)


def work_alone() -> None:
    """Let the calling thread do all its own tasks from now on. For one of several that already fill the cores."""
    _scratch.alone = True


def run(program: int, bases: bytes | int, moves: int | None, repeats: int, tasks: int) -> None:
    """Run the program at this address, whose largest call has `tasks` tasks. Releases the GIL."""
    lead, team = _native()[0], min(_threads, tasks)
    # While another Python thread has the workers, this one does all its own tasks.
    if team <= 1 or _scratch.alone or not _in_use.acquire(blocking=False):
        lead(program, bases, moves, repeats, _scratch.address, None, 1, None)
        return
    try:
        _wake(team)
        lead(program, bases, moves, repeats, _scratch.address, _BOARD, team, _REST)
    finally:
        _in_use.release()


def start(program: int, bases: int, moves: int, repeats: int, tasks: int) -> bool:
    """Have a worker lead the run while this thread goes on, if one is free. Then `finish` must follow."""
    team = min(_threads, tasks)
    if team <= 1 or _scratch.alone or not _in_use.acquire(blocking=False):
        return False
    _board[scheduler.JOB + 1 : scheduler.JOB + 6] = program, bases, moves, repeats, team
    _wake(team)
    _scratch.started = True
    _native()[1](_BOARD, 0, _scratch.address, _REST, scheduler.TAKEN)  # which lets a sleeping worker have the GIL
    return True


def is_running() -> bool:
    return _scratch.started and _board.item(scheduler.JOB) != scheduler.NONE


def finish() -> None:
    """Help with the run that this thread started, if any, until it is over."""
    if _scratch.started:
        try:
            _native()[1](_BOARD, 0, _scratch.address, _REST, scheduler.NONE)
        finally:
            _scratch.started = False
            _in_use.release()


def _wake(team: int) -> None:
    while len(_workers) < team - 1:
        _hire()
    for _, bell in _workers[: team - 1]:
        if bell.empty():
            bell.put(True)


@functools.cache
def _native() -> tuple[Any, ...]:
    ints, word = numba.types.CPointer(numba.int64), numba.int64
    callables = []
    for function, arguments in (
        (scheduler.lead, [ints, ints, ints, word, word, ints, word, word]),
        (scheduler.follow, [ints, word, word, word, word]),
    ):
        compiled = compile_native(function, arguments)
        callables.append(ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arguments))(compiled.address))
        _compiled.append(compiled)
    return tuple(callables)


_compiled: list[Any] = []  # owns the machine code


def _hire() -> None:
    member, bell = len(_workers) + 1, queue.SimpleQueue[bool]()

    def serve() -> None:
        while bell.get():
            _native()[1](_BOARD, member, _scratch.address, _REST, -1)

    thread = threading.Thread(target=serve, name=f"inkgrad-{member}", daemon=True)
    thread.start()
    _workers.append((thread, bell))


def _dismiss() -> None:
    """Stop the workers and keep the lock. They are hired again when next needed."""
    finish()
    _in_use.acquire()
    while _workers:
        thread, bell = _workers.pop()
        bell.put(False)
        thread.join()


atexit.register(_dismiss)
if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(before=_dismiss, after_in_parent=_in_use.release, after_in_child=_in_use.release)
