"""Hearing what a network does with inputs of given shapes. Nothing is computed, and nothing is left changed."""

import contextlib
import functools
import gc
import random
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import Trace, Value, Watcher, holding, memory, run_pending, state
from inkgrad.errors import InkgradError
from inkgrad.kernels.runtime.views import Shape
from inkgrad.nn.containers import Ensemble, Sequential
from inkgrad.nn.module import Module, is_library, map_outputs, outputs_in, walk
from inkgrad.ops.node import INPUT, UINT8, Node, Type
from inkgrad.saving.snapshot import Snapshot

Probe = tuple[tuple[Shape, Type], ...]  # a batch of each input
STREAM = "_stream"  # the operation that begins each random draw
DIFFERS = "takes other steps from one call or batch size to the next"
_ENGINE = tuple(str(Path(__file__).parents[1] / folder) for folder in ("autograd", "nn", "ops", "saving"))


class NoGraph(InkgradError):
    """No one graph describes a `forward`. The message goes on from "it"."""


class Named(NamedTuple):
    node: Node
    no_grad: bool


@dataclass(eq=False)
class Call:
    """One call of a layer. In `arguments` and `result`, nodes stand for tensors."""

    layer: Any
    arguments: tuple[tuple[Any, ...], dict[str, Any]]
    no_grad: bool
    outside: dict[Node, Any]  # the tensor or array behind each of the graph's own inputs
    inner: list[Named | Call] = field(default_factory=list)
    result: Any = None
    altered: bool = False  # a library layer whose attributes the caller has changed
    assigns: bool = False  # a library layer that changed its own tensors, such as running averages

    def calls(self) -> Iterator[Call]:
        """Those within it, each after its own, and then itself."""
        for event in self.inner:
            if isinstance(event, Call):
                yield from event.calls()
        yield self


class Recorder:
    """Use it in a `with` block, during which the network's tensors stand still."""

    def __init__(self, network: Any) -> None:
        self.network = network
        self.transient: set[str] = set()  # attributes that each call sets anew, such as kept activations

    def __enter__(self) -> Recorder:
        run_pending()
        self._before = Snapshot(self._roots())
        self.found = self._before.found
        self.arrays = [each for each in self.found.values() if isinstance(each, np.ndarray)]
        modules = (each for each in self.found.values() if isinstance(each, Module))
        self._attributes = {id(module): dict(vars(module)) for module in modules}
        tensors = [each for each in self.found.values() if isinstance(each, Tensor) and not each.has_history]
        self._tensors = [(tensor, dict(vars(tensor))) for tensor in tensors]
        self.owners: dict[Value, Tensor] = {}
        for tensor in tensors:  # a value of its own tells each from the arrays that `forward` makes
            known = tensor._value
            if known is None or known.array is not None:
                array = np.asarray(tensor._array, order="C") if known is None else known.array
                value = holding(array, tensor.requires_grad)  # type: ignore[arg-type]
                tensor._value, self.owners[value] = value, tensor
        self._collects = gc.isenabled()
        gc.disable()  # it would search the growing graphs over and over
        return self

    def __exit__(self, *error: object) -> None:
        if self._collects:
            gc.enable()
        for tensor, attributes in self._tensors:
            tensor.__dict__ = attributes

    @contextlib.contextmanager
    def undone(self) -> Iterator[None]:
        """For really running the network: whatever it changes in this block is put back."""
        before = Snapshot(self._roots(), with_tensors=True)
        try:
            with randomness.aside():
                yield
        finally:
            before.restore()

    def hear(self, probe: Probe, training: bool) -> Call:
        try:
            return self._call(probe, training, 0)
        finally:
            self._before.restore()

    def hear_twice(self, probe: Probe, training: bool) -> list[Call]:
        """Two calls in a row. The first may fill a cache, but the second must change nothing."""
        modules = [(name, part) for name, part in walk(self.network) if isinstance(part, Module)]
        try:
            first, between = self._call(probe, training, 0), Snapshot(self._roots())
            second = self._call(probe, training, 1)
            if name := between.changed():
                raise NoGraph(f"changes {name} on each call")
            self.transient |= {f"{name}.{key}".lstrip(".") for name, part in modules for key in self.reassigned(part)}
            return [first, second]
        finally:
            self._before.restore()

    def reassigned(self, module: Module) -> list[str]:
        held = self._attributes.get(id(module), {})
        return [key for key, value in vars(module).items() if value is not held.get(key)]

    def _roots(self) -> dict[str, Any]:
        shared = {
            "NumPy's random state": vars(np.random.mtrand)["_rand"],
            "Python's random state": vars(random)["_inst"],
        }
        return {"the network": self.network, **shared}

    def _call(self, probe: Probe, training: bool, step: int) -> Call:
        trace = _Listener(self)
        inputs = [Tensor.of(Value(Node(INPUT, (), (), kind), trace)) for kind in probe]
        try:
            with _listening(trace, training, step):
                trace.call(self.network, self.network, *inputs)
                drawn = randomness.streams_drawn() if training else trace.streams
            moved = [tensor for value, tensor in self.owners.items() if tensor._value is not value]
        finally:
            for value, tensor in self.owners.items():
                tensor._value = value
        if trace.refusal:  # `forward` caught it
            raise trace.refusal
        if drawn != trace.streams:
            raise NoGraph("draws NumPy's random numbers, where inkgrad.rand and inkgrad.randn can be stored")
        if moved or trace.walked:
            raise NoGraph("calls backward()" if trace.walked else "changes one of its tensors in place")
        return trace.open.inner[0]  # type: ignore[return-value]


