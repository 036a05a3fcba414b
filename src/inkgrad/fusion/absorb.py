"""Letting a matrix product do its neighbours' work, while its results are still in registers.

It can skip the zeros of its left side, and then add a bias, apply a ReLU and a 2 x 2 max-pool, or add itself to
another array. Each rounds as it would alone.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from inkgrad.fusion.simplify import NOTE
from inkgrad.kernels.products import sparsity
from inkgrad.kernels.runtime.views import Shape, View
from inkgrad.ops.convolution import WINOGRAD
from inkgrad.ops.elementwise import ADD, AFFINE, CAST, CONSTANT, GATE, MULTIPLY, NEGATE, RELU, SUBTRACT, Elementwise
from inkgrad.ops.lookup import INDICES, TAKE
from inkgrad.ops.movement import PERMUTE, RESHAPE, WINDOW, whole
from inkgrad.ops.node import PART, UINT8, Node, Op, ancestors
from inkgrad.ops.pooling import HALVING, MAX_POOL, WINNERS
from inkgrad.ops.products import PRODUCT


class Fused(NamedTuple):
    """A product with all that it has absorbed. The nodes are its inputs."""

    a: Node  # the left side, or a scan of it
    b: Node
    bias: Node | None = None
    addend: Node | None = None
    factor: Node | None = None
    parts: int = 1
    side: int | None = None  # of the scan: 0, or 1 for its transpose
    squares: tuple[int, int] | None = None  # it is a convolution by Winograd's way, with this padding
    relu: bool = False
    pool: bool = False

    def node(self, like: Node, shape: Shape | None = None) -> Node:
        inputs = tuple(part for part in self if isinstance(part, Node))
        return Node(FUSED, (self,), inputs, (shape or like.shape, like.dtype))


def _scan(node: Node, scale: View, offset: View, x: View, rows: View | None = None) -> Any:
    background, sides = node.settings
    return sparsity.scan(x, rows, scale, offset, background, both_ways=1 in sides)


FUSED = Op("product", stored=False)
SCAN = Op("scan", kernel=_scan, stored=False)


def absorb(results: Sequence[Node]) -> list[Node]:
    absorber = _Absorber(results)
    for node in absorber.nodes:
        absorber.made[node] = absorber.rewrite(node)
    return [absorber.made[node] for node in results]


class _Absorber:
    def __init__(self, results: Sequence[Node]) -> None:
        self.nodes = ancestors(results)
        self.made: dict[Node, Node] = {}
        self.uses = Counter(results)
        self.pools: dict[Node, list[Node]] = {}  # the 2 x 2 pool and the winners of a node
        self.data: set[Node] = set()  # inputs, perhaps scaled or picked from
        self.scans: dict[tuple[Node, bool], Node] = {}
        self.pooled: dict[Node, Node] = {}
        for node in reversed(self.nodes):
            if not self.uses[node]:
                continue
            if _is_note(node, WINNERS) or (node.op is MAX_POOL and node.settings == HALVING):
                self.pools.setdefault(node.inputs[-1], []).append(node)
            self.uses.update(
                node.inputs[-1:] if _is_note(node, WINNERS) else node.inputs[:1] if node.op is NOTE else node.inputs
            )

    def rewrite(self, node: Node) -> Node:
        op, inputs = node.op, node.inputs
        if self.data.issuperset(inputs) and (not inputs or isinstance(op, Elementwise) or op in (TAKE, NOTE, RESHAPE)):
            self.data.add(node)
        if op is PRODUCT:
            return self._product(node)
        if op is WINOGRAD:
            return Fused(self.made[inputs[0]], self.made[inputs[1]], squares=node.settings[1]).node(node)
        if inputs and node in self.pools.get(inputs[-1], ()) and (pooled := self._pooled(inputs[-1])):
            return Node(RESHAPE, (node.shape,), (Node(PART, (op is NOTE, pooled.shape, node.dtype), (pooled,)),))
        if op is NOTE:
            return self.made[inputs[0]]
        if (fused := self._finished(node)) is not None:
            return Node(RESHAPE, (node.shape,), (fused,))
        return Node(op, node.settings, tuple(self.made[x] for x in inputs), (node.shape, node.dtype))

    def _product(self, node: Node) -> Node:
        (a, b), (parts, background) = node.inputs, node.settings
        side = int(a.op is PERMUTE)
        matrix = a.inputs[0] if side else a
        source = _under(matrix, RESHAPE)
        half_blank = source.op is RELU or _is_note(source, GATE)
        maybe_blank = matrix in self.data and max(matrix.shape) >= 256
        if len(a.shape) > 2 or not (
            background or (sparsity.worth_scanning(b.shape[-1]) and (half_blank or maybe_blank))
        ):
            return Fused(self.made[a], self.made[b], parts=parts).node(node)
        if (matrix, background) not in self.scans:
            self.scans[matrix, background] = Node(SCAN, (background, set()), self._to_scan(matrix), ((), a.dtype))
        scan = self.scans[matrix, background]
        scan.settings[1].add(side)
        return Fused(scan, self.made[b], parts=parts, side=side).node(node)

    def _to_scan(self, matrix: Node) -> tuple[Node, ...]:
        """(scale, offset, x, perhaps rows): bytes if it can be, and straight from the data set if that is at hand."""
        source, plain = _under(matrix, RESHAPE), [Node(CONSTANT, (number, matrix.dtype), ()) for number in (1, 0)]
        x, *numbers = (
            source.inputs[1:] if _is_note(source, AFFINE) else source.inputs if source.op is CAST else [matrix]
        )
        if x.dtype != UINT8 or x.size != matrix.size or any((n.size, n.dtype) != (1, matrix.dtype) for n in numbers):
            x, numbers = matrix, []
        scaling, taken = [self.made[number] for number in numbers] or plain, _under(x, RESHAPE)
        if taken.op is not TAKE or taken.inputs[1].shape != matrix.shape[:1]:
            return *scaling, Node(RESHAPE, (matrix.shape,), (self.made[x],))
        table, rows = (self.made[each] for each in taken.inputs)
        return *scaling, Node(RESHAPE, ((-1, matrix.shape[1]),), (table,)), Node(INDICES, table.shape[:1], (rows,))

    def _open(self, node: Node, users: int = 1) -> tuple[Fused, Node] | None:
        """The product that `node` is, if nothing else needs it as it stands."""
        made = _under(self.made[node], RESHAPE)
        alone = self.uses[node] == users and (node.op is not RESHAPE or self.uses[node.inputs[0]] == 1)
        if made.op is not FUSED or not alone:
            return None
        fused = made.settings[0]
        return None if fused.parts > 1 or fused.addend or fused.pool else (fused, made)

    def _finished(self, node: Node) -> Node | None:
        if node.op is RELU and (found := self._open(node.inputs[0])):
            return found[0]._replace(relu=True).node(found[1])
        if node.op not in (ADD, SUBTRACT) or any(x.dtype != node.dtype for x in node.inputs):
            return None
        for other, term in (node.inputs, node.inputs[::-1])[: 1 + (node.op is ADD)]:
            factor = None
            if term.op is MULTIPLY and self.uses[term] == 1 and {x.dtype for x in term.inputs} == {node.dtype}:
                factor, term = sorted(term.inputs, key=lambda x: x.size)
            if term.size != node.size or (factor and factor.size > 1) or not (found := self._open(term)):
                continue
            (fused, product), factor = found, factor and self.made[factor]
            if fused.squares and (factor or node.op is SUBTRACT):
                continue
            if other.size == node.size > product.shape[-1]:
                if node.op is SUBTRACT:
                    factor = Node(NEGATE, (), (factor or Node(CONSTANT, (1, node.dtype), ()),))
                return fused._replace(addend=self.made[other], factor=factor).node(product)
            is_bias = other.shape[-1:] == node.shape[-1:] == product.shape[-1:] == (other.size,)
            if is_bias and node.op is ADD and not (factor or fused.bias or fused.relu):
                return fused._replace(bias=self.made[other]).node(product)
        return None

    def _pooled(self, images: Node) -> Node | None:
        """Reorder a convolution's rows so that each window's four are adjacent, and let it keep the largest."""
        if images in self.pooled:
            return self.pooled[images]
        n, height, width, channels = images.shape
        found = self._open(images, users=len(self.pools[images]))
        if (
            not found
            or found[0].side is not None
            or found[0].squares
            or found[1].shape != (n * height * width, channels)
        ):
            return None
        k = found[0].a.shape[1]
        rows = Node(RESHAPE, ((n, height, width, k),), (found[0].a,))
        rows = Node(WINDOW, (whole((n, height // 2 * 2, width // 2 * 2, k)),), (rows,))
        rows = Node(RESHAPE, ((n, height // 2, 2, width // 2, 2, k),), (rows,))
        rows = Node(RESHAPE, ((-1, k),), (Node(PERMUTE, ((0, 1, 3, 2, 4, 5),), (rows,)),))
        self.pooled[images] = found[0]._replace(a=rows, pool=True).node(images, (rows.shape[0] // 4, channels))
        return self.pooled[images]


def _is_note(node: Node, op: Op) -> bool:
    return node.op is NOTE and node.settings[0] is op


def _under(node: Node, op: Op) -> Node:
    while node.op is op:
        node = node.inputs[0]
    return node
