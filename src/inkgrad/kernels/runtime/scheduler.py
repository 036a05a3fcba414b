"""The machine-code loops that run a list of kernel calls and deal each call's tasks out to threads.

A call is WORDS integers: the kernel's address, its number of tasks, and its arguments. Each thread has a
queue and is dealt the same tasks on every step, so that their weights stay in its cache. A thread that runs
out takes tasks from the others, so a sleeping or descheduled thread holds nobody up.
"""

from typing import Any

from llvmlite import ir
from numba import types

from inkgrad.kernels.runtime.compiler import helper, intrinsic
from inkgrad.kernels.runtime.pointers import Ints, given

WORDS = 28
# A program's header: where its calls are and how many, the same for its patches, and a fault with its detail.
CALLS, CALL_COUNT, PATCHES, PATCH_COUNT, FAULT, HEADER = 0, 1, 2, 3, 4, 8
# The threads share a board. Each thread's queue, and each flag, has a cache line to itself.
LINE = 16
RUNNING, FINISHED, JOB, QUEUES = 0, LINE, 2 * LINE, 3 * LINE
NONE, OFFERED, TAKEN = 0, 1, 2  # the state of the job: a run that a worker leads, and after it `lead`'s arguments
TASKS, CALL, TEAM = 0, 1, 2  # in a queue; TASKS is next << 32 | stop

_SPINS = 1 << 14  # about 5 microseconds between offers to give up the core
_PATIENCE = 40  # such waits before a worker sleeps, or the leader starts making those offers
_I64 = ir.IntType(64)


@helper
def _lead(
    words: Ints, bases: Ints, moves: Ints, repeats: int, scratch: int, board: Ints, threads: int, rest: int, leader: int
) -> None:
    """Run a program's calls in order, `repeats` times. `rest` is the system's function to give up the core."""
    if threads > 1:
        _write(board + RUNNING, 1)
    for repeat in range(repeats):
        for index in range(words[PATCH_COUNT]):
            patch = words + (words[PATCHES] + 3 * index)
            address = bases[patch[1]] + patch[2] + (repeat * moves[patch[1]] if given(moves) else 0)
            if words[patch[0]] != address:  # a needless write would take the line from the other cores
                words[patch[0]] = address
        for index in range(words[CALL_COUNT]):
            if words[FAULT]:
                break
            call = words + (words[CALLS] + index * WORDS)
            tasks = call[1]
            team = min(threads, tasks)
            if team <= 1:
                _run_alone(call, scratch)
                continue
            board[FINISHED] = 0
            for member in range(team):
                queue = board + (QUEUES + member * LINE)
                queue[CALL], queue[TEAM] = _address_of(call), team
                _write(queue + TASKS, (member * tasks // team) << 32 | (member + 1) * tasks // team)
            left, spins = tasks - _work(board, leader, team, scratch), 0
            while _read(board + FINISHED) < left:
                spins += 1
                if spins > _SPINS * _PATIENCE:
                    _call(rest)
    if threads > 1:
        _write(board + RUNNING, 0)


def lead(
    words: Ints, bases: Ints, moves: Ints, repeats: int, scratch: int, board: Ints, threads: int, rest: int
) -> None:
    _lead(words, bases, moves, repeats, scratch, board, threads, rest, 0)


def follow(board: Ints, member: int, scratch: int, rest: int, until: int) -> None:
    """Work on whatever is dealt to `member`.

    A worker, whose `until` is -1, returns once there has been nothing to do for a while. Another thread offers
    the job and returns when it is TAKEN, or later works as a member until it is NONE.
    """
    queue, job, spins = board + (QUEUES + member * LINE), board + JOB, 0
    if until == TAKEN:
        _write(job, OFFERED)
    while (
        (spins < _SPINS * _PATIENCE or _read(board + RUNNING) or _read(job))
        if until < 0
        else _read(job) not in (until, NONE)
    ):
        spins += 1
        tasks = _read(queue + TASKS)
        if until == TAKEN and spins > _SPINS * _PATIENCE * 4:  # no worker came, so lead it here
            until = NONE
            if _swap(job, OFFERED, TAKEN):
                _lead_job(job, scratch, board, rest)
        elif until < 0 and member == 1 and _read(job) == OFFERED and _swap(job, OFFERED, TAKEN):
            _lead_job(job, scratch, board, rest)
            spins = 0
        elif tasks >> 32 < tasks & 0xFFFFFFFF and until != TAKEN:
            # Reported in one go: until then the leader cannot deal the next call, which we might take from it.
            _add(board + FINISHED, _work(board, member, queue[TEAM], scratch))
            spins = 0
        elif spins % _SPINS == 0:
            _call(rest)


@helper
def _lead_job(job: Ints, scratch: int, board: Ints, rest: int) -> None:
    _lead(_pointer(job[1]), _pointer(job[2]), _pointer(job[3]), job[4], scratch, board, job[5], rest, 1)
    _write(job, NONE)


@helper
def _run_alone(call: Ints, scratch: int) -> None:
    for task in range(call[1]):
        _invoke(_address_of(call), task, scratch)


@helper
def _work(board: Ints, member: int, team: int, scratch: int) -> int:
    """Empty our own queue and then the others. Returns the number of tasks run."""
    done = 0
    for turn in range(team):
        queue = board + (QUEUES + (member + turn) % team * LINE)
        tasks = _read(queue + TASKS)
        while tasks >> 32 < tasks & 0xFFFFFFFF:
            if _swap(queue + TASKS, tasks, tasks + (1 << 32)):
                _invoke(queue[CALL], tasks >> 32, scratch)
                done += 1
            tasks = _read(queue + TASKS)
    return done


@intrinsic
def _invoke(_: Any, call: Any, task: Any, scratch: Any) -> Any:
    """Every argument is one word, and C lets a caller pass more than are used, so one call fits all kernels."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        call = builder.inttoptr(values[0], _I64.as_pointer())
        words = [builder.load(builder.gep(call, [_I64(i)])) for i in range(WORDS)]
        kernel = builder.inttoptr(words[0], ir.FunctionType(ir.VoidType(), [_I64] * WORDS).as_pointer())
        builder.call(kernel, [*values[1:], *words[2:]])

    return types.void(types.int64, types.int64, types.int64), generate


@intrinsic
def _call(_: Any, function: Any) -> Any:
    kind = ir.FunctionType(ir.IntType(32), []).as_pointer()
    return types.int32(types.int64), lambda _, builder, __, v: builder.call(builder.inttoptr(v[0], kind), [])


@intrinsic
def _address_of(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, v: builder.ptrtoint(v[0], _I64)


@intrinsic
def _pointer(_: Any, address: Any) -> Any:
    return types.CPointer(types.int64)(address), lambda _, builder, __, v: builder.inttoptr(v[0], _I64.as_pointer())


@intrinsic
def _read(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, v: builder.load_atomic(v[0], "acquire", 8)


@intrinsic
def _write(_: Any, word: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store_atomic(values[1], values[0], "release", 8)

    return types.void(word, types.int64), generate


@intrinsic
def _add(_: Any, word: Any, value: Any) -> Any:
    return types.int64(word, types.int64), lambda _, builder, __, v: builder.atomic_rmw("add", *v, "acq_rel")


@intrinsic
def _swap(_: Any, word: Any, old: Any, new: Any) -> Any:
    return types.boolean(word, types.int64, types.int64), lambda _, builder, __, v: builder.extract_value(
        builder.cmpxchg(*v, "acq_rel", "acquire"), 1
    )
