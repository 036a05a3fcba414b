"""Running many equal steps in one go.

A small network's step is over sooner than Python can name it. But if a step names the same graph as the last one
as far as the loss, and the optimizer is the library's own, then the rest is the same too. Such a step is only
counted. Before anything can look at a number, the last program runs once for each step that is waiting.
Meanwhile the other cores are already at work on the steps that were counted earlier.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import Naming, Run, Value, Watcher, holding, run_pending, state
from inkgrad.kernels.runtime import threads
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.module import map_outputs, outputs_in
from inkgrad.ops.lookup import fault_error

_FEW_STEPS = 20  # so few are long ones, and would lose more by moving between caches than overlapping gains


class _Forward(NamedTuple):
    """All that decides a step, once its loss has been named."""

    place: list[Any]  # in the trie; which nodes are the results; and what was changed in place
    met: list[Any]
    optimizer: Any


class Repeats(Watcher):
    def __init__(self, tables: Sequence[Array], optimizer: Any, keep: Callable[..., None]) -> None:
        """Step i sees row i of each table in `batch`. `keep(i, *results)` gets the results of steps from i on.

        Without an optimizer, no step is repeated.
        """
        self.tables, self.optimizer, self.keep = tables, optimizer, keep
        self.values = [holding(table[0, ...]) for table in tables]
        self.batch = [Tensor.of(value) for value in self.values]
        self.overlaps = threads.get_threads() > 1 and len(tables[0]) > _FEW_STEPS
        self.done = self.waiting = 0  # steps; those that wait count as done
        self.programs = 0  # that the latest step needed
        self.forward: _Forward | None = None  # of the step that can be repeated
        self.run: Run | None = None
        self.results: list[Any] = []
        self.running: tuple[Any, int, Any] | None = None  # (what waits for it, the first step, the results)

    def take(self, step: Callable[[Repeats], list[Any] | None]) -> None:
        """Take one step, or count it."""
        self.naming: _Forward | None = None
        programs, self.programs = self.programs, 0
        if state.at_once:
            self.before_run()
            results = step(self)
        else:
            with Naming():
                results, trace = step(self), state.trace
                if trace is not None and (results is not None or trace.alive()):  # a layer may keep its output
                    trace.forget_history()
                    run_pending()
        if results is None:
            self.waiting, self.programs = self.waiting + 1, programs
        else:
            self.keep(self.done, *map_outputs(lambda tensor: tensor.numbers()[None], results))
            self._remember(results)
        self.done += 1
        if self.waiting and self.overlaps and not threads.is_running():
            self.catch_up(wait=False)

    def is_the_same_again(self, results: list[Tensor], scheduled: bool) -> bool:
        trace = state.trace
        if self.optimizer is None or trace is None or self.programs or trace.walked:
            return False
        place: list[Any] = [result.node for result in results]
        place += trace.last, *[(id(tensor), tensor.node) for tensor, _ in trace.assigned]
        known, met, settings = self.forward, list(trace.met), self.optimizer.snapshot(scheduled)
        same = known is not None and place == known.place and settings == known.optimizer
        if not (known and same and (met == known.met or all(map(self._is_equal, met, known.met)))):
            self.naming = _Forward(place, [None] * len(met), settings)
            return False
        trace.undo_assignments()  # of running averages, which the program will update
        return True

    def _is_equal(self, new: Value, old: Value) -> bool:
        """A layer may well make the same array of zeros on every step."""
        if new is old:
            return True
        assert new.array is not None and old.array is not None
        return not (new.node.taped or old in self.changing) and new.array.tobytes() == old.array.tobytes()

    def skip_to(self, count: int) -> None:
        """Count steps without naming them."""
        if self.forward is not None:
            self.waiting, self.done = self.waiting + count - self.done, count

    def catch_up(self, wait: bool = True) -> None:
        """Run the steps that are waiting; without `wait`, on the other cores while Python names more."""
        self._collect()
        if self.waiting:
            (program, inputs, outputs, _), first, count = self.repeated, self.done - self.waiting, self.waiting
            moving = {value: table[first:] for value, table in zip(self.values, self.tables, strict=True)}
            moving |= {value: np.empty((count, *value.node.shape), value.node.dtype) for value in outputs}
            arrays: list[Any] = [moving.get(value, value.array) for value in (*inputs, *outputs)]
            strides = [moving[value].strides[0] if value in moving else 0 for value in (*inputs, *outputs)]
            results, self.waiting = map_outputs(lambda tensor: moving[tensor._value], self.results), 0
            self.running = program.start(arrays, count, strides, wait), first, results
        if wait:
            self._collect()

    def _collect(self) -> None:
        if self.running is not None:
            (finish, first, results), self.running = self.running, None
            if fault := finish():
                raise fault_error(*fault)
            self.keep(first, *results)

    def before_run(self) -> None:
        self.catch_up()
        for value, table in zip(self.values, self.tables, strict=True):
            value.array = table[self.done, ...]

    def after_run(self, run: Run) -> None:
        self.run, self.programs = run, self.programs + 1

    def _remember(self, results: list[Any]) -> None:
        naming, run, self.forward = self.naming, self.run, None
        # A step that stored anything more, such as a new optimizer's first averages, differs from the next.
        if naming and run and self.programs == 1 and len(run.outputs) == len(outputs_in(results)):
            self.forward = naming._replace(met=run.inputs[: len(naming.met)])
            self.repeated, self.results, self.changing = run, results, {*self.values, *run.replaced}
