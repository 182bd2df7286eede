"""Which of two filters is better, paired by run: the tables differences.csv and verdicts.csv."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from trackeval.data import Array
from trackeval.metrics.catalogue import Description, describe
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import Measure, half_width
from trackeval.results.record import Record

if TYPE_CHECKING:
    import pandas as pd

LEVEL = 0.05
POWER = 0.8  # the chance that `runs_needed` runs settle a difference of the size seen
ROUNDING = 1e-9  # a relative difference below this is no difference
SHORTFALL = 0.01  # a filter whose coverage is lower by more than this is not called better
_ABOUT_LOSSES = ("coverage", "failed_runs")


@dataclass(frozen=True)
class Difference:
    """`filter` minus `against`."""

    filter: str
    against: str
    metric: str
    value: float
    low: float
    high: float
    p: float  # corrected by Holm's method for the pairs compared on this metric
    verdict: str = "cannot tell"  # or "better", "worse", "not ranked"
    runs_needed: int | None = None  # in all, where more runs could settle it
    trusted: bool = True
    note: str = ""

    def reversed(self) -> "Difference":
        verdict = {"better": "worse", "worse": "better"}.get(self.verdict, self.verdict)
        turned = replace(self, value=0 - self.value, low=0 - self.high, high=0 - self.low, verdict=verdict)
        return replace(turned, filter=self.against, against=self.filter)

    def sentence(self) -> str:
        title, note = describe(self.metric).title, f" ({self.note})" if self.note else ""
        size = f"{self.value:+.3g}"
        if not math.isnan(self.p):
            size += f", 95% interval {self.low:+.3g} to {self.high:+.3g}, p = {self.p:.2g}"
        if self.verdict in ("better", "worse"):
            return f"{self.filter} is {self.verdict} than {self.against} on {title}: {size}{note}."
        start = f"Cannot tell {self.filter} from {self.against} on {title}"
        if self.verdict == "not ranked":
            start = f"{self.filter} minus {self.against} on {title}"
        more = f" About {self.runs_needed:,} runs would settle it." if self.runs_needed else ""
        return f"{start}{note}." if math.isnan(self.value) else f"{start}: {size}{note}.{more}"


def holm(p: Array) -> Array:
    """Holm's step-down correction. A test that could not be made (NaN) does not count."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return corrected


@np.errstate(invalid="ignore")
def subtract(first: Measure, second: Measure) -> Measure:
    """The paired difference of two measures of the same runs."""
    paired = len(first.left_out) == len(second.left_out)
    value, left_out = first.value - second.value, first.left_out - second.left_out if paired else np.empty(0)
    if np.abs(np.append(left_out, value)).max() <= ROUNDING * min(abs(first.value), abs(second.value)):
        return Measure(value=0.0, left_out=np.zeros(len(left_out)))
    trusted, resolution = first.trusted and second.trusted, max(first.resolution, second.resolution)
    return Measure(value=value, left_out=left_out, trusted=trusted, resolution=resolution)


