"""Bringing truth and estimates to the same instants: by matching rows, or else by interpolating the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from trackeval.data import Array, Block
from trackeval.errors import InputError
from trackeval.io.estimates import Arranged, EstimateRows, stack
from trackeval.io.matching import TimedRows, match_rows, tolerance
from trackeval.io.rows import LONG_GAP, KeyedRows, spread, usual_interval
from trackeval.study.scored.runs import Places, on_runs_of, places

# The clocks are one if this share of the estimates falls on the truth's times.
_SHARED = 0.9


@dataclass(frozen=True)
class TruthArrays:
    """The truth as (run, step) arrays."""

    places: Places
    times: Array  # (run, step), or (1, step) for all runs
    values: dict[str, Array]

    def times_of(self, run: int) -> Array:
        return self.times[run % len(self.times)]

    def block(self, state: tuple[str, ...], runs: slice) -> Block:
        modes = self.values["mode"][runs] if "mode" in self.values else None
        times = np.arange(1.0, self.places.shape[1] + 1) if self.places.times is None else self.places.times
        return Block(runs.start, times, state, stack([self.values[name][runs] for name in state]), modes)


@dataclass(frozen=True)
class Aligned:
    truth: TruthArrays
    estimates: Arranged
    has_rows: Array  # (run,)
    seconds: tuple[Array, Array] | None = None  # where clocks differ: each run's covered and whole time


def clock_of(rows: KeyedRows) -> Array:
    return rows.place + 1.0 if rows.clock is None else rows.clock


def lay_out(truth: KeyedRows) -> TruthArrays:
    clock = clock_of(truth)
    at = places(truth.name, truth.run, clock, len(truth.runs))
    values = {
        name: spread(value, at.cell, at.shape, -1 if name == "mode" else np.nan) for name, value in truth.values.items()
    }
    return TruthArrays(at, spread(clock, at.cell, at.shape) if at.times is None else at.times[None], values)


def align(
    truth: KeyedRows,
    laid_out: TruthArrays,
    estimates: EstimateRows,
    max_gap: float | None,
    periods: Mapping[str, float],
) -> Aligned:
    """`periods` are those of the values that are angles."""
    rows = on_runs_of(truth, estimates.rows, estimates.notices)
    estimates = replace(estimates, rows=rows)
    cell, shape = laid_out.places.cell, laid_out.places.shape
    if not len(rows.run):
        return Aligned(laid_out, estimates.arrange(np.empty(0, int), shape), rows.lengths > 0)
    kind, ours, theirs = _clocks(truth, rows)
    if kind == "row" and all(each.keys.time or each.keys.step for each in (truth, rows)):
        estimates.notices.append("One table has only steps and the other only times, so rows are paired in order.")
    if np.array_equal(truth.run, rows.run) and np.array_equal(ours, theirs):
        return Aligned(laid_out, estimates.arrange(cell, shape), rows.lengths > 0)
    match = _match(truth, rows, ours, theirs)
    matched = int((match >= 0).sum())
    if kind == "time" and matched < len(match):
        line = _timeline(truth, max_gap)
        _refuse_other_unit(truth, rows, line.usual)
        inside = line.locate(rows.run, theirs).inside
        # The truth may also have dropped rows of a clock that both share.
        same_rate = abs(usual_interval(rows.run, theirs) - line.usual) <= 1e-3 * line.usual
        if matched < _SHARED * (min(inside.sum(), len(ours)) if same_rate else inside.sum()):
            return _interpolated(truth, line, estimates, inside, periods)
        if not matched and replace(line, max_gap=np.inf).locate(rows.run, theirs).inside.any():
            raise InputError(
                f"Every estimate of {rows.name} falls in a gap of {truth.name} that is longer than --max-gap, "
                f"{line.max_gap:.6g} s. The truth's rows are usually {line.usual:.6g} s apart. Raise --max-gap, or if "
                "the times are not in seconds, write their unit after the column's name, as in 'time (us)'."
            )
    if not matched:
        raise InputError(
            f"No {kind} of the estimates falls where there is truth: {truth.name} has {kind}s {_range(ours)}, "
            f"and {rows.name} has {_range(theirs)}. Give both the same clock, origin and unit."
        )
    if matched < len(match):
        estimates.notices.append(
            f"{len(match) - matched:,} of {len(match):,} estimates are at {kind}s with no truth, and are not scored."
        )
    cells = match if cell is None else np.where(match < 0, -1, cell[match])
    return Aligned(laid_out, estimates.arrange(cells, shape), rows.lengths > 0)


def _clocks(truth: KeyedRows, rows: KeyedRows) -> tuple[str, Array, Array]:
    if truth.time is not None and rows.time is not None:
        return "time", truth.time, rows.time
    if truth.step is not None and rows.step is not None:
        return "step", truth.step, rows.step
    unequal = np.flatnonzero((truth.lengths != rows.lengths) & (rows.lengths > 0))
    if unequal.size:
        run = unequal[0]
        raise InputError(
            f"{truth.name} and {rows.name} share no column 'time' or 'step', and their rows cannot be paired in "
            f"order: {truth.lengths[run]:,} against {rows.lengths[run]:,} in run {truth.runs[run]}. "
            "Add one, or map it with --column time=HEADER."
        )
    return "row", truth.place + 1.0, rows.place + 1.0


def _match(truth: KeyedRows, rows: KeyedRows, ours: Array, theirs: Array) -> Array:
    """The truth's row for each estimate, or -1."""
    match = match_rows(truth.run, ours, rows.run, theirs, tolerance(truth.run, ours, share=2e-3))
    exact = np.abs(ours[match] - theirs) <= tolerance(truth.run, ours)
    if truth.step is not None and rows.step is not None:  # one step, and a time written with few digits
        exact |= truth.step[match] == rows.step
    match[~exact] = -1
    for row in np.flatnonzero((match[1:] == match[:-1]) & exact[1:] & (match[1:] >= 0)):
        if not all(np.array_equal(value[row], value[row + 1], equal_nan=True) for value in rows.values.values()):
            raise InputError(
                f"{rows.name} has two different estimates at what is one instant, {theirs[row]!s} and "
                f"{theirs[row + 1]!s}, in run {rows.runs[rows.run[row]]}. Remove one."
            )
    return match


