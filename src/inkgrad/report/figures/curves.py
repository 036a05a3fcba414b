"""Learning curves."""

import math
import statistics
from collections.abc import Iterable
from typing import Any, TypeGuard

from matplotlib import ticker
from matplotlib.axes import Axes

from inkgrad.errors import InkgradError
from inkgrad.report.figures.style import (
    BLUE,
    COLOURS,
    VERMILION,
    Figure,
    as_percent,
    blank,
    legend,
    looks,
    short,
    styled,
)
from inkgrad.report.figures.sweeps import titler
from inkgrad.report.predictions import as_model, by_name
from inkgrad.sweeps.results import Results

Curve = dict[float, float]  # by epoch
Curves = dict[tuple[str, str], Curve]  # by ("training" or "validation", the figure's name)

_PARTS = {"train": "training", "valid": "validation"}
_FEWEST_STRETCHES = 6  # a longer run has fewer in each epoch, and is clearer with one point for the epoch
_FEWEST_POOLS = 10
_CLIMB = 0.15  # epochs
_MOST_MARKERS = 30  # on one line


@styled
def learning_curves(runs: Any, *figures: str) -> Figure:
    """Loss and each metric by epoch, side by side; or only the `figures` named, such as "loss".

    `runs` is a Learner, a Model or a History, a dict that names several, or a sweep's results. Of several, each
    shows its validation figures, or dashed its training figures if it has none.
    """
    named = curves_of(runs)
    if not (known := figure_names(named)):
        raise InkgradError("there is no history of training to draw")
    if unknown := [name for name in figures if name not in known]:
        raise InkgradError(f"the history has no {unknown[0]!r}; it has {', '.join(known)}")
    made, _ = blank(len(figures or known))
    for axes, name in zip(made.axes, figures or known, strict=True):
        _draw(axes, named, name)
    return made


def curves_of(runs: Any) -> dict[str, Curves]:
    """Each run's curves, by its name. An ensemble's runs are its members; a sweep's are its best settings."""
    if isinstance(runs, Results):
        title = titler(runs)
        best = [row.labels for row in runs.ranking() if row.scores][: len(COLOURS)]
        return {
            title(labels): _mean(_read(run.history) for run in runs.runs if run.labels == labels and not run.diverged)
            for labels in best
        }
    named = {}
    for name, run in by_name(runs).items():
        training = {"history": run} if isinstance(run, list) else as_model(run).training
        members = [] if training.get("history") else members_of(training)
        for number, member in enumerate(members, 1):
            named[f"{name} member {number}".strip()] = _read(member.get("history"))
        if not members:
            named[str(name)] = _read(training.get("history"))
    return named


def figure_names(named: dict[str, Curves]) -> list[str]:
    return list(dict.fromkeys(name for curves in named.values() for _, name in curves))


def members_of(training: dict[str, Any]) -> list[dict[str, Any]]:
    return records(training.get("members"))


def records(listed: Any) -> list[dict[str, Any]]:
    """A file's header may hold anything."""
    return [record for record in listed if isinstance(record, dict)] if isinstance(listed, list) else []


def is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and abs(value) < 1e30


def _read(history: Any) -> Curves:
    curves: Curves = {}
    for epoch, record in enumerate(records(history), 1):
        stretches = record["stretches"] if isinstance(record.get("stretches"), dict) else {}
        stretches = stretches | {"loss": record.get("losses")}
        for key, whole in ({"train_loss": record.get("loss")} | record).items():
            part, _, name = key.partition("_")
            if part not in _PARTS or not name:
                continue
            within = stretches.get(name) if part == "train" else None
            values = within if isinstance(within, list) and len(within) >= _FEWEST_STRETCHES else [whole]
            for index, value in enumerate(values, 1):
                if is_number(value):
                    curves.setdefault((_PARTS[part], name), {})[epoch - 1 + index / len(values)] = value
    return curves


