"""`Model`: a trained network with all that is needed to use it."""

import functools
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inkgrad.autograd.randomness import inference
from inkgrad.autograd.steps import no_grad
from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.autograd.trace import state, together
from inkgrad.data.dataset import as_columns
from inkgrad.errors import DataError, InkgradError, ModelFileError, ShapeError
from inkgrad.files import PathLike
from inkgrad.kernels.input_limits import survey
from inkgrad.kernels.runtime.launch import tasks_for
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.views import View, reserve
from inkgrad.nn.containers import Ensemble, Function
from inkgrad.nn.inputs import FAR, Inputs, Limits, border_of, rows_in_a_pass
from inkgrad.nn.module import Module, map_outputs, outputs_in
from inkgrad.nn.reruns import Reruns
from inkgrad.ops.elementwise import RELU, SIGMOID, TANH
from inkgrad.ops.node import INT64, Node, Op, ancestors
from inkgrad.saving import modelfile
from inkgrad.saving.architecture import Description, build
from inkgrad.saving.probing import indexing_inputs
from inkgrad.saving.recorder import Recorder

_COLDEST = 1e-6  # of temperatures
_NO_LIMITS = Limits()


def _survey(node: Node, x: View) -> View:
    border, verdicts = border_of(x.shape[1:]), reserve(node.shape, node.dtype)
    limits = np.clip(node.settings, -FAR, FAR).astype(np.float32)
    survey(node.size, limits, x, border, verdicts, len(border), x.shape[0], math.prod(x.shape[1:]), node.size)
    return verdicts


# Not all zero if a batch may be past the limits, which are its settings.
_SURVEY = Op(
    "check_inputs", lambda x, *_: ((tasks_for(x.size, most=min(8, x.shape[0])),), INT64), kernel=_survey, stored=False
)


