"""One run of a sweep: build it, fit it, score it."""

import copy
import hashlib
import threading
import time
import warnings
import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from inkgrad.autograd import randomness
from inkgrad.autograd.tensor import Tensor
from inkgrad.data.dataset import Dataset
from inkgrad.errors import DivergedError, InkgradError, TrainingWarning
from inkgrad.kernels.threads import get_threads, set_threads
from inkgrad.training import checkpoint, progress
from inkgrad.training.learner import Learner

Build = Callable[..., Learner]

_one_at_a_time = threading.RLock()  # the warning filters and the number of threads belong to the whole process


@dataclass
class Outcome:
    """`data` and `setup` are digests of what `build` returned. They are empty if it diverged before returning."""

    data: str = ""
    setup: str = ""
    diverged: str = ""  # the reason
    figures: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, Any]] = field(default_factory=list)
    seconds: float = 0.0


class Trials:
    """A sweep's `build` and settings, as one worker holds them."""

    def __init__(self, build: Build, settings: list[dict[str, Any]]) -> None:
        self.build, self.settings = build, settings
        self._checksums = weakref.WeakKeyDictionary[Dataset, str]()
        self._trained = weakref.WeakValueDictionary[int, Tensor]()

    def __reduce__(self) -> tuple[Any, ...]:
        return Trials, (self.build, self.settings)

    def run(self, index: int, seed: int, threads: int, fit: bool) -> Outcome:
        """Without `fit`, only see what `build` returns."""
        outcome = Outcome()
        with _one_at_a_time, warnings.catch_warnings():
            warnings.simplefilter("error", TrainingWarning)
            warnings.filterwarnings("ignore", "(overflow|invalid value) encountered", RuntimeWarning)
            began, usual, silence = time.perf_counter(), get_threads(), progress.silenced.set(True)
            set_threads(threads)
            try:
                learner = self._built(index, seed)
                outcome.data, outcome.setup = self._checksum(learner), _setup(learner)
                if fit:
                    _finish(learner, outcome)
            except (DivergedError, TrainingWarning) as reason:
                outcome.diverged = str(reason).partition(";")[0]
            finally:
                set_threads(usual)
                progress.silenced.reset(silence)
            outcome.seconds = time.perf_counter() - began
        return outcome

    def _built(self, index: int, seed: int) -> Learner:
        randomness.seed(seed)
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


def _setup(learner: Learner) -> str:
    told = checkpoint.describe(learner)
    choices = [told[name] for name in ("seed", "batch_size", "optimizer", "loss", "augment", "epochs")]
    choices += [getattr(learner.optimizer, "lr", None), learner.epochs, checkpoint.name_of(learner.schedule)]
    return hashlib.sha256(repr([choices, [tensor.shape for tensor in learner.parameters()]]).encode()).hexdigest()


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
