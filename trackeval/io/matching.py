"""Finding rows by run and time. The rows searched are in order of both."""

from dataclasses import dataclass

import numpy as np

from trackeval.data import Array, short_way
from trackeval.io.rows import usual_interval


def tolerance(run: Array, clock: Array, share: float = 1e-6) -> float:
    """Times this close are the same instant: a share of the usual interval, plus rounding."""
    return share * usual_interval(run, clock) + 4 * float(np.spacing(np.abs(clock).max(initial=0)))


def neighbours(run: Array, clock: Array, at_run: Array, at: Array) -> tuple[Array, Array]:
    """The rows before and after each instant, in its run. Beyond a run's ends, both are the end."""
    # Complex numbers sort by real part and then by imaginary part, with no loss of digits.
    after = np.searchsorted(run + 1j * clock, at_run + 1j * at)
    starts = np.searchsorted(run, np.arange(max(run[-1], at_run.max(initial=0)) + 2))
    first, last = starts[at_run], starts[at_run + 1] - 1
    return np.clip(after - 1, first, last), np.clip(after, first, last)


def match_rows(run: Array, clock: Array, at_run: Array, at: Array, slack: float) -> Array:
    """The row at each instant, or -1."""
    before, after = neighbours(run, clock, at_run, at)
    nearest = np.where(at - clock[before] <= clock[after] - at, before, after)
    return np.where((np.abs(clock[nearest] - at) <= slack) & (run[nearest] == at_run), nearest, -1)


@dataclass(frozen=True)
class Located:
    """Instants between the rows of a table."""

    before: Array
    after: Array
    share: Array  # of the way from one to the other
    inside: Array  # False past a run's ends, and in its gaps

    def between(self, values: Array, period: float | None = None) -> Array:
        """An angle, which has a `period`, turns the short way round."""
        first, second = values[self.before], values[self.after]
        change = short_way(second - first, period) if period else second - first
        return np.where(self.inside, first + self.share * change, np.nan)

    def nearest(self, labels: Array) -> Array:
        return np.where(self.inside, labels[np.where(self.share < 0.5, self.before, self.after)], -1)


@dataclass(frozen=True)
class TimedRows:
    """The rows of a table that have values, and the time that they span."""

    rows: Array
    run: Array
    clock: Array
    usual: float  # interval
    max_gap: float

    def locate(self, run: Array, at: Array) -> Located:
        before, after, share = self._around(run, at)
        slack = tolerance(self.run, self.clock)
        on_before, on_after = (np.abs(at - self.clock[row]) <= slack for row in (before, after))
        spanned = (before != after) & (self.clock[after] - self.clock[before] <= self.max_gap + slack)
        inside = (on_before | on_after | spanned) & (self.run[before] == run) & np.isfinite(at)
        share = np.where(on_before, 0.0, np.where(on_after, 1.0, share))
        return Located(self.rows[before], self.rows[after], share, inside)

    def elapsed(self, run: Array, at: Array) -> Array:
        """A clock that stands still in gaps and beyond a run's ends."""
        before, after, share = self._around(run, at)
        total = np.append(0.0, np.cumsum(self._spans()))
        return total[before] + share * (total[after] - total[before])

    def durations(self, runs: int) -> Array:
        return np.bincount(self.run[1:], self._spans(), runs)

    def _spans(self) -> Array:
        intervals = np.diff(self.clock)
        spanned = (np.diff(self.run) == 0) & (intervals <= self.max_gap + tolerance(self.run, self.clock))
        return np.where(spanned, intervals, 0.0)

    def _around(self, run: Array, at: Array) -> tuple[Array, Array, Array]:
        at = np.nan_to_num(at)
        before, after = neighbours(self.run, self.clock, run, at)
        width = self.clock[after] - self.clock[before]
        return before, after, np.divide(at - self.clock[before], width, out=np.zeros(len(at)), where=width > 0)
