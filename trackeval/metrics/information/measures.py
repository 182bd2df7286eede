"""`mi` and the measures beside it: planned on the first ensemble, totalled on each, then finished."""

import math

import numpy as np

from trackeval.data import ENSEMBLE, Array
from trackeval.metrics.information import counts, grid_sweep
from trackeval.metrics.information.chain import Cells
from trackeval.metrics.information.estimator import SPARSE
from trackeval.metrics.information.grid import GridRequest, choose
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.information.steps import Ensemble, average, by_step, judged
from trackeval.metrics.information.summary import Grid, GridSweep
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import Curve, Data, Layout, Measure, Stored, half_width

NAMES = ("mi", "mi_plugin", "truth_entropy", "error_to_information")
# Past this many runs the estimator's own error far exceeds the sampling error, so each further ensemble
# scores only every fourth sampled step, in rotation.
ALL_STEPS_RUNS, ROTATION = 50_000, 4


class Allowance(Data):
    """Bits of error that the estimator itself may make."""

    overall: float = 0.0
    steps: Stored = np.empty(0)


class FilterPlan(Data):
    allowance: Allowance
    plugin: Measure  # on the first ensemble alone: its table grows by nearly a cell a run
    plugin_curve: Curve
    has_modes: bool


class Plan(Data):
    layout: Layout
    alpha: float
    grid: Grid
    undefined: str = ""  # why there is nothing to measure
    grid_sweep: GridSweep | None = None
    runs: int = 0  # in the first ensemble
    measured: Stored = np.empty(0, int)  # which of the sampled steps have enough runs
    numbers: Stored = np.empty(0, int)  # their step numbers
    sampled: int = 0
    few: bool = False
    entropy: Allowance = Allowance()
    filters: dict[str, FilterPlan] = {}


class Totals(Data):
    """Sums by (group, sampled step)."""

    runs: Stored
    entropy: Stored
    bits: dict[str, Stored]
    errors: dict[str, Stored]  # runs whose estimate is in another cell than the truth
    modes_compared: dict[str, bool]

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            runs=self.runs + other.runs,
            entropy=self.entropy + other.entropy,
            bits={label: sums + other.bits[label] for label, sums in self.bits.items()},
            errors={label: sums + other.errors[label] for label, sums in self.errors.items()},
            modes_compared={label: a or other.modes_compared[label] for label, a in self.modes_compared.items()},
        )


def plan(
    request: GridRequest,
    layout: Layout,
    alpha: float,
    truth: Samples,
    estimates: dict[str, Samples],
    sweep: bool = True,
) -> Plan:
    made = Plan(layout=layout, alpha=alpha, grid=choose(request, layout, truth), runs=truth.state.shape[1])
    ensemble = Ensemble(made.grid, layout, truth)
    if reason := ensemble.why_undefined():
        return made.model_copy(update={"undefined": reason})
    made.measured = np.array([step.index for step in ensemble.steps])
    made.numbers, made.sampled, made.few = truth.steps[made.measured] + 1, len(truth.steps), ensemble.few
    overall, steps = ensemble.allowances(ensemble.entropy(), None)
    made.entropy = Allowance(overall=overall, steps=steps)

    found = {}
    for label, estimate in estimates.items():
        bits = ensemble.information(estimate)
        overall, steps = ensemble.allowances(bits, estimate)
        found[label] = judged(average(ensemble.table(bits), ensemble.runs), overall, made.few)
        plugin, curve = _plain_count(ensemble, estimate, made.numbers)
        allowance = Allowance(overall=overall, steps=steps)
        made.filters[label] = FilterPlan(
            allowance=allowance, plugin=plugin, plugin_curve=curve, has_modes=estimate.modes is not None
        )
    if sweep and made.grid.components and any(math.isfinite(each.value) for each in found.values()):
        made.grid_sweep = grid_sweep.sweep(made.grid, layout, truth, estimates, found)
    return made


def _plain_count(ensemble: Ensemble, estimate: Samples, numbers: Array) -> tuple[Measure, Curve]:
    counted = [step.truth.plain_count(ensemble.cells_of(estimate, step)) for step in ensemble.steps]
    sums, alone = ensemble.table([bits for bits, _ in counted]), np.mean([share for _, share in counted])
    measure = average(sums, ensemble.runs)
    measure.allowance = float(alone)
    if alone > SPARSE:
        measure.trusted, measure.allowance = False, 0.0
        measure.note = f"biased: {alone:.0%} of runs are alone in their pair of cells; use mi"
    return measure, _curve(numbers, sums, ensemble.runs, 0.0)


