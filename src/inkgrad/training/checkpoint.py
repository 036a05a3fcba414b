"""Saving a Learner, and bringing one back to the very state that it was in."""

from __future__ import annotations

import dataclasses
import json
import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from inkgrad.autograd.tensor import Tensor
from inkgrad.data.dataset import Dataset, rows_of
from inkgrad.errors import ModelFileError
from inkgrad.files import PathLike
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.containers import Function
from inkgrad.nn.holders import is_users
from inkgrad.nn.module import Module, is_library, outputs_in, walk
from inkgrad.saving import modelfile
from inkgrad.saving.architecture import check_fit
from inkgrad.saving.snapshot import Snapshot
from inkgrad.training.augment import Augment
from inkgrad.training.state import Codec

if TYPE_CHECKING:
    from inkgrad.training.learner import Learner

_LEARNERS_OWN = "seed", "batch_size", "shuffle", "drop_last"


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
    began: dict[str, Any] = field(default_factory=dict)  # its settings, before any callback had run
    first: dict[str, Any] = field(default_factory=dict)  # the same, of the learner's first fit
    changed: list[str] = field(default_factory=list)  # the settings that have changed within any finished fit


def begin(learner: Learner, epochs: int, lr: Any, schedule: str) -> Run:
    began, last = _settings(learner) | {"lr": _plain(lr), "schedule": schedule}, learner.run
    data = checksum(learner.data.train)
    return Run(epochs, lr, schedule, data, began=began, first=last.first or began, changed=last.changed)


def end(learner: Learner) -> None:
    run, now = learner.run, _settings(learner) | {"lr": _plain(getattr(learner.optimizer, "lr", None))}
    run.changed = sorted({*run.changed, *(name for name in now if now[name] != run.began[name])})


def describe(learner: Learner) -> dict[str, Any]:
    """How the model was trained, for its file."""
    return {
        "data": learner.data.name,
        "samples": len(learner.data.train),
        "columns": list(learner.data.columns),
        **_settings(learner),
        "lr": learner.run.lr,
        "schedule": learner.run.schedule,
        "epochs": len(learner.history),
        "seconds": learner.train_seconds,
        "history": list(learner.history),
        **learner.notes,
    }


def _settings(learner: Learner) -> dict[str, Any]:
    """What a script sets and a callback may change, as JSON would hold it."""
    optimizer, loss, augment = learner.optimizer, learner.loss, learner.augment
    settings = {
        **{name: getattr(learner, name) for name in _LEARNERS_OWN},
        "optimizer": {"type": name_of(optimizer), **getattr(optimizer, "settings", dict)()},
        "loss": {"type": name_of(loss), **getattr(loss, "settings", dict)()},
        "augment": augment and (dataclasses.asdict(augment) if dataclasses.is_dataclass(augment) else name_of(augment)),
    }
    return _plain(settings)


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda x: x.tolist() if hasattr(x, "tolist") else name_of(x)))


def learned_arrays(learner: Learner) -> list[Array]:
    """Every array that training changes: parameters, and running averages."""
    arrays = list(learner.model.arrays().values()) if isinstance(learner.model, Module) else []
    return list({id(array): array for array in arrays + [p.data for p in learner.parameters()]}.values())


def save(learner: Learner, path: PathLike) -> None:
    model, parts = learner.as_model(), _parts(learner)
    codec = _codec(learner, parts, {})
    for index, parameter in enumerate(_outside_the_model(learner)):
        codec.arrays[f"extra.{index}"] = parameter.data
    state = {
        "step": learner.step,
        "fits": learner.fits,
        "run": dataclasses.asdict(learner.run),
        "learning": [parameter.requires_grad for parameter in learner.parameters()],
        "parts": {name: [name_of(part), codec.dump(part, name_of(part))] for name, part in parts.items()},
    }
    model.write(path, state, codec.arrays)


