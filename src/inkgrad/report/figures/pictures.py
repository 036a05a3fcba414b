"""Figures made of small pictures: samples, mistakes, weights and readings."""

import contextlib
import dataclasses
import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from inkgrad.data.batches import check_count
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import Array
from inkgrad.nn.model import Model
from inkgrad.nn.module import Module
from inkgrad.report.figures.style import QUIET, TEXT, Figure, blank, figure_width, fitting, listing, short, styled
from inkgrad.report.predictions import Predictions, as_model, choose_samples, predictions_of

if TYPE_CHECKING:
    from inkgrad.reader import Reading

Caption = Sequence[tuple[str, str]]  # each line's text and colour

MAX_PICTURES = 400  # in one figure
_WRONG = "#b84a00"  # vermilion, dark enough for small type
_GAP = 0.07  # inches between pictures
_GREY = {"cmap": "gray", "vmin": 0, "vmax": 1}
_SIGNED: Any = {"cmap": "RdBu", "vmin": -1, "vmax": 1}  # red below zero, blue above
_LARGEST = 160  # pixels a side; a larger picture is thinned
_MOST_FEATURES, _MOST_NAMED = 100, 24  # of a table's columns


class Layer(NamedTuple):
    weight: Array  # (inputs, units) or (height, width, channels, units)
    shown: Array  # the units to draw
    shape: tuple[int, ...] | None  # of a unit as a picture; None for a table's data


@styled
def images(x: Any, captions: Sequence[Any] | None = None, *, columns: int = 10) -> Figure:
    """One image or a batch, grey or in colour and on any scale, each over its caption. MNIST's may be flat."""
    batch = np.asarray(x)
    if batch.ndim < 3 and batch.shape[-1:] == (784,):
        batch = batch.reshape(-1, 28, 28)
    elif batch.ndim == 2 or (batch.ndim == 3 and batch.shape[1] > batch.shape[2] == 3):
        batch = batch[None]
    if batch.ndim not in (3, 4) or not batch.size or not 0 < len(batch) <= MAX_PICTURES:
        raise ShapeError(f"expected from 1 to {MAX_PICTURES} images, as (n, height, width); got {np.shape(x)}")
    if captions is not None and len(captions) != len(batch):
        raise ShapeError(f"there are {len(batch)} images but {len(captions)} captions")
    lines = [[(str(text), TEXT)] for text in (() if captions is None else np.asarray(captions).tolist())]
    columns = min(check_count(columns, "columns"), len(batch))
    return _sheet(_unit(batch), lines, columns, max(2.4, 0.85 * columns))


@styled
def predictions(model: Any, samples: Any = None, count: int = 10) -> Figure:
    """The first samples, each with the prediction and the truth."""
    some = choose_samples(model, samples)[0][: _checked(count, 10)]
    return _with_predictions(predictions_of(model, some), np.arange(len(some)), 1.6 * figure_width())


@styled
def mistakes(model: Any, samples: Any = None, count: int | None = None) -> Figure:
    """The samples that the model got wrong with the most confidence; by default, four rows of them."""
    predicted = predictions_of(model, samples)
    if len(rows := predicted.mistakes()[: _checked(count, 4 * _columns(predicted, figure_width()))]):
        return _with_predictions(predicted, rows, figure_width())
    made, axes = blank(height=1)
    axes.text(0.5, 0.5, f"no mistakes in {len(predicted.x):,} samples", ha="center", va="center", color=QUIET)
    axes.set_axis_off()
    return made


