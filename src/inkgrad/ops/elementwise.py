"""Operations that treat every number alike, and the sources of numbers. Any chain of them becomes one loop."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from inkgrad.errors import InkgradError
from inkgrad.kernels.loops import formulas
from inkgrad.kernels.loops.formulas import Formula
from inkgrad.kernels.loops.vectors import Vector
from inkgrad.kernels.runtime.views import Shape
from inkgrad.ops.node import (
    BOOL,
    FLOAT32,
    INT64,
    Node,
    Op,
    Tensor,
    Type,
    as_type,
    broadcast,
    float_type,
    number_type,
    whole_numbers,
)

Types = Callable[..., tuple[Type, ...]]  # the inputs' types -> those that they are cast to, and then the result's


@dataclass(eq=False, repr=False)
class Elementwise(Op):
    formula: Formula = formulas.same
    types: Types = lambda dtype: (dtype, dtype)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.rule = self.rule or self._broadcast

    def _broadcast(self, *inputs: Node) -> tuple[Shape, Type]:
        return broadcast(*(x.shape for x in inputs)), self.types(*(x.dtype for x in inputs))[-1]


def _of_a_float(formula: Formula, derivative: Callable[..., Tensor]) -> Elementwise:
    return Elementwise(formula.__name__, None, derivative, formula=formula, types=lambda x: (float_type(x),) * 2)


def _of_a_number(formula: Formula, derivative: Callable[..., Tensor]) -> Elementwise:
    return Elementwise(formula.__name__, None, derivative, formula=formula, types=lambda x: (number_type(x),) * 2)


def _of_two(
    formula: Formula, derivative: Callable[..., Any] | None, common: Any = number_type, result: Any = None
) -> Elementwise:
    def types(a: Type, b: Type) -> tuple[Type, ...]:
        return common(a, b), common(a, b), result or common(a, b)

    return Elementwise(formula.__name__.strip("_"), None, derivative, formula=formula, types=types)


def _bits(a: Type, b: Type) -> Type:
    if "f" in (a.kind, b.kind):
        raise InkgradError(f"& | ^ and ~ take booleans or integers, not {a} and {b}")
    return a if a == b else INT64


def _chosen(condition: Type, a: Type, b: Type) -> tuple[Type, ...]:
    return BOOL, *(a if a == b else number_type(a, b),) * 3


def _power_gradients(dy: Tensor, y: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    # x**0 and 0**x are flat, where the formulas would give 0 * infinity.
    return dy * b * a ** (b - 1 + (b == 0)), dy * y * a.where(a != 0, 1).log()


def _equal(a: Vector, b: Vector) -> Vector:
    return a.equals(b)


ADD = _of_two(operator.add, lambda dy, y, a, b: (dy, dy))
SUBTRACT = _of_two(operator.sub, lambda dy, y, a, b: (dy, -dy))
MULTIPLY = _of_two(operator.mul, lambda dy, y, a, b: (dy * b, dy * a))
DIVIDE = _of_two(operator.truediv, lambda dy, y, a, b: (dy / b, -dy * y / b), float_type)
POWER = _of_two(formulas.power, _power_gradients, float_type)
MAXIMUM = _of_two(formulas.maximum, lambda dy, y, a, b: (dy.where(a > b, 0), dy.where(a <= b, 0)))
LESS, AT_MOST, EQUAL = (_of_two(formula, None, result=BOOL) for formula in (operator.lt, operator.le, _equal))
AND, OR, XOR = (_of_two(formula, None, _bits) for formula in (operator.and_, operator.or_, operator.xor))
NOT = Elementwise("not", formula=operator.invert, types=lambda x: (_bits(x, x),) * 2)
WHERE = Elementwise(
    "where",
    None,
    lambda dy, y, holds, a, b: (None, dy.where(holds, 0), dy.where(holds == 0, 0)),
    formula=formulas.where,
    types=_chosen,
)

NEGATE = _of_a_number(operator.neg, lambda dy, y, x: -dy)
ABSOLUTE = _of_a_number(formulas.absolute, lambda dy, y, x: dy * x.sign())
SQRT = _of_a_float(formulas.sqrt, lambda dy, y, x: dy / (y + y))
EXP = _of_a_float(formulas.exp, lambda dy, y, x: dy * y)
LOG = _of_a_float(formulas.log, lambda dy, y, x: dy / x)
LOG1P = _of_a_float(formulas.log1p, lambda dy, y, x: dy / (1 + x))
SIN = _of_a_float(formulas.sin, lambda dy, y, x: dy * x.cos())
COS = _of_a_float(formulas.cos, lambda dy, y, x: -dy * x.sin())
TANH = _of_a_float(formulas.tanh, lambda dy, y, x: dy * (1 - y * y))
SIGMOID = _of_a_float(formulas.sigmoid, lambda dy, y, x: dy * y * (1 - y))
ERF = _of_a_float(formulas.erf, lambda dy, y, x: dy * (-x * x).exp() * (2 / math.sqrt(math.pi)))
FLOOR = _of_a_float(formulas.floor, lambda dy, y, x: dy * 0)
RELU = _of_a_float(formulas.relu, lambda dy, y, x: dy.apply(GATE, (), y))
CAST = Elementwise("cast", lambda x, dtype: (x.shape, as_type(dtype)), lambda dy, y, x, dtype: dy)

# dy where y is above 0
GATE: Op = Op("gate", body=lambda dy, y: dy.where(y > 0, 0), stored=False)
SIGN = Op(
    "sign",
    body=lambda x: ((x > 0) * 1.0 - (x < 0)).astype(number_type(x.dtype)).where(x == x, x),
    derivative=lambda *_: None,
)
# x * scale + offset. A matrix product that scans pixels for their background does this on the way.
AFFINE = Op(
    "affine",
    body=lambda x, scale, offset: x * scale + offset,
    derivative=lambda dy, y, x, scale, offset: (dy * scale, dy * x, dy),
)


def _fixed_power(x: Tensor, exponent: float) -> Tensor:
    if exponent not in FIXED_EXPONENTS:
        raise InkgradError(f"{exponent} is no fixed exponent")
    if exponent <= 0:
        return 1 / _fixed_power(x, -exponent) if exponent else (x * 1).where(False, 1)
    if exponent < 2:
        return x.sqrt() if exponent == 0.5 else x * 1
    half = _fixed_power(x, exponent // 2) if exponent > 3 else x
    return half * half * x if exponent % 2 else half * half


def _fixed_power_gradient(dy: Tensor, y: Tensor, x: Tensor, exponent: float) -> Tensor:
    lower = x ** (exponent - 1) if exponent - 1 in FIXED_EXPONENTS else y / x
    return dy * (lower * exponent) if exponent else dy * 0


FIXED_EXPONENTS = frozenset([*range(-4, 9), 0.5, -0.5])  # done by multiplying
FIXED_POWER = Op("fixed_power", body=_fixed_power, derivative=_fixed_power_gradient)

# The same numbers: cut off from the tape, or starting a new one.
DETACH = Op("detach", lambda x: (x.shape, x.dtype))
LEAF = Op("leaf", lambda x: (x.shape, x.dtype))


def _constant_rule(number: Any, dtype: Any) -> tuple[Shape, Type]:
    as_type(dtype).type(number).item()
    return (), as_type(dtype)


CONSTANT = Op("constant", _constant_rule)
# 0, 1, 2, ... in C order
POSITION = Elementwise("position", lambda shape: (whole_numbers(shape, "a shape"), INT64))
MIX = Elementwise("mix", formula=formulas.mix, types=lambda bits, part: (INT64,) * 3)
UNIFORM = Elementwise("uniform", formula=formulas.uniform, types=lambda stream, element: (INT64, INT64, FLOAT32))
