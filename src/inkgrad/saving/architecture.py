"""A network as JSON and arrays. A library layer is its type and settings; any other is its parts and its graphs."""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from inkgrad import nn
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import ModelFileError
from inkgrad.kernels.runtime.memory import Array, aligned
from inkgrad.nn.allowance import allowing
from inkgrad.nn.holders import SEQUENCES
from inkgrad.nn.module import Module, Parameter, children, is_library, walk
from inkgrad.ops.node import STORED, Node
from inkgrad.saving import graph as graphs
from inkgrad.saving.fitting import fit
from inkgrad.saving.graph import MODES, Graph, Step, Traced, name_of, part_at
from inkgrad.saving.listing import Listing
from inkgrad.saving.probing import Heard, with_free_axes
from inkgrad.saving.recorder import Call, NoGraph, Probe, Recorder, container_type

NETWORK = "network."
CAPTURED = "_captured"  # the attribute for what a layer uses but does not hold, as through a closure
Path = tuple[Any, ...]


class Description:
    """What a file holds of a network, in `header` and `arrays`. If it will need its code, `refusal` says why."""

    def __init__(self, network: Module, sample: Probe) -> None:
        self.arrays: dict[str, Array] = {}
        self.refusal: str | None = None
        self._built_in: dict[Any, bool] = {}
        self._graphs: dict[int, dict[str, Graph]] = {}
        self._layers: dict[int, str] = {}  # each one's name, once it has been described
        self._tensors: dict[int, str] = {}
        self._constants: dict[Any, str] = {}
        self._tied: dict[str, str] = {}
        self._frozen: list[str] = []
        self._transient: set[str] = set()
        self._above: tuple[int, ...] = ()  # the ids of what holds the part being described
        try:
            if not self._is_whole(network):
                with Recorder(network) as recorder:
                    self._found, self._tables = recorder.found, recorder.arrays
                    with_free_axes(recorder, sample, (False, True), self._fit_all)
                self._transient = recorder.transient
            architecture = self._describe(network, "", is_layer=True)
        except NoGraph as why:
            self._graphs = {}
            architecture = {"type": "custom", "name": name_of(self._first_own(network)), "why": str(why)}
            self.refusal = _needs_code(architecture)
        self._keep_all(network, "")
        self.header = {
            "architecture": architecture,
            "tied": self._tied,
            "frozen": self._frozen,
            "transient": sorted(self._transient),
        }

    def _is_whole(self, layer: Any) -> bool:
        """Whether the file can make it again, so that it can be called."""
        if id(layer) in self._graphs:
            return True
        if container_type(layer):
            return all(map(self._is_whole, layer))
        if id(layer) not in self._built_in:
            self._built_in[id(layer)] = _follows_from_its_settings(layer)
        return self._built_in[id(layer)]

    def _first_own(self, layer: Any) -> Any:
        if container_type(layer):
            return self._first_own(next(part for part in layer if not self._is_whole(part)))
        return layer.function if type(layer) is nn.Function else layer

    def _fit_all(self, heard: list[Heard]) -> None:
        """Give each of the user's layers its graphs, the innermost first. One with none joins its caller's."""
        self._graphs, network = {}, heard[0][0].layer
        uses: dict[int, dict[str, list[Call]]] = defaultdict(lambda: defaultdict(list))
        for calls in heard:
            for mode, outermost in zip(MODES, calls, strict=True):
                for call in outermost.calls():
                    if id(call.layer) in self._found:
                        uses[id(call.layer)][mode].append(call)
        uses[id(network)] = uses.pop(id(network))
        for key, by_mode in uses.items():
            if not self._is_whole(self._found[key]):
                try:
                    self._graphs[key] = {mode: self._fit(calls) for mode, calls in by_mode.items()}
                except NoGraph:
                    if key == id(network):
                        raise

    def _fit(self, calls: list[Call]) -> Graph:
        def whole(layer: Any) -> bool:
            return isinstance(layer, Module) and id(layer) in self._found and self._is_whole(layer)

        def fitted(is_one_step: Callable[[Any], bool]) -> Graph:
            return fit([Listing(call, is_one_step, _is_stored) for call in calls], self._tables)

        try:
            return fitted(whole)
        except NoGraph:  # perhaps it reads what one of its layers keeps
            return fitted(lambda layer: is_library(layer) and whole(layer))

    def _describe(self, part: Any, name: str, is_layer: bool = False) -> Any:
        """None for a part that holds nothing."""
        if name in self._transient:
            return None
        if is_layer := is_layer or isinstance(part, Module):
            if id(part) in self._layers:
                return {"type": "same", "as": self._layers[id(part)]}
            self._layers[id(part)] = name
        elif id(part) in self._above or not any(walk(part, above=self._above)):
            return None
        above, self._above = self._above, (*self._above, id(part))
        try:
            return self._describe_layer(part, name) if is_layer else self._describe_held(part, name)
        finally:
            self._above = above

    def _describe_held(self, part: Any, name: str) -> dict[str, Any]:
        """A plain object that holds layers becomes a layer with no graph."""
        if isinstance(part, Tensor | np.ndarray):
            self._keep_all(part, name)
            learns = isinstance(part, Parameter) or getattr(part, "requires_grad", False)
            return {"type": "Parameter" if learns else "Tensor" if isinstance(part, Tensor) else "array"}
        if isinstance(part, dict):
            return {"type": "dict", "parts": self._describe_items(part, name)}
        if isinstance(part, SEQUENCES):
            return {"type": "list", "parts": [self._describe(item, _joined(name, i)) for i, item in enumerate(part)]}
        parts = {key: item for key, item in children(part) if not hasattr(Traced, key)}
        return {"type": "traced", "name": name_of(part), "parts": self._describe_items(parts, name), "graphs": {}}

    def _describe_items(self, items: dict[Any, Any], name: str) -> list[Any]:
        described = ([_key(key), self._describe(item, _joined(name, key))] for key, item in items.items())
        return [pair for pair in described if pair[1] is not None]

    def _describe_layer(self, layer: Any, name: str) -> dict[str, Any]:
        if (own := self._graphs.get(id(layer))) is None:
            if kind := container_type(layer):
                layers = [self._describe(part, _joined(name, f"layers.{i}"), True) for i, part in enumerate(layer)]
                return {"type": kind.__name__, "layers": layers}
            intact = not any(is_within(each, [name]) for each in self._transient)
            if self._is_whole(layer) and intact:
                self._keep_all(layer, name)
                return {"type": type(layer).__name__, **layer.settings()}
        held = vars(layer) if isinstance(layer, Module) else {}
        parts = {
            key: part
            for key, part in held.items()
            if _joined(name, key) not in self._transient and not hasattr(Traced, key)
        }
        places = {id(part): (path, part) for path, part in reversed(list(_paths(parts, (), self._above)))}
        captured = parts[CAPTURED] = list(parts.get(CAPTURED, ()))

        def located(step: Step) -> Step:
            if step.kind == "array":  # an array in an attribute stays there
                (array,) = step.arguments
                for path, part in places.values():
                    if isinstance(part, np.ndarray) and _is_cast_of(array, part):
                        return Step("part", path, (array.dtype.str,), step.results)
            if step.kind not in ("call", "part"):
                return step
            if id(step.what) not in places:
                places[id(step.what)] = (CAPTURED, len(captured)), step.what
                captured.append(step.what)
            return Step(step.kind, places[id(step.what)][0], step.arguments, step.results, step.no_grad)

        texts: dict[str, Any] = {
            mode: graphs.dump(graph._replace(steps=list(map(located, graph.steps))), self._constant)
            for mode, graph in (own or {}).items()
        }
        if len(texts) == 2 and texts["training"] == texts["predicting"]:
            texts["training"] = "predicting"
        return {"type": "traced", "name": name_of(layer), "parts": self._describe_items(parts, name), "graphs": texts}

    def _keep_all(self, whole: Any, prefix: str) -> None:
        for name, part in walk(whole, prefix):
            if isinstance(part, Module) or is_within(name, self._transient):
                continue
            if (first := self._tensors.setdefault(id(part), name)) != name:
                self._tied[name] = first
            elif NETWORK + name not in self.arrays:
                self.arrays[NETWORK + name] = part.numbers() if isinstance(part, Tensor) else part
                self._frozen += [name] * (isinstance(part, Parameter) and not part.requires_grad)

    def _constant(self, array: Array) -> str:
        name = self._constants.setdefault((array.dtype, array.shape, array.tobytes()), f"graph.{len(self._constants)}")
        self.arrays[name] = array
        return name


