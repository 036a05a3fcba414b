"""`Tensor`: a NumPy array that remembers how it was made. Each operation sits beside its derivative.

In a backward function `dy` is the gradient of the result. The tape undoes broadcasting, so none is undone here.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from inkgrad.autograd import tape
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.launch import Program
from inkgrad.kernels.memory import Array

Axis = int | tuple[int, ...] | None


class Tensor:
    """An array with an optional gradient. `data` and `grad` are NumPy arrays, and both can be written.

    A NumPy array is shared and keeps its type; Python floats become float32.
    """

    __slots__ = ("__weakref__", "_data", "_grad", "_requires_grad", "node")
    __array_priority__ = 1000  # `array * tensor` comes here, and keeps its gradient
    __hash__ = object.__hash__

    def __init__(self, data: Any, requires_grad: bool = False, dtype: DTypeLike | None = None) -> None:
        array = np.asarray(data, dtype)
        if array.dtype.kind not in "biuf":
            raise InkgradError(f"a Tensor holds numbers, not {array.dtype}")
        from_python = not isinstance(data, np.ndarray | np.generic | Tensor) and dtype is None
        if (requires_grad and array.dtype not in tape.ONES) or (from_python and array.dtype.kind == "f"):
            array = array.astype(np.float32)
        self._data: Array = array
        self._grad: Array | None = None
        self._requires_grad = requires_grad
        self.node: tape.Node | None = None

    @property
    def data(self) -> Array:
        return self._data

    @data.setter
    def data(self, values: Any) -> None:
        if values is not self._data:  # `p.data -= step` hands back the same array
            self._data = np.array(values, self.dtype, order="C")
            Program.edits += 1

    @property
    def grad(self) -> Array | None:
        return self._grad

    @grad.setter
    def grad(self, values: Any) -> None:
        gradient = None if values is None else np.asarray(values, self._data.dtype, order="C")
        if gradient is not None and gradient.shape != self._data.shape:
            raise ShapeError(f"a gradient of shape {gradient.shape} does not fit a tensor of shape {self.shape}")
        self._grad = gradient

    @property
    def requires_grad(self) -> bool:
        return self._requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if wanted and self.dtype not in tape.ONES:
            self._data = self._data.astype(np.float32)
        self._requires_grad = wanted
        Program.edits += self.node is None

    def backward(self, gradient: Any = None) -> None:
        """Add d(self)/d(t) to `t.grad`, for each tensor t made with requires_grad=True that self depends on."""
        if gradient is None and self.size != 1:
            raise ShapeError(f"backward() needs one number, not shape {self.shape}; take a sum() or mean() first")
        if gradient is None:
            seed = np.ones_like(self._data) if self.ndim else tape.ONES.get(self.dtype, self._data)
        elif (seed := np.array(gradient, self.dtype, order="C")).shape != self.shape:
            raise ShapeError(f"a gradient of shape {seed.shape} does not fit a tensor of shape {self.shape}")
        tape.backpropagate(self, seed)

    # Looking at it

    @property
    def shape(self) -> tuple[int, ...]:
        return self._data.shape

    @property
    def ndim(self) -> int:
        return self._data.ndim

    @property
    def size(self) -> int:
        return self._data.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._data.dtype

    def numpy(self) -> Array:
        return self._data

    def item(self) -> Any:
        return self._data.item()

    def tolist(self) -> Any:
        return self._data.tolist()

    def detach(self) -> Tensor:
        """The same numbers, cut off from the tape."""
        return Tensor(self._data)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._data, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._data)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self._data)

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return self._data.__index__()

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        numbers = np.array2string(self._data, precision=4, separator=", ", prefix="Tensor(")
        return f"Tensor({numbers}{', requires_grad=True' if self._requires_grad else ''})"

    # Arithmetic

    def __add__(self, other: Any) -> Tensor:
        a, b = _operands(self, other)
        return result(a + b, (self, other), lambda dy: (dy, dy))

    def __sub__(self, other: Any) -> Tensor:
        a, b = _operands(self, other)
        return result(a - b, (self, other), lambda dy: (dy, -dy))

    def __mul__(self, other: Any) -> Tensor:
        a, b = _operands(self, other)
        return result(a * b, (self, other), lambda dy: (dy * b, dy * a if wants(other) else None))

    def __truediv__(self, other: Any) -> Tensor:
        a, b = _operands(self, other)
        y = a / b
        return result(y, (self, other), lambda dy: (dy / b, -dy * y / b if wants(other) else None))

    def __pow__(self, other: Any) -> Tensor:
        a, b = _operands(self, other)
        y = a**b

        def backward(dy: Array) -> tuple[Any, Any]:
            # x**0 and 0**x are flat, where the formulas would give 0 * infinity.
            da = dy * b * a ** (b - 1 + (b == 0)) if wants(self) else None
            return da, dy * y * np.log(np.where(a == 0, 1, a)) if wants(other) else None

        return result(y, (self, other), backward)

    def __neg__(self) -> Tensor:
        return result(-self._real(), (self,), lambda dy: (-dy,))

    def __matmul__(self, other: Any) -> Tensor:
        from inkgrad.autograd.linear import matrix_product  # which is built on Tensor

        return matrix_product(self, as_tensor(other))

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Any) -> Tensor:
        return -self + other

    def __rtruediv__(self, other: Any) -> Tensor:
        return self._alike(other) / self

    def __rpow__(self, other: Any) -> Tensor:
        return self._alike(other) ** self

    def __rmatmul__(self, other: Any) -> Tensor:
        return as_tensor(other) @ self

    def __iadd__(self, other: Any) -> Tensor:
        return self._update(Tensor.__add__, other)

    def __isub__(self, other: Any) -> Tensor:
        return self._update(Tensor.__sub__, other)

    def __imul__(self, other: Any) -> Tensor:
        return self._update(Tensor.__mul__, other)

    def __itruediv__(self, other: Any) -> Tensor:
        return self._update(Tensor.__truediv__, other)

    def sqrt(self) -> Tensor:
        y = np.sqrt(self._real())
        return result(y, (self,), lambda dy: (dy / (2 * y),))

    def abs(self) -> Tensor:
        x = self._data
        return result(np.abs(x), (self,), lambda dy: (dy * np.sign(x),))

    __abs__ = abs

    def exp(self) -> Tensor:
        y = np.exp(self._real())
        return result(y, (self,), lambda dy: (dy * y,))

    def log(self) -> Tensor:
        x = self._real()
        return result(np.log(x), (self,), lambda dy: (dy / x,))

    def tanh(self) -> Tensor:
        y = np.tanh(self._real())
        return result(y, (self,), lambda dy: (dy * (1 - y * y),))

    def sigmoid(self) -> Tensor:
        with np.errstate(over="ignore"):  # 1 / infinity is the right answer
            y = 1 / (1 + np.exp(-self._real()))
        return result(y, (self,), lambda dy: (dy * y * (1 - y),))

    def maximum(self, other: Any) -> Tensor:
        """The larger at each place. On a tie the gradient goes to `other`, so maximum(x, 0) is ReLU."""
        a, b = _operands(self, other)
        return result(
            np.maximum(a, b), (self, other), lambda dy: (dy * (a > b), dy * (a <= b) if wants(other) else None)
        )

    def minimum(self, other: Any) -> Tensor:
        return -(-self).maximum(-self._alike(other))

    def clip(self, low: Any = None, high: Any = None) -> Tensor:
        raised = self if low is None else self.maximum(low)
        return raised if high is None else raised.minimum(high)

    # Reductions

    def sum(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        x = self._data
        kept = x.sum(axis, keepdims=True)
        y = kept if keepdims else np.squeeze(kept, axis)
        return result(y, (self,), lambda dy: (np.broadcast_to(dy.reshape(kept.shape), x.shape),))

    def mean(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        total = self.sum(axis, keepdims)
        return total / (self.size // max(total.size, 1))

    def max(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        """The largest values. Ties share the gradient."""
        x = self._data
        kept = x.max(axis, keepdims=True)

        def backward(dy: Array) -> tuple[Array]:
            winners = x == kept
            return (dy.reshape(kept.shape) * winners / winners.sum(axis, keepdims=True),)

        return result(kept if keepdims else np.squeeze(kept, axis), (self,), backward)

    def min(self, axis: Axis = None, keepdims: bool = False) -> Tensor:
        return -(-self).max(axis, keepdims)

    def argmax(self, axis: int | None = None) -> Tensor:
        return Tensor(self._data.argmax(axis))

    def argmin(self, axis: int | None = None) -> Tensor:
        return Tensor(self._data.argmin(axis))

    # Rearranging

    def reshape(self, *shape: Any) -> Tensor:
        x, sizes = self._data, _spread(shape)
        try:
            y = x.reshape(sizes)
        except ValueError as error:
            raise ShapeError(f"cannot reshape {x.shape} to {sizes}") from error
        return result(y, (self,), lambda dy: (dy.reshape(x.shape),))

    def flatten(self, start: int = 0) -> Tensor:
        """Merge the axes from `start` on."""
        return self.reshape(*self.shape[:start], math.prod(self.shape[start:]))

    def transpose(self, *axes: Any) -> Tensor:
        """Reorder the axes as NumPy does; with none given, reverse them."""
        order = [axis % self.ndim for axis in _spread(axes)] or list(reversed(range(self.ndim)))
        return result(self._data.transpose(order), (self,), lambda dy: (dy.transpose(np.argsort(order)),))

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def astype(self, dtype: DTypeLike) -> Tensor:
        y = self._data.astype(dtype)
        return result(y, (self,), lambda dy: (dy,)) if y.dtype in tape.ONES else Tensor(y)

    def __getitem__(self, index: Any) -> Tensor:
        x, index = self._data, tuple(map(_values, index)) if isinstance(index, tuple) else _values(index)

        def backward(dy: Array) -> tuple[Array]:
            dx = np.zeros_like(x)
            np.add.at(dx, index, dy)  # an element picked twice gets both gradients
            return (dx,)

        return result(x[index], (self,), backward)

    # Comparisons give tensors of booleans, which have no gradient

    def __eq__(self, other: Any) -> Tensor:  # type: ignore[override]
        return Tensor(np.equal(*_operands(self, other)))

    def __ne__(self, other: Any) -> Tensor:  # type: ignore[override]
        return Tensor(np.not_equal(*_operands(self, other)))

    def __lt__(self, other: Any) -> Tensor:
        return Tensor(np.less(*_operands(self, other)))

    def __le__(self, other: Any) -> Tensor:
        return Tensor(np.less_equal(*_operands(self, other)))

    def __gt__(self, other: Any) -> Tensor:
        return Tensor(np.greater(*_operands(self, other)))

    def __ge__(self, other: Any) -> Tensor:
        return Tensor(np.greater_equal(*_operands(self, other)))

    def __and__(self, other: Any) -> Tensor:
        return Tensor(self._data & _values(other))

    def __or__(self, other: Any) -> Tensor:
        return Tensor(self._data | _values(other))

    def __invert__(self) -> Tensor:
        return Tensor(~self._data)

    def _real(self) -> Array:
        """The numbers as floats, so that uint8 pixels never wrap round."""
        return self._data if self._data.dtype in tape.ONES else self._data.astype(np.float32)

    def _alike(self, other: Any) -> Tensor:
        return other if isinstance(other, Tensor) else Tensor(other, dtype=self._real().dtype)

    def _update(self, operation: Callable[[Tensor, Any], Tensor], other: Any) -> Tensor:
        """`a += b` changes a itself, as an optimizer expects, unless the tape needs the old value."""
        updated = operation(self, other)
        if updated.node is None and self.dtype in tape.ONES and updated.shape == self.shape:
            self._data[...] = updated._data
            return self
        if self._requires_grad and self.node is None:
            raise InkgradError("change a parameter inside `with no_grad():`, or through its `.data`")
        return updated


def as_tensor(values: Any) -> Tensor:
    return values if isinstance(values, Tensor) else Tensor(values)


def wants(source: Any) -> bool:
    """Whether an input needs its gradient."""
    return isinstance(source, Tensor) and source._requires_grad


def result(y: Any, inputs: Sequence[Any], backward: tape.Backward, on_kernels: bool = False) -> Tensor:
    """Wrap an operation's result and, if an input needs a gradient, put `backward` on the tape."""
    tensor = Tensor.__new__(Tensor)
    tensor._data, tensor._grad, tensor._requires_grad, tensor.node = np.asarray(y), None, False, None
    if tape.state.recording:
        sources = [source if wants(source) else None for source in inputs]
        if any(source is not None for source in sources):
            tensor._requires_grad, tensor.node = (True, tape.Node(tape.next_order(), sources, backward, on_kernels))
    return tensor


