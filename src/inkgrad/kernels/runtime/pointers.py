"""What a kernel's parameters are, and what it can do with them.

An array reaches a kernel as a pointer to its first element: `x[i]` reads an element, and `x + i` points
i elements further on. A kernel's annotations tell the launcher what each argument must be.
"""

import operator
from typing import Annotated, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from inkgrad.kernels.runtime.compiler import helper, intrinsic

Floats = Annotated[Any, "floats"]  # float32, or float64 throughout the call; a number becomes one element
Pixels = Annotated[Any, "pixels"]  # uint8, or the call's float type
Doubles = Annotated[Any, "float64"]
Ints = Annotated[Any, "int64"]
Bits = Annotated[Any, "uint64"]
Bytes = Annotated[Any, "uint8"]
Raw = Annotated[Any, "raw"]  # any array, seen as its bytes


@type_callable(operator.add)
def _type_advance(context: Any) -> Any:
    def typer(pointer, count):  # type: ignore[no-untyped-def]
        return pointer if isinstance(pointer, types.CPointer) and isinstance(count, types.Integer) else None

    return typer


@lower_builtin(operator.add, types.CPointer, types.Integer)
def _advance(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(values[0], [context.cast(builder, values[1], signature.args[1], types.intp)])


@intrinsic
def given(_: Any, pointer: Any) -> Any:
    """False if the caller passed None for this array."""
    return types.boolean(pointer), lambda _, builder, __, v: builder.icmp_unsigned("!=", v[0], v[0].type(None))


@intrinsic
def real(_: Any, like: Any, number: Any) -> Any:
    """`number` in the type that `like` points to. A bare 0.5 would turn float32 arithmetic into float64."""
    return like.dtype(like, number), lambda context, builder, s, v: context.cast(
        builder, v[1], s.args[1], s.return_type
    )


@intrinsic
def pointer_like(_: Any, like: Any, pointer: Any) -> Any:
    """The same memory as `pointer`, taken for what `like` points to."""
    return like(like, pointer), lambda _, builder, __, v: builder.bitcast(v[1], v[0].type)


@intrinsic
def item_size(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda *_: ir.IntType(64)(pointer.dtype.bitwidth // 8)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set. There must be one."""
    return types.int64(bits), lambda _, builder, __, v: builder.cttz(v[0], ir.IntType(1)(1))


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(bits), lambda _, builder, __, v: builder.ctpop(v[0])


@intrinsic
def prefetch(_: Any, pointer: Any) -> Any:
    """Start bringing this memory into the second-level cache."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [values[0].type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [values[0], word(0), word(2), word(1)])

    return types.void(pointer), generate


@helper
def share(part: int, parts: int, size: int, unit: int) -> tuple[int, int]:
    """(start, stop) of one of `parts` near-equal pieces of range(size), cut at multiples of `unit`."""
    units = (size + unit - 1) // unit
    return part * units // parts * unit, min((part + 1) * units // parts * unit, size)
