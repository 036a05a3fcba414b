"""What a report is about: models with the samples that they are scored on, and sweeps."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from inkgrad.errors import InkgradError
from inkgrad.nn import modelfile
from inkgrad.nn.model import Model
from inkgrad.nn.module import Module
from inkgrad.recipes.scoring import classifies
from inkgrad.report.figures.curves import is_number, members_of, records
from inkgrad.report.verdicts import Verdicts, as_model, choose_samples, judge
from inkgrad.sweeps.results import Results

MAX_SUBJECTS = 50


@dataclass
class Subject:
    """A model, and how it did. Without `verdicts`, `note` says why."""

    name: str
    model: Model
    verdicts: Verdicts | None = None
    scored_on: str = ""  # such as "10,000 test samples of mnist"
    note: str = ""

    @property
    def runs(self) -> list[dict[str, Any]]:
        """How it was trained, or how each member of an ensemble was."""
        return members_of(self.model.training) or [self.model.training]

    @property
    def parameters(self) -> int:
        network = self.model.network
        return sum(tensor.size for tensor in network.parameters()) if isinstance(network, Module) else 0

    @property
    def epochs(self) -> list[dict[str, Any]]:
        return [epoch for run in self.runs for epoch in records(run.get("history"))]

    @property
    def seconds(self) -> float:
        return sum(epoch["seconds"] for epoch in self.epochs if is_number(epoch.get("seconds")))


def open_all(things: Any, data: Any) -> tuple[list[Subject], dict[str, Results]]:
    """From one file, Model, Learner or sweep's Results, or a list of those, or a dict that names them."""
    listed = list(
        things.values() if isinstance(things, Mapping) else things if isinstance(things, list | tuple) else [things]
    )
    if not 0 < len(listed) <= MAX_SUBJECTS:
        raise InkgradError(f"a report takes from 1 to {MAX_SUBJECTS} models or sweeps, and got {len(listed)}")
    names = list(map(str, things)) if isinstance(things, Mapping) else _names(listed)
    opened = {name: _open(thing) for name, thing in zip(names, listed, strict=True)}
    sweeps = {name: thing for name, thing in opened.items() if isinstance(thing, Results)}
    if data is not None and len(sweeps) == len(opened):
        raise InkgradError("a sweep keeps its figures and no models, so it cannot be scored on other data")
    subjects: list[Subject] = []
    for name, thing in opened.items():
        if name not in sweeps:
            subjects.append(_scored(name, thing, data, subjects))
    return subjects, sweeps


def data_name(source: Any) -> str:
    """Without its folders, which say more about the computer than about the run."""
    return "the arrays given" if source == "arrays" else PureWindowsPath(str(source)).name or str(source)


def _names(things: list[Any]) -> list[str]:
    """Files go by their stems, or by their paths where stems are alike. What is still alike is numbered."""
    paths = [Path(thing) if isinstance(thing, str | os.PathLike) else None for thing in things]
    stems = [
        path.stem if path else "sweep" if isinstance(thing, Results) else "model"
        for path, thing in zip(paths, things, strict=True)
    ]
    names = [str(path) if path and stems.count(stem) > 1 else stem for path, stem in zip(paths, stems, strict=True)]
    return [name if names.count(name) == 1 else f"{name} {names[: i + 1].count(name)}" for i, name in enumerate(names)]


def _open(thing: Any) -> Any:
    if not isinstance(thing, str | os.PathLike):
        return thing
    if Path(thing).suffix.lower() != ".csv":
        return modelfile.load(thing)
    return Results.load(thing)


def _scored(name: str, thing: Any, data: Any, earlier: list[Subject]) -> Subject:
    model = as_model(thing)
    if not classifies(model):
        return Subject(name, model, note="This model is not a classifier, so it has no accuracy to show.")
    try:
        samples, source, which = choose_samples(thing, data)
        for other in earlier:  # one copy of the samples for all the models that share them
            if other.verdicts is not None and np.array_equal(other.verdicts.x, samples.x):
                samples = type(samples)(other.verdicts.x, samples.y)
                break
        verdicts = judge(model, samples)
    except (InkgradError, OSError) as error:
        if data is not None:
            raise InkgradError(f"{name}: {error}") from error
        return Subject(name, model, note=f"It is not scored: {error}.")
    kind = "" if which == "all" else f"{which} "
    subject = Subject(name, model, verdicts, f"{len(samples):,} {kind}samples of {data_name(source)}")
    if which == "all" and str(Path(source).expanduser().resolve()) in (run.get("data") for run in subject.runs):
        subject.note = "These samples include those that the model was trained on, so the figures flatter it."
    return subject
