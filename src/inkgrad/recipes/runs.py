"""A recipe's run from start to saved model: where it is written, and how it goes on after being cut short."""

import contextlib
import dataclasses
import shlex
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inkgrad.data.dataset import Data
from inkgrad.data.formats.detect import paths_of
from inkgrad.errors import InkgradError
from inkgrad.files import claim, claim_free, is_stream
from inkgrad.nn.model import Model, load
from inkgrad.recipes import catalogue
from inkgrad.recipes.recipe import Recipe
from inkgrad.training.callbacks import Callback, Checkpoint
from inkgrad.training.learner import Learner

READER = "reader"
_SUFFIX, _UNFINISHED = ".safetensors", ".checkpoint"
_OF_ANY_RUN, _READER_ONLY = {"recipe", "data", "seed"}, {"minutes", "start"}


@dataclass(frozen=True)
class Settings:
    """What the user asked for. None leaves the choice to the recipe, or to the run being resumed."""

    recipe: str | None = None
    data: str | None = None
    seed: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    lr: float | None = None
    hidden: tuple[int, ...] | None = None
    valid: float | None = None
    minutes: float | None = None  # these two are the reader's
    start: str | None = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in dataclasses.asdict(self).items() if value is not None}

    def command(self) -> str:
        """The command that makes this run."""
        words = ["inkgrad", "train"]
        for name, value in self.given().items():
            text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
            words += [text] if name == "recipe" else [f"--{name.replace('_', '-')}", text]
        return shlex.join(words)


@dataclass(frozen=True)
class Outcome:
    model: Model
    path: Path
    data: Data | None  # None for the reader, which has no labelled splits
    train_seconds: float


def run(
    settings: Settings,
    out: Path | None = None,
    *,
    resume: bool = False,
    force: bool = False,
    callbacks: Sequence[Callback] = (),
    say: Callable[[str], None] = print,
) -> Outcome:
    """Train and save. An earlier model is replaced only with `force`; with no `out`, a free name is found."""
    if out is not None and out.is_dir():
        raise InkgradError(f"{out} is a folder; --out takes the name of the model file")
    if resume and (earlier := _earlier(settings, out)) is not None:
        model = load(earlier)
        settings, out = _as_before(settings, model, earlier), earlier.with_name(earlier.name.removesuffix(_UNFINISHED))
        if earlier == out:
            say(f"{out} is already finished.")
            return Outcome(model, out, None if settings.recipe == READER else _prepare(settings)[1], 0.0)
        say(f"Resuming {out} after epoch {model.training['epochs']}.")
    elif resume:
        say("There is no unfinished run here, so this one starts from the beginning.")
        resume = False
    with contextlib.ExitStack() as stack:
        output = None
        if out is not None:  # claimed before the data is read; a default name needs the recipe, which may need the data
            inputs: list[Any] = [*paths_of(settings.data), settings.start]
            output = stack.enter_context(claim(out, force=force or resume, inputs=inputs, is_result=_is_model))
            if _checkpoint_of(out).exists() and not (resume or force):
                raise InkgradError(
                    f"{out} has an unfinished run; pass --resume to go on with it, or --force to start again"
                )
        data = None
        if settings.recipe != READER:
            recipe, data, settings = _prepare(settings)
            say(f"Training {settings.recipe} on {len(data.train):,} samples of {data.name}.")
            _load_kernels(recipe, data)
        output = output or stack.enter_context(
            claim_free(f"{settings.recipe}{_SUFFIX}", lambda name: not _checkpoint_of(name).exists())
        )
        with _checkpointed(output.path, resume) as checkpoint:
            callbacks = [*([] if is_stream(output.path) else [_Keeper(checkpoint, settings)]), *callbacks]
            earlier = checkpoint if resume else None
            if data is None:
                learner = _train_reader(settings, output.path, callbacks, earlier)
                learner.save(output.path)  # over the copy that train_reader saved with its companions
            else:
                learner = recipe.learner(data, settings.seed or 0, callbacks)
                learner.fit(resume=earlier)
                with output.writing() as temporary:
                    learner.save(temporary)
    return Outcome(learner.as_model(), output.path, data, learner.train_seconds)