def restore(learner: Learner, path: PathLike) -> None:
    header, arrays = _read(path)
    with modelfile.blaming(path, "the checkpoint"):
        _apply(learner, header, arrays, same_run=False)


def resume(learner: Learner, path: PathLike) -> None:
    """Called by `fit`. A script's earlier calls of `fit` are skipped, and the one that was cut short goes on."""
    header, arrays = _read(path)
    with modelfile.blaming(path, "the checkpoint"):
        _resume(learner, header, arrays)


def _resume(learner: Learner, header: dict[str, Any], arrays: dict[str, Array]) -> None:
    state, run = header["checkpoint"], learner.run
    if state["fits"] < learner.fits:
        return
    saved = Run(**state["run"])
    if not learner.fits:
        _require_same(saved.first, run.began)
    if state["fits"] > learner.fits:
        run.skipped = run.stopped = True
        return
    # The earlier fits were skipped, so what they would have changed is not as it was. Format 1 has no `began`.
    then = saved.began or header["training"]
    _require_same({name: value for name, value in then.items() if name not in saved.changed}, run.began)
    _require_same({"epochs": saved.epochs}, {"epochs": run.epochs})
    if saved.data != run.data:
        raise ModelFileError("cannot resume: that run had other training data")
    done, stopped, changed = int(saved.done), bool(saved.stopped), list(saved.changed)
    _apply(learner, header, arrays, same_run=True)
    run.done, run.stopped, run.changed, run.lr, run.began = done, stopped, changed, saved.lr, saved.began or run.began


def _require_same(then: dict[str, Any], now: dict[str, Any], how: str = "had") -> None:
    for name, given in now.items():
        if name in then and then[name] != given:
            raise ModelFileError(f"cannot resume: that run {how} {name} {then[name]}, not {given}")


def _take_settings(learner: Learner, saved: dict[str, Any]) -> None:
    """What callbacks had made of those that no part holds. A loss or an augmentation of another class is not made."""
    for name in saved.keys() & _LEARNERS_OWN:
        setattr(learner, name, saved[name])
    augment = saved["augment"]
    if augment is None or (isinstance(augment, dict) and augment.keys() == vars(Augment()).keys()):
        learner.augment = None if augment is None else Augment(**augment)
    _require_same(saved, _settings(learner), "had come to")


