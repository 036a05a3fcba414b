"""The state of an optimizer or a callback as JSON and arrays, so that a user's own is saved with no pickle."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from inkgrad.autograd.gradient import PendingGradient
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError
from inkgrad.kernels.runtime.memory import Array, aligned


class _Unsupported(Exception):
    pass


class Codec:
    """Arrays go into `arrays`, and the JSON names them. A parameter, or its id as a key, is saved as its index."""

    def __init__(self, parameters: Sequence[Tensor], arrays: dict[str, Array]) -> None:
        self.parameters, self.arrays = parameters, arrays
        self._index = {id(parameter): index for index, parameter in enumerate(parameters)}

    def dump(self, thing: Any) -> dict[str, Any]:
        """What `thing.state_dict()` returns if it has one, and otherwise each attribute that is plain data."""
        explicit, state = hasattr(thing, "state_dict"), {}
        for name, value in (thing.state_dict() if explicit else getattr(thing, "__dict__", {})).items():
            try:
                state[name] = self._encode(value)
            except _Unsupported as error:
                if explicit:
                    raise InkgradError(
                        f"{type(thing).__name__}.state_dict() holds {error}, which cannot be saved"
                    ) from None
        return state

    def load(self, thing: Any, state: dict[str, Any]) -> None:
        values = {name: self._decode(value) for name, value in state.items()}
        if hasattr(thing, "load_state_dict"):
            thing.load_state_dict(values)
            return
        for name, value in values.items():
            if name == "rate" and isinstance(value, np.ndarray) and hasattr(thing, "_lr"):  # as format 1 kept it
                name, value = "_lr", value.item()
            known = getattr(thing, name, None)
            if isinstance(known, dict) and isinstance(value, dict):  # it may be a defaultdict
                known.clear()
                known.update(value)
            else:
                setattr(thing, name, value)

    def _encode(self, value: Any) -> Any:
        value = np.asarray(value) if isinstance(value, PendingGradient) else value
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            self.arrays[name := f"state.{len(self.arrays)}"] = np.asarray(value)
            return {"array" if isinstance(value, np.ndarray) else "number": name}
        if value is None or isinstance(value, bool | int | float | str):
            return {"id": self._index[value]} if type(value) is int and value in self._index else value
        if isinstance(value, Tensor):
            return (
                {"parameter": self._index[id(value)]}
                if id(value) in self._index
                else {"tensor": self._encode(value.data)}
            )
        if isinstance(value, np.random.Generator) and isinstance(value.bit_generator, np.random.PCG64):
            return {"generator": value.bit_generator.state}
        if isinstance(value, dict):
            return {"dict": [[self._encode(key), self._encode(item)] for key, item in value.items()]}
        if isinstance(value, deque):
            return {"deque": [self._encode(list(value)), value.maxlen]}
        if type(value) in (list, tuple):
            return {type(value).__name__: [self._encode(item) for item in value]}
        raise _Unsupported(f"a {type(value).__name__}")

    def _decode(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        match kind:
            case "array":
                return aligned(self.arrays[content], self.arrays[content].dtype)
            case "number":
                return self.arrays[content][()]
            case "id":
                return id(self.parameters[content])
            case "parameter":
                return self.parameters[content]
            case "tensor":
                return Tensor(self._decode(content))
            case "generator":
                generator = np.random.default_rng()
                generator.bit_generator.state = content
                return generator
            case "dict":
                return {self._decode(key): self._decode(item) for key, item in content}
            case "deque":
                return deque(self._decode(content[0]), content[1])
        return {"list": list, "tuple": tuple}[kind](map(self._decode, content))
