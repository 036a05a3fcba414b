"""Optimizers: rules that turn gradients into new weights."""

import copy
import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from inkgrad.autograd.cell import update_in_place
from inkgrad.autograd.tensor import Tensor
from inkgrad.autograd.trace import together
from inkgrad.errors import InkgradError, ShapeError
from inkgrad.kernels.runtime.memory import aligned
from inkgrad.ops.node import FLOAT64
from inkgrad.training import rules
from inkgrad.training.clipping import clipped
from inkgrad.training.groups import ParameterGroup


class Optimizer:
    """Holds `parameters` and a learning rate `lr`. For a rule of your own, write `step`."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        listed = [parameters] if isinstance(parameters, Tensor) else list(parameters)
        if any(isinstance(group, dict) for group in listed):
            raise InkgradError(f"{type(self).__name__} takes no parameter groups; only the built-in optimizers do")
        if not listed or not all(isinstance(parameter, Tensor) for parameter in listed):
            raise InkgradError("an optimizer needs the tensors to train, such as model.parameters()")
        self.parameters = list({id(parameter): parameter for parameter in listed}.values())
        self.lr = lr

    @property
    def lr(self) -> float:
        return self._lr

    @lr.setter
    def lr(self, value: float) -> None:
        self._lr = _within(value, math.inf, "the learning rate")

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


class _RuleOptimizer(Optimizer):
    """Applies a rule from `rules` to each parameter.

    The parameters may come in groups, as [{"params": ..., "lr": ...}, ...], each with settings of its own. A group
    keeps its share of `lr`, so a schedule or a new rate moves all together; if each has a rate, `lr` is the highest.
    With `max_grad_norm`, each step first shortens the gradients as `clip_grad_norm_` does.
    """

    def __init__(
        self, parameters: Iterable[Any], lr: float, weight_decay: float, decay_biases: bool, max_grad_norm: float | None
    ) -> None:
        listed: list[Any] = [parameters] if isinstance(parameters, Tensor) else list(parameters)
        grouped = bool(listed) and all(isinstance(group, dict) for group in listed)
        first, *others = listed if grouped else [{"params": listed}]
        rates: list[Any] = [group.get("lr") for group in (first, *others)]
        super().__init__(first.get("params", ()), lr if None in rates else max(rates))
        self.weight_decay, self.decay_biases = _within(weight_decay, math.inf, "weight_decay"), decay_biases
        self.max_grad_norm = max_grad_norm
        self.memory: dict[str, Tensor] = {}  # such as "velocity.0", for parameter 0
        self.groups: list[dict[str, Any]] = []  # each one's first parameter, share of lr and own settings
        self._join(0, first)
        for group in others:
            self.add_param_group(group)

    @property
    def param_groups(self) -> list[ParameterGroup]:
        return [ParameterGroup(self, index) for index in range(len(self.groups))]

    def add_param_group(self, group: dict[str, Any]) -> None:
        """Train more parameters, such as a new head's."""
        added = Optimizer(group.get("params", ()), self.lr).parameters
        if not set(added).isdisjoint(self.parameters):
            raise InkgradError("a parameter cannot be in two of an optimizer's groups")
        self._join(len(self.parameters), group)
        self.parameters += added

    def _join(self, first: int, group: dict[str, Any]) -> None:
        self.groups.append({"first": first, "share": 1.0})
        for name in sorted(group.keys() - {"params"}):
            ParameterGroup(self, len(self.groups) - 1).own(name, group[name])

    def step(self) -> None:
        together(self.update, Tensor.number(self.lr, FLOAT64))

    def update(self, lr: Tensor) -> None:
        """`step`, at this rate."""
        found = ((index, p.gradient()) for index, p in enumerate(self.parameters) if p.requires_grad)
        gradients = {index: gradient for index, gradient in found if gradient is not None}
        if self.max_grad_norm is not None:
            gradients = dict(zip(gradients, clipped(list(gradients.values()), self.max_grad_norm)[0], strict=True))
        starts, rule, rate = {group["first"]: group for group in self.groups}, self, lr
        for index, parameter in enumerate(self.parameters):
            if group := starts.get(index):
                rule, rate = self._for(group), lr if group["share"] == 1 else lr * group["share"]
            if index in gradients:
                rule._update(index, parameter, gradients[index], rate)

    def _for(self, group: dict[str, Any]) -> Self:
        """This optimizer with the group's settings, and the same memory."""
        if len(group) == 2:
            return self
        rule = copy.copy(self)
        rule.__dict__.update(group)
        return rule

    def snapshot(self, scheduled: bool) -> Any:
        """Equal from one step to the next only if its update is the same, apart from a scheduled rate."""
        copied = {
            "parameters": len(self.parameters),
            "memory": len(self.memory),
            "groups": [dict(group) for group in self.groups],
        }
        return {**vars(self), "_lr": None if scheduled else self._lr, **copied}

    def _update(self, index: int, weights: Tensor, gradient: Tensor, lr: Tensor) -> None:
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        usual = {"decay_biases": True, "max_grad_norm": None, "groups": [{"first": 0, "share": 1.0}]}
        unusual = {name: getattr(self, name) for name, value in usual.items() if getattr(self, name) != value}
        return {"weight_decay": self.weight_decay, **copy.deepcopy(unusual)}

    def _decay(self, weights: Tensor) -> float:
        return self.weight_decay if self.decay_biases or weights.ndim > 1 else 0.0

    def _remembered(self, name: str, shape: tuple[int, ...], dtype: Any) -> Tensor:
        """A tensor that starts as zeros and lasts from step to step."""
        if not isinstance(kept := self.memory.get(name), Tensor):  # a checkpoint of format 1 holds arrays
            kept = self.memory[name] = Tensor(aligned(np.broadcast_to(0, shape) if kept is None else kept, dtype))
        if kept.shape != shape:
            raise ShapeError(f"the optimizer's {name} has shape {kept.shape}, but its parameter has {shape}")
        return kept


