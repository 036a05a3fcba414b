"""One recorded call as a flat list of steps, each with the sizes of that call."""

from collections.abc import Callable
from typing import Any

from inkgrad.autograd.tensor import Tensor
from inkgrad.nn.module import map_outputs, outputs_in
from inkgrad.ops.node import Node, ancestors
from inkgrad.saving.graph import Ref, Step, is_plain
from inkgrad.saving.recorder import STREAM, Call, Named, NoGraph, nodes_in


class Listing:
    """A call of a layer that is `whole` is one step, and so is an operation that it `keeps`. Others are opened up.

    Until a file gives them paths, a step's layer or tensor is the thing itself.
    """

    def __init__(self, call: Call, whole: Callable[[Any], bool], keeps: Callable[[Node], bool]) -> None:
        self._whole, self._keeps, self._outside = whole, keeps, call.outside
        self._refs: dict[Node, Ref] = {}
        self.nodes: list[Node] = []  # by number
        self.steps: list[Step] = []
        for node in dict.fromkeys(nodes_in(call.arguments)):
            self._refs[node] = self._new(node)
        self.input_count = len(self.nodes)
        self.arguments = self._with_refs(call.arguments, "takes")
        if call.assigns:
            raise NoGraph("keeps running averages in a layer that has been changed")
        self._add(call.inner)
        self.result = self._with_refs(call.result, "returns")

    def _add(self, events: list[Named | Call]) -> None:
        for event in events:
            if isinstance(event, Named):
                self._operation(*event)
            elif (
                self._whole(event.layer) and not event.altered and all(map(_can_be_stored, outputs_in(event.arguments)))
            ):
                arguments, nodes = self._with_refs(event.arguments, "passes"), nodes_in(event.result)
                refs = [self._new(node) for node in nodes]
                self.steps.append(
                    Step("call", event.layer, arguments, tuple(ref.number for ref in refs), event.no_grad)
                )
                for node, ref in zip(nodes, refs, strict=True):
                    if node not in self._outside:
                        self._refs.setdefault(node, ref)  # a layer may hand back its very input
            elif event.assigns:
                raise NoGraph(f"makes or changes a {type(event.layer).__name__}, whose running averages would be lost")
            else:
                self._add(event.inner)

    def _operation(self, node: Node, no_grad: bool) -> None:
        if node.op.name == STREAM:
            self._refs[node] = self._step("random", None, (), node)
        elif self._keeps(node):
            arguments = tuple(map(self._ref, node.inputs)), node.settings
            self._refs[node] = self._step("op", node.op.name, arguments, node, no_grad)
        elif node.body is not None:
            for inner in ancestors([node.body], lambda inner: () if inner in node.inputs else inner.inputs):
                if inner not in node.inputs:
                    self._operation(inner, no_grad)
            self._refs[node] = self._ref(node.body)
        else:
            raise NoGraph(f"uses the operation {node.op}, which cannot be written to this file")

    def _ref(self, node: Node) -> Ref:
        if node in self._refs:
            return self._refs[node]
        if (thing := self._outside.get(node)) is None:
            raise NoGraph("uses a tensor that it was not given")
        if isinstance(thing, Tensor):
            return self._step("part", thing, (node.dtype.str,), node)
        if not thing.ndim:  # each use by itself: at one size, two unrelated numbers may be equal
            return self._step("number", node.dtype.str, (thing.item(),), node)
        self._refs[node] = self._step("array", None, (thing,), node)
        return self._refs[node]

    def _with_refs(self, thing: Any, verb: str) -> Any:
        for part in outputs_in(thing):
            if not _can_be_stored(part):
                raise NoGraph(f"{verb} a {type(part).__name__}, and not only tensors in tuples, lists and dicts")
        return map_outputs(lambda part: self._ref(part) if isinstance(part, Node) else part, thing)

    def _step(self, kind: str, what: Any, arguments: Any, node: Node, no_grad: bool = False) -> Ref:
        ref = self._new(node)
        self.steps.append(Step(kind, what, arguments, (ref.number,), no_grad))
        return ref

    def _new(self, node: Node) -> Ref:
        self.nodes.append(node)
        return Ref(len(self.nodes) - 1)


def _can_be_stored(part: Any) -> bool:
    return isinstance(part, Node) or is_plain(part)
