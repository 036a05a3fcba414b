"""The section for one model."""

import re
from functools import partial
from typing import Any

from inkgrad.report.cards import Card, Headline, Section, counted, curve_cards, duration
from inkgrad.report.figures import accuracy, pictures
from inkgrad.report.predictions import Predictions
from inkgrad.report.scored_models import ScoredModel, data_name, setting_text

_SETTINGS = "data", "samples", "seed", "epochs", "batch_size", "optimizer", "lr", "schedule", "loss", "augment"


def model_section(scored: ScoredModel, folded: bool = False) -> Section:
    model, predicted, runs = scored.model, scored.predicted, scored.runs
    section = Section(scored.name, _summary(scored), notes=[scored.note] if scored.note else [], folded=folded)
    section.cards += curve_cards(model, "For each member: on validation samples, or in training if it held none out.")
    if predicted is not None:
        section.headlines += _headlines(predicted)
        section.cards += _prediction_cards(predicted, smoothed="label_smoothing" in scored.loss)
    section.headlines.append(
        Headline(f"{scored.parameters:,}", "parameters", f"inputs of {_shape(model.inputs.shape)}")
    )
    if scored.epochs:
        section.headlines.append(
            Headline(
                duration(scored.seconds),
                "of training",
                counted(len(scored.epochs), "epoch") + " in all" * (len(runs) > 1),
            )
        )
    if (layer := pictures.first_layer(model)) is not None:
        section.cards.append(
            Card("First-layer weights", _about_weights(layer, scored), partial(pictures.weights, model))
        )
    if predicted is not None:
        section.cards.append(Card("Per-class figures", table=_class_table(predicted)))
    section.cards += [Card("Training", facts=_settings(runs)), Card("Network", code=_network(model.network))]
    section.cards.append(_reproduction(scored))
    return section


def _summary(scored: ScoredModel) -> str:
    first, words = scored.runs[0], []
    if len(scored.runs) > 1:
        words.append(f"An ensemble of {len(scored.runs)} models.")
    elif isinstance(first.get("samples"), int):
        words.append(f"Trained on {first['samples']:,} samples of {data_name(first.get('data', 'arrays'))}.")
    if scored.scored_on:
        words.append(f"Scored on {scored.scored_on}.")
    return " ".join(words)


def _headlines(predicted: Predictions) -> list[Headline]:
    scores, (low, high) = predicted.scores, predicted.scores.interval
    return [
        Headline(f"{scores.accuracy:.2%}", "accuracy", f"95% interval {low:.2%} to {high:.2%}"),
        Headline(f"{len(predicted.mistakes()):,}", "wrong", f"of {counted(scores.samples, 'sample')}"),
        Headline(
            f"{predicted.calibration_error:.2%}",
            "calibration error",
            f"mean confidence {predicted.confidence.mean():.2%}",
        ),
    ]


def _prediction_cards(predicted: Predictions, smoothed: bool) -> list[Card]:
    scores, confused = predicted.scores, "Every sample is on the diagonal."
    for truth, guess in accuracy.commonest_confusions(scores.confusion, 1):
        times = counted(scores.confusion[truth, guess], "time")
        confused = f"The commonest mistake is “{scores.classes[truth]}” taken for “{scores.classes[guess]}” ({times})."
    (low, high), sure = scores.interval, predicted.confidence.mean()
    modest = "too modest" + ", which label smoothing encourages" * smoothed
    lean = "too sure" if sure > high else modest if sure < low else "about as sure as it should be"
    return [
        Card("Confusion matrix", confused, partial(accuracy.confusion_matrix, predicted)),
        Card(
            "Recall and precision",
            "The share of each class that was found, and the share of answers naming it that were right.",
            partial(accuracy.per_class, predicted),
        ),
        Card(
            "Most confident mistakes",
            "What the model said and how sure it was, with the true label. Wrong labels tend to turn up here.",
            partial(pictures.mistakes, predicted),
        ),
        Card(
            "Calibration",
            f"Overall the model is {lean}. Bars are 95% intervals, and the numbers count samples.",
            partial(accuracy.calibration, predicted),
        ),
    ]


def _class_table(predicted: Predictions) -> list[list[str]]:
    shares = "recall", "precision", "f1"
    return [["class", "samples", "recall", "precision", "F1"]] + [
        [row["class"], f"{row['count']:,}", *("-" if row[name] is None else f"{row[name]:.2%}" for name in shares)]
        for row in predicted.scores.per_class()
    ]


def _about_weights(layer: pictures.Layer, scored: ScoredModel) -> str:
    *inputs, units = layer.weight.shape
    some = "All" if len(layer.shown) == units else f"The {len(layer.shown)} strongest of"
    what = f"filters of {_shape(tuple(inputs[:2]))}" if len(inputs) > 1 else "units"
    whose = " in the first member" * (len(scored.runs) > 1)
    signs = "In the inputs' colours." if layer.shape and layer.shape[2:] == (3,) else "Blue is above zero, red below."
    return f"{some} {units:,} {what}{whose}. {signs}"


def _network(network: Any) -> str:
    """As it prints, less the defaults and the digits that would wrap its lines."""
    text = re.sub(r", (bias=True|stride=\(1, 1\)|padding=\(0, 0\))|(in|out)_(features|channels)=", "", str(network))
    text = re.sub(r"=\((\d+), \1\)", r"=\1", text)
    return re.sub(r"\d+\.\d{6,}", lambda number: f"{float(number[0]):.4g}", text)


def _settings(runs: list[dict[str, Any]]) -> list[tuple[str, str]]:
    """Where an ensemble's members differ, each value is listed."""
    facts = []
    for name in _SETTINGS:
        told = (
            data_name(run[name]) if name == "data" else setting_text(run[name])
            for run in runs
            if run.get(name) is not None
        )
        if text := "; ".join(dict.fromkeys(told)):
            facts.append((name.replace("_", " ").replace("lr", "learning rate"), text))
    return facts or [("settings", "not recorded")]


def _shape(shape: tuple[int, ...]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, shape))


def _reproduction(scored: ScoredModel) -> Card:
    title, commands = "Reproduce this run", [run.get("command") for run in scored.runs]
    if own := scored.model.training.get("command"):
        return Card(title, "The seed decides everything random.", code=str(own), wide=True)
    if not all(commands):
        return Card(title, "A model trained from Python records no command. Its settings are above.", wide=True)
    files = [f"member-{number}.safetensors" for number in range(1, len(commands) + 1)]
    lines = [f"{command} --out {file}" for command, file in zip(commands, files, strict=True)]
    joined = f"inkgrad.ensemble([inkgrad.load(file) for file in {files}]).save('ensemble.safetensors')"
    code = "\n".join([*lines, f'python -c "import inkgrad; {joined}"'])
    return Card(title, "Train the members, and then join them.", code=code, wide=True)
