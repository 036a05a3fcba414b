"""`Module`, the base of every layer, and `Parameter`."""

import inspect
import reprlib
import textwrap
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.autograd.trace import state, together
from inkgrad.errors import InkgradError
from inkgrad.kernels.runtime.memory import Array, aligned
from inkgrad.nn import habits
from inkgrad.nn.holders import SEQUENCES, contents, is_holder

_SEQUENCES = tuple, list
_CONTAINERS, _SETS = (dict, *SEQUENCES), (set, frozenset)
_PLAIN = {int, float, bool, str, type(None)}


class Parameter(Tensor):
    """A float32 tensor that is learned."""

    def __init__(self, values: Any) -> None:
        super().__init__(aligned(Tensor(values).numbers()), requires_grad=True)


@habits.answered
class Module:
    """A layer or a network. Write `forward`; the gradient follows from the operations in it.

    Tensors, arrays and modules in its attributes, or in lists, dicts and plain objects there, are found and saved.
    """

    def forward(self, *inputs: Any, **options: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, x) method")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """`forward`, run as one program. Arrays among the inputs become tensors."""
        if state.trace is None and not state.at_once:
            return together(lambda: self(*inputs, **options))
        if len(inputs) != 1 or type(inputs[0]) is not Tensor:
            inputs = tuple(as_tensor(x) if _is_numbers(x, first=not index) else x for index, x in enumerate(inputs))
        return self.forward(*inputs, **options) if state.calls is None else state.calls(self, inputs, options)

    def parameters(self) -> list[Tensor]:
        """Each learned tensor once, frozen ones included."""
        tensors = {id(part): part for _, part in walk(self) if isinstance(part, Tensor)}
        return [tensor for tensor in tensors.values() if isinstance(tensor, Parameter) or tensor.requires_grad]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def freeze(self) -> Self:
        """Stop training it: its weights, and the statistics of its BatchNorms, stay as they are."""
        for parameter in self.parameters():
            parameter.requires_grad = False
        return self

    def unfreeze(self) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad = True
        return self

    def arrays(self) -> dict[str, Array]:
        """Everything that a model file holds of it, by name. These are the arrays themselves, not copies."""
        return {
            name: part.data if isinstance(part, Tensor) else part
            for name, part in walk(self)
            if not isinstance(part, Module)
        }

    def settings(self) -> dict[str, Any]:
        """The arguments that would make this layer again."""
        return {}

    @reprlib.recursive_repr()
    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.settings().items())
        held = [(name, part) for key, value in vars(self).items() for name, part in _shown(value, key, (id(self),))]
        children = [f"{name}={part!r}" for name, part in held if isinstance(part, Module)]
        if not is_library(self, alone=True):
            children += [f"{name}=Parameter{part.shape}" for name, part in held if isinstance(part, Parameter)]
        if not children or is_library(self, alone=True):
            return f"{type(self).__name__}({settings})"
        return tree(type(self).__name__, [settings] * bool(settings) + children)


def tree(name: str, children: list[str]) -> str:
    return f"{name}(\n" + "".join(textwrap.indent(f"{child},\n", "  ") for child in children) + ")"


def is_library(thing: Any, alone: bool = False, loaded: bool = False) -> bool:
    """Whether calling it runs none of the user's code. `alone` leaves out the layers that it holds.

    `loaded` counts a user's layer that came from a model file, and so is only a graph.
    """
    if inspect.ismethod(thing):
        return is_library(thing.__self__, alone, loaded)
    home = getattr(thing if hasattr(thing, "__qualname__") else type(thing), "__module__", None) or ""
    parts = getattr(thing, "__dict__", {}) if not hasattr(thing, "__qualname__") else {}
    if thing is None or not home.startswith(
        ("inkgrad.nn", "inkgrad.autograd", "inkgrad.training", *["inkgrad.saving"] * loaded)
    ):
        return thing is None
    if any(callable(part) and hasattr(type(thing), name) for name, part in parts.items()):  # a method was replaced
        return False
    held = (part for _, part in _outermost(parts, ""))
    # What a deque or a plain object holds can be replaced with no sign of it on the layer.
    return alone or all(
        is_library(part, loaded=loaded) for part in held if callable(part) or isinstance(part, deque) or is_holder(part)
    )


def map_outputs(function: Callable[[Any], Any], outputs: Any) -> Any:
    """Apply it to a network's one output, or to each in its tuples, lists and dicts."""
    if isinstance(outputs, dict):
        return {name: map_outputs(function, part) for name, part in outputs.items()}
    if isinstance(outputs, _SEQUENCES):
        parts = [map_outputs(function, part) for part in outputs]
        return type(outputs)(*parts) if hasattr(outputs, "_fields") else type(outputs)(parts)
    return None if outputs is None else function(outputs)


