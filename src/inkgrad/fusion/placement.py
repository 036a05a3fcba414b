"""Which values of a graph are stored, and where."""

import contextlib
from collections import Counter
from collections.abc import Sequence

from inkgrad.fusion.absorb import FUSED
from inkgrad.kernels.layout import is_transposed
from inkgrad.kernels.products import winograd
from inkgrad.kernels.runtime.views import NeedsCopy, View, reserve
from inkgrad.ops.elementwise import Elementwise
from inkgrad.ops.movement import ASSEMBLE, PERMUTE, RESHAPE, inverse
from inkgrad.ops.node import Node
from inkgrad.ops.reductions import OVER_COLUMNS, OVER_ROWS

_LONGEST_CHAIN, _MOST_READS = 64, 24  # of operations that are computed again wherever they are needed


def unwrapped(node: Node) -> Node:
    """A reshape changes nothing for a loop, which visits the elements in the same order."""
    while node.op is RESHAPE:
        node = node.inputs[0]
    return node


def inlined_nodes(nodes: Sequence[Node], results: Sequence[Node]) -> set[Node]:
    """The elementwise operations that are never stored, but computed inside every loop that needs them.

    Arithmetic is cheaper than memory, so that holds even for one that is needed twice, if it reads only one array.
    """
    stored, uses = set(map(unwrapped, results)), Counter[Node]()
    for node in nodes:
        for source in map(unwrapped, () if node.op is RESHAPE else set(node.inputs)):
            uses[source] += 1
            in_step = isinstance(node.op, Elementwise) and source.size == node.size
            if not (in_step or node.op in (OVER_ROWS, OVER_COLUMNS)):
                stored.add(source)
    chains: dict[Node, set[Node]] = {}  # for each inlined node, its operations
    reads: dict[Node, set[Node]] = {}
    for node in nodes:
        if isinstance(node.op, Elementwise) and node not in stored:
            sources = [unwrapped(source) for source in node.inputs]
            chain = {node}.union(*(chains.get(source, ()) for source in sources))
            read = set[Node]().union(*(reads.get(source, (source,)) for source in sources))
            arrays = sum(source.size == node.size for source in read)
            if len(chain) < _LONGEST_CHAIN and len(read) < _MOST_READS and (uses[node] == 1 or arrays <= 1):
                chains[node], reads[node] = chain, read
    return set(chains)


def homes(nodes: Sequence[Node]) -> dict[Node, View]:
    """Where to write a value so that what follows needs no copy: in its part of a padded or joined array, say."""
    found: dict[Node, View] = {}

    def offer(node: Node, home: View) -> None:
        while node.op in (RESHAPE, PERMUTE):
            source = node.inputs[0]
            node, home = (
                source,
                home.reshape(*source.shape) if node.op is RESHAPE else home.permute(inverse(*node.settings)),
            )
        if node.op is FUSED:
            fused, columns = node.settings[0], home.axes()[-1]
            if fused.squares:
                winograd.strides(home)
            fits = not (fused.pool or fused.addend or fused.parts > 1) and columns in ((), ((node.shape[-1], 1),))
        elif node.op is ASSEMBLE:
            fits = sum(piece.size for piece in node.inputs) == node.size and bool([*map(home.window, node.settings[1])])
        else:
            fits = isinstance(node.op, Elementwise) and not is_transposed(home)
        if fits:
            found.setdefault(node, home)

    for node in reversed(nodes):
        offers = []
        if node.op is ASSEMBLE:
            whole = found.setdefault(node, reserve(node.shape, node.dtype))
            offers = list(zip(node.inputs, map(whole.window, node.settings[1]), strict=True))
        elif node.op is RESHAPE and node.inputs[0].op is PERMUTE and unwrapped(node.inputs[0].inputs[0]).op is FUSED:
            offers = [(node, reserve(node.shape, node.dtype))]  # such as attention's heads, side by side again
        for piece, home in offers:
            with contextlib.suppress(NeedsCopy):
                offer(piece, home)
    return found
