"""The elementwise functions, on vectors. float32 has series that stay in registers; float64 asks the C library."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from inkgrad.kernels.loops.vectors import Vector

Formula = Callable[..., Vector]
_LN2_HEAD = 0.693359375  # so short that its product with an exponent is exact
_ROUNDER = 1.5 * 2**23  # a float32 this large has no room for a fraction


def same(x: Vector) -> Vector:
    return x


def where(condition: Vector, a: Vector, b: Vector) -> Vector:
    return condition.choose(a, b)


def maximum(a: Vector, b: Vector) -> Vector:
    """NaN if either is."""
    return ((a > b) | a.differs(a)).choose(a, b)


def relu(x: Vector) -> Vector:
    return (x < 0).choose(0, x)  # this way round, NaN stays NaN


def absolute(x: Vector) -> Vector:
    return x.intrinsic("fabs") if x.dtype.kind == "f" else (x < 0).choose(-x, x)


def sqrt(x: Vector) -> Vector:
    return x.intrinsic("sqrt")


def floor(x: Vector) -> Vector:
    return x.intrinsic("floor")


def power(a: Vector, b: Vector) -> Vector:
    return a.by_library("pow", b)


def exp(x: Vector) -> Vector:
    if x.dtype != np.float32:
        return x.by_library("exp")
    rest, half_power = _split_exp(_clamp(x, -87.5, 89))  # below that are only denormal numbers, which are slow
    return _fma(rest, 2, 2) * half_power


def tanh(x: Vector) -> Vector:
    if x.dtype != np.float32:
        return x.by_library("tanh")
    x = _clamp(x, -10, 10)
    rest, half_power = _split_exp(x + x)
    half = _fma(rest, half_power, half_power - 0.5)  # (exp(2x) - 1) / 2, with all its digits near 0
    return half / (half + 1)


def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(-x))


def log(x: Vector) -> Vector:
    if x.dtype != np.float32:
        return x.by_library("log")
    # x = m * 2**e with m near 1, and log(m) = 2 * atanh(s).
    denormal, root_half = x < 2.0**-126, int(np.float32(0.5**0.5).view(np.int32))
    bits = denormal.choose(x * 2.0**24, x).view(np.int32) + ((127 << 23) - root_half)
    e = (bits >> 23).astype(np.float32) - denormal.choose(x.like(127 + 24), 127)
    m = ((bits & (1 << 23) - 1) + root_half).view(np.float32)
    s = (m - 1) / (m + 1)
    y = _fma(e, math.log(2), s * _polynomial(s * s, [2 / n for n in (1, 3, 5, 7, 9)]))
    return (x > 0).choose((x < math.inf).choose(y, x), x.equals(0).choose(x.like(-math.inf), math.nan))


def log1p(x: Vector) -> Vector:
    rounded = 1 + x  # the ratio below undoes this rounding
    return (rounded.equals(1) | x.equals(math.inf)).choose(x, log(rounded) * (x / (rounded - 1)))


def sin(x: Vector) -> Vector:
    return _wave(x, 0.0) if x.dtype == np.float32 else x.by_library("sin")


def cos(x: Vector) -> Vector:
    return _wave(x, 0.5) if x.dtype == np.float32 else x.by_library("cos")


def erf(x: Vector) -> Vector:
    """tanh(x * p(x**2)), with p fitted here by least squares to within 1e-7."""
    if x.dtype != np.float32:
        return x.by_library("erf")
    at = np.linspace(0.01, 4, 400)
    exact = np.array([math.erf(point) for point in at])
    p = np.polynomial.polynomial.polyfit(at**2, np.arctanh(exact) / at, 6, w=(1 - exact**2) * at / exact)
    x = _clamp(x, -4.5, 4.5)
    return tanh(x * _polynomial(x * x, p.tolist()))


def mix(bits: Vector, part: Vector) -> Vector:
    """Stir one more number into 64 random bits, by SplitMix64's rule."""
    bits = bits + part + 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> 31


def uniform(stream: Vector, element: Vector) -> Vector:
    """A float32 in [0, 1) for each element of a stream. MurmurHash3's mixing, in 32 bits to fill the registers."""
    bits = (element.astype(np.uint32) + stream.astype(np.uint32)) * 0x9E3779B1
    bits = (bits ^ bits >> 16 ^ (stream >> 32).astype(np.uint32)) * 0x85EBCA6B
    bits = (bits ^ bits >> 13) * 0xC2B2AE35
    return ((bits ^ bits >> 16) >> 8).astype(np.int32).astype(np.float32) * 2.0**-24


def _split_exp(x: Vector) -> tuple[Vector, Vector]:
    """exp(x) = (1 + rest) * 2**n, with a small rest. Returns (rest, 2**(n - 1))."""
    rounded = _fma(x, 1 / math.log(2), _ROUNDER + 126)  # its lowest bits are now the exponent of 2**(n - 1)
    n = rounded - (_ROUNDER + 126)
    r = _fma(n, _LN2_HEAD - math.log(2), _fma(n, -_LN2_HEAD, x))
    rest = _fma(r * r, _polynomial(r, [1 / math.factorial(k) for k in range(2, 8)]), r)
    return rest, (rounded.view(np.int32) << 23).view(np.float32)


def _wave(x: Vector, shift: float) -> Vector:
    """sin(x + shift * pi). Whole half-turns come off in float64."""
    wide = x.astype(np.float64)
    turns = (wide * (1 / math.pi) + shift).intrinsic("rint")
    r = (wide - (turns - shift) * math.pi).astype(np.float32)
    y = r * _polynomial(r * r, [(-1) ** k / math.factorial(2 * k + 1) for k in range(7)])
    return (turns * 0.5).intrinsic("rint").equals(turns * 0.5).choose(y, -y)


def _clamp(x: Vector, low: float, high: float) -> Vector:
    x = (x < low).choose(low, x)
    return (x > high).choose(high, x)


def _fma(a: Vector, b: Vector | float, c: Vector | float) -> Vector:
    """a * b + c, in one instruction where the processor has it."""
    return a.intrinsic("fmuladd", b, c)


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = _fma(total, x, coefficient)
    return total
