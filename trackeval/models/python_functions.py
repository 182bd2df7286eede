"""The Python functions in a scenario: each becomes formulas if it can."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from trackeval.models.document import FieldError
from trackeval.models.formulas.tracing import trace
from trackeval.models.model import Model

_TRIALS = 6


def _traces(model: Model) -> Iterator[tuple[str, list[str] | str]]:
    """The field of each function, with its formulas or else why it has none."""
    if not model.has_functions:
        return
    generator = np.random.default_rng(0)
    states = generator.multivariate_normal(model.prior_mean, model.prior_covariance, _TRIALS, check_valid="ignore")
    steps = list(model.clock.take(generator.integers(len(model.times), size=_TRIALS)).each())
    for equation in dict.fromkeys((*model.motions, *model.sensors)):
        for scope, function in equation.functions.items():
            part, key = equation.parts[scope], equation.parts[scope].table.formula_key
            knowns = [equation.known(part, step) for step in steps]
            faults = [function.fault(x, known) for x, known in zip(states, knowns, strict=True)]
            if all(faults):
                raise FieldError(f"{part.place}.{key}", faults[0])
            for x, known in zip(states, knowns, strict=True):
                if not np.array_equal(function.attempt(x, known), function.attempt(x, known), equal_nan=True):
                    raise FieldError(
                        f"{part.place}.{key}",
                        "the function gives different values for the same arguments. Leave the noise to Q or R,"
                        " and take the step from the parameter k or t.",
                    )
            trials = [
                (function.selection @ x, {name: known[name] for name in function.parameters if name != "x"})
                for x, known in zip(states, knowns, strict=True)
            ]
            yield f"{part.place}.{key}", trace(function.function, part.inputs, trials)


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
