"""`Tensor`: an array that remembers how it was made. Its operations, with their derivatives, are in `inkgrad.ops`."""

import itertools
import math
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from inkgrad.autograd import indexing, numpy_bridge, tape
from inkgrad.autograd.cell import Cell
from inkgrad.autograd.gradient import Gradient, PendingGradient
from inkgrad.autograd.trace import state, together
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import Array, aligned
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops import elementwise, movement, reductions
from inkgrad.ops.node import BOOL, FLOAT32, FLOAT64, FLOATS, INT64, Op, as_type, axis_of, float_type, number_type
from inkgrad.ops.products import MATMUL

Axes = int | Sequence[int] | None


def _unary(op: Op) -> Callable[[Tensor], Tensor]:
    return lambda self: self.apply(op, ())


def _binary(op: Op) -> Callable[[Tensor, Any], Tensor]:
    return lambda self, other: self.apply(op, (), other if isinstance(other, Tensor) else self.operand(other))


def _reflected(op: Op) -> Callable[[Tensor, Any], Tensor]:
    return lambda self, other: self.operand(other).apply(op, (), self)


def _in_place(operation: Callable[[Tensor, Any], Tensor]) -> Callable[[Tensor, Any], Tensor]:
    return lambda self, other: together(self._change, operation, other)


def _reduction(op: Op) -> Callable[..., Tensor]:
    def method(self: Tensor, axis: Axes = None, keepdims: bool = False, **habits: Any) -> Tensor:
        return self.apply(op, (checked_axes(axis, habits), bool(keepdims)))

    return method


def _habit(advice: str) -> Callable[..., Any]:
    def method(self: Tensor, *arguments: Any, **options: Any) -> Any:
        raise InkgradError(advice)

    return method


class Top(NamedTuple):
    values: Tensor
    indices: Tensor


class _Size(int):
    __call__ = _habit("size is the number of elements, as in NumPy; for PyTorch's x.size(0) write x.shape[0]")


