"""The section that compares several models."""

import numpy as np

from inkgrad.report.figures import accuracy
from inkgrad.report.parts import Card, Headline, Section, curve_cards, duration
from inkgrad.report.subjects import Subject
from inkgrad.report.verdicts import Verdicts
from inkgrad.sweeps.results import margin_of


def comparison_section(subjects: list[Subject]) -> Section:
    judged = {subject.name: subject.verdicts for subject in subjects if subject.verdicts is not None}
    ranked = sorted(subjects, key=lambda subject: -subject.verdicts.scores.accuracy if subject.verdicts else 1)
    best = ranked[0].verdicts
    alike = best is not None and all(_same_samples(best, other) for other in judged.values())
    section = Section(f"{len(subjects)} models compared", f"Scored on {ranked[0].scored_on}." if alike else "")
    if judged and not alike:
        section.notes.append("These models were scored on different samples. To compare like with like, pass --data.")
    section.notes += [f"{subject.name}: {subject.note}" for subject in subjects if subject.note]
    if best is not None and alike:
        missed = np.logical_and.reduce([~verdicts.right for verdicts in judged.values()])
        section.headlines += [
            Headline(ranked[0].name, "is the most accurate"),
            Headline(
                f"{best.scores.accuracy:.2%}",
                "its accuracy",
                "95% interval {:.2%} to {:.2%}".format(*best.scores.interval),
            ),
            Headline(f"{missed.sum():,}", "wrong in every model", f"of {len(missed):,} samples"),
        ]

    text = "Differences from the best are paired by sample, with a 95% interval." if alike else ""
    section.cards.append(Card("Ranking", text, table=_table(ranked, best if alike else None), wide=True))
    validation = "On validation samples, or in training for a run that held none out."
    section.cards += curve_cards({subject.name: subject.model for subject in subjects}, validation)
    if judged:
        section.cards += [
            Card("Recall by class", "The share of each class that each model found.", accuracy.per_class(judged)),
            Card(
                "Calibration",
                "Above the dotted line a model is too modest, and below it too sure.",
                accuracy.calibration(judged),
            ),
            Card("Final accuracy", "With 95% intervals.", accuracy.accuracies(judged)),
        ]
    commands = [str(subject.model.training.get("command") or "see its section below") for subject in subjects]
    facts = [(subject.name, command) for subject, command in zip(subjects, commands, strict=True)]
    section.cards.append(Card("Reproduce these runs", facts=facts))
    return section


def _same_samples(a: Verdicts, b: Verdicts) -> bool:
    """Labels go by name, since two models may number the same classes differently."""
    ours, theirs = [np.array(verdicts.scores.classes)[verdicts.labels] for verdicts in (a, b)]
    return np.array_equal(ours, theirs) and np.array_equal(a.x.ravel(), b.x.ravel())


def _table(ranked: list[Subject], best: Verdicts | None) -> list[list[str]]:
    third = "scored on" if best is None else "from the best"
    rows = [["model", "accuracy", third, "wrong", "calibration error", "parameters", "training"]]
    for subject in ranked:
        figures = ["-"] * 4
        if (verdicts := subject.verdicts) is not None:
            gap = subject.scored_on if best is None else "-" if verdicts is best else _gap(verdicts, best)
            figures = [
                f"{verdicts.scores.accuracy:.2%}",
                gap,
                f"{len(verdicts.mistakes()):,}",
                f"{verdicts.calibration_error:.2%}",
            ]
        rows.append(
            [subject.name, *figures, f"{subject.parameters:,}", duration(subject.seconds) if subject.epochs else "-"]
        )
    return rows


def _gap(verdicts: Verdicts, best: Verdicts) -> str:
    gaps = verdicts.right.astype(float) - best.right
    return f"{gaps.mean():+.2%} +/- {margin_of(gaps.tolist()) or 0:.2%}"
