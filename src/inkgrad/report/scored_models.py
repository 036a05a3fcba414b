"""What a report is about: models with the samples that they are scored on, and sweeps."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from inkgrad.errors import InkgradError
from inkgrad.nn.model import Model, load
from inkgrad.nn.module import Module
from inkgrad.recipes.scoring import classifies
from inkgrad.report.figures.curves import is_number, members_of, records
from inkgrad.report.predictions import Predictions, as_model, choose_samples, predictions_of
from inkgrad.sweeps.results import Results

MAX_RUNS = 50


@dataclass
class ScoredModel:
    """A model, and how it did. Without `predicted`, `note` says why."""

    name: str
    model: Model
    predicted: Predictions | None = None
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
        """As `inkgrad train` printed it. A file that lacks that figure has its epochs' times."""
        timed = [[run] if is_number(run.get("seconds")) else records(run.get("history")) for run in self.runs]
        return sum(part["seconds"] for parts in timed for part in parts if is_number(part.get("seconds")))

    @property
    def loss(self) -> str:
        """What it was trained to lower, with that loss's settings."""
        return setting_text(self.runs[0].get("loss") or "")


def open_all(things: Any, data: Any) -> tuple[list[ScoredModel], dict[str, Results]]:
    """From one file, Model, Learner or sweep's Results, or a list of those, or a dict that names them."""
    listed = list(
        things.values() if isinstance(things, Mapping) else things if isinstance(things, list | tuple) else [things]
    )
    if not 0 < len(listed) <= MAX_RUNS:
        raise InkgradError(f"a report takes from 1 to {MAX_RUNS} models or sweeps, and got {len(listed)}")
    names = list(map(str, things)) if isinstance(things, Mapping) else _names(listed)
    opened = {name: _open(thing) for name, thing in zip(names, listed, strict=True)}
    sweeps = {name: thing for name, thing in opened.items() if isinstance(thing, Results)}
    if data is not None and len(sweeps) == len(opened):
        raise InkgradError("a sweep keeps its figures and no models, so it cannot be scored on other data")
    models: list[ScoredModel] = []
    for name, thing in opened.items():
        if name not in sweeps:
            models.append(_scored(name, thing, data, models))
    return models, sweeps


def setting_text(value: Any) -> str:
    if isinstance(value, dict):
        chosen = ", ".join(
            f"{name}={part}" for name, part in value.items() if name != "type" and (part or part is False)
        )
        return f"{value['type']}({chosen})".removesuffix("()") if "type" in value else chosen
    return f"{value:g}" if isinstance(value, float) else str(value)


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
        return load(thing)
    return Results.load(thing)


def _scored(name: str, thing: Any, data: Any, earlier: list[ScoredModel]) -> ScoredModel:
    model = as_model(thing)
    if not classifies(model):
        return ScoredModel(name, model, note="This model is not a classifier, so it has no accuracy to show.")
    try:
        samples, source, which = choose_samples(thing, data)
        for other in earlier:  # one copy of the samples for all the models that share them
            if other.predicted is not None and np.array_equal(other.predicted.x, samples.x):
                samples = type(samples)(other.predicted.x, samples.y)
                break
        predicted = predictions_of(model, samples)
    except (InkgradError, OSError) as error:
        if data is not None:
            raise InkgradError(f"{name}: {error}") from error
        return ScoredModel(name, model, note=f"It is not scored: {error}.")
    kind = "" if which == "all" else f"{which} "
    scored = ScoredModel(name, model, predicted, f"{len(samples):,} {kind}samples of {data_name(source)}")
    if which == "all" and str(Path(source).expanduser().resolve()) in (run.get("data") for run in scored.runs):
        scored.note = "These samples include those that the model was trained on, so the figures flatter it."
    return scored
