"""Choosing the sizes at which a network is heard, so that its graph leaves free every axis that can be."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from inkgrad.ops.lookup import TAKE
from inkgrad.ops.node import Node, ancestors
from inkgrad.saving.recorder import Call, NoGraph, Probe, Recorder, nodes_in

Heard = tuple[Call, ...]  # at one size, in each mode
Result = TypeVar("Result")
# No batch of `predict` is larger than the last, so a branch on the batch's size shows.
_BATCHES = 2, 5, 6, 257


def with_free_axes(
    recorder: Recorder, sample: Probe, modes: Sequence[bool], attempt: Callable[[list[Heard]], Result]
) -> Result:
    """What `attempt` makes of the calls. An axis is left as it is in `sample` if changing it raises NoGraph."""
    try:
        heard = list(zip(*(recorder.hear_twice(_sized(sample, 3), training) for training in modes), strict=True))
        heard += [tuple(recorder.hear(_sized(sample, n), training) for training in modes) for n in _BATCHES]
    except NoGraph:
        raise
    except Exception as error:
        raise NoGraph(f"fails at some batch size: {error}".partition("\n")[0]) from error
    by_rows = _has_rows(heard[0][0], 3)

    def hear(n: int, sizes: dict[tuple[int, int], int]) -> list[Heard]:
        """Nothing if the network does not take these sizes."""
        calls = []
        try:
            for training in modes:
                calls.append(recorder.hear(_sized(sample, n, sizes), training))
                if by_rows and not _has_rows(calls[-1], n):
                    return []
        except Exception as error:
            if isinstance(error, NoGraph) and not sizes:
                raise
            return []
        return [tuple(calls)]

    heard += hear(1, {})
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
            call = recorder.hear(_sized(sample, 2), training=False)
    except NoGraph:
        return [dtype.kind == "i" for _, dtype in sample]

    def whole_sources(node: Node) -> list[Node]:
        return [x for x in node.inputs if x.dtype.kind in "iu"] if node.dtype.kind in "iu" else []

    rows = [node.inputs[1] for node in ancestors(nodes_in(call.result)) if node.op is TAKE]
    found = set(ancestors(rows, whole_sources))
    return [node in found for node in nodes_in(call.arguments)]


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
            for tried, (new, n) in enumerate(zip(sizes, itertools.cycle((2, 5, 3)))):
                if len(found) < 4 and (found or tried < 2) and (calls := hear(n, dict.fromkeys(group, new))):
                    found[new] = calls
            if len(found) > 1:
                done.update(group)
                yield dict.fromkeys(group, next(iter(found))), [each for calls in found.values() for each in calls]
                break


def _sized(sample: Probe, n: int, sizes: dict[tuple[int, int], int] | None = None) -> Probe:
    return tuple(
        (tuple((sizes or {}).get((which, axis), size) if axis else n for axis, size in enumerate(shape)), dtype)
        for which, (shape, dtype) in enumerate(sample)
    )


def _has_rows(call: Call, n: int) -> bool:
    return [node.shape[:1] for node in nodes_in(call.result)[:1]] == [(n,)]