def _values(operand: Any) -> Any:
    return operand._data if isinstance(operand, Tensor) else operand


def _operands(tensor: Tensor, other: Any) -> tuple[Any, Any]:
    """Both sides as NumPy takes them, with a type that neither overflows nor turns float32 into float64."""
    a, b = tensor._data, _values(other)
    if isinstance(b, int | float | np.generic):
        b = b.item() if isinstance(b, np.generic) else b
        return (a if a.dtype == np.int64 and isinstance(b, int) else tensor._real()), b
    b = np.asarray(b)
    if a.shape != b.shape and any(
        m != n and m != 1 and n != 1 for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False)
    ):
        raise ShapeError(f"shapes {a.shape} and {b.shape} do not broadcast together")
    if tape.state.in_loss and a.size == b.size > 1 and {a.shape, b.shape} == {(a.size,), (a.size, 1)}:
        raise ShapeError(f"the loss broadcasts {a.shape} against {b.shape} to a square; reshape one to the other")
    if a.dtype == b.dtype and a.dtype in (np.float32, np.float64, np.int64):
        return a, b
    # A float tensor decides the type; a plain float64 array beside it does not.
    floats = [t.dtype for t in (tensor, other) if isinstance(t, Tensor) and t.dtype in tape.ONES]
    dtype = np.result_type(np.float32, *floats)
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def _spread(sizes: tuple[Any, ...]) -> tuple[int, ...]:
    """Accept f(2, 3) and f((2, 3)) alike."""
    return tuple(sizes[0]) if len(sizes) == 1 and isinstance(sizes[0], tuple | list) else sizes