@contextlib.contextmanager
def _listening(trace: _Listener, training: bool, step: int) -> Iterator[None]:
    before, used = dict(vars(state)), memory.used
    state.trace, state.watcher, state.calls = trace, trace, trace.call_of_module
    state.recording, state.at_once = True, False
    try:
        with randomness.aside(), randomness.training((0, step)) if training else randomness.inference():
            yield
    finally:
        vars(state).clear()
        vars(state).update(before)
        memory.used = used


class _Listener(Trace, Watcher):
    """A trace that remembers no graph and never runs."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(Node(INPUT, (), (), ((), UINT8)))
        self.recorder, self.streams = recorder, 0
        self.open = Call(None, ((), {}), False, {})
        self.refusal: NoGraph | None = None

    def remember(self, key: Any, thing: Any, nbytes: int = 0) -> None:
        if isinstance(thing, Node) and thing.op is not INPUT:
            self.open.inner.append(Named(thing, not state.recording))
            self.streams += thing.op.name == STREAM

    def node_of(self, value: Value) -> Node:
        if value.trace is self:
            return value.node
        if value.array is None or value.inputs is not None:
            self._refuse("uses a tensor that an earlier call computed")
        node = super().node_of(value)
        owner = self.recorder.owners.get(value, value.owner and value.owner())
        self.open.outside[node] = value.array if owner is None else owner
        return node

    def before_run(self) -> None:
        self._refuse("asks for a tensor's numbers")

    def _refuse(self, what: str) -> None:
        frames = (frame for frame in reversed(traceback.extract_stack()) if not frame.filename.startswith(_ENGINE))
        line = next(frames)
        self.refusal = NoGraph(f"{what} ({Path(line.filename).name}, line {line.lineno})")
        raise self.refusal

    def call_of_module(self, layer: Module, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
        forward: Callable[..., Any] = layer.forward
        if kind := container_type(layer):  # whose layers may be plain functions
            forward = kind(*(self._announced(part) for part in layer)).forward  # type: ignore[attr-defined]
        if self.open.layer is layer or type(layer).__call__ is not Module.__call__:
            return forward(*inputs, **options)
        return self.call(layer, forward, *inputs, **options)

    def _announced(self, layer: Any) -> Any:
        return functools.partial(self.call, layer, layer)

    def call(self, layer: Any, forward: Callable[..., Any], /, *inputs: Any, **options: Any) -> Any:
        outer, assigned = self.open, len(self.assigned)
        self.open = call = Call(layer, _nodes((inputs, options)), not state.recording, outer.outside)
        outer.inner.append(call)
        try:
            result = forward(*inputs, **options)
        finally:
            self.open = outer
        call.result = _nodes(result)
        if isinstance(layer, Module) and is_library(layer):
            inner = [event for event in call.inner if isinstance(event, Call)]
            call.altered = bool(self.recorder.reassigned(layer)) or any(event.altered for event in inner)
            call.assigns = len(self.assigned) > assigned
            while len(self.assigned) > assigned:
                tensor, held = self.assigned.pop()
                tensor._value = held
        return result


def container_type(layer: Any) -> Any:
    """Sequential or Ensemble, if it is no more than one of those."""
    for kind in (Sequential, Ensemble):
        same = all(getattr(type(layer), name, None) is getattr(kind, name) for name in ("forward", "__call__"))
        if same and not any(
            key == "forward" or any(walk(part)) for key, part in vars(layer).items() if key != "layers"
        ):
            return kind
    return None


def nodes_in(thing: Any) -> Sequence[Node]:
    return [part for part in outputs_in(thing) if isinstance(part, Node)]


def _nodes(thing: Any) -> Any:
    return map_outputs(lambda part: part.node if isinstance(part, Tensor) else part, thing)
