"""exp, log and trigonometry on lanes, to rounding error. The C library's take one run at a time."""

from collections.abc import Callable
from math import factorial, inf, nan, pi, tan
from typing import Any

import numpy as np

from trackeval.kernels.lanes import Lanes, exponent, inlined, maximum, minimum, power_of_two, rint, spread, sqrt, where

# ln 2 in two parts, so that whole multiples of the first are exact.
_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06
_LN2 = _LN2_HIGH + _LN2_LOW
_TAN_EIGHTH = tan(pi / 8)


def _economised(taylor: Callable[[int], float], low: float, high: float, terms: int) -> tuple[float, ...]:
    """Coefficients, highest power first. Lanczos's economisation drops higher powers by Chebyshev polynomials."""
    coefficients = np.array([taylor(k) for k in reversed(range(2 * terms))])
    for degree in range(2 * terms - 1, terms - 1, -1):
        roots = (high + low) / 2 + (high - low) / 2 * np.cos(pi * (np.arange(degree) + 0.5) / degree)
        coefficients = (coefficients - coefficients[0] * np.poly(roots))[1:]
    return tuple(coefficients.tolist())


# All but the first are series in the square of their argument.
_EXP = _economised(lambda k: 1 / factorial(k), -_LN2 / 2, _LN2 / 2, 12)
_ATANH = _economised(lambda k: 1 / (2 * k + 1), 0, _TAN_EIGHTH**4, 8)
_ATAN = _economised(lambda k: (-1) ** k / (2 * k + 1), 0, _TAN_EIGHTH**2, 11)
_COS = _economised(lambda k: (-1) ** k / factorial(2 * k), 0, pi**2 / 4, 9)
_SINC = _economised(lambda k: (-1) ** k / factorial(2 * k + 1), 0, pi**2 / 4, 9)
_SINC_SLOPE = _economised(lambda k: -((-1) ** k) * (2 * k + 2) / factorial(2 * k + 3), 0, pi**2 / 4, 8)


@inlined
def _series(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """Horner's rule on every other power: two short chains finish sooner than one long one."""
    square = x * x
    upper, lower = coefficients[0] * square + coefficients[2], coefficients[1] * square + coefficients[3]
    for place in range(4, len(coefficients) - 1, 2):
        upper, lower = upper * square + coefficients[place], lower * square + coefficients[place + 1]
    return (upper * x + lower) * x + coefficients[-1] if len(coefficients) % 2 else upper * x + lower


@inlined
def exp(x: Lanes) -> Lanes:
    """For x up to 709. Below -700 it is 0: smaller numbers would slow the processor down."""
    k = rint(x * (1 / _LN2))
    return where(x < -700.0, 0.0, _series(x - k * _LN2_HIGH - k * _LN2_LOW, _EXP) * power_of_two(k))


@inlined
def log(x: Lanes) -> Lanes:
    """For finite positive x; NaN for the rest."""
    k = exponent(x * 2**0.5)
    s = (x - power_of_two(k)) / (x + power_of_two(k))
    return where(x > 0, k * _LN2, nan) + 2 * s * _series(s * s, _ATANH)


@inlined
def _reduced(x: Lanes) -> tuple[Lanes, Lanes]:
    """x less its whole half turns, and -1 to the power of their number."""
    half_turns = rint(x * (1 / pi))
    return x - half_turns * pi, _parity(half_turns)


@inlined
def _parity(whole: Lanes) -> Lanes:
    return where(rint(whole * 0.5) * 2 == whole, 1.0, -1.0)


@inlined
def cos(x: Lanes) -> Lanes:
    r, sign = _reduced(x)
    return sign * _series(r * r, _COS)


@inlined
def sin(x: Lanes) -> Lanes:
    r, sign = _reduced(x)
    return sign * r * _series(r * r, _SINC)


@inlined
def sin_over(x: Lanes) -> Lanes:
    """sin(x) / x, at 0 too."""
    r, _ = _reduced(x)
    return where(r == x, _series(r * r, _SINC), sin(x) / x)


@inlined
def sin_over_slope(x: Lanes) -> Lanes:
    r, _ = _reduced(x)
    return where(r == x, r * _series(r * r, _SINC_SLOPE), (cos(x) - sin_over(x)) / x)


@inlined
def atan2(y: Lanes, x: Lanes) -> Lanes:
    small, large = minimum(abs(x), abs(y)), maximum(abs(y), abs(x))
    wide = small > _TAN_EIGHTH * large
    t = where(wide, small - large, small) / where(wide, small + large, where(large == 0, 1.0, large))
    angle = t * _series(t * t, _ATAN) + where(wide, pi / 4, 0.0)
    angle = where(abs(y) > abs(x), pi / 2 - angle, angle)
    angle = where(x < 0, pi - angle, angle)
    return where(y < 0, -angle, angle)


@inlined
def floor(x: Lanes) -> Lanes:
    return rint(x) - where(rint(x) > x, 1.0, 0.0)


@inlined
def wrap(angle: Lanes) -> Lanes:
    """Into [-π, π]."""
    return angle - 2 * pi * rint(angle * (1 / (2 * pi)))


@inlined
def _any_exp(x: Lanes) -> Lanes:
    return where(x > 709.0, inf, exp(x))


@inlined
def _power(base: Lanes, to: Lanes) -> Lanes:
    size = where(base == 0, where(to > 0, 0.0, where(to == 0, 1.0, inf)), _any_exp(to * log(abs(base))))
    return where(base < 0, where(rint(to) == to, _parity(to) * size, nan), size)


@inlined
def _whole_power(base: Lanes, to: int) -> Lanes:
    product = base
    for _ in range(1, to):
        product *= base
    return product


# What the source made from a model's formulas may call.
FORMULA_FUNCTIONS: dict[str, Any] = {
    "sin": sin,
    "cos": cos,
    "sin_over": sin_over,
    "sin_over_slope": sin_over_slope,
    "atan2": atan2,
    "exp": _any_exp,
    "log": log,
    "sqrt": sqrt,
    "tanh": inlined(lambda x: 1 - 2 / (_any_exp(2 * x) + 1)),
    "floor": floor,
    "finite_or_zero": inlined(lambda x: where(abs(x) < inf, x, 0.0)),
    "power": _power,
    "whole_power": _whole_power,
    "where": where,
    "number": spread,
    "nan": nan,
}
