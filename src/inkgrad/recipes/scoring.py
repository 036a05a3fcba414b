"""Which samples a saved model should be scored on."""

from typing import Any

from inkgrad import Model, load
from inkgrad.data import loading
from inkgrad.data.dataset import Dataset
from inkgrad.data.pixels import with_channels
from inkgrad.errors import InkgradError
from inkgrad.files import PathLike
from inkgrad.recipes import catalogue


def classifies(model: Model) -> bool:
    return model.classes is not None and model.output_shape() == (len(model.classes),)


def own_data(path: PathLike) -> str | None:
    """The data that a model file was trained on; None if it names none, or is no model file."""
    try:
        return load(path).training.get("data")
    except InkgradError, OSError:
        return None


def samples_for(model: Model, source: Any = None) -> tuple[Dataset, str, str]:
    """Return the samples, their source's name, and which they are: "test", "validation" or "all".

    With no source, they are those that the model's own data kept from its training.
    """
    if model.classes is None or not classifies(model):
        raise InkgradError("this model is not a classifier, so it has no accuracy to measure")
    own = source is None
    if own and (source := model.training.get("data", "arrays")) == "arrays":
        raise InkgradError("this model does not name its data; say what to score it on with --data")
    columns = model.training.get("columns", ())
    samples, which = loading.for_evaluation(
        source, model.classes, brightest=model.inputs.high, columns=columns, shape=model.inputs.shape
    )
    if not own or which == "test":
        return samples, str(source), which
    settings = model.training.get("settings", {})
    if settings.get("recipe") in catalogue.RECIPES:
        data = catalogue.get(settings["recipe"]).changed(valid=settings.get("valid")).load(source)
        if data.valid is not None and (data.classes, len(data.train)) == (model.classes, model.training["samples"]):
            return Dataset(with_channels(data.valid.x, model.inputs.shape), data.valid.y), source, "validation"
    raise InkgradError(f"{source} has no test split, and the model was trained on it; pass other samples with --data")
