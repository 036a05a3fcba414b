"""Operations that are functions and not methods, and the two ways to add your own."""

import functools
import inspect
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from inkgrad.autograd.tensor import Tensor, as_tensor, checked_axes, sizes
from inkgrad.autograd.trace import Value, next_order, state
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import Array, aligned
from inkgrad.ops.movement import CONCATENATE
from inkgrad.ops.node import FLOATS, Node, Op, as_type, axis_of, whole_numbers


def maximum(a: Any, b: Any) -> Tensor:
    """The larger at each place."""
    return a.maximum(b) if isinstance(a, Tensor) else as_tensor(b).maximum(a)


def minimum(a: Any, b: Any) -> Tensor:
    """The smaller at each place."""
    return a.minimum(b) if isinstance(a, Tensor) else as_tensor(b).minimum(a)


def where(condition: Any, a: Any, b: Any) -> Tensor:
    """`a` where the condition holds, and `b` elsewhere."""
    return (b.operand(a) if isinstance(b, Tensor) else as_tensor(a)).where(condition, b)


def concatenate(tensors: Iterable[Any], axis: int = 0, **habits: Any) -> Tensor:
    """Join tensors along an axis that they have."""
    if not (parts := [as_tensor(tensor) for tensor in tensors]):
        raise ShapeError("there are no tensors to join")
    return parts[0].apply(CONCATENATE, (checked_axes(axis, habits),), *parts[1:])


def _stack(*inputs: Any) -> Tensor:
    *parts, axis = inputs
    if len(shapes := {part.shape for part in parts}) != 1:
        raise ShapeError(f"stack needs tensors of one shape, not {sorted(shapes)}")
    return concatenate([part.unsqueeze(axis) for part in parts], axis_of((*parts[0].shape, 1), axis))


_STACK = Op("stack", body=_stack)


def stack(tensors: Iterable[Any], axis: int = 0, **habits: Any) -> Tensor:
    """Join tensors of one shape along a new axis."""
    if not (parts := [as_tensor(tensor) for tensor in tensors]):
        raise ShapeError("there are no tensors to stack")
    return parts[0].apply(_STACK, (checked_axes(axis, habits),), *parts[1:])


def softmax(logits: Any, axis: int = -1, **habits: Any) -> Tensor:
    """exp(logits), scaled to sum to 1 along the axis."""
    return as_tensor(logits).softmax(axis, **habits)


def log_softmax(logits: Any, axis: int = -1, **habits: Any) -> Tensor:
    """log(softmax(logits)), without ever reaching log(0)."""
    return as_tensor(logits).log_softmax(axis, **habits)


def zeros(*shape: Any, dtype: DTypeLike = np.float32, requires_grad: bool = False) -> Tensor:
    return _filled(0, shape, dtype).requires_grad_(requires_grad)


def ones(*shape: Any, dtype: DTypeLike = np.float32, requires_grad: bool = False) -> Tensor:
    return _filled(1, shape, dtype).requires_grad_(requires_grad)


def _filled(number: int, shape: tuple[Any, ...], dtype: DTypeLike) -> Tensor:
    return Tensor.literal(number, as_type(dtype)).broadcast_to(whole_numbers(sizes(shape), "a shape"))


def arange(start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike | None = None) -> Tensor:
    """As Python's range. It is int64 unless a float is among the arguments."""
    start, stop = (0, start) if stop is None else (start, stop)
    if not step or not np.isfinite([start, stop, step]).all():
        raise InkgradError(f"arange needs finite ends and a step that is not 0, not {start}, {stop} and {step}")
    values = Tensor.positions((max(0, int(-((start - stop) // step))),))
    if not all(isinstance(number, int | np.integer) for number in (start, stop, step)):
        return (values.astype(np.float64) * step + start).astype(dtype or np.float32)
    return (values if (start, step) == (0, 1) else values * step + start).astype(dtype or np.int64)


def composite(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Make a pure function one operation: quick to name, run as one program, and stored in a model file by its name.

    Its tensors come first. The other arguments are settings, such as sizes: each new value is compiled anew.
    Its derivative follows from its body; to give a faster one, set `function.op.derivative`.
    """
    signature, count = inspect.signature(function), function.__code__.co_argcount
    op = Op(function.__name__, body=function, stored=function.__module__.startswith("inkgrad."))

    @functools.wraps(function)
    def apply(*arguments: Any, **options: Any) -> Tensor:
        if options or len(arguments) != count:
            checked_axes(None, {name: 0 for name in options if name not in signature.parameters})
            bound = signature.bind(*arguments, **options)
            bound.apply_defaults()
            arguments = bound.args
        tensors = [as_tensor(arguments[0])]
        while len(tensors) < len(arguments) and isinstance(following := arguments[len(tensors)], Tensor | np.ndarray):
            tensors.append(as_tensor(following))
        settings = arguments[len(tensors) :]
        if any(isinstance(setting, Tensor | np.ndarray | list) for setting in settings):
            raise InkgradError(f"{op} takes its tensors first, and then numbers, text and tuples")
        return tensors[0].apply(op, settings, *tensors[1:])

    apply.op = op  # type: ignore[attr-defined]
    return apply


def operation(function: Callable[..., tuple[Any, Callable[[Array], Any]]]) -> Callable[..., Tensor]:
    """Turn a function of NumPy arrays into an operation on tensors.

    It returns its result and its backward function, which takes the result's gradient and returns one
    gradient for each positional argument. Keyword arguments are passed as they are.

        @operation
        def softplus(x):
            return np.logaddexp(0, x), lambda dy: dy / (1 + np.exp(-x))
    """

    @functools.wraps(function)
    def apply(*inputs: Any, **options: Any) -> Tensor:
        # Copies, which its backward function may keep whatever happens to the originals.
        arrays = [
            x.numbers().copy() if isinstance(x, Tensor) else x.copy() if isinstance(x, np.ndarray) else x
            for x in inputs
        ]
        returned = function(*arrays, **options)
        if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
            raise InkgradError(f"{function.__name__} must return (result, backward function)")
        learners = [index for index, x in enumerate(inputs) if isinstance(x, Tensor) and x.requires_grad]

        def derivative(dy: Tensor, *_: Tensor) -> list[Tensor | None]:
            gradients = returned[1](dy.numbers().copy())
            gradients = gradients if isinstance(gradients, tuple | list) else (gradients,)
            if len(gradients) != len(inputs):
                raise InkgradError(
                    f"{function.__name__} has {len(inputs)} inputs, but backward gave {len(gradients)} gradients"
                )
            return [None if gradients[index] is None else Tensor(np.array(gradients[index])) for index in learners]

        array = Tensor(np.asarray(returned[0])).numbers()
        node = Node(Op(function.__name__, derivative=derivative, stored=False), (), (), (array.shape, array.dtype))
        result = Tensor.of(value := Value(node, None, aligned(array, array.dtype)))
        if state.recording and learners and array.dtype in FLOATS:
            node.taped, value.inputs = True, [inputs[index]._value or inputs[index].read() for index in learners]
            value.order, value.owner = next_order(), weakref.ref(result)
        return result

    return apply