def checksum(dataset: Dataset) -> int:
    """Of all the targets and some of the inputs: enough to tell one training set from another."""
    total = zlib.crc32(np.ascontiguousarray(dataset.y).data)
    for x in outputs_in(rows_of(dataset.x, slice(None, None, max(1, len(dataset) // 256)))):
        total = zlib.crc32(
            np.ascontiguousarray(x, np.float32 if x.dtype.kind == "i" else None).data, total
        )  # as in format 1
    return total


def name_of(thing: Any) -> str:
    """The name of a function, a partial of one, or an object's class."""
    return getattr(getattr(thing, "func", thing), "__name__", type(thing).__name__)


def _read(path: PathLike) -> tuple[dict[str, Any], dict[str, Array]]:
    header, arrays = modelfile.read(path)
    if not isinstance(state := header.get("checkpoint"), dict) or not {"fits", "run"} <= state.keys():
        raise ModelFileError(f"{path}: a model, but not a checkpoint: it has no optimizer state to go on from")
    return header, arrays


def _apply(learner: Learner, header: dict[str, Any], arrays: dict[str, Array], same_run: bool) -> None:
    """All of it or none. Only the same run takes what a script sets: library layers' settings, and what is frozen."""
    state, parts = header["checkpoint"], _parts(learner)
    if (saved := header["training"]["optimizer"]["type"]) != name_of(learner.optimizer):
        raise ModelFileError(f"it was trained with {saved}, not {name_of(learner.optimizer)}")
    step, history = int(state["step"]), [dict(epoch) for epoch in header["training"]["history"]]
    if "parts" in state:  # a part of another class, such as a new loss, starts afresh
        states = {name: held for name, (kind, held) in state["parts"].items() if kind == name_of(parts.get(name))}
    else:
        states = {"optimizer": state["optimizer"], **state["callbacks"]}
    network = learner.model if isinstance(learner.model, Module) else Function(learner.model, learner.parameters())
    before = Snapshot({"parameters": learner.parameters(), **parts}, with_tensors=True)
    own = {name: getattr(learner, name) for name in (*_LEARNERS_OWN, "augment")}
    try:
        modelfile.fill(network, header, arrays, only_parameters="parts" in state)
        if (count := len(state.get("learning", learner.parameters()))) != len(learner.parameters()):
            raise ModelFileError(f"it has {count} parameters, and this learner has {len(learner.parameters())}")
        for index, parameter in enumerate(_outside_the_model(learner)):
            check_fit(f"extra.{index}", arrays.get(f"extra.{index}"), parameter)
            parameter.data[...] = arrays[f"extra.{index}"]
        codec = _codec(learner, parts, arrays)
        for name, part in parts.items():
            if name in states:
                settings = (
                    dict(vars(part))
                    if not same_run and isinstance(part, Module) and is_library(part, alone=True)
                    else {}
                )
                codec.load(part, states[name])
                for key, value in settings.items():
                    setattr(part, key, value)
        for parameter, learns in zip(learner.parameters(), state.get("learning", ()) if same_run else (), strict=False):
            parameter.requires_grad = learns
        if state["run"]["schedule"] != "constant":
            learner.optimizer.lr = state["run"]["lr"]  # the peak, and not where the schedule had got to
        if same_run:
            _take_settings(learner, header["training"])
    except BaseException:
        before.restore()
        vars(learner).update(own)
        raise
    learner.step, learner.history[:] = step, history


def _parts(learner: Learner) -> dict[str, Any]:
    """All that has state, by name: each layer by itself, the loss, the optimizer and the callbacks."""
    parts = {f"network.{name}": part for name, part in walk(learner.model) if isinstance(part, Module)}
    others = {"model": learner.model, "loss": learner.loss, "schedule": learner.schedule, "augment": learner.augment}
    held = set(map(id, parts.values()))
    parts |= {name: part for name, part in others.items() if id(part) not in held and _may_have_state(part)}
    reached = Snapshot({"model": learner.model, "loss": learner.loss}).found.values()
    held |= {id(inner) for part in parts.values() for _, inner in walk(part)}
    captured = (part for part in reached if isinstance(part, Module) and id(part) not in held)  # as by a closure
    parts |= {f"captured.{index}": part for index, part in enumerate(captured)}
    return {"optimizer": learner.optimizer} | parts | _named_callbacks(learner)


def _may_have_state(thing: Any) -> bool:
    return isinstance(thing, Module) or is_users(type(thing))


def _codec(learner: Learner, parts: dict[str, Any], arrays: dict[str, Array]) -> Codec:
    others = {"learner": learner, "history": learner.history, "run": learner.run, "callbacks": learner.callbacks}
    reached = Snapshot({"model": learner.model, "loss": learner.loss, "metrics": learner.metrics}).found.values()
    sets = (part for part in (learner.data.train, learner.data.valid, learner.data.test) if part is not None)
    shared = [each for each in (*reached, *outputs_in([tuple(part) for part in sets])) if isinstance(each, np.ndarray)]
    return Codec(learner.parameters(), others | parts, arrays, shared)


def _outside_the_model(learner: Learner) -> list[Tensor]:
    """Tensors that the optimizer trains but the model does not hold, such as a loss's own."""
    held = {id(p) for p in learner.model.parameters()} if isinstance(learner.model, Module) else None
    return [] if held is None else [p for p in learner.parameters() if id(p) not in held]


def _named_callbacks(learner: Learner) -> dict[str, Any]:
    names = [name_of(callback) for callback in learner.callbacks]
    return {f"{name}.{names[:i].count(name)}": learner.callbacks[i] for i, name in enumerate(names)}
