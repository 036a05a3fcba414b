"""Choosing the sizes at which a network is heard, so that its graph leaves free every axis that can be."""

import contextlib
import dis
import itertools
import math
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from inkgrad.nn.holders import is_users
from inkgrad.nn.inputs import rows_in_a_pass
from inkgrad.nn.module import is_library
from inkgrad.ops.lookup import TAKE
from inkgrad.ops.node import Node, ancestors
from inkgrad.saving.recorder import DIFFERS, Call, Named, NoGraph, Probe, Recorder, nodes_in

Heard = tuple[Call, ...]  # at one size, in each mode
_BATCHES = 2, 5, 6, 257
_LARGE_BATCHES = 4_800, 960  # with many divisors, so that a rule such as `n % 8 == 0` shows
_MOST_MADE = 1 << 22  # numbers in the NumPy arrays of one call, which unlike its tensors take memory


class _OtherSteps(NoGraph):
    """The user's code names other operations at this size."""


def with_free_axes[Result](
    recorder: Recorder, sample: Probe, modes: Sequence[bool], attempt: Callable[[list[Heard]], Result]
) -> Result:
    """What `attempt` makes of the calls. An axis is left as it is in `sample` if changing it raises NoGraph."""
    try:
        heard = list(zip(*(recorder.hear_twice(sized(sample, 3), training) for training in modes), strict=True))
        heard += [tuple(recorder.hear(sized(sample, n), training) for training in modes) for n in _BATCHES]
    except NoGraph:
        raise
    except Exception as error:
        raise NoGraph(f"fails at some batch size: {error}".partition("\n")[0]) from error
    by_rows, steps = _has_rows(heard[0][0], 3), [_own_steps(call) for call in heard[1]]

    def hear(n: int, sizes: dict[tuple[int, int], int]) -> list[Heard]:
        """Nothing if the network does not take these sizes."""
        calls = []
        try:
            for training in modes:
                calls.append(recorder.hear(sized(sample, n, sizes), training))
                has_rows, same = _has_rows(calls[-1], n), _own_steps(calls[-1]) == steps[len(calls) - 1]
                if by_rows and not has_rows and (sizes or same):  # for one sample, as after `squeeze()`
                    return []
                if not same:  # found early, since a loop's calls are the slow ones
                    raise _OtherSteps(DIFFERS)
        except Exception as error:
            if isinstance(error, _OtherSteps) or (isinstance(error, NoGraph) and not sizes):
                raise
            return []
        return [tuple(calls)]

    if list(map(_own_steps, heard[-1])) != steps:  # a loop over the samples must not get thousands
        raise NoGraph(DIFFERS)
    largest = _largest_batch(heard[-1])
    for n in sorted({1, largest, *(min(n, largest) for n in _usual_batches(recorder, sample))} - {3, *_BATCHES}):
        heard += hear(n, {})
    free = list(_free_axes(sample, hear))

    def with_these(chosen: list[tuple[dict[tuple[int, int], int], list[Heard]]]) -> Result:
        together = hear(4, {axis: size for sizes, _ in chosen for axis, size in sizes.items()}) if chosen[1:] else []
        return attempt(heard + [each for _, calls in chosen for each in calls] + together)

    with contextlib.suppress(NoGraph):
        return with_these(free)
    result, kept = attempt(heard), free[:0]
    for each in free if free[1:] else ():
        with contextlib.suppress(NoGraph):
            result = with_these([*kept, each])
            kept.append(each)
    return result


def indexing_inputs(network: Any, sample: Probe) -> list[bool]:
    """For each input, whether its whole numbers pick rows of a table."""
    try:
        with Recorder(network) as recorder:
            call = recorder.hear(sized(sample, 2), training=False)
    except NoGraph:
        return [dtype.kind == "i" for _, dtype in sample]

    def whole_sources(node: Node) -> list[Node]:
        return [x for x in node.inputs if x.dtype.kind in "iu"] if node.dtype.kind in "iu" else []

    rows = [node.inputs[1] for node in ancestors(nodes_in(call.result)) if node.op is TAKE]
    found = set(ancestors(rows, whole_sources))
    return [node in found for node in nodes_in(call.arguments)]


def _usual_batches(recorder: Recorder, sample: Probe) -> Iterator[int]:
    """The user's own batch size, `predict`'s, and each number with which the user's code compares something."""
    yield sample[0][0][0]
    yield rows_in_a_pass(sum(math.prod(shape[1:]) for shape, _ in sample))
    for thing in recorder.found.values():
        if isinstance(thing, types.FunctionType) and is_users(thing):
            for loads, then in itertools.pairwise(dis.get_instructions(thing)):
                is_number = loads.opname.startswith("LOAD_") and type(loads.argval) is int
                if is_number and then.opname == "COMPARE_OP" and loads.argval > 0:
                    yield loads.argval


def _largest_batch(calls: Heard) -> int:
    """From the calls at the last of `_BATCHES`. An array may grow with the square, as `np.eye(n)` does."""
    heard, (usual, modest) = _BATCHES[-1], _LARGE_BATCHES
    shapes = [node.shape for node in calls[0].outside if any(size % heard == 0 for size in node.shape)]
    made = sum(math.prod(size if size % heard else size // heard * usual for size in shape) for shape in shapes)
    return usual if made <= _MOST_MADE else modest


def _own_steps(call: Call) -> list[Any]:
    """The operations that the user's code names, outside the library's layers."""
    own = (inner for inner in call.calls() if not is_library(inner.layer, alone=True))
    return [event.node.op for inner in own for event in inner.inner if isinstance(event, Named)]


def _free_axes(
    sample: Probe, hear: Callable[..., list[Heard]]
) -> Iterator[tuple[dict[tuple[int, int], int], list[Heard]]]:
    """For each axis that can change, alone or with its like in the other inputs: one such change, and the calls."""
    lengths = {
        (which, axis): size for which, (shape, _) in enumerate(sample) for axis, size in enumerate(shape) if axis
    }
    done: set[tuple[int, int]] = set()
    for place, size in lengths.items():
        alike = [other for other in lengths if lengths[other] == size and (other == place or other[0] != place[0])]
        groups = [
            [place],
            [other for other in alike if other[1] == place[1]],
            [other for other in lengths if lengths[other] == size],
        ]
        for group in () if place in done else dict.fromkeys(map(tuple, groups)):
            # Multiples suit a U-Net, and shorter ones a table of positions.
            sizes = [
                each
                for each in dict.fromkeys([2 * size, size // 2, size + 1, size - 1, 3 * size, size - 3])
                if each > 0
            ]
            found: dict[int, list[Heard]] = {}
            try:
                for tried, (new, n) in enumerate(zip(sizes, itertools.cycle((2, 5, 3)))):
                    if len(found) < 4 and (found or tried < 2) and (calls := hear(n, dict.fromkeys(group, new))):
                        found[new] = calls
            except _OtherSteps:
                continue
            if len(found) > 1:
                done.update(group)
                yield dict.fromkeys(group, next(iter(found))), [each for calls in found.values() for each in calls]
                break


def sized(sample: Probe, n: int, sizes: dict[tuple[int, int], int] | None = None) -> Probe:
    return tuple(
        (tuple((sizes or {}).get((which, axis), size) if axis else n for axis, size in enumerate(shape)), dtype)
        for which, (shape, dtype) in enumerate(sample)
    )


def _has_rows(call: Call, n: int) -> bool:
    return [node.shape[:1] for node in nodes_in(call.result)[:1]] == [(n,)]
