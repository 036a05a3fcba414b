"""Write a model as an ONNX graph that takes raw inputs, in batches of any size."""

import json
from typing import Any

import numpy as np

from inkgrad import __version__
from inkgrad.errors import InkgradError
from inkgrad.files import PathLike, replacing
from inkgrad.nn.model import Model
from inkgrad.nn.module import outputs_in
from inkgrad.onnx.builder import Builder, Value, onnx
from inkgrad.onnx.operators import has_operator, translate
from inkgrad.ops.node import FLOAT32, INT64
from inkgrad.saving.fitting import fit
from inkgrad.saving.graph import Ref, name_of
from inkgrad.saving.listing import Listing
from inkgrad.saving.probing import Heard, with_free_axes
from inkgrad.saving.recorder import NoGraph, Recorder, nodes_in

OPSET, IR_VERSION = 17, 8  # of ONNX 1.12, so that older runtimes open the file too
MAX_BYTES = 2**31 - 2**20  # of weights: a protobuf message ends at 2 GiB


def export(model: Model, path: PathLike) -> None:
    """Write `model`, from `inkgrad.load` or `Learner.as_model`, to an .onnx file."""
    content = to_onnx(model).SerializeToString()
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def to_onnx(model: Model) -> Any:
    """Return an `onnx.ModelProto`. docs/export.md names its inputs, outputs and metadata."""
    if not isinstance(model, Model):
        raise InkgradError(
            f"export takes a Model, from inkgrad.load(path) or learner.as_model(), not a {type(model).__name__}"
        )
    kinds = zip(model.inputs.sample(), model.takes_indices, strict=True)
    sample = tuple(
        (shape, INT64 if indices else dtype if dtype.kind == "b" else FLOAT32) for (shape, dtype), indices in kinds
    )
    try:
        with Recorder(model.network) as recorder:
            graph = with_free_axes(recorder, sample, [False], lambda heard: _graph(model, heard, recorder.arrays))
    except NoGraph as why:
        raise InkgradError(f"{name_of(model.network)} cannot be exported: it {why}") from None
    proto = onnx.helper.make_model(
        graph,
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="inkgrad",
        producer_version=__version__,
    )
    facts = {"classes": model.classes, "input_range": [model.inputs.low, model.inputs.high]}
    onnx.helper.set_model_props(proto, {key: json.dumps(value) for key, value in facts.items()})
    return proto


def _graph(model: Model, heard: list[Heard], tables: list[Any]) -> Any:
    calls = [call for (call,) in heard]
    # An operation's body may take a short cut for one sample, so that size checks only the network's own steps.
    fit([Listing(call, lambda layer: False, lambda node: True) for call in calls], tables)
    listings = [
        Listing(call, lambda layer: False, has_operator) for call in calls if nodes_in(call.arguments)[0].shape[0] > 1
    ]
    graph, nodes, builder = fit(listings, tables), listings[0].nodes, Builder()

    inputs = _numbered("input", len(graph.inputs))
    for number, name in enumerate(inputs):
        builder.values[number] = Value(name, len(nodes[number].shape), nodes[number].dtype)
    for step in graph.steps:
        builder.values[step.results[0]] = translate(builder, step)

    numbers = [ref.number for ref in outputs_in(graph.result) if isinstance(ref, Ref)]
    flat = isinstance(graph.result, dict) and all(isinstance(ref, Ref) for ref in graph.result.values())
    names = list(map(str, graph.result)) if flat else _numbered("outputs", len(numbers))
    if model.classes is not None:
        names[0] = "logits"
    if len({*names, *inputs, "probabilities"}) != len(names) + len(inputs) + 1:
        raise InkgradError(f"the outputs {names} need names of their own, unlike {[*inputs, 'probabilities']}")
    outputs = {name: (number, builder.values[number]) for name, number in zip(names, numbers, strict=True)}
    if model.classes is not None:
        logits = builder.cast(builder.channels_last(outputs["logits"][1]), FLOAT32)
        if model.temperature != 1:
            logits = builder.node("Div", logits, np.float32(model.temperature))
        outputs["probabilities"] = numbers[0], builder.node("Softmax", logits, axis=-1)

    axes: dict[tuple[int, ...], str] = {}  # a name for each size that is free

    def declared(name: str, number: int, dtype: Any) -> Any:
        sizes = list(zip(*(listing.nodes[number].shape for listing in listings), strict=True))
        words = ["batch", *(["length"] if len(sizes) == 2 else ["height", "width"])] if name == inputs[0] else []
        shape = [
            series[0]
            if len(set(series)) == 1
            else axes.setdefault(series, words[axis] if words[axis:] else f"{name}_{axis}")
            for axis, series in enumerate(sizes)
        ]
        return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(dtype), shape)

    steps, constants = builder.finish({name: value for name, (_, value) in outputs.items()})
    if sum(array.nbytes for array in constants.values()) > MAX_BYTES:
        raise InkgradError("the weights are over the 2 GiB that one ONNX file can hold")
    return onnx.helper.make_graph(
        steps,
        "inkgrad",
        [declared(name, number, nodes[number].dtype) for number, name in enumerate(inputs)],
        [declared(name, number, value.dtype) for name, (number, value) in outputs.items()],
        [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
    )


def _numbered(name: str, count: int) -> list[str]:
    return [name, *(f"{name}_{index}" for index in range(1, count))]
