"""`Model`: a trained network with all that is needed to use it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from inkgrad.autograd.randomness import inference
from inkgrad.autograd.tape import no_grad
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.files import PathLike
from inkgrad.kernels.launch import Program, recording, tasks_for
from inkgrad.kernels.memory import Array, empty
from inkgrad.kernels.survey import survey
from inkgrad.nn.containers import Ensemble, is_built_in
from inkgrad.nn.inputs import FAR, Inputs, border_of

_CHUNK = 200_000  # input numbers in one pass, so that memory does not grow with the batch
_KEPT = 4  # recordings


class _Pass(NamedTuple):
    """One recorded forward pass."""

    program: Program
    x: Array
    suspect: Array
    output: Array


@dataclass(eq=False, repr=False)
class Model:
    """Takes inputs as they were in training (for images, raw pixels): one sample, or a batch of any size.

    `classes[i]` names label i; it is None for a network that does not classify. `training` says how it was
    made. Inputs of another shape, scale or polarity raise an error; `check=False` admits the last two.
    """

    network: Callable[[Tensor], Tensor]
    inputs: Inputs
    classes: tuple[str, ...] | None = None
    training: dict[str, Any] = field(default_factory=dict)
    _passes: dict[tuple[Any, ...], _Pass] = field(default_factory=dict, init=False)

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
        """Each class's probability: the softmax of the outputs."""
        chances = self.outputs(images, check=check)
        chances -= chances.max(-1, keepdims=True)
        np.exp(chances, out=chances)
        chances /= chances.sum(-1, keepdims=True)
        return chances

    def outputs(self, images: Any, *, check: bool = True) -> Array:
        """The network's raw outputs, such as logits."""
        x, single = self.inputs.batch(images)
        rows = max(1, min(256, _CHUNK * len(x) // x.size))
        outputs, suspect = self._forward(x[:rows])
        if len(x) > rows:
            first, outputs = outputs, np.empty((len(x), *outputs.shape[1:]), outputs.dtype)
            outputs[:rows] = first
            for start in range(rows, len(x), rows):
                outputs[start : start + rows], also_suspect = self._forward(x[start : start + rows])
                suspect |= also_suspect
        if suspect:
            (self.inputs if check else Inputs(self.inputs.shape)).check(x)
        return outputs[0] if single else outputs

    def output_shape(self) -> tuple[int, ...]:
        """The shape of the network's output for one sample."""
        return self.outputs(np.zeros((2, *self.inputs.shape), np.uint8), check=False).shape[1:]

    def save(self, path: PathLike) -> None:
        """Write a model file, in one step or not at all."""
        from inkgrad.nn.modelfile import save  # which is built on Model

        save(self, path)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_passes": {}}  # recordings hold this process's addresses

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", {len(self.classes)} classes"
        return f"Model(inputs of shape {self.inputs.shape}{classes}, {self.network})"

    def _forward(self, x: Array) -> tuple[Array, bool]:
        """The outputs of one chunk, and whether `Inputs.check` should look at it."""
        key = id(self.network), len(x), x.dtype
        kept = self._passes.pop(key, None)  # ours alone until we put it back, whatever other threads do
        if kept is not None and kept.program.is_current:
            kept.x[...], kept.suspect[0] = x, 0
            kept.program.run()
        else:
            batch = empty(x.shape, np.uint8 if x.dtype == np.uint8 else np.float32)
            batch[...], suspect = x, np.zeros(1, np.int64)
            if not is_built_in(self.network):
                return np.array(self._run(batch, suspect)), bool(suspect[0])
            with recording() as program:
                kept = _Pass(program, batch, suspect, self._run(batch, suspect))
            for stale in list(self._passes)[: 1 - _KEPT]:
                self._passes.pop(stale, None)
        answer = kept.output.copy(), bool(kept.suspect[0])
        self._passes[key] = kept
        return answer

    def _run(self, x: Array, suspect: Array) -> Array:
        border, tasks = border_of(self.inputs.shape), tasks_for(x.size, most=min(8, len(x)))
        limits = np.clip(self.inputs.limits, -FAR, FAR).astype(np.float32)
        survey(tasks, limits, x, border, suspect, len(border), len(x), math.prod(x.shape[1:]), tasks)
        with no_grad(), inference():
            output = np.asarray(self.network(Tensor(x)))
        if output.shape[:1] != x.shape[:1]:
            raise ShapeError(f"the network must give a row for each sample, but {x.shape} gave {output.shape}")
        return output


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
