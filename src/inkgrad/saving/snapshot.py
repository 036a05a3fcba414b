"""Remembering all that some objects can reach, to tell later what has changed, or to put it back."""

import dis
import functools
import operator
import random
import types
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from inkgrad.autograd.tensor import Tensor
from inkgrad.nn.holders import attributes, is_holder, is_users
from inkgrad.nn.module import Module

Chance = np.random.Generator | np.random.RandomState | random.Random
_ABSENT = object()


class _Place(NamedTuple):
    name: str
    get: Callable[[], Any]
    put: Callable[[Any], Any]
    held: Any


class Snapshot:
    """Follows attributes and containers, and the closures and globals of the user's own functions."""

    def __init__(self, roots: dict[str, Any], with_tensors: bool = False) -> None:
        """Without `with_tensors` a tensor is found, but its numbers are not kept."""
        self.found: dict[int, Any] = {}
        self._places: list[_Place] = []
        queue = list(roots.items())
        for name, thing in queue:
            if id(thing) in self.found or isinstance(thing, int | float | str | None):
                continue
            self.found[id(thing)] = thing
            if not isinstance(thing, Tensor):
                queue += self._visit(name, thing)
            elif with_tensors:
                queue.append((name, thing.data))
                self._watch_items(name, vars(thing))

    def changed(self) -> str | None:
        """The name of something that is no longer as it was. One tensor in place of another does not count."""
        for place in self._places:
            if isinstance(now := place.get(), dict):
                for key in now.keys() | place.held.keys():
                    if not _alike(now.get(key, _ABSENT), place.held.get(key, _ABSENT)):
                        return place.name if "bit_generator" in now else f"{place.name}.{key}"
            elif not _alike(now, place.held):
                return place.name
        return None

    def restore(self) -> None:
        for place in self._places:
            if not _untouched(place.get(), place.held):
                place.put(place.held)

    def _visit(self, name: str, thing: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(thing, np.ndarray):
            if thing.flags.writeable and thing.dtype.kind in "biuf":
                self._watch(name, thing.copy, functools.partial(np.copyto, thing))
        elif isinstance(thing, Chance):
            self._watch(name, functools.partial(chance_state, thing), functools.partial(set_chance_state, thing))
        elif isinstance(thing, dict):
            self._watch_items(name, thing)
            yield from ((f"{name}.{key}", item) for key, item in thing.items())
        elif isinstance(thing, list | deque | set | tuple):
            if not isinstance(thing, tuple):
                self._watch(name, lambda: list(thing), functools.partial(refill, thing))
            yield from ((name, item) for item in thing)
        elif isinstance(thing, types.CellType):
            self._watch(name, lambda: [_content(thing)], lambda held: setattr(thing, "cell_contents", held[0]))
            yield name, _content(thing)
        elif isinstance(thing, types.MethodType):
            yield from ((name, thing.__self__), (name, thing.__func__))
        elif isinstance(thing, functools.partial):
            yield name, (thing.func, thing.args, thing.keywords)
        elif isinstance(thing, types.FunctionType):
            yield from zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True)
            if is_users(thing):
                yield name, (thing.__defaults__, thing.__kwdefaults__, vars(thing))
                yield from self._named(thing.__globals__, _globals_in(thing.__code__), thing.__globals__.__setitem__)
        elif isinstance(thing, type):
            if is_users(thing):
                keys = [key for key in vars(thing) if key == "__call__" or not key.startswith("__")]
                yield from self._named(vars(thing), keys, functools.partial(setattr, thing))
                yield name, thing.__bases__
        elif _has_state(thing):
            own = getattr(thing, "__dict__", {})
            yield from ((type(thing).__name__, own), (name, type(thing)))
            for key in [key for key in attributes(thing) if key not in own]:  # slots
                get, put = (
                    functools.partial(getattr, thing, key, None),
                    functools.partial(object.__setattr__, thing, key),
                )
                self._watch(
                    f"{type(thing).__name__}.{key}", lambda get=get: [get()], lambda held, put=put: put(held[0])
                )
                yield key, get()

    def _named(self, space: Any, keys: Any, put: Callable[[str, Any], None]) -> Iterator[tuple[str, Any]]:
        for key in filter(space.__contains__, keys):
            self._watch(key, lambda key=key: [space.get(key)], lambda held, key=key: put(key, held[0]))
            yield key, space[key]

    def _watch_items(self, name: str, items: dict[Any, Any]) -> None:
        self._watch(name, lambda: dict(items), functools.partial(refill, items))

    def _watch(self, name: str, get: Callable[..., Any], put: Callable[..., Any]) -> None:
        self._places.append(_Place(name, get, put, get()))


def chance_state(chance: Any) -> Any:
    if isinstance(chance, random.Random):
        return chance.getstate()
    return chance.bit_generator.state if isinstance(chance, np.random.Generator) else chance.get_state(legacy=False)


def set_chance_state(chance: Any, state: Any) -> None:
    if isinstance(chance, np.random.Generator):
        chance.bit_generator.state = state
    else:
        (chance.setstate if isinstance(chance, random.Random) else chance.set_state)(state)


def refill(container: Any, items: Any) -> Any:
    container.clear()
    (container.extend if isinstance(container, list | deque) else container.update)(items)
    return container


def _has_state(thing: Any) -> bool:
    kind = type(thing)
    trains = kind.__module__.startswith("inkgrad.training") and not hasattr(kind, "fit")  # all but the Learner
    return isinstance(thing, Module) or trains or is_holder(thing)


def _content(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not yet assigned
        return None


@functools.lru_cache(maxsize=1024)
def _globals_in(code: types.CodeType) -> tuple[str, ...]:
    own = [each.argval for each in dis.get_instructions(code) if each.opname.endswith("_GLOBAL")]
    inner = [name for each in code.co_consts if isinstance(each, types.CodeType) for name in _globals_in(each)]
    return tuple(dict.fromkeys(own + inner))


def _untouched(now: Any, held: Any) -> bool:
    if isinstance(now, dict) and "bit_generator" not in now:
        return now.keys() == held.keys() and all(now[key] is held[key] for key in now)
    if isinstance(now, list):
        return len(now) == len(held) and all(map(operator.is_, now, held))
    return _alike(now, held)


def _alike(a: Any, b: Any) -> bool:
    if a is b or (isinstance(a, Tensor) and isinstance(b, Tensor)):
        return True
    if type(a) is not type(b):
        return False
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_alike(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_alike, a, b))
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b, equal_nan=a.dtype.kind == "f")
    return isinstance(a, int | float | str | np.generic) and a == b
