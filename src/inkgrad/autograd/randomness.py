"""Where chance comes from: the seed for new layers, and the key of the current training step.

A random number is a hash of seed, step, stream and element. So a compiled step draws fresh ones, a resumed run
draws the same ones, and threads share nothing.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from inkgrad.autograd.functions import composite
from inkgrad.autograd.tensor import Tensor, as_tensor, sizes
from inkgrad.errors import InkgradError
from inkgrad.ops.elementwise import MIX, UNIFORM
from inkgrad.ops.node import INT64, float_type


class _State(threading.local):
    def __init__(self) -> None:
        self.seed, self.generator = 0, np.random.default_rng(0)
        self.key: tuple[int, int] | None = None  # (seed, step), during a training step
        self.key_tensor: Tensor | None = None  # the same, once it has been needed
        self.streams = 0  # drawn in this step


_state = _State()


def seed(value: int) -> None:
    """Set the seed, on this thread, of everything that is given no `rng` or `seed` of its own. It starts at 0."""
    _state.seed, _state.generator = check_seed(value), np.random.default_rng(value)


def check_seed(value: int) -> int:
    if not isinstance(value, int | np.integer) or not 0 <= value < 2**63:
        raise InkgradError(f"a seed is a whole number from 0 to 2**63 - 1, not {value!r}")
    return int(value)


def current_seed() -> int:
    return _state.seed


def generator(rng: np.random.Generator | int | None = None) -> np.random.Generator:
    """`rng` as a generator; for None, the one that `seed` sets."""
    return _state.generator if rng is None else np.random.default_rng(rng)


class training:
    """One training step: in this block Dropout drops and BatchNorm learns. Outside it they never do."""

    def __init__(self, key: Any = None, key_tensor: Tensor | None = None) -> None:
        self.key, self.key_tensor = key, key_tensor

    def __enter__(self) -> None:
        ours = _state
        self.before = ours.key, ours.key_tensor, ours.streams
        ours.key, ours.key_tensor, ours.streams = _fresh_key() if self.key is None else self.key, self.key_tensor, 0

    def __exit__(self, *error: object) -> None:
        _state.key, _state.key_tensor, _state.streams = self.before


@contextmanager
def inference() -> Iterator[None]:
    """Leave training for this block."""
    before, _state.key = _state.key, None
    try:
        yield
    finally:
        _state.key = before


def is_training() -> bool:
    """Whether this is inside a training step."""
    return _state.key is not None


def step_generator() -> np.random.Generator:
    """NumPy's random numbers for a layer of your own, in a training step. A resumed run draws the same ones."""
    if _state.key is None:
        raise InkgradError("step_generator() works only inside a training step; check is_training() first")
    _state.streams += 1
    return np.random.default_rng([*_state.key, _state.streams])


def next_stream() -> Tensor:
    """64 random bits that nothing else has in this step. Outside training they come from the seeded generator."""
    if _state.key is None:
        return _stream(Tensor(np.array(_fresh_key(), INT64)), 0)
    _state.key_tensor = Tensor(np.array(_state.key, INT64)) if _state.key_tensor is None else _state.key_tensor
    _state.streams += 1
    return _stream(_state.key_tensor, _state.streams)


def streams_drawn() -> int:
    """So far in this step, by `next_stream` and `step_generator`."""
    return _state.streams


@contextmanager
def aside() -> Iterator[None]:
    """What is drawn in this block leaves the seeded generator as it was."""
    before, _state.generator = _state.generator, np.random.default_rng(0)
    try:
        yield
    finally:
        _state.generator = before


def rand(*shape: Any, requires_grad: bool = False) -> Tensor:
    """float32 numbers spread evenly from 0 up to 1."""
    return uniform(next_stream(), sizes(shape)).requires_grad_(requires_grad)


def randn(*shape: Any, requires_grad: bool = False) -> Tensor:
    """float32 numbers from the standard normal distribution."""
    return normal(next_stream(), sizes(shape)).requires_grad_(requires_grad)


def dropout(x: Any, rate: float = 0.5) -> Tensor:
    """In training, zero a share `rate` of x at random and scale the rest by 1 / (1 - rate). Otherwise x."""
    if not 0 <= rate < 1:
        raise InkgradError(f"the rate of dropout must be at least 0 and below 1, not {rate}")
    x = as_tensor(x)
    return drop(x, next_stream(), x.number(rate, float_type(x.dtype))) if is_training() and rate else x


@composite
def uniform(stream: Tensor, shape: tuple[int, ...]) -> Tensor:
    return stream.apply(UNIFORM, (), stream.positions(shape))


@composite
def normal(stream: Tensor, shape: tuple[int, ...]) -> Tensor:
    """By Box and Muller's method."""
    radius = (-2 * (1 - uniform(stream, shape)).log()).sqrt()
    return radius * (2 * math.pi * uniform(stream.apply(MIX, (), stream), shape)).cos()


@composite
def drop(x: Tensor, stream: Tensor, rate: Tensor) -> Tensor:
    # The backward pass hashes again, which is cheaper than keeping the mask.
    return x * (1 / (1 - rate)).where(uniform(stream, x.shape) >= rate, 0)


@composite
def _stream(key: Tensor, number: int) -> Tensor:
    bits = key.literal(0, INT64)
    for part in (key[0], key[1], key.literal(number, INT64)):
        bits = bits.apply(MIX, (), part)
    return bits


def _fresh_key() -> tuple[int, int]:
    return int(_state.generator.integers(2**63)), 0
