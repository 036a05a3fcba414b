"""Write a model as an ONNX graph that takes raw float32 pixels, in batches of any size.

inkgrad keeps an image's channels last, and ONNX's convolutions want them first. A value is turned round only
where the next layer needs the other order, so a run of convolutions costs one transpose at each end.
"""

import json
from typing import Any, NamedTuple

import numpy as np

from inkgrad import __version__, nn
from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, require
from inkgrad.files import PathLike, replacing
from inkgrad.nn.model import Model
from inkgrad.nn.module import walk

OPSET, IR_VERSION = 17, 8  # of ONNX 1.12, so that older runtimes open the file too
MAX_BYTES = 2**31 - 2**20  # of weights: a protobuf message ends at 2 GiB

onnx = require("onnx", "onnx")


def export(model: Model, path: PathLike) -> None:
    """Write `model`, from `inkgrad.load` or `Learner.as_model`, to an .onnx file."""
    content = to_onnx(model).SerializeToString()
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def to_onnx(model: Model) -> Any:
    """Return an `onnx.ModelProto`.

    Its input is `input`. A model with classes gives `logits` and `probabilities`, and has the classes' names
    as JSON in its metadata; any other gives `outputs`. A network that never flattens takes any width.
    """
    if not isinstance(model, Model):
        raise InkgradError(
            f"export takes a Model, from inkgrad.load(path) or learner.as_model(), not a {type(model).__name__}"
        )
    graph = _Graph()
    last = graph.channels_last(graph.layer(model.network, _Value("input", 1 + len(model.inputs.shape))))
    if sum(len(constant.raw_data) for constant in graph.constants) > MAX_BYTES:
        raise InkgradError("the weights are over the 2 GiB that one ONNX file can hold")
    outputs = ["outputs"] if model.classes is None else ["logits", "probabilities"]
    graph.nodes.append(onnx.helper.make_node("Identity", [last.name], outputs[:1]))
    if model.classes is not None:
        graph.nodes.append(onnx.helper.make_node("Softmax", outputs[:1], outputs[1:], axis=-1))

    input_shape, output_shape = _shapes(model)
    floats = onnx.TensorProto.FLOAT
    proto = onnx.helper.make_model(
        onnx.helper.make_graph(
            graph.nodes,
            "inkgrad",
            [onnx.helper.make_tensor_value_info("input", floats, input_shape)],
            [onnx.helper.make_tensor_value_info(name, floats, output_shape) for name in outputs],
            graph.constants,
        ),
        opset_imports=[onnx.helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="inkgrad",
        producer_version=__version__,
    )
    facts = {"classes": model.classes, "input_range": [model.inputs.low, model.inputs.high]}
    onnx.helper.set_model_props(proto, {key: json.dumps(value) for key, value in facts.items()})
    return proto


def _shapes(model: Model) -> tuple[list[int | str], list[int | str]]:
    """Of the graph's input and output. A word stands for a size that is free."""
    blank = np.zeros((1, *model.inputs.shape), np.float32)
    given: list[int | str] = ["batch", *model.inputs.shape]
    returned: list[int | str] = ["batch", *model.outputs(blank, check=False).shape[1:]]
    if len(returned) == 4 and any(type(part) is nn.Conv2d for _, part in walk(model.network)):
        given[2], returned[2] = "width", "frames"
    return given, returned


class _Value(NamedTuple):
    """A tensor in the graph."""

    name: str
    rank: int
    channels_first: bool = False


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def layer(self, layer: Any, x: _Value) -> _Value:
        """Add what `layer` does outside training, and return its result."""
        # By exact type: a subclass, or a layer whose forward was replaced, may do anything.
        match None if "forward" in getattr(layer, "__dict__", ()) else type(layer):
            case nn.Sequential:
                for part in layer:
                    x = self.layer(part, x)
                return x
            case nn.Ensemble:
                first, *others = (self.channels_last(self.layer(member, x)) for member in layer)
                for other in others:
                    first = self.node("Add", first, other)
                return self.node("Div", first, len(layer))
            case nn.Dropout:
                return x
            case nn.ReLU:
                return self.node("Relu", x)
            case nn.Tanh:
                return self.node("Tanh", x)
            case nn.Sigmoid:
                return self.node("Sigmoid", x)
            case nn.Normalize:
                return self.node("Div", self.node("Sub", x, layer.mean), layer.std)
            case nn.Flatten:
                return self.node("Flatten", self.channels_last(x), axis=1)._replace(rank=2)
            case nn.Linear:
                product = self.node("MatMul", self.channels_last(x), layer.weight)
                return product if layer.bias is None else self.node("Add", product, layer.bias)
            case nn.BatchNorm:
                weight, bias, mean, variance = (tensor.data.astype(np.float64) for tensor in layer.tensors())
                gain, shape = weight / np.sqrt(variance + layer.eps), (-1, 1, 1) if x.channels_first else -1
                scaled = self.node("Mul", x, gain.reshape(shape))
                return self.node("Add", scaled, (bias - mean * gain).reshape(shape))
            case nn.Conv2d:
                filters = layer.weight.data.transpose(3, 2, 0, 1)  # (out, in, height, width)
                arrays = [filters] if layer.bias is None else [filters, layer.bias]
                geometry = {"kernel_shape": filters.shape[2:], "strides": layer.stride, "pads": layer.padding * 2}
                return self.node("Conv", self.channels_first(x), *arrays, **geometry)
            case nn.MaxPool2d | nn.AvgPool2d:
                operator = "MaxPool" if type(layer) is nn.MaxPool2d else "AveragePool"
                return self.node(operator, self.channels_first(x), kernel_shape=layer.size, strides=layer.stride)
        name = getattr(layer, "__name__", type(layer).__name__)
        raise InkgradError(f"{name} is not a built-in layer, and only those can be exported to ONNX")

    def channels_first(self, x: _Value) -> _Value:
        if x.rank == 3:  # grey images have no axis for their channel yet
            return _Value(self.node("Unsqueeze", x, [1]).name, 4, channels_first=True)
        if x.channels_first:
            return x
        return self.node("Transpose", x, perm=(0, 3, 1, 2))._replace(channels_first=True)

    def channels_last(self, x: _Value) -> _Value:
        if not x.channels_first:
            return x
        return self.node("Transpose", x, perm=(0, 2, 3, 1))._replace(channels_first=False)

    def node(self, operator: str, x: _Value, *others: Any, **attributes: Any) -> _Value:
        """Apply `operator` to `x` and to other values or constants. The result is laid out as `x` is."""
        name = f"{operator.lower()}_{len(self.nodes)}"
        inputs = [x.name]
        for position, other in enumerate(others, start=1):
            inputs.append(other.name if isinstance(other, _Value) else f"{name}.{position}")
            if not isinstance(other, _Value):
                array = np.asarray(
                    other.data if isinstance(other, Tensor) else other,
                    np.int64 if operator == "Unsqueeze" else np.float32,
                )
                self.constants.append(onnx.numpy_helper.from_array(array, inputs[-1]))
        self.nodes.append(onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        return x._replace(name=name)
