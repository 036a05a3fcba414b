"""Predicting without naming the network's operations again, which for one sample takes longer than running them.

The library's own layers are pure functions of their attributes. While each of those is still the very same object,
the last program for these shapes is still right.
"""

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from inkgrad.autograd import randomness
from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import Run, Watcher, holding, state, together
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.program import Program
from inkgrad.nn.module import Module, is_library, map_outputs
from inkgrad.ops.lookup import fault_error

_KEPT = 4  # programs
_value_of = operator.attrgetter("_value")


class _Rerun(NamedTuple):
    program: Program
    inputs: list[Any]  # values, and not their arrays, which would then seem to be shared
    slots: list[tuple[int, int]]  # which of those is which of the given arrays
    outputs: list[tuple[Any, Any]]  # (shape, dtype)
    results: Any  # what the function returned, with each tensor's place among the outputs
    holders: list[Any]  # live views of the attributes
    tensors: list[Tensor]
    held: list[Any]  # what all those were


class _Listener(Watcher):
    def __init__(self) -> None:
        self.runs: list[Run] = []

    def after_run(self, run: Run) -> None:
        self.runs.append(run)


class Reruns:
    def __init__(self) -> None:
        self.known: dict[Any, _Rerun] = {}

    def __reduce__(self) -> Any:
        return Reruns, ()

    def call(self, function: Callable[..., Any], model: Any, given: list[Array]) -> Any:
        """`function` of these contiguous arrays as tensors, with arrays for its results. It runs `model.network`."""
        key, alone = tuple([(array.shape, array.dtype) for array in given]), state.trace is None and not state.at_once
        known = self.known.get(key) if alone else None
        if (
            known is None
            or len(now := _held(known.holders, known.tensors)) != len(known.held)
            or any(map(operator.is_not, now, known.held))
        ):
            return self._name(function, model, given, key if alone and is_library(model.network, loaded=True) else None)
        arrays, outputs = [value.array for value in known.inputs], [np.empty(*output) for output in known.outputs]
        for slot, index in known.slots:
            arrays[slot] = given[index]
        if fault := known.program.run(arrays + outputs):
            raise fault_error(*fault)
        return map_outputs(outputs.__getitem__, known.results)

    def _name(self, function: Callable[..., Any], model: Any, given: list[Array], key: Any) -> Any:
        values = [holding(array.copy()) for array in given]  # a layer may write into its input
        if key is None:
            return map_outputs(Tensor.share, together(function, *map(Tensor.of, values)))
        drawn, outer, state.watcher = randomness.generator().bit_generator.state, state.watcher, _Listener()
        try:
            results, runs = together(function, *map(Tensor.of, values)), state.watcher.runs
        finally:
            state.watcher = outer
        parts = list(_parts(model.network, set()))
        tensors = [part for part in parts if isinstance(part, Tensor)]
        # An array that others can write, or a random number, may differ next time with no sign of it.
        private = all(map(_value_of, tensors)) and not any(isinstance(part, np.ndarray) for part in parts)
        if private and len(runs) == 1 and drawn == randomness.generator().bit_generator.state and not runs[0].replaced:
            program, inputs, outputs, _ = runs[0]
            containers = [
                vars(part) if isinstance(part, Module) else part for part in parts if not isinstance(part, Tensor)
            ]
            holders = [each.values() if isinstance(each, dict) else each for each in (vars(model), *containers)]
            self.known = dict(list(self.known.items())[1 - _KEPT :]) | {
                key: _Rerun(
                    program,
                    inputs,
                    [(slot, values.index(value)) for slot, value in enumerate(inputs) if value in values],
                    [(value.node.shape, value.node.dtype) for value in outputs],
                    map_outputs(lambda tensor: outputs.index(tensor._value), results),
                    holders,
                    tensors,
                    _held(holders, tensors),
                )
            }
        return map_outputs(Tensor.share, results)


def _held(holders: list[Any], tensors: list[Tensor]) -> list[Any]:
    return list(itertools.chain(*holders, map(_value_of, tensors)))


def _parts(part: Any, seen: set[int]) -> Iterator[Any]:
    """Everything in a network that could be changed in place."""
    if id(part) in seen or not isinstance(part, Module | Tensor | np.ndarray | list | dict | tuple):
        return
    seen.add(id(part))
    if not isinstance(part, tuple):
        yield part
    if not isinstance(part, Tensor | np.ndarray):
        children = vars(part) if isinstance(part, Module) else part
        for child in children.values() if isinstance(children, dict) else children:
            yield from _parts(child, seen)
