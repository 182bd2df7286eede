"""Sums over rows, kept by group of runs. They add across batches, and finish as ratios."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betainccinv

from trackeval.data import GROUPS, Array
from trackeval.metrics import curves
from trackeval.metrics.quantiles import Histogram
from trackeval.metrics.tails import Tail
from trackeval.metrics.values import Additive, Curve, Measure, Stored, jackknife, measured


@lru_cache(maxsize=8)
def _groups(first: int, runs: int) -> Array:
    return (first + np.arange(runs)) % GROUPS


def by_group(rows: Array, first_run: int) -> Array:
    """Sums of (step, run) by (step, group)."""
    return rows @ (_groups(first_run % GROUPS, rows.shape[1])[:, None] == np.arange(GROUPS))


def same(mean: Array) -> Array:
    return mean


class Sums(Additive):
    overall: dict[str, Stored] = {}  # (group,), inside the window
    by_step: dict[str, Stored] = {}  # (point, group)
    tails: dict[str, Tail] = {}
    histograms: dict[str, Histogram] = {}

    def add_runs(self, name: str, by_run: Array, first_run: int) -> None:
        groups = _groups(first_run % GROUPS, len(by_run))
        self.overall[name] = self.overall.get(name, 0) + np.bincount(groups, by_run, GROUPS)

    def add_steps(self, name: str, values: Array, steps: Array, of: int) -> None:
        """`values` is (step, group), at the given steps of a run that has `of`."""
        stride = curves.stride(of)
        if name not in self.by_step:
            self.by_step[name] = np.zeros((-(-of // stride), GROUPS))
        points = steps // stride
        if stride > 1:
            points, starts = np.unique(points, return_index=True)
            values = np.add.reduceat(values, starts)
        self.by_step[name][points, : values.shape[1]] += values

    def groups(self) -> int:
        return int(np.count_nonzero(self.overall["runs"]))

    def count(self, name: str) -> int:
        return int(self.overall[name].sum()) if name in self.overall else 0

    def ratio(self, name: str, per: str, undefined: str, then: Callable[[Array], Array] = same) -> Measure:
        """`then` of the mean of `name` over the rows counted in `per`."""
        if not self.overall.get(per, np.zeros(1)).any():
            return Measure(note=undefined)
        totals = (self.overall[key][: self.groups()] for key in (name, per))
        with np.errstate(over="ignore"):
            value, left_out = jackknife(lambda total, count: then(total / count), *totals)
        return measured(float(value), left_out, undefined)

    def share_of_runs(self, name: str, per: str, undefined: str) -> Measure:
        """Student's interval is too short for a rare event, so it is widened to the exact binomial limit."""
        measure, events, runs = self.ratio(name, per, undefined), self.count(name), self.count(per)
        if len(measure.left_out):
            rare = min(events, runs - events)
            limit = betainccinv(rare + 1, runs - rare, 0.025) - rare / runs
            measure.allowance = max(float(limit) - (measure.interval()[1] - measure.value), 0.0)
        return measure

    def whole(self, name: str, undefined: str) -> Measure:
        """The sum over all runs."""
        mean, runs = self.ratio(name, "runs", undefined), self.count("runs")
        return measured(float(self.overall[name].sum()), mean.left_out * runs, undefined)

    def curve(self, name: str, per: str, steps: int, then: Callable[[Array], Array] = same) -> Curve:
        totals, counts = (self.by_step[key].T[: self.groups()] for key in (name, per))
        value, left_out = jackknife(lambda total, count: then(np.where(count, total / count, np.nan)), totals, counts)
        return curves.curve(curves.last_steps(steps), value, left_out, np.count_nonzero(counts, axis=0))


class RunSums(NamedTuple):
    """Sums of each of some consecutive runs."""

    first_run: int
    by_run: dict[str, Array]

    @classmethod
    def joined(cls, blocks: list["RunSums"]) -> "RunSums":
        first_run, names = blocks[0]
        return cls(first_run, {name: np.concatenate([block.by_run[name] for block in blocks]) for name in names})

    def by_group(self) -> Sums:
        sums = Sums()
        for name, values in self.by_run.items():
            sums.add_runs(name, values, self.first_run)
        return sums
