"""A record as the tables of its folder, and the error bars in them."""

import math

import numpy as np

from trackeval.data import GROUPS, Array
from trackeval.errors import require_among
from trackeval.io.result_tables import Columns, columns_of, fields_of
from trackeval.metrics.catalogue import describe
from trackeval.metrics.values import Curve, Measure, student
from trackeval.results.differences import pairs
from trackeval.results.gains import gains_of
from trackeval.results.record import Record

BARS = {"interval": "95% interval", "se": "one standard error", "sd": "one standard deviation between runs"}


def check_bars(bars: str) -> None:
    require_among(bars, BARS, f"Unknown kind of error bar '{bars}'.")


def _errors_in_bar(record: Record, bars: str) -> float:
    """How many standard errors a bar that is not an interval reaches."""
    check_bars(bars)
    return math.sqrt(record.runs) if bars == "sd" else 1.0


def bounds(record: Record, label: str, metric: str, bars: str = "interval") -> tuple[float, float]:
    """The ends of a measure's error bar. An interval stays within the values that the measure can take."""
    measure, described = record.filters[label].measures[metric], describe(metric)
    if bars != "interval":
        half = _errors_in_bar(record, bars) * measure.error()
        return measure.value - half, measure.value + half
    highest = record.runs if described.counts_failures else described.highest
    limits = min(described.lowest, measure.value), max(highest, measure.value)
    low, high = np.clip(measure.interval(), *limits).tolist()
    return low, high


def band(record: Record, curve: Curve, bars: str = "interval") -> tuple[Array, Array]:
    """The ends of a curve's error bars."""
    if bars == "interval":
        return curve.low, curve.high
    error = (curve.high - curve.low) / 2 / student(min(record.runs, GROUPS))
    half = _errors_in_bar(record, bars) * error
    return curve.value - half, curve.value + half


def summary(record: Record, bars: str = "interval") -> Columns:
    rows = [
        (label, metric, measure.value, *bounds(record, label, metric, bars), measure.note)
        for label, scores in record.filters.items()
        for metric, measure in scores.measures.items()
    ]
    return columns_of(rows, ["filter", "metric", "value", "low", "high", "note"])


def references(record: Record) -> Columns:
    """A reference that has no value has one row, which says why."""
    rows = [
        (each.name, metric, measure.value, *np.maximum(measure.interval(), describe(metric).lowest), each.note)
        for each in record.references
        for metric, measure in (each.measures or {each.metric: Measure()}).items()
    ]
    return columns_of(rows, ["reference", "metric", "value", "low", "high", "note"])


def steps(record: Record) -> Columns:
    table = columns_of([], ["filter", "step", "metric", "value", "low", "high"])
    for label, scores in record.filters.items():
        for metric, curve in scores.curves.items():
            described = describe(metric)
            low = np.maximum(curve.low, np.minimum(described.lowest, curve.value))
            high = np.minimum(curve.high, np.maximum(described.highest, curve.value))
            for column, values in zip(table.values(), (label, curve.x, metric, curve.value, low, high), strict=True):
                column += values.tolist() if isinstance(values, np.ndarray) else [values] * len(curve.x)
    return table


def _pairs(record: Record, *names: str) -> Columns:
    rows = (row for metric in record.metrics for row in pairs(record, metric))
    return fields_of(rows, "filter", "against", "metric", *names)


def differences(record: Record) -> Columns:
    return _pairs(record, "value", "low", "high", "p")


def verdicts(record: Record) -> Columns:
    return _pairs(record, "verdict", "runs_needed", "note")


def gains(record: Record) -> Columns:
    """The proposed filter over each baseline, on every measure that is ranked by its own value."""
    ranked = [each for each in record.metrics if describe(each).better and not describe(each).ranked_by]
    rows = (row for metric in ranked for row in gains_of(record, metric, record.proposed))
    return fields_of(rows, "filter", "against", "metric", "value", "low", "high", "unit", "verdict", "trusted", "note")
