"""Saving a Learner, and bringing one back to the very state that it was in."""

from __future__ import annotations

import dataclasses
import json
import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from inkgrad.autograd.tensor import Tensor
from inkgrad.data.dataset import Dataset
from inkgrad.errors import ModelFileError
from inkgrad.files import PathLike
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn import modelfile
from inkgrad.nn.module import Module
from inkgrad.training.state import Codec

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner


@dataclass
class Run:
    """One call of `fit`."""

    epochs: int
    lr: Any  # None if the optimizer has no rate
    schedule: str = "constant"
    data: int = 0  # a checksum of the training set that it began with
    done: int = 0  # epochs
    stopped: bool = False
    skipped: bool = False  # the checkpoint being resumed is from a later call


def describe(learner: Learner) -> dict[str, Any]:
    """How the model was trained, for its file."""
    optimizer, loss, augment = learner.optimizer, learner.loss, learner.augment
    return {
        "data": learner.data.name,
        "samples": len(learner.data.train),
        "columns": list(learner.data.columns),
        "seed": learner.seed,
        "batch_size": learner.batch_size,
        "optimizer": {"type": name_of(optimizer), **getattr(optimizer, "settings", dict)()},
        "lr": learner.run.lr,
        "schedule": learner.run.schedule,
        "loss": {"type": name_of(loss), **getattr(loss, "settings", dict)()},
        "augment": augment and (dataclasses.asdict(augment) if dataclasses.is_dataclass(augment) else name_of(augment)),
        "epochs": len(learner.history),
        "seconds": learner.train_seconds,
        "history": list(learner.history),
        **learner.notes,
    }


def learned_arrays(learner: Learner) -> list[Array]:
    """Every array that training changes: parameters, and running averages."""
    arrays = list(learner.model.arrays().values()) if isinstance(learner.model, Module) else []
    return list({id(array): array for array in arrays + [p.data for p in learner.parameters()]}.values())


def save(learner: Learner, path: PathLike) -> None:
    codec = Codec(learner.parameters(), {})
    for index, parameter in enumerate(_outside_the_model(learner)):
        codec.arrays[f"extra.{index}"] = parameter.data
    state = {
        "step": learner.step,
        "fits": learner.fits,
        "run": dataclasses.asdict(learner.run),
        "optimizer": codec.dump(learner.optimizer),
        "callbacks": {name: codec.dump(callback) for name, callback in _named_callbacks(learner).items()},
    }
    modelfile.save(learner.as_model(), path, state, codec.arrays)


def restore(learner: Learner, path: PathLike) -> None:
    header, arrays = _read(path)
    _apply(learner, header, arrays, path)


def resume(learner: Learner, path: PathLike) -> None:
    """Called by `fit`. A script's earlier calls of `fit` are skipped, and the one that was cut short goes on."""
    header, arrays = _read(path)
    state = header["checkpoint"]
    if state["fits"] > learner.fits:
        learner.run.skipped = learner.run.stopped = True
    if state["fits"] != learner.fits:
        return
    now, then = json.loads(json.dumps(describe(learner), default=float)), header["training"]
    pairs = {
        name: (then[name], now[name])
        for name in ("seed", "batch_size", "optimizer", "lr", "schedule", "loss", "augment")
    }
    pairs["epochs"] = state["run"]["epochs"], learner.run.epochs
    pairs["data"] = state["run"]["data"], learner.run.data
    for name, (saved, given) in pairs.items():
        if saved != given:
            detail = "other training data" if name == "data" else f"{name} {saved}, not {given}"
            raise ModelFileError(f"{path}: cannot resume: that run had {detail}")
    _apply(learner, header, arrays, path)
    learner.run.done, learner.run.stopped = state["run"]["done"], state["run"]["stopped"]


def checksum(dataset: Dataset) -> int:
    """Of all the targets and some of the inputs: enough to tell one training set from another."""
    return zlib.crc32(
        np.ascontiguousarray(dataset.x[:: max(1, len(dataset) // 256)]).data,
        zlib.crc32(np.ascontiguousarray(dataset.y).data),
    )


def name_of(thing: Any) -> str:
    """The name of a function, a partial of one, or an object's class."""
    return getattr(getattr(thing, "func", thing), "__name__", type(thing).__name__)


def _read(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    header, arrays = modelfile.read(path)
    if not isinstance(state := header.get("checkpoint"), dict) or not {"fits", "run"} <= state.keys():
        raise ModelFileError(f"{path}: a model, but not a checkpoint: it has no optimizer state to go on from")
    return header, arrays


def _apply(learner: Learner, header: dict[str, Any], arrays: dict[str, Array], path: PathLike) -> None:
    state, codec = header["checkpoint"], Codec(learner.parameters(), arrays)
    try:
        if (saved := header["training"]["optimizer"]["type"]) != name_of(learner.optimizer):
            raise ModelFileError(f"it was trained with {saved}, not {name_of(learner.optimizer)}")
        modelfile.fill(learner.as_model().network, arrays)
        for index, parameter in enumerate(_outside_the_model(learner)):
            parameter.data[...] = arrays[f"extra.{index}"]
        codec.load(learner.optimizer, state["optimizer"])
        for name, callback in _named_callbacks(learner).items():
            codec.load(callback, state["callbacks"].get(name, {}))
        learner.step, learner.history[:] = int(state["step"]), header["training"]["history"]
        if state["run"]["schedule"] != "constant":
            learner.optimizer.lr = state["run"]["lr"]  # the peak, and not where the schedule had got to
    except ModelFileError as error:
        raise ModelFileError(f"{path}: {error}") from None
    except modelfile.MALFORMED as error:
        raise ModelFileError(f"{path}: the checkpoint is damaged ({error!r})") from error


def _outside_the_model(learner: Learner) -> list[Tensor]:
    """Tensors that the optimizer trains but the model does not hold, such as a loss's own."""
    held = {id(p) for p in learner.model.parameters()} if isinstance(learner.model, Module) else None
    return [] if held is None else [p for p in learner.parameters() if id(p) not in held]


def _named_callbacks(learner: Learner) -> dict[str, Any]:
    names = [name_of(callback) for callback in learner.callbacks]
    return {f"{name}.{names[:i].count(name)}": learner.callbacks[i] for i, name in enumerate(names)}
