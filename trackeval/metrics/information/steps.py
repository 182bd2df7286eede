"""The sampled steps of one batch on one grid, and how far their figures can be relied on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from trackeval.data import BATCH, GROUPS, Array
from trackeval.metrics import threads
from trackeval.metrics.information.chain import Cells, steady_error
from trackeval.metrics.information.columns import shuffled
from trackeval.metrics.information.counts import BITS
from trackeval.metrics.information.estimator import MOST_COMPONENTS, Truth, fewest_runs
from trackeval.metrics.information.grid import cells, cells_round, circular_mean, varies
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.information.summary import Grid
from trackeval.metrics.values import Data, Layout, Measure, Stored, jackknife

RESOLUTION = 0.001  # bits: the bias of a paired difference, by benchmarks/information_coverage.py
_WORTH_THREADS = 1_000  # with fewer runs, the time goes to Python

T = TypeVar("T")


class BiasBound(Data):
    """Bits of error that the estimator itself may make."""

    overall: float = 0.0
    steps: Stored = np.empty(0)


@dataclass
class Step:
    """The runs that have truth at one sampled step."""

    index: int
    runs: Array | slice
    groups: Array
    truth: Truth

    def by_group(self, values: Array | None = None) -> Array:
        """Sums of (run,), or of `Truth.information` with its chance; None counts the runs."""
        each = values[0] + values[1] if values is not None and values.ndim > 1 else values
        return np.bincount(self.groups, each, GROUPS).astype(float)

    @cached_property
    def _fewer(self) -> tuple[Array, Truth]:
        runs = self.truth.runs
        some = shuffled(runs)[: max(runs // 4, fewest_runs(len(self.truth.columns)))]
        return some, Truth(self.truth.cells.take(some))

    def drift(self, bits: Array, estimate: Cells | None) -> float:
        """How far the same runs' figure moves when the estimator sees only a quarter of the runs.

        A bias that falls as 1 / sqrt(runs) or faster is no larger than this. None: of the truth's entropy.
        """
        if not self.truth.enough:  # only counted: a run alone in its cells seems to tell all
            alone = self.truth.alone if estimate is None else self.truth.plain_count(estimate)[1]
            return alone * (1 + float(self.truth.entropy().mean()))
        some, truth = self._fewer
        again = truth.entropy() if estimate is None else truth.information(estimate.take(some))[0]
        return float(np.mean(np.atleast_2d(bits)[0, some] - again))

    @cached_property
    def entropy_drift(self) -> float:
        return self.drift(self.truth.entropy(), None)

    @cached_property
    def binning_error(self) -> float:
        """The entropy's. At a peak as sharp as a ring's edge, narrow bins remove just over half of it."""
        return 2 * self.truth.hidden_by_bins()

    @property
    def steady_error(self) -> float:
        columns = len(self.truth.columns) + (self.truth.cells.labels is not None) / 2
        return BITS * steady_error(columns, self.truth.runs)


class Batch:
    """Truth on a grid at the sampled steps where it can be measured, or at those of them in `only`."""

    def __init__(
        self, grid: Grid, layout: Layout, truth: Samples, first_run: int = 0, only: Array | None = None
    ) -> None:
        self.grid, self.samples = grid, truth
        self._components = [layout.state.index(name) for name in grid.components]
        self._periods = {row: layout.angles[name] for row, name in enumerate(grid.components) if name in layout.angles}
        self.steps: list[Step] = []
        self._needed, self._passed_over = 0, False
        groups = (first_run + np.arange(truth.state.shape[1])) % GROUPS
        for index in range(len(truth.steps)) if only is None else only:
            everywhere = self._cells(truth, index)
            present = everywhere.found if self._components or everywhere.labels is None else everywhere.labels >= 0
            if present.sum() < 2 or len(self._components) > MOST_COMPONENTS:
                continue
            runs = slice(None) if present.all() else np.flatnonzero(present)
            step = Step(index, runs, groups[runs], Truth(everywhere.take(runs)))
            self._needed = max(self._needed, fewest_runs(len(step.truth.columns)))
            if step.truth.measurable:
                self.steps.append(step)
            else:
                self._passed_over = True

    def _cells(self, samples: Samples, index: int) -> Cells:
        values = samples.state[index].T[self._components]
        boxes = cells(values, np.array(self.grid.widths))
        for row, period in self._periods.items():
            centre = circular_mean(self.samples.state[index, :, self._components[row]], period)
            boxes[row] = cells_round(values[row], self.grid.widths[row], period, centre)
        return Cells(boxes, samples.modes[index] if self.grid.modes and samples.modes is not None else None)

    def cells_of(self, estimate: Samples, step: Step) -> Cells:
        return self._cells(estimate, step.index).take(step.runs)

    def table(self, values: list[Array] | list[None]) -> Array:
        """Sums (group, step) of each step's per-run values; None counts the runs."""
        sums = np.zeros((GROUPS, len(self.samples.steps)))
        for step, each in zip(self.steps, values, strict=True):
            sums[:, step.index] = step.by_group(each)
        return sums

    @cached_property
    def runs(self) -> Array:
        return self.table([None] * len(self.steps))

    def _each(self, task: Callable[..., T], *arguments: list[Any]) -> list[T]:
        return list((threads.in_order if self.samples.runs >= _WORTH_THREADS else map)(task, *arguments))

    def entropy(self) -> list[Array]:
        return self._each(lambda step: step.truth.entropy(), self.steps)

    def information(self, estimate: Samples) -> list[Array]:
        return self._each(lambda step: step.truth.information(self.cells_of(estimate, step)), self.steps)

    def bias_bound(self, bits: list[Array], estimate: Samples | None) -> BiasBound:
        """The estimator's own error in the average, and at each step. None: in the truth's entropy."""
        cells = [None if estimate is None else self.cells_of(estimate, step) for step in self.steps]
        drift = self._each(Step.drift, self.steps, bits, cells)
        steady = np.array([step.steady_error for step in self.steps])
        # The two entropies behind the information can drift together, and hide that both are unsure.
        drifts = np.array([drift, [step.entropy_drift for step in self.steps]])
        binning = np.array([step.binning_error for step in self.steps])
        # Several lines, like narrow bins, remove only a part of what the plain code misses.
        forgone = 2 * np.array([0.0 if estimate is None else each[2].mean() for each in bits])
        overall = max(steady.mean() + np.abs(drifts.mean(axis=1)).max(), binning.mean(), forgone.mean())
        by_step = np.max([steady + np.abs(drifts).max(axis=0), binning, forgone], axis=0)
        return BiasBound(overall=overall, steps=by_step)

    @property
    def few(self) -> bool:
        """Whether there are too few runs to find curves and clusters, which the drift then misses too."""
        short = [bool(s.truth.columns) and s.truth.runs < fewest_runs(len(s.truth.columns)) + 150 for s in self.steps]
        return 2 * sum(short) > len(short)

    def why_undefined(self) -> str:
        """The reason why there is no information to measure, or ''."""
        if len(self._components) > MOST_COMPONENTS:
            return (
                f"the grid has {len(self._components)} components and the limit is {MOST_COMPONENTS}: "
                "choose the grid's components"
            )
        if not self._components and not self.grid.modes:
            return "the grid has only modes, and the truth has none"
        if not self._needed:
            return "one run has no distribution: information is measured across runs"
        if not self._varies():
            return "the truth is the same in every run, so there is no information to gain"
        if not self.steps or (self._passed_over and self.samples.state.shape[1] < self._needed):
            return f"too few runs for this grid: it needs at least {self._needed}"
        return ""

    def _varies(self) -> bool:
        values = self.samples.state[..., self._components]
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        modes = self.samples.modes if self.grid.modes else None
        if modes is not None and np.any((modes >= 0) & (modes < modes.max(axis=1, keepdims=True))):
            return True
        return bool(np.any(varies(low, high)))


