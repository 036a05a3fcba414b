"""Rewriting a graph in its simplest operations, each computed once. No rewrite changes a bit of any result."""

import math
from collections.abc import Sequence
from typing import Any

from inkgrad.kernels.layout import Window
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops.elementwise import ADD, AFFINE, CAST, CONSTANT, DETACH, GATE, LEAF, MULTIPLY, POSITION, Elementwise
from inkgrad.ops.lookup import LAST_PLACES
from inkgrad.ops.movement import ASSEMBLE, EXPAND, PERMUTE, RESHAPE, WINDOW, whole
from inkgrad.ops.node import INPUT, Node, Op, ancestors
from inkgrad.ops.pooling import WINNERS
from inkgrad.ops.products import PRODUCT

_WORTH_KNOWING = AFFINE, GATE, WINNERS  # `absorb` looks for these, so each leaves a note of what it was
NOTE = Op("note", lambda value, *rest: (value.shape, value.dtype), stored=False)  # (value, *its inputs; the op)


def simplify(results: Sequence[Node]) -> list[Node]:
    builder, made = _Builder(), dict[Node, Node]()

    def sources(node: Node) -> Sequence[Node]:
        return node.inputs if node.body is None else (node.body, *node.inputs * (node.op in _WORTH_KNOWING))

    for node in ancestors(results, sources):
        inputs = [made[source] for source in sources(node)]
        if node.op is INPUT:
            made[node] = Node(INPUT, node.settings, (), (node.shape, node.dtype))
        elif node.op in _WORTH_KNOWING:
            made[node] = builder.make(NOTE, (node.op,), *inputs)
        elif node.body is not None or node.op in (DETACH, LEAF):
            made[node] = inputs[0]
        else:
            made[node] = builder.make(node.op, node.settings, *inputs)
    return [made[node] for node in results]


class _Builder:
    def __init__(self) -> None:
        self.known: dict[tuple[Any, ...], Node] = {}
        self.bounds: dict[Node, Window] = {}  # a box round all the pieces of an assembly

    def make(self, op: Op, settings: tuple[Any, ...], *inputs: Node) -> Node:
        key = op, settings, *inputs
        if key not in self.known:
            node = Node(op, settings, inputs)
            self.known[key] = self._simpler(node) or node
        return self.known[key]

    def _simpler(self, node: Node) -> Node | None:
        op, inputs, first = node.op, node.inputs, node.inputs[0] if node.inputs else node
        if op is ASSEMBLE and node.size and not all(piece.size for piece in inputs):
            filled = [pair for pair in zip(inputs, node.settings[1], strict=True) if pair[0].size]
            if filled:
                return self.make(
                    op, (node.shape, tuple(window for _, window in filled)), *(piece for piece, _ in filled)
                )
        if not (node.size and all(x.size for x in inputs)) and not (op is EXPAND and first.op is CONSTANT):
            return self.make(EXPAND, (node.shape,), self.make(CONSTANT, (-1 if op is LAST_PLACES else 0, node.dtype)))
        if self._does_nothing(node):
            return first
        if op is RESHAPE and (first.op is RESHAPE or node.settings != (node.shape,)):
            return self.make(op, (node.shape,), first.inputs[0] if first.op is RESHAPE else first)
        if op is PERMUTE:
            return self._simpler_permutation(first, node.settings[0])
        if op is ADD and first.op is inputs[1].op is ASSEMBLE and first.shape == inputs[1].shape:
            return self._joined(*inputs)
        if isinstance(op, Elementwise) and any(x.op is EXPAND for x in inputs):  # compute first, and broadcast after
            narrow = [x.inputs[0] if x.op is EXPAND else x for x in inputs]
            return self.make(EXPAND, (node.shape,), self.make(op, node.settings, *narrow))
        return None

    @staticmethod
    def _does_nothing(node: Node) -> bool:
        op, inputs = node.op, node.inputs
        if op is POSITION or not inputs or (node.shape, node.dtype) != (inputs[0].shape, inputs[0].dtype):
            return False
        if op in (WINDOW, ASSEMBLE):
            return node.settings[-1] in (whole(node.shape), (whole(node.shape),))
        if op is MULTIPLY:
            return inputs[1].op is CONSTANT and inputs[1].settings[0] == 1
        return op in (RESHAPE, EXPAND, CAST) or (op is PERMUTE and list(*node.settings) == sorted(*node.settings))

    def _simpler_permutation(self, x: Node, order: Shape) -> Node | None:
        if x.op is PERMUTE:
            return self.make(PERMUTE, (tuple(x.settings[0][axis] for axis in order),), *x.inputs)
        last = len(order) - 1
        if x.op is PRODUCT and x.settings[0] == 1 and last > 1 and order[-1] == last - 1:  # (a @ b).T = b.T @ a.T
            swap = *range(last - 1), last, last - 1
            turned = self.make(PRODUCT, x.settings, *(self.make(PERMUTE, (swap,), side) for side in x.inputs[::-1]))
            return self.make(PERMUTE, (tuple(swap[axis] for axis in order),), turned)
        return None

    def _joined(self, a: Node, b: Node) -> Node | None:
        """The gradients of slices that do not overlap fill one buffer, with nothing to add."""
        boxes = self._box(a), self._box(b)
        windows = a.settings[1], b.settings[1]
        few = len(windows[0]) * len(windows[1]) <= 64
        if a.dtype != b.dtype or not (
            _apart(*boxes) or (few and all(_apart(p, q) for p in windows[0] for q in windows[1]))
        ):
            return None
        joined = Node(ASSEMBLE, (a.shape, windows[0] + windows[1]), a.inputs + b.inputs, (a.shape, a.dtype))
        self.bounds[joined] = _box_round(boxes)
        return joined

    def _box(self, assembly: Node) -> Window:
        return self.bounds.get(assembly) or _box_round(assembly.settings[1])


def _ends(start: int, count: int, step: int) -> list[int]:
    return sorted([start, start + (count - 1) * step])


def _box_round(windows: Sequence[Window]) -> Window:
    ends = [[end for each in axis for end in _ends(*each)] for axis in zip(*windows, strict=True)]
    return tuple((min(axis), max(axis) - min(axis) + 1, 1) for axis in ends)


def _apart(a: Window, b: Window) -> bool:
    return any(
        _ends(*p)[1] < _ends(*q)[0] or _ends(*q)[1] < _ends(*p)[0] or (p[0] - q[0]) % math.gcd(p[2], q[2])
        for p, q in zip(a, b, strict=True)
    )
