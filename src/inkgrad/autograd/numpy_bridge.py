"""NumPy's functions of a tensor. Each is differentiated, or refused if it would lose a gradient."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from inkgrad.autograd.cell import Cell
from inkgrad.autograd.trace import state
from inkgrad.errors import InkgradError

_METHODS = "abs sqrt exp log log1p sin cos tanh sign maximum minimum"
_UFUNCS: dict[str, Callable[..., Any]] = {
    **{name: lambda x, *others, name=name: getattr(x, name)(*others) for name in _METHODS.split()},
    **{name: getattr(operator, name) for name in ("add", "matmul")},
    "absolute": abs,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "square": lambda x: x * x,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


def needs_gradient(thing: Any) -> bool:
    return state.recording and any(tensor.requires_grad for tensor in _tensors(thing))


def refusal(name: str) -> InkgradError:
    return InkgradError(
        f"{name} would cut the gradient of a tensor that needs one. Use Tensor's operations, inkgrad.stack or "
        "@inkgrad.operation; or, if only the numbers matter, pass tensor.numpy()"
    )


def call_ufunc(ufunc: Any, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    known = _UFUNCS.get(ufunc.__name__) if method == "__call__" else None
    if known is None or options.keys() - {"out"} or (options and not needs_gradient(inputs)):
        return call_function(getattr(ufunc, method), inputs, options, ufunc.__name__)
    first = next(tensor for tensor in _tensors(inputs))
    result = known(first.operand(inputs[0]), *inputs[1:])
    for out in options.get("out", ()):  # `array += tensor`, after which the name holds the result and its gradient
        _arrays(out)[...] = result.numbers()
    return result


def call_function(function: Any, arguments: Any, options: dict[str, Any], name: str) -> Any:
    """Run it on the arrays. A result with no floats in it, such as an argsort, has no gradient to lose."""
    if function in (np.shape, np.ndim):
        return getattr(arguments[0], name)
    wanted = needs_gradient([arguments, list(options.values())])
    result = function(*_arrays(arguments), **{key: _arrays(value) for key, value in options.items()})
    results = result if isinstance(result, tuple | list) else [result]
    if wanted and not name.endswith("_like") and any(np.asarray(each).dtype.kind in "fc" for each in results):
        raise refusal(f"NumPy's {name}")
    return result


def _tensors(thing: Any) -> Iterator[Any]:
    if isinstance(thing, Cell):
        yield thing
    elif isinstance(thing, tuple | list):
        for item in thing:
            yield from _tensors(item)


def _arrays(thing: Any) -> Any:
    if isinstance(thing, Cell):
        return thing.share()
    return type(thing)(map(_arrays, thing)) if type(thing) in (tuple, list) else thing
