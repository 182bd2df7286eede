"""One run of an object with `predict` and `update`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from trackeval.data import Array, Estimates
from trackeval.trackers.own.failure import Lost, describe
from trackeval.trackers.own.given import OFFERED, TrackerModel, filled, parameters, wanted

# Where an object keeps its mean, covariance and mode probabilities.
_PLACES = (("x", "mean", "state"), ("P", "covariance", "cov"), ("mu", "mode_probabilities"))
_WORDS = ("estimate", "covariance", "mode probabilities")

Parts = tuple[Any, Any, Any]  # the mean, and the two others or None


def follow(tracker: Any, model: TrackerModel, measurements: Array) -> Iterator[Parts]:
    """`update` is not called at a miss. Without attributes, the estimate is what the last call returned."""
    predict = method(tracker, "predict", model, 0) if hasattr(tracker, "predict") else lambda dt, time: None
    update = method(tracker, "update", model, 1)
    for (dt, z), time in zip(steps_of(model, measurements), model.times.tolist(), strict=True):
        returned = predict(dt, time)
        if z is not None:
            returned = update(dt, time, z)
        kept = attributes(tracker)
        yield parts_of(returned) if kept[0] is None else kept


def steps_of(model: TrackerModel, measurements: Array) -> Iterator[tuple[float, Array | None]]:
    """Each step's dt and measurement, which is None at a miss."""
    missed: Any = np.isnan(measurements).all(1)
    return ((dt, None if miss else z) for dt, z, miss in zip(model.dts.tolist(), measurements, missed, strict=True))


def method(tracker: Any, name: str, model: TrackerModel, given: int) -> Callable[..., Any]:
    """The method as a function of dt, time and its first `given` parameters."""
    bound = getattr(tracker, name)
    names = wanted(parameters(bound)[given:], (*OFFERED, "time"), name)
    if not names:
        return lambda dt, time, *z: bound(*z)
    clock, others = [each for each in names if each in ("dt", "time")], [e for e in names if e not in ("dt", "time")]
    return lambda dt, time, *z: bound(
        *z, **{each: dt if each == "dt" else time for each in clock}, **filled(others, model)
    )


def attributes(holder: Any) -> Parts:
    x, P, mu = _PLACES
    return _first(holder, x), _first(holder, P), _first(holder, mu)


def _first(holder: Any, names: tuple[str, ...]) -> Any:
    for name in names:
        value = holder.get(name) if type(holder) is dict else getattr(holder, name, None)
        if value is not None and not callable(value):
            return value
    return None


def parts_of(returned: Any) -> Parts:
    """A mean alone, a tuple of up to three parts, or an object or dict that names them."""
    if isinstance(returned, tuple) and returned and np.ndim(returned[0]):
        mean, covariance, probabilities, *_ = *returned, None, None
        return mean, covariance, probabilities
    if isinstance(returned, np.ndarray) or (named := attributes(returned))[0] is None:
        return returned, None, None
    return named


def gather(reports: Iterable[Parts]) -> Estimates:
    """One run, with each step's numbers in a flat row. A mean of None is a step without an estimate."""
    have: list[bool] = []
    columns: tuple[list[Array], ...] = ([], [], [])
    try:
        for report in reports:
            if report[0] is not None:
                for column, value in zip(columns, report, strict=True):
                    if value is not None:
                        column.append(np.array(value, float).ravel())  # a copy: filters work in place
            have.append(report[0] is not None)
    except (Exception, SystemExit) as error:
        raise Lost(f"step {len(have) + 1}: {describe(error)}") from None
    if not any(have):
        raise Lost("gave no estimate at any step: keep it in the attribute x, or return it from update")
    steps = np.flatnonzero(have)
    mean, covariance, probabilities = (
        _table(column, steps, len(have), what) for column, what in zip(columns, _WORDS, strict=True)
    )
    assert mean is not None
    if len(faulty := steps[~np.isfinite(mean[0, steps]).all(1)]):
        raise Lost(f"step {faulty[0] + 1}: the estimate is NaN or infinite")
    return Estimates(mean, covariance, probabilities)


def _table(rows: list[Array], steps: Array, length: int, what: str) -> Array | None:
    if not rows:
        return None
    if len(rows) < len(steps):
        raise Lost(f"gave its {what} at some steps only")
    sizes = np.array(list(map(len, rows)))
    if len(odd := np.flatnonzero(sizes != sizes[0])):
        raise Lost(f"step {steps[odd[0]] + 1}: the size of the {what} changed from {sizes[0]} to {sizes[odd[0]]}")
    table = np.full((1, length, sizes[0]), np.nan)
    table[0, steps] = rows
    return table
