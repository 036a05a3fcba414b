"""Optimizers: rules that turn gradients into new weights."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from inkgrad.autograd.tensor import Tensor
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels import updates
from inkgrad.kernels.launch import Recordable, tasks_for
from inkgrad.kernels.memory import Array, aligned
from inkgrad.kernels.orthogonal import orthogonal_momentum


class Optimizer(Recordable):
    """Holds `parameters` and a learning rate `lr`. For a rule of your own, write `step`."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        listed = [parameters] if isinstance(parameters, Tensor) else list(parameters)
        if not listed or not all(isinstance(parameter, Tensor) for parameter in listed):
            raise InkgradError("an optimizer needs the tensors to train, such as model.parameters()")
        self.parameters = list({id(parameter): parameter for parameter in listed}.values())
        self.rate = np.zeros(1)  # lr, where kernels can read it
        self.lr = lr

    @property
    def lr(self) -> float:
        return float(self.rate[0])

    @lr.setter
    def lr(self, value: float) -> None:
        self.rate[0] = _within(value, math.inf, "the learning rate")

    def step(self) -> None:
        """Update each parameter that has a gradient."""
        raise NotImplementedError(f"{type(self).__name__} needs a step() method")

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    def settings(self) -> dict[str, Any]:
        """Its arguments, other than the parameters and lr."""
        return {}

    def __repr__(self) -> str:
        settings = {"lr": self.lr, **self.settings()}
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in settings.items())})"


class _KernelOptimizer(Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float, decay_biases: bool) -> None:
        super().__init__(parameters, lr)
        self.weight_decay, self.decay_biases = _within(weight_decay, math.inf, "weight_decay"), decay_biases
        self.memory: dict[str, Array] = {}  # such as "velocity.0", for parameter 0

    def step(self) -> None:
        for index, parameter in enumerate(self.parameters):
            if parameter.grad is not None and parameter.requires_grad:
                if not parameter.data.flags.carray:
                    parameter.data = parameter.data.copy()
                if parameter.grad.shape != parameter.shape:
                    raise ShapeError(f"a gradient of shape {parameter.grad.shape} does not fit {parameter.shape}")
                self._update(index, parameter.data, parameter.grad, tasks_for(parameter.size, most=16))

    def _update(self, index: int, weights: Array, gradient: Array, tasks: int) -> None:
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {"weight_decay": self.weight_decay, **({} if self.decay_biases else {"decay_biases": False})}

    def _decay(self, weights: Array) -> float:
        return self.weight_decay if self.decay_biases or weights.ndim > 1 else 0.0

    def _remembered(self, name: str, like: Array) -> Array:
        """An array that starts as zeros and lasts from step to step."""
        if name not in self.memory:
            self.memory[name] = aligned(np.zeros_like(like), like.dtype)
        if (kept := self.memory[name]).shape != like.shape:
            raise ShapeError(f"the optimizer's {name} has shape {kept.shape}, but its parameter has {like.shape}")
        return kept


class SGD(_KernelOptimizer):
    """velocity = momentum * velocity + gradient + weight_decay * weights
    weights -= lr * velocity

    With `nesterov` the step looks ahead: it adds the gradient to momentum * velocity once more.
    `decay_biases=False` spares every parameter with one axis from weight decay, here and in Adam.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 0.1,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
        *,
        nesterov: bool = False,
        decay_biases: bool = True,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, decay_biases)
        self.momentum, self.nesterov = _within(momentum, 1, "momentum"), nesterov

    def _update(self, index: int, weights: Array, gradient: Array, tasks: int) -> None:
        velocity = self._remembered(f"velocity.{index}", weights) if self.momentum else None
        rule = self.rate, self.momentum, self.nesterov, self._decay(weights)
        updates.sgd(tasks, weights, gradient, velocity, *rule, weights.size, tasks)

    def settings(self) -> dict[str, Any]:
        return {"momentum": self.momentum, **({"nesterov": True} if self.nesterov else {}), **super().settings()}


class Adam(_KernelOptimizer):
    """g = gradient + weight_decay * weights
    mean, square = running averages of g and g**2, at the rates `betas`, corrected for starting at 0
    weights -= lr * mean / (sqrt(square) + eps)
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        decay_biases: bool = True,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, decay_biases)
        self.betas = _within(betas[0], 1, "betas[0]"), _within(betas[1], 1, "betas[1]")
        self.eps = _within(eps, math.inf, "eps")

    def _decays(self, weights: Array) -> tuple[float, float]:
        """(through the gradient, straight from the weights)"""
        return self._decay(weights), 0.0

    def _update(self, index: int, weights: Array, gradient: Array, tasks: int) -> None:
        mean, square = (self._remembered(f"mean.{index}", weights), self._remembered(f"square.{index}", weights))
        count = self._remembered(f"count.{index}", self.rate)
        updates.count_step(1, count)
        rule = self.rate, *self.betas, self.eps, *self._decays(weights)
        updates.adam(tasks, weights, gradient, mean, square, count, *rule, weights.size, tasks)

    def settings(self) -> dict[str, Any]:
        return {"betas": self.betas, "eps": self.eps, **super().settings()}


class AdamW(Adam):
    """Adam, with the decay kept out of the averages: weights -= lr * weight_decay * weights."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        *,
        decay_biases: bool = True,
    ) -> None:
        super().__init__(parameters, lr, betas, eps, weight_decay, decay_biases=decay_biases)

    def _decays(self, weights: Array) -> tuple[float, float]:
        return 0.0, self._decay(weights)


class Muon(AdamW):
    """velocity = momentum * velocity + gradient
    U, S, V = the singular value decomposition of momentum * velocity + gradient
    weights -= lr * (0.2 * sqrt(longer side) * U @ V.T + weight_decay * weights)

    So every direction moves as far, by about as much in all as AdamW's step at the same `lr`. A filter counts
    as a matrix with a column for each output. Biases, and matrices with a side under 32, follow AdamW.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-3,
        momentum: float = 0.95,
        weight_decay: float = 0.01,
        **adam: Any,
    ) -> None:
        super().__init__(parameters, lr, weight_decay=weight_decay, **adam)
        self.momentum = _within(momentum, 1, "momentum")

    def _update(self, index: int, weights: Array, gradient: Array, tasks: int) -> None:
        sides = math.prod(weights.shape[:-1]), math.prod(weights.shape[-1:])
        if min(sides) < 32:
            super()._update(index, weights, gradient, tasks)
            return
        velocity = self._remembered(f"velocity.{index}", weights)
        direction = orthogonal_momentum(gradient.reshape(sides), velocity, self.momentum, 0.2 * max(sides) ** 0.5)
        updates.sgd(tasks, weights, direction, None, self.rate, 0.0, False, self.weight_decay, weights.size, tasks)

    def settings(self) -> dict[str, Any]:
        return {"momentum": self.momentum, **super().settings()}


def is_built_in_optimizer(optimizer: Any) -> bool:
    return type(optimizer) in (SGD, Adam, AdamW, Muon) and "step" not in vars(optimizer)


def _within(value: float, below: float, name: str) -> float:
    if not 0 <= value < below:
        raise InkgradError(
            f"{name} must be at least 0 and {'finite' if below == math.inf else f'below {below}'}, not {value}"
        )
    return float(value)
