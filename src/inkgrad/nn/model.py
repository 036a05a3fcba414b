"""`Model`: a trained network with all that is needed to use it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from inkgrad.autograd.randomness import inference
from inkgrad.autograd.steps import no_grad
from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import holding, state, together
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.files import PathLike
from inkgrad.kernels.input_limits import survey
from inkgrad.kernels.runtime.launch import tasks_for
from inkgrad.kernels.runtime.memory import Array
from inkgrad.kernels.runtime.views import View, reserve
from inkgrad.nn.containers import Ensemble
from inkgrad.nn.inputs import FAR, Inputs, border_of
from inkgrad.nn.module import map_outputs, outputs_in
from inkgrad.ops.elementwise import RELU, SIGMOID, TANH
from inkgrad.ops.node import INT64, Node, Op, ancestors

_CHUNK = 200_000  # input numbers in one pass, so that memory does not grow with the batch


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
    """

    network: Callable[..., Any]
    inputs: Inputs
    classes: tuple[str, ...] | None = None
    training: dict[str, Any] = field(default_factory=dict)
    temperature: float = 1.0  # divides the outputs before they become probabilities

    def predict(self, images: Any, *, check: bool = True) -> Any:
        """The likeliest label: an int for one sample, an array for a batch. For a non-classifier, its outputs."""
        outputs = self.outputs(images, check=check)
        if self.classes is None:
            return outputs
        return int(outputs.argmax()) if outputs.ndim == 1 else outputs.argmax(-1)

    def predict_names(self, images: Any, *, check: bool = True) -> Any:
        """As `predict`, with the classes' names in place of their numbers."""
        if self.classes is None:
            raise InkgradError("this model is not a classifier, so it has no class names")
        return np.array(self.classes, object)[self.predict(images, check=check)]

    def predict_proba(self, images: Any, *, check: bool = True) -> Array:
        """Each class's probability: the softmax of the outputs over the temperature."""
        chances = self.outputs(images, check=check) / np.float32(self.temperature)
        chances -= chances.max(-1, keepdims=True)
        np.exp(chances, out=chances)
        chances /= chances.sum(-1, keepdims=True)
        return chances

    def outputs(self, images: Any, *, check: bool = True) -> Any:
        """The network's raw outputs, such as logits. If it has several, they come as it returns them."""
        x, single = self.inputs.batch(images)
        rows, suspect = max(1, min(256, _CHUNK * len(x) // x.size)), False
        for start in range(0, len(x), rows):
            tensors, verdicts = together(self._forward, x[start : start + rows])
            suspect = suspect or any(verdicts.tolist())
            if len(x) <= rows:
                outputs = map_outputs(Tensor.share, tensors)
                break
            if not start:
                outputs = map_outputs(lambda part: np.empty((len(x), *part.shape[1:]), part.dtype), tensors)
            for whole, part in zip(outputs_in(outputs), outputs_in(tensors), strict=True):
                whole[start : start + rows] = part.numbers()
        if suspect:
            (self.inputs if check else Inputs(self.inputs.shape)).check(x)
        return map_outputs(lambda batch: batch[0], outputs) if single else outputs

    def activations(self, images: Any) -> list[Array]:
        """What each ReLU, tanh and sigmoid gives for a batch, in order; of an ensemble, its first member's."""
        network = self.network
        while isinstance(network, Ensemble):
            network = network[0]

        def named() -> list[Tensor]:
            outputs = outputs_in(Model(network, self.inputs)._forward(self.inputs.batch(images)[0])[0])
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
        return outputs_in(self.outputs(np.zeros((2, *self.inputs.shape), np.uint8), check=False))[0].shape[1:]

    def save(self, path: PathLike) -> None:
        """Write a model file, in one step or not at all."""
        from inkgrad.nn.modelfile import save  # which is built on Model

        save(self, path)

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", {len(self.classes)} classes"
        return f"Model(inputs of shape {self.inputs.shape}{classes}, {self.network})"

    def _forward(self, chunk: Array) -> tuple[Any, Tensor]:
        """The outputs, and whether `Inputs.check` should look at the inputs."""
        x = Tensor.of(holding(np.array(chunk, np.uint8 if chunk.dtype == np.uint8 else np.float32, order="C")))
        verdicts = x.apply(_SURVEY, self.inputs.limits)
        with no_grad(), inference():
            outputs = map_outputs(lambda output: Tensor(output), self.network(x))
        for output in outputs_in(outputs):
            if output.shape[:1] != chunk.shape[:1]:
                raise ShapeError(f"the network must give a row for each sample, but {chunk.shape} gave {output.shape}")
        return outputs, verdicts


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
    return Model(network, models[0].inputs, models[0].classes, {**shared, "members": records})
