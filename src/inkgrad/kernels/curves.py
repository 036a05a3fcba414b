"""The S-shaped activations, tanh and the logistic sigmoid, and their slopes."""

from inkgrad.kernels.compiler import helper
from inkgrad.kernels.elementwise import apply
from inkgrad.kernels.launch import Kernel
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Floats, real, share


def curve(x: Array, centred: bool) -> Array:
    """tanh(x) if `centred`, and otherwise 1 / (1 + exp(-x))"""
    return apply(_curve, empty(x.shape, x.dtype), x, centred)


def through_curve(dy: Array, y: Array, centred: bool) -> Array:
    """dy times the curve's slope where it gave y: (1 + y)(1 - y) for tanh, and y(1 - y) for the sigmoid."""
    return apply(_through_curve, empty(y.shape, y.dtype), dy, y, centred)


@Kernel
def _curve(task: int, scratch: Floats, out: Floats, x: Floats, centred: int, size: int, tasks: int) -> None:
    one, two = real(out, 1), real(out, 2)
    for i in range(*share(task, tasks, size, 16)):
        # With e = exp(s) - 1: tanh(s / 2) = e / (e + 2), and sigmoid(-s) = 1 / (e + 2).
        e = _expm1(out, abs(x[i]) * (two if centred else one))
        ratio = (e if centred else one) / (e + two)
        if centred:
            out[i] = -ratio if x[i] < 0 else ratio
        else:
            out[i] = ratio if x[i] < 0 else one - ratio


@Kernel
def _through_curve(
    task: int, scratch: Floats, out: Floats, dy: Floats, y: Floats, centred: int, size: int, tasks: int
) -> None:
    one, below = real(out, 1), real(out, centred)
    for i in range(*share(task, tasks, size, 16)):
        out[i] = dy[i] * (below + y[i]) * (one - y[i])


@helper
def _expm1(like: Floats, x: float) -> float:
    """exp(min(x, 40)) - 1 for x >= 0. A call to math.exp would keep the loop out of vector registers."""
    small, one = (real(like, 40) if x > 40 else x) * real(like, 1 / 64), real(like, 1)
    series = one
    for n in range(10, 1, -1):
        series = one + small * real(like, 1 / n) * series
    e = small * series
    for _ in range(6):  # exp(2s) - 1 = e * (e + 2)
        e *= e + real(like, 2)
    return e
