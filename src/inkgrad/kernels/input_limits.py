"""A quick look at a batch before it is predicted: is it on the scale that the model was trained on?"""

from inkgrad.kernels.runtime.launch import Kernel
from inkgrad.kernels.runtime.pointers import Floats, Ints, Pixels, real, share


@Kernel
def survey(
    task: int,
    scratch: Floats,
    limits: Floats,  # as in `nn.inputs.Limits`
    x: Pixels,
    border: Ints,  # the pixels that show the background
    verdicts: Ints,  # for each task, whether anything may be past a limit
    border_size: int,
    n: int,
    size: int,
    tasks: int,
) -> None:
    lowest, highest, trough, peak = limits[0], limits[1], limits[2], limits[3]
    start, stop = share(task, tasks, n, 1)
    outside = low = high = False  # flags, and not min and max, so that the loop runs in vector registers
    for i in range(start * size, stop * size):
        value = real(limits, x[i])
        outside |= not (value >= lowest) & (value <= highest)
        low |= value < trough
        high |= value > peak
    for sample in range(start, stop if border_size else start):
        background = real(limits, 0)
        for i in range(border_size):
            background += real(limits, x[sample * size + border[i]])
        outside |= not limits[4] <= background / border_size <= limits[5]
    verdicts[task] = outside or not low or not high
