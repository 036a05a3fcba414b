"""The section for one model."""

import re
from typing import Any

from inkgrad.report.figures import accuracy, pictures
from inkgrad.report.parts import Card, Headline, Section, counted, curve_cards, duration
from inkgrad.report.subjects import Subject, data_name
from inkgrad.report.verdicts import Verdicts

_SETTINGS = "data", "samples", "seed", "epochs", "batch_size", "optimizer", "lr", "schedule", "loss", "augment"


def model_section(subject: Subject, folded: bool = False) -> Section:
    model, verdicts, runs = subject.model, subject.verdicts, subject.runs
    section = Section(subject.name, _summary(subject), notes=[subject.note] if subject.note else [], folded=folded)
    section.cards += curve_cards(model, "For each member: on validation samples, or in training if it held none out.")
    if verdicts is not None:
        section.headlines += _headlines(verdicts)
        section.cards += _verdict_cards(
            verdicts, smoothed=any("label_smoothing" in _text(run.get("loss")) for run in runs)
        )
    section.headlines.append(
        Headline(f"{subject.parameters:,}", "parameters", f"inputs of {_shape(model.inputs.shape)}")
    )
    if subject.epochs:
        section.headlines.append(
            Headline(
                duration(subject.seconds),
                "in training steps",
                counted(len(subject.epochs), "epoch") + " in all" * (len(runs) > 1),
            )
        )
    if (layer := pictures.first_layer(model)) is not None:
        section.cards.append(Card("First-layer weights", _about_weights(layer, subject), pictures.weights(model)))
    if verdicts is not None:
        section.cards.append(Card("Per-class figures", table=_class_table(verdicts)))
    section.cards += [Card("Training", facts=_settings(runs)), Card("Network", code=_network(model.network))]
    section.cards.append(_reproduction(subject))
    return section


def _summary(subject: Subject) -> str:
    first, words = subject.runs[0], []
    if len(subject.runs) > 1:
        words.append(f"An ensemble of {len(subject.runs)} models.")
    elif isinstance(first.get("samples"), int):
        words.append(f"Trained on {first['samples']:,} samples of {data_name(first.get('data', 'arrays'))}.")
    if subject.scored_on:
        words.append(f"Scored on {subject.scored_on}.")
    return " ".join(words)


def _headlines(verdicts: Verdicts) -> list[Headline]:
    scores, (low, high) = verdicts.scores, verdicts.scores.interval
    return [
        Headline(f"{scores.accuracy:.2%}", "accuracy", f"95% interval {low:.2%} to {high:.2%}"),
        Headline(f"{len(verdicts.mistakes()):,}", "wrong", f"of {counted(scores.samples, 'sample')}"),
        Headline(
            f"{verdicts.calibration_error:.2%}",
            "calibration error",
            f"mean confidence {verdicts.confidence.mean():.2%}",
        ),
    ]


def _verdict_cards(verdicts: Verdicts, smoothed: bool) -> list[Card]:
    scores, confused = verdicts.scores, "Every sample is on the diagonal."
    for truth, guess in accuracy.commonest_confusions(scores.confusion, 1):
        times = counted(scores.confusion[truth, guess], "time")
        confused = f"The commonest mistake is “{scores.classes[truth]}” taken for “{scores.classes[guess]}” ({times})."
    (low, high), sure = scores.interval, verdicts.confidence.mean()
    modest = "too modest" + ", which label smoothing encourages" * smoothed
    lean = "too sure" if sure > high else modest if sure < low else "about as sure as it should be"
    return [
        Card("Confusion matrix", confused, accuracy.confusion_matrix(verdicts)),
        Card(
            "Recall and precision",
            "The share of each class that was found, and the share of answers naming it that were right.",
            accuracy.per_class(verdicts),
        ),
        Card(
            "Most confident mistakes",
            "What the model said and how sure it was, with the true label. Wrong labels tend to turn up here.",
            pictures.mistakes(verdicts),
        ),
        Card(
            "Calibration",
            f"Overall the model is {lean}. Bars are 95% intervals, and the numbers count samples.",
            accuracy.calibration(verdicts),
        ),
    ]


def _class_table(verdicts: Verdicts) -> list[list[str]]:
    shares = "recall", "precision", "f1"
    return [["class", "samples", "recall", "precision", "F1"]] + [
        [row["class"], f"{row['count']:,}", *("-" if row[name] is None else f"{row[name]:.2%}" for name in shares)]
        for row in verdicts.scores.per_class()
    ]


def _about_weights(layer: pictures.Layer, subject: Subject) -> str:
    *inputs, units = layer.weight.shape
    some = "All" if len(layer.shown) == units else f"The {len(layer.shown)} strongest of"
    what = f"filters of {_shape(tuple(inputs[:2]))}" if len(inputs) > 1 else "units"
    whose = " in the first member" * (len(subject.runs) > 1)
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
            data_name(run[name]) if name == "data" else _text(run[name]) for run in runs if run.get(name) is not None
        )
        if text := "; ".join(dict.fromkeys(told)):
            facts.append((name.replace("_", " ").replace("lr", "learning rate"), text))
    return facts or [("settings", "not recorded")]


def _text(value: Any) -> str:
    if isinstance(value, dict):
        chosen = ", ".join(
            f"{name}={part}" for name, part in value.items() if name != "type" and (part or part is False)
        )
        return f"{value['type']}({chosen})".removesuffix("()") if "type" in value else chosen
    return f"{value:g}" if isinstance(value, float) else str(value)


def _shape(shape: tuple[int, ...]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, shape))


def _reproduction(subject: Subject) -> Card:
    title, commands = "Reproduce this run", [run.get("command") for run in subject.runs]
    if own := subject.model.training.get("command"):
        return Card(title, "The seed decides everything random.", code=str(own), wide=True)
    if not all(commands):
        return Card(title, "A model trained from Python records no command. Its settings are above.", wide=True)
    files = [f"member-{number}.safetensors" for number in range(1, len(commands) + 1)]
    lines = [f"{command} --out {file}" for command, file in zip(commands, files, strict=True)]
    joined = f"inkgrad.ensemble([inkgrad.load(file) for file in {files}]).save('ensemble.safetensors')"
    code = "\n".join([*lines, f'python -c "import inkgrad; {joined}"'])
    return Card(title, "Train the members, and then join them.", code=code, wide=True)