class Tensor(Cell):
    """An array with an optional gradient. `data` and `grad` are NumPy arrays, and both can be written.

    A NumPy array is shared and keeps its type; Python floats become float32.
    """

    __hash__ = object.__hash__
    _part_of: tuple[Any, tuple[Any, ...]] | None = None  # (a weak reference to the whole, the way here from it)
    _grad: Tensor | str | None = None  # a text says why it cannot have one

    def __init__(self, data: Any, requires_grad: bool = False, dtype: DTypeLike | None = None) -> None:
        data = data.tensor if isinstance(data, PendingGradient) else data
        if isinstance(data, Tensor):
            if data.has_history and state.recording and not requires_grad and dtype is None:
                raise InkgradError("Tensor(t) would cut t's gradient; use t itself, or t.detach() if that is meant")
            wanted = dtype or (float_type(data.dtype) if requires_grad else data.dtype)
            self._value = (data if wanted == data.dtype else data.astype(wanted)).apply(elementwise.DETACH, ())._value
            self.requires_grad = requires_grad
            return
        try:
            array = np.asarray(data, dtype)
        except InkgradError:
            raise
        except (TypeError, ValueError, OverflowError) as error:
            raise InkgradError(f"a Tensor holds a rectangular array of numbers: {error}") from None
        if array.dtype.kind not in "biuf":
            raise InkgradError(f"a Tensor holds numbers, not {array.dtype}")
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        from_python = not isinstance(data, np.ndarray | np.generic) and dtype is None
        if (requires_grad or array.dtype.kind == "f") and (from_python or array.dtype not in FLOATS):
            array = array.astype(np.float32)
        self._array, self._learns = array, bool(requires_grad)

    # Numbers and gradients

    @property
    def data(self) -> Array:
        return self.share()

    @data.setter
    def data(self, values: Any) -> None:
        if values is not self.share():  # `p.data -= step` hands back the same array
            self._array = aligned(Tensor(values, dtype=self.dtype).numbers(), self.dtype)

    @property
    def grad(self) -> Any:
        gradient = self.gradient()
        if gradient is None or (gradient._value is not None and gradient._value.trace is not None):
            return None if gradient is None else PendingGradient(gradient)
        return gradient.share().view(Gradient)

    @grad.setter
    def grad(self, values: Any) -> None:
        gradient = None if values is None else Tensor(values, dtype=self.dtype)
        self._grad = gradient if gradient is None else self._fitting(gradient)

    def gradient(self) -> Tensor | None:
        """`grad` as a tensor."""
        if isinstance(self._grad, str):
            raise InkgradError(self._grad)
        return None if self._grad is None else self._fitting(self._grad)

    @property
    def requires_grad(self) -> bool:
        return self._learns if (value := self._value) is None else value.node.taped

    @requires_grad.setter
    def requires_grad(self, wanted: bool) -> None:
        if bool(wanted) == self.requires_grad:
            return
        self._part_of = None
        if wanted and self.dtype not in FLOATS:
            self._array, self._value = self.numbers().astype(np.float32), None
        if self._value is None:
            self._learns, self._history = bool(wanted), None
        else:
            together(lambda: self.become(self.apply(elementwise.LEAF if wanted else elementwise.DETACH, ())))

    def requires_grad_(self, wanted: bool = True) -> Tensor:
        self.requires_grad = wanted
        return self

    def retain_grad(self) -> None:
        """Nothing to do: every tensor that is still held gets its gradient."""

    def backward(self, gradient: Any = None, retain_graph: bool = True, create_graph: bool = False) -> None:
        """Add d(self)/d(t) to `t.grad`, for each tensor t that self depends on and that needs a gradient."""
        if create_graph:
            raise InkgradError(
                "a gradient has no gradient of its own here; take a finite difference of two in its place"
            )
        if gradient is None and self.size != 1:
            raise ShapeError(f"backward() needs one number, not shape {self.shape}; take a sum() or mean() first")
        seed = None if gradient is None else self._fitting(Tensor(gradient, dtype=self.dtype))
        together(tape.backpropagate, self, seed)

    def detach(self) -> Tensor:
        """The same numbers, cut off from the tape."""
        return self.part(elementwise.DETACH, ())

    def clone(self) -> Tensor:
        """A tensor of its own, through which the gradient flows."""
        return self.apply(elementwise.CAST, (self.dtype.str,))

    copy = clone

    # Looking at it

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return _Size(math.prod(self.shape))

    def numpy(self) -> Array:
        return self.share()

    def item(self) -> Any:
        if self.size != 1:
            raise ShapeError(f"a tensor of shape {self.shape} is not one number; take a mean(), any() or all() first")
        return self.numbers().item()

    def tolist(self) -> Any:
        return self.numbers().tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if numpy_bridge.needs_gradient(self):
            raise numpy_bridge.refusal("turning it into a NumPy array")
        return np.array(self.share(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return numpy_bridge.call_ufunc(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: dict[str, Any]) -> Any:
        return numpy_bridge.call_function(function, arguments, options, function.__name__)

    def __len__(self) -> int:
        return self.shape[axis_of(self.shape, 0)]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        return self.numbers().__index__()

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        numbers = np.array2string(self.numbers(), precision=4, separator=", ", prefix="Tensor(")
        return f"Tensor({numbers}{', requires_grad=True' if self.requires_grad else ''})"

    def __getstate__(self) -> tuple[dict[str, Any], bool]:
        """A copy has the numbers and the gradient, but not the history."""
        self.share()
        private, state = self.is_private(), vars(self) | {"_history": None, "_part_of": None}
        return state | ({"_learns": False, "_grad": None} if self.has_history else {}), private

    def __setstate__(self, saved: tuple[dict[str, Any], bool]) -> None:
        for name, value in saved[0].items():
            setattr(self, name, value)
        if saved[1]:  # an unpickled array lies in memory that would seem shared for ever
            self._array = aligned(self._array, self._array.dtype)

    # Arithmetic

    __add__, __radd__ = _binary(elementwise.ADD), _reflected(elementwise.ADD)
    __sub__, __rsub__ = _binary(elementwise.SUBTRACT), _reflected(elementwise.SUBTRACT)
    __mul__, __rmul__ = _binary(elementwise.MULTIPLY), _reflected(elementwise.MULTIPLY)
    __truediv__, __rtruediv__ = _binary(elementwise.DIVIDE), _reflected(elementwise.DIVIDE)
    __matmul__, __rmatmul__ = _binary(MATMUL), _reflected(MATMUL)
    __rpow__ = _reflected(elementwise.POWER)
    __iadd__, __isub__ = _in_place(operator.add), _in_place(operator.sub)
    __imul__, __itruediv__ = _in_place(operator.mul), _in_place(operator.truediv)
    __neg__ = _unary(elementwise.NEGATE)
    __abs__ = abs = _unary(elementwise.ABSOLUTE)
    sqrt, exp = _unary(elementwise.SQRT), _unary(elementwise.EXP)
    log, log1p = _unary(elementwise.LOG), _unary(elementwise.LOG1P)
    sin, cos, erf = _unary(elementwise.SIN), _unary(elementwise.COS), _unary(elementwise.ERF)
    tanh, sigmoid = _unary(elementwise.TANH), _unary(elementwise.SIGMOID)
    relu, sign, floor = _unary(elementwise.RELU), _unary(elementwise.SIGN), _unary(elementwise.FLOOR)

    def __pow__(self, other: Any) -> Tensor:
        if isinstance(other, int | float) and other in elementwise.FIXED_EXPONENTS:
            return self.apply(elementwise.FIXED_POWER, (other if other % 1 else int(other),))
        return self.apply(elementwise.POWER, (), self.operand(other))

    def __floordiv__(self, other: Any) -> Tensor:
        other = self.operand(other)
        return (self.astype(FLOAT64) / other).floor().astype(number_type(self.dtype, other.dtype))

    def __mod__(self, other: Any) -> Tensor:
        return self - self // other * other

    def maximum(self, other: Any) -> Tensor:
        """The larger at each place. On a tie the gradient goes to `other`, so maximum(x, 0) is ReLU."""
        if isinstance(other, int | float) and other == 0 and self.dtype in FLOATS:
            return self.relu()
        return self.apply(elementwise.MAXIMUM, (), self.operand(other))

    def minimum(self, other: Any) -> Tensor:
        return -(-self).maximum(-self.operand(other))

    def clip(self, min: Any = None, max: Any = None, *, low: Any = None, high: Any = None) -> Tensor:
        """The gradient passes wherever nothing was changed, the bounds included."""
        low, high = low if min is None else min, high if max is None else max
        raised = self if low is None else self.operand(low).where(self < low, self)
        return raised if high is None else raised.operand(high).where(raised > high, raised)

    clamp = clip

    def where(self, condition: Any, other: Any) -> Tensor:
        """Its own numbers where the condition holds, and `other` elsewhere."""
        if not isinstance(condition, Tensor):
            condition = self.number(condition, BOOL) if isinstance(condition, bool) else Tensor(condition)
        return condition.apply(elementwise.WHERE, (), self, self.operand(other))

    def masked_fill(self, mask: Any, value: Any) -> Tensor:
        return self.operand(value).where(mask, self)

    def astype(self, dtype: DTypeLike) -> Tensor:
        same = self.dtype == (dtype := as_type(dtype))  # then a user still gets a tensor of their own to change
        return self if same and state.literal else self.apply(elementwise.CAST, (dtype.str,))

    # Comparisons give tensors of booleans, which have no gradient

    __lt__, __gt__ = _binary(elementwise.LESS), _reflected(elementwise.LESS)
    __le__, __ge__ = _binary(elementwise.AT_MOST), _reflected(elementwise.AT_MOST)
    __and__ = __rand__ = _binary(elementwise.AND)
    __or__ = __ror__ = _binary(elementwise.OR)
    __xor__ = __rxor__ = _binary(elementwise.XOR)
    __invert__ = _unary(elementwise.NOT)

    def __eq__(self, other: Any) -> Any:
        return (
            False if other is None or isinstance(other, str) else self.apply(elementwise.EQUAL, (), self.operand(other))
        )

    def __ne__(self, other: Any) -> Any:
        return True if other is None or isinstance(other, str) else ~(self == other)

    # Reductions. Of equal largest values, `max` shares the gradient among all and `argmax` names the first.

    sum, mean, max = _reduction(reductions.SUM), _reduction(reductions.MEAN), _reduction(reductions.MAX)
    logsumexp, argmax = _reduction(reductions.LOG_SUM_EXP), _reduction(reductions.ARGMAX)

    def min(self, axis: Axes = None, keepdims: bool = False, **habits: Any) -> Tensor:
        return -(-self).max(axis, keepdims, **habits)

    def argmin(self, axis: int | None = None, keepdims: bool = False, **habits: Any) -> Tensor:
        return (-self).argmax(axis, keepdims, **habits)

    def any(self, axis: Axes = None, keepdims: bool = False, **habits: Any) -> Tensor:
        return (self != 0).sum(axis, keepdims, **habits) > 0

    def all(self, axis: Axes = None, keepdims: bool = False, **habits: Any) -> Tensor:
        return (self == 0).sum(axis, keepdims, **habits) == 0

    def var(self, axis: Axes = None, keepdims: bool = False, *, correction: float = 1, **habits: Any) -> Tensor:
        """The squares are divided by n - correction. As in PyTorch, and unlike NumPy, that is n - 1 at first."""
        correction = habits.pop("ddof", habits.pop("unbiased", correction))
        return self.apply(reductions.VARIANCE, (checked_axes(axis, habits), bool(keepdims), float(correction)))

    def std(self, axis: Axes = None, keepdims: bool = False, **options: Any) -> Tensor:
        variance = self.var(axis, keepdims, **options)
        return variance.where(variance > 0, 1).sqrt().where(variance > 0, variance)  # flat at 0, and not NaN

    def cumsum(self, axis: int | None = None, **habits: Any) -> Tensor:
        x = self.flatten() if checked_axes(axis, habits) is None else self
        wide = x if x.dtype in FLOATS else x.astype(FLOAT64)
        sums = wide.apply(reductions.RUNNING_SUM, (axis_of(x.shape, axis or 0),))
        return sums if x.dtype in FLOATS else sums.astype(INT64)

    def topk(self, k: int, axis: int = -1, largest: bool = True, **habits: Any) -> Top:
        """The k largest values along an axis, in order, and their places."""
        keys = self.detach().astype(FLOAT64).swapaxes(checked_axes(axis, habits), -1)
        if not isinstance(k, int | np.integer) or not 0 <= k <= keys.shape[-1]:
            raise ShapeError(f"cannot take the top {k} along axis {axis} of shape {self.shape}")
        places = (keys if largest else -keys).apply(reductions.DESCENDING_ORDER, ())[..., :k].swapaxes(axis, -1)
        return Top(self.gather(axis, places), places)

    def softmax(self, axis: int = -1, **habits: Any) -> Tensor:
        """exp(self), scaled to sum to 1 along the axis."""
        return self.apply(reductions.SOFTMAX, (checked_axes(axis, habits),))

    def log_softmax(self, axis: int = -1, **habits: Any) -> Tensor:
        """log(softmax(self)), without ever reaching log(0)."""
        return self.apply(reductions.LOG_SOFTMAX, (checked_axes(axis, habits),))

    # Rearranging

    def reshape(self, *shape: Any) -> Tensor:
        return self.part(movement.RESHAPE, (sizes(shape),))

    def flatten(self, start: int = 0, end: int = -1, **habits: Any) -> Tensor:
        """Merge the axes from `start` to `end`."""
        return self.part(movement.FLATTEN, (checked_axes(start, habits), checked_axes(end)))

    def squeeze(self, axis: Axes = None, **habits: Any) -> Tensor:
        """Drop these axes, or all, where their size is 1."""
        gone = reductions.axes_of(self.shape, checked_axes(axis, habits))
        return self[tuple(0 if size == 1 and each in gone else slice(None) for each, size in enumerate(self.shape))]

    def unsqueeze(self, axis: int = 0, **habits: Any) -> Tensor:
        return self[(*[slice(None)] * axis_of((*self.shape, 1), checked_axes(axis, habits)), None)]

    def permute(self, *axes: Any) -> Tensor:
        """Axis i of the result is axis axes[i] of this."""
        shape = self.shape
        return self.part(movement.PERMUTE, (tuple([axis_of(shape, axis) for axis in sizes(axes)]),))

    def transpose(self, *axes: Any) -> Tensor:
        """Reorder the axes as NumPy does; with none given, reverse them."""
        order = [axis_of(self.shape, axis) for axis in sizes(axes)]
        if len(axes) == 2 and (order != [1, 0] or self.ndim != 2):
            raise ShapeError(
                f"transpose takes the new order of all the axes, as in NumPy; to swap two, write x.swapaxes{axes}"
            )
        return self.permute(order or list(reversed(range(self.ndim))))

    def swapaxes(self, first: Any, second: Any) -> Tensor:
        order = list(range(self.ndim))
        first, second = axis_of(self.shape, first), axis_of(self.shape, second)
        order[first], order[second] = second, first
        return self.part(movement.PERMUTE, (tuple(order),))

    @property
    def T(self) -> Tensor:
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        """Each matrix of a stack, transposed."""
        return self.swapaxes(-2, -1)

    def broadcast_to(self, *shape: Any) -> Tensor:
        fits = (shape := sizes(shape)) == self.shape and state.calls is None  # a saved graph serves other sizes too
        return self if fits else self.apply(movement.EXPAND, (shape,))

    def pad(self, widths: Any, value: float = 0) -> Tensor:
        """`widths` is a (before, after) pair for each axis, as in NumPy. One pair, or one number, serves for all."""
        try:
            pairs = tuple(map(sizes, np.broadcast_to(widths, (self.ndim, 2)).tolist()))
        except ValueError:
            raise ShapeError(
                f"pad takes a (before, after) pair for each axis of {self.shape}, as in NumPy, not {widths}"
            ) from None
        if np.ndim(widths) == 1 and len(widths) == 2 and self.ndim > 1:
            raise ShapeError(
                f"NumPy would pad every axis by {widths}, and PyTorch only the last; give a pair for each axis"
            )
        padded = self.apply(movement.PAD, (pairs,))
        return (
            padded.where((self.detach().where(False, 1) != 0).apply(movement.PAD, (pairs,)), value) if value else padded
        )

    def split(self, size: int | Sequence[int], axis: int = 0, **habits: Any) -> list[Tensor]:
        """Pieces of this size, of which the last may be smaller, or of these sizes."""
        axis = axis_of(self.shape, checked_axes(axis, habits))
        length, given, listed = self.shape[axis], sizes((size,)), isinstance(size, tuple | list)
        lengths = given if listed else given * -(-length // max(given[0], 1))
        if min(given, default=0) < (not listed) or (listed and sum(given) != length):
            raise ShapeError(f"cannot split an axis of {length} into pieces of {size}")
        ends = itertools.pairwise(itertools.accumulate(lengths, initial=0))
        return [self[(*[slice(None)] * axis, slice(*each))] for each in ends]

    def chunk(self, count: int, axis: int = 0, **habits: Any) -> list[Tensor]:
        """`split` into this many pieces."""
        return self.split(
            -(-self.shape[axis_of(self.shape, checked_axes(axis, habits))] // max(count, 1)) * (count > 0), axis
        )

    def gather(self, axis: int = 0, index: Any = None, **habits: Any) -> Tensor:
        """For axis 1, result[i, j] = self[i, index[i, j]]."""
        axis, index = axis_of(self.shape, checked_axes(axis, habits)), indexing.as_indices(self, index)
        if index.ndim != self.ndim or index.dtype == BOOL:
            raise ShapeError(
                f"gather needs whole numbers with as many axes as {self.shape}, not {index.dtype} of {index.shape}"
            )
        along = [
            tuple(size if other == each else 1 for other in range(self.ndim)) for each, size in enumerate(index.shape)
        ]
        return self[tuple(index if each == axis else self.positions(shape) for each, shape in enumerate(along))]

    __getitem__ = indexing.get

    def __setitem__(self, index: Any, values: Any) -> None:
        together(self._change, lambda x, values: indexing.replaced(x, index, x.operand(values)), values, True)

    view = _habit("write x.reshape(...) for PyTorch's x.view(...); it never copies in a compiled step")
    contiguous = _habit("leave out .contiguous(): reshape works on any tensor")
    expand = _habit("write x.broadcast_to(shape) for PyTorch's x.expand(...), or let the next operation broadcast")
    ravel = _habit("write x.flatten() for x.ravel()")
    nonzero = _habit("index with the mask itself, or take np.nonzero(x.numpy())")
    dim = _habit("write x.ndim for PyTorch's x.dim()")

    # For operations

    def operand(self, other: Any) -> Tensor:
        """`other` in a type that neither overflows nor turns float32 into float64."""
        if type(other) in (float, int) and (dtype := self.dtype) is FLOAT32:
            return self.number(other, dtype)
        if isinstance(other, int | float | np.generic) and not isinstance(
            other, np.str_ | np.bytes_ | np.complexfloating
        ):
            number, dtype = other.item() if isinstance(other, np.generic) else other, self.dtype
            if dtype not in FLOATS:
                dtype = (
                    BOOL
                    if dtype == BOOL and isinstance(number, bool)
                    else number_type(dtype)
                    if isinstance(number, int)
                    else FLOAT32
                )
            return self.number(number, dtype)
        tensor = as_tensor(other if isinstance(other, Tensor | PendingGradient) else _as_array(other))
        if tensor is other or tensor.dtype.kind != "f" or tensor.dtype == float_type(self.dtype):
            return tensor
        return Tensor(other, dtype=float_type(self.dtype))

    def part(self, op: Op, settings: tuple[Any, ...]) -> Tensor:
        """`apply`, for what would be a view in NumPy."""
        part, known = self.apply(op, settings), self._part_of
        whole, way = known if known and known[0]() is not None else (weakref.ref(self), ())
        part._part_of = whole, (*way, (op, settings))
        return part

    @classmethod
    def literal(cls, value: float, dtype: np.dtype[Any] = BOOL) -> Tensor:
        """A number that is part of the graph."""
        return cls.source(elementwise.CONSTANT, (value, dtype.str))

    @classmethod
    def positions(cls, shape: Shape) -> Tensor:
        """0, 1, 2, ... in this shape."""
        return cls.source(elementwise.POSITION, (shape,))

    def _fitting(self, gradient: Tensor) -> Tensor:
        if gradient.shape != self.shape:
            raise ShapeError(f"a gradient of shape {gradient.shape} does not fit a tensor of shape {self.shape}")
        return gradient

    def _change(self, operation: Callable[[Tensor, Any], Tensor], other: Any, assigns: bool = False) -> Tensor:
        """`a += b` changes a itself, on the tape or off it, unless the result has another shape or kind of number."""
        if self._part_of and (whole := self._part_of[0]()) is not None and whole is not self:
            indexing.write_through(whole, self._part_of[1], lambda part: operation(part, other), assigns)
        learns = self.requires_grad and not self.has_history
        if learns and state.recording:
            raise InkgradError("change a parameter inside `with no_grad():`, or through its `.data`")
        if self.has_history and not state.recording:
            raise InkgradError("under no_grad this would change a tensor behind its gradient's back; detach() it first")
        result = operation(self, other)
        if result.shape != self.shape or (result.dtype != self.dtype and self.dtype not in FLOATS):
            if learns:
                raise ShapeError(f"a parameter of shape {self.shape} cannot take a result of shape {result.shape}")
            return result
        result = result if result.dtype == self.dtype else result.astype(self.dtype)
        self.become(result.apply(elementwise.LEAF, ()) if learns else result)
        return self


Cell.result_type = Tensor


def as_tensor(values: Any) -> Tensor:
    return (
        values
        if isinstance(values, Tensor)
        else values.tensor
        if isinstance(values, PendingGradient)
        else Tensor(values)
    )


def sizes(given: Sequence[Any]) -> tuple[int, ...]:
    """Accept f(2, 3) and f((2, 3)) alike."""
    try:
        return tuple(map(operator.index, given[0] if len(given) == 1 and isinstance(given[0], tuple | list) else given))
    except TypeError:
        raise ShapeError(f"sizes and axes must be whole numbers, not {given}") from None


def _as_array(values: Any) -> Any:
    """Python floats keep all their digits until it is known what they meet."""
    return values if isinstance(values, np.ndarray) or Tensor(values).dtype.kind != "f" else np.asarray(values)


def checked_axes(axis: Any, habits: dict[str, Any] | None = None) -> Any:
    for name in habits or ():
        ours = {"dim": "axis", "keepdim": "keepdims", "start_dim": "start", "end_dim": "end"}.get(name)
        raise InkgradError(f"write {ours}= for PyTorch's {name}=" if ours else f"there is no argument called {name}")
    if axis is None or type(axis) is int:
        return axis
    return sizes(axis) if isinstance(axis, tuple | list) else sizes((axis,))[0]
