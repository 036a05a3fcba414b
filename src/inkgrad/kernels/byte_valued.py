"""Finding that float inputs are pixels. As bytes, each batch is a quarter of the memory."""

import numpy as np

from inkgrad.kernels.runtime.launch import Kernel, tasks_for
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.pointers import Bytes, Floats, real, share


def as_bytes(x: Array) -> tuple[Array, int]:
    """Return (uint8 values, divisor) if that gives back float32 `x` to the bit, and otherwise (x, 1)."""
    for divisor in (1, 255, 256) if x.dtype == np.float32 else ():
        if _narrowed(x[:16], divisor) is not None and (whole := _narrowed(x, divisor)) is not None:
            return whole, divisor
    return x, 1


def _narrowed(x: Array, divisor: int) -> Array | None:
    tasks = tasks_for(x.size)
    whole, spoilt = np.empty(x.shape, np.uint8), np.empty(tasks, np.uint8)
    _narrow(tasks, x, whole, spoilt, divisor, x.size, tasks)
    return None if spoilt.any() else whole


@Kernel
def _narrow(
    task: int, scratch: Floats, x: Floats, out: Bytes, spoilt: Bytes, divisor: int, size: int, tasks: int
) -> None:
    top, differs = real(x, divisor), False
    for i in range(*share(task, tasks, size, 64)):
        scaled = x[i] * top + real(x, 0.5)
        level = np.int32(scaled if (scaled >= 0) & (scaled < 256) else real(x, 0))
        out[i] = level
        differs |= real(x, level) / top != x[i]
    spoilt[task] = differs
