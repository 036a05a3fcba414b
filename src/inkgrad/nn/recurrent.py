"""GRU and LSTM: a cell that updates a state, and the layer that runs it along a sequence."""

from typing import Any, ClassVar

from inkgrad.autograd import randomness
from inkgrad.autograd.functions import composite, concatenate, stack, zeros
from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.errors import ShapeError
from inkgrad.nn.layers import Dropout, linear
from inkgrad.nn.module import Module
from inkgrad.nn.weights import Rng, check_channels, check_sizes, initial

State = tuple[Tensor, ...]  # (h,) or (h, c), each (n, hidden_size)


@composite
def gru_state(from_x: Tensor, from_h: Tensor, h: Tensor) -> Tensor:
    a, b = from_x.chunk(3, 1), from_h.chunk(3, 1)
    reset, keep = (a[0] + b[0]).sigmoid(), (a[1] + b[1]).sigmoid()
    new = (a[2] + reset * b[2]).tanh()
    return new + keep * (h - new)


@composite
def lstm_memory(gates: Tensor, c: Tensor) -> Tensor:
    write, keep, new, _ = gates.chunk(4, 1)
    return keep.sigmoid() * c + write.sigmoid() * new.tanh()


@composite
def lstm_output(gates: Tensor, c: Tensor) -> Tensor:
    return gates.chunk(4, 1)[3].sigmoid() * c.tanh()


class _Cell(Module):
    gates: ClassVar[int]
    states: ClassVar[int]

    def __init__(self, input_size: int, hidden_size: int, bias: bool = True, *, rng: Rng = None) -> None:
        self.input_size, self.hidden_size = check_sizes((input_size, hidden_size))
        width, random = self.gates * hidden_size, randomness.generator(rng)
        self.weight_ih, self.bias_ih = initial((input_size, width), bias, "uniform", random, fan_in=hidden_size)
        self.weight_hh, self.bias_hh = initial((hidden_size, width), bias, "uniform", random)

    def forward(self, x: Tensor, state: Any = None) -> Any:
        if x.shape[1:] != (self.input_size,):
            raise ShapeError(f"{type(self).__name__} needs (n, {self.input_size}), not {x.shape}")
        before = _state(state, self.states, (x.shape[0], self.hidden_size))
        after = self.advance(linear(x, self.weight_ih, self.bias_ih), before)
        return after if self.states > 1 else after[0]

    def advance(self, projected: Tensor, state: State) -> State:
        """The next state, given x @ weight_ih + bias_ih."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {"input_size": self.input_size, "hidden_size": self.hidden_size, "bias": self.bias_ih is not None}


class GRUCell(_Cell):
    """cell(x, h) -> the next h, for x of (n, input_size)."""

    gates, states = 3, 1

    def advance(self, projected: Tensor, state: State) -> State:
        return (gru_state(projected, linear(state[0], self.weight_hh, self.bias_hh), state[0]),)


class LSTMCell(_Cell):
    """cell(x, (h, c)) -> the next (h, c), for x of (n, input_size)."""

    gates, states = 4, 2

    def advance(self, projected: Tensor, state: State) -> State:
        gates = projected + linear(state[0], self.weight_hh, self.bias_hh)
        memory = lstm_memory(gates, state[1])
        return lstm_output(gates, memory), memory


class _Recurrent(Module):
    cell: ClassVar[type[_Cell]]

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = True,
        dropout: float = 0.0,
        bidirectional: bool = False,
        *,
        rng: Rng = None,
    ) -> None:
        check_sizes((num_layers, hidden_size, hidden_size))
        self.directions, self.batch_first, self.dropout = 1 + bool(bidirectional), batch_first, Dropout(dropout)
        sizes, random = [input_size] + [self.directions * hidden_size] * (num_layers - 1), randomness.generator(rng)
        self.cells = [self.cell(size, hidden_size, bias, rng=random) for size in sizes for _ in range(self.directions)]

    def forward(self, x: Tensor, state: Any = None) -> Any:
        if x.ndim != 3 or not x.size:
            raise ShapeError(f"{type(self).__name__} needs (n, steps, {self.cells[0].input_size}), not {x.shape}")
        check_channels(x, self.cells[0].input_size)
        x = x.permute(1, 0, 2) if self.batch_first else x  # (steps, n, features), so that each step is one block
        first = _state(state, self.cell.states, (len(self.cells), x.shape[1], self.cells[0].hidden_size))
        last = []
        for layer in range(0, len(self.cells), self.directions):
            x, outputs = self.dropout(x) if layer else x, []
            for index in range(layer, layer + self.directions):
                output, ended = _run(self.cells[index], x, tuple(part[index] for part in first), index > layer)
                outputs.append(output)
                last.append(ended)
            x = concatenate(outputs, -1) if len(outputs) > 1 else outputs[0]
        final = tuple(stack(parts) for parts in zip(*last, strict=True))
        return x.permute(1, 0, 2) if self.batch_first else x, final if len(final) > 1 else final[0]

    def settings(self) -> dict[str, Any]:
        return {
            **self.cells[0].settings(),
            "num_layers": len(self.cells) // self.directions,
            "batch_first": self.batch_first,
            "dropout": self.dropout.p,
            "bidirectional": self.directions == 2,
        }


class GRU(_Recurrent):
    """gru(x, h=None) -> (outputs, h), for x of (n, steps, input_size).

    The outputs are (n, steps, directions * hidden_size), and h is (num_layers * directions, n, hidden_size).
    """

    cell = GRUCell


class LSTM(_Recurrent):
    """lstm(x, (h, c)=None) -> (outputs, (h, c)), with the shapes of a GRU."""

    cell = LSTMCell


def _run(cell: _Cell, x: Tensor, state: State, backwards: bool) -> tuple[Tensor, State]:
    """Each step's h, and the last state."""
    projected, outputs, order = linear(x, cell.weight_ih, cell.bias_ih), [], -1 if backwards else 1
    for step in range(x.shape[0])[::order]:
        state = cell.advance(projected[step], state)
        outputs.append(state[0])
    return stack(outputs[::order]), state


def _state(given: Any, count: int, shape: tuple[int, ...]) -> State:
    """The state as a tuple: zeros, unless given."""
    if given is None:
        return (zeros(shape),) * count
    parts = tuple(map(as_tensor, given if isinstance(given, tuple) else (given,)))
    if [part.shape for part in parts] != [shape] * count:
        wanted = "h" if count == 1 else "a pair (h, c), each"
        raise ShapeError(f"the state must be {wanted} of shape {shape}, not {[part.shape for part in parts]}")
    return parts
