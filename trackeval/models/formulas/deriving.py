"""SymPy's part: the Jacobian, and straight-line source with each common term worked out once."""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
from sympy import Expr, Function, Rational, Symbol, cos, exp, log, pi, sin, sqrt, tanh

from trackeval.models.formulas.parsing import OPERATORS


class Piecewise(Function):
    """With a slope of 0 at its jumps, where SymPy's own would give Dirac's delta."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return sympy.S.Zero


class floor(Piecewise): ...


class less(Piecewise): ...


class less_or_equal(Piecewise): ...


class equal(Piecewise): ...


class where(Function):
    def _eval_derivative(self, symbol: Symbol) -> Expr:
        """SymPy's hook for a rule other than the chain rule, which would multiply an unused NaN by 0."""
        condition, *branches = self.args
        chosen, otherwise = (each.diff(symbol) for each in branches)
        return chosen if chosen == otherwise else where(condition, chosen, otherwise)


class atan2(Function):
    def fdiff(self, argindex: int = 1) -> Expr:
        y, x = self.args
        return (x if argindex == 1 else -y) / (x**2 + y**2)


class power(Function):
    def fdiff(self, argindex: int = 1) -> Expr:
        """SymPy's own divides by the base, even where that is 0."""
        base, to = self.args
        at_zero, elsewhere = (where(equal(to, 1), 1, 0), to * self / base) if argindex == 1 else (0, self * log(base))
        return where(equal(base, 0), at_zero, elsewhere)


class finite_or_zero(Function): ...


class saturating(Function):
    """A negative power of what may overflow. Its slope is put so that it does not square that."""

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        base, to = self.args
        return to * self * finite_or_zero(change / base) if (change := base.diff(symbol)) != 0 else change


class sin_over(Function):
    def fdiff(self, argindex: int = 1) -> Expr:
        return Function("sin_over_slope")(*self.args)


# Each function of a formula, in terms of the few that compiled code has.
_MEANINGS: dict[str, Callable[..., Expr]] = OPERATORS | {
    "sin": sin, "cos": cos, "tanh": tanh, "exp": exp, "log": log, "sqrt": sqrt, "floor": floor,
    "atan2": atan2, "sin_over": sin_over, "where": where, "<": less, "<=": less_or_equal,
    "**": lambda a, b: a**b if b.is_Rational else power(a, b),
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: less_or_equal(b, a),
    "tan": lambda a: sin(a) / cos(a),
    "asin": lambda a: atan2(a, sqrt((1 - a) * (1 + a))),
    "acos": lambda a: atan2(sqrt((1 - a) * (1 + a)), a),
    "atan": lambda a: atan2(a, 1),
    "sinh": lambda a: (exp(a) - exp(-a)) / 2,
    "cosh": lambda a: (exp(a) + exp(-a)) / 2,
    "log10": lambda a: log(a) / log(10),
    "abs": lambda a: where(less(a, 0), -a, a),
    "sign": lambda a: where(less(a, 0), -1, where(less(0, a), 1, 0)),
    "sinc": lambda a: sin_over(pi * a),
    "wrap": lambda a: a - 2 * pi * floor(a / (2 * pi) + Rational(1, 2)),
    "hypot": lambda a, b: sqrt(a**2 + b**2),
    "min": lambda a, b: where(less(b, a), b, a),
    "max": lambda a, b: where(less(a, b), b, a),
}  # fmt: skip


def derive(shapes: Sequence[tuple[int, tuple[Any, ...]]]) -> str:
    """The source of `curve`. It holds no text of the user's, only operations and indices."""
    values = {f"y[{row}]": _expression(*shape) for row, shape in shapes}
    slopes = {
        f"J[{row}, {symbol.name[2:-1]}]": _slope(value, symbol)
        for (row, _), value in zip(shapes, values.values(), strict=True)
        for symbol in sorted(value.free_symbols, key=str)
        if _varies(symbol)
    }
    common, results = sympy.cse([*values.values(), *slopes.values()], sympy.numbered_symbols("c"))
    for_values = set().union(*(each.free_symbols for each in results[: len(values)]))
    for symbol, expression in reversed(common):
        for_values |= expression.free_symbols if symbol in for_values else set()

    lines: dict[bool, list[str]] = {True: [], False: ["pass"]}
    for target, expression in [*common, *zip(values | slopes, results, strict=True)]:
        lines[target in for_values or target in values].append(f"{target} = {_source(expression)}")
    body = [*lines[True], "if J is not None:", *(f"    {line}" for line in lines[False])]
    return "\n    ".join(["def curve(x, t, terms, y, J):", *body]) + "\n"


def _slope(value: Expr, symbol: Symbol) -> Expr:
    """The chain rule can give 0/0 where there is a slope: in sqrt(max(x, 0)), 1/(1 + exp(x)) or x*hypot(x, y).

    In such formulas, a quotient with no finite value counts as 0. A plain range still has no slope at the sensor.
    """
    saturated = value.replace(_divides_by_an_exp, lambda part: saturating(*part.args))
    slope = saturated.diff(symbol).replace(saturating, sympy.Pow)
    return (
        slope.replace(_is_quotient, finite_or_zero) if value.has(where, power) or value.find(_scales_a_root) else slope
    )


def _divides_by_an_exp(part: Expr) -> bool:
    return part.is_Pow and part.exp.is_negative and part.base.has(exp)


def _scales_a_root(part: Expr) -> bool:
    roots = (each for each in part.atoms(sympy.Pow) if each.exp.is_positive and not each.exp.is_Integer)
    return part.is_Mul and sum(map(_varies, part.args)) > 1 and any(map(_varies, roots))


def _is_quotient(part: Expr) -> bool:
    return part.is_Mul and any(each.is_Pow and each.exp.is_negative and _varies(each) for each in part.args)


def _varies(part: Expr) -> bool:
    return any(symbol.name.startswith("x[") for symbol in part.free_symbols)


def _expression(operation: str, *operands: Any) -> Expr:
    match operation:
        case "x":
            return Symbol(f"x[{operands[0]}]")
        case "term":
            return Symbol(f"number(terms[{operands[0]}])")
        case "t":
            return Symbol("t")
        case "exact":
            return Rational(operands[0])
    return _MEANINGS[operation](*(_expression(*each) for each in operands))


def _source(expression: Expr) -> str:
    if expression.is_Symbol:
        return expression.name
    if not expression.free_symbols and not expression.has(Piecewise, where, atan2, power, sin_over):
        return f"number({float(expression) if expression.is_real else 'nan'})"
    name, parts = type(expression).__name__, [_source(each) for each in expression.args]
    if sign := {"Add": "+", "Mul": "*", "less": "<", "less_or_equal": "<=", "equal": "=="}.get(name):
        return f"({f' {sign} '.join(parts)})"
    if name != "Pow":
        return f"{name}({', '.join(parts)})"
    to = expression.exp
    if not (2 * to).is_Integer:
        return f"power({', '.join(parts)})"
    base, times = parts[0] if to.is_Integer else f"sqrt({parts[0]})", abs(to.p)
    raised = base if times == 1 else f"whole_power({base}, {times})"
    return raised if to > 0 else f"(1.0 / {raised})"