@styled
def weights(model: Any, count: int | None = None) -> Figure:
    """The first layer's units with the largest weights, each on its own scale: blue above zero, and red below."""
    model = as_model(model)
    if (layer := first_layer(model, count)) is None:
        raise InkgradError("this model has no linear or convolutional layer to draw")
    weight, shown, shape = layer
    units = weight.reshape(-1, weight.shape[-1]).T[shown]
    scaled = units / np.maximum(np.abs(units).max(1, keepdims=True), 1e-30)
    names = [model.classes[unit] for unit in shown] if model.classes and _is_only_layer(model) else []

    if shape is None:
        return _strips(scaled, names or [f"unit {unit}" for unit in shown], model, "weight")
    tiles = scaled.reshape(-1, *shape)
    least = min(len(tiles), math.ceil(math.sqrt(1.3 * len(tiles) * shape[0] / shape[1])))
    columns = next((size for size in (least, least + 1, least - 1) if len(tiles) % size == 0), least)  # full rows
    tiles = (tiles + 1) / 2 if shape[2:] == (3,) else tiles
    gap = _GAP * (3.5 if weight.ndim == 4 else 1)  # a filter has no blank edge to set it off
    return _sheet(tiles, [[(name, TEXT)] for name in names], columns, figure_width(), _SIGNED, gap)


@styled
def reading(source: Any, result: Reading) -> Figure:
    """A picture, or a document's first page, with a labelled box round each number that `inkgrad.read` found."""
    from inkgrad.data.pictures import open_pages
    from inkgrad.reader.annotate import annotated

    first = dataclasses.replace(result, numbers=[number for number in result.numbers if number.page == 1])
    with contextlib.closing(open_pages(source)) as pages:
        page = annotated(next(pages), first)
    inches = min(1 / 96, 7 / max(page.size))  # for a pixel
    made = Figure((page.width * inches, page.height * inches))
    axes = made.add_axes((0, 0, 1, 1))
    axes.imshow(page)
    axes.set_axis_off()
    return made


def first_layer(model: Model, count: int | None = None) -> Layer | None:
    """The first Linear or Conv2d. In an ensemble, that is the first member's."""
    if (weight := next((weight for weight in _weights(model) if weight.ndim in (2, 4)), None)) is None:
        return None
    shape = weight.shape[:3] if weight.ndim == 4 else picture_shape(model.inputs.shape)
    shape = shape if shape and math.prod(shape) == weight[..., 0].size else None
    strongest = np.argsort(-np.linalg.norm(weight.reshape(-1, weight.shape[-1]), axis=0), kind="stable")
    return Layer(weight, np.sort(strongest[: _checked(count, 48 if shape else 12)]), shape)


def picture_shape(shape: tuple[int, ...]) -> tuple[int, ...] | None:
    """The shape to draw a sample in; None for a table's row. A flattened picture is a square of 16 or more."""
    if len(shape) == 1:
        return (math.isqrt(shape[0]),) * 2 if shape[0] >= 256 and math.isqrt(shape[0]) ** 2 == shape[0] else None
    return shape if len(shape) in (2, 3) and min(shape[:2]) >= 4 else None


def _weights(model: Model) -> list[Array]:
    parameters = model.network.parameters() if isinstance(model.network, Module) else []
    return [parameter.data for parameter in parameters if parameter.ndim > 1]


def _is_only_layer(model: Model) -> bool:
    return [weight.shape[1:] for weight in _weights(model)] == [(len(model.classes or ()),)]


def _checked(count: int | None, usual: int) -> int:
    return usual if count is None else min(check_count(count, "count"), MAX_PICTURES)


def _unit(pictures: Array) -> Array:
    """From 0 to 1, which also undoes any standardising."""
    low, high = float(pictures.min()), float(pictures.max())
    return (pictures.astype(np.float32) - low) / (high - low or 1)


