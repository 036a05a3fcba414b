"""What a Tensor is underneath: a cell that points to a value, or to a NumPy array that others may hold too.

While an array is shared, each use takes a copy of it, so no later change can spoil a gradient or a pending step.
Once nobody else holds the array, the cell takes it back and the copying stops.
"""

import sys
import weakref
from typing import Any, ClassVar, Self

import numpy as np

from inkgrad.autograd.trace import (
    Trace,
    Value,
    holding,
    keep_as_it_is,
    next_order,
    number,
    run_pending,
    state,
    together,
)
from inkgrad.errors import InkgradError
from inkgrad.kernels.runtime.memory import Array, address, aligned, empty
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops.elementwise import CONSTANT, DETACH, LEAF
from inkgrad.ops.node import FLOATS, INPUT, INT64, UINT8, Node, Op, Type

_new, _reference = object.__new__, weakref.ref


class Cell:
    result_type: ClassVar[Any]  # Tensor

    _value: Value | None = None  # None while the array is shared
    _array: Any = None  # the shared array
    _history: Value | None = None  # while it is shared: how it was made, if that is on the tape
    _learns = False  # while it is shared: whether it needs a gradient

    @classmethod
    def of(cls, value: Value) -> Self:
        tensor = _new(cls.result_type)
        tensor._value = value
        return tensor

    @property
    def shape(self) -> Shape:
        return self._array.shape if (value := self._value) is None else value.node.shape

    @property
    def dtype(self) -> Type:
        return self._array.dtype if (value := self._value) is None else value.node.dtype

    @property
    def has_history(self) -> bool:
        """Whether it was made by operations on the tape."""
        value = self._value or self._history
        return value is not None and value.inputs is not None

    def apply(self, op: Op, settings: tuple[Any, ...], *others: Cell) -> Self:
        """Name `op(self, *others)`. Outside a step it runs at once."""
        trace = state.trace
        if trace is None:
            return together(self.apply, op, settings, *others)
        # Every step of every model spends its Python here, so the usual one or two inputs are spelled out.
        a = self._value or self.read()
        first = a.node if a.trace is trace else trace.node_of(a)
        values: Any
        key: Any
        if not others:
            values, key = (a,), (op, settings, state.recording, first)
        elif len(others) == 1:
            values = a, (b := others[0]._value or others[0].read())
            key = op, settings, state.recording, first, b.node if b.trace is trace else trace.node_of(b)
        else:
            values = a, *[other._value or other.read() for other in others]
            key = op, settings, state.recording, *map(trace.node_of, values)
        node = trace.last = trace.last.next.get(key) or self._first_time(trace, key)
        tensor, value = _new(self.result_type), _new(Value)
        tensor._value, value.node, value.trace = value, node, trace
        trace.named.append(_reference(value))
        if node.taped:
            value.inputs, value.order, value.owner = None if op is LEAF else values, next_order(), _reference(tensor)
        return tensor

    @classmethod
    def source(cls, op: Op, settings: tuple[Any, ...]) -> Self:
        """Name an operation that has no inputs."""
        trace, key = state.trace, (op, settings, False)
        if trace is None:
            return together(cls.source, op, settings)
        trace.last = trace.last.next.get(key) or cls._first_time(trace, key)
        return cls.of(trace.pending(trace.last))

    @classmethod
    def number(cls, value: float, dtype: Type) -> Self:
        """A user's number is an argument of the program, so it may differ on the next step at no cost."""
        return cls.source(CONSTANT, (value, dtype.str)) if state.literal else cls.of(number(value, dtype))

    @classmethod
    def _first_time(cls, trace: Trace, key: tuple[Any, ...]) -> Node:
        op, settings, recording, *inputs = key
        if op.body is None:
            node = Node(op, settings, tuple(inputs))
        else:
            (body,) = cls.graph_of(lambda *given: [op.body(*given)], inputs, settings)
            node = Node(op, settings, tuple(inputs), (body.shape, body.dtype))
            node.body = body
        follows = recording and op is not DETACH and any(x.taped for x in inputs)
        node.taped = node.dtype in FLOATS and (follows or op is LEAF)
        node.pixels = node.dtype == UINT8 or (
            any(x.pixels for x in inputs[:1]) and all(x.size == 1 or x.dtype == INT64 for x in inputs[1:])
        )
        trace.remember(key, node, 700 if op.body is None else 7000)
        return node

    @classmethod
    def graph_of(cls, body: Any, inputs: list[Node], settings: tuple[Any, ...]) -> list[Node]:
        """The graph of the tensors that `body(*inputs, *settings)` returns."""
        before = state.trace, state.recording, state.literal, state.calls
        state.trace = trace = Trace(Node(INPUT, (), (), ((), UINT8)))
        state.recording, state.literal, state.calls = False, True, None
        try:
            results = [result.node for result in body(*(cls.of(Value(node, trace)) for node in inputs), *settings)]
            if trace.met or state.trace is not trace:
                raise InkgradError("a composite must be made of its arguments alone, and cannot look at their values")
            return results
        finally:
            state.trace, state.recording, state.literal, state.calls = before

    @property
    def node(self) -> Node:
        """Its place in the graph that is being named."""
        assert state.trace is not None
        return state.trace.node_of(self._value or self.read())

    def made_by(self, op: Op) -> list[Self] | None:
        """The inputs of the operation that will compute it, if that is `op`."""
        node = self.node
        return [self.of(Value(source, state.trace)) for source in node.inputs] if node.op is op else None

    # Between values and arrays

    def is_private(self) -> bool:
        """Whether nobody holds the array that it has shared."""
        return self._array is not None and _holders(self) in _ONLY_OURS

    def read(self, trusting: bool = False) -> Value:
        """What it holds now. `trusting` takes the array back even if others hold it: they must leave it alone."""
        private = trusting or self.is_private()
        array = self._array
        if array is None:  # another thread has just taken it back
            return self._value or self.read()
        private = private and array.flags.carray
        if not private or (address(array) % 64 and array.dtype in FLOATS and not trusting):
            array = aligned(array, array.dtype)
        value = holding(array, self._learns)
        if self._learns:
            value.order, value.owner = next_order(), _reference(self)
            value.inputs = self._history and [self._history]
        if private:
            self._value, self._array, self._history = value, None, None
        return value

    def numbers(self) -> Array:
        """Its array, to be looked at and not kept."""
        if state.trace is not None:
            run_pending()
        value = self._value
        array = self._array if value is None else value.array
        if array is None:
            raise InkgradError("this tensor has no value: its step failed, or is still running on another thread")
        return array

    def share(self) -> Array:
        """Its array, to be kept and written."""
        array = self._array = self.numbers()
        if self._value is not None:
            reference = _reference(self._value)
            self._learns, self._history = self._value.node.taped, self._value if self.has_history else None
            self._value = None
            keep_as_it_is(reference)
        return array

    def become(self, result: Cell) -> None:
        """Take over a result of the same shape and type that nothing else holds. Call this inside a step."""
        new, old, trace = result._value, self._value or self.read(), state.trace
        assert new is not None and trace is not None
        if new.node.taped:
            new.owner = _reference(self)
        if self._value is None:  # others hold the array, and must see the change now
            if not self._array.flags.writeable:
                raise InkgradError(
                    "this tensor's array is read-only; give it a copy, with tensor.data = tensor.data.copy()"
                )
            self._array[...] = result.numbers()
            self._learns, self._history = new.node.taped, new if new.inputs is not None else None
            return
        if new.trace is trace and new.inputs is None:  # the old value's memory will do for the new one
            if old.trace is trace:
                new.replaces, old.replaces = old.replaces, None
            else:
                trace.node_of(old)
                new.replaces = old
        if old.trace is not trace:
            trace.assigned.append((self, old))
        self._value = new


