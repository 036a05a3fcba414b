"""Turning a graph into kernel calls, with as much as possible in each fused loop."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from inkgrad.fusion.absorb import FUSED, Fused
from inkgrad.fusion.loops import Group, Member, place
from inkgrad.fusion.placement import homes, inlined_nodes, unwrapped
from inkgrad.kernels import layout
from inkgrad.kernels.loops.loop import common_loops
from inkgrad.kernels.products import winograd
from inkgrad.kernels.products.matmul import check_lines, left_operand, matmul
from inkgrad.kernels.runtime.program import Call, Program, recorder, recording
from inkgrad.kernels.runtime.views import Buffer, NeedsCopy, View, constant, reserve
from inkgrad.ops.elementwise import CAST, CONSTANT, Elementwise
from inkgrad.ops.movement import ASSEMBLE, Rearrangement
from inkgrad.ops.node import INPUT, PART, UINT8, Node, ancestors
from inkgrad.ops.reductions import OVER_COLUMNS, OVER_ROWS

_LOOK_BACK = 6  # steps among which to look for a loop that reads the same array


class _Calls(NamedTuple):
    """A step that is no fused loop. It may write its result over the `addend`."""

    calls: list[Call]
    addend: Buffer | None = None

    def may_overwrite(self, old: Buffer, new: View) -> bool:
        return old is self.addend


def schedule(results: Sequence[Node], slots: Sequence[int], inputs: int) -> Program:
    # Single numbers come first, so that none of them comes between two loops that could be one.
    nodes, early = ancestors(results), set[Node]()
    for node in nodes:
        if node.size == 1 and early.issuperset(node.inputs):
            early.add(node)
    nodes.sort(key=lambda node: node not in early)
    with recording() as recorded:
        replaced = {unwrapped(node): slot for node, slot in zip(results, slots, strict=True) if slot < inputs}
        scheduler = _Scheduler(homes(nodes), inlined_nodes(nodes, results), replaced)
        for node in nodes:
            scheduler.add(node)
        scheduler.deliver([scheduler.views[node] for node in results], slots, inputs)
        scheduler.record()
    return Program(recorded)


class _Scheduler:
    def __init__(self, homes: dict[Node, View], inlined: set[Node], replaced: dict[Node, int]) -> None:
        self.homes, self.inlined, self.replaced = homes, inlined, replaced
        self.steps: list[Group | _Calls] = []
        self.views: dict[Node, Any] = {}
        self.arguments: dict[int, Buffer] = {}
        self.written: dict[Buffer, list[int]] = {}  # the first and the last step to write each
        self.read: dict[Buffer, int] = {}  # the last step to read each
        self.last_check = -1  # the last step that may stop the run, which must then have changed nothing
        self.copies: dict[Any, View] = {}

    def add(self, node: Node) -> None:
        op = node.op
        if op is INPUT:
            self.views[node] = view = reserve(node.shape, node.dtype, *node.settings)
            self.arguments[node.settings[0]] = view.buffer
        elif op is CONSTANT:
            self.views[node] = constant(np.array(*node.settings))
        elif op is PART:
            self.views[node] = self.views[node.inputs[0]][node.settings[0]]
        elif unwrapped(node) in self.inlined:
            pass
        elif isinstance(op, Rearrangement):
            self.views[node] = self._viewed(functools.partial(op.view, node), self.views[node.inputs[0]])
        elif isinstance(op, Elementwise) or op in (OVER_ROWS, OVER_COLUMNS):
            self._join_a_loop(node, self.homes.get(node) or reserve(node.shape, node.dtype))
        elif op is ASSEMBLE:
            self._assemble(node)
        elif op is FUSED:
            (self._convolve if node.settings[0].squares else self._multiply)(node, *node.settings)
        else:
            assert op.kernel is not None
            operands = [self._fitted(op.reads, self.views[source]) for source in node.inputs]
            label = f"{op} {node.shape or max((source.shape for source in node.inputs), key=len)}"
            self.views[node] = self._call(label, functools.partial(op.kernel, node, *operands), operands)

    def deliver(self, views: Sequence[View], slots: Sequence[int], inputs: int) -> None:
        """Make each result's buffer its argument. One that replaces an input waits until nothing needs the old."""
        owned: dict[int, View] = {}
        taken: set[Buffer] = set()
        for view, slot in zip(views, slots, strict=True):
            buffer, whole = view.buffer, view.is_contiguous and view.size * view.dtype.itemsize == view.buffer.nbytes
            if not view.size or (whole and buffer.slot == slot):
                continue
            owned[slot] = view if whole and buffer in self.written and buffer not in taken else self._copy(view)
            taken.add(owned[slot].buffer)
        for slot, view in owned.items():
            old, first = self.arguments.get(slot), self.written[view.buffer][0]
            last = -1 if old is None else self.read.get(old, -1)
            unread = last < first or (last == first and old is not None and self.steps[last].may_overwrite(old, view))
            if old is None or (unread and first > self.last_check):
                view.buffer.slot = slot
            else:
                self._copy(view, reserve(view.shape, view.dtype, slot))

    def record(self) -> None:
        wanted = {buffer for buffer in self.written if buffer in self.read or buffer.slot is not None}
        for step in self.steps:
            if isinstance(step, Group):
                recorder().label = step.label()
                step.launch(wanted)
            else:
                recorder().calls += step.calls

    # Loops

    def _join_a_loop(self, node: Node, out: View) -> None:
        self.views[node] = out
        member = self._member(node, out)
        earliest = max(
            (self.written[view.buffer][1] for view in member.reads() if view.buffer in self.written), default=0
        )
        if (old := self.arguments.get(self.replaced.get(node, -1))) is not None:
            earliest = max(earliest, self.read.get(old, 0))
        last = len(self.steps) - 1
        for position in sorted({earliest, *range(max(earliest, last - _LOOK_BACK), last + 1)} - {last + 1}):
            group = self.steps[position]
            if not isinstance(group, Group):
                continue
            related = any(view.buffer in group.written for view in member.reads()) or group.shares_with(member)
            if (related or (position == last and node not in self.replaced)) and group.take(member):
                break
        else:
            position, group = last + 1, Group(member.size)
            taken = group.take(member)
            assert taken
            self.steps.append(group)
        self._note(position, [buffer for buffer, _, _ in group.loaded], [out.buffer])

    def _member(self, node: Node, out: View) -> Member:
        operations: dict[Node, list[Node | View]] = {}
        member = Member(node, out, operations)
        fitted = [] if member.columns else [out.steps]

        def load(source: Node, consumer: Node) -> View:
            view = self.views[source]
            view = self._contiguous(view) if layout.is_transposed(view) else view
            view = view if view.size == member.size else self._viewed(lambda x: x.expand(consumer.shape), view)
            if common_loops(member.size, [*fitted, view.steps], member.columns) is None:
                view = self._contiguous(view)
            fitted.append(view.steps)
            return view

        for each in ancestors([node], lambda each: self.inlined.intersection(map(unwrapped, each.inputs))):
            operations[each] = [unwrapped(x) if unwrapped(x) in self.inlined else load(x, each) for x in each.inputs]
        return member

    # Other steps

    def _assemble(self, node: Node) -> None:
        self.views[node] = whole = self.homes[node]
        for piece, window in zip(node.inputs, node.settings[1], strict=True):
            if place(self.views[piece]) != place(part := whole.window(window)):
                self._join_a_loop(Node(CAST, (piece.dtype,), (piece,)), part)  # one more store, if it can be
        if sum(piece.size for piece in node.inputs) < node.size:
            self._call(f"clear the padding of {node.shape}", lambda: layout.clear_around(whole, node.settings[1]), [])

    def _multiply(self, node: Node, fused: Fused) -> None:
        scanned = fused.side is not None
        a = self.views[fused.a][fused.side] if scanned else self._viewed(left_operand, self.views[fused.a])
        b, (bias, addend, factor) = (
            self._fitted(check_lines, self.views[fused.b]),
            self._whole(fused.bias, fused.addend, fused.factor),
        )
        out = self.homes.get(node) or reserve(node.shape, node.dtype)
        winners = reserve(node.shape, UINT8) if fused.pool else None
        self.views[node] = (out, winners) if winners else out
        options: Any = {"bias": bias, "relu": fused.relu, "winners": winners, "addend": addend, "factor": factor}
        rows = (*node.shape[fused.parts > 1 : -2], node.shape[-2] * (4 if winners else 1), b.shape[-2])
        label = _label(
            f"product {rows} @ {b.shape}", skip_zeros=scanned, bias=bias, relu=fused.relu, max_pool=winners, add=addend
        )
        others = [view for view in (a.values, a.live, a.background, b, bias, factor) if view]
        self._call(label, lambda: matmul(a, b, out, k_parts=fused.parts, **options), [*others, *filter(None, [addend])])
        self._note(len(self.steps) - 1, [], [out.buffer])  # which may be another part of a buffer that it reads
        if addend and all(view.buffer is not addend.buffer for view in others):
            self.steps[-1] = self.steps[-1]._replace(addend=addend.buffer)  # type: ignore[union-attr]

    def _convolve(self, node: Node, fused: Fused) -> None:
        x, (w, bias, addend) = (
            self._fitted(winograd.strides, self.views[fused.a]),
            self._whole(fused.b, fused.bias, fused.addend),
        )
        self.views[node] = y = self.homes.get(node) or reserve(node.shape, node.dtype)
        label = _label(f"winograd {x.shape} to {y.shape[3]}", bias=bias, relu=fused.relu, add=addend)
        launch = functools.partial(winograd.convolve, x, w, y, fused.squares, bias, fused.relu, addend)  # type: ignore[arg-type]
        self._call(label, launch, [view for view in (x, w, bias, addend) if view])
        self._note(len(self.steps) - 1, [], [y.buffer])

    def _whole(self, *nodes: Node | None) -> list[Any]:
        return [None if node is None else self._contiguous(self.views[node]) for node in nodes]

    def _fitted(self, check: Callable[[View], Any] | None, view: View) -> View:
        """The view itself if it passes the check, and otherwise a contiguous copy."""
        return self._contiguous(view) if check is None else self._viewed(lambda view: (check(view), view)[1], view)

    def _viewed[Result](self, look: Callable[[View], Result], view: View) -> Result:
        try:
            return look(view)
        except NeedsCopy:
            return look(self._contiguous(view))

    def _contiguous(self, view: View) -> View:
        if view.is_contiguous:
            return view
        if place(view) not in self.copies:
            self.copies[place(view)] = self._copy(view)
        return self.copies[place(view)].reshape(*view.shape)

    def _copy(self, view: View, out: View | None = None) -> View:
        return self._call(f"copy {view.shape}", lambda: layout.copy(view, out), [view])

    def _call[Result](self, label: str, launch: Callable[[], Result], operands: Sequence[View]) -> Result:
        """A step of the kernels that `launch` calls. It writes every buffer that it touches and does not read."""
        recorder().label = label
        with recorder().aside() as calls:
            result = launch()
        if any(recorder().fault in call.words for call in calls):
            self.last_check = len(self.steps)
        self.steps.append(_Calls(calls))
        read = {view.buffer for view in operands}
        touched = {buffer for call in calls for buffer in call.buffers if buffer.constant is None}
        self._note(
            len(self.steps) - 1, read, touched - read | {result.buffer} if isinstance(result, View) else touched - read
        )
        return result

    def _note(self, position: int, read: Any, written: Any) -> None:
        for buffer in read:
            self.read[buffer] = max(position, self.read.get(buffer, 0))
        for buffer in written:
            first, last = self.written.get(buffer, (position, position))
            self.written[buffer] = [min(first, position), max(last, position)]


def _label(name: str, **extras: Any) -> str:
    return " + ".join([name, *(extra for extra, used in extras.items() if used)])
