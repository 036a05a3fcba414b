"""The optimizers' arithmetic. A rule takes the tensors that it changes first, and returns their new values.

Rates and other settings come as float64 tensors, so that changing one compiles nothing.
"""

from typing import Any

from inkgrad.autograd.tensor import Tensor

# A Newton-Schulz round takes each singular value s to A s + B s^3 + C s^5. These are Keller Jordan's numbers:
# five rounds take everything from 0.002 to 1 into about 0.7 to 1.2.
_A, _B, _C, _ROUNDS = 3.4445, -4.7750, 2.0315, 5


def descend(w: Tensor, g: Tensor, lr: Tensor, decay: Tensor | None = None) -> list[Tensor]:
    moved = w - lr.astype(w.dtype) * _penalised(g, w, decay)
    return [moved if decay is None else flushed(moved)]


def momentum(
    w: Tensor, velocity: Tensor, g: Tensor, lr: Tensor, keep: Tensor, decay: Tensor | None = None
) -> list[Tensor]:
    velocity = flushed(keep.astype(w.dtype) * velocity + _penalised(g, w, decay))
    return [flushed(w - lr.astype(w.dtype) * velocity), velocity]


def nesterov(
    w: Tensor, velocity: Tensor, g: Tensor, lr: Tensor, keep: Tensor, decay: Tensor | None = None
) -> list[Tensor]:
    g, keep = _penalised(g, w, decay), keep.astype(w.dtype)
    velocity = flushed(keep * velocity + g)
    return [flushed(w - lr.astype(w.dtype) * (keep * velocity + g)), velocity]


def rmsprop(w: Tensor, square: Tensor, *rest: Any) -> list[Tensor]:
    *kept, g, lr, alpha, eps, decay, keep, centred = rest  # kept: the mean if centred, then any velocity
    g, rate = flushed(_penalised(g, w, decay)), (1 - alpha).astype(w.dtype)
    square = square + rate * (g * g - square)
    square = square.masked_fill(square < 1e-34, 0)
    means = [flushed(mean + rate * (g - mean)) for mean in kept[:centred]]
    step = g / (((square - means[0] * means[0]).relu() if centred else square).sqrt() + eps.astype(w.dtype))
    moved, *velocity = momentum(w, kept[-1], step, lr, keep) if kept[centred:] else descend(w, step, lr)
    return [flushed(moved), square, *means, *velocity]


def adam(
    w: Tensor,
    mean: Tensor,
    square: Tensor,
    count: Tensor,
    g: Tensor,
    lr: Tensor,
    beta1: Tensor,
    beta2: Tensor,
    eps: Tensor,
    penalty: Tensor,  # weight decay that joins the gradient (Adam)
    shrinkage: Tensor,  # weight decay that bypasses it (AdamW)
    penalises: bool,
    shrinks: bool,
) -> list[Tensor]:
    g, steps = flushed(_penalised(g, w, penalty if penalises else None)), count.reshape(()) + 1
    # The corrections for starting at 0 go into two numbers, and not into every element.
    root = (1 - beta2**steps).sqrt()
    numbers = lr * root / (1 - beta1**steps), eps * root, 1 - beta1, 1 - beta2, 1 - lr * shrinkage
    step, floor, mean_rate, square_rate, shrink = (number.astype(w.dtype) for number in numbers)
    mean, square = flushed(mean + mean_rate * (g - mean)), square + square_rate * (g * g - square)
    square = square.masked_fill(square < 1e-34, 0)
    moved = (shrink * w if shrinks else w) - step * mean / (square.sqrt() + floor)
    return [flushed(moved) if penalises or shrinks else moved, mean, square, steps]


def muon(w: Tensor, velocity: Tensor, g: Tensor, lr: Tensor, keep: Tensor, decay: Tensor) -> list[Tensor]:
    keep = keep.astype(w.dtype)
    velocity = flushed(keep * velocity + g)
    x = (keep * velocity + g).reshape(-1, w.shape[-1])
    direction = orthogonal(x.T).T if len(x) < x.shape[1] else orthogonal(x)  # it costs the square of the columns
    return [*descend(w, direction.reshape(w.shape) * (0.2 * max(x.shape) ** 0.5), lr, decay), velocity]


def orthogonal(x: Tensor) -> Tensor:
    """Roughly U @ V.T, of x = U @ S @ V.T."""
    x = x * (1 / ((x * x).sum().sqrt() + 1e-12))  # at a norm of 1, no singular value is above 1
    side = x.shape[1]
    identity = (x.positions((side, 1)) == x.positions((side,))).astype(x.dtype)
    for _ in range(_ROUNDS):
        gram = x.T @ x
        x = x @ (_A * identity + _B * gram + _C * (gram @ gram))
    return x


def flushed(x: Tensor) -> Tensor:
    """What decays for long enough becomes a denormal number, and those are up to 100 times slower."""
    return x.masked_fill(abs(x) < 1e-17, 0)


def _penalised(g: Tensor, w: Tensor, decay: Tensor | None) -> Tensor:
    return g if decay is None else g + decay.astype(w.dtype) * w
