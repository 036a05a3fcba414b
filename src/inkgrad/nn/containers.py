"""Networks made of layers: one after another, or side by side."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from inkgrad.autograd import normalization, pointwise, randomness, tape
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.sparsity import worth_scanning
from inkgrad.nn.layers import (
    AvgPool2d,
    BatchNorm,
    Conv2d,
    Dropout,
    Flatten,
    Linear,
    MaxPool2d,
    Normalize,
    ReLU,
    Sigmoid,
    Tanh,
)
from inkgrad.nn.module import Module, walk


class _Container(Module):
    def __init__(self, *layers: Any) -> None:
        for layer in layers:
            if isinstance(layer, type) or not callable(layer):
                raise InkgradError(f"{type(self).__name__} takes layers, such as nn.ReLU(), and not {layer!r}")
        self.layers = layers

    def __len__(self) -> int:
        return len(self.layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __getitem__(self, index: int | slice) -> Any:
        return type(self)(*self.layers[index]) if isinstance(index, slice) else self.layers[index]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n" + "".join(textwrap.indent(f"{layer},\n", "  ") for layer in self) + ")"


class Sequential(_Container):
    """Layers, or plain functions, applied in order. Neighbours that one kernel can do together are fused."""

    def forward(self, x: Tensor) -> Tensor:
        ahead = _Ahead(self.layers)
        while ahead.index < len(self.layers):
            try:
                x = _advance(x, ahead)
            except ShapeError as error:
                layer = self.layers[ahead.blamed]
                name = repr(layer).partition("(\n")[0]
                raise ShapeError(f"layer {ahead.blamed}, {name}: {error}") from None
        return x


class Ensemble(_Container):
    """Several networks as one. Its output is the mean of theirs."""

    def __init__(self, *layers: Any) -> None:
        if not layers:
            raise InkgradError("an Ensemble needs at least one network")
        super().__init__(*layers)

    def forward(self, x: Tensor) -> Tensor:
        return pointwise.average([member(x) for member in self.layers])


class Function(Module):
    """A plain model function together with its tensors, so that it can be saved and loaded like any network."""

    def __init__(self, function: Callable[[Tensor], Tensor], parameters: list[Tensor]) -> None:
        self.function, self.tensors = function, list(parameters)

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


BUILT_IN: dict[str, type[Module]] = {
    kind.__name__: kind
    for kind in (
        AvgPool2d,
        BatchNorm,
        Conv2d,
        Dropout,
        Ensemble,
        Flatten,
        Linear,
        MaxPool2d,
        Normalize,
        ReLU,
        Sequential,
        Sigmoid,
        Tanh,
    )
}


def is_built_in(network: Any) -> bool:
    """Whether all its work is done by kernels, so that a recording misses none of it."""
    if type(network) not in BUILT_IN.values() or "forward" in vars(network):  # a subclass may do anything
        return False
    if isinstance(network, _Container):
        return isinstance(network.layers, tuple) and all(map(is_built_in, network))
    arrays = [np.asarray(part) for _, part in walk(network) if part is not network]
    return all(array.dtype == np.float32 and array.flags.carray for array in arrays)


class _Ahead:
    """The layers still to be applied."""

    def __init__(self, layers: Sequence[Any]) -> None:
        self.layers, self.index, self.blamed = layers, 0, 0

    def peek(self, distance: int = 0) -> Any:
        """The exact type of a coming layer, unless its forward has been replaced."""
        if self.index + distance >= len(self.layers):
            return None
        layer = self.layers[self.index + distance]
        return None if "forward" in getattr(layer, "__dict__", ()) else type(layer)

    def take(self) -> Any:
        self.index += 1
        return self.layers[self.index - 1]

    def skip(self, kind: type) -> bool:
        found = self.peek() is kind
        self.index += found
        return bool(found)


def _advance(x: Tensor, ahead: _Ahead) -> Tensor:
    """Apply the next layer, together with any neighbours that fuse with it."""
    fused: dict[str, Any] = {}
    if ahead.peek() is Normalize and (
        ahead.peek(1) in (Linear, Conv2d) or (ahead.peek(1), ahead.peek(2)) == (Flatten, Linear)
    ):
        fused = ahead.take().scaling()
        x = x.flatten(1) if ahead.skip(Flatten) else x
    kind, ahead.blamed = ahead.peek(), ahead.index
    layer = ahead.take()
    if kind in (Linear, Conv2d):
        fused |= _folded_norm(layer, ahead)
    if kind is Linear:
        # The network's input is often mostly blank, and a hidden layer's half blank.
        before = [type(earlier) for earlier in ahead.layers[: ahead.blamed]]
        sources = [source for source in before if source not in (Flatten, Normalize, Dropout)]
        fused["sparse"] = not sources or (sources[-2:] == [Linear, ReLU] and worth_scanning(layer.weight.shape[-1]))
    elif kind is Conv2d:
        fused["relu"] = ahead.skip(ReLU)  # a ReLU gives the same on either side of a max-pool
        if ahead.peek() is MaxPool2d and (pool := ahead.layers[ahead.index]).size == pool.stride == (2, 2):
            fused["pool"] = ahead.skip(MaxPool2d)
    elif kind is not BatchNorm:
        return layer(x)
    fused["relu"] = ahead.skip(ReLU) or fused.get("relu", False)
    return layer.forward(x, **fused)


def _folded_norm(layer: Any, ahead: _Ahead) -> dict[str, Any]:
    """In prediction, take a BatchNorm that comes next, as a gain and a bias for `layer`."""
    if ahead.peek() is not BatchNorm or randomness.is_training() or tape.state.recording:
        return {}
    norm = ahead.layers[ahead.index]
    if norm.weight.shape != layer.weight.shape[-1:] or norm.weight.dtype != layer.weight.dtype:
        return {}
    gain, bias = normalization.folded(ahead.take().tensors(), norm.eps, layer.bias)
    return {"gain": gain, "bias": bias}
