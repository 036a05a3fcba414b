"""The record of how each tensor was made, and the walk back along it."""

from __future__ import annotations

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels import elementwise
from inkgrad.kernels.memory import Array

if TYPE_CHECKING:
    from inkgrad.autograd.tensor import Tensor

Backward = Callable[[Array], Sequence[Any]]  # the output's gradient -> each input's gradient, or None


class Node(NamedTuple):
    """How a tensor was made."""

    order: int  # later operations have larger numbers
    inputs: Sequence[Tensor | None]
    backward: Backward
    on_kernels: bool  # its gradients are new contiguous arrays of the right shape and type


class _State(threading.local):
    recording = True
    in_loss = False  # inside a Learner's loss function, where (n, 1) must not meet (n,)
    descent: Array | None = None
    descending: frozenset[int] = frozenset()  # ids of parameters


state = _State()
next_order = itertools.count().__next__
# The gradient of a loss with respect to itself. Loss operations recognise it, and skip multiplying by it.
ONES = {np.dtype(dtype): np.ones((), dtype) for dtype in (np.float32, np.float64)}


@contextmanager
def no_grad() -> Iterator[None]:
    """Keep no record of operations in this block (or decorated function), on this thread."""
    before, state.recording = state.recording, False
    try:
        yield
    finally:
        state.recording = before


def backpropagate(
    root: Tensor, gradient: Array, descent: Array | None = None, parameters: Sequence[Tensor] = ()
) -> None:
    """Apply the chain rule from `root` back to the leaves, and add the results to their `grad`.

    With `descent` (minus the learning rate), an operation may update those `parameters` that nothing else
    uses, and leave their `grad` None. That is plain SGD without ever storing the gradient.
    """
    tensors, uses = _history(root)
    state.descent = descent
    state.descending = frozenset(id(p) for p in parameters if uses[id(p)] == 1)
    gradients = {id(root): gradient if root.node else gradient.copy()}
    try:
        for tensor in tensors:
            dy, node = gradients.pop(id(tensor), None), tensor.node
            if dy is None:
                continue
            if node is None:
                tensor.grad = dy if tensor.grad is None else _add(tensor.grad, dy)
                continue
            for source, dx in zip(node.inputs, node.backward(dy), strict=True):
                if dx is None or source is None or not source.requires_grad:
                    continue
                if not node.on_kernels:
                    dx = _fit(dx, source)
                known = gradients.get(id(source))
                gradients[id(source)] = dx if known is None else _add(known, dx)
    finally:
        state.descent, state.descending = None, frozenset()


def descent_for(*parameters: Tensor | None) -> Array | None:
    """During `backpropagate`: the step to take, if all these parameters may be updated in place."""
    return state.descent if all(p is None or id(p) in state.descending for p in parameters) else None


def _history(root: Tensor) -> tuple[list[Tensor], Counter[int]]:
    """Every tensor that `root` depends on, each before its own inputs, and how often each was used."""
    if not root.requires_grad:
        raise InkgradError("backward() found no tensor with requires_grad=True; was this made under no_grad?")
    tensors, uses = [root], Counter[int]()
    for tensor in tensors:
        for source in tensor.node.inputs if tensor.node else ():
            if source is not None and source.requires_grad:
                if id(source) not in uses:
                    tensors.append(source)
                uses[id(source)] += 1
    tensors.sort(key=lambda tensor: -tensor.node.order if tensor.node else 1)
    return tensors, uses


def _fit(dx: Any, source: Tensor) -> Array:
    """Bring a gradient to its tensor's shape and type. What was broadcast forward is summed backward."""
    dx, shape = np.asarray(dx), source.shape
    if dx.shape != shape:
        extra = dx.ndim - len(shape)
        if extra < 0 or any(size not in (1, got) for size, got in zip(shape, dx.shape[extra:], strict=True)):
            raise ShapeError(f"backward returned a gradient of shape {dx.shape} for an input of shape {shape}")
        stretched = (*range(extra), *(extra + axis for axis, size in enumerate(shape) if size == 1))
        dx = dx.sum(stretched).reshape(shape)
    # A leaf gets a copy: its `grad` is the user's to change, and dx may be another tensor's gradient too.
    return np.array(dx, source.dtype, order="C", copy=True if source.node is None else None)


def _add(a: Array, b: Array) -> Array:
    # A kernel, so that a step that uses a layer twice can be replayed.
    return elementwise.add(np.asarray(a, order="C"), b) if b.size and a.dtype == b.dtype else a + b
