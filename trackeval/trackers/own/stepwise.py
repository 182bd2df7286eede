"""One run of an object with `predict` and `update`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from trackeval.data import Array, Estimates, Scans
from trackeval.trackers.own.failure import Failed, describe
from trackeval.trackers.own.given import OFFERED, TrackerModel, filled, parameters, wanted
from trackeval.trackers.own.parts import Parts, attribute_names, attributes, copied, extras_of, numbers, parts_of

_WORDS = ("estimate", "covariance", "mode probabilities")
_NOTHING = (None, None, None)


def follow(tracker: Any, model: TrackerModel, measurements: Array | Scans, state: tuple[str, ...]) -> Estimates:
    """`update` is not called at a miss. Most of what we add to the time of a user's class is in this loop."""
    predict = method(tracker, "predict", model, 0) if hasattr(tracker, "predict") else lambda dt, time: None
    update = method(tracker, "update", model, 1)
    kept: list[Parts] = []
    returned: dict[int, Parts] = {}
    extras: dict[Any, Array] = defaultdict(lambda: np.full((1, len(model.times)), np.nan))
    corrected = None  # whether `update` has changed the attribute that holds the mean; None until it is called
    x = P = mu = ""  # the attributes, once they are known: looking for them at every step would be slow
    try:
        for (dt, z), time in zip(steps_of(model, measurements), model.times.tolist(), strict=True):
            answer = predict(dt, time)
            if z is not None and corrected:
                answer = update(dt, time, z)
            elif z is not None:
                before, answer = copied(attributes(tracker))[0], update(dt, time, z)
                corrected = before != copied(attributes(tracker))[0]
                x, P, mu = attribute_names(tracker)
            if x and P:
                parts = getattr(tracker, x), getattr(tracker, P), getattr(tracker, mu) if mu else None
            else:
                parts = attributes(tracker)
            if parts[0] is None:
                returned[len(kept)] = copied(parts_of(answer), state)
            elif answer is not None and not (corrected and answer is parts[0]):
                with suppress(TypeError, ValueError):  # beside the attributes, it may return anything
                    returned[len(kept)] = copied(parts_of(answer), state)
            if hasattr(tracker, "extras"):
                for name, value in extras_of(tracker).items():
                    with suppress(TypeError, ValueError):  # what is not one number is left out
                        extras[name][0, len(kept)] = numbers(value).item()
            kept.append(copied(parts, state))
    except (Exception, SystemExit) as error:
        raise Failed(f"step {len(kept) + 1}: {describe(error)}") from None
    if returned:
        kept = _chosen(kept, returned, corrected, [z is not None for _, z in steps_of(model, measurements)])
    return _gather(kept, dict(extras))


def _chosen(kept: list[Parts], returned: dict[int, Parts], corrected: bool | None, updated: Any) -> list[Parts]:
    """The attributes hold the estimate, unless `update` never changes them and returns a state."""
    both = [
        (kept[step][0], mean)
        for step, (mean, _, _) in returned.items()
        if updated[step] and mean is not None and kept[step][0] is not None and len(mean) == len(kept[step][0])
    ]
    if both and not corrected:
        return [returned.get(step, _NOTHING) for step in range(len(kept))]
    if both:
        attribute, answer = (np.frombuffer(b"".join(rows)) for rows in zip(*both, strict=True))
        # An innovation or a gain may have the state's size, but does not follow it.
        if 1e-6 * np.linalg.norm(attribute) < np.linalg.norm(answer - attribute) < 0.5 * np.linalg.norm(attribute):
            raise Failed(
                "update returns one state and keeps another in its attribute, so which is the estimate? If it is"
                " the one returned, rename the attribute, as in x_prior. If not, return nothing"
            )
    return [returned.get(step, _NOTHING) if parts[0] is None else parts for step, parts in enumerate(kept)]


def steps_of(model: TrackerModel, measurements: Array | Scans) -> Iterator[tuple[float, Array | None]]:
    """Each step's dt and measurement, which is None at a miss. A scan is never None, though it may be empty."""
    rows: list[Array | None] = list(measurements.of_run(0) if isinstance(measurements, Scans) else measurements)
    if not isinstance(measurements, Scans) and (missing := np.isnan(measurements)).any():
        for step in np.flatnonzero(missing.all(1)):
            rows[step] = None
    return model.following(zip(model.dts.tolist(), rows, strict=True))


def method(tracker: Any, name: str, model: TrackerModel, given: int) -> Callable[..., Any]:
    """The method as a function of dt, time and its first `given` parameters."""
    bound = getattr(tracker, name)
    names = wanted(parameters(bound)[given:], (*OFFERED, "time"), name)
    if not names:
        return (lambda dt, time, z: bound(z)) if given else lambda dt, time: bound()
    if names == ["dt"] and not given:
        return lambda dt, time: bound(dt=dt)
    clock, others = [each for each in names if each in ("dt", "time")], [e for e in names if e not in ("dt", "time")]
    return lambda dt, time, *z: bound(
        *z, **{each: dt if each == "dt" else time for each in clock}, **filled(others, model)
    )


def collect(reports: Iterable[Parts]) -> Estimates:
    """The steps that an adapter yields."""
    steps: list[Parts] = []
    try:
        for report in reports:
            steps.append(copied(report))
    except (Exception, SystemExit) as error:
        raise Failed(f"step {len(steps) + 1}: {describe(error)}") from None
    return _gather(steps, {})


def _gather(reports: list[Parts], extras: dict[str, Array]) -> Estimates:
    """One run, with each step's numbers in a flat row. A mean of None is a step without an estimate."""
    steps = [step for step, report in enumerate(reports) if report[0] is not None]
    if not steps:
        raise Failed("gave no estimate at any step: keep it in the attribute x, or return it from update")
    columns = zip(*(reports if len(steps) == len(reports) else [reports[step] for step in steps]), strict=True)
    mean, covariance, probabilities = (_table(rows, steps, what) for rows, what in zip(columns, _WORDS, strict=True))
    if not (finite := np.isfinite(mean)).all():
        step = steps[finite.all(1).argmin()]
        raise Failed(f"step {step + 1}: the estimate is NaN or infinite, or a part of it is masked")

    def by_step(table: Any) -> Any:
        if table is None or len(table) == len(reports):
            return None if table is None else table[None]
        whole = np.full((1, len(reports), table.shape[1]), np.nan)
        whole[0, steps] = table
        return whole

    return Estimates(by_step(mean), by_step(covariance), by_step(probabilities), extras=extras)


def _table(rows: tuple[Any, ...], steps: list[int], what: str) -> Any:
    if lacking := rows.count(None):
        if lacking < len(rows):
            raise Failed(f"gave its {what} at some steps only")
        return None
    if len(set(map(len, rows))) > 1:
        step, row = next(pair for pair in zip(steps, rows, strict=True) if len(pair[1]) != len(rows[0]))
        raise Failed(f"step {step + 1}: the size of the {what} changed from {len(rows[0]) // 8} to {len(row) // 8}")
    return np.frombuffer(b"".join(rows)).reshape(len(rows), -1)
