"""The plain Python objects in which a network may keep its layers, and what is inside each."""

import dataclasses
import inspect
import sys
import types
from collections import UserList, deque
from collections.abc import Iterable, Mapping
from typing import Any

SEQUENCES = list, tuple, deque


def is_users(thing: Any) -> bool:
    """Whether a class or function was written by the user, and is not inkgrad's, Python's or an installed package's."""
    home = getattr(thing, "__module__", None) or "builtins"
    package, file = home.partition(".")[0], getattr(sys.modules.get(home), "__file__", None) or ""
    return package != "inkgrad" and package not in sys.stdlib_module_names and "-packages" not in file


def attributes(thing: Any) -> dict[str, Any]:
    """Those in its `__dict__`, and in the slots of the user's classes."""
    slots = [each for kind in type(thing).__mro__ for each in vars(kind).values() if inspect.ismemberdescriptor(each)]
    held = {
        each.__name__: getattr(thing, each.__name__)
        for each in slots
        if is_users(each.__objclass__) and hasattr(thing, each.__name__)
    }
    return getattr(thing, "__dict__", {}) | held if held else getattr(thing, "__dict__", {})


def is_holder(thing: Any) -> bool:
    """Whether it is a namespace, a dataclass or an object of the user's own class."""
    kind = type(thing)
    if kind.__module__ == "builtins" or kind.__module__.startswith("inkgrad.") or isinstance(thing, type):
        return False
    is_namespace = isinstance(thing, types.SimpleNamespace | UserList) or kind.__name__ == "Namespace"  # argparse's
    return is_namespace or dataclasses.is_dataclass(kind) or is_users(kind) or _is_mapping(thing)


def contents(thing: Any) -> Iterable[tuple[Any, Any]]:
    """The keys and items of a container, or the names and values of any other object's attributes."""
    if isinstance(thing, dict):
        return thing.items()
    return enumerate(thing) if isinstance(thing, SEQUENCES) else attributes(thing).items()


def _is_mapping(thing: Any) -> bool:
    """A UserDict or a ChainMap, whose items are in an attribute."""
    return isinstance(thing, Mapping) and type(thing).__module__ == "collections"
