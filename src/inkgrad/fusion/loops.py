"""A group of elementwise operations and reductions that will run as one loop."""

from collections.abc import Container
from typing import NamedTuple

from inkgrad.kernels.loops.loop import Loop, common_loops
from inkgrad.kernels.runtime.views import Buffer, Steps, View, merged
from inkgrad.ops.elementwise import CAST, POSITION, Elementwise
from inkgrad.ops.node import Node
from inkgrad.ops.reductions import COMBINE, OVER_COLUMNS, OVER_ROWS

_MOST_OPERANDS, _MOST_OPERATIONS = 32, 160  # in a loop: more would not stay in registers, or compile quickly
Place = tuple[Buffer, int, Steps]


class Member(NamedTuple):
    """A result, with the operations that are computed on the way to it and stored nowhere."""

    node: Node
    out: View
    operations: dict[Node, list[Node | View]]  # each one's operands, in order; the last is `node`

    @property
    def size(self) -> int:
        return self.node.inputs[0].size if self.columns else self.node.size

    @property
    def columns(self) -> int | None:
        return self.node.inputs[0].shape[-1] if self.node.op in (OVER_ROWS, OVER_COLUMNS) else None

    @property
    def blocks(self) -> tuple[int, ...] | None:
        return self.node.shape[:2] if self.node.op is OVER_COLUMNS else None

    def reads(self) -> list[View]:
        return [operand for operands in self.operations.values() for operand in operands if isinstance(operand, View)]


def place(view: View) -> Place:
    return view.buffer, view.offset, view.steps


class Group:
    def __init__(self, size: int) -> None:
        self.size = size
        self.columns: int | None = None
        self.blocks: tuple[int, ...] | None = None
        self.members: list[tuple[Member, int]] = []  # each with the columns over which its values repeat
        self.held: set[Place] = set()  # results that later members can have from registers
        self.loaded: set[Place] = set()
        self.written: set[Buffer] = set()
        self.operations: set[Node] = set()

    def shares_with(self, member: Member) -> bool:
        return any(place(view) in self.loaded for view in member.reads() if view.buffer.nbytes >= self.size > 1)

    def take(self, member: Member) -> bool:
        """Add it, if it fits the same loops and needs nothing that only a finished loop could give."""
        columns, blocks, repeat = self.columns or member.columns, self.blocks or member.blocks, 1
        if member.size != self.size:  # then it must have one value for each row
            if member.columns or member.size * (self.columns or 0) != self.size:
                return False
            repeat = self.size // member.size
        if member.columns not in (None, columns) or member.blocks not in (None, blocks):
            return False
        loaded = self.loaded | ({place(_repeated(view, repeat)) for view in member.reads()} - self.held)
        out = _repeated(member.out, columns or 1 if member.node.op is OVER_ROWS else repeat)
        held = self.held if member.blocks else self.held | {place(out)}
        if any(buffer in self.written for buffer, _, _ in loaded - self.loaded):
            return False
        if common_loops(self.size, [steps for _, _, steps in loaded | held], columns) is None:
            return False
        operations = self.operations | member.operations.keys()
        if self.members and (len(loaded) + len(held) > _MOST_OPERANDS or len(operations) > _MOST_OPERATIONS):
            return False
        self.columns, self.blocks, self.loaded, self.held, self.operations = columns, blocks, loaded, held, operations
        self.members.append((member, repeat))
        self.written.add(out.buffer)
        return True

    def may_overwrite(self, old: Buffer, new: View) -> bool:
        """Whether `new` can share memory with `old`: each element is read once, just before it is written."""
        same = all((offset, steps) == (new.offset, new.steps) for buffer, offset, steps in self.loaded if buffer is old)
        return same and not any(member.node.op is OVER_ROWS for member, _ in self.members)

    def label(self) -> str:
        shape = max(
            (member.node.inputs[0].shape if member.columns else member.node.shape for member, _ in self.members),
            key=len,
        )
        names = [
            node.settings[0] if node.op in (OVER_ROWS, OVER_COLUMNS) else node.op.name
            for node in sorted(self.operations, key=lambda node: node.order)
        ]
        return f"loop {shape}: {' '.join(names)}"

    def launch(self, wanted: Container[Buffer]) -> None:
        """Only the results in `wanted` buffers are stored."""
        loop = Loop(self.size, self.columns, *self.blocks or ())
        values: dict[Place | tuple[Node, int], int] = {}

        def value_of(operand: Node | View, repeat: int) -> int:
            if isinstance(operand, Node):
                return values[operand, repeat]
            if place(view := _repeated(operand, repeat)) not in values:
                values[place(view)] = loop.load(view)
            return values[place(view)]

        for (result, out, operations), repeat in self.members:
            for node, operands in operations.items():
                if (node, repeat) not in values:
                    arguments = [value_of(operand, repeat) for operand in operands]
                    values[node, repeat] = _compute(loop, node, arguments, repeat, out)
            if result.op is not OVER_COLUMNS:
                out = _repeated(out, self.columns or 1 if result.op is OVER_ROWS else repeat)
                values[place(out)] = values[result, repeat]
                if out.buffer in wanted:
                    loop.store(out, values[result, repeat])
        loop.launch()


def _compute(loop: Loop, node: Node, arguments: list[int], repeat: int, out: View) -> int:
    op = node.op
    if op is OVER_ROWS:
        return loop.reduce_row(COMBINE[node.settings[0]], *arguments)
    if op is OVER_COLUMNS:
        loop.reduce_columns(COMBINE[node.settings[0]], arguments[0], out)
        return -1
    if op is POSITION:
        return loop.position(merged([(node.size, 1), (repeat, 0)]))
    if op is CAST:
        return loop.cast(arguments[0], node.dtype)
    assert isinstance(op, Elementwise)
    dtypes = op.types(*(x.dtype for x in node.inputs))
    return loop.apply(op.formula, node.dtype, *map(loop.cast, arguments, dtypes))


def _repeated(view: View, times: int) -> View:
    return view if times == 1 else view._replace(steps=merged([*view.steps, (times, 0)]))