def update_in_place(rule: Any, settings: tuple[Any, ...], changed: list[Any], *others: Cell) -> None:
    """Give the `changed` tensors the values that `rule(*changed, *others, *settings)` returns.

    The rule is a pure function of its arguments, so its operations are named only the first time.
    """
    trace = state.trace
    if trace is None:
        return together(update_in_place, rule, settings, changed, *others)
    key: Any = rule, settings, *[trace.node_of(tensor._value or tensor.read()) for tensor in (*changed, *others)]
    if (known := trace.last.next.get(key)) is None:

        def body(*given: Any) -> list[Any]:
            news = [
                new.astype(old.dtype).broadcast_to(old.shape) for old, new in zip(given, rule(*given), strict=False)
            ]
            return [new.apply(LEAF if old.requires_grad else DETACH, ()) for old, new in zip(given, news, strict=False)]

        results = Cell.graph_of(body, list(key[2:]), settings)
        trace.remember(key, known := (Node(INPUT, (), (), ((), UINT8)), results), 20_000)
    trace.last = known[0]
    for tensor, value in zip(changed, [trace.pending(node) for node in known[1]], strict=True):
        value.order = next_order()
        tensor.become(Cell.of(value))


def _holders(cell: Cell) -> tuple[int, int | None]:
    """How many references there are to its array, and to the memory of which that is a view."""
    array = cell._array
    if array is None or array.base is None:
        return sys.getrefcount(array), None
    return sys.getrefcount(array), sys.getrefcount(array.base) if isinstance(
        array.base, np.ndarray
    ) and array.base.flags.owndata else -1


def _when_only_ours(make: Any) -> tuple[int, int | None]:
    cell = Cell()
    cell._array = make((1,), UINT8)
    return _holders(cell)


_ONLY_OURS = _when_only_ours(np.empty), _when_only_ours(empty)  # measured, since Pythons count differently
