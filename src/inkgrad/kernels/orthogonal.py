"""Muon's step: the momentum of a matrix, with all its singular values brought near 1."""

import math

from inkgrad.kernels.launch import Kernel
from inkgrad.kernels.layout import transpose
from inkgrad.kernels.matmul import matmul, matrix
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.pointers import Floats, real
from inkgrad.kernels.updates import flush

# A Newton-Schulz round takes each singular value s to A s + B s^3 + C s^5. These are Keller Jordan's numbers:
# five rounds take everything from 0.002 to 1 into about 0.7 to 1.2.
_A, _B, _C, _ROUNDS = 3.4445, -4.7750, 2.0315, 5


def orthogonal_momentum(gradient: Array, velocity: Array, momentum: float, scale: float) -> Array:
    """Add a (rows, columns) gradient to `velocity`. Return scale * U @ V.T, roughly, of Nesterov's U @ S @ V.T."""
    x = empty(gradient.shape, gradient.dtype)
    _unit_look_ahead(1, x, gradient, velocity, momentum, x.size)
    wide = len(x) < x.shape[1]  # the products below cost the square of the columns
    x = transpose(x) if wide else x
    side = x.shape[1]
    for left in range(_ROUNDS, 0, -1):
        gram = matmul(matrix(x).T, x, empty((side, side), x.dtype))
        factor = matmul(matrix(gram), gram, empty((side, side), x.dtype))
        _polynomial(1, factor, gram, scale if left == 1 else 1.0, side)
        x = matmul(matrix(x), factor, empty(x.shape, x.dtype))
    return transpose(x) if wide else x


@Kernel
def _unit_look_ahead(
    task: int, scratch: Floats, out: Floats, gradient: Floats, velocity: Floats, momentum: Floats, size: int
) -> None:
    """At a norm of 1, no singular value is above 1."""
    keep, squares = momentum[0], 0.0
    for i in range(size):
        velocity[i] = moving = flush(out, keep * velocity[i] + gradient[i])
        out[i] = keep * moving + gradient[i]
    for i in range(size):
        squares += out[i] * out[i]
    shrink = real(out, 1 / (math.sqrt(squares) + 1e-12))
    for i in range(size):
        out[i] *= shrink


@Kernel
def _polynomial(task: int, scratch: Floats, square: Floats, gram: Floats, scale: Floats, side: int) -> None:
    """square = scale * (A + B * gram + C * square)"""
    a, b, c = real(gram, _A * scale[0]), real(gram, _B * scale[0]), real(gram, _C * scale[0])
    for i in range(side * side):
        square[i] = b * gram[i] + c * square[i]
    for i in range(side):
        square[i * side + i] += a
