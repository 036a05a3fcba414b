"""Naming operations now and running them later, all at once.

The user's Python runs on every step, so nothing is ever frozen. Each operation that it names is looked up among
those that have followed the previous one before: the graphs seen so far form a trie. When a value is asked for,
or the step ends, the place reached in the trie has the compiled program. Arrays and numbers from outside are
that program's arguments.
"""

import functools
import gc
import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from inkgrad.errors import InkgradError
from inkgrad.fusion import compile_graph
from inkgrad.kernels.runtime.memory import Array, aligned, empty
from inkgrad.kernels.runtime.program import Program
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops.lookup import fault_error
from inkgrad.ops.node import INPUT, UINT8, Node, Type

_KEPT_BYTES = 48 << 20  # of graphs and programs. Past this they are all forgotten, and made again as needed.
_NODE_BYTES = 700
SPENT: Any = ()  # the history of a value whose step has been differentiated and run
next_order = itertools.count().__next__


class Value:
    """Numbers that never change. A Tensor points to one; an operation in place points it to another."""

    node: Node
    trace: Trace | None = None  # the one that will compute it, while it has no array
    array: Array | None = None
    inputs: Any = None  # on the tape: the values that it was made from
    order = 0  # on the tape: later values have larger numbers
    owner: Any = None  # on the tape: a weak reference to the tensor that gets its gradient
    replaces: Value | None = None  # the value whose memory it will take over

    def __init__(self, node: Node, trace: Trace | None, array: Array | None = None) -> None:
        self.node, self.trace, self.array = node, trace, array


def holding(array: Array, taped: bool = False) -> Value:
    """The array must be contiguous, and nobody may change it."""
    return Value(specimen(array.shape, array.dtype, taped, array.dtype == UINT8), None, array)


@functools.lru_cache(maxsize=1024)
def number(value: float, dtype: Type) -> Value:
    try:
        with np.errstate(over="ignore"):
            return holding(np.array(value + 0, dtype))  # + 0: the cache cannot tell -0.0 from 0.0
    except OverflowError:
        raise InkgradError(f"{value} is too large for {dtype}") from None


@functools.lru_cache(maxsize=4096)
def specimen(shape: Shape, dtype: Type, taped: bool, pixels: bool) -> Node:
    """All that a graph needs to know about one of its inputs."""
    node = Node(INPUT, (), (), (shape, dtype))
    node.taped, node.pixels, node.spec = taped, pixels, node
    return node


class Run(NamedTuple):
    """A program that has just run. Its arguments were the arrays of `inputs` and then of `outputs`."""

    program: Program
    inputs: list[Value]  # each as it now is, if the program replaced it
    outputs: list[Value]
    replaced: list[Value]


class Trace:
    """What has been named since the last run."""

    __slots__ = ("assigned", "last", "met", "named", "walked", "whole")

    def __init__(self, start: Node | None = None) -> None:
        self.last = start or memory.root
        self.met: dict[Value, Node] = {}  # values from outside, in the order of the program's arguments
        self.named: list[weakref.ref[Value]] = []
        self.assigned: list[tuple[Any, Value]] = []  # each tensor that was changed in place, and what it held
        self.walked: frozenset[Node] = frozenset()  # differentiated already
        self.whole = True  # no value from outside has a history

    def node_of(self, value: Value) -> Node:
        if value.trace is self:
            return value.node
        node = self.met.get(value)
        if node is None:
            if value.array is None:
                raise InkgradError("this tensor has no value: its step failed, or is still running on another thread")
            kind = value.node.spec or _specimen_of(value.node)
            node = self.last.next.get(kind)
            if node is None:
                node = Node(INPUT, (len(self.met),), (), (kind.shape, kind.dtype))
                node.taped, node.pixels = kind.taped, kind.pixels
                self.remember(kind, node)
            self.last = self.met[value] = node
            if value.inputs is not None:
                self.whole = False
        return node

    def remember(self, key: Any, thing: Any, nbytes: int = _NODE_BYTES) -> None:
        self.last.next[key] = thing
        memory.used += nbytes

    def pending(self, node: Node) -> Value:
        value = Value(node, self)
        self.named.append(weakref.ref(value))
        return value

    def alive(self) -> list[Value]:
        """The named values that a tensor or a tape still holds. Nothing else is worth storing."""
        return [value for reference in self.named if (value := reference()) is not None]

    def forget_history(self) -> None:
        for reference in reversed(self.named):  # from the end, so that most are freed before they are reached
            if (value := reference()) is not None and value.inputs:
                value.inputs = SPENT

    def undo_assignments(self) -> None:
        while self.assigned:
            tensor, value = self.assigned.pop()
            tensor._value = value

    def run(self) -> Run | None:
        """Compute every value that is still alive."""
        if not (values := self.alive()):
            return None
        inputs = list(self.met)
        replaced = [-1 if value.replaces is None else self.met[value.replaces].settings[0] for value in values]
        key = *[value.node for value in values], *replaced
        if (program := self.last.next.get(key)) is None:
            program = self._compile(key, [value.node for value in values], replaced)
        arrays: list[Any] = [value.array for value in inputs]
        outputs, displaced = [], []
        for value, slot in zip(values, replaced, strict=True):
            if slot < 0:
                value.array = empty(value.node.shape, value.node.dtype)
                arrays.append(value.array)
                outputs.append(value)
            else:
                displaced.append(weakref.ref(inputs[slot]))
                inputs[slot], value.array, value.replaces = value, arrays[slot], None
            value.trace = None
            if not value.inputs:
                value.node = _specimen_of(value.node)  # and the graph need not be kept
        self.met, self.assigned = {}, []
        for reference in displaced:
            keep_as_it_is(reference)
        if fault := program.run(arrays):
            for value in outputs:
                value.array = None
            raise fault_error(*fault)
        return Run(program, inputs, outputs, [inputs[slot] for slot in replaced if slot >= 0])

    def _compile(self, key: Any, results: list[Node], replaced: list[int]) -> Program:
        try:
            fresh = itertools.count(len(self.met))
            program = compile_graph(results, [next(fresh) if slot < 0 else slot for slot in replaced], len(self.met))
        except BaseException:  # Ctrl-C is likeliest here, and must not cost a model its weights
            self.undo_assignments()
            raise
        self.remember(key, program, program.nbytes + _NODE_BYTES)
        memory.largest = max(memory.largest, program.nbytes + 4 * _NODE_BYTES * len(self.named))
        return program