def build(header: dict[str, Any], arrays: dict[str, Array]) -> Module:
    """The network, with its weights."""
    builder = _Builder(header, arrays)
    network = builder.part(header["architecture"], "")
    if not isinstance(network, Module):
        raise TypeError("the architecture is not a layer")
    for name in header.get("frozen", ()):
        builder.tensors[name].requires_grad = False
    return network


def weights(header: dict[str, Any], arrays: dict[str, Array]) -> dict[str, Array]:
    """The network's arrays by name. One that is shared has several."""
    saved = {name.removeprefix(NETWORK): array for name, array in arrays.items() if name.startswith(NETWORK)}
    return saved | {name: saved[first] for name, first in header.get("tied", {}).items()}


def check_fit(name: str, saved: Array | None, ours: Any) -> None:
    theirs, wanted = ("absent" if side is None else side.shape for side in (saved, ours))
    if saved is None or theirs != wanted:
        raise ModelFileError(f"{name} is {theirs} in the file but {wanted} in the network")
    if saved.dtype.kind != ours.dtype.kind:
        raise ModelFileError(f"{name} is {saved.dtype} in the file but {ours.dtype} in the network")


def is_within(name: str, prefixes: Any) -> bool:
    return any(f"{name}.".startswith(f"{prefix}.") for prefix in prefixes)