def _with_predictions(predicted: Predictions, rows: Array, width: float) -> Figure:
    names, shape = predicted.scores.classes, picture_shape(predicted.x.shape[1:])
    said = [f"{short(names[predicted.guesses[row]], 12)} at {_percent(predicted.confidence[row])}" for row in rows]
    truths = [f"truth {short(names[label], 12)}" for label in predicted.labels[rows]]
    if shape is None:
        flat = predicted.x.reshape(len(predicted.x), -1)[:, :_MOST_FEATURES]
        deviations = (flat[rows] - flat.mean(0)) / np.maximum(flat.std(0), 1e-30)
        titles = [f"{guess}, {truth}" for guess, truth in zip(said, truths, strict=True)]
        return _strips(deviations / 3, titles, predicted.model, "distance from the mean")
    captions = [
        [(guess, TEXT if right else _WRONG), (truth, QUIET)]
        for guess, truth, right in zip(said, truths, predicted.right[rows], strict=True)
    ]
    return _sheet(_unit(predicted.x[rows].reshape(-1, *shape)), captions, _columns(predicted, width), width)


def _columns(predicted: Predictions, width: float) -> int:
    """How many samples fit side by side, with their captions."""
    tall, wide, *_ = picture_shape(predicted.x.shape[1:]) or (1, 1)
    letters = min(max(map(len, predicted.scores.classes)), 12) + len(" at >99%")
    return max(1, int(width / max(0.85 * math.sqrt(wide / tall), 0.067 * letters)))


def _percent(share: float) -> str:
    return ">99%" if share > 0.99 else f"{share:.0%}"


def _sheet(
    pictures: Array, captions: Sequence[Caption], columns: int, width: float, colours: Any = _GREY, gap: float = _GAP
) -> Figure:
    """All on one pair of axes, measured in inches, which draws many times faster than a pair for each."""
    step = math.ceil(max(pictures.shape[1:3]) / _LARGEST)
    pictures = pictures[:, ::step, ::step]
    if pictures.ndim == 4 and pictures.shape[3] != 3:
        pictures = pictures.mean(3)
    pitch, line = width / columns, 0.16
    room = min(pitch - gap, 0.8 if captions and len(captions[0]) > 1 else 2.4)  # the most for a picture's height
    zoom = min((pitch - gap) / pictures.shape[2], room / pictures.shape[1])
    tall, wide = (zoom * side for side in pictures.shape[1:3])
    drop = tall + gap + (line * len(captions[0]) + gap if captions else 0)
    height = drop * math.ceil(len(pictures) / columns)

    made = Figure((width, height))
    axes = made.add_axes((0, 0, 1, 1))
    for index, picture in enumerate(pictures):
        middle, top = (index % columns + 0.5) * pitch, index // columns * drop + gap / 2
        extent = middle - wide / 2, middle + wide / 2, top + tall, top
        axes.imshow(picture, extent=extent, interpolation="none", **colours)
        for number, (text, colour) in enumerate(captions[index] if captions else (), 1):
            at = top + tall + line * number
            axes.text(middle, at, short(text, round(pitch * 15) + 1), color=colour, size=8.5, ha="center")
    axes.set(xlim=(0, width), ylim=(height, 0), aspect="auto")
    axes.set_axis_off()
    return made


def _strips(values: Array, titles: Sequence[str], model: Model, what: str) -> Figure:
    """For a table's data: a strip of cells from -1 to 1 for each title, with a cell for each column."""
    columns = model.training.get("columns")
    named = isinstance(columns, list | tuple) and len(columns) == values.shape[1] <= _MOST_NAMED
    made, axes = listing(titles, extra=0.9 * named)
    axes.imshow(values[:, :_MOST_FEATURES], aspect="auto", interpolation="none", **_SIGNED)
    axes.hlines(np.arange(len(values) + 1) - 0.5, *axes.get_xlim(), color="white", linewidth=2)
    axes.locator_params(axis="x", integer=True)
    if named and columns:
        axes.set_xticks(range(len(columns)), [short(name, 18) for name in columns], rotation=90, size=8)
    first = f", in the first {_MOST_FEATURES} columns" if math.prod(model.inputs.shape) > _MOST_FEATURES else ""
    axes.set(xlabel=textwrap.fill(f"{what}{first}: blue +, red \N{MINUS SIGN}", fitting(60) - 15), frame_on=False)
    axes.grid(False)
    return made
