"""Two filters compared step by step, paired by run."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from trackeval.data import Array
from trackeval.metrics.curves import STRETCHES, first_of_each, pooled
from trackeval.metrics.values import Curve, standard_error, student
from trackeval.results.differences import LEVEL, ROUNDING
from trackeval.results.record import Record

_LONG = 20  # stretches, where single steps are too noisy
_FEWEST_GROUPS = 10  # for a test at one step, where little averaging has made the errors Gaussian


class Gap(NamedTuple):
    """One filter's curve minus another's, in stretches of neighbouring steps."""

    first: Array  # with `last`, the steps of each stretch
    last: Array
    value: Array
    half: Array  # of the 95% interval; NaN where there is none
    base: Array  # the other filter's own value
    sure: Array  # +1 where the filter is shown to be higher, -1 lower, and otherwise 0
    tested: bool  # whether there are runs enough for intervals and tests

    @property
    def x(self) -> Array:
        return (self.first + self.last) / 2

    def stretches(self, sure: int) -> tuple[Array, Array]:
        """The first and last steps of each unbroken stretch with this finding."""
        found = (self.sure == sure) & ~np.isnan(self.value)
        starts, ends = np.flatnonzero(np.diff(np.r_[0, found, 0])).reshape(-1, 2).T
        return self.first[starts], self.last[ends - 1]


@np.errstate(all="ignore")
def gap(record: Record, metric: str, label: str, against: str) -> Gap | None:
    """None unless both have a curve, at the same steps. Where noise would hide the gap, the stretches are longer."""
    own, other = (record.filters[each].curves.get(metric) for each in (label, against))
    if not (own and other and len(own.x) and np.array_equal(own.x, other.x)):
        return None
    fine, coarse = (_pooled(own, other, most) for most in (STRETCHES, _LONG))
    signal = np.square(fine.value / fine.half)
    noisy = np.nansum(signal) < 2 * np.count_nonzero(~np.isnan(signal))
    return coarse if noisy and (coarse.sure.any() or not fine.sure.any()) else fine


def _pooled(own: Curve, other: Curve, most: int) -> Gap:
    value, base = (pooled(pooled(each), most) for each in (own.value - other.value, other.value))
    value[same := np.abs(value) <= ROUNDING * np.abs(base)] = 0
    error, groups = np.full(len(value), np.nan), 0
    if own.shifts is not None and other.shifts is not None and len(own.shifts) == len(other.shifts) >= _FEWEST_GROUPS:
        groups = len(own.shifts)
        error = standard_error(pooled(own.shifts.astype(float) - other.shifts, most))
    p = np.where(same, 1.0, 2 * stdtr(groups - 1, -np.abs(value) / error))
    sure = np.where(_discoveries(p, LEVEL / 2), np.sign(value), 0)  # half for each length of stretch

    starts = first_of_each(len(own.x))
    starts = starts[first_of_each(len(starts), most)]
    last = own.x[np.r_[starts[1:], len(own.x)] - 1]
    return Gap(np.r_[1, last[:-1] + 1], last, value, student(groups) * error, base, sure, groups > 0)


def _discoveries(p: Array, level: float) -> Array:
    """Benjamini and Hochberg's rule: on average, at most this share of the tests that pass it do so by chance."""
    ranked = np.sort(p[~np.isnan(p)])
    passing = ranked[ranked <= level * np.arange(1, len(ranked) + 1) / len(ranked)]
    return p <= passing.max(initial=-1)
