"""`Module`, the base of every layer, and `Parameter`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.kernels.launch import Recordable
from inkgrad.kernels.memory import Array, aligned


class Parameter(Tensor):
    """A float32 tensor that is learned."""

    __slots__ = ()

    def __init__(self, values: Any) -> None:
        super().__init__(aligned(np.asarray(values)), requires_grad=True)


class Module(Recordable):
    """A layer or a network. Write `forward`; the gradient follows from the operations in it.

    Tensors, arrays and modules in its attributes, or in lists and dicts there, are found and saved.
    """

    def forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, x) method")

    def __call__(self, x: Any, *more: Any, **options: Any) -> Tensor:
        return self.forward(as_tensor(x), *more, **options)

    def parameters(self) -> list[Tensor]:
        """Each learned tensor once, frozen ones included."""
        tensors = {id(part): part for _, part in walk(self) if isinstance(part, Tensor)}
        return [tensor for tensor in tensors.values() if isinstance(tensor, Parameter) or tensor.requires_grad]

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def arrays(self) -> dict[str, Array]:
        """Everything that a model file holds of it, by name. These are the arrays themselves, not copies."""
        return {name: np.asarray(part) for name, part in walk(self) if not isinstance(part, Module)}

    def settings(self) -> dict[str, Any]:
        """The arguments that would make this layer again."""
        return {}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.settings().items())
        return f"{type(self).__name__}({settings})"


def walk(part: Any, name: str = "", above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Every module, tensor and array in `part`, with a name such as "layers.1.weight"."""
    if id(part) in above:
        return
    # A tensor with a node is something that a layer kept from its last call, such as its activations.
    if (
        isinstance(part, Module)
        or (isinstance(part, Tensor) and part.node is None)
        or (isinstance(part, np.ndarray) and part.dtype.kind in "biuf")
    ):
        yield name, part
    children: Any = ()
    if isinstance(part, Module):
        children = vars(part).items()
    elif isinstance(part, dict):
        children = part.items()
    elif isinstance(part, list | tuple):
        children = enumerate(part)
    for key, child in children:
        yield from walk(child, f"{name}.{key}" if name else str(key), (*above, id(part)))
