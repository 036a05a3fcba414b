"""A `forward` as data, and `Traced`, the layer that runs one. Each step goes through its operation's shape rule."""

import collections
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

import inkgrad.autograd.einsum  # noqa: F401 - a file may name its operation
from inkgrad.autograd import randomness
from inkgrad.autograd.steps import no_grad
from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.errors import InkgradError, ModelFileError, ShapeError
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.module import Module, map_outputs, outputs_in
from inkgrad.ops.node import STORED, as_type

MALFORMED = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    StopIteration,
    TypeError,
    ValueError,
)
MODES = "predicting", "training"


@dataclass(frozen=True)
class Ref:
    """A tensor: one of the graph's inputs, or a step's result."""

    number: int


@dataclass(frozen=True)
class Size:
    """A number that follows the inputs' sizes. With p the product of some axes of earlier tensors, it is
    (times * p + plus) // over if `times` is whole, and otherwise times * p**power + plus.
    """

    axes: tuple[tuple[int, int], ...]  # (tensor, axis)
    times: float = 1
    plus: float = 0
    over: int = 1
    power: float = 1

    def of(self, product: int) -> Any:
        if type(self.times) is int:
            return (self.times * product + self.plus) // self.over
        return self.times * math.pow(product, self.power) + self.plus

    def among(self, tensors: Any) -> Any:
        return self.of(math.prod(tensors[number].shape[axis] for number, axis in self.axes))


@dataclass
class Step:
    """kind   what               arguments
    op     its name in STORED (tensors, settings)
    call   a layer's path     (arguments, options)
    part   a tensor's path    (dtype,)
    array                     (array,)
    number a dtype            (number,)
    random                    ()
    """

    kind: str
    what: Any
    arguments: Any
    results: tuple[int, ...]
    no_grad: bool = False
    # Most steps have only tensors and then fixed settings or options. Those keep their tensors' numbers, for speed.
    inputs: tuple[int, ...] | None = field(init=False, compare=False)

    def __post_init__(self) -> None:
        plain = self.kind in ("op", "call") and all(type(part) is Ref for part in self.arguments[0])
        plain = plain and not any(isinstance(part, Size | Ref) for part in outputs_in(self.arguments[1]))
        self.inputs = tuple(ref.number for ref in self.arguments[0]) if plain else None


class Graph(NamedTuple):
    arguments: Any  # (arguments, options)
    inputs: tuple[tuple[str, tuple[int | Size | None, ...]], ...]  # (dtype, shape), with None for a free axis
    steps: list[Step]
    result: Any


class Traced(Module):
    """A layer of the user's own, as a model file holds it. Its attributes are that layer's tensors and layers."""

    __slots__ = ("_Traced__graphs", "_Traced__name")

    def __init__(self, name: str, graphs: dict[str, Graph]) -> None:
        self.__name, self.__graphs = name, graphs

    def forward(self, *inputs: Any, **options: Any) -> Any:
        mode = MODES[randomness.is_training()]
        if (graph := self.__graphs.get(mode)) is None:
            raise InkgradError(f"the file has no graph of {self.__name} by itself in {mode}; load it with network=")
        try:
            tensors = self.__given(graph, inputs, options)
            for step in graph.steps:
                made = (no_grad()(self.__take) if step.no_grad else self.__take)(step, tensors)
                if type(made) is Tensor:
                    (number,) = step.results
                    tensors[number] = made
                else:
                    found = [x for x in outputs_in(made) if isinstance(x, Tensor)]
                    tensors.update(zip(step.results, found, strict=True))
            return _filled(graph.result, tensors)
        except InkgradError:
            raise
        except MALFORMED as error:
            raise ModelFileError(f"the graph of {self.__name} is damaged, or misses a part ({error!r})") from error

    def __given(self, graph: Graph, inputs: tuple[Any, ...], options: dict[str, Any]) -> dict[int, Tensor]:
        """The inputs by number, once they are known to be such as the graph was made for."""
        if not options and len(inputs) == 1 and isinstance(inputs[0], Tensor) and graph.arguments == _ONE_TENSOR:
            tensors = {0: inputs[0]}
        else:
            refs: dict[Tensor, Ref] = {}
            form = map_outputs(
                lambda x: refs.setdefault(x, Ref(len(refs))) if isinstance(x, Tensor) else x, (inputs, options)
            )
            if any(isinstance(part, np.ndarray) for part in outputs_in(form)) or form != graph.arguments:
                raise InkgradError(
                    f"{self.__name} was saved as it is called with {len(graph.inputs)} tensors and the options "
                    f"{graph.arguments[1]}; for other arguments, load it with network="
                )
            tensors = dict(enumerate(refs))
        for number, (dtype, shape) in enumerate(graph.inputs):
            x = tensors[number]
            wanted = [size.among(tensors) if type(size) is Size else size for size in shape]
            if x.ndim != len(shape) or any(
                size not in (None, given) for given, size in zip(x.shape, wanted, strict=True)
            ):
                sizes = ", ".join("any" if size is None else str(size) for size in wanted)
                raise ShapeError(f"{self.__name} was saved for inputs of shape ({sizes}), not {x.shape}")
            if x.dtype.kind != "f" and as_type(dtype).kind == "f":
                tensors[number] = x.astype(dtype)
        return tensors

    def __take(self, step: Step, tensors: dict[int, Tensor]) -> Any:
        if step.kind in ("op", "call"):
            if step.inputs is None:
                inputs, rest = _filled(step.arguments, tensors)
            else:
                inputs, rest = [tensors[number] for number in step.inputs], step.arguments[1]
            if step.kind == "call":
                return part_at(self, step.what)(*inputs, **rest)
            op = STORED[step.what]
            return inputs[0].apply(op, rest, *inputs[1:]) if inputs else Tensor.source(op, rest)
        match step.kind:
            case "part":
                part = as_tensor(part_at(self, step.what))
                return part if part.dtype == step.arguments[0] else part.astype(*step.arguments)
            case "array":
                return Tensor(*step.arguments)
            case "number":
                (number,) = step.arguments
                return Tensor.number(number.among(tensors) if type(number) is Size else number, _type(step.what))
            case "random":
                return randomness.next_stream()
        raise KeyError(step.kind)

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, self.__name, 1)