class _Builder:
    def __init__(self, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        self.arrays, self.saved, self.tied = arrays, weights(header, arrays), header.get("tied", {})
        self.layers: dict[str, Module] = {}
        self.tensors: dict[str, Any] = {}
        self.numbers: dict[str, int] = defaultdict(int)  # that the file holds under each name
        for name, array in self.saved.items():
            keys = name.split(".")
            for depth in range(min(len(keys), 200)):
                self.numbers[".".join(keys[:depth])] += array.size

    def part(self, description: Any, name: str) -> Any:
        if description is None:
            return None
        settings = dict(description)
        match kind := settings.pop("type"):
            case "custom":
                raise ModelFileError(_needs_code(settings))
            case "same":
                return self.layers[settings["as"]]
            case "Parameter" | "Tensor" | "array":
                return self.tensor(name, kind)
            case "list":
                return [self.part(item, _joined(name, i)) for i, item in enumerate(settings["parts"])]
            case "dict":
                return {key: self.part(item, _joined(name, key)) for key, item in settings["parts"]}
            case "Sequential" | "Ensemble":
                container = self.layers[name] = object.__new__(getattr(nn, kind))
                container.__init__(
                    *(self.part(item, _joined(name, f"layers.{i}")) for i, item in enumerate(settings["layers"]))
                )
                return container
            case "traced":
                own = {
                    mode: graphs.parse(text, self.arrays)
                    for mode, text in settings["graphs"].items()
                    if text != "predicting"
                }
                own |= {mode: own[text] for mode, text in settings["graphs"].items() if text == "predicting"}
                traced = self.layers[name] = Traced(" ".join(settings["name"].split()), own)
                for key, item in settings["parts"]:
                    if hasattr(Traced, key):
                        raise ValueError(f"a part may not be called {key}")
                    setattr(traced, key, self.part(item, _joined(name, key)))
                return traced
        return self.library_layer(kind, settings, name)

    def library_layer(self, kind: str, settings: dict[str, Any], name: str) -> Module:
        with allowing(self.numbers[name]):
            layer = self.layers[name] = _made(kind, settings)
        for path, part in _paths(vars(layer), (), ()):
            if not isinstance(part, Module):
                check_fit(full := _joined(name, ".".join(map(str, path))), self.saved.get(full), part)
                holder = part_at(layer, path[:-1])
                made = self.tensor(full, "array" if isinstance(part, np.ndarray) else type(part).__name__, part.dtype)
                (vars(holder) if isinstance(holder, Module) else holder)[path[-1]] = made
        return layer

    def tensor(self, name: str, kind: str, dtype: Any = None) -> Any:
        if (first := self.tied.get(name, name)) not in self.tensors:
            array = aligned(self.saved[name], dtype or self.saved[name].dtype)
            if kind == "Parameter":
                self.tensors[first] = Parameter(array) if array.dtype == np.float32 else Tensor(array, True)
            else:
                self.tensors[first] = Tensor(array) if kind == "Tensor" else array
        return self.tensors[first]


def _made(name: str, settings: dict[str, Any]) -> Module:
    kind = vars(nn).get(name)
    if not (isinstance(kind, type) and issubclass(kind, Module)) or kind is Module:
        raise ModelFileError(f"it has a layer of unknown type {name!r}")
    # Its weights are about to be replaced, and must cost the seeded generator nothing.
    cheap = {key: value for key, value in (("init", "zeros"), ("rng", 0)) if key in _signature(kind).parameters}
    return kind(**settings, **cheap)


_signature: Any = functools.cache(inspect.signature)


def _follows_from_its_settings(layer: Any) -> bool:
    """A library layer does, unless a part of it has been added or replaced."""

    def outline(module: Module) -> list[Any]:
        return [
            (name, type(part), repr(part.settings()) if isinstance(part, Module) else (part.shape, part.dtype))
            for name, part in walk(module)
        ]

    try:
        return (
            isinstance(layer, Module)
            and is_library(layer)
            and outline(_made(type(layer).__name__, layer.settings())) == outline(layer)
        )
    except graphs.MALFORMED:
        return False


def _needs_code(custom: dict[str, Any]) -> str:
    why = f", which no one graph describes: it {custom['why']}" if "why" in custom else ""
    return f"it uses your own {custom['name']}{why}; build the network and call inkgrad.load(path, network=...)"


def _is_cast_of(array: Array, held: Array) -> bool:
    alike = held.shape == array.shape and held.dtype.kind == array.dtype.kind
    return alike and np.array_equal(held.astype(array.dtype), array)


def _is_stored(node: Node) -> bool:
    return STORED.get(node.op.name) is node.op


def _paths(part: Any, path: Path, above: tuple[int, ...]) -> Iterator[tuple[Path, Any]]:
    """As `walk`, with the keys that lead to each part."""
    if id(part) in above:
        return
    if isinstance(part, Module | Tensor | np.ndarray) and any(walk(part)):
        yield path, part
    for key, child in list(children(part, above)):
        if isinstance(part, (dict, *SEQUENCES)) or not hasattr(Traced, key):
            yield from _paths(child, (*path, _key(key)), (*above, id(part)))


def _key(key: Any) -> int | str:
    return key if type(key) is int else str(key)


def _joined(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)
