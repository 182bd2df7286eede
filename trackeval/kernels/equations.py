"""The motion or the sensor of every mode, y = g(x) + noise, as compiled code sees it.

What is linear is data, in tables. The rest is source made from the model's formulas, and is compiled in.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple, cast

import numpy as np
from numba import types
from numba.extending import NativeValue, models, overload, register_model, typeof_impl, unbox

from trackeval.data import Array
from trackeval.kernels.algebra import clear, copy_matrix, dot
from trackeval.kernels.arrays import Matrix, Vector, as_row, call_back, entry, matrix, vector
from trackeval.kernels.elementary import FORMULA_FUNCTIONS, wrap
from trackeval.kernels.lanes import OPTIONS, Lanes, inlined, pasted, spread

_BY_NAME: dict[str, "Curves"] = {}
_TYPES: dict[str, types.Type] = {}
_NODES, _WEIGHTS = (0.0, 0.5, 0.5, 1.0, 0.0), (1 / 6, 1 / 3, 1 / 3, 1 / 6)  # of Runge and Kutta's stages


class Curve(NamedTuple):
    source: str  # defines `curve(x, t, terms, y, J)`; empty for a Python function, which is called back
    continuous: bool  # it gives dx/dt

    def slopes(self) -> Array:
        """(entry, 2) the row and the column of each entry of J that it fills in."""
        return np.array(re.findall(r"J\[(\d+), (\d+)\]", self.source), int).reshape(-1, 2)


@dataclass(frozen=True)
class Curves:
    """The distinct nonlinear functions of the modes. To Numba, each such set is a type of its own."""

    each: tuple[Curve, ...]

    @cached_property
    def name(self) -> str:
        return sha256(repr(self.each).encode()).hexdigest()[:16]


class Equations(NamedTuple):
    """Tabulated by row, then by mode. Steps at which the model is the same share a row."""

    row: Array  # (step,)
    matrix: Array  # (row, mode, y, x): F or H, with zeros where a curve gives y
    noise: Array  # (row, mode, y, y): Q or R
    offset: Array  # (row, mode, y)
    terms: Array  # (row, mode, term): the parts of its formulas that the state does not enter, then t, dt, substeps
    curve: Array  # (mode,) its place among `curves`; -1 for a linear mode
    angles: Array  # (y,) whether it wraps
    callback: int  # the address of what evaluates the Python functions
    curves: Curves | None

    @property
    def compiled_in(self) -> str:
        """What a kernel's compilation depends on, besides sizes."""
        return self.curves.name if self.curves else "linear"


@pasted
def evaluate(g: Equations, row: int, mode: int, x: Vector, y: Vector, J: Matrix | None) -> None:
    """y = g(x) and, unless J is None, its Jacobian."""
    evaluate_each(g.curves, g, row, mode, as_row(x), as_row(y), J)


def evaluate_each(
    curves: Curves | None, g: Equations, row: int, mode: int, x: Matrix, y: Matrix, J: Matrix | None
) -> None:
    """For each point that is a row of x. J is for a single point. `_compile` writes its body for each set of curves."""


@inlined
def linear_part(g: Equations, row: int, mode: int, x: Vector, y: Vector, J: Matrix | None) -> None:
    A, b = entry(g.matrix, row, mode, matrix(len(y), len(x))), entry(g.offset, row, mode, y)
    for a in range(len(y)):
        y[a] = dot(x, A[a]) + b[a]
    if J is not None:
        copy_matrix(A, J)


@inlined
def residual(g: Equations, a: int, value: Lanes, reference: Lanes) -> Lanes:
    return wrap(value - reference) if g.angles[a] else value - reference


class CurvesType(types.Dummy):
    """It has no value at run time."""


register_model(CurvesType)(models.OpaqueModel)
unbox(CurvesType)(lambda kind, curves, context: NativeValue(curves))


@typeof_impl.register(Curves)
def _type_of(curves: Curves, context: Any) -> types.Type:
    _BY_NAME[curves.name] = curves
    return CurvesType(curves.name)


@typeof_impl.register(Equations)
def _type_of_tables(g: Equations, context: Any) -> types.Type:
    """Remembered, as working it out at each call takes as long as filtering a short run."""
    if g.compiled_in not in _TYPES:
        _TYPES[g.compiled_in] = typeof_impl.dispatch(tuple)(g, context)
    return _TYPES[g.compiled_in]