@dataclass(eq=False, repr=False)
class Model:
    """Takes inputs as they were in training (for images, raw pixels): one sample, or a batch of any size.

    `classes[i]` names label i; it is None for a network that does not classify. `training` says how it was
    made. Inputs of another shape, scale or polarity raise an error; `check=False` admits the last two.
    Several inputs come as a tuple. Of several outputs, the first is the one that classifies.
    """

    network: Callable[..., Any]
    inputs: Inputs
    classes: tuple[str, ...] | None = None
    training: dict[str, Any] = field(default_factory=dict)
    temperature: float = 1.0  # divides the outputs before they become probabilities
    _reruns: Reruns = field(default_factory=Reruns, init=False)

    def predict(self, images: Any, *, check: bool = True) -> Any:
        """The likeliest label: an int for one sample, an array for a batch. For a non-classifier, its outputs."""
        outputs = self.outputs(images, check=check)
        if self.classes is None:
            return outputs
        outputs = outputs if isinstance(outputs, np.ndarray) else outputs_in(outputs)[0]
        return int(outputs.argmax()) if outputs.ndim == 1 else outputs.argmax(-1)

    def predict_names(self, images: Any, *, check: bool = True) -> Any:
        """As `predict`, with the classes' names in place of their numbers."""
        if self.classes is None:
            raise InkgradError("this model is not a classifier, so it has no class names")
        return np.array(self.classes, object)[self.predict(images, check=check)]

    def predict_proba(self, images: Any, *, check: bool = True) -> Array:
        """Each class's probability: the softmax of the outputs over the temperature."""
        chances = outputs_in(self.outputs(images, check=check))[0] / np.float32(self.temperature)
        chances -= chances.max(-1, keepdims=True)
        np.exp(chances, out=chances)
        chances /= chances.sum(-1, keepdims=True)
        return chances

    def outputs(self, images: Any, *, check: bool = True) -> Any:
        """The network's raw outputs, such as logits. If it has several, they come as it returns them.

        One with no row for each sample, such as a penalty, is that of the whole batch.
        """
        columns, single = self.inputs.batches(images)
        x, suspect, types = columns[0], False, list(map(Inputs.type_for, self.inputs.each, columns))
        rows = 1 if len(x) == 1 else rows_in_a_pass(sum(column.size for column in columns) // len(x) or 1)
        for start in range(0, len(x), rows):
            parts, *verdicts = self._pass([column[start : start + rows] for column in columns], types)
            if len(x) > rows and not start and not has_rows(parts, rows):
                (parts, *verdicts), rows = self._pass(columns, types), len(x)
            suspect = suspect or any(map(np.count_nonzero, verdicts))
            if len(x) <= rows:
                outputs = parts
                break
            if not start:
                outputs = map_outputs(lambda part: np.empty((len(x), *part.shape[1:]), part.dtype), parts)
            for whole, part in zip(outputs_in(outputs), outputs_in(parts), strict=True):
                whole[start : start + rows] = part
        if suspect:
            self._check(columns, check)
        return map_outputs(lambda batch: batch[0] if batch.shape[:1] == (1,) else batch, outputs) if single else outputs

    def activations(self, images: Any) -> list[Array]:
        """What each ReLU, tanh and sigmoid gives for a batch, in order; of an ensemble, its first member's."""
        network = self.network
        while isinstance(network, Ensemble):
            network = network[0]

        def named() -> list[Tensor]:
            columns = self.inputs.batches(images)[0]
            inputs = [Tensor(x.astype(each.type_for(x))) for each, x in zip(self.inputs.each, columns, strict=True)]
            outputs = outputs_in(Model(network, self.inputs)._forward(*inputs)[0])
            if (trace := state.trace) is None or any(output._value.trace is not trace for output in outputs):
                return []  # part of the network ran in Python
            nodes = ancestors(output.node for output in outputs)
            return [
                Tensor.of(trace.pending(node))
                for node in nodes
                if node.op in (RELU, TANH, SIGMOID) or node.op.name in ("gelu", "silu")
            ]

        return [tensor.data for tensor in together(named)]

    def output_shape(self) -> tuple[int, ...]:
        """The shape of the network's (first) output for one sample."""
        blank = tuple(np.zeros((2, *each.shape), np.uint8) for each in self.inputs.each)
        return outputs_in(self.outputs(blank if self.inputs.others else blank[0], check=False))[0].shape[1:]

    @functools.cached_property
    def takes_indices(self) -> list[bool]:
        """For each input, whether the network looks its numbers up in a table, as it would tokens."""
        return indexing_inputs(self.network, self.inputs.sample())

    def save(self, path: PathLike) -> None:
        """Write a model file, in one step or not at all. It warns if the file will need the network's code."""
        if refusal := self.write(path):
            warnings.warn(f"{path} holds only the weights: {refusal}", stacklevel=2)

    def write(self, path: PathLike, checkpoint: Any = None, extra: dict[str, Array] | None = None) -> str | None:
        """A checkpoint is a model file with one more section, and more arrays. Returns why it needs code, if so."""
        network = Description(as_network(self.network), self.inputs.sample())
        facts = {"inputs": self.inputs.header(), "classes": self.classes, "temperature": self.temperature}
        header = network.header | facts | {"training": self.training, "checkpoint": checkpoint}
        modelfile.write(path, header, network.arrays | (extra or {}))
        return network.refusal

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", {len(self.classes)} classes"
        return f"Model(inputs of shape {self.inputs.shape}{classes}, {self.network})"

    def _check(self, columns: list[Array], check: bool) -> None:
        for index, (inputs, x) in enumerate(zip(self.inputs.each, columns, strict=True)):
            Inputs(inputs.shape).check(x)
            try:
                inputs.check(x)
            except DataError:
                if check and not self.takes_indices[index]:  # tokens may only look like pixels
                    raise

    def _pass(self, chunks: list[Array], types: list[Any]) -> list[Any]:
        return self._reruns.call(self._forward, self, list(map(np.ascontiguousarray, chunks, types)))

    def _forward(self, *inputs: Tensor) -> list[Any]:
        """The outputs, and then for each input that has limits, whether `Inputs.check` should look at it."""
        verdicts, chunk = [], inputs[0]
        for each, x in zip(self.inputs.each, inputs, strict=True):
            if x.dtype == np.float32 or each.limits != _NO_LIMITS:
                verdicts.append((x if x.dtype == np.uint8 else x.astype(np.float32)).apply(_SURVEY, each.limits))
        with no_grad(), inference():
            outputs = map_outputs(lambda output: as_tensor(output).detach(), self.network(*inputs))
        if len(chunk) == 1 and isinstance(outputs, Tensor) and outputs.shape[:1] != (1,):  # squeeze() took its axis
            outputs = outputs[None]
        for output in outputs_in(outputs)[:1]:
            if output.shape[:1] != chunk.shape[:1]:
                raise ShapeError(f"the network must give a row for each sample, but {chunk.shape} gave {output.shape}")
        return [outputs, *verdicts]


def save(model: Any, path: PathLike, example: Any = None, *, classes: Any = ...) -> None:
    """Write a Module or a function to a file that opens with no code. `example` is a batch, or a tuple of batches.

    `classes` names the outputs, and None says that they are no classes. If it is not given, a network that turns
    an image into one shorter row of numbers is taken to classify, and its classes are numbered.
    """
    if not isinstance(model, Model):
        if example is None or isinstance(model, type) or not callable(model):
            raise InkgradError("save takes a network, a path and a batch of inputs; for a Learner, call its save(path)")
        batches = as_columns(map_outputs(lambda x: x.numpy() if isinstance(x, Tensor) else x, example))
        if any(x.ndim < 2 - bool(index) or not x.size or len(x) != len(batches[0]) for index, x in enumerate(batches)):
            raise ShapeError(f"the example needs a row for each sample, not shape {[x.shape for x in batches]}")
        model, few = Model(model, Inputs.of_example(batches)), tuple(x[:2] for x in batches)
        with Recorder(model.network).undone():
            outputs = outputs_in(model.outputs(few if model.inputs.others else few[0], check=False))
        shape, sample = outputs[0].shape[1:], model.inputs.shape
        if classes is ...:
            classifies = len(outputs) == len(shape) == 1 < shape[0] < math.prod(sample) and len(border_of(sample))
            classes = range(shape[0]) if classifies else None
        model.classes = None if classes is None else tuple(map(str, classes))
        if model.classes is not None and shape[-1:] != (len(model.classes),):
            raise ShapeError(f"there are {len(model.classes)} class names, but outputs of shape {shape}")
    model.save(path)


def load(path: PathLike, network: Module | None = None) -> Model:
    """Open a model or a checkpoint. If you pass a `network`, that receives the saved weights."""
    header, arrays = modelfile.read(path)
    with modelfile.blaming(path, "the model's description"):
        inputs, classes = Inputs.from_header(header["inputs"]), header["classes"]
        names, temperature = None if classes is None else tuple(map(str, classes)), float(header.get("temperature", 1))
        if not _COLDEST < temperature < 1 / _COLDEST:
            raise ModelFileError(f"it has a temperature of {temperature}")
        if network is None:
            shape = modelfile.rehearse(network := build(header, arrays), inputs.sample())
            if names is not None and shape[-1:] != (len(names),):
                raise ModelFileError(f"it has {len(names)} class names, but outputs of shape {shape}")
        else:
            modelfile.fill(network, header, arrays)
        return Model(network, inputs, names, dict(header["training"]), temperature)


def has_rows(outputs: Any, count: int) -> bool:
    return all(output.shape[:1] == (count,) for output in outputs_in(outputs))


def as_network(model: Callable[..., Any]) -> Module:
    return model if isinstance(model, Module) else Function(model, [])


def ensemble(models: Sequence[Model]) -> Model:
    """One model whose outputs are the mean of these models' outputs."""
    network = Ensemble(*(model.network for model in models))
    if len({(model.inputs.shape, model.inputs.high, model.classes) for model in models}) != 1:
        raise InkgradError("the models of an ensemble must share their input shape, pixel scale and classes")
    records = [model.training for model in models]
    if len({tuple(record.get("columns", ())) for record in records}) != 1:
        raise InkgradError("the models of an ensemble must be trained on the same columns, in the same order")
    shared = {
        key: value
        for key, value in records[0].items()
        if key in ("data", "samples", "columns") and all(record.get(key) == value for record in records)
    }
    temperature = sum(model.temperature for model in models) / len(models)
    return Model(network, models[0].inputs, models[0].classes, {**shared, "members": records}, temperature)
