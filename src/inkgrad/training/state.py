"""The state of optimizers, callbacks, layers and losses as JSON and arrays, so that a user's own needs no pickle.

Everything is stored, or refused. Code and the outside world, such as a function or an open file, are not state:
a restored object keeps its own.
"""

import copy
import datetime
import enum
import functools
import inspect
import io
import logging
import os
import random
import re
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from inkgrad.autograd.gradient import PendingGradient
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ModelFileError
from inkgrad.kernels.runtime.memory import Array, aligned
from inkgrad.nn.holders import attributes, is_users
from inkgrad.saving.snapshot import Chance, chance_state, refill, set_chance_state

_CODE = type, types.ModuleType, functools.partial, np.ufunc, np.dtype, re.Pattern, range, slice
_OUTSIDE = os.PathLike, io.IOBase, logging.Logger, logging.LoggerAdapter
_OUTSIDE_PACKAGES = {"_csv", "csv", "_thread", "threading", "IPython", "ipywidgets", "matplotlib", "rich", "sqlite3"}
_OUTSIDE_PACKAGES |= {"_queue", "queue", "concurrent", "multiprocessing"}
_CONTAINERS: dict[str, Any] = {"list": list, "set": set, "deque": deque, "tuple": tuple, "frozenset": frozenset}
_ABSENT: Any = object()


