"""How much better a filter could be: against the optimum where there is one, and else against the bounds."""

import math

import numpy as np

from trackeval.metrics.catalogue import describe
from trackeval.metrics.values import Measure
from trackeval.report import measures, numbers
from trackeval.results.record import Record
from trackeval.results.references import OPTIMUM, Reference
from trackeval.words import listed

_ROUNDING = 1e-9  # a group whose error is this share of the whole state's is known exactly
_CHANCE = 3  # standard errors
_SAME, _NEAR = 1e-5, 0.01  # of the optimum's RMSE


def room(record: Record, label: str) -> str:
    said = above_optimum(record, label)
    # The optimum says all that a bound could, and neither holds for a smoother.
    bounded = not (said or record.filters[label].looks_ahead)
    others = [each for each in measures.references(record) if each.name != OPTIMUM.name and (bounded or not each.bound)]
    return f"{said} {_against(record, label, others)}".strip()


def above_optimum(record: Record, label: str) -> str:
    """The filter's RMSE in each group against the optimum's; empty if there is none."""
    optimum, rises, doubted = record.reference(OPTIMUM.name), {}, record.runs == 1
    for metric in measures.errors(record):
        excess = record.filters[label].measures.get(describe(metric).excess, Measure())
        if math.isfinite(excess.value) and optimum.value(metric) > _ROUNDING * optimum.value(optimum.metric):
            ends = np.nan_to_num([excess.value, *excess.interval()], nan=excess.value)
            rises[describe(metric).title] = np.sqrt((1 + ends / optimum.value(metric) ** 2).clip(0)) - 1
            doubted |= not excess.trusted
    if not rises:
        return ""
    best = "the best that any filter can do" if optimum.title == OPTIMUM.title else "the exact filter for the model"
    if (most := np.abs(list(rises.values())).max()) < _SAME:
        return f"{label} equals {best}."
    if most < _NEAR:
        return f"{'In these runs, ' * doubted}{label} is {_within(most)} of {best}, by RMSE."
    gaps = [f"{_gap(*rise)} it in {title}" for title, rise in rises.items()]
    return f"Against {best}{' in these runs' * doubted}, {label} is {listed(gaps)}."


def _gap(rise: float, low: float, high: float) -> str:
    if low * high <= 0:
        return f"{_within(max(-low, high))} of"
    if low > 0 and high > 1.5 * low:
        return f"{numbers.number(100 * low, 2)}% to {numbers.number(100 * high, 2)}% above"
    return _relative(1 + rise)


def _within(share: float) -> str:
    """Rounded up to one figure."""
    percent = 100 * max(share, _SAME)
    digit = 10 ** math.floor(math.log10(percent))
    return f"within {math.ceil(percent / digit) * digit:g}%"


def _against(record: Record, label: str, references: list[Reference]) -> str:
    metric = measures.errors(record)[0]
    own, gaps, above_bound = record.filters[label].measures[metric], [], False
    for reference in references:
        mark = reference.measures.get(metric)
        if not (mark and mark.value > 0 and math.isfinite(own.value)):
            continue
        # The reference may come from fewer runs, so the two are not paired.
        level = abs(own.value - mark.value) < _CHANCE * math.hypot(own.error(), np.nan_to_num(mark.error()))
        if level and own.value < 1.05 * mark.value:
            gaps.append(f"within sampling error of the {reference.title}")
        else:
            gaps.append(f"{_relative(own.value / mark.value)} the {reference.title}")
            above_bound |= reference.bound and own.value > mark.value
    said = f"The {describe(metric).title} of {label} is {listed(gaps)}." if gaps else ""
    advice = "; --optimum looks for the best filter" * ("--optimum" in record.reference(OPTIMUM.name).note)
    told = "is told when the target manoeuvres, so it " * (len(record.layout.modes) > 1)
    return said + f" That bound {told}may lie far below what any filter can reach{advice}." * above_bound


def _relative(ratio: float) -> str:
    if ratio >= 2:
        return f"{numbers.number(ratio, 2)} times"
    percent = numbers.number(100 * abs(ratio - 1), 2)
    return "less than 1% of" if ratio < 0.01 else f"{percent}% {'above' if ratio > 1 else 'below'}"
