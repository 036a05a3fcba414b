"""How the reader's networks are paced as they learn: the rate, each epoch's data, and the time allowed."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np

from inkgrad import Dataset, Learner
from inkgrad.callbacks import Callback

WEIGHT_DECAY = 0.04


def trapezoid(step: int, steps: int) -> float:
    """A short rise, a plateau and a long fall."""
    return min(1, (step + 1) / min(300, steps / 10), (steps - step) / (0.6 * steps))


class NewLessons(Callback):
    """Gives each epoch its own training set."""

    def __init__(self, lessons_of: Callable[[int], Dataset]) -> None:
        self._lessons_of = lessons_of

    def before_epoch(self, learner: Learner) -> None:
        learner.data.train = self._lessons_of(learner.run.done)

    def state_dict(self) -> dict[str, Any]:
        return {}


class Timer(Callback):
    """Plans as many epochs as will fit in the time, so that the schedule ends with it on any machine."""

    def __init__(self, began: float, seconds: float) -> None:
        self._began, self._seconds = began, seconds
        self._times: list[float] = []

    def before_epoch(self, learner: Learner) -> None:
        self._times.append(time.time())
        learner.notes["planned"] = learner.run.epochs

    def after_epoch(self, learner: Learner) -> None:
        run, now = learner.run, time.time()
        if run.done < run.epochs:
            each = median(np.diff([*self._times[-5:], now]).tolist())
            run.epochs = run.done + max(1, round((self._began + self._seconds - now) / each))
        learner.notes |= {"planned": run.epochs, "spent": now - self._began}

    def state_dict(self) -> dict[str, Any]:
        return {}
