"""What a sweep found: its runs, their ranking, and both as a table and a CSV file."""

import csv
import html
import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from inkgrad.data.predictions import inert
from inkgrad.errors import DataError
from inkgrad.files import Output, PathLike
from inkgrad.training.history import History

_LAST_COLUMNS = ("seconds", "diverged", "ranked_by", "command", "run_id", "run_curves")
_MOST_POINTS = 200  # of a curve in the CSV, which keeps it within a spreadsheet's cell
_MOST_EPOCHS = 10**6


@dataclass(frozen=True)
class Run:
    """One setting with one seed. `figures` has valid_METRIC, test_METRIC and train_loss, unless it `diverged`."""

    labels: dict[str, str]  # the settings, as text
    seed: int
    figures: dict[str, float]
    diverged: str = ""  # the reason
    seconds: float = 0.0
    id: str = ""
    settings: dict[str, Any] = field(default_factory=dict, repr=False)  # not in a CSV
    history: History = field(default_factory=History, repr=False)  # a CSV keeps its validation figures


@dataclass(frozen=True)
class Standing:
    """One setting over all its seeds. Runs that diverged are counted, and are in none of the other figures."""

    labels: dict[str, str]
    settings: dict[str, Any] = field(repr=False)
    scores: dict[int, float] = field(repr=False)  # by seed
    diverged: int
    mean: float | None
    deviation: float | None  # the sample standard deviation
    difference: float | None  # the mean of (this - the best), seed by seed
    margin: float | None  # the difference's 95% interval reaches this far each way


@dataclass(repr=False)
class Results:
    """Print it for the ranked table. `runs` has every run, and `best.settings` the winner."""

    runs: list[Run]
    metric: str = "valid_accuracy"
    higher_is_better: bool = True
    command: str = ""
    reused: int = 0
    path: Path | None = None  # its CSV file

    def ranking(self) -> list[Standing]:
        """Best first. Fewer diverged runs come before a better mean, so that one lucky survivor cannot win."""
        groups: dict[tuple[str, ...], list[Run]] = {}
        for run in self.runs:
            groups.setdefault(tuple(run.labels.values()), []).append(run)
        scored = [
            (runs, {run.seed: run.figures[self.metric] for run in runs if not run.diverged}) for runs in groups.values()
        ]

        def place(entry: tuple[list[Run], dict[int, float]]) -> tuple[float, float]:
            runs, scores = entry
            mean = _mean(list(scores.values())) or 0
            return -len(scores) / len(runs), math.inf if math.isnan(mean) else -mean if self.higher_is_better else mean

        scored.sort(key=place)
        standings = []
        for runs, scores in scored:
            values, best = list(scores.values()), scored[0][1]
            gaps = [] if scores is best else [scores[seed] - best[seed] for seed in scores if seed in best]
            figures = _mean(values), _deviation(values), _mean(gaps), margin_of(gaps)
            standings.append(Standing(runs[0].labels, runs[0].settings, scores, len(runs) - len(scores), *figures))
        return standings

    @property
    def best(self) -> Standing:
        return self.ranking()[0]

    def formatted(self, value: float | None, sign: str = "") -> str:
        """A value of the metric, as the table shows it."""
        return "-" if value is None else format(value, sign + (".2%" if self.metric.endswith("accuracy") else ".4g"))

    def table(self) -> list[list[str]]:
        """A row of headings, then a row of text for each setting."""
        names, text = list(self.runs[0].labels) if self.runs else [], self.formatted
        rows = [["rank", *names, self.metric.replace("_", " "), "sd", "min", "max", "from the best", "diverged"]]
        for rank, standing in enumerate(self.ranking(), 1):
            values = list(standing.scores.values())
            spread = standing.mean, standing.deviation, min(values, default=None), max(values, default=None)
            gap = text(standing.difference, "+") + ("" if standing.margin is None else f" +/- {text(standing.margin)}")
            failed = f"{standing.diverged}/{standing.diverged + len(values)}"
            rows.append([str(rank), *standing.labels.values(), *map(text, spread), gap, failed])
        return rows

    def notes(self) -> list[str]:
        """How to read the table."""
        ranking, notes = self.ranking(), []
        if any(standing.margin is not None for standing in ranking):
            notes.append("Differences from the best are paired by seed, with a 95% interval.")
        if any(standing.diverged for standing in ranking):
            notes.append("Diverged runs are left out of the figures, and a setting with more of them ranks lower.")
        return notes

    def summary(self) -> dict[str, Any]:
        """The ranking, as plain values that JSON can hold."""
        shown = "mean", "deviation", "difference", "margin", "diverged", "scores"
        ranking = [{"settings": row.labels, **{name: getattr(row, name) for name in shown}} for row in self.ranking()]
        counts = {"runs": len(self.runs), "reused": self.reused}
        return {"metric": self.metric, **counts, "csv": self.path and str(self.path), "ranking": ranking}

    def __repr__(self) -> str:
        rows = self.table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(["  ".join(map(str.rjust, row, widths)) for row in rows] + self.notes())

    def _repr_html_(self) -> str:
        headings, *rows = self.table()
        lines = [f"<tr>{''.join(f'<th>{html.escape(cell)}</th>' for cell in headings)}</tr>"]
        lines += [f"<tr>{''.join(f'<td>{html.escape(cell)}</td>' for cell in row)}</tr>" for row in rows]
        return f"<table>{''.join(lines)}</table><p>{' '.join(self.notes())}</p>"

    def save(self, path: PathLike) -> None:
        """Write a CSV file with a line for each run."""
        names = list(self.runs[0].labels) if self.runs else []
        figures = list(dict.fromkeys([self.metric, *(name for run in self.runs for name in run.figures)]))
        ranked_by = f"{'highest' if self.higher_is_better else 'lowest'} {self.metric}"
        with Output(Path(path)).text(csv=True) as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*map(inert, names), "seed", *figures, *_LAST_COLUMNS])
            for run in self.runs:
                last = [f"{run.seconds:.3f}", inert(run.diverged), ranked_by, inert(self.command), run.id]
                last.append(_curves_as_text(run.history))
                writer.writerow([*map(inert, run.labels.values()), run.seed, *map(run.figures.get, figures), *last])

    @classmethod
    def load(cls, path: PathLike) -> Results:
        """Read a file that `save` wrote."""
        try:
            with Path(path).open(encoding="utf-8-sig", newline="") as file:
                rows = [row for row in csv.DictReader(file, restval="") if any(row.values())]
            columns = list(rows[0])
            names, figures = columns[: columns.index("seed")], [name for name in columns if _is_figure(name)]
            if any(map(is_own_column, names)):
                raise ValueError("the columns have been moved")
            direction, metric = rows[0]["ranked_by"].split(" ", 1)
            runs = [
                Run(
                    {name: row[name] for name in names},
                    int(row["seed"]),
                    {name: float(row[name]) for name in (metric, *figures) if row[name] or name == metric}
                    if not row["diverged"]
                    else {},
                    row["diverged"],
                    float(row["seconds"]),
                    row["run_id"],
                    history=_history_from(row.get("run_curves") or "{}"),
                )
                for row in rows
            ]
            results = cls(runs, metric, direction == "highest", rows[0]["command"], path=Path(path))
        except (AttributeError, LookupError, TypeError, ValueError, csv.Error) as error:
            raise DataError(f"{path}: not a sweep's results, or its commas or columns have been changed") from error
        if len({(*run.labels.values(), run.seed) for run in runs}) < len(runs):
            raise DataError(f"{path}: it has two lines for the same settings and seed")
        return results


