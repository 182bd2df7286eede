"""Finding rows by run and time. The rows searched are in order of both."""

import numpy as np

from trackeval.data import Array
from trackeval.io.rows import usual_interval


def tolerance(run: Array, clock: Array, share: float = 1e-6) -> float:
    """Times this close are the same instant: a share of the usual interval, plus rounding."""
    return share * usual_interval(run, clock) + 2 * float(np.spacing(np.abs(clock).max(initial=0)))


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
