"""Rows of decimal numbers, parsed by a kernel: np.loadtxt takes several times as long."""

import math

import numpy as np
from numpy.typing import NDArray

from inkgrad.kernels.compiler import helper
from inkgrad.kernels.launch import Kernel
from inkgrad.kernels.pointers import Bytes, Doubles, Floats

NEWLINE, PLUS, MINUS, POINT, ZERO, NINE, BIG_E, SMALL_E = b"\n+-.09Ee"
MAX_POWER = 64
POWERS = 10.0 ** np.arange(-MAX_POWER, MAX_POWER + 1)


def parse(lines: list[str], separator: str, width: int) -> NDArray[np.float32]:
    """(lines, width) numbers. NaN stands for any other cell, and fills a row that is too short or too long."""
    text = np.frombuffer("\n".join([*lines, ""]).encode(), np.uint8)
    numbers = np.empty((len(lines), width), np.float32)
    _parse(1, text, POWERS, numbers, ord(separator), len(lines), width)
    return numbers


@Kernel
def _parse(
    task: int, scratch: Floats, text: Bytes, powers: Doubles, out: Floats, separator: int, rows: int, width: int
) -> None:
    at = -1  # the separator or newline before the next cell
    for row in range(rows):
        cells = 0
        while cells == 0 or text[at] != NEWLINE:
            value, at = _number(text, at + 1, powers)
            while text[at] != separator and text[at] != NEWLINE:
                value, at = math.nan, at + 1
            if cells < width:
                out[row * width + cells] = value
            cells += 1
        if cells != width:
            for column in range(width):
                out[row * width + column] = math.nan


@helper
def _number(text: Bytes, at: int, powers: Doubles) -> tuple[float, int]:
    """The number that starts at `at`, such as -1.5e-3, and where it ends."""
    negative = text[at] == MINUS
    start = at + negative
    value, at = _digits(text, start, 0.0)
    count, power = at - start, 0.0
    if text[at] == POINT:
        start = at + 1
        value, at = _digits(text, start, value)
        count, power = count + at - start, float(start - at)
    if text[at] == SMALL_E or text[at] == BIG_E:
        sign = text[at + 1]
        start = at + 1 + (sign in (PLUS, MINUS))
        exponent, at = _digits(text, start, 0.0)
        count, power = min(count, at - start), power + (-exponent if sign == MINUS else exponent)
    if count == 0 or abs(power) > MAX_POWER:
        return math.nan, at
    return (-value if negative else value) * powers[MAX_POWER + int(power)], at


@helper
def _digits(text: Bytes, at: int, value: float) -> tuple[float, int]:
    while ZERO <= text[at] <= NINE:
        value, at = value * 10 + (text[at] - ZERO), at + 1
    return value, at
