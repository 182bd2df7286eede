"""Which of two filters is better, paired by run: the rows of differences.csv and verdicts.csv."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import ndtri

from trackeval.data import Array
from trackeval.metrics.catalogue import describe
from trackeval.metrics.interface import Metric
from trackeval.metrics.values import Measure, half_width
from trackeval.results import fairness
from trackeval.results.fairness import Side
from trackeval.results.record import Record

LEVEL = 0.05
POWER = 0.8  # the chance that `runs_needed` runs settle a difference of the size seen
ROUNDING = 1e-9  # a relative difference below this is no difference

# "cannot tell" is a tie: a fair test found no difference. "no verdict" is none: there was no fair test.
Outcome = Literal["better", "worse", "cannot tell", "no verdict", "not ranked"]
_OPPOSITE: dict[Outcome, Outcome] = {"better": "worse", "worse": "better"}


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
    verdict: Outcome = "cannot tell"
    runs_needed: int | None = None  # in all, where more runs could settle it
    trusted: bool = True
    note: str = ""

    def reversed(self) -> "Difference":
        turned = replace(self, value=0 - self.value, low=0 - self.high, high=0 - self.low)
        return replace(
            turned, filter=self.against, against=self.filter, verdict=_OPPOSITE.get(self.verdict, self.verdict)
        )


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
    trusted, resolution = first.trusted and second.trusted, max(first.resolution, second.resolution)
    size = max(min(abs(first.value), abs(second.value)), resolution)
    if np.abs(np.append(left_out, value)).max() <= ROUNDING * size:
        return Measure(value=0.0, left_out=np.zeros(len(left_out)))
    return Measure(value=value, left_out=left_out, trusted=trusted, resolution=resolution, serial=first.serial)


def runs_needed(difference: Measure, runs: int, pairs: int = 1) -> int | None:
    """The runs that would show a difference of this size, rounded up to two figures."""
    if not (
        abs(difference.value) > difference.resolution
        and 0 < (noise := difference.error() / abs(difference.value)) < 1e6
    ):
        return None
    needed = math.ceil(max(runs * (noise * (ndtri(1 - LEVEL / 2 / pairs) + ndtri(POWER))) ** 2, 1.2 * runs))
    unit = 10 ** max(len(str(needed)) - 2, 0)
    return -(-needed // unit) * unit


@np.errstate(all="ignore")
def _factors(first: Side, second: Side, gap: Measure) -> list[Measure]:
    """Quantities whose signs together say which is better. A verdict must be sure of each."""
    a, b, offset = first.measure, second.measure, first.described.offset
    factors = [gap]
    if first.described.better == "nearer" and len(gap.left_out):
        # |a| > |b| when (a - b)(a + b) > 0.
        total = Measure(
            value=float(offset(a.value) + offset(b.value)), left_out=offset(a.left_out) + offset(b.left_out)
        )
        factors.append(total)
    return factors


def sides(record: Record, metric: str, described: Metric, *labels: str) -> tuple[Side, Side]:
    lossy = min(fairness.coverage(record.filters[label]) for label in labels) < 1
    first, second = (Side(label, record.filters[label], metric, described, lossy) for label in labels)
    return first, second


_known: ContextVar[dict[object, tuple[list[Difference], Record]]] = ContextVar("known")


@contextmanager
def remembering() -> Iterator[None]:
    """A report asks for the same tests hundreds of times. In this block each is made once, so no record may change."""
    token = _known.set(_known.get({}))
    try:
        yield
    finally:
        _known.reset(token)


def pairs(record: Record, metric: str) -> list[Difference]:
    """Each filter against each one listed before it."""
    known, key = _known.get({}), (metric, *record.filters, *map(id, record.filters.values()))
    if key not in known:
        known[key] = _pairs(record, metric), record  # which is kept, so that no other object gets its ids
    return list(known[key][0])


def _pairs(record: Record, metric: str) -> list[Difference]:
    having = [label for label, scores in record.filters.items() if metric in scores.measures]
    described = describe(metric)
    # Holm's correction is made within each kind of pair, so that those not ranked change no other verdict.
    kinds = {k: (s.looks_ahead, fairness.sits_out(s, metric, described)) for k, s in record.filters.items()}
    families: dict[frozenset[tuple[bool, bool]], list[tuple[Side, Side]]] = {}
    for earlier, later in combinations(having, 2):
        family = families.setdefault(frozenset((kinds[earlier], kinds[later])), [])
        family.append(sides(record, metric, described, later, earlier))
    rows = [row for family in families.values() for row in _tested_together(record, family)]
    return _with_verdicts_of(record, rows, described.ranked_by) if described.ranked_by else rows


def _with_verdicts_of(record: Record, rows: list[Difference], metric: str) -> list[Difference]:
    """The same differences, judged by another metric."""
    judged, found = {(row.filter, row.against): row for row in pairs(record, metric)}, []
    for row in rows:
        other = judged.get((row.filter, row.against), replace(row, verdict="not ranked", runs_needed=None, note=""))
        note = "; ".join(filter(None, (f"judged by {metric}", other.note)))
        found.append(replace(row, verdict=other.verdict, runs_needed=other.runs_needed, note=note))
    return found


def _tested_together(record: Record, family: list[tuple[Side, Side]]) -> list[Difference]:
    gaps = [subtract(first.measure, second.measure) for first, second in family]
    factors = [_factors(*pair, gap) for pair, gap in zip(family, gaps, strict=True)]
    plain = holm(np.array([gap.p() for gap in gaps]))
    deciding = plain
    if any(len(each) > 1 for each in factors):
        deciding = holm(np.array([np.max([factor.p() for factor in each]) for each in factors]))

    rows = []
    for (first, second), gap, each, p, doubt in zip(family, gaps, factors, plain.tolist(), deciding, strict=True):
        row = Difference(first.label, second.label, first.metric, gap.value, *gap.interval(), p, trusted=gap.trusted)
        if second.badness < first.badness:
            row = _judged(row.reversed(), second, first, gap, doubt < LEVEL).reversed()
        else:
            row = _judged(row, first, second, gap, doubt < LEVEL)
        if row.verdict == "cannot tell" and record.runs > 1:
            needs = [runs_needed(factor, record.runs, len(family)) for factor in each]
            row = replace(row, runs_needed=max(filter(None, needs), default=None))
        rows.append(row)
    return rows


def _judged(row: Difference, ahead: Side, behind: Side, gap: Measure, significant: bool) -> Difference:
    """`row` is `ahead` minus `behind`. Only the filter that did better on these runs can be called better."""
    if ahead.described.better is None:
        return replace(row, verdict="not ranked")
    if ahead.scores.looks_ahead != behind.scores.looks_ahead:
        smoother = ahead if ahead.scores.looks_ahead else behind
        return replace(row, verdict="not ranked", note=f"{smoother.label} is a smoother: it uses later measurements")
    for side in (ahead, behind):
        if fairness.sits_out(side.scores, side.metric, side.described):
            return replace(row, verdict="not ranked", note=f"{side.label} always names the same mode")
    if reason := _untestable(ahead, behind, gap):
        return replace(row, verdict="no verdict", note=reason)

    row = _tested(row, ahead, behind, gap, significant)
    if row.verdict == "better" and fairness.catching_up(ahead, behind):
        note = f"{ahead.label} gains information faster only because it starts with less"
        return replace(row, verdict="no verdict", note=note)
    if missing := fairness.missing_rows(ahead, behind):
        note = f"{ahead.label if missing > 0 else behind.label} lacks {100 * abs(missing):.3g}% more of its estimates"
        if abs(missing) > fairness.SHORTFALL and (missing > 0 or row.verdict != "better"):
            return replace(row, verdict="no verdict", note=f"{note}, and may have dropped the hard ones")
        return replace(row, note="; ".join(filter(None, (row.note, note))))
    return row


def _untestable(ahead: Side, behind: Side, gap: Measure) -> str:
    if math.isnan(gap.value):
        return "a value is missing or infinite"
    if math.isnan(ahead.measure.error()) or (math.isfinite(gap.value) and math.isnan(gap.error())):
        return "there is no interval"
    return fairness.unequal_modes(ahead, behind)


def _tested(row: Difference, ahead: Side, behind: Side, gap: Measure, significant: bool) -> Difference:
    if gap.value == 0 and gap.error() == 0:
        return replace(row, note="they are the same")
    if math.isinf(gap.value):
        return replace(row, verdict="better", note=f"that of {behind.label} is infinite")
    own_doubt = fairness.doubt_about(ahead) or fairness.exposed(ahead, behind, gap)
    if doubt := own_doubt or fairness.doubt_about(behind):
        row = replace(row, trusted=False)
        if significant and not own_doubt and fairness.can_only_widen(behind):
            return replace(row, verdict="better", note=f"rare large errors of {behind.label} could widen the gap")
        # One wild run of the loser can hide any gap from the paired test.
        if (significant or not behind.measure.trusted) and ahead.badness_range()[1] < behind.badness_range()[0]:
            return replace(row, verdict="better", note="the size of the gap is uncertain, but not its sign")
        return replace(row, verdict="no verdict", note=doubt)
    if max(abs(gap.value), float(half_width(gap.left_out))) <= gap.resolution:
        return replace(row, note="the gap is below what the estimator resolves")
    return replace(row, verdict="better") if significant else row
