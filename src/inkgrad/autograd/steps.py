"""Where operations are only named, and where they stay off the tape."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from inkgrad.autograd.trace import state, together


def compile[Function: Callable[..., Any]](function: Function) -> Function:
    """Run all the Tensor operations of each call, backward passes and updates too, as one fused program.

    The function's Python still runs on every call, so it may count, branch and print. Looking at a tensor's
    numbers runs what has been named so far.
    """

    if hasattr(function, "forward"):  # a Module is compiled already, and must stay one for its parameters to be found
        return function

    @functools.wraps(function)
    def step(*arguments: Any, **options: Any) -> Any:
        if state.at_once:
            return function(*arguments, **options)
        return together(lambda: function(*arguments, **options), keep_history=False)

    return cast(Function, step)


@contextmanager
def no_grad() -> Iterator[None]:
    """Keep no record of operations in this block (or decorated function), on this thread."""
    before, state.recording = state.recording, False
    try:
        yield
    finally:
        state.recording = before


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """Run each operation by itself, even inside a network or a compiled function. The bits are the same."""
    before, state.at_once = state.at_once, True
    try:
        yield
    finally:
        state.at_once = before
