"""The model file: safetensors, with a JSON description in its header."""

import contextlib
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from inkgrad import __version__
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ModelFileError
from inkgrad.files import PathLike, replacing
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.views import Shape
from inkgrad.nn.module import Module, walk
from inkgrad.ops.node import ancestors
from inkgrad.saving.architecture import CAPTURED, check_fit, is_within, weights
from inkgrad.saving.graph import MALFORMED
from inkgrad.saving.probing import sized
from inkgrad.saving.recorder import Named, Probe, Recorder, nodes_in

FORMAT_VERSION = 2
MAX_ACTIVATIONS = 1 << 28  # in any one tensor, for one sample: a gigabyte
_HEADER_KEY = "inkgrad"


def write(path: PathLike, header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """In one step or not at all."""
    arrays = {name: np.asarray(array, array.dtype.newbyteorder("="), order="C") for name, array in arrays.items()}
    header = {"format_version": FORMAT_VERSION, "written_by": f"inkgrad {__version__}", **header}
    header = json.loads(json.dumps(header, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x)))
    text = json.dumps(header | {"checksum": _checksum(header, arrays)}, separators=(",", ":"))
    with replacing(path) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, {_HEADER_KEY: text}))


def read(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header and every array of a file that this release can open."""
    if not Path(path).is_file():
        raise ModelFileError(f"{path}: {'this is a folder, not a model' if Path(path).is_dir() else 'no such file'}")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(_HEADER_KEY)
            header = {} if text is None else json.loads(text)
            known = (version := header.get("format_version")) in range(1, FORMAT_VERSION + 1)
            arrays = {name: file.get_tensor(name) for name in (file.keys() if known else ())}
    except (safetensors.SafetensorError, *MALFORMED) as error:
        raise ModelFileError(f"{path}: not an inkgrad model, or one that is cut short or damaged") from error
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelFileError(f"{path}: written by a newer inkgrad (format {version}); upgrade to open it")
    if not known:
        raise ModelFileError(f"{path}: a safetensors file, but not an inkgrad model")
    if version == 1 and "checksum" not in header:  # where NaN is the only sign of damage
        damaged = any(np.isnan(array).any() for array in weights({}, arrays).values())
    else:
        damaged = header.get("checksum") != _checksum(header, arrays)
    if damaged:
        raise ModelFileError(f"{path}: the file is damaged: its contents are not those that were written")
    return header, arrays


def is_model_file(path: Path) -> bool:
    """By its first bytes, so that a damaged one counts: the length of a header, and then JSON."""
    with path.open("rb") as file:
        return file.read(10)[5:] == b'\0\0\0{"'


@contextlib.contextmanager
def blaming(path: PathLike, what: str) -> Iterator[None]:
    """Whatever a file's contents raise in this block becomes one line that names the file."""
    try:
        yield
    except ModelFileError as error:
        raise ModelFileError(" ".join(f"{path}: {error}".splitlines())) from None
    except MALFORMED as error:
        raise ModelFileError(f"{path}: {what} is damaged ({error!r})") from error


def fill(network: Any, header: dict[str, Any], arrays: dict[str, Array], only_parameters: bool = False) -> None:
    """Copy a file's weights into a network. Nothing changes unless all of them fit, or at least its parameters."""
    if not isinstance(network, Module):
        raise InkgradError("network= takes an nn.Module; for a plain function, nn.Function(function, tensors)")
    saved, learned = weights(header, arrays), set(map(id, network.parameters()))
    parts = {name: part for name, part in walk(network) if not isinstance(part, Module)}
    if header["format_version"] == 1:  # which did not look inside plain objects
        parts = {name: parts[name] for name, _ in walk(network, holders=False) if name in parts}
    if only_parameters:
        fitting = {name for name, part in parts.items() if name in saved and saved[name].shape == part.shape}
        wanted = fitting | {name for name, part in parts.items() if id(part) in learned}
    else:
        wanted = {name for name in saved if CAPTURED not in name.split(".")} | parts.keys()
    wanted = {name for name in wanted if not is_within(name, header.get("transient", ()))}
    for name in sorted(wanted):
        check_fit(name, saved.get(name), parts.get(name))
    for name in wanted:
        (parts[name].data if isinstance(parts[name], Tensor) else parts[name])[...] = saved[name]


def rehearse(network: Module, sample: Probe) -> Shape:
    """Put a network from a file through every shape rule, with no arithmetic. Returns its first output's shape."""
    with Recorder(network) as recorder:
        calls = [recorder.hear(sized(sample, 1), training) for training in (False, True)]
    named = [
        event.node for outer in calls for call in outer.calls() for event in call.inner if isinstance(event, Named)
    ]
    if largest := [node.shape for node in ancestors(named) if node.size > MAX_ACTIVATIONS]:
        raise ModelFileError(f"one sample needs a tensor of shape {largest[0]}, past the limit of {MAX_ACTIVATIONS:,}")
    return nodes_in(calls[0].result)[0].shape[1:]


def _checksum(header: dict[str, Any], arrays: dict[str, Array]) -> int:
    total = zlib.crc32(json.dumps({key: value for key, value in header.items() if key != "checksum"}).encode())
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(
            array.reshape(-1).view(np.uint8).data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), total)
        )
    return total
