"""A sweep's results."""

import contextlib
import math
from collections.abc import Callable

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from inkgrad.errors import InkgradError
from inkgrad.report.figures import style
from inkgrad.report.figures.style import BLUE, COLOURS, MOST_ROWS, QUIET, TEXT, VERMILION, Figure, listing, styled
from inkgrad.sweeps.grid import describe
from inkgrad.sweeps.results import Results, Standing


@styled
def ranking(results: Results) -> Figure:
    """The best 20 settings, with a dot for each seed and a bar at their mean."""
    made, axes, rows = _ranked(results, results.metric.replace("_", " "))
    for place, row in enumerate(rows):
        axes.plot(list(row.scores.values()), [place] * len(row.scores), "o", color=BLUE, alpha=0.45, markeredgewidth=0)
        if row.mean is not None:
            axes.vlines(row.mean, place - 0.28, place + 0.28, color=TEXT, linewidth=1.6)
        if row.diverged:
            failed = f"{row.diverged}/{row.diverged + len(row.scores)} diverged"
            axes.text(1.02, place, failed, color=VERMILION, size=8.5, va="center", transform=axes.get_yaxis_transform())
    return made


@styled
def differences(results: Results) -> Figure:
    """How far each of the best 20 settings is from the best, paired by seed, with a 95% interval."""
    made, axes, rows = _ranked(results, "from the best")
    axes.axvline(0, color=QUIET, linewidth=1)
    axes.plot(0, 0, "D", color=TEXT)
    for place, row in enumerate(rows):
        if row.difference is not None:
            margin = row.margin or 0
            axes.hlines(place, row.difference - margin, row.difference + margin, color=BLUE, alpha=0.3, linewidth=6)
            axes.plot(row.difference, place, "o", color=BLUE)
    return made


@styled
def response(results: Results, setting: str) -> Figure:
    """The mean result against one numeric setting, with a line for each of the best 7 choices of the others."""
    if setting not in (known := numeric_settings(results)):
        raise InkgradError(
            f"{setting!r} is not a number that this sweep varies; those are: {', '.join(known) or 'none'}"
        )
    lines: dict[str, dict[float, Standing]] = {}
    others = titler(results, without=setting)
    for row in results.ranking():
        lines.setdefault(others(row.labels), {})[float(row.labels[setting])] = row
    lines = dict(list(lines.items())[: len(COLOURS)])

    made, axes = style.blank()
    for line, look in zip(lines.values(), style.looks(), strict=False):
        # A gap where runs diverged: the mean of the survivors would flatter the setting.
        means = [math.nan if line[value].diverged else line[value].mean for value in sorted(line)]
        axes.plot(sorted(line), means, **look)
    if len(lines) > 1:
        style.legend(axes, axes.lines, list(lines))
    values = sorted({value for line in lines.values() for value in line})
    if values[0] > 0 and values[-1] >= 8 * values[0]:
        axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.set_xticks(values[:: math.ceil(len(values) / style.fitting(8))])
    axes.set(xlabel=style.short(setting, 50), ylabel=style.short(results.metric.replace("_", " "), 40))
    _format(axes.yaxis, results)
    return made


def numeric_settings(results: Results) -> list[str]:
    """The settings that take several values, all of them finite numbers."""
    names = []
    for name in results.runs[0].labels:
        with contextlib.suppress(ValueError):
            values = {float(run.labels[name]) for run in results.runs}
            names += [name] if len(values) > 1 and all(map(math.isfinite, values)) else []
    return names


def titler(results: Results, without: str = "") -> Callable[[dict[str, str]], str]:
    """Gives settings a title, which leaves out those that are the same for all the runs."""
    first = results.runs[0].labels
    names = [name for name in first if any(run.labels[name] != first[name] for run in results.runs)] or list(first)
    return lambda labels: describe({name: labels[name] for name in names if name != without})


def _ranked(results: Results, title: str) -> tuple[Figure, Axes, list[Standing]]:
    every = results.ranking()
    rows, name = every[:MOST_ROWS], titler(results)
    made, axes = listing([name(row.labels) for row in rows], extra=0.3)
    axes.set_xlabel(style.short(title, 40))
    if len(rows) < len(every):
        axes.set_title(f"the best {len(rows)} of {len(every):,} settings")
    _format(axes.xaxis, results)
    return made, axes, rows


def _format(axis: Axis, results: Results) -> None:
    if results.metric.endswith("accuracy"):
        style.as_percent(axis)
