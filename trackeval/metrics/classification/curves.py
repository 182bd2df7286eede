"""ROC and error against rejection, from counts at each level of a score (lowest level first)."""

from collections.abc import Iterable

import numpy as np

from trackeval.data import Array
from trackeval.metrics.classification.summary import Line
from trackeval.metrics.values import Measure

POINTS = 400


def roc(counts: Array) -> tuple[Array, Array]:
    """False-alarm and hit rates as the threshold falls. `counts` is (negative or positive, level)."""
    above = np.pad(counts[:, ::-1], ((0, 0), (1, 0))).cumsum(axis=1)
    with np.errstate(invalid="ignore"):
        false_alarms, hits = above / above[:, -1:]
    return false_alarms, hits


def area_and_equal_error(false_alarms: Array, hits: Array) -> tuple[float, float]:
    """Tied scores give a straight piece of the curve, on which both are interpolated."""
    if np.isnan(false_alarms[-1] + hits[-1]):
        return np.nan, np.nan
    return float(np.trapezoid(hits, false_alarms)), float(np.interp(1, false_alarms + hits, false_alarms))


def roc_measures(by_class: Iterable[Array]) -> dict[str, Measure]:
    """`auc` and `eer`, averaged over classes. Each array is (all groups, then without each; the two)."""
    defined = [values for values in by_class if not np.isnan(values[0, 0])]
    if not defined:
        return {name: Measure(note="the truth has only one class") for name in ("auc", "eer")}
    return {
        name: Measure(value=values[0], left_out=values[1:] if len(values) > 2 else np.empty(0))
        for name, values in zip(("auc", "eer"), np.mean(defined, axis=0).T, strict=True)
    }


def thinned(x: Array, y: Array) -> Line:
    """Points evenly spaced along the curve, with both ends."""
    along = np.concatenate([[0], np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))])
    marks = along if len(x) <= POINTS else np.linspace(0, along[-1], POINTS)
    kept = np.unique(np.searchsorted(along, marks))
    return Line(x=x[kept], y=y[kept])


def rejection_curve(counts: Array, rejected: int) -> Line | None:
    """Reject the least confident first. `counts` is (right or wrong, level); `rejected` had no answer."""
    counts = counts[:, counts.any(axis=0)]
    if not counts.size:
        return None
    right, wrong = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
    accepted = right + wrong
    return thinned(1 - accepted / (accepted[0] + rejected), wrong / accepted)
