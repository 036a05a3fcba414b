"""An ONNX graph under construction.

inkgrad keeps an image's channels last, and ONNX's convolutions want them first. A value is turned round only
where the next operation needs the other order, so a run of convolutions costs one transpose at each end.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from inkgrad.errors import require
from inkgrad.kernels.runtime.memory import Array
from inkgrad.ops.node import FLOAT64, INT64, Type
from inkgrad.saving.graph import Size
from inkgrad.saving.recorder import NoGraph

onnx = require("onnx", "onnx")
TURNED = 0, 2, 3, 1  # where each of inkgrad's axes is, with channels first


class Value(NamedTuple):
    source: Any  # its name in the graph, or its array if it is a constant
    rank: int
    dtype: Type
    channels_first: bool = False

    @property
    def is_constant(self) -> bool:
        return not isinstance(self.source, str)

    def axis(self, axis: int) -> int:
        """Where one of inkgrad's axes is."""
        return TURNED[axis] if self.channels_first else axis % self.rank


def constant(values: Any, dtype: Any = None) -> Value:
    array = np.asarray(values, dtype)
    return Value(array, array.ndim, array.dtype)


class Builder:
    def __init__(self) -> None:
        self.values: dict[int, Value] = {}  # by number in inkgrad's graph
        self._nodes: dict[Any, Any] = {}  # by what each computes, so that none is there twice
        self._constants: dict[Any, tuple[str, Array]] = {}

    def node(self, operator: str, *inputs: Any, rank: int | None = None, dtype: Any = None, **attributes: Any) -> Value:
        """Inputs are values or arrays. Unless told otherwise, the result is like the first."""
        values = [each if isinstance(each, Value) else constant(each) for each in inputs]
        if any(isinstance(item, Size) for each in attributes.values() for item in np.atleast_1d(each)):
            raise NoGraph(f"has a {operator} whose settings follow a size")
        names, name = list(map(self._name, values)), f"{operator.lower()}_{len(self._nodes)}"
        key = name if operator.startswith("Random") else (operator, *names, repr(attributes))
        if key not in self._nodes:
            outputs = [f"{name}.values", name] if operator == "TopK" else [name]
            self._nodes[key] = onnx.helper.make_node(operator, names, outputs, name, **attributes)
        like = values[0]
        return Value(
            self._nodes[key].name,
            like.rank if rank is None else rank,
            np.dtype(dtype or like.dtype),
            like.channels_first,
        )

    def finish(self, outputs: dict[str, Value]) -> tuple[list[Any], dict[str, Array]]:
        """The nodes and constants that these outputs need."""
        last = [
            onnx.helper.make_node("Identity", [self._name(self.channels_last(x))], [name])
            for name, x in outputs.items()
        ]
        needed, nodes = set(outputs), []
        for node in reversed([*self._nodes.values(), *last]):
            if node.output[-1] in needed:
                needed.update(node.input)
                nodes.append(node)
        return nodes[::-1], {name: array for name, array in self._constants.values() if name in needed}

    def _name(self, x: Value) -> str:
        if not x.is_constant:
            return x.source
        key = x.dtype, x.source.shape, x.source.tobytes()
        return self._constants.setdefault(key, (f"constant_{len(self._constants)}", x.source))[0]

    # Types and layouts

    def cast(self, x: Value, dtype: Any) -> Value:
        if x.dtype == dtype:
            return x
        if x.is_constant:
            return x._replace(source=x.source.astype(dtype), dtype=np.dtype(dtype))
        return self.node("Cast", x, dtype=dtype, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def transposed(self, x: Value, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return x
        return x._replace(source=x.source.transpose(order)) if x.is_constant else self.node("Transpose", x, perm=order)

    def channels_first(self, x: Value) -> Value:
        if x.channels_first or not x.rank:
            return x
        if x.rank < 4:  # as broadcasting would
            front = tuple(range(4 - x.rank))
            x = constant(np.expand_dims(x.source, front)) if x.is_constant else self.node("Unsqueeze", x, front, rank=4)
        return self.transposed(x, (0, 3, 1, 2))._replace(channels_first=True)

    def channels_last(self, x: Value) -> Value:
        return self.transposed(x, TURNED)._replace(channels_first=False) if x.channels_first else x

    def alike(self, values: Sequence[Value]) -> list[Value]:
        """In one layout, so that they can be broadcast or joined."""
        first = any(x.channels_first for x in values) and max(x.rank for x in values) == 4
        return [self.channels_first(x) if first else self.channels_last(x) for x in values]

    # Sizes

    def shape(self, x: Value) -> Value:
        return self.node("Shape", x, rank=1, dtype=INT64)._replace(channels_first=False)

    def length(self, x: Value, axis: int) -> Value:
        """Of shape (1,)."""
        return self.node("Gather", self.shape(x), [x.axis(axis)])

    def sizes(self, sizes: Sequence[Any]) -> Value:
        """Whole numbers, of which some may follow the inputs' sizes."""
        if not any(isinstance(size, Size) for size in sizes):
            return constant(sizes, INT64)
        parts = [self._size(size) if isinstance(size, Size) else constant([size], INT64) for size in sizes]
        return self.node("Concat", *parts, axis=0) if parts[1:] else parts[0]

    def number(self, number: Any, dtype: Any) -> Value:
        if not isinstance(number, Size):
            return constant(number, dtype)
        return self.cast(self.node("Squeeze", self._size(number), rank=0), dtype)

    def _size(self, size: Size) -> Value:
        lengths = (self.length(self.values[number], axis) for number, axis in size.axes)
        total = functools.reduce(lambda a, b: self.node("Mul", a, b), lengths)
        total = total if type(size.times) is int else self.cast(total, FLOAT64)
        terms = ("Pow", size.power, 1), ("Mul", size.times, 1), ("Add", size.plus, 0), ("Div", size.over, 1)
        for operator, number, neutral in terms:
            total = total if number == neutral else self.node(operator, total, constant(number, total.dtype))
        return total