def total(plan: Plan, first_run: int, truth: Samples, estimates: dict[str, Samples]) -> Totals:
    """Each ensemble is estimated on its own, so that the errors of fitting average out too."""
    only = plan.measured
    if first_run >= ALL_STEPS_RUNS and len(only) >= ROTATION:
        only = only[first_run // ENSEMBLE % ROTATION :: ROTATION]
    ensemble = Ensemble(plan.grid, plan.layout, truth, first_run, only)
    names = {label: _layout_modes(plan, estimate) for label, estimate in estimates.items()}
    errors = {
        label: [_differs(step.truth.cells, ensemble.cells_of(each, step), names[label]) for step in ensemble.steps]
        for label, each in estimates.items()
    }
    return Totals(
        runs=ensemble.runs,
        entropy=ensemble.table(ensemble.entropy()),
        bits={label: ensemble.table(ensemble.information(each)) for label, each in estimates.items()},
        errors={label: ensemble.table(each) for label, each in errors.items()},
        modes_compared={label: each is not None for label, each in names.items()},
    )


def _layout_modes(plan: Plan, estimate: Samples) -> Array | None:
    """The layout's index for each of the tracker's modes and for -1; None unless they are the layout's."""
    names = plan.layout.modes if estimate.mode_names is None else estimate.mode_names
    if estimate.modes is None or not names or not set(names) <= set(plan.layout.modes):
        return None
    return np.array([*map(plan.layout.modes.index, names), -1])


def _differs(truth: Cells, estimate: Cells, modes: Array | None) -> Array:
    differs = (truth.boxes != estimate.boxes).any(axis=0)
    if modes is None or truth.labels is None:
        return differs
    return differs | ((modes[estimate.labels] != truth.labels) & (truth.labels >= 0))


def finish(plan: Plan, totals: Totals) -> dict[str, Scores]:
    return {k: _undefined(plan.undefined) if plan.undefined else _finish(plan, totals, k) for k in totals.bits}


def _undefined(reason: str) -> Scores:
    return Scores(measures={name: Measure(note=reason) for name in NAMES})


def _finish(plan: Plan, totals: Totals, label: str) -> Scores:
    own, runs = plan.filters[label], totals.runs
    if not plan.grid.components and not own.has_modes:
        return _undefined("the grid has only modes, and the tracker reports none")
    entropy = average(totals.entropy, runs)
    mi = judged(average(totals.bits[label], runs, entropy.value), own.allowance.overall, plan.few)
    measures = {
        "mi": mi,
        "mi_plugin": own.plugin.model_copy(),
        "truth_entropy": judged(entropy, plan.entropy.overall, plan.few),
        "error_to_information": _ratio(plan, mi, average(totals.errors[label], runs), totals.modes_compared[label]),
    }
    if len(plan.measured) < plan.sampled:
        mi.remark(f"over the {len(plan.measured)} of {plan.sampled} sampled steps that have enough runs")
    if entropy.value == 0:
        mi.remark("the truth lies in one cell at each step: use a smaller d_max")
    if runs.sum(axis=0).max() > plan.runs:
        measures["mi_plugin"].remark(f"from the first {plan.runs:,} runs")
    curves = {
        "mi": _curve(plan.numbers, totals.bits[label], runs, own.allowance.steps),
        "mi_plugin": own.plugin_curve,
        "truth_entropy": _curve(plan.numbers, totals.entropy, runs, plan.entropy.steps),
    }
    return Scores(measures=measures, curves={n: c for n, c in curves.items() if not math.isnan(measures[n].value)})


def _ratio(plan: Plan, mi: Measure, error: Measure, modes_compared: bool) -> Measure:
    if math.isnan(mi.value):
        return Measure(note=mi.note)
    if not plan.grid.components and not modes_compared:
        return Measure(note="the grid has only modes, and the tracker does not report the truth's modes")
    value = float(counts.error_to_information(error.value, mi.value, plan.alpha))
    if mi.value <= 0:
        return Measure(value=value, note="the estimate carries no information")
    ratio = Measure(value=value, note=mi.note, trusted=mi.trusted)
    if mi.value > mi.allowance + half_width(mi.left_out):
        ratio.left_out = counts.error_to_information(error.left_out, mi.left_out, plan.alpha)
        ratio.resolution = value * mi.resolution / mi.value
        ratio.allowance = value * mi.allowance / (mi.value - mi.allowance)
    else:
        ratio.trusted, ratio.note = False, "may be infinite: mi cannot be told from 0"
    if plan.grid.modes and not modes_compared:
        ratio.remark("errors in the state only: the tracker does not report the truth's modes")
    return ratio


def _curve(numbers: Array, sums: Array, runs: Array, allowance: Array | float) -> Curve:
    value, left_out = by_step(sums, runs)
    value, half = value.clip(0), half_width(left_out) + allowance
    return Curve(x=numbers, value=value, low=(value - half).clip(0), high=value + half)
