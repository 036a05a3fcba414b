"""The section for a sweep."""

from functools import partial

from inkgrad.report.cards import Card, Headline, Section, counted, curve_cards, duration, listed
from inkgrad.report.figures import sweeps
from inkgrad.sweeps.results import Results

_MOST_IN_TABLE = 1000  # settings
_MOST_RESPONSES = 4


def sweep_section(name: str, results: Results) -> Section:
    ranking, runs, (headings, *rows) = results.ranking(), results.runs, results.table()
    metric, diverged = results.metric.replace("valid_", "validation "), [run for run in runs if run.diverged]
    seeds, title = counted(len({run.seed for run in runs}), "seed"), sweeps.titler(results)
    section = Section(name, f"A sweep of {counted(len(ranking), 'setting')} with {seeds}, ranked by {metric}.")
    if (best := ranking[0]).mean is None:
        section.notes.append("Every run diverged.")
    else:
        tied = [title(row.labels) for row in ranking if (row.mean, row.diverged) == (best.mean, best.diverged)]
        section.headlines += [
            Headline(listed(tied), "tie as the best settings" if len(tied) > 1 else "is the best setting"),
            Headline(
                results.formatted(best.mean),
                f"mean {metric}",
                f"standard deviation {results.formatted(best.deviation)}",
            ),
        ]
    section.headlines += [
        Headline(f"{len(runs):,}", "run" if len(runs) == 1 else "runs", f"{len(diverged):,} diverged"),
        Headline(duration(sum(run.seconds for run in runs)), "for all the runs", "added up over the workers"),
    ]

    notes = results.notes() + [f"These are the best {_MOST_IN_TABLE:,}."] * (len(rows) > _MOST_IN_TABLE)
    section.cards.append(Card("Ranking", " ".join(notes), table=[headings, *rows[:_MOST_IN_TABLE]], wide=True))
    if best.mean is not None:
        text = "A dot for each run, and a bar at the mean."
        section.cards.append(Card("Every seed", text, partial(sweeps.ranking, results)))
    if any(row.difference is not None for row in ranking):
        text = "Where a 95% interval crosses zero, these seeds cannot tell the two apart."
        section.cards.append(Card("Distance from the best", text, partial(sweeps.differences, results)))
    section.cards += curve_cards(results, "On validation samples, as the mean over seeds, for the best settings.")
    for setting in sweeps.numeric_settings(results)[:_MOST_RESPONSES] if best.mean is not None else ():
        text = "The mean over seeds. A setting with a diverged run is left out."
        section.cards.append(Card(f"The effect of {setting}", text, partial(sweeps.response, results, setting)))
    if diverged:
        facts = [(f"{title(run.labels)} seed={run.seed}", run.diverged) for run in diverged[:_MOST_IN_TABLE]]
        section.cards.append(Card("Diverged runs", facts=facts))
    text = "" if results.command else "It was run from Python, so there is no command."
    section.cards.append(Card("Reproduce this sweep", text, code=results.command, wide=True))
    return section
