"""Writing a fused loop in LLVM's language. Sizes and strides are arguments, so one kernel serves many shapes.

for each block of rows that this task has:
    for each run of evenly spaced rows in it:
        for each row:
            for each pass (one more after every reduction of the row):
                for each vector of columns: load, compute, store
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from inkgrad.kernels.loops.formulas import Formula
from inkgrad.kernels.loops.vectors import BOOL, I32, I64, Vector, call, element_type, suffix

_POINTER = ir.IntType(8).as_pointer()
Values = dict[int, Vector]  # by the number of the instruction


class Instruction(NamedTuple):
    kind: str  # load, position, apply, cast, row, column or store
    dtype: np.dtype[Any]
    arguments: tuple[int, ...]  # earlier instructions
    formula: Formula | None
    operand: int


class Layout(NamedTuple):
    lanes: int
    unrolled: int  # the vectors in a row, if they are few enough to stay in registers, and otherwise 0
    ragged: bool  # the last vector is not full
    depth: int  # loops over the rows
    across: tuple[str, ...]  # each operand's next column is the "same", "next" or "far"; or it is "fixed" throughout


def write(name: str, layout: Layout, instructions: Sequence[Instruction]) -> str:
    """A function of (task, scratch, table). `Loop.launch` fills the table."""
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64, I64, I64.as_pointer()]), name)
    function.attributes.add("nounwind")
    _Writer(function, layout, instructions).write()
    return str(module)


class _Writer:
    def __init__(self, function: Any, layout: Layout, instructions: Sequence[Instruction]) -> None:
        self.builder = b = ir.IRBuilder(function.append_basic_block())
        self.layout, self.instructions, self.task = layout, instructions, function.args[0]
        words = (b.load(b.gep(function.args[2], [I64(index)])) for index in itertools.count())
        self.down, self.sideways, self.blocks, self.parts, self.rows = itertools.islice(words, 5)
        self.sizes = list(itertools.islice(words, layout.depth + 1))
        operands = [list(itertools.islice(words, layout.depth + 2)) for _ in layout.across]
        self.starts, self.strides = (
            [b.inttoptr(each[0], _POINTER) for each in operands],
            [each[1:] for each in operands],
        )
        # Whether each value changes never (0), with the row (1) or with the column (2), and the pass that knows it.
        self.changes: list[int] = []
        self.passes: list[int] = []
        for kind, _, arguments, _, operand in instructions:
            own = {"fixed": 0, "same": 1}.get(layout.across[operand], 2) if operand >= 0 else 0
            self.changes.append(
                1 if kind == "row" else max([own, kind == "store", *(self.changes[i] for i in arguments)])
            )
            self.passes.append(max([0, *(self.passes[i] for i in arguments)]) + (kind == "row"))
        self.columns = [number for number, each in enumerate(instructions) if each.kind == "column"]

    def write(self) -> None:
        b, lanes, width = self.builder, I64(self.layout.lanes), self.sizes[-1]
        first, last = self._share(b.udiv(self.task, self.sideways), self.down, self.blocks)
        whole, piece = b.udiv(width, lanes), b.urem(self.task, self.sideways)
        self.left, self.right = (b.mul(end, lanes) for end in self._share(piece, self.sideways, whole))
        ends_the_row = b.icmp_signed("==", b.add(piece, I64(1)), self.sideways)
        self.left_over = b.select(ends_the_row, b.urem(width, lanes), I64(0))
        self.lane_numbers = Vector(
            b, ir.Constant(ir.VectorType(I64, self.layout.lanes), list(range(self.layout.lanes))), np.int64
        )
        self.mask = self.lane_numbers.astype(np.int32) < self._splat(b.trunc(self.left_over, I32), np.int32)
        self.fixed: Values = {}
        self._compute(
            [n for n, change in enumerate(self.changes) if not change], self.fixed, self.starts, I64(0), False
        )
        self._loop(first, last, [], self._block)
        b.ret_void()

    def _block(self, block: Any, nothing: list[Any]) -> tuple[Any, list[Any]]:
        b, unrolled = self.builder, self.layout.unrolled
        top = b.mul(b.udiv(block, self.parts), self.rows)
        first, last = (b.add(top, end) for end in self._share(b.urem(block, self.parts), self.parts, self.rows))
        starts = list(self.starts)
        for number in self.columns:
            _, dtype, _, _, operand = self.instructions[number]
            starts[operand] = b.gep(starts[operand], [b.mul(b.mul(block, self.sizes[-1]), I64(dtype.itemsize))])

        def store_totals(totals: list[Any]) -> None:
            def store(vector: int, column: Any, masked: bool, _: list[Any]) -> list[Any]:
                for number, total in zip(self.columns, totals[vector * len(self.columns) :], strict=False):
                    self._store(number, starts, column, masked, Vector(b, total, self.instructions[number].dtype))
                return []

            self._across([], store)

        def run(row: Any, totals: list[Any]) -> tuple[Any, list[Any]]:
            places, rest = list[Any](), row
            for size in self.sizes[-2:0:-1]:
                places, rest = [b.urem(rest, size), *places], b.udiv(rest, size)
            places, pointers = [rest, *places], list(starts)
            for operand, strides in enumerate(self.strides):
                for place, stride in zip(places, strides, strict=False):
                    pointers[operand] = b.gep(pointers[operand], [b.mul(place, stride)])
            end = b.add(row, b.sub(self.sizes[-2], places[-1]))
            end = b.select(b.icmp_signed("<", end, last), end, last)

            def one_row(at: Any, totals: list[Any]) -> tuple[Any, list[Any]]:
                here = [b.gep(start, [b.mul(at, each[-2])]) for start, each in zip(pointers, self.strides, strict=True)]
                return b.add(at, I64(1)), self._row(here, totals)

            return end, self._loop(I64(0), b.sub(end, row), totals, one_row)

        # Each column's total stays in a register if the row is unrolled, and otherwise in its place in the result.
        empty = [self._neutral(number).value for number in self.columns]
        if self.columns and not unrolled:
            store_totals(empty)
        totals = self._loop(first, last, empty * unrolled, run)
        if totals:
            store_totals(totals)
        return b.add(block, I64(1)), []

    def _row(self, pointers: list[Any], totals: list[Any]) -> list[Any]:
        of_row, totals = dict(self.fixed), list(totals)
        of_vector: list[Values] = [{} for _ in range(self.layout.unrolled)]
        for turn in range(max(self.passes) + 1):
            now = [number for number, known in enumerate(self.passes) if known == turn]
            self._compute([number for number in now if self.changes[number] == 1], of_row, pointers, I64(0), False)
            ends = [n for n in now if self.changes[n] == 2 and self.instructions[n].kind in ("store", "column")]
            sums = [n for n, each in enumerate(self.instructions) if each.kind == "row" and self.passes[n] == turn + 1]
            if ends or sums:
                self._pass(ends, sums, of_row, of_vector, pointers, totals)
        return totals

    def _pass(
        self,
        ends: list[int],
        sums: list[int],
        of_row: Values,
        of_vector: list[Values],
        pointers: list[Any],
        totals: list[Any],
    ) -> None:
        needed = {argument for number in ends + sums for argument in self.instructions[number].arguments}
        for number in reversed(range(len(self.instructions))):
            if number in needed and self.changes[number] == 2:
                needed.update(self.instructions[number].arguments)

        def one_vector(vector: int, column: Any, masked: bool, running: list[Any]) -> list[Any]:
            values = of_vector[vector] if of_vector else {}
            values |= of_row
            self._compute(sorted(needed), values, pointers, column, masked)
            for number in ends:  # after every load, so that a result may take an operand's place
                kind, _, (argument,), combine, _ = self.instructions[number]
                value = values[argument]
                if kind == "column" and combine and totals:
                    index = vector * len(self.columns) + self.columns.index(number)
                    totals[index] = combine(value.holding(totals[index]), value).value
                    continue
                value = combine(self._load(number, pointers, column, masked), value) if combine else value
                self._store(number, pointers, column, masked, value)
            combined = []
            for number, total in zip(sums, running, strict=True):
                value, combine = values[self.instructions[number].arguments[0]], self.instructions[number].formula
                assert combine is not None
                value = self.mask.choose(value, self._neutral(number)) if masked else value
                combined.append(combine(value.holding(total), value).value)
            return combined

        lanes = self.layout.lanes
        for number, total in zip(sums, self._across([self._neutral(n).value for n in sums], one_vector), strict=True):
            _, dtype, _, combine, _ = self.instructions[number]
            assert combine is not None
            value = Vector(self.builder, total, dtype)
            for distance in (lanes >> shift for shift in range(1, lanes.bit_length())):
                value = combine(value, value.shuffled([lane ^ distance for lane in range(lanes)]))
            of_row[number] = value

    def _across(self, running: list[Any], body: Callable[[int, Any, bool, list[Any]], list[Any]]) -> list[Any]:
        """`body(vector, column, masked, running)` for each vector of a row."""
        lanes, unrolled, ragged = self.layout[:3]
        for vector in range(unrolled):
            running = body(vector, I64(vector * lanes), ragged and vector == unrolled - 1, running)
        if unrolled:
            return running
        running = self._loop(
            self.left,
            self.right,
            running,
            lambda at, so_far: (self.builder.add(at, I64(lanes)), body(0, at, False, so_far)),
        )
        return body(0, self.right, True, running) if ragged else running

    def _compute(self, numbers: list[int], values: Values, pointers: list[Any], column: Any, masked: bool) -> None:
        for number in numbers:
            kind, dtype, arguments, formula, operand = self.instructions[number]
            if number in values:
                continue
            if kind == "load":
                values[number] = self._load(number, pointers, column, masked)
            elif kind == "position":
                values[number] = self._addresses(operand, pointers, column)
            elif kind == "cast":
                values[number] = values[arguments[0]].astype(dtype)
            elif kind == "store":
                self._store(number, pointers, column, masked, values[arguments[0]])
            elif formula is not None:
                values[number] = formula(*(values[argument] for argument in arguments))

    # Memory

    def _load(self, number: int, pointers: list[Any], column: Any, masked: bool) -> Vector:
        b, (_, dtype, _, _, operand) = self.builder, self.instructions[number]
        stored = np.dtype(np.uint8) if dtype == BOOL else dtype
        kind, across = ir.VectorType(element_type(stored), self.layout.lanes), self.layout.across[operand]
        where, name = self._where(operand, kind, pointers, column)
        if across in ("fixed", "same"):
            return self._splat(b.load(where, align=1), stored).astype(dtype)
        if across == "next" and not masked:
            return Vector(b, b.load(where, align=1), stored).astype(dtype)
        name = f"llvm.masked.{'load' if across == 'next' else 'gather'}.{name}"
        return Vector(b, call(b, name, kind, [where, I32(1), self._wanted(masked), kind(None)]), stored).astype(dtype)

    def _store(self, number: int, pointers: list[Any], column: Any, masked: bool, vector: Vector) -> None:
        b, operand = self.builder, self.instructions[number].operand
        value, across = (
            vector.astype(np.uint8).value if vector.dtype == BOOL else vector.value,
            self.layout.across[operand],
        )
        where, name = self._where(operand, value.type, pointers, column)
        if across in ("fixed", "same"):
            b.store(b.extract_element(value, I32(0)), where, align=1)
        elif across == "next" and not masked:
            b.store(value, where, align=1)
        else:
            name = f"llvm.masked.{'store' if across == 'next' else 'scatter'}.{name}"
            call(b, name, ir.VoidType(), [value, where, I32(1), self._wanted(masked)])

    def _where(self, operand: int, kind: Any, pointers: list[Any], column: Any) -> tuple[Any, str]:
        """A pointer, or one for each lane, and the ending of the name of an intrinsic that takes it."""
        b, across = self.builder, self.layout.across[operand]
        if across == "far":
            addresses = self._addresses(operand, pointers, column).value
            return b.inttoptr(addresses, ir.VectorType(_POINTER, kind.count)), f"{suffix(kind)}.v{kind.count}p0"
        first = b.bitcast(pointers[operand], kind.element.as_pointer())
        return b.bitcast(b.gep(first, [column]), kind.as_pointer()) if across == "next" else first, f"{suffix(kind)}.p0"

    def _addresses(self, operand: int, pointers: list[Any], column: Any) -> Vector:
        b, stride = self.builder, self.strides[operand][-1]
        first = b.add(b.ptrtoint(pointers[operand], I64), b.mul(column, stride))
        return self._splat(first, np.int64) + self.lane_numbers * self._splat(stride, np.int64)

    def _wanted(self, masked: bool) -> Any:
        return (self.mask if masked else self.mask.like(1)).value

    # Plumbing

    def _splat(self, number: Any, dtype: Any) -> Vector:
        blank = ir.Constant(ir.VectorType(number.type, self.layout.lanes), None)
        return Vector(self.builder, self.builder.insert_element(blank, number, I32(0)), dtype).shuffled(
            [0] * self.layout.lanes
        )

    def _neutral(self, number: int) -> Vector:
        """What a sum or a maximum starts from."""
        _, dtype, _, combine, _ = self.instructions[number]
        blank = Vector(self.builder, ir.Constant(ir.VectorType(element_type(dtype), self.layout.lanes), None), dtype)
        return blank.like(0 if combine is operator.add else -math.inf if dtype.kind == "f" else np.iinfo(dtype).min)

    def _share(self, part: Any, parts: Any, size: Any) -> list[Any]:
        b = self.builder
        return [b.udiv(b.mul(end, size), parts) for end in (part, b.add(part, I64(1)))]

    def _loop(
        self, start: Any, stop: Any, carried: list[Any], body: Callable[[Any, list[Any]], tuple[Any, list[Any]]]
    ) -> list[Any]:
        """while index < stop: index, carried = body(index, carried)"""
        b, before = self.builder, self.builder.block
        inside, after = b.append_basic_block(), b.append_basic_block()
        b.cbranch(b.icmp_signed("<", start, stop), inside, after)
        b.position_at_end(inside)
        index, *running = (b.phi(value.type) for value in (start, *carried))
        following, changed = body(index, running)
        last = b.block
        b.cbranch(b.icmp_signed("<", following, stop), inside, after)
        b.position_at_end(after)
        results = [b.phi(value.type) for value in carried]
        for phi, old, new in zip(
            [index, *running, *results], [start, *carried * 2], [following, *changed * 2], strict=True
        ):
            phi.add_incoming(old, before)
            phi.add_incoming(new, last)
        return results