def _refuse_other_unit(truth: KeyedRows, rows: KeyedRows, usual: float) -> None:
    """Clocks that start near 0 overlap in any unit, and interpolation would give numbers."""
    spans = np.array([np.ptp(clock_of(each)) for each in (truth, rows)])
    intervals = np.array([usual, usual_interval(rows.run, clock_of(rows))])
    slow = spans.argmax()
    if intervals.all() and spans[slow] > 300 * spans[1 - slow] and intervals[slow] > 30 * intervals[1 - slow]:
        raise InputError(
            f"The times seem to have different units: {truth.name} has {_range(clock_of(truth))}, and {rows.name} has "
            f"{_range(clock_of(rows))}. Give --{'column' if slow else 'truth-column'} 'time (ms)=HEADER'."
        )


def _timeline(truth: KeyedRows, max_gap: float | None) -> TimedRows:
    present = np.flatnonzero(np.isfinite(next(iter(truth.values.values()))))
    run, clock = truth.run[present], clock_of(truth)[present]
    usual = usual_interval(run, clock)
    return TimedRows(present, run, clock, usual, LONG_GAP * usual if max_gap is None else max_gap)


def _interpolated(
    truth: KeyedRows, line: TimedRows, estimates: EstimateRows, inside: Array, periods: Mapping[str, float]
) -> Aligned:
    every, runs = estimates.rows, len(truth.runs)
    rows = every.where(inside)
    at = places(rows.name, rows.run, clock_of(rows), runs)
    if at.times is None:
        times = spread(clock_of(rows), at.cell, at.shape)
        for run in np.flatnonzero(rows.lengths == 0):  # a run with no estimates keeps its truth, and counts as failed
            ends = clock_of(truth)[[truth.starts[run], truth.starts[run + 1] - 1]]
            times[run] = np.linspace(ends[0], ends[1], at.shape[1])
    else:
        times = at.times[None]
    found = line.locate(np.repeat(np.arange(runs), at.shape[1]), np.broadcast_to(times, at.shape).ravel())
    values = {
        name: (found.nearest(value) if name == "mode" else found.between(value, periods.get(name))).reshape(at.shape)
        for name, value in truth.values.items()
    }
    beyond = f"{len(inside) - inside.sum():,} of {len(inside):,} estimates lie beyond those, and are not scored. "
    estimates.notices.append(
        f"The clocks differ, so the truth is interpolated linearly to the estimates' times, but never past its ends "
        f"or across a gap of more than {line.max_gap:.3g} s. {beyond * (not inside.all())}"
        "Coverage is the share of the truth's time."
    )
    seconds = _covered(line, every, estimates.state), line.durations(runs)
    arranged = replace(estimates, rows=rows).arrange(at.cell, at.shape)
    return Aligned(TruthArrays(at, times, values), arranged, every.lengths > 0, seconds)


def _covered(line: TimedRows, rows: KeyedRows, state: tuple[str, ...]) -> Array:
    """Each run's seconds of truth that have an estimate. One holds halfway to the next, but not across a gap."""
    clock = clock_of(rows)
    usual = usual_interval(rows.run, clock) or line.usual
    intervals = np.where(np.diff(rows.run) == 0, np.diff(clock), np.inf)
    steady = (np.abs(intervals - usual) < 0.1 * usual).sum() >= 0.6 * np.isfinite(intervals).sum()
    reach = np.where(intervals > (1.5 if steady else LONG_GAP) * usual, usual, intervals) / 2
    start, end = clock - np.append(usual / 2, reach), clock + np.append(reach, usual / 2)
    finite = np.logical_and.reduce([np.isfinite(rows.values[name]) for name in state])
    held = line.elapsed(rows.run, end) - line.elapsed(rows.run, start)
    return np.bincount(rows.run, held * finite, len(rows.runs))


def _range(clock: Array) -> str:
    low, high = float(clock.min()), float(clock.max())
    text = f"from {low:.15g} to {high:.15g}"
    if low > 1e8 and high < 1e10:
        first, last = (f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}" for time in (low, high))
        text += f" ({first} to {last} UTC)"
    return text