@overload(evaluate_each, jit_options=cast(Any, OPTIONS | {"forceinline": True}), strict=False)
def _compile(curves: Any, g: Any, row: Any, mode: Any, x: Any, y: Any, J: Any) -> Callable[..., None]:
    each = () if curves == types.none else _BY_NAME[curves.name].each
    names: dict[str, Any] = {f"curve_{place}": _function(curve) for place, curve in enumerate(each)}
    names |= {"__name__": __name__, "linear": _linear}
    lines = ["def by_mode(curves, g, row, mode, x, y, J):"]
    lines += [f"if g.curve[mode] == {place}: return curve_{place}(g, row, mode, x, y, J)" for place in range(len(each))]
    exec("\n    ".join([*lines, "linear(g, row, mode, x, y, J)"]), names)
    return names["by_mode"]


def _function(curve: Curve) -> Callable[..., None]:
    if not curve.source:
        return _called_back
    names: dict[str, Any] = FORMULA_FUNCTIONS | {"__name__": __name__}
    exec(curve.source, names)
    # Code loaded from the disk is linked by name, so no two models may share one.
    names["curve"].__qualname__ = f"curve_{Curves((curve,)).name}"
    formulas = inlined(names["curve"])

    @inlined
    def at_each(g: Equations, row: int, mode: int, x: Matrix, y: Matrix, J: Matrix | None) -> None:
        for p in range(len(x)):
            linear_part(g, row, mode, x[p], y[p], J)  # the compiler drops the rows that formulas then replace
            formulas(x[p], 0.0, g.terms[row, mode], y[p], J)

    return _integrated(formulas, curve.slopes()) if curve.continuous else at_each


@inlined
def _linear(g: Equations, row: int, mode: int, x: Matrix, y: Matrix, J: Matrix | None) -> None:
    for p in range(len(x)):
        linear_part(g, row, mode, x[p], y[p], J)


@inlined
def _called_back(g: Equations, row: int, mode: int, x: Matrix, y: Matrix, J: Matrix | None) -> None:
    _linear(g, row, mode, x, y, J)
    for p in range(len(x)):
        call_back(g.callback, row, mode, x[p], y[p], J)


def _integrated(rate: Callable[..., None], entries: Array) -> Callable[..., None]:
    @inlined
    def runge_kutta(g: Equations, row: int, mode: int, x: Matrix, y: Matrix, J: Matrix | None) -> None:
        """The classical method. J goes through the same stages, with dJ/dt = A J, so it is exact.

        Several points are integrated side by side, which keeps the processor busy while each waits for its last stage.
        """
        points, n, terms = len(x), len(x[0]), g.terms[row, mode]
        substeps = int(terms[-1])
        h, start = terms[-2] / substeps, terms[-3] - terms[-2]
        base, point, slope = matrix(points, n), matrix(points, n), vector(n)
        base_J, point_J, slope_J, A = matrix(n, n), matrix(n, n), matrix(n, n), matrix(n, n)
        _linear(g, row, mode, x, y, J)  # the identity, on the components that the mode has
        clear(as_row(slope))
        for substep in range(substeps):
            _begin(y, base, point)
            if J is not None:
                _begin(J, base_J, point_J)
            for stage in range(4):
                t = spread(start + (substep + _NODES[stage]) * h)
                weight, ahead = _WEIGHTS[stage] * h, _NODES[stage + 1] * h
                for p in range(points):
                    if J is None:
                        rate(point[p], t, terms, slope, None)
                    else:
                        rate(point[p], t, terms, slope, A)
                    _advance(slope, weight, y[p], ahead, base[p], point[p])
                if J is not None:
                    clear(slope_J)
                    for place in range(len(entries)):
                        i, k = entries[place, 0], entries[place, 1]
                        for j in range(n):
                            slope_J[i, j] += A[i, k] * point_J[k, j]
                    for i in range(n):
                        _advance(slope_J[i], weight, J[i], ahead, base_J[i], point_J[i])

    return runge_kutta


@inlined
def _begin(y: Matrix, base: Matrix, point: Matrix) -> None:
    copy_matrix(y, base)
    copy_matrix(y, point)


@inlined
def _advance(slope: Vector, weight: float, y: Vector, ahead: float, base: Vector, point: Vector) -> None:
    """Adds a stage's slope to the sum y, and gives the point of the next stage."""
    for i in range(len(y)):
        y[i] += weight * slope[i]
        point[i] = base[i] + ahead * slope[i]
