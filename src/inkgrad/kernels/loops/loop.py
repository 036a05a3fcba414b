"""Describing a fused loop, fitting it to its operands' strides, and launching it.

A loop visits `size` elements as rows and columns. Columns fill the vector registers; rows are shared among threads.
It may reduce each row to one number and go on computing with that, and it may reduce blocks of rows to one row.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from inkgrad.kernels.loops.formulas import Formula
from inkgrad.kernels.loops.writer import Instruction, Layout, write
from inkgrad.kernels.runtime.blocks import LANES
from inkgrad.kernels.runtime.compiler import compile_generated
from inkgrad.kernels.runtime.program import Word, recorder
from inkgrad.kernels.runtime.views import Steps, View, constant, merged, split

_WORK_IN_A_TASK = 12_000  # loads, stores and every third instruction, over all elements
_addresses: dict[tuple[Layout, tuple[Instruction, ...]], int] = {}


class Loop:
    """Methods that give a value return its number. `columns`, `groups` and `parts` matter only to reductions."""

    def __init__(self, size: int, columns: int | None = None, groups: int = 1, parts: int | None = None) -> None:
        self.size, self.columns, self.groups, self.parts = size, columns, groups, parts
        self.instructions: list[Instruction] = []
        self.operands: list[View] = []

    def load(self, view: View) -> int:
        return self._add("load", view.dtype, view=view)

    def position(self, steps: Steps) -> int:
        """The offset that `steps` has reached."""
        return self._add("position", np.dtype(np.int64), view=_NOWHERE._replace(steps=steps))

    def apply(self, formula: Formula, dtype: np.dtype[Any], *arguments: int) -> int:
        return self._add("apply", dtype, arguments, formula)

    def cast(self, value: int, dtype: np.dtype[Any]) -> int:
        return value if self.instructions[value].dtype == dtype else self._add("cast", dtype, (value,))

    def reduce_row(self, combine: Formula, value: int) -> int:
        return self._add("row", self.instructions[value].dtype, (value,), combine)

    def reduce_columns(self, combine: Formula, value: int, out: View) -> None:
        """The rows make `groups` equal groups, and each of those `parts` blocks. `out` is (groups, parts, columns)."""
        self._add(
            "column", out.dtype, (value,), combine, out._replace(steps=((self.size // out.shape[-1], 0), *_along(out)))
        )

    def store(self, view: View, value: int) -> None:
        self._add("store", view.dtype, (value,), view=view)

    def launch(self) -> None:
        sizes = common_loops(self.size, [view.steps for view in self.operands], self.columns)
        assert sizes is not None
        strides = [
            [axis[0][1] * view.dtype.itemsize if axis else 0 for axis in split(view.steps, sizes)]
            for view in self.operands
        ]
        kinds = {instruction.kind for instruction in self.instructions}
        if len(sizes) > 2 and sizes[-2] < min(8, sizes[-3]) and "column" not in kinds:  # longer runs between divisions
            for each in (sizes, *strides):
                each[-3], each[-2] = each[-2], each[-3]
        columns, rows, lanes = sizes[-1], self.size // sizes[-1], LANES if self.size > 1 else 1
        vectors, reduces = -(-columns // lanes), bool(kinds & {"row", "column"})
        unrolled = vectors if vectors <= (8 if reduces else 4 if rows > 1 else 0) else 0
        across = [
            "fixed"
            if not any(each)
            else "same"
            if not each[-1]
            else "next"
            if each[-1] == view.dtype.itemsize
            else "far"
            for view, each in zip(self.operands, strides, strict=True)
        ]
        layout = Layout(lanes, unrolled, columns % lanes > 0, len(sizes) - 1, tuple(across))

        work = self.size * (sum(mode != "fixed" for mode in across) + len(self.instructions) // 3)
        wanted = 1 if work < 2 * _WORK_IN_A_TASK else 2 if work < 64 * _WORK_IN_A_TASK else 8
        parts = self.parts or min(wanted, rows)
        down = min(wanted, self.groups * parts)
        sideways = 1 if unrolled or "row" in kinds else max(1, min(wanted // down, columns // lanes))
        words: list[Word] = [down, sideways, self.groups * parts, parts, rows // self.groups, *sizes]
        for view, each in zip(self.operands, strides, strict=True):
            words += [0 if view.buffer is _NOWHERE.buffer else view, *each]
        recorder().call(_compiled(layout, tuple(self.instructions)), down * sideways, [recorder().table(words)])

    def _add(
        self,
        kind: str,
        dtype: np.dtype[Any],
        arguments: tuple[int, ...] = (),
        formula: Formula | None = None,
        view: View | None = None,
    ) -> int:
        self.instructions.append(
            Instruction(kind, dtype, arguments, formula, -1 if view is None else len(self.operands))
        )
        self.operands += [] if view is None else [view]
        return len(self.instructions) - 1


_NOWHERE = constant(np.zeros((), np.uint8))


def _along(out: View) -> Steps:
    return merged([(out.shape[-1], 1)])


def common_loops(size: int, operands: Iterable[Steps], columns: int | None = None) -> list[int] | None:
    """Nested loops in which every operand moves by fixed strides: two or more, the last over the columns."""
    cuts = {size, columns or size}
    for steps in operands:
        cuts.update(math.prod(count for count, _ in steps[start:]) for start in range(1, len(steps)))
    chain = sorted(cuts)
    if chain[0] != (columns or chain[0]) or any(outer % inner for inner, outer in itertools.pairwise(chain)):
        return None
    return [outer // inner for inner, outer in itertools.pairwise([1, *chain, *[size] * (len(chain) == 1)])][::-1]


def _compiled(layout: Layout, instructions: tuple[Instruction, ...]) -> int:
    if (layout, instructions) not in _addresses:
        named: Sequence[Any] = [
            (*each[:3], each.formula and each.formula.__name__, each.operand) for each in instructions
        ]
        address = compile_generated(repr((layout, named)), lambda name: write(name, layout, instructions))
        _addresses[layout, instructions] = address
    return _addresses[layout, instructions]