def by_step(sums: Array, runs: Array) -> tuple[Array, Array]:
    """Means at the steps that have runs: (step,), and without each group that has runs: (group, step)."""
    used = np.ix_(runs.any(axis=1), runs.any(axis=0))
    return jackknife(np.divide, sums[used], runs[used])


def average(sums: Array, runs: Array, most: float = math.inf) -> Measure:
    """The mean over steps (eq. 21), held between 0 and `most` without narrowing its interval."""
    value, left_out = by_step(sums, runs)
    held = float(np.clip(value.mean(), 0, max(most, 0)))
    return Measure(value=held, left_out=left_out.mean(axis=1) + (held - value.mean()))


def judged(measure: Measure, bias: float, few: bool) -> Measure:
    """The measure with its bias bound; flagged where that is large, and withheld where it would mislead."""
    moves = f"too few runs for this grid: the figure may be off by {bias:.1f} bits"
    if bias > max(1.0, 0.2 * measure.value):
        return Measure(note=f"{moves}. Use wider cells, fewer components, or up to {BATCH:,} runs")
    note = "few runs: if the data is curved or clustered, the figure can be bits off" if few else ""
    if bias > max(0.5, 0.05 * measure.value):
        note = moves
    return measure.model_copy(update={"allowance": bias, "resolution": RESOLUTION, "note": note, "trusted": not note})