def keep_as_it_is(reference: weakref.ref[Value]) -> None:
    """A value's array is about to change. If a tape still needs the value, it gets a copy."""
    if (value := reference()) is not None and value.array is not None:
        value.array = aligned(value.array, value.array.dtype)


def _specimen_of(node: Node) -> Node:
    node.spec = node.spec or specimen(node.shape, node.dtype, node.taped, node.pixels)
    return node.spec


class _Memory:
    def __init__(self) -> None:
        self.root = Node(INPUT, (), (), ((), UINT8))
        self.used = self.largest = 0

    def forget(self) -> None:
        stale = [self.root]
        self.root, self.used = Node(INPUT, (), (), ((), UINT8)), 0
        for node in stale:  # the trie is full of cycles, and would wait long for Python's collector
            following, node.next = node.next, {}
            found = (each[0] if isinstance(each, tuple) else each for each in list(following.values()))
            stale += [each for each in found if isinstance(each, Node)]


class Watcher:
    """Hears of each run within a step."""

    def before_run(self) -> None: ...

    def after_run(self, run: Run) -> None: ...


class _State(threading.local):
    trace: Trace | None = None
    watcher: Watcher | None = None
    recording = True  # whether operations go on the tape
    literal = False  # Python numbers are part of the graph: inside a derivative or an operation's body
    at_once = False  # every operation runs by itself, even inside a step
    calls: Callable[..., Any] | None = None  # while a model is being saved, this calls each layer's `forward`


memory, state = _Memory(), _State()


def run_pending(last: bool = False, keep_history: bool = False) -> None:
    """Run what has been named so far. A step that has been differentiated does not store its activations."""
    trace, watcher = state.trace, state.watcher
    if trace is None:
        return
    if watcher is not None:
        watcher.before_run()
    state.trace = None if last else Trace() if trace.named else trace
    if trace.walked and not keep_history and all(value.node in trace.walked for value in trace.alive() if value.inputs):
        trace.forget_history()
    run = trace.run()
    if watcher is not None and run is not None:
        watcher.after_run(run)


def together(work: Callable[..., Any], *arguments: Any, keep_history: bool = True) -> Any:
    """Call `work`, and only then run all the operations that it named."""
    if state.trace is not None:
        return work(*arguments)
    with Naming():
        try:
            return work(*arguments)
        finally:
            run_pending(last=True, keep_history=keep_history)


class Naming:
    """In this block operations are only named. Whatever has not been run by its end never is."""

    def __enter__(self) -> None:
        if memory.used > _KEPT_BYTES + 4 * memory.largest:
            memory.forget()
        state.trace = Trace()
        # A tape's many objects would set the collector searching all of Python's, and none of them is in a cycle.
        self.collects = gc.isenabled()
        gc.disable()

    def __exit__(self, *error: object) -> None:
        trace, state.trace = state.trace, None
        if trace is not None and trace.assigned:
            trace.undo_assignments()
        if self.collects:
            gc.enable()
