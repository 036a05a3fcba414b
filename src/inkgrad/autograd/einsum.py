"""Einstein's notation, done by permuting, multiplying matrices and summing."""

import math
import re
from typing import Any

from inkgrad.autograd.tensor import Tensor, as_tensor
from inkgrad.autograd.trace import together
from inkgrad.errors import ShapeError
from inkgrad.ops.node import Op

_FORM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")
_UNNAMED = "αβγδεζηθικλμνξπρστυφχψωабвгдежзи"  # for the axes that "..." stands for


def einsum(equation: str, *operands: Any) -> Tensor:
    """As NumPy's: einsum("bqd,bkd->bqk", q, k). The operands are multiplied from left to right."""
    tensors = [as_tensor(operand) for operand in operands]
    if not (tensors and isinstance(equation, str)):
        raise ShapeError("einsum takes an equation, and then its tensors")
    return together(tensors[0].apply, _EINSUM, (equation.replace(" ", ""),), *tensors[1:])


def _einsum(*inputs: Any) -> Tensor:
    *tensors, equation = inputs
    terms, wanted = _parse(equation, [tensor.ndim for tensor in tensors])
    sizes: dict[str, int] = {}
    for term, tensor in zip(terms, tensors, strict=True):
        for letter, size in zip(term, tensor.shape, strict=True):
            if size != sizes.setdefault(letter, size) and 1 not in (size, sizes[letter]):
                raise ShapeError(f"in {equation!r}, {letter} is both {sizes[letter]} and {size}")
            sizes[letter] = sizes[letter] if size == 1 else size
    pairs = [
        _diagonal(x.broadcast_to([sizes[letter] for letter in term]), term)
        for x, term in zip(tensors, terms, strict=True)
    ]
    x, letters = pairs[0]
    for index, (other, theirs) in enumerate(pairs[1:], start=2):
        later = wanted + "".join(terms[index:])
        shared = [letter for letter in letters if letter in theirs]
        stack, inner = (
            [letter for letter in shared if letter in later],
            [letter for letter in shared if letter not in later],
        )
        left, right = (
            [letter for letter in side if letter not in shared and letter in later] for side in (letters, theirs)
        )
        a, b = _grouped(x, letters, [stack, left, inner], sizes), _grouped(other, theirs, [stack, inner, right], sizes)
        letters = "".join(stack + left + right)
        x = (a @ b if inner else a * b).reshape([sizes[letter] for letter in letters])
    return _grouped(x, letters, [[letter] for letter in wanted], sizes)


def _parse(equation: str, ranks: list[int]) -> tuple[list[str], str]:
    given, arrow, wanted = equation.partition("->")
    terms = given.split(",")
    if len(terms) != len(ranks) or not all(map(_FORM.fullmatch, [*terms, wanted])):
        raise ShapeError(f"{equation!r} is not an equation for {len(ranks)} tensors")
    unnamed = [rank - len(term) + 3 if "..." in term else 0 for term, rank in zip(terms, ranks, strict=True)]
    terms = [term.replace("...", _UNNAMED[: max(count, 0)][::-1]) for term, count in zip(terms, unnamed, strict=True)]
    once = "".join(sorted(letter for letter in given if letter.isalpha() and given.count(letter) == 1))
    wanted = (wanted if arrow else "..." + once).replace("...", _UNNAMED[: max(unnamed)][::-1])
    if list(map(len, terms)) != ranks or len(set(wanted)) < len(wanted) or not set(wanted) <= set("".join(terms)):
        raise ShapeError(f"{equation!r} does not fit tensors with {ranks} axes")
    return terms, wanted


def _diagonal(x: Tensor, letters: str) -> tuple[Tensor, str]:
    """With each letter only once."""
    unique = "".join(dict.fromkeys(letters))
    if unique == letters:
        return x, letters
    along = {
        letter: tuple(x.shape[letters.index(letter)] if other == letter else 1 for other in unique) for letter in unique
    }
    return x[tuple(x.positions(along[letter]) for letter in letters)], unique


def _grouped(x: Tensor, letters: str, groups: list[list[str]], sizes: dict[str, int]) -> Tensor:
    """An axis for each group of letters, summed over the letters that are in none."""
    kept = [letter for group in groups for letter in group]
    if gone := [axis for axis, letter in enumerate(letters) if letter not in kept]:
        x = x.sum(gone)
    order = [letter for letter in letters if letter in kept]
    return x.permute([order.index(letter) for letter in kept]).reshape(
        [math.prod(sizes[each] for each in group) for group in groups]
    )


_EINSUM = Op("einsum", body=_einsum)
