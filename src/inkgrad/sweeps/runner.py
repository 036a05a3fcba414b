"""`sweep`: plan the runs, take up those that an interruption left, train the rest."""

import contextlib
import hashlib
import inspect
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from inkgrad.data.batches import check_count
from inkgrad.errors import InkgradError
from inkgrad.files import Output, PathLike, claim, claim_free, require_kind
from inkgrad.sweeps.bar import progress_bar
from inkgrad.sweeps.grid import Grid, describe, labels_of, list_seeds, list_settings
from inkgrad.sweeps.journal import Journal
from inkgrad.sweeps.own_code import is_interactive
from inkgrad.sweeps.results import Results, Run, is_results
from inkgrad.sweeps.trial import Build, Extent, Outcome, Trials
from inkgrad.sweeps.workers import Task, Workers, connected
from inkgrad.training.history import History

_HIGHER_IS_BETTER = {"valid_accuracy": True, "valid_loss": False}


def sweep(
    build: Build,
    grid: Grid,
    seeds: int | Iterable[int] = 5,
    *,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    out: PathLike | None = None,
    force: bool = False,
    resume: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    command: str = "",
    inputs: Iterable[PathLike] = (),
) -> Results:
    """Run `build(seed, **settings)` for each setting of the grid with each seed, and rank the settings.

    build      returns a Learner with a validation set. If it is not yet fitted, the sweep calls its `fit()`
    grid       a dict of lists, of which every combination is run, or a list of dicts
    seeds      a count, or the seeds themselves
    metric     ranks the settings: "valid_accuracy", or "valid_loss" if there is none. For a metric of your own,
               give its name after "valid_", and `higher_is_better`
    out        a CSV file to write, or a folder for a sweep.csv. A file is replaced only with `force`
    resume     False trains even those runs that this sweep finished before it was interrupted
    jobs       runs at a time, which divide the cores; by default, one for each core
    scheduler  the address of a Dask scheduler, to run on its cluster
    command    how to run this sweep again; it goes into the CSV and the report
    inputs     files and folders that `out` may never replace
    """
    seeds = list_seeds(seeds)
    settings = list_settings(grid, len(seeds))
    jobs = None if jobs is None else check_count(jobs, "jobs")
    _check_build(build, settings)
    _check_metric(metric, higher_is_better)

    labels = labels_of(settings)
    titles = [(index, seed, describe({**label, "seed": seed})) for seed in seeds for index, label in enumerate(labels)]
    # Seed by seed, so that a setting which cannot run is found early.
    tasks = [Task(_digest(title), index, seed, title) for index, seed, title in titles]
    journal = Journal(_digest(Path.cwd(), command, getattr(build, "__qualname__", ""), sorted(tasks)))

    with _destination(out, force, inputs) as output, connected(scheduler) as on_cluster:
        workers = Workers(Trials(build, settings), jobs, on_cluster)
        done = _still_standing(tasks, journal, workers) if resume else {}
        if not done:
            journal.start()
        reused, waiting = len(done), {task: Extent.WHOLE for task in tasks if task not in done}
        with progress_bar(len(tasks), reused, progress) as show, contextlib.closing(workers.run(waiting)) as finished:
            for task, outcome in finished:
                journal.keep(task.key, outcome)
                done[task] = outcome
                show(len(done))
                _choose_metric(metric, [outcome])  # a misspelt name should not wait for the last run

        runs = []
        for task in sorted(tasks, key=lambda task: task.index_in_grid):
            outcome, index = done[task], task.index_in_grid
            found = outcome.figures, outcome.diverged, outcome.seconds, _digest(task.key, outcome.start)
            runs.append(Run(labels[index], task.seed, *found, settings[index], History(outcome.history)))
        metric = _choose_metric(metric, done.values())
        higher = _HIGHER_IS_BETTER[metric] if higher_is_better is None else higher_is_better
        results = Results(runs, metric, higher, command, reused, output.path if output else None)
        if output:
            with output.writing() as temporary:
                results.save(temporary)
    journal.discard()
    return results


def _still_standing(tasks: list[Task], journal: Journal, workers: Workers) -> dict[Task, Outcome]:
    """The runs that an interruption left, if `build` still makes them.

    Source files do not show what `build` reads, so each run is built again, and must start as it did. Nor do they
    show what training reads, so each setting must repeat a first epoch to the bit, and one a whole run. Where code
    lies in no file, each setting must repeat a whole run.
    """
    recalled = journal.recall([task.key for task in tasks])
    stored = {task: recalled[task.key] for task in tasks if task.key in recalled}
    checks = dict.fromkeys(stored, Extent.BUILD)
    one_of_each: dict[int, Task] = {}
    for task in sorted(stored, key=lambda task: bool(stored[task].diverged)):  # those that diverged tell less
        one_of_each.setdefault(task.index_in_grid, task)
    for place, task in enumerate(one_of_each.values()):
        checks[task] = Extent.WHOLE if place == 0 or is_interactive() else Extent.FIRST_EPOCH
    with contextlib.closing(workers.run(checks)) as repeated:
        return stored if all(now.repeats(stored[task], checks[task]) for task, now in repeated) else {}


def _destination(
    out: PathLike | None, force: bool, inputs: Iterable[PathLike]
) -> AbstractContextManager[Output | None]:
    if out is None:
        return contextlib.nullcontext()
    if Path(out).is_dir():
        return claim_free(Path(out, "sweep.csv"))
    require_kind(Path(out), "a table", [".csv"], is_results)
    return claim(out, force=force, inputs=inputs, is_result=is_results)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _check_build(build: Any, settings: list[dict[str, Any]]) -> None:
    try:
        signature = inspect.signature(build)
        for names in {tuple(setting) for setting in settings}:
            signature.bind(0, **dict.fromkeys(names))
    except TypeError as error:
        raise InkgradError(f"build must take a seed, and then the grid's settings by name: {error}") from None


def _check_metric(metric: str | None, higher_is_better: bool | None) -> None:
    if metric is not None and not metric.startswith("valid_"):
        raise InkgradError(f"a sweep ranks by a validation figure, such as valid_accuracy, and not by {metric}")
    if metric not in (None, *_HIGHER_IS_BETTER) and higher_is_better is None:
        raise InkgradError(f"say with higher_is_better whether a high or a low {metric} is best")


def _choose_metric(asked: str | None, outcomes: Iterable[Outcome]) -> str:
    figures = [outcome.figures for outcome in outcomes if not outcome.diverged]
    metric = asked or ("valid_accuracy" if all("valid_accuracy" in run for run in figures) else "valid_loss")
    for run in figures:
        if metric not in run:
            known = ", ".join(name for name in run if name.startswith("valid_"))
            raise InkgradError(f"there is no {metric} to rank by; the Learner measures {known}")
    return metric