def outputs_in(outputs: Any) -> list[Any]:
    found: list[Any] = []
    map_outputs(found.append, outputs)
    return found


def _is_numbers(x: Any, first: bool) -> bool:
    if isinstance(x, np.ndarray):
        return x.dtype.kind in "biuf"
    return first and not isinstance(x, dict) and not any(isinstance(part, Tensor) for part in outputs_in(x))


def _outermost(part: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(part, dict | list | tuple):
        for key, child in part.items() if isinstance(part, dict) else enumerate(part):
            yield from _outermost(child, f"{name}[{key!r}]")
    else:
        yield name, part


def _shown(part: Any, name: str, above: tuple[int, ...]) -> Iterator[tuple[str, Any]]:
    """The outermost layers and tensors in it, named as Python would reach them."""
    if isinstance(part, Module | Tensor):
        yield name, part
    elif id(part) not in above:
        for key, child in children(part, above):
            step = f"[{key!r}]" if isinstance(part, _CONTAINERS) else f".{key}"
            yield from _shown(child, name + step, (*above, id(part)))


def walk(part: Any, name: str = "", above: tuple[int, ...] = (), *, holders: bool = True) -> Iterator[tuple[str, Any]]:
    """Every module, tensor and array in `part`, with a name such as "layers.1.weight".

    Without `holders` it follows only modules, dicts, lists and tuples, as format 1 did.
    """
    found, sets = set(), []

    def visit(part: Any, name: str, above: tuple[int, ...]) -> Iterator[tuple[str, Any]]:
        # A tensor with a node is something that a layer kept from its last call, such as its activations.
        if (
            isinstance(part, Module)
            or (isinstance(part, Tensor) and not part.has_history)
            or (isinstance(part, np.ndarray) and part.dtype.kind in "biuf")
        ):
            found.add(id(part))
            yield name, part
        elif isinstance(part, _SETS):
            sets.append((name, part))
        for key, child in children(part, above) if holders or isinstance(part, Module | dict | list | tuple) else ():
            if type(child) not in _PLAIN and id(child) not in above and child is not part:
                yield from visit(child, f"{name}.{key}" if name else str(key), (*above, id(part)))

    yield from visit(part, name, above)
    for where, members in sets if isinstance(part, Module) and not above else ():
        if any(_learns(member) and id(member) not in found for member in members):
            raise InkgradError(
                f"{type(part).__name__}.{where} is a set, which has no order by which to train and save the layers "
                "in it; keep them in a list or a dict"
            )


def children(part: Any, above: tuple[int, ...] = ()) -> Iterable[tuple[Any, Any]]:
    """What `walk` finds straight inside it. `above` has the ids of all that `walk` passed on its way here."""
    if isinstance(part, Module):
        return vars(part).items()
    if isinstance(part, Tensor):
        return ()
    return contents(part) if isinstance(part, _CONTAINERS) or (is_holder(part) and _holds_parts(part, above)) else ()


def _holds_parts(holder: Any, above: tuple[int, ...]) -> bool:
    """Whether it holds a layer or a learned tensor. One that holds the network too, as a trainer does, is no part."""
    queue, seen, holds = [holder], {id(holder)}, False
    for thing in queue:
        for child in thing if isinstance(thing, _SETS) else (child for _, child in contents(thing)):
            if type(child) in _PLAIN or id(child) in seen:
                continue
            seen.add(id(child))
            if isinstance(child, Module) and id(child) in above:
                return False
            if _learns(child):
                holds = True
            elif isinstance(child, _CONTAINERS + _SETS) or is_holder(child):
                queue.append(child)
    return holds


def _learns(part: Any) -> bool:
    is_learned = isinstance(part, Tensor) and part.requires_grad and not part.has_history
    return is_learned or isinstance(part, Module | Parameter)
