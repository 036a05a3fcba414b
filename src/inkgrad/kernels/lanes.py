"""Giving each thread a whole chain of kernels, so that what one writes is still in its cache for the next."""

from collections.abc import Callable

import numpy as np

from inkgrad.kernels.launch import Kernel, keep_alive, recording
from inkgrad.kernels.pointers import Floats, Ints
from inkgrad.kernels.scheduler import WORDS, address_of, run_alone


def side_by_side(lanes: int, work: Callable[[int], object]) -> None:
    """Run the kernels that `work(lane)` calls, each lane on one thread.

    They run only once every lane's are known, so `work` must not look at their results.
    """
    if lanes == 1:
        work(0)
        return
    starts = [0]
    with recording(runs=False) as program:
        for lane in range(lanes):
            work(lane)
            starts.append(len(program.calls) // 8)
    keep_alive(program)
    _run_lane(lanes, np.frombuffer(program.calls, np.int64), np.array(starts, np.int64))


@Kernel
def _run_lane(task: int, scratch: Floats, calls: Ints, starts: Ints) -> None:
    for start in range(starts[task], starts[task + 1], WORDS):
        run_alone(calls + start, address_of(scratch))
