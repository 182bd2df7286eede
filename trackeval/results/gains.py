"""How much better one filter is than another: in percent where that means something, and with the paired verdict."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trackeval.metrics.catalogue import describe
from trackeval.metrics.interface import Metric
from trackeval.metrics.values import Measure
from trackeval.results import differences, ranking
from trackeval.results.differences import Difference
from trackeval.results.record import Record


@dataclass(frozen=True)
class Gain(Difference):
    """Above 0 where `filter` did better than `against`. NaN for a measure whose best value lies in the middle.

    Its test and its verdict are those of the paired difference.
    """

    unit: str = ""


def unit(record: Record, metric: str) -> str:
    """Only an amount with a true zero has percentages. A share has percentage points."""
    described = describe(metric, record.layout)
    return "%" if _relative(described) else "points" if described.percent else described.unit


def _relative(described: Metric) -> bool:
    return described.state_unit or described.unit == "bits"


def gains_of(record: Record, metric: str, label: str | None) -> list[Gain]:
    """Over each filter that it is ranked with, the best of them first. A filter that the record lacks has none."""
    if label not in record.filters:
        return []
    league = next(each for each in ranking.leagues(record) if label in each.filters)
    rows = ranking.both_ways(league, metric)
    rivals = dict.fromkeys([*ranking.order(league, metric), *league.filters])
    return [_gain(league, rows[label, rival]) for rival in rivals if (label, rival) in rows]


@np.errstate(all="ignore")
def _gain(record: Record, row: Difference) -> Gain:
    described = describe(row.metric)
    sign = {"lower": -1, "higher": 1}.get(described.better or "", math.nan)
    ends, factor = (row.value, row.low, row.high), 100 if described.percent else 1
    if _relative(described):
        own, base = (side.measure for side in differences.sides(record, row.metric, described, row.filter, row.against))
        gap, size = differences.subtract(own, base), base.value if 0 < base.value < math.inf else math.nan
        # The jackknife of the ratio itself, so that the interval allows for the baseline's own error.
        left_out = gap.left_out / base.left_out if len(gap.left_out) else gap.left_out
        ratio = Measure(value=gap.value / size, left_out=left_out, resolution=gap.resolution / size, serial=gap.serial)
        ends, factor = (ratio.value, *ratio.interval()), 100
    value, low, high = (sign * factor * end + 0.0 for end in ends)
    low, high = (high, low) if sign < 0 else (low, high)
    return Gain(**vars(replace(row, value=value, low=low, high=high)), unit=unit(record, row.metric))
