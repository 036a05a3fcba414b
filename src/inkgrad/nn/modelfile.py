"""The model file: safetensors, with a JSON description in its header. docs/model-file.md has the layout."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from inkgrad import __version__, nn
from inkgrad.errors import InkgradError, ModelFileError
from inkgrad.files import PathLike, replacing
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.containers import Ensemble, Sequential
from inkgrad.nn.inputs import Inputs, Limits
from inkgrad.nn.model import Model
from inkgrad.nn.module import Module

FORMAT_VERSION = 1
BUILT_IN = {
    name: kind
    for name, kind in vars(nn).items()
    if isinstance(kind, type) and name not in ("Function", "Module", "Parameter", "training")
}
_HEADER_KEY = "inkgrad"
_NETWORK = "network."
MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, RecursionError, TypeError, ValueError)


def save(model: Model, path: PathLike, checkpoint: Any = None, extra: dict[str, Array] | None = None) -> None:
    """A checkpoint is a model file with one more section, and more arrays."""
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": f"inkgrad {__version__}",
        "architecture": _describe(model.network),
        "inputs": {**dataclasses.asdict(model.inputs), "limits": model.inputs.limits._asdict()},
        "classes": model.classes,
        "training": model.training,
        "checkpoint": checkpoint,
    }
    arrays = {_NETWORK + name: array for name, array in _arrays(model.network).items()} | (extra or {})
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(header, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(contiguous, {_HEADER_KEY: text}))


def load(path: PathLike, network: Module | None = None) -> Model:
    """Open a model or a checkpoint.

    A file holds no code. If the model has layers of your own, build it again and pass it as `network`; it
    receives the saved weights.
    """
    header, arrays = read(path)
    try:
        if network is None:
            network = _build(header["architecture"], [sum(array.size for array in arrays.values())])
        inputs, classes = header["inputs"], header["classes"]
        shape = tuple(inputs["shape"])
        limits = Limits(**{name: float(value) for name, value in inputs["limits"].items()})
        names = None if classes is None else tuple(map(str, classes))
        model = Model(
            network, Inputs(shape, float(inputs["low"]), float(inputs["high"]), limits), names, dict(header["training"])
        )
        fill(network, arrays)
        if names is not None and (outputs := model.output_shape())[-1:] != (len(names),):
            raise ModelFileError(f"it has {len(names)} class names, but outputs of shape {outputs}")
    except ModelFileError as error:
        raise ModelFileError(f"{path}: {error}") from None
    except MALFORMED as error:
        raise ModelFileError(f"{path}: the model's description is damaged ({error!r})") from error
    return model


def read(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and every array of a file that this release can open."""
    if not Path(path).is_file():
        raise ModelFileError(f"{path}: {'this is a folder, not a model' if Path(path).is_dir() else 'no such file'}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_HEADER_KEY)
            header = {} if text is None else json.loads(text)
            version = header.get("format_version")
            names = file.keys() if version == FORMAT_VERSION else ()
            arrays = {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, *MALFORMED) as error:
        raise ModelFileError(f"{path}: not an inkgrad model, or one that is cut short or damaged") from error
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelFileError(f"{path}: written by a newer inkgrad (format {version}); upgrade to open it")
    if version != FORMAT_VERSION:
        raise ModelFileError(f"{path}: a safetensors file, but not an inkgrad model")
    return header, arrays


def fill(network: Any, arrays: dict[str, Array]) -> None:
    """Copy a file's weights into a network. Nothing changes unless all of them fit."""
    saved = {name.removeprefix(_NETWORK): array for name, array in arrays.items() if name.startswith(_NETWORK)}
    wanted = _arrays(network)
    for name in sorted(saved.keys() | wanted.keys()):
        theirs, ours = (side[name].shape if name in side else "absent" for side in (saved, wanted))
        if theirs != ours:
            raise ModelFileError(f"{name} is {theirs} in the file but {ours} in the network")
        if saved[name].dtype.kind != wanted[name].dtype.kind or not np.isfinite(saved[name]).all():
            raise ModelFileError(f"{name} is damaged: it must hold finite numbers of type {wanted[name].dtype}")
    for name, array in wanted.items():
        array[...] = saved[name]


def _arrays(network: Any) -> dict[str, Array]:
    if not isinstance(network, Module):
        raise InkgradError("only a network that is an nn.Module can be saved or filled")
    return network.arrays()


def _describe(layer: Any) -> dict[str, Any]:
    kind = type(layer)
    if kind not in BUILT_IN.values():
        return {"type": "custom", "name": getattr(layer, "__name__", kind.__name__)}
    if kind in (Sequential, Ensemble):
        return {"type": kind.__name__, "layers": [_describe(part) for part in layer]}
    return {"type": kind.__name__, **layer.settings()}


def _build(description: dict[str, Any], budget: list[int]) -> Module:
    """`budget` holds how many numbers the file has left: a header cannot make us allocate more."""
    settings = dict(description)
    name = settings.pop("type")
    if name == "custom":
        raise ModelFileError(
            f"it uses your own {settings['name']}; build the network and call inkgrad.load(path, network=...)"
        )
    if name not in BUILT_IN:
        raise ModelFileError(f"it has a layer of unknown type {name!r}")
    if name in ("Sequential", "Ensemble"):
        return BUILT_IN[name](*(_build(part, budget) for part in settings["layers"]))
    sizes = [value for key, value in settings.items() if key.endswith(("features", "channels"))]
    if sizes:
        budget[0] -= abs(math.prod(map(int, [*sizes, *settings.get("kernel_size", ())])))
    if budget[0] < 0:
        raise ModelFileError("its architecture needs more weights than the file holds")
    return BUILT_IN[name](**settings, **({"init": "zeros"} if name in ("Linear", "Conv2d") else {}))
