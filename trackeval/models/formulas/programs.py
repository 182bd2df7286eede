"""One piece of source for a model's formulas and their Jacobian, which runs on NumPy's arrays and on `Lanes`.

Each part that the state does not enter is a *term*: NumPy works it out, and the source is handed its value. So a
change of a number, a constant or a sensor's path changes no source, and compiles nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trackeval.cache import cache_folder
from trackeval.data import Array
from trackeval.io.atomic import replacing
from trackeval.models.formulas.parsing import FUNCTIONS, Formula

# A formula with only its shape left: (operation, *operands), ("x", index), ("t",), ("term", index) or ("exact", power).
Shape = tuple[Any, ...]


class Row(NamedTuple):
    component: int  # that it gives
    formula: Formula
    scope: int  # rows with the same scope give their names the same values


class Program(NamedTuple):
    source: str  # defines `curve(x, t, terms, y, J)`, which fills in y and, unless it is None, J
    terms: tuple[tuple[Formula, int], ...]  # each with its scope

    def run(self, x: Array, t: Array | float, terms: Sequence[Any], y: Array, J: Array | None) -> None:
        """The components are on the first axes."""
        with np.errstate(all="ignore"):
            _on_numpy(self.source)(x, t, terms, y, J)


@cache
def program(rows: tuple[Row, ...], state: tuple[str, ...], continuous: bool) -> Program:
    """In continuous time `t` changes within a step, so it is no term."""
    variables: dict[str, Shape] = {name: ("x", index) for index, name in enumerate(state)}
    variables = {"t": ("t",)} | variables if continuous else variables
    terms: dict[tuple[Formula, int], int] = {}
    shapes = tuple((row.component, _shape(row.formula, row.scope, variables, terms)) for row in rows)
    return Program(_derived(shapes), tuple(terms))


def _shape(formula: Formula, scope: int, variables: Mapping[str, Shape], terms: dict[Any, int]) -> Shape:
    if formula.names.isdisjoint(variables) and formula.operation[0] not in "<>":
        return "term", terms.setdefault((formula, scope if formula.names else 0), len(terms))
    if formula.operation == "name":
        return variables[str(formula.leaf)]
    if formula.exact_power is not None:
        return "**", _shape(formula.operands[0], scope, variables, terms), ("exact", formula.exact_power)
    return formula.operation, *(_shape(each, scope, variables, terms) for each in formula.operands)


@cache
def _derived(shapes: tuple[tuple[int, Shape], ...]) -> str:
    """Kept on disk, as loading SymPy takes longer than a small study does."""
    recipe = repr(shapes).encode() + Path(__file__).with_name("deriving.py").read_bytes()
    path = cache_folder() / f"model-{sha256(recipe).hexdigest()[:32]}.txt"
    if not path.is_file():
        from trackeval.models.formulas.deriving import derive

        with replacing(path) as staging:
            staging.write_text(derive(shapes), encoding="utf-8")
    return path.read_text(encoding="utf-8")


def _sin_over_slope(x: Array) -> Array:
    from scipy.special import spherical_jn

    return -np.sign(x) * spherical_jn(1, np.abs(x))  # which SciPy evaluates without cancellation near 0


@cache
def _on_numpy(source: str) -> Callable[..., None]:
    names: dict[str, Any] = {name: function for name, (function, _) in FUNCTIONS.items()}
    names |= {"sin_over_slope": _sin_over_slope, "power": np.power, "whole_power": pow}
    names |= {"number": np.float64, "nan": np.nan, "finite_or_zero": lambda x: np.where(np.isfinite(x), x, 0.0)}
    exec(source, names)
    return names["curve"]
