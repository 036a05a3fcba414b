"""`inkgrad train`: run a recipe and save its model."""

import json
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inkgrad.cli.options import AsJson, Force, Threads, use_threads, widths

if TYPE_CHECKING:
    from inkgrad.recipes.runs import Outcome

SHOWN = 10  # test samples


def train(
    recipe: Annotated[
        str | None, typer.Argument(help="fast (the default), best, lenet, linear, simple, deep, dropout or reader.")
    ] = None,
    data: Annotated[
        str | None, typer.Option(metavar="NAME|PATH", help="A name, a file or a folder. [default: mnist]")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Decides everything random. [default: 0]")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="Passes over the training set.")] = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Samples in each step.")] = None,
    lr: Annotated[float | None, typer.Option(min=0, help="The learning rate, or its peak.")] = None,
    hidden: Annotated[str | None, typer.Option(metavar="128,256", help="Widths of the hidden linear layers.")] = None,
    valid: Annotated[
        float | None, typer.Option(min=0, help="The share or count of samples to hold out for validation.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="The reader: train for this long.")] = None,
    start: Annotated[str | None, typer.Option(metavar="FILE", help="The reader: begin from these weights.")] = None,
    threads: Threads = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model file. [default: RECIPE.safetensors, or a free name]")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with a run that was cut short.")] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train a recipe, test it and save the model."""
    from inkgrad.cli.drawing import printable
    from inkgrad.files import require_kind
    from inkgrad.recipes import runs
    from inkgrad.saving.modelfile import is_model_file
    from inkgrad.training.metrics import Scores
    from inkgrad.training.progress import Progress

    require_kind(out, "a model", [".safetensors"], is_model_file)
    use_threads(threads)
    show = partial(print, file=sys.stderr if as_json else sys.stdout, flush=True)

    def say(text: str) -> None:
        show(printable(text))

    settings = runs.Settings(
        recipe, data, seed, epochs, batch_size, lr, None if hidden is None else widths(hidden), valid, minutes, start
    )
    try:
        outcome = runs.run(settings, out, resume=resume, force=force, callbacks=[Progress(stderr=as_json)], say=say)
    except KeyboardInterrupt:
        print("Interrupted. Run the same command with --resume to go on.", file=sys.stderr)
        raise typer.Exit(130) from None

    model, history, accuracy = outcome.model, outcome.model.training["history"], None
    if outcome.data is not None and (test := outcome.data.test) is not None:
        accuracy = Scores.of(model, test).accuracy
        say(f"Test accuracy {accuracy:.2%} on {len(test):,} samples, after {outcome.train_seconds:.2f} s of training.")
        if test.x.ndim > 2 and not as_json:
            say(f"\n{_samples(outcome)}\n")
    elif outcome.data is not None:
        say(f"There is no test split. Validation accuracy {history[-1]['valid_accuracy']:.2%}.")
    say(f"Saved the model to {outcome.path}")
    if as_json:
        listed = [{name: epoch.get(name) for name in ("loss", "valid_accuracy", "seconds")} for epoch in history]
        figures = {"test_accuracy": accuracy, "train_seconds": outcome.train_seconds}
        print(json.dumps({**figures, "model": str(outcome.path), "epochs": listed}))


def _samples(outcome: Outcome) -> str:
    import numpy as np

    from inkgrad.cli.drawing import draw_images

    assert outcome.data and outcome.data.test and outcome.model.classes
    test = outcome.data.test
    # From across the set, which may be sorted by class.
    x, y = test[np.linspace(0, len(test), min(SHOWN, len(test)), endpoint=False).astype(int)]
    pairs = zip(outcome.model.predict_names(x), (outcome.model.classes[label] for label in y), strict=True)
    return draw_images(
        x, [f"predicted {guess}\ntruth {truth}{'' if guess == truth else ' (!)'}" for guess, truth in pairs]
    )
