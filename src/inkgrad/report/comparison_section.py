"""The section that compares several models."""

from functools import partial

import numpy as np

from inkgrad.report.cards import Card, Headline, Section, curve_cards, duration, listed
from inkgrad.report.figures import accuracy
from inkgrad.report.predictions import Predictions
from inkgrad.report.scored_models import ScoredModel
from inkgrad.sweeps.results import margin_of


def comparison_section(models: list[ScoredModel]) -> Section:
    by_model = {scored.name: scored.predicted for scored in models if scored.predicted is not None}
    ranked = sorted(models, key=lambda scored: -scored.predicted.scores.accuracy if scored.predicted else 1)
    best = ranked[0].predicted
    alike = best is not None and all(_same_samples(best, other) for other in by_model.values())
    section = Section(f"{len(models)} models compared", f"Scored on {ranked[0].scored_on}." if alike else "")
    if by_model and not alike:
        section.notes.append("These models were scored on different samples. To compare like with like, pass --data.")
    section.notes += [f"{scored.name}: {scored.note}" for scored in models if scored.note]
    if best is not None and alike:
        missed = np.logical_and.reduce([~predicted.right for predicted in by_model.values()])
        section.headlines += [
            _leader(by_model, best),
            Headline(
                f"{best.scores.accuracy:.2%}",
                "accuracy",
                "95% interval {:.2%} to {:.2%}".format(*best.scores.interval),
            ),
            Headline(f"{missed.sum():,}", "wrong in every model", f"of {len(missed):,} samples"),
        ]

    text = "Differences from the best are paired by sample, with a 95% interval." if alike else ""
    section.cards.append(Card("Ranking", text, table=_table(ranked, best if alike else None), wide=True))
    validation = "On validation samples, or in training for a run that held none out."
    runs = {scored.name: scored.model for scored in models}
    section.cards += curve_cards(runs, validation, losses={scored.name: scored.loss for scored in models})
    if by_model:
        section.cards += [
            Card(
                "Recall by class",
                "The share of each class that each model found.",
                partial(accuracy.per_class, by_model),
            ),
            Card(
                "Calibration",
                "Above the dotted line a model is too modest, and below it too sure.",
                partial(accuracy.calibration, by_model),
            ),
            Card("Final accuracy", "With 95% intervals.", partial(accuracy.accuracies, by_model)),
        ]
    commands = [str(scored.model.training.get("command") or "see its section below") for scored in models]
    facts = [(scored.name, command) for scored, command in zip(models, commands, strict=True)]
    section.cards.append(Card("Reproduce these runs", facts=facts))
    return section


def _leader(by_model: dict[str, Predictions], best: Predictions) -> Headline:
    tied = [name for name, one in by_model.items() if one.right.sum() == best.right.sum()]
    if len(tied) > 1:
        return Headline(listed(tied), "tie as the most accurate")
    gaps = {name: _gap(one, best) for name, one in by_model.items() if one is not best}
    close = [name for name, (gap, margin) in gaps.items() if abs(gap) <= margin]
    return Headline(tied[0], "is the most accurate", f"but not clearly ahead of {listed(close)}" if close else "")


def _same_samples(a: Predictions, b: Predictions) -> bool:
    """Labels go by name, since two models may number the same classes differently."""
    ours, theirs = [np.array(predicted.scores.classes)[predicted.labels] for predicted in (a, b)]
    return np.array_equal(ours, theirs) and np.array_equal(a.x.ravel(), b.x.ravel())


def _table(ranked: list[ScoredModel], best: Predictions | None) -> list[list[str]]:
    third = "scored on" if best is None else "from the best"
    rows = [["model", "accuracy", third, "wrong", "calibration error", "parameters", "training"]]
    for scored in ranked:
        figures = ["-"] * 4
        if (predicted := scored.predicted) is not None:
            gap = scored.scored_on if best is None else "-"
            if best is not None and predicted is not best:
                gap = "{:+.2%} +/- {:.2%}".format(*_gap(predicted, best))
            figures = [
                f"{predicted.scores.accuracy:.2%}",
                gap,
                f"{len(predicted.mistakes()):,}",
                f"{predicted.calibration_error:.2%}",
            ]
        rows.append(
            [scored.name, *figures, f"{scored.parameters:,}", duration(scored.seconds) if scored.epochs else "-"]
        )
    return rows


def _gap(predicted: Predictions, best: Predictions) -> tuple[float, float]:
    """The difference in accuracy, and half the width of its 95% interval."""
    gaps = predicted.right.astype(float) - best.right
    return float(gaps.mean()), margin_of(gaps.tolist()) or 0