def _curves_as_text(history: History) -> str:
    """JSON: {"epoch": [1, 2], "valid_loss": [0.5, 0.4], ...}."""
    measured = [(number, epoch) for number, epoch in enumerate(history, 1) if "valid_loss" in epoch]
    measured = measured[:: -(1 + len(measured) // _MOST_POINTS)][::-1]
    names = [name for _, epoch in measured[-1:] for name in epoch if name.startswith("valid_")]
    curves = {name: [float(f"{epoch.get(name, math.nan):.6g}") for _, epoch in measured] for name in names}
    return json.dumps({"epoch": [number for number, _ in measured], **curves}, separators=(",", ":"))


def _history_from(text: str) -> History:
    curves = json.loads(text)
    history = History([{}] * min(max(curves.get("epoch") or [0]), _MOST_EPOCHS))
    for values in zip(*curves.values(), strict=True):
        if (epoch := dict(zip(curves, values, strict=True)))["epoch"] <= len(history):
            history[epoch["epoch"] - 1] = epoch
    return history


def is_results(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(2**16).find(b"ranked_by,command,run_id") >= 0


def is_own_column(name: str) -> bool:
    return name in ("seed", *_LAST_COLUMNS) or _is_figure(name)


def _is_figure(name: str) -> bool:
    return name.startswith(("valid_", "test_")) or name == "train_loss"


def _mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None


def _deviation(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def margin_of(values: Sequence[float]) -> float | None:
    """Half the width of Student's 95% interval for the mean."""
    if (deviation := _deviation(values)) is None:
        return None
    # With t = sqrt(freedom) * tan(angle), Student's density is cos(angle) ** (freedom - 1), on a finite range.
    freedom = len(values) - 1
    angles = np.linspace(0, min(math.pi / 2, 8 / math.sqrt(freedom)), 1001)
    area = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    t = math.sqrt(freedom) * math.tan(np.interp(0.95, area / area[-1], angles[1:]))
    return t * deviation / math.sqrt(len(values))