def _mean(runs: Iterable[Curves]) -> Curves:
    """Over the epochs that all the runs reached."""
    first, *_ = listed = list(runs)
    means: Curves = {}
    for key, curve in first.items():
        for at in curve:
            if all(at in run.get(key, ()) for run in listed):
                means.setdefault(key, {})[at] = statistics.fmean(run[key][at] for run in listed)
    return means


def _draw(axes: Axes, named: dict[str, Curves], name: str) -> None:
    lines: list[tuple[str, Curve, dict[str, Any]]] = []
    has_more = any(len(curve) > 1 for curves in named.values() for key, curve in curves.items() if key[1] == name)
    for (title, curves), look in zip(named.items(), looks(), strict=False):
        training, validation = curves.get(("training", name)), curves.get(("validation", name))
        if len(named) == 1:
            marker = "o" if training and all(at == int(at) for at in training) else ""
            lines += [("training", training, {"color": BLUE, "marker": marker})] if training else []
            lines += [("validation", validation, {"color": VERMILION, "marker": "s"})] if validation else []
        elif validation:
            lines.append((title, validation, look))
        elif training and (len(training) > 1 or not has_more):  # one epoch's mean says nothing of where it ended
            lines.append((f"{title} (training)", training, look | {"linestyle": "--"}))
    longest = max(max(curve) for _, curve, _ in lines)
    lines = [(title, _pooled(curve, longest), look) for title, curve, look in lines]
    for _, curve, look in lines:
        axes.plot(list(curve), list(curve.values()), markevery=_marked(curve), **look)
    legend(axes, axes.lines, [title for title, _, _ in lines])

    values = [value for _, curve, _ in lines for value in curve.values()]
    held_out = len(named) > 1 and all("linestyle" not in look for _, _, look in lines)
    axes.set(xlabel="epoch", ylabel=short("validation " * held_out + name.replace("_", " "), 40))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if any(min(curve) < 1 for _, curve, _ in lines):
        axes.set_xlim(left=0)
    if name.endswith("accuracy"):
        as_percent(axes.yaxis)
        # The first steps climb from chance, and would leave no room to tell the ends apart.
        lowest = min(value for _, curve, _ in lines for at, value in curve.items() if at >= min(_CLIMB, max(curve)))
        if lowest > min(values) and (room := 0.06 * (max(values) - lowest)):
            axes.set_ylim(lowest - room, max(values) + room)
    elif name == "loss" and min(values) > 0 and (span := max(values) / min(values)) > 10:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 3) if span < 1000 else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(ticker.NullLocator())


def _pooled(curve: Curve, longest: float) -> Curve:
    """A short run beside a long one is squeezed into a scribble, so its neighbouring points are averaged."""
    size, points = max(1, min(int(longest / max(curve)), len(curve) // _FEWEST_POOLS)), list(curve.items())
    pools = [points[max(0, end - size) : end] for end in range(len(points), 0, -size)]
    return {pool[-1][0]: statistics.fmean(value for _, value in pool) for pool in reversed(pools)}


def _marked(curve: Curve) -> list[int]:
    """The points that end an epoch, or an even choice of them that has the last."""
    ends = [index for index, at in enumerate(curve) if at == int(at)]
    return ends[:: -math.ceil(len(ends) / _MOST_MARKERS) or 1]


@styled
def rate_search(search: Any) -> Figure:
    """What `learner.lr_find()` returns: the loss at each learning rate, and the rate that it suggests."""
    made, axes = blank()
    axes.semilogx(search.rates, search.losses)
    axes.axvline(search.suggestion, color=COLOURS[1], linewidth=1, linestyle="--")
    lowest = search.losses.min()
    if (
        fall := search.losses[: search.losses.argmin() + 1].max() - lowest
    ):  # where it blows up, the loss would flatten the rest of the curve
        axes.set_ylim(lowest - 0.05 * fall, lowest + 1.3 * fall)
    axes.set(xlabel="learning rate", ylabel="loss, smoothed", title=f"suggested rate: {search.suggestion:g}")
    return made
