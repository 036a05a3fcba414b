"""A bound on what layers may allocate while a file's header says how to make them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from inkgrad.errors import ModelFileError

_left: ContextVar[int | None] = ContextVar("left", default=None)
_SLACK = 1 << 16  # a layer with no weights may still have a size
_TIMES = 8  # a layer's sizes may be checked more than once
_LEAST = 16  # so that a great many tiny layers count too


@contextmanager
def allowing(numbers: int) -> Iterator[None]:
    token = _left.set(_TIMES * numbers + _SLACK)
    try:
        yield
    finally:
        _left.reset(token)


def charge(numbers: int) -> None:
    if (left := _left.get()) is not None:
        if (left := left - max(numbers, _LEAST)) < 0:
            raise ModelFileError("its architecture needs more weights than the file holds")
        _left.set(left)
