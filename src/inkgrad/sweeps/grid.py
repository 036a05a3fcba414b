"""From a grid and its seeds to a list of settings, each with a short text for tables."""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from inkgrad.autograd.randomness import check_seed
from inkgrad.errors import InkgradError
from inkgrad.sweeps.results import is_own_column

MAX_RUNS = 100_000
Grid = Mapping[str, Any] | Iterable[Mapping[str, Any]]


def list_seeds(seeds: int | Iterable[int]) -> list[int]:
    """A count n stands for the seeds 0 to n - 1."""
    given = range(seeds) if isinstance(seeds, int | np.integer) else seeds
    listed = [check_seed(seed) for seed in _some(given if isinstance(given, Iterable) else [given])]
    if not listed or len(set(listed)) < len(listed):
        raise InkgradError("a sweep needs a count of at least 1, or a list of seeds with none in it twice")
    return listed


def list_settings(grid: Grid, seeds: int) -> list[dict[str, Any]]:
    """Every combination of a dict of lists, or the dicts of a list as they are."""
    if isinstance(grid, Mapping):
        axes = [_some(values) if _is_list(values) else [values] for values in grid.values()]
        _check_size(math.prod(map(len, axes)) * seeds)
        listed: list[Any] = [dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]
    else:
        listed = _some(grid) if _is_list(grid) else [grid]
        _check_size(len(listed) * seeds)
    if not all(isinstance(settings, Mapping) for settings in listed):
        raise InkgradError('a grid is a dict of lists, such as {"lr": [0.03, 0.1]}, or a list of dicts')
    if not listed:
        raise InkgradError("the grid has an empty list, so there is nothing to run")
    for name in {name for settings in listed for name in settings}:
        if not isinstance(name, str) or is_own_column(name):
            raise InkgradError(f"a setting cannot be called {name!r}; the results have a column of that name")
    return [dict(settings) for settings in listed]


def labels_of(listed: list[dict[str, Any]]) -> list[dict[str, str]]:
    """A text for each value. Values that differ and read the same are numbered."""
    names = list(dict.fromkeys(name for settings in listed for name in settings))
    labels: list[dict[str, str]] = [dict.fromkeys(names, "") for _ in listed]
    alike: dict[tuple[str, str], dict[Any, int]] = {}
    for settings, label in zip(listed, labels, strict=True):
        for name, value in settings.items():
            others = alike.setdefault((name, text := _text(value)), {})
            number = others.setdefault(_identity(value), len(others) + 1)
            label[name] = text if number == 1 else f"{text} #{number}"
    seen = set()
    for label in labels:
        if (values := tuple(label.values())) in seen:
            raise InkgradError(f"the grid has {describe(label)} twice")
        seen.add(values)
    return labels


def describe(label: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={text}" for name, text in label.items() if text != "") or "no settings"


def _text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(_text, value)) or "none"
    if isinstance(value, functools.partial):
        arguments = [*map(_text, value.args), *(f"{name}={_text(part)}" for name, part in value.keywords.items())]
        return f"{_text(value.func)}({', '.join(arguments)})"
    if isinstance(value, float):
        return f"{value:.12g}"
    if hasattr(value, "__name__"):
        return str(value.__name__).strip("<>")
    text = " ".join(str(value).split())
    return type(value).__name__ if " at 0x" in text or (len(text) > 60 and not isinstance(value, str)) else text


def _identity(value: Any) -> Any:
    """Equal for equal values, and hashable."""
    if isinstance(value, tuple | list):
        return tuple(map(_identity, value))
    if isinstance(value, Mapping):
        return tuple((name, _identity(part)) for name, part in value.items())
    if isinstance(value, functools.partial):
        return _identity([value.func, value.args, value.keywords])
    try:
        hash(value)
    except TypeError:
        return id(value)
    return value


def _is_list(values: Any) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)


def _some(values: Iterable[Any]) -> list[Any]:
    """The values, without waiting for the end of an endless iterator."""
    listed = list(itertools.islice(values, MAX_RUNS + 1))
    _check_size(len(listed))
    return listed


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InkgradError(f"this sweep is past the limit of {MAX_RUNS:,} runs")