class Codec:
    """Arrays go into `arrays`, and the JSON names them. A parameter, or its id as a key, is saved as its index.

    `others` are stored or rebuilt elsewhere, so whatever holds one of them stores only its name.
    `shared` are the arrays that training reads by other ways too, as through a closure.
    """

    def __init__(
        self, parameters: Sequence[Tensor], others: dict[str, Any], arrays: dict[str, Array], shared: Sequence[Array]
    ) -> None:
        self.parameters, self.others, self.arrays, self.shared = parameters, others, arrays, shared
        self._index = {id(parameter): index for index, parameter in enumerate(parameters)}
        self._weights = [parameter.numbers() for parameter in parameters]
        self._names = {id(thing): name for name, thing in others.items()}
        self._met: dict[int, tuple[int, Any]] = {}  # in saving: each mutable thing's number
        self._made: dict[int, Any] = {}  # in restoring: the thing of each number
        self._reused: dict[int, Any] = {}

    def dump(self, thing: Any, where: str) -> dict[str, Any]:
        """What `thing.state_dict()` returns if it has one, and otherwise its attributes."""
        state = thing.state_dict() if hasattr(type(thing), "state_dict") else attributes(thing)
        return {name: self._encode(value, f"{where}.{name}") for name, value in state.items()}

    def load(self, thing: Any, state: dict[str, Any]) -> None:
        if hasattr(type(thing), "load_state_dict"):
            current = thing.state_dict() if hasattr(thing, "state_dict") else {}
            values = {name: self._decode(value, current.get(name), in_place=False) for name, value in state.items()}
            thing.load_state_dict(values)
            return
        for name, value in state.items():
            known = attributes(thing).get(name, _ABSENT)
            value = self._decode(value, known)
            if name == "rate" and isinstance(value, np.ndarray) and hasattr(thing, "_lr"):  # as format 1 kept it
                name, value = "_lr", value.item()
            if value is not known:
                object.__setattr__(thing, name, value)

    def _encode(self, value: Any, where: str) -> Any:
        if isinstance(value, enum.Enum):
            return {"member": value.name}
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return {"number": self._stored(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return {"id": self._index[value]} if type(value) is int and value in self._index else value
        if id(value) in self._index:
            return {"parameter": self._index[id(value)]}
        if id(value) in self._names:
            return {"other": self._names[id(value)]}
        if inspect.ismethod(value) and id(value.__self__) in self._names:
            return {"method": [self._names[id(value.__self__)], value.__name__]}
        if _is_configuration(value):
            return {"kept": getattr(value, "__qualname__", None) if inspect.isroutine(value) else None}
        if isinstance(value, np.ndarray) and _overlaps(value, self._weights):
            return {"view": self._stored(value)}
        if isinstance(value, tuple | frozenset):
            kind = "named" if hasattr(value, "_fields") else "tuple" if isinstance(value, tuple) else "frozenset"
            items = [self._encode(item, where) for item in value]
            return {kind: [_class_name(value), items] if kind == "named" else items}
        if isinstance(value, bytes):
            return {"bytes": value.hex()}
        if isinstance(value, datetime.date | datetime.timedelta):
            return (
                {"seconds": value.total_seconds()}
                if isinstance(value, datetime.timedelta)
                else {"time": value.isoformat()}
            )
        if id(value) in self._met:
            return {"same": self._met[id(value)][0]}
        self._met[id(value)] = (number := len(self._met)), value
        return {"first": [number, self._encode_mutable(value, where)]}

    def _encode_mutable(self, value: Any, where: str) -> Any:
        if isinstance(value, np.ndarray | PendingGradient):
            if (array := np.asarray(value)).dtype.kind in "biuf":
                return {"shared" if _overlaps(array, self.shared) else "array": self._stored(array)}
            return {"cells": [array.dtype.str, array.shape, self._encode(array.ravel().tolist(), where)]}
        if isinstance(value, Tensor):
            return {"tensor": {"array": self._stored(value.numbers())}}
        if isinstance(value, Chance):
            kind = type(value.bit_generator if isinstance(value, np.random.Generator) else value).__name__
            return {"chance": [kind, self._encode(chance_state(value), where)]}
        if isinstance(value, dict):
            pairs = [[self._encode(key, where), self._encode(item, f"{where}[{key!r}]")] for key, item in value.items()]
            kind = (
                f"defaultdict({getattr(value.default_factory, '__name__', '')})"
                if type(value) is defaultdict
                else type(value).__name__
            )
            return {"dict": pairs} if type(value) is dict else {"mapping": [kind, pairs]}
        if isinstance(value, deque):
            return {"deque": [self._encode(list(value), where), value.maxlen]}
        if isinstance(value, list | set):
            return {"list" if isinstance(value, list) else "set": [self._encode(item, where) for item in value]}
        if hasattr(type(value), "state_dict") or _is_only_attributes(value):
            return {"object": [_class_name(value), self.dump(value, where)]}
        raise InkgradError(
            f"a checkpoint cannot store {where}, a {type(value).__name__}; give its holder state_dict() and "
            "load_state_dict(state), to say what a resumed run needs"
        )

    def _stored(self, values: Any) -> str:
        self.arrays[name := f"state.{len(self.arrays)}"] = np.asarray(values)
        return name

    def _decode(self, value: Any, known: Any, in_place: bool = True, number: int = -1) -> Any:
        """`known` is what is there now. It is filled where it can be, since others may hold it too."""
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()

        def reused(fits: Any, new: Any) -> Any:
            own = in_place and fits and id(known) not in self._reused and id(known) not in self._index
            self._reused[id(known)] = known
            self._made[number] = thing = known if own else new()
            return thing

        def items(encoded: list[Any]) -> list[Any]:
            before = list(known) if isinstance(known, list | tuple | deque) else []
            before += [None] * (len(encoded) - len(before))
            return [self._decode(item, old, in_place) for item, old in zip(encoded, before, strict=False)]

        match kind:
            case "first":
                self._made[content[0]] = thing = self._decode(content[1], known, in_place, content[0])
                return thing
            case "same":
                return self._made[content]
            case "other":
                return self.others.get(content, known)
            case "method":
                return getattr(self.others[content[0]], content[1], known)
            case "kept":
                if content and inspect.isroutine(known) and known.__name__ != content.rpartition(".")[2]:
                    raise ModelFileError(f"that run had the function {content} where this has {known.__qualname__}")
                return known
            case "member":
                return type(known)[content]
            case "id":
                return id(self.parameters[content])
            case "parameter":
                return self.parameters[content]
            case "number":
                return self.arrays[content][()]
            case "array" | "shared" | "view":
                array = self.arrays[content]
                if kind == "view" and isinstance(known, np.ndarray) and np.array_equal(known, array):
                    return known
                # An attribute may begin as the weights, or as another's array, and have been replaced since.
                apart = self._weights if kind == "shared" else [*self._weights, *self.shared]
                fits = isinstance(known, np.ndarray) and (known.shape, known.dtype) == (array.shape, array.dtype)
                fits = fits and known.flags.writeable and not _overlaps(known, apart)
                (target := reused(fits, lambda: aligned(array, array.dtype)))[...] = array
                return target
            case "cells":
                return np.fromiter(self._decode(content[2], None), content[0]).reshape(content[1])
            case "tensor":
                array = self._decode(content, None)
                fits = isinstance(known, Tensor) and not known.has_history and known.dtype == array.dtype
                tensor = reused(fits and known.shape == array.shape, lambda: Tensor(array))
                tensor.data[...] = array
                return tensor
            case "generator" | "chance":
                name, state = (
                    ("PCG64", content) if kind == "generator" else (content[0], self._decode(content[1], None))
                )
                fresh = _chance(name)
                same = type(known) is type(fresh) and type(getattr(known, "bit_generator", 0)) is type(
                    getattr(fresh, "bit_generator", 0)
                )
                set_chance_state(chance := reused(same, lambda: fresh), state)
                return chance
            case "dict" | "mapping":
                name, pairs = ("dict", content) if kind == "dict" else content
                old = copy.copy(known) if isinstance(known, dict) else _mapping(name)
                found, keys = (
                    reused(isinstance(known, dict), lambda: copy.copy(old)),
                    [self._decode(key, None) for key, _ in pairs],
                )
                before = [
                    old[key] if isinstance(old, defaultdict) and old.default_factory else old.get(key) for key in keys
                ]
                return refill(
                    found,
                    {
                        key: self._decode(pair[1], was, in_place)
                        for key, pair, was in zip(keys, pairs, before, strict=True)
                    },
                )
            case "deque":
                fits = isinstance(known, deque) and known.maxlen == content[1]
                return refill(reused(fits, lambda: deque(maxlen=content[1])), self._decode(content[0], None))
            case "list" | "set":
                return refill(reused(isinstance(known, _CONTAINERS[kind]), _CONTAINERS[kind]), items(content))
            case "tuple" | "frozenset":
                return _CONTAINERS[kind](items(content))
            case "named":
                return tuple.__new__(_class_of(content[0], known), items(content[1]))
            case "bytes":
                return bytes.fromhex(content)
            case "seconds":
                return datetime.timedelta(seconds=content)
            case "time":
                return (datetime.datetime if "T" in content else datetime.date).fromisoformat(content)
            case "object":
                owner = _class_of(content[0], known)
                in_place = True
                self.load(thing := reused(type(known) is owner, lambda: _blank(owner)), content[1])
                return thing
        raise KeyError(kind)


def _overlaps(array: Array, others: Sequence[Array]) -> bool:
    return any(np.may_share_memory(array, other) for other in others)


def _is_only_attributes(thing: Any) -> bool:
    """Whether its class and all its bases are written in Python, so that none hides any state."""
    return (
        isinstance(thing, types.SimpleNamespace)
        or type(thing) is object
        or (
            type(thing).__reduce_ex__ is object.__reduce_ex__
            and type(thing).__reduce__ is object.__reduce__
            and all(not kind.__flags__ & _IMMUTABLE_TYPE for kind in type(thing).__mro__[:-1])
            and (hasattr(thing, "__dict__") or is_users(type(thing)))
        )
    )


_IMMUTABLE_TYPE = 1 << 8  # CPython's flag on a class written in C


def _is_configuration(value: Any) -> bool:
    if inspect.isroutine(value) or isinstance(value, _CODE + _OUTSIDE):
        return True
    if isinstance(value, types.GeneratorType | np.ndarray | Tensor) or is_users(type(value)):
        return False
    package = type(value).__module__.partition(".")[0]
    is_data = type(value).__module__ == "inkgrad.data.dataset"
    return is_data or package in _OUTSIDE_PACKAGES or hasattr(type(value), "close")  # such as a logger or a bar


def _mapping(name: str) -> dict[Any, Any]:
    kinds: dict[str, Any] = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
    kinds |= {
        f"defaultdict({kind.__name__})": functools.partial(defaultdict, kind) for kind in (int, float, list, dict, set)
    }
    if name not in kinds:
        raise _not_made_yet(name)
    return kinds[name]()


def _not_made_yet(name: str) -> ModelFileError:
    return ModelFileError(f"that run held a {name} that this one has not made yet; make it in __init__")


def _chance(name: str) -> Any:
    if name in ("Random", "RandomState"):
        return random.Random() if name == "Random" else np.random.RandomState()
    if not issubclass(kind := getattr(np.random, name), np.random.BitGenerator):
        raise TypeError(f"{name} is no generator")
    return np.random.Generator(kind())


def _class_name(thing: Any) -> str:
    return f"{type(thing).__module__}:{type(thing).__qualname__}"


def _class_of(name: str, known: Any) -> type:
    """Nothing is imported, and only the user's classes and inkgrad's are looked for."""
    home, _, path = name.partition(":")
    if type(known).__name__ == path.rpartition(".")[2]:
        return type(known)
    kind = functools.reduce(lambda holder, key: getattr(holder, key, None), path.split("."), sys.modules.get(home))
    if isinstance(kind, type) and (
        is_users(kind) or kind.__module__.startswith("inkgrad.") or kind is types.SimpleNamespace
    ):
        return kind
    raise _not_made_yet(path)


def _blank(kind: type) -> Any:
    if hasattr(kind, "load_state_dict"):
        raise _not_made_yet(kind.__name__)
    return kind() if kind is types.SimpleNamespace else object.__new__(kind)
