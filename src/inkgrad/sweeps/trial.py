"""One run of a sweep: build it, fit it, score it."""

import copy
import enum
import hashlib
import json
import threading
import time
import warnings
import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

import inkgrad
from inkgrad import Dataset, Learner, Tensor, get_threads, nn, set_threads
from inkgrad.callbacks import Callback
from inkgrad.errors import DivergedError, InkgradError, TrainingWarning
from inkgrad.training import progress

Build = Callable[..., Learner]

_one_at_a_time = threading.RLock()  # the warning filters and the number of threads belong to the whole process


class Extent(enum.Enum):
    """How far to take a run."""

    BUILD = enum.auto()
    FIRST_EPOCH = enum.auto()
    WHOLE = enum.auto()


@dataclass
class Outcome:
    start: str = ""  # a digest of what `build` returned; empty if it diverged before returning
    diverged: str = ""  # the reason
    figures: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0

    def repeats(self, earlier: Outcome, extent: Extent) -> bool:
        """Whether this is `earlier` again, as far as it was taken."""
        return self._essence(extent) == earlier._essence(extent)

    def _essence(self, extent: Extent) -> str:
        epochs = [{name: epoch[name] for name in epoch.keys() - {"seconds", "replayed"}} for epoch in self.history]
        shown = {Extent.BUILD: [], Extent.FIRST_EPOCH: epochs[:1], Extent.WHOLE: [epochs, self.figures, self.diverged]}
        return json.dumps([self.start, shown[extent]], sort_keys=True, default=float)


class Trials:
    """A sweep's `build` and settings, as one worker holds them."""

    def __init__(self, build: Build, settings: list[dict[str, Any]]) -> None:
        self.build, self.settings = build, settings
        self._checksums = weakref.WeakKeyDictionary[Dataset, str]()
        self._trained = weakref.WeakValueDictionary[int, Tensor]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Trials, (self.build, self.settings)

    def run(self, index: int, seed: int, threads: int, extent: Extent) -> Outcome:
        outcome = Outcome()
        with _one_at_a_time, warnings.catch_warnings():
            warnings.simplefilter("error", TrainingWarning)
            warnings.filterwarnings("ignore", "(overflow|invalid value) encountered", RuntimeWarning)
            began, usual, silence = time.perf_counter(), get_threads(), progress.silenced.set(True)
            set_threads(threads)
            try:
                learner = self._built(index, seed)
                outcome.start = _digest(learner, self._checksum(learner))
                if extent is Extent.FIRST_EPOCH:
                    cast(list[Callback], learner.callbacks).append(_OneEpoch())
                if extent is not Extent.BUILD:
                    _finish(learner, outcome)
            except (DivergedError, TrainingWarning) as reason:
                outcome.diverged = str(reason).partition(";")[0]
            finally:
                set_threads(usual)
                progress.silenced.reset(silence)
            outcome.seconds = time.perf_counter() - began
        return outcome

    def _built(self, index: int, seed: int) -> Learner:
        inkgrad.seed(seed)
        # A copy, so that a layer or a callback in the grid carries nothing from one run to the next.
        learner = self.build(seed, **copy.deepcopy(self.settings[index]))
        if not isinstance(learner, Learner):
            raise InkgradError(f"build must return a Learner, and it returned {type(learner).__name__}")
        if learner.data.valid is None:
            raise InkgradError("a sweep ranks runs on their validation set, and this Learner has none")
        trained = {id(tensor): tensor for tensor in learner.parameters() if tensor.requires_grad}
        if any(key in self._trained for key in trained):
            raise InkgradError("build returned weights that an earlier run has trained; make the model inside build")
        self._trained.update(trained)
        return learner

    def _checksum(self, learner: Learner) -> str:
        parts = [part for part in (learner.data.train, learner.data.valid, learner.data.test) if part is not None]
        for part in parts:
            if part not in self._checksums:
                self._checksums[part] = f"{part.x.shape}{zlib.crc32(part.x.data, zlib.crc32(part.y.data))}"
        return " ".join(self._checksums[part] for part in parts)


class _OneEpoch(Callback):
    def after_epoch(self, learner: Learner) -> None:
        learner.stop()


def _digest(learner: Learner, data: str) -> str:
    """Of the data, the starting weights and the settings."""
    told = learner.as_model().training
    choices = [data, *(told.get(name) for name in ("seed", "batch_size", "optimizer", "loss", "augment", "epochs"))]
    choices += [learner.epochs, learner.shuffle, learner.drop_last, list(learner.metrics)]
    choices += [getattr(learner.schedule, "__name__", "")]
    for part in (learner.optimizer, *learner.callbacks):
        plain = {
            name: value for name, value in getattr(part, "__dict__", {}).items() if isinstance(value, int | float | str)
        }
        choices += [type(part).__name__, getattr(part, "lr", None), plain]
    digest = hashlib.sha256(json.dumps(choices, default=lambda value: type(value).__name__).encode())
    held = learner.model.arrays().values() if isinstance(learner.model, nn.Module) else []
    for array in {id(array): array for array in [*held, *(tensor.data for tensor in learner.parameters())]}.values():
        digest.update(f"{array.shape}{zlib.crc32(np.ascontiguousarray(array).data)}".encode())
    return digest.hexdigest()


def _finish(learner: Learner, outcome: Outcome) -> None:
    outcome.history = learner.history  # a run that diverges keeps the epochs that it got through
    if not learner.history:
        learner.fit()
    # Scored afresh, since early stopping ends on weights that the history's last line does not describe.
    figures = {f"valid_{name}": value for name, value in learner.evaluate().items()}
    if not abs(figures["valid_loss"]) < float("inf"):
        raise DivergedError(f"the validation loss is {figures['valid_loss']}")
    if learner.data.test is not None:
        figures |= {f"test_{name}": value for name, value in learner.evaluate(learner.data.test).items()}
    outcome.figures = figures | {"train_loss": float(learner.history[-1]["loss"])}
