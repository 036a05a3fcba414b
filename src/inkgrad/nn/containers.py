"""Networks made of layers: one after another, or side by side."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import IndexingError, InkgradError, ShapeError
from inkgrad.nn.module import Module, tree


class _Container(Module):
    def __init__(self, *layers: Any) -> None:
        self.layers = tuple(map(self._checked, layers))

    def _checked(self, layer: Any) -> Any:
        if isinstance(layer, type) or not callable(layer):
            raise InkgradError(f"{type(self).__name__} takes layers, such as nn.ReLU(), and not {layer!r}")
        return layer

    def append(self, layer: Any) -> None:
        self.layers = *self.layers, self._checked(layer)

    def __setitem__(self, index: int, layer: Any) -> None:
        if isinstance(index, slice) or not -len(self) <= index < len(self):
            raise IndexingError(f"there is no layer {index} among {len(self)}")
        self.layers = tuple(self._checked(layer) if i == index % len(self) else old for i, old in enumerate(self))

    def __len__(self) -> int:
        return len(self.layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __getitem__(self, index: int | slice) -> Any:
        return type(self)(*self.layers[index]) if isinstance(index, slice) else self.layers[index]

    def __repr__(self) -> str:
        return tree(type(self).__name__, [getattr(layer, "__name__", None) or repr(layer) for layer in self])


class Sequential(_Container):
    """Layers, or plain functions, applied in order."""

    def forward(self, x: Any) -> Any:
        for index, layer in enumerate(self.layers):
            try:
                x = layer(x)
            except ShapeError as error:
                name = repr(layer).partition("(\n")[0]
                raise ShapeError(f"layer {index}, {name}: {error}") from None
        return x


class Ensemble(_Container):
    """Several networks as one. Its output is the mean of theirs."""

    def __init__(self, *layers: Any) -> None:
        if not layers:
            raise InkgradError("an Ensemble needs at least one network")
        super().__init__(*layers)

    def forward(self, x: Tensor) -> Tensor:
        outputs = [member(x) for member in self.layers]
        if len(shapes := {output.shape for output in outputs}) != 1:
            raise ShapeError(f"cannot average outputs of shapes {sorted(shapes)}")
        return functools.reduce(operator.add, outputs) / len(outputs)


class Function(Module):
    """A plain model function together with its tensors, so that it can be saved and loaded like any network."""

    def __init__(self, function: Callable[..., Any], parameters: list[Tensor]) -> None:
        self.function, self.tensors = function, list(parameters)

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(*inputs)
