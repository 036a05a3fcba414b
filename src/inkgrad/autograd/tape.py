"""The walk back along the tape: the chain rule, applied to each operation in reverse."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any, NamedTuple

from inkgrad.autograd.cell import Cell
from inkgrad.autograd.trace import SPENT, Trace, Value, state
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.ops.elementwise import LEAF
from inkgrad.ops.movement import CONCATENATE
from inkgrad.ops.node import Node, Op
from inkgrad.ops.products import MATMUL

if TYPE_CHECKING:
    from inkgrad.autograd.tensor import Tensor

_MANY_USES = 6

# The same numbers, marking a tensor whose gradient would be of no use. The setting says why.
UNTRAINABLE = Op("untrainable", body=lambda x, why: x, derivative=lambda *_: None)


class _Walk(NamedTuple):
    """What differentiating one graph came to."""

    last: Node
    gradients: dict[Node, Node | str]
    walked: frozenset[Node]


def backpropagate(root: Tensor, seed: Tensor | None) -> list[Tensor]:
    """Add d(root)/d(t) to the `grad` of each tensor t on root's tape, and return those. Call this inside a step."""
    value, trace = root._value or root.read(), state.trace
    if not value.node.taped:
        raise InkgradError("backward() found no tensor with requires_grad=True; was this made under no_grad?")
    assert trace is not None
    seed = None if seed is None else seed.of(seed._value or seed.read())  # one copy, if its array is shared
    # The place in the trie decides the tape, apart from what came before this trace. So each is walked only once.
    key = (
        backpropagate,
        trace.node_of(value),
        None if seed is None else seed.node,
        trace.whole or _outline(trace, value),
    )
    known = trace.last.next.get(key)
    before = state.recording, state.literal
    state.recording, state.literal = False, True
    try:
        found = _first_walk(trace, key, value, seed) if known is None else _recall(trace, known)
        return _deliver(found)
    finally:
        state.recording, state.literal = before


def walk(root: Value, seed: Tensor) -> dict[Value, Any]:
    """The gradient of every value on the tape, or the reason why it has none."""
    gradients: dict[Value, Any] = {root: seed}
    shares: dict[Value, list[Tensor]] = {}  # of each leaf's gradient, one for each time that it was used
    for value in history(root):
        if value.inputs is None or (dy := gradients.get(value)) is None:
            continue
        op, settings, inputs = value.node.op, value.node.settings, [seed.of(source) for source in value.inputs]
        found = (
            op.derivative(dy, seed.of(value), *inputs, *settings)
            if op.derivative
            else _through_body(op, dy, inputs, settings)
        )
        if op is UNTRAINABLE:
            gradients[value.inputs[0]] = settings[0]
        for source, dx in zip(value.inputs, found if isinstance(found, tuple | list) else [found], strict=False):
            if dx is None or not source.node.taped or isinstance(known := gradients.get(source), str):
                continue
            if source.inputs is None:
                shares.setdefault(source, []).append(dx)
            else:
                gradients[source] = _fit(dx, source.node) if known is None else known + _fit(dx, source.node)
    return {leaf: _total(parts, leaf.node) for leaf, parts in shares.items()} | gradients


def history(root: Value) -> list[Value]:
    """Every value on the tape that `root` depends on, the latest first."""
    found, values = {root}, [root]
    for value in values:
        if value.inputs is SPENT:
            raise InkgradError(
                "this gradient leads back into a compiled step that has already been differentiated and run; "
                "detach() what one step hands to the next, and call every backward() before looking at a value"
            )
        for source in value.inputs or ():
            if source.node.taped and source not in found:
                found.add(source)
                values.append(source)
    return sorted(values, key=lambda value: -value.order)


def _outline(trace: Trace, root: Value) -> tuple[Any, ...]:
    """The part of a tape that has already been run, whose values now become this trace's inputs."""
    earlier = [value for value in history(root) if value.inputs and value.trace is not trace]
    return tuple(
        [(old.node.op, old.node.settings, trace.node_of(old), *map(trace.node_of, old.inputs)) for old in earlier]
    )


def _through_body(op: Op, dy: Tensor, inputs: list[Tensor], settings: tuple[Any, ...]) -> list[Any]:
    """The derivative of an operation that is made of others: name them again, and walk back through them."""
    assert op.body is not None
    leaves = [x.apply(LEAF, ()) if x.requires_grad else x for x in inputs]
    state.recording = True
    y = op.body(*leaves, *settings)
    state.recording = False
    gradients = walk(y._value, dy)
    return [gradients.get(leaf._value) for leaf in leaves]  # type: ignore[arg-type]