def _numbers(*values: float) -> list[Tensor]:
    return [Tensor.number(value, FLOAT64) for value in values]


class SGD(_RuleOptimizer):
    """velocity = momentum * velocity + gradient + weight_decay * weights
    weights -= lr * velocity

    With `nesterov` the step looks ahead: it adds the gradient to momentum * velocity once more.
    `decay_biases=False` spares every parameter with one axis from weight decay, here and in Adam.
    """

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 0.1,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
        *,
        nesterov: bool = False,
        decay_biases: bool = True,
        max_grad_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, decay_biases, max_grad_norm)
        self.momentum, self.nesterov = _within(momentum, 1, "momentum"), nesterov

    def _update(self, index: int, weights: Tensor, gradient: Tensor, lr: Tensor) -> None:
        decay = _numbers(self._decay(weights)) if self._decay(weights) else []
        if not self.momentum:
            return update_in_place(rules.descend, (), [weights], gradient, lr, *decay)
        velocity = self._remembered(f"velocity.{index}", weights.shape, weights.dtype)
        rule = rules.nesterov if self.nesterov else rules.momentum
        update_in_place(rule, (), [weights, velocity], gradient, lr, *_numbers(self.momentum), *decay)

    def settings(self) -> dict[str, Any]:
        return {"momentum": self.momentum, **({"nesterov": True} if self.nesterov else {}), **super().settings()}


class RMSprop(_RuleOptimizer):
    """g = gradient + weight_decay * weights
    square = a running average of g**2, which keeps the share `alpha`; if `centered`, less the square of g's own
    velocity = momentum * velocity + g / (sqrt(square) + eps)
    weights -= lr * velocity
    """

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        centered: bool = False,
        *,
        decay_biases: bool = True,
        max_grad_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, decay_biases, max_grad_norm)
        self.alpha, self.eps = _within(alpha, 1, "alpha"), _within(eps, math.inf, "eps")
        self.momentum, self.centered = _within(momentum, 1, "momentum"), centered

    def _update(self, index: int, weights: Tensor, gradient: Tensor, lr: Tensor) -> None:
        names = ["square", *["mean"] * bool(self.centered), *["velocity"] * bool(self.momentum)]
        kept = [self._remembered(f"{name}.{index}", weights.shape, weights.dtype) for name in names]
        numbers = _numbers(self.alpha, self.eps, self._decay(weights), self.momentum)
        update_in_place(rules.rmsprop, (bool(self.centered),), [weights, *kept], gradient, lr, *numbers)

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("alpha", "eps", "momentum", "centered")} | super().settings()


class Adam(_RuleOptimizer):
    """g = gradient + weight_decay * weights
    mean, square = running averages of g and g**2, at the rates `betas`, corrected for starting at 0
    weights -= lr * mean / (sqrt(square) + eps)
    """

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        decay_biases: bool = True,
        max_grad_norm: float | None = None,
    ) -> None:
        super().__init__(parameters, lr, weight_decay, decay_biases, max_grad_norm)
        self.betas = _within(betas[0], 1, "betas[0]"), _within(betas[1], 1, "betas[1]")
        self.eps = _within(eps, math.inf, "eps")

    def _decays(self, weights: Tensor) -> tuple[float, float]:
        """(through the gradient, straight from the weights)"""
        return self._decay(weights), 0.0

    def _update(self, index: int, weights: Tensor, gradient: Tensor, lr: Tensor) -> None:
        mean, square = (
            self._remembered(f"{name}.{index}", weights.shape, weights.dtype) for name in ("mean", "square")
        )
        count, decays = self._remembered(f"count.{index}", (1,), FLOAT64), self._decays(weights)
        numbers = _numbers(*self.betas, self.eps, *decays)
        update_in_place(rules.adam, tuple(map(bool, decays)), [weights, mean, square, count], gradient, lr, *numbers)

    def settings(self) -> dict[str, Any]:
        return {"betas": self.betas, "eps": self.eps, **super().settings()}


class AdamW(Adam):
    """Adam, with the decay kept out of the averages: weights -= lr * weight_decay * weights."""

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        *,
        decay_biases: bool = True,
        max_grad_norm: float | None = None,
    ) -> None:
        super().__init__(
            parameters, lr, betas, eps, weight_decay, decay_biases=decay_biases, max_grad_norm=max_grad_norm
        )

    def _decays(self, weights: Tensor) -> tuple[float, float]:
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
        parameters: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0.95,
        weight_decay: float = 0.01,
        **adam: Any,
    ) -> None:
        super().__init__(parameters, lr, weight_decay=weight_decay, **adam)
        self.momentum = _within(momentum, 1, "momentum")

    def _update(self, index: int, weights: Tensor, gradient: Tensor, lr: Tensor) -> None:
        if min(math.prod(weights.shape[:-1]), math.prod(weights.shape[-1:])) < 32:
            return super()._update(index, weights, gradient, lr)
        velocity = self._remembered(f"velocity.{index}", weights.shape, weights.dtype)
        update_in_place(rules.muon, (), [weights, velocity], gradient, lr, *_numbers(self.momentum, self.weight_decay))

    def settings(self) -> dict[str, Any]:
        return {"momentum": self.momentum, **super().settings()}


def _within(value: float, below: float, name: str) -> float:
    if not 0 <= value < below:
        raise InkgradError(
            f"{name} must be at least 0 and {'finite' if below == math.inf else f'below {below}'}, not {value}"
        )
    return float(value)
