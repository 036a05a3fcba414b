"""Sweeping a recipe's settings."""

import copy
import functools
from collections.abc import Iterable
from typing import Any

from inkgrad import Learner
from inkgrad.callbacks import Callback
from inkgrad.data.dataset import Data
from inkgrad.data.formats.detect import paths_of
from inkgrad.errors import InkgradError
from inkgrad.recipes import Recipe, catalogue
from inkgrad.sweeps.grid import Grid
from inkgrad.sweeps.results import Results
from inkgrad.sweeps.runner import sweep

_HELD_OUT = 0.2  # from a recipe that would train on everything


def sweep_recipe(
    recipe: str | Recipe,
    grid: Grid,
    seeds: int | Iterable[int] = 5,
    *,
    data: Any = "mnist",
    valid: float | None = None,
    **options: Any,
) -> Results:
    """Sweep a recipe's settings, such as lr, hidden, batch_size and epochs. The options are those of `sweep`.

    The data is loaded once, and every run gets the same split of it.
    """
    recipe = catalogue.get(recipe) if isinstance(recipe, str) else recipe
    if valid == 0:
        raise InkgradError("a sweep ranks runs on their validation set, so some samples have to be held out")
    recipe = recipe.changed(valid=valid or recipe.valid or _HELD_OUT)
    loaded = data if isinstance(data, Data) else recipe.load(data)
    return sweep(functools.partial(_build, recipe, loaded), grid, seeds, inputs=paths_of(data), **options)


def _build(recipe: Recipe, data: Data, seed: int, /, **settings: Any) -> Learner:
    if fixed := settings.keys() & {"valid", "shuffle_split"}:
        raise InkgradError(f"{min(fixed)} cannot be swept: runs are compared on one validation set")
    return recipe.changed(**settings).learner(copy.copy(data), seed, [_ValidateSeldom()])


class _ValidateSeldom(Callback):
    """After epochs 1, 2, 4, 8 and so on, and the last. That is curve enough, and saves a small network a tenth."""

    def before_fit(self, learner: Learner) -> None:
        self.valid = learner.data.valid

    def before_validation(self, learner: Learner) -> None:
        epoch = learner.run.done
        learner.data.valid = self.valid if epoch.bit_count() == 1 or epoch == learner.run.epochs else None

    def close(self, learner: Learner) -> None:
        learner.data.valid = self.valid