_ONE_TENSOR: Any = (Ref(0),), {}
_type = functools.lru_cache(maxsize=16)(as_type)


def name_of(layer: Any) -> str:
    return getattr(layer, "_Traced__name", None) or getattr(layer, "__name__", type(layer).__name__)


def part_at(part: Any, path: tuple[Any, ...]) -> Any:
    for key in path:
        part = vars(part)[key] if isinstance(part, Module) else part[key]
    return part


def _filled(thing: Any, tensors: dict[int, Tensor]) -> Any:
    return map_outputs(
        lambda x: tensors[x.number] if type(x) is Ref else x.among(tensors) if type(x) is Size else x, thing
    )


# As JSON. A tuple is a list, and anything else that JSON lacks is an object with one key.


def is_plain(thing: Any) -> bool:
    """Whether JSON can hold it, as one of the leaves of a step's arguments."""
    return isinstance(thing, Ref | Size | int | float | str | np.integer | np.floating | np.bool_)


def dump(graph: Graph, store: Callable[[Array], str]) -> dict[str, Any]:
    """`store` takes an array, and returns its name in the file."""

    def text(x: Any) -> Any:
        match x:
            case Ref():
                return {"tensor": x.number}
            case Size():
                return {"size": [text(x.axes), x.times, x.plus, x.over, x.power]}
            case np.ndarray():
                return {"array": store(x)}
            case np.generic():
                return text(x.item())
            case float() if not math.isfinite(x):
                return {"float": str(x)}
            case dict():
                return {"dict": text(tuple(x.items()))}
            case list():
                return {"list": text(tuple(x))}
            case tuple() if hasattr(x, "_fields"):
                return {"named": [type(x).__name__, list(x._fields), text(tuple(x))]}
        return [text(item) for item in x] if isinstance(x, tuple) else x

    steps = [
        [
            step.kind,
            text(step.what),
            text(step.arguments),
            list(step.results),
            step.no_grad,
        ]
        for step in graph.steps
    ]
    return {
        "arguments": text(graph.arguments),
        "inputs": text(graph.inputs),
        "steps": steps,
        "result": text(graph.result),
    }


def parse(description: dict[str, Any], arrays: dict[str, Array]) -> Graph:
    def thing(x: Any) -> Any:
        if not isinstance(x, dict):
            return tuple(map(thing, x)) if isinstance(x, list) else x
        ((kind, content),) = x.items()
        return readers[kind](*content) if kind in ("size", "named") else readers[kind](thing(content))

    readers: dict[str, Callable[..., Any]] = {
        "tensor": Ref,
        "size": lambda axes, *numbers: Size(thing(axes), *map(_number, numbers)),
        "array": arrays.__getitem__,
        "float": float,
        "dict": dict,
        "list": list,
        "named": lambda name, fields, items: _named(name, tuple(fields), thing(items)),
    }
    steps = []
    for kind, what, arguments, results, without_gradient in description["steps"]:
        if kind == "op" and what not in STORED:
            raise ModelFileError(f"it has an operation of unknown type {what!r}")
        steps.append(
            Step(
                kind,
                thing(what),
                thing(arguments),
                tuple(results),
                bool(without_gradient),
            )
        )
    return Graph(thing(description["arguments"]), thing(description["inputs"]), steps, thing(description["result"]))


def _number(value: Any) -> Any:
    if not isinstance(value, int | float):
        raise TypeError(f"{value!r} is not a number")
    return value


def _named(name: str, fields: tuple[str, ...], items: tuple[Any, ...]) -> Any:
    return _named_type(name, fields)(*items)


@functools.lru_cache(maxsize=256)
def _named_type(name: str, fields: tuple[str, ...]) -> Any:
    base = collections.namedtuple(name, fields, rename=True)  # type: ignore[misc]
    # No module holds it for pickle to find.
    return type(name, (base,), {"__reduce__": lambda self: (_named, (name, fields, tuple(self)))})
