"""Where chance comes from: the seed for new layers, and the key of the current training step."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from inkgrad.errors import InkgradError
from inkgrad.kernels.memory import Array


class _State(threading.local):
    def __init__(self) -> None:
        self.seed, self.generator = 0, np.random.default_rng(0)
        self.key: Array | None = None  # (seed, step), during a training step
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


@contextmanager
def training(key: Array | None = None) -> Iterator[None]:
    """One training step: in this block Dropout drops and BatchNorm learns. Outside it they never do."""
    if key is None:
        key = np.array([_state.generator.integers(2**63), 0], np.int64)
    before = _state.key, _state.streams
    _state.key, _state.streams = key, 0
    try:
        yield
    finally:
        _state.key, _state.streams = before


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


def next_stream() -> tuple[Array, int]:
    """The step's key, and a number that no other layer has in this step."""
    assert _state.key is not None
    _state.streams += 1
    return _state.key, _state.streams


def step_generator() -> np.random.Generator:
    """Random numbers for a layer of your own, in a training step. A resumed run draws the same ones."""
    if not is_training():
        raise InkgradError("step_generator() works only inside a training step; check is_training() first")
    key, stream = next_stream()
    return np.random.default_rng([*key, stream])
