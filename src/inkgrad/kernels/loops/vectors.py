"""A register of numbers in a kernel that is being written. Python's operators on it write the instructions.

Every operation rounds by itself, so a chain gives the same bits whether it is one kernel or many.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import DTypeLike

BOOL, I32, I64 = np.dtype(bool), ir.IntType(32), ir.IntType(64)


def element_type(dtype: np.dtype[Any]) -> Any:
    """As it lies in memory, where a boolean is a byte."""
    if dtype.kind == "f":
        return ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    return ir.IntType(8 * dtype.itemsize)


def call(builder: Any, name: str, returns: Any, arguments: Sequence[Any]) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def suffix(vector: Any) -> str:
    """How LLVM names a vector type in the name of an intrinsic."""
    return f"v{vector.count}{vector.element.intrinsic_name}"


def _arithmetic(on_floats: str, on_integers: str, swapped: bool = False) -> Callable[..., Vector]:
    def method(self: Vector, other: Any) -> Vector:
        sides = (self.value, self.like(other).value)[:: -1 if swapped else 1]
        return self.holding(getattr(self.builder, on_floats if self.dtype.kind == "f" else on_integers)(*sides))

    return method


def _comparison(symbol: str) -> Callable[..., Vector]:
    def method(self: Vector, other: Any) -> Vector:
        if self.dtype.kind == "f":  # NaN differs from everything, and is neither less nor more
            compare = self.builder.fcmp_unordered if symbol == "!=" else self.builder.fcmp_ordered
        else:
            compare = self.builder.icmp_signed if self.dtype.kind == "i" else self.builder.icmp_unsigned
        return self.holding(compare(symbol, self.value, self.like(other).value), BOOL)

    return method


class Vector:
    def __init__(self, builder: Any, value: Any, dtype: DTypeLike) -> None:
        self.builder, self.value, self.dtype = builder, value, np.dtype(dtype)

    __add__, __radd__ = _arithmetic("fadd", "add"), _arithmetic("fadd", "add", swapped=True)
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swapped=True)
    __mul__, __rmul__ = _arithmetic("fmul", "mul"), _arithmetic("fmul", "mul", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swapped=True)
    __and__, __or__, __xor__ = _arithmetic("", "and_"), _arithmetic("", "or_"), _arithmetic("", "xor")
    __lshift__, __rshift__ = _arithmetic("", "shl"), _arithmetic("", "lshr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals, differs = _comparison("=="), _comparison("!=")

    def __neg__(self) -> Vector:
        return self.holding(self.builder.fneg(self.value)) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> Vector:
        return self ^ (1 if self.dtype == BOOL else -1)

    def holding(self, value: Any, dtype: DTypeLike | None = None) -> Vector:
        return Vector(self.builder, value, self.dtype if dtype is None else dtype)

    def like(self, other: Any) -> Vector:
        """A number as a vector of this type."""
        if isinstance(other, Vector):
            return other
        number = float(other) if self.dtype.kind == "f" else int(other)
        return self.holding(ir.Constant(self.value.type, [number] * self.value.type.count))

    def choose(self, then: Any, otherwise: Any) -> Vector:
        """np.where(self, then, otherwise)"""
        model = then if isinstance(then, Vector) else otherwise
        return model.holding(self.builder.select(self.value, model.like(then).value, model.like(otherwise).value))

    def intrinsic(self, name: str, *others: Any) -> Vector:
        """One of LLVM's own functions, such as sqrt."""
        values = [self.value, *(self.like(other).value for other in others)]
        return self.holding(call(self.builder, f"llvm.{name}.{suffix(self.value.type)}", self.value.type, values))

    def by_library(self, name: str, *others: Vector) -> Vector:
        """A function of the C library, called for one number after another."""
        result, name = self.value, name + "f" * (self.dtype.itemsize == 4)
        for lane in map(I32, range(self.value.type.count)):
            numbers = [self.builder.extract_element(vector.value, lane) for vector in (self, *others)]
            result = self.builder.insert_element(result, call(self.builder, name, numbers[0].type, numbers), lane)
        return self.holding(result)

    def view(self, dtype: DTypeLike) -> Vector:
        """The same bits as another type."""
        return self.holding(self.builder.bitcast(self.value, self._type(np.dtype(dtype))), dtype)

    def astype(self, dtype: DTypeLike) -> Vector:
        old, new = self.dtype, np.dtype(dtype)
        if new in (old, BOOL):
            return self if new == old else self.differs(0)
        if old.kind == "f" and new.kind != "f":  # the plain instruction leaves NaN undefined
            whole = self._type(np.dtype(np.int64))
            name = f"llvm.fptosi.sat.{suffix(whole)}.{suffix(self.value.type)}"
            return self.holding(call(self.builder, name, whole, [self.value]), np.int64).astype(new)
        if old.kind == "f":
            verb = "fpext" if new.itemsize > old.itemsize else "fptrunc"
        elif new.kind == "f":
            verb = "sitofp" if old.kind == "i" else "uitofp"
        else:
            verb = "trunc" if new.itemsize < old.itemsize else "sext" if old.kind == "i" else "zext"
        return self.holding(getattr(self.builder, verb)(self.value, self._type(new)), new)

    def shuffled(self, lanes: Sequence[int]) -> Vector:
        order = ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes))
        return self.holding(self.builder.shuffle_vector(self.value, self.value, order))

    def _type(self, dtype: np.dtype[Any]) -> Any:
        return ir.VectorType(element_type(dtype), self.value.type.count)