def _total(parts: list[Tensor], leaf: Node) -> Tensor:
    """The steps of a recurrent layer make one long batch, and so one matrix product or one sum."""
    if len(parts) >= _MANY_USES and len({part.shape for part in parts}) == 1 and parts[0].ndim == 2:
        factors = [pair for part in parts if (pair := part.made_by(MATMUL)) and pair[0].ndim == pair[1].ndim == 2]
        if len(factors) == len(parts) and len({right.shape for _, right in factors}) == 1:
            parts = [_as_one_batch([left.T for left, _ in factors]).T @ _as_one_batch([right for _, right in factors])]
        elif len(leaf.shape) == 1:
            parts = [_as_one_batch(parts)]
    return functools.reduce(operator.add, (_fit(part, leaf) for part in parts))


def _as_one_batch(batches: list[Tensor]) -> Tensor:
    """Each sample's rows stay together, and so stay with the thread that made them."""
    return batches[0].apply(CONCATENATE, (1,), *batches[1:]).reshape(-1, batches[0].shape[1])


def _fit(dx: Tensor, source: Node) -> Tensor:
    """Bring a gradient to its tensor's shape and type. What was broadcast forward is summed backward."""
    if dx.shape != source.shape:
        extra = dx.ndim - len(source.shape)
        if extra < 0 or any(size not in (1, got) for size, got in zip(source.shape, dx.shape[extra:], strict=True)):
            raise ShapeError(f"backward returned a gradient of shape {dx.shape} for an input of shape {source.shape}")
        stretched = (*range(extra), *(extra + axis for axis, size in enumerate(source.shape) if size == 1))
        dx = dx.sum(stretched).reshape(source.shape)
    return dx.astype(source.dtype)


def _first_walk(trace: Trace, key: Any, root: Value, seed: Tensor | None) -> list[tuple[Value, Any]]:
    start, arguments, tensor = trace.last, len(trace.met), Cell.result_type
    gradients = walk(root, tensor.number(1, root.node.dtype).broadcast_to(root.node.shape) if seed is None else seed)
    walked = frozenset(value.node for value in history(root) if value.trace is state.trace)
    if state.trace is trace and len(trace.met) == arguments:
        by_node = {trace.node_of(value): dx if isinstance(dx, str) else dx.node for value, dx in gradients.items()}
        start.next[key] = _Walk(trace.last, by_node, walked)
    assert state.trace is not None
    state.trace.walked |= walked
    return [
        (value, dx if isinstance(dx, str) else dx.node) for value, dx in gradients.items() if value.owner() is not None
    ]


def _recall(trace: Trace, known: _Walk) -> list[tuple[Value, Any]]:
    trace.last, gradients = known.last, known.gradients
    trace.walked = trace.walked | known.walked if trace.walked else known.walked
    found = [(value, gradients[node]) for value, node in trace.met.items() if node in gradients]
    return found + [
        (v, gradients[v.node]) for v in trace.alive() if v.owner and v.owner() is not None and v.node in gradients
    ]


def _deliver(found: list[tuple[Value, Any]]) -> list[Tensor]:
    trace, receivers = state.trace, []
    assert trace is not None
    found.sort(key=lambda pair: -pair[0].order)
    refusals = [dx for _, dx in found if isinstance(dx, str)]
    # With nothing but parameters to differentiate, this can only be meant as training.
    if refusals and all(type(value.owner()) is not Cell.result_type for value, _ in found if value.inputs is None):
        raise InkgradError(refusals[0])
    for value, dx in found:
        tensor = value.owner()
        if tensor is None or not tensor.requires_grad or not (value.inputs is None or _is_latest(value, tensor)):
            continue
        known = tensor._grad
        if isinstance(dx, str) or isinstance(known, str):
            tensor._grad = dx if isinstance(dx, str) else known
        else:
            dx = tensor.of(trace.pending(dx))
            tensor._grad = dx if known is None else known + dx
        receivers.append(tensor)
    return receivers


def _is_latest(value: Value, tensor: Tensor) -> bool:
    return value is (tensor._value or tensor._history)
