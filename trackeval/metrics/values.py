"""The forms that finished measures take. They are what a result stores."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    ValidationInfo,
)

from trackeval.data import Array


def _stow(array: Array, info: SerializationInfo) -> Any:
    """With a dict as context, arrays go into it and the JSON keeps only their keys."""
    if info.context is None:
        return array.tolist()
    key = f"a{len(info.context)}"
    info.context[key] = array
    return key


def _fetch(value: Any, info: ValidationInfo) -> Array:
    return np.asarray(info.context[value] if info.context is not None and isinstance(value, str) else value)


Stored = Annotated[Array, PlainValidator(_fetch), PlainSerializer(_stow, when_used="json")]


class Data(BaseModel):
    """Plain data that saves as JSON plus arrays."""

    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings", defer_build=True)


class Layout(Data):
    """What is scored."""

    state: tuple[str, ...]
    modes: tuple[str, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}
    units: dict[str, str] = {}  # by component, where known


class Measure(Data):
    """One number, and what it would be without each group of runs. NaN: not defined, and `note` says why."""

    value: float = math.nan
    left_out: Stored = Field(default_factory=lambda: np.empty(0))  # (group,); empty gives no interval
    note: str = ""
    trusted: bool = True  # False where the interval is known not to cover; no winner is called from it
    allowance: float = 0.0  # the estimator's own error: widens this interval, not that of a paired difference


class Curve(Data):
    """A measure against step number or another variable, with its 95% band."""

    x: Stored
    value: Stored
    low: Stored
    high: Stored


def jackknife(finish: Callable[..., Array], *totals: Array) -> tuple[Array, Array]:
    """`finish` of the summed totals, and of the sums without each group. Totals are (group, ...)."""
    whole = [total.sum(axis=0) for total in totals]
    with np.errstate(divide="ignore", invalid="ignore"):
        return finish(*whole), finish(*(all_ - each for all_, each in zip(whole, totals, strict=True)))


def standard_error(left_out: Array) -> Array:
    """The jackknife standard error, from values without each group on the first axis."""
    groups = len(left_out)
    if groups < 2:
        return np.full(left_out.shape[1:], np.nan)
    with np.errstate(invalid="ignore"):
        return np.sqrt((groups - 1) * left_out.var(axis=0))


def half_width(left_out: Array, level: float = 0.95) -> Array:
    """Half the width of Student's interval."""
    from scipy.special import stdtrit

    return stdtrit(max(len(left_out) - 1, 1), (1 + level) / 2) * standard_error(left_out)
