"""`sweep`: plan the runs, reuse those that still stand, train the rest."""

import contextlib
import inspect
import itertools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from inkgrad.data.batches import check_count
from inkgrad.errors import DataError, InkgradError
from inkgrad.files import PathLike
from inkgrad.sweeps import store
from inkgrad.sweeps.bar import progress_bar
from inkgrad.sweeps.grid import Grid, describe, labels_of, list_seeds, list_settings
from inkgrad.sweeps.identity import Digester, library_digest
from inkgrad.sweeps.results import Results, Run
from inkgrad.sweeps.trial import Build, Outcome, Trials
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
) -> Results:
    """Run `build(seed, **settings)` for each setting of the grid with each seed, and rank the settings.

    build      returns a Learner with a validation set. If it is not yet fitted, the sweep calls its `fit()`
    grid       a dict of lists, of which every combination is run, or a list of dicts
    seeds      a count, or the seeds themselves
    metric     ranks the settings: "valid_accuracy", or "valid_loss" if there is none. For a metric of your own,
               give its name after "valid_", and `higher_is_better`
    out        a CSV file to write, or a folder for a sweep.csv. Another sweep's is replaced only with `force`
    resume     False trains even those runs that were finished before with the same settings, data and code
    jobs       runs at a time, which divide the cores; by default, one for each core
    scheduler  the address of a Dask scheduler, to run on its cluster
    command    how to run this sweep again; it goes into the CSV and the report
    """
    seeds = list_seeds(seeds)
    settings = list_settings(grid, len(seeds))
    jobs = None if jobs is None else check_count(jobs, "jobs")
    _check_build(build, settings)
    _check_metric(metric, higher_is_better)

    digest = Digester()
    code = digest([library_digest(), build])
    values = [{name: digest(value) for name, value in setting.items()} for setting in settings]
    labels = labels_of(settings, values)
    tasks = [  # seed by seed, so that a setting which cannot run is found early
        Task(digest([code, sorted(values[index].items()), seed])[:32], index, seed, describe({**label, "seed": seed}))
        for seed in seeds
        for index, label in enumerate(labels)
    ]
    path = None if out is None else _destination(Path(out), {task.key for task in tasks}, force)

    with connected(scheduler) as on_cluster:
        workers = Workers(Trials(build, settings), digest.modules, jobs, on_cluster)
        done = _still_standing(tasks, workers) if resume else {}
        reused, waiting = len(done), [task for task in tasks if task not in done]
        with progress_bar(len(tasks), reused, progress) as show, contextlib.closing(workers.run(waiting)) as finished:
            for task, outcome in finished:
                store.keep(task.key, outcome)
                done[task] = outcome
                show(len(done))
                _choose_metric(metric, [outcome])  # a misspelt name should not wait for the last run

    runs = []
    for task in sorted(tasks, key=lambda task: task.index_in_grid):
        outcome, index = done[task], task.index_in_grid
        found = outcome.figures, outcome.diverged, outcome.seconds
        runs.append(Run(labels[index], task.seed, *found, task.key, settings[index], History(outcome.history)))
    metric = _choose_metric(metric, done.values())
    higher = _HIGHER_IS_BETTER[metric] if higher_is_better is None else higher_is_better
    results = Results(runs, metric, higher, command, reused, path)
    if path is not None:
        results.save(path)
    return results


def _still_standing(tasks: list[Task], workers: Workers) -> dict[Task, Outcome]:
    """The stored runs, unless `build` now returns something else than it did.

    Their keys cover code and settings, but not the files that `build` reads. So one run is built again for each
    data set that they used.
    """
    stored = {task: outcome for task in tasks if (outcome := store.recall(task.key)) is not None}
    samples = {outcome.data: task for task, outcome in stored.items() if outcome.data}
    rebuilt = list(workers.run(list(samples.values()), fit=False))
    if rebuilt and all((now.data, now.setup) == (stored[task].data, stored[task].setup) for task, now in rebuilt):
        return stored
    for task in stored:
        store.forget(task.key)
    return {}


def _destination(out: Path, keys: set[str], force: bool) -> Path:
    """The CSV's path. A file is replaced without `force` only if every run in it is also in this sweep."""

    def is_free(path: Path) -> bool:
        with contextlib.suppress(DataError):
            return not path.exists() or (path.is_file() and keys >= {run.id for run in Results.load(path).runs})
        return False

    if out.is_dir():
        numbered = (out / f"sweep-{number}.csv" for number in itertools.count(2))
        return next(filter(is_free, itertools.chain([out / "sweep.csv"], numbered)))
    if not (force or is_free(out)):
        raise InkgradError(f"{out} holds something else than this sweep; choose another name, or force replacing it")
    out.parent.mkdir(parents=True, exist_ok=True)
    return out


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