def runs_needed(difference: Measure, runs: int, pairs: int = 1) -> int | None:
    """The runs that would show a difference of this size, rounded up to two figures."""
    from scipy.special import ndtri

    if not (
        abs(difference.value) > difference.resolution
        and 0 < (noise := difference.error() / abs(difference.value)) < 1e6
    ):
        return None
    needed = math.ceil(max(runs * (noise * (ndtri(1 - LEVEL / 2 / pairs) + ndtri(POWER))) ** 2, 1.2 * runs))
    unit = 10 ** max(len(str(needed)) - 2, 0)
    return -(-needed // unit) * unit


@np.errstate(all="ignore")
def _factors(described: Description, first: Measure, second: Measure) -> list[Measure]:
    """Quantities whose product is positive when `first` is worse. A verdict must be sure of every sign."""
    if described.better == "higher":
        return [subtract(second, first)]
    factors = [subtract(first, second)]
    if described.better == "nearer" and len(factors[0].left_out):
        # |a| > |b| when (a - b)(a + b) > 0. Around a target of 1, half is as far off as double.
        off = np.log if described.target else np.positive
        value, left_out = off(first.value) + off(second.value), off(first.left_out) + off(second.left_out)
        factors.append(Measure(value=value, left_out=left_out))
    return factors


def _coverage(scores: Scores) -> float:
    return scores.measures["coverage"].value if "coverage" in scores.measures else 1.0


def _comparable(record: Record, metric: str, labels: tuple[str, str]) -> tuple[Measure, Measure]:
    """On the same rows, so that a filter gains nothing by losing the hard ones."""
    first, second = (record.filters[label].measures[metric] for label in labels)
    if min(_coverage(record.filters[label]) for label in labels) < 1:
        return first.shared or first, second.shared or second
    return first, second


def pairs(record: Record, metric: str) -> list[Difference]:
    """Each filter against each one listed before it."""
    described = describe(metric)
    having = [label for label, scores in record.filters.items() if metric in scores.measures]
    labels = [(later, earlier) for earlier, later in combinations(having, 2)]
    measures = [_comparable(record, metric, pair) for pair in labels]
    gaps = [subtract(*pair) for pair in measures]
    factors = [_factors(described, *pair) for pair in measures]
    plain = holm(np.array([gap.p() for gap in gaps]))
    deciding = holm(np.array([np.max([f.p() for f in each]) for each in factors]))

    found = []
    for pair, gap, each, p, doubt in zip(labels, gaps, factors, plain.tolist(), deciding, strict=True):
        row = Difference(*pair, metric, gap.value, *gap.interval(), p, trusted=gap.trusted)
        if described.better is None:
            row = replace(row, verdict="not ranked")
        elif reason := _obstacle(gap):
            row = replace(row, note=reason)
        elif _exposed(record, row, gap):
            row = _from_own_intervals(record, row, doubt < LEVEL)
        elif doubt < LEVEL:
            row = replace(row, verdict="worse" if math.prod(np.sign(f.value) for f in each) > 0 else "better")
        else:
            needs = [runs_needed(factor, record.runs, len(labels)) for factor in each]
            row = replace(row, runs_needed=max(filter(None, needs), default=None))
        found.append(_minding_losses(record, row))
    return found


def _obstacle(gap: Measure) -> str:
    if not math.isfinite(gap.value):
        return "a value is missing or infinite"
    if math.isnan(gap.error()):
        return "there is no interval"
    if gap.value == 0 and gap.error() == 0:
        return "they are the same"
    if max(abs(gap.value), float(half_width(gap.left_out))) <= gap.resolution:
        return "the gap is below what the estimator resolves"
    return "" if gap.trusted else "an interval cannot be trusted"


def _exposed(record: Record, row: Difference, gap: Measure) -> bool:
    """Whether rare runs, which show as a heavy tail in another group, could decide this gap in RMSE.

    They are too small a part of each filter's own spread to matter there, but pairing can cancel the rest.
    """
    both = [record.filters[label].measures for label in (row.filter, row.against)]
    squared = [name for name in both[0] if name.partition(".")[0] == "rmse"]
    return (
        row.metric in squared
        and not all(measures[name].trusted for measures in both for name in squared)
        and gap.error() < 0.5 * max(measures[row.metric].error() for measures in both)
    )


def _from_own_intervals(record: Record, row: Difference, significant: bool) -> Difference:
    first, second = _comparable(record, row.metric, (row.filter, row.against))
    (low, high), (other_low, other_high) = first.interval(), second.interval()
    if significant and (low > other_high or high < other_low):
        verdict = "worse" if row.value > 0 else "better"
        return replace(row, trusted=False, verdict=verdict, note="called from the filters' own intervals")
    return replace(row, trusted=False, note="rare runs could decide so small a gap, as another error has a heavy tail")


def _minding_losses(record: Record, row: Difference) -> Difference:
    lead = _coverage(record.filters[row.filter]) - _coverage(record.filters[row.against])
    if not abs(lead) > 0 or row.metric in _ABOUT_LOSSES or math.isnan(row.value):
        return row
    sparser, its_win = (row.against, "worse") if lead > 0 else (row.filter, "better")
    note = f"{sparser} has estimates for {100 * abs(lead):.3g}% fewer of the rows"
    if row.verdict == its_win and abs(lead) > SHORTFALL:
        return replace(row, verdict="cannot tell", note=f"{note}, and may have lost the hard ones")
    return replace(row, note="; ".join(filter(None, (row.note, note))))


def metrics(record: Record) -> list[str]:
    return list(dict.fromkeys(metric for scores in record.filters.values() for metric in scores.measures))


def _table(record: Record, *columns: str) -> "pd.DataFrame":
    import pandas as pd

    rows = [vars(row) for metric in metrics(record) for row in pairs(record, metric)]
    return pd.DataFrame(rows, columns=["filter", "against", "metric", *columns])


def differences(record: Record) -> "pd.DataFrame":
    return _table(record, "value", "low", "high", "p")


def verdicts(record: Record) -> "pd.DataFrame":
    return _table(record, "verdict", "runs_needed", "note").astype({"runs_needed": "Int64"})
