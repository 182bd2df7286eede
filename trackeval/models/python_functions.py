"""The Python functions in a scenario: each becomes formulas if it can."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from trackeval.data import Array
from trackeval.models.document import FieldError
from trackeval.models.equation_table import Known
from trackeval.models.formulas.tracing import trace
from trackeval.models.model import Model
from trackeval.models.untraced import Untraced

# The far ones find what a trace cannot see, such as np.nan_to_num or a branch inside `try`.
_NEAR, _FAR = 6, 94


def _traces(model: Model) -> Iterator[tuple[str, list[str] | str]]:
    """The field of each function, with its formulas or else why it has none."""
    if not model.has_functions:
        return
    generator, mean = np.random.default_rng(0), model.prior_mean
    near = generator.multivariate_normal(mean, model.prior_covariance, _NEAR, check_valid="ignore")
    sizes = np.logspace(-1, 3, _FAR)[:, None] * np.where(near.any(axis=0), np.abs(near).max(axis=0), 1.0)
    states = np.concat([near, mean + sizes * generator.standard_normal(sizes.shape)])
    steps = list(model.clock.take(generator.permutation(len(states)) * len(model.times) // len(states)).each())
    for equation in dict.fromkeys((*model.motions, *model.sensors)):
        for scope, function in equation.functions.items():
            part = equation.parts[scope]
            field, knowns = f"{part.place}.{part.table.formula_key}", [equation.known(part, step) for step in steps]
            _check(field, function, list(zip(near, knowns, strict=False)))
            trials = [
                (function.selection @ x, {name: known[name] for name in function.parameters if name != "x"})
                for x, known in zip(states, knowns, strict=True)
            ]
            yield field, trace(function.function, part.inputs, trials)


def _check(field: str, function: Untraced, trials: list[tuple[Array, Known]]) -> None:
    if all(faults := [function.fault(*each) for each in trials]):
        raise FieldError(field, faults[0])
    if not all(np.array_equal(function.attempt(*each), function.attempt(*each), equal_nan=True) for each in trials):
        raise FieldError(
            field,
            "the function gives different values for the same arguments. Leave the noise to Q or R, and take the step"
            " from the parameter k or t.",
        )


def traced(document: dict[str, Any], model: Model) -> dict[str, Any]:
    """The model's document, with formulas in place of the functions that have them."""
    for field, found in _traces(model):
        *path, key = (int(part) if part.isdigit() else part for part in re.findall(r"\w+", field))
        if isinstance(found, list):
            reduce(getitem, path, document)[key] = found  # type: ignore[arg-type,index]
    return document


def untraced_notices(model: Model) -> list[str]:
    return [
        f"The Python function in {field} could not be turned into formulas ({reason}). It is called one state at a"
        " time, which is much slower; its Jacobian comes from finite differences; and the result cannot hold it, so"
        " `reproduce` cannot run it again."
        for field, reason in _traces(model)
    ]
