"""A block of numbers held in vector registers: the one type that Numba lacks for a fast matrix product.

A block has `rows` rows of `vectors * LANES` numbers, both fixed at compile time. Blocks take + - * with
each other, with a one-row block and with a number, broadcasting as NumPy does. This is portable LLVM, which
picks the instructions. Nothing here needs reading to follow the kernels.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import lower_builtin, models, register_model, type_callable

from inkgrad.kernels.runtime.cache import TARGET
from inkgrad.kernels.runtime.compiler import intrinsic

_triple, _, _features = TARGET
LANES = 16 if "+avx512f" in _features else 8 if "+avx" in _features else 4  # float32s in a register
REGISTERS = 32 if LANES == 16 or _triple.startswith(("aarch64", "arm64")) else 16
ALL = 1 << 30  # as a count of rows or columns: the whole block

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_FLAGS = ("contract", "nsz")  # lets a * b + c become one instruction


class Block(types.Type):
    def __init__(self, dtype: Any, rows: int, vectors: int) -> None:
        self.dtype, self.rows, self.vectors = dtype, rows, vectors
        self.vector = ir.VectorType(ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType(), LANES)
        self.llvm = ir.ArrayType(ir.ArrayType(self.vector, vectors), rows)
        super().__init__(f"Block({dtype}, {rows}, {vectors})")

    def build(self, builder: Any, vector_at: Callable[[int, int], Any]) -> Any:
        block = ir.Constant(self.llvm, ir.Undefined)
        for row in range(self.rows):
            for column in range(self.vectors):
                block = builder.insert_value(block, vector_at(row, column), [row, column])
        return block


@register_model(Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Block) -> None:
        super().__init__(manager, kind, kind.llvm)


def _splat(builder: Any, number: Any) -> Any:
    one = builder.insert_element(ir.Constant(ir.VectorType(number.type, LANES), None), number, _I32(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_I32, LANES), None))


def _elementwise(combine: Callable[..., Any]) -> Callable[..., Any]:
    """Code that applies `combine(builder, *vectors)` across blocks and numbers."""

    def generate(context: Any, builder: Any, call: Any, values: Any) -> Any:
        result = call.return_type

        def vector(kind: Any, value: Any, row: int, column: int) -> Any:
            if isinstance(kind, Block):
                return builder.extract_value(value, [row % kind.rows, column])
            return _splat(builder, context.cast(builder, value, kind, result.dtype))

        operands = list(zip(call.args, values, strict=True))
        return result.build(builder, lambda r, c: combine(builder, *(vector(*o, r, c) for o in operands)))

    return generate


def _tallest(*kinds: Any) -> Block | None:
    return max((kind for kind in kinds if isinstance(kind, Block)), key=lambda kind: kind.rows, default=None)


def _define(symbol: Any, instruction: str) -> None:
    generate = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))
    type_callable(symbol)(lambda _: lambda a, b: _tallest(a, b) if isinstance(a, Block) else None)
    lower_builtin(symbol, Block, Block)(generate)
    lower_builtin(symbol, Block, types.Number)(generate)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")


@intrinsic
def rounded_product(_: Any, block: Any, factor: Any) -> Any:
    """block * factor, never joined with an addition that follows, so that it rounds as it would alone."""
    return block(block, factor), _elementwise(lambda builder, a, b: builder.fmul(a, b, flags=("nsz",)))


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """np.where(a > b, then, otherwise)"""
    generate = _elementwise(lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered(">", a, b), x, y))
    return signature(_tallest(a, b, then, otherwise), a, b, then, otherwise), generate


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """NaN if either is."""

    def larger(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.or_(builder.fcmp_ordered(">", a, b), builder.fcmp_unordered("uno", a, a)), a, b)

    return signature(_tallest(a, b), a, b), _elementwise(larger)


@intrinsic(prefer_literal=True)
def zeros(_: Any, like: Any, rows: Any, vectors: Any) -> Any:
    """A block of the type that the pointer `like` points to. Its sizes must be constants."""
    kind = Block(like.dtype, rows.literal_value, vectors.literal_value)
    return kind(like, rows, vectors), lambda *_: ir.Constant(kind.llvm, None)


@intrinsic
def zero_row(_: Any, like: Any) -> Any:
    """One row of zeros, as wide as the block `like`."""
    kind = Block(like.dtype, 1, like.vectors)
    return kind(like), lambda *_: ir.Constant(kind.llvm, None)


@intrinsic
def shape(_: Any, block: Any) -> Any:
    """(rows, columns), as constants."""
    pair, sizes = types.UniTuple(types.int64, 2), [_I64(block.rows), _I64(block.vectors * LANES)]
    return pair(block), lambda context, builder, *_: context.make_tuple(builder, pair, sizes)


@intrinsic(prefer_literal=True)
def alternate_rows(_: Any, block: Any, first: Any) -> Any:
    """block[first::2]"""
    kind, start = Block(block.dtype, max(1, block.rows // 2), block.vectors), first.literal_value
    return kind(block, first), lambda _, builder, __, v: kind.build(
        builder, lambda row, column: builder.extract_value(v[0], [(2 * row + start) % block.rows, column])
    )


@intrinsic
def transposed(_: Any, square: Any) -> Any:
    """The transpose of a LANES x LANES block. Interleaving its two halves log2(LANES) times does it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        half, rows = LANES // 2, [builder.extract_value(values[0], [row, 0]) for row in range(LANES)]
        orders = [[first + i // 2 + i % 2 * LANES for i in range(LANES)] for first in (0, half)]
        masks = [ir.Constant(ir.VectorType(_I32, LANES), order) for order in orders]
        for _ in range(half.bit_length()):
            rows = [builder.shuffle_vector(rows[r], rows[r + half], mask) for r in range(half) for mask in masks]
        return square.build(builder, lambda row, _: rows[row])

    return square(square), generate


@intrinsic
def add_outer(_: Any, block: Any, a: Any, starts: Any, index: Any, row: Any) -> Any:
    """block[r] + a[starts[r] + index] * row, for each row r: one step of a matrix product."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        sums, a, starts, index, row = values

        def vector_at(r: int, column: int) -> Any:
            factor = _splat(builder, builder.load(builder.gep(_row_start(builder, a, starts, r), [index])))
            product = builder.fmul(factor, builder.extract_value(row, [0, column]), flags=_FLAGS)
            return builder.fadd(builder.extract_value(sums, [r, column]), product, flags=_FLAGS)

        return block.build(builder, vector_at)

    return block(block, a, starts, types.int64, row), generate


@intrinsic
def nonzero_bits(_: Any, block: Any) -> Any:
    """One bit for each number of a one-row block, set unless it is zero."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        bits = _I64(0)
        for column in range(block.vectors):
            flags = builder.fcmp_unordered("!=", builder.extract_value(values[0], [0, column]), block.vector(None))
            these = builder.zext(builder.bitcast(flags, ir.IntType(LANES)), _I64)
            bits = builder.or_(bits, builder.shl(these, _I64(column * LANES)))
        return bits

    return types.uint64(block), generate


# Memory. `stride` is the distance between rows, or a pointer to each row's offset. Only the first `rows` and
# `columns` are touched; the rest load as 0. uint8 is converted on the way in and out.


@intrinsic
def load(_: Any, like: Any, source: Any, columns: Any) -> Any:
    """One row, as wide as the block `like`."""
    kind = Block(like.dtype, 1, like.vectors)
    return kind(like, source, types.int64), lambda _, builder, __, v: _load(builder, kind, v[1], _I64(0), _I64(1), v[2])


@intrinsic
def load_rows(_: Any, like: Any, source: Any, stride: Any, rows: Any, columns: Any) -> Any:
    """A block of the shape of `like`."""
    kinds = like, source, types.unliteral(stride), types.int64, types.int64
    return like(*kinds), lambda _, builder, __, v: _load(builder, like, *v[1:])


@intrinsic
def store(_: Any, target: Any, row: Any, columns: Any) -> Any:
    return types.void(target, row, types.int64), lambda _, builder, __, v: _store(
        builder, row, v[0], v[1], _I64(0), _I64(1), v[2]
    )


@intrinsic
def store_rows(_: Any, target: Any, block: Any, stride: Any, rows: Any, columns: Any) -> Any:
    kinds = target, block, types.unliteral(stride), types.int64, types.int64
    return types.void(*kinds), lambda _, builder, __, v: _store(builder, block, *v)


def _load(builder: Any, kind: Block, source: Any, stride: Any, rows: Any, columns: Any) -> Any:
    result = cgutils.alloca_once(builder, kind.llvm)

    def read(row: int, column: int, masked: bool) -> Any:
        address = _vector_at(builder, _row_start(builder, source, stride, row), column)
        stored = address.type.pointee
        if masked:
            wanted = builder.select(builder.icmp_signed(">", rows, _I64(row)), columns, _I64(0))
            mask = _first_lanes(builder, builder.sub(wanted, _I64(column * LANES)))
            vector = _masked(builder, "load", stored, stored, [address, _I32(1), mask, stored(None)])
        else:
            vector = builder.load(address, align=1)
        return vector if stored == kind.vector else builder.uitofp(vector, kind.vector)

    with builder.if_else(_is_whole(builder, kind, rows, columns)) as branches:
        for masked, branch in zip((False, True), branches, strict=True):
            with branch:
                builder.store(kind.build(builder, functools.partial(read, masked=masked)), result)
    return builder.load(result)


def _store(builder: Any, kind: Block, target: Any, block: Any, stride: Any, rows: Any, columns: Any) -> None:
    def write(vector: Any, row: int, column: int, mask: Any = None) -> None:
        address = _vector_at(builder, _row_start(builder, target, stride, row), column)
        stored = address.type.pointee
        vector = vector if stored == kind.vector else builder.fptoui(vector, stored)
        if mask is None:
            builder.store(vector, address, align=1)
        else:
            _masked(builder, "store", stored, ir.VoidType(), [vector, address, _I32(1), mask])

    with builder.if_else(_is_whole(builder, kind, rows, columns)) as (whole, part):
        with whole:
            for row, column in itertools.product(range(kind.rows), range(kind.vectors)):
                write(builder.extract_value(block, [row, column]), row, column)
        with part:  # a masked store takes tens of cycles on AMD's AVX2, so only a row's last vector gets one
            for row, column in itertools.product(range(kind.rows), range(kind.vectors)):
                vector, left = builder.extract_value(block, [row, column]), builder.sub(columns, _I64(column * LANES))
                exists = builder.and_(
                    builder.icmp_signed(">", rows, _I64(row)), builder.icmp_signed(">", left, _I64(0))
                )
                with builder.if_then(exists), builder.if_else(builder.icmp_signed(">=", left, _I64(LANES))) as ways:
                    with ways[0]:
                        write(vector, row, column)
                    with ways[1]:
                        write(vector, row, column, _first_lanes(builder, left))


def _is_whole(builder: Any, kind: Block, rows: Any, columns: Any) -> Any:
    tall, wide = _I64(kind.rows), _I64(kind.vectors * LANES)
    return builder.and_(builder.icmp_signed(">=", rows, tall), builder.icmp_signed(">=", columns, wide))


def _first_lanes(builder: Any, count: Any) -> Any:
    lanes = ir.Constant(ir.VectorType(_I32, LANES), list(range(LANES)))
    return builder.icmp_signed("<", lanes, _splat(builder, builder.trunc(count, _I32)))


def _vector_at(builder: Any, row_start: Any, column: int) -> Any:
    first = builder.gep(row_start, [_I64(column * LANES)])
    return builder.bitcast(first, ir.VectorType(row_start.type.pointee, LANES).as_pointer())


def _row_start(builder: Any, base: Any, stride: Any, row: int) -> Any:
    if isinstance(stride.type, ir.PointerType):
        return builder.gep(base, [builder.load(builder.gep(stride, [_I64(row)]))])
    return builder.gep(base, [builder.mul(stride, _I64(row))])


def _masked(builder: Any, verb: str, vector: Any, returns: Any, values: list[Any]) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    name = f"llvm.masked.{verb}.v{LANES}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)
