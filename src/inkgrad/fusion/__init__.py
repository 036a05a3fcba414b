"""From a graph to a program: `simplify` it, let matrix products `absorb` what follows them, and `schedule` the rest."""

from collections.abc import Sequence

from inkgrad.fusion.absorb import absorb
from inkgrad.fusion.schedule import schedule
from inkgrad.fusion.simplify import simplify
from inkgrad.kernels.runtime.program import Program
from inkgrad.ops.node import Node


def compile_graph(results: Sequence[Node], slots: Sequence[int], inputs: int) -> Program:
    """The program puts each result in the argument with that slot: a new one, or one of the first `inputs`."""
    return schedule(absorb(simplify(results)), slots, inputs)
