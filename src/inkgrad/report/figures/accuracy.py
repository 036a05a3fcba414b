"""Where a classifier is right and wrong, and whether it knows."""

from typing import Any

import numpy as np
from matplotlib import colors

from inkgrad.kernels.runtime.memory import Array
from inkgrad.report.figures import style
from inkgrad.report.figures.style import MOST_ROWS, QUIET, TEXT, Figure, as_percent, blank, listing, short, styled
from inkgrad.report.predictions import predictions_of, predictions_of_each
from inkgrad.training.metrics import Scores

_MOST_CONFUSED = 16  # classes whose counts still fit their cells
_MISTAKEN = colors.LinearSegmentedColormap.from_list("mistaken", ["#fdf0e4", "#f6c090", "#e8792b"])


@styled
def confusion_matrix(model: Any, samples: Any = None) -> Figure:
    """Counts by true class and prediction. Of more than 16 classes, those in the commonest confusions."""
    scores = predictions_of(model, samples).scores
    shown = _most_confused(scores.confusion)
    counts, names = (
        scores.confusion[np.ix_(shown, shown)],
        [short(scores.classes[index], style.fitting(16)) for index in shown],
    )
    # Mistakes have a scale of their own: on the diagonal's they would all be white.
    wrong = counts - np.diag(counts.diagonal())
    cells = _MISTAKEN(wrong / max(wrong.max(), 1))
    cells[wrong == 0] = colors.to_rgba("#f7f6f3")
    cells[np.diag_indices(len(shown))] = colors.to_rgba("#d3e6f3")

    made, axes = blank(height=min(4.6, style.figure_width(), 2.2 + 0.25 * len(shown)))
    edges = np.arange(len(shown) + 1) - 0.5
    axes.pcolormesh(edges, edges, cells, edgecolors="white", linewidth=1)
    letters = max(len(style.tally(count).replace(".", "")) for count in counts.ravel())
    size = min(9.5, style.fitting(400 if style.figure_width() < style.WIDTH else 330) / len(shown) / max(2.4, letters))
    for row, column in np.argwhere((counts > 0) | np.eye(len(shown), dtype=bool)):
        axes.text(column, row, style.tally(counts[row, column]), ha="center", va="center_baseline", size=size)
    slanted = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        if len(shown) * max(map(len, names)) > style.fitting(44)
        else {}
    )
    axes.set_xticks(range(len(shown)), names, color=TEXT, **slanted)
    axes.set_yticks(range(len(shown)), names, color=TEXT)
    axes.set(xlabel="predicted", ylabel="truth", ylim=edges[[-1, 0]], frame_on=False)
    axes.grid(False)
    if len(shown) < len(scores.classes):
        axes.set_title(f"the {len(shown)} most confused of {len(scores.classes):,} classes")
    return made


@styled
def per_class(models: Any, samples: Any = None) -> Figure:
    """A model's recall and precision by class, or the recall of each model in a dict. At most the 20 weakest."""
    tables = {
        name: {row["class"]: row for row in predicted.scores.per_class()}
        for name, predicted in predictions_of_each(models, samples).items()
    }
    first, single = next(iter(tables.values())), len(tables) == 1
    series = {name: (first, name) for name in ("recall", "precision")} if single else {}
    series = series or {name: (table, "recall") for name, table in tables.items()}
    every = list(dict.fromkeys(name for table in tables.values() for name in table))
    # (series, classes), with NaN where there is nothing to divide by
    shares = np.array([[table.get(name, {}).get(key) for name in every] for table, key in series.values()], float)
    rows = np.arange(len(every))
    if len(every) > MOST_ROWS:
        rows = np.argsort(np.fmin.reduce(shares), kind="stable")[:MOST_ROWS]

    made, axes = listing([every[row] for row in rows], extra=0.9 if len(rows) <= 12 else 0)
    offsets = np.linspace(-0.18, 0.18, len(series)) * (not single)
    for values, offset, look in zip(shares[:, rows], offsets, style.looks(), strict=False):
        hollow = {"markerfacecolor": "none", "markersize": 8} if single and axes.lines else {"markersize": 5.5}
        axes.plot(values, np.arange(len(rows)) + offset, linestyle="", **look, **hollow)
    style.legend(axes, axes.lines, list(series))
    as_percent(axes.xaxis)
    weakest = f"the {len(rows)} weakest of {len(every):,} classes" if len(rows) < len(every) else ""
    axes.set_xlabel(", ".join(filter(None, ["" if single else "recall", weakest])))
    return made


@styled
def calibration(models: Any, samples: Any = None) -> Figure:
    """How often answers of each confidence were right, for a model or a dict of them."""
    by_model = predictions_of_each(models, samples)
    made, axes = blank(height=min(4.1, style.figure_width()))
    handles = []
    for predicted, look in zip(by_model.values(), style.looks(), strict=False):
        bins = predicted.bins()
        points = [(mean, scores.accuracy) for _, mean, scores in bins]
        handles += axes.plot(*zip(*points, strict=True), clip_on=False, **look)
        for middle, mean, scores in bins if len(by_model) == 1 else ():
            axes.vlines(mean, *scores.interval, color=look["color"], alpha=0.22, linewidth=6)
            axes.text(middle, -0.06, style.tally(scores.samples), ha="center", va="center", size=8, color=QUIET)
    handles += axes.plot([0, 1], [0, 1], color=QUIET, linestyle=":", linewidth=1.2, zorder=1)
    names = list(by_model) if len(by_model) > 1 else ["measured"]
    style.legend(axes, handles, [*names, "calibrated"])
    axes.set(xlim=(0, 1.02), ylim=(-0.12 if len(by_model) == 1 else 0, 1.02), xlabel="confidence", ylabel="share right")
    as_percent(axes.xaxis)
    as_percent(axes.yaxis)
    return made


@styled
def accuracies(models: Any, samples: Any = None) -> Figure:
    """The accuracy of each model in a dict, best first, with its 95% interval."""
    scored: dict[str, Scores] = {
        name: predicted.scores for name, predicted in predictions_of_each(models, samples).items()
    }
    ranked = sorted(scored, key=lambda name: -scored[name].accuracy)
    made, axes = listing(ranked, extra=0.6)
    for (name, scores), look in zip(scored.items(), style.looks(), strict=False):
        row = ranked.index(name)
        axes.hlines(row, *scores.interval, color=look["color"], alpha=0.3, linewidth=6)
        axes.plot(scores.accuracy, row, **look, markersize=6)
        axes.text(1.02, row, f"{scores.accuracy:.2%}", va="center", transform=axes.get_yaxis_transform())
    as_percent(axes.xaxis)
    axes.set_xlabel("accuracy")
    return made


def commonest_confusions(confusion: Array, most: int) -> list[tuple[int, int]]:
    """(truth, prediction) pairs."""
    truths, guesses = np.nonzero(confusion)
    order = np.argsort(-confusion[truths, guesses], kind="stable")
    order = order[truths[order] != guesses[order]][:most]
    return list(zip(truths[order].tolist(), guesses[order].tolist(), strict=True))


def _most_confused(confusion: Array) -> list[int]:
    confused = [index for pair in commonest_confusions(confusion, _MOST_CONFUSED**2) for index in pair]
    return sorted(list(dict.fromkeys([*confused, *range(len(confusion))]))[: max(10, style.fitting(_MOST_CONFUSED))])