def _is_model(path: Path) -> bool:
    return path.suffix == _SUFFIX


def _prepare(settings: Settings) -> tuple[Recipe, Data, Settings]:
    if unused := settings.given().keys() & _READER_ONLY:
        raise InkgradError(f"only the reader's training takes --{min(unused)}")
    changes = {name: value for name, value in settings.given().items() if name not in _OF_ANY_RUN}
    recipe = catalogue.get(name := settings.recipe or "fast").changed(**changes)
    data = recipe.load(settings.data or "mnist")
    if settings.recipe is None and (data.train.x.ndim < 3 or min(data.train.x.shape[1:3]) < 12):
        return _prepare(dataclasses.replace(settings, recipe="simple"))  # a table, or images too small to convolve
    return recipe, data, dataclasses.replace(settings, recipe=name, seed=settings.seed or 0)


def _load_kernels(recipe: Recipe, data: Data) -> None:
    """One step on a network that is thrown away, so that compiling is not counted as training."""
    few = Data(data.train[: recipe.batch_size], classes=data.classes)
    with warnings.catch_warnings(action="ignore"):
        recipe.learner(few, callbacks=[]).fit(1, lr=0)


def _train_reader(settings: Settings, out: Path, callbacks: Sequence[Callback], resume: Path | None) -> Learner:
    from inkgrad.reader.train import train_reader

    if unused := settings.given().keys() - {"epochs", *_OF_ANY_RUN, *_READER_ONLY}:
        raise InkgradError(f"the reader's training has no --{min(unused).replace('_', '-')}")
    data, start = (None if name is None else Path(name) for name in (settings.data, settings.start))
    length: dict[str, Any] = {"epochs": settings.epochs, "minutes": settings.minutes}
    options = {"data": data, "start": start, "seed": settings.seed or 0, **length}
    return train_reader(out, callbacks=callbacks, resume=resume, **options)


class _Keeper(Checkpoint):
    """Checkpoints that say which command made them: one at the start, and none just before the model is saved."""

    def __init__(self, path: Path, settings: Settings) -> None:
        super().__init__(path)
        self.settings = settings

    def before_fit(self, learner: Learner) -> None:
        learner.notes |= {"settings": self.settings.given(), "command": self.settings.command()}

    def before_epoch(self, learner: Learner) -> None:
        if not learner.history:
            learner.save_checkpoint(self.path)

    def after_epoch(self, learner: Learner) -> None:
        if learner.run.done < learner.run.epochs:
            super().after_epoch(learner)


@contextlib.contextmanager
def _checkpointed(out: Path, resumes: bool) -> Iterator[Path]:
    """The checkpoint outlasts this block only if there is something to go on from."""
    checkpoint = _checkpoint_of(out)
    try:
        yield checkpoint
    except BaseException as error:
        would_fail_again = isinstance(error, InkgradError) and not resumes
        if would_fail_again and checkpoint.exists():
            checkpoint.unlink()
        raise
    if checkpoint.exists():
        checkpoint.unlink()


def _checkpoint_of(out: Path) -> Path:
    return out.with_name(out.name + _UNFINISHED)


def _earlier(settings: Settings, out: Path | None) -> Path | None:
    """The checkpoint to resume, or the finished model if there is nothing left to do."""
    found = [_checkpoint_of(out)] if out else Path().glob(f"{settings.recipe or ''}*{_SUFFIX}{_UNFINISHED}")
    saved = [path for path in found if path.exists() and path.stat().st_size]
    if saved:
        return max(saved, key=lambda path: path.stat().st_mtime)
    return out if out is not None and out.exists() else None


def _as_before(settings: Settings, model: Model, path: Path) -> Settings:
    """The earlier run's settings. Any that are given again must be the same."""
    if not isinstance(saved := model.training.get("settings"), dict):
        raise InkgradError(f"{path} was not made by inkgrad train, so it cannot be resumed here")
    before = Settings(**saved)
    before = dataclasses.replace(before, hidden=None if before.hidden is None else tuple(before.hidden))
    for name, value in settings.given().items():
        if value != getattr(before, name):
            raise InkgradError(f"{path} was started by `{before.command()}`; resume it with the same options, or none")
    return before
