"""`mi` and the measures beside it: planned on the first batch, totalled on each, then finished."""

import math

import numpy as np

from trackeval.data import BATCH, Array
from trackeval.metrics.information import counts, grid_sweep
from trackeval.metrics.information.chain import Cells
from trackeval.metrics.information.estimator import SPARSE
from trackeval.metrics.information.grid import GridRequest, choose
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.information.steps import Batch, BiasBound, average, by_step, judged
from trackeval.metrics.information.summary import Grid, GridSweep
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import Additive, Curve, Data, Layout, Measure, Part, Stored, half_width

NAMES = ("mi", "mi_plugin", "truth_entropy", "error_to_information")
# Past this many runs the estimator's own error far exceeds the sampling error, so each further batch
# scores only every fourth sampled step, in rotation. `mi.state` does so from the second batch on, and then takes fewer.
ALL_STEPS_RUNS, ROTATION, STATE_ROTATION = 50_000, 4, 20


class FilterPlan(Data):
    bias: BiasBound
    plugin: Measure  # on the first batch alone: its table grows by nearly a cell a run
    plugin_curve: Curve | None
    has_modes: bool


class InformationTotals(Additive):
    """Sums by (group, sampled step)."""

    runs: Stored
    entropy: Stored
    bits: dict[str, Stored]
    errors: dict[str, Stored]  # runs whose estimate is in another cell than the truth
    modes_compared: dict[str, bool]
    state: "InformationTotals | None" = None  # for `InformationPlan.state`


class InformationPlan(Part):
    layout: Layout
    alpha: float
    grid: Grid
    first: InformationTotals  # of the first batch, which planning has to estimate anyway
    undefined: str = ""  # why there is nothing to measure
    grid_sweep: GridSweep | None = None
    runs: int = 0  # in the first batch
    measured: Stored = np.empty(0, int)  # which of the sampled steps have enough runs
    numbers: Stored = np.empty(0, int)  # their step numbers
    sampled: int = 0
    few: bool = False
    entropy: BiasBound = BiasBound()
    filters: dict[str, FilterPlan] = {}
    state: "InformationPlan | None" = None  # for `mi.state`, where the grid has modes: the same without them


def plan(
    request: GridRequest,
    layout: Layout,
    alpha: float,
    truth: Samples,
    estimates: dict[str, Samples],
    sweep: bool = True,
) -> InformationPlan:
    grid = choose(request, layout, truth)
    made = plan_on(grid, layout, alpha, truth, estimates)
    if grid.modes and grid.components:
        made.state = plan_on(grid.model_copy(update={"modes": False}), layout, alpha, truth, estimates, plain=False)
    if sweep and grid.components and not made.undefined:
        found = {label: _mi(made, made.first, label) for label in estimates}
        if any(math.isfinite(each.value) for each in found.values()):
            made.grid_sweep = grid_sweep.sweep(grid, layout, truth, estimates, found)
    return made


def plan_on(
    grid: Grid, layout: Layout, alpha: float, truth: Samples, estimates: dict[str, Samples], plain: bool = True
) -> InformationPlan:
    """For one grid alone. `plain` asks for the plain count too."""
    batch = Batch(grid, layout, truth)
    if reason := batch.why_undefined():
        batch.steps = []
    entropy, bits = batch.entropy(), {label: batch.information(each) for label, each in estimates.items()}
    first = _totals(batch, layout, estimates, entropy, bits)
    made = InformationPlan(
        layout=layout, alpha=alpha, grid=grid, first=first, undefined=reason, runs=truth.state.shape[1]
    )
    if reason:
        return made
    made.measured = np.array([step.index for step in batch.steps])
    made.numbers, made.sampled, made.few = truth.steps[made.measured] + 1, len(truth.steps), batch.few
    made.entropy = batch.bias_bound(entropy, None)
    for label, estimate in estimates.items():
        plugin, curve = _plain_count(batch, estimate, made.numbers) if plain else (Measure(), None)
        made.filters[label] = FilterPlan(
            bias=batch.bias_bound(bits[label], estimate),
            plugin=plugin,
            plugin_curve=curve,
            has_modes=estimate.modes is not None,
        )
    return made


def _plain_count(batch: Batch, estimate: Samples, numbers: Array) -> tuple[Measure, Curve]:
    counted = [step.truth.plain_count(batch.cells_of(estimate, step)) for step in batch.steps]
    sums, alone = batch.table([bits for bits, _ in counted]), np.mean([share for _, share in counted])
    measure = average(sums, batch.runs)
    measure.allowance = float(alone)
    if alone > SPARSE:
        measure.trusted, measure.allowance = False, 0.0
        measure.note = f"biased, up or down: {alone:.0%} of runs are alone in their pair of cells; use mi"
    return measure, _curve(numbers, sums, batch.runs, 0.0)


def total(plan: InformationPlan, first_run: int, truth: Samples, estimates: dict[str, Samples]) -> InformationTotals:
    """Each batch is estimated on its own, so that the errors of fitting average out too."""
    own, of_state = (1, ROTATION) if first_run < ALL_STEPS_RUNS else (ROTATION, STATE_ROTATION)
    totals = _total_on(plan, first_run, truth, estimates, own)
    state = plan.state and _total_on(plan.state, first_run, truth, estimates, of_state)
    return totals.model_copy(update={"state": state})


def _total_on(
    plan: InformationPlan, first_run: int, truth: Samples, estimates: dict[str, Samples], rotation: int
) -> InformationTotals:
    if not first_run:
        return plan.first
    only = plan.measured
    if len(only) >= ROTATION:
        rotation = min(rotation, len(only))
        only = only[first_run // BATCH % rotation :: rotation]
    batch = Batch(plan.grid, plan.layout, truth, first_run, only)
    bits = {label: batch.information(each) for label, each in estimates.items()}
    return _totals(batch, plan.layout, estimates, batch.entropy(), bits)


def _totals(
    batch: Batch, layout: Layout, estimates: dict[str, Samples], entropy: list[Array], bits: dict[str, list[Array]]
) -> InformationTotals:
    names = {label: _layout_modes(layout, estimate) for label, estimate in estimates.items()}
    errors = {
        label: [_differs(step.truth.cells, batch.cells_of(each, step), names[label]) for step in batch.steps]
        for label, each in estimates.items()
    }
    return InformationTotals(
        runs=batch.runs,
        entropy=batch.table(entropy),
        bits={label: batch.table(each) for label, each in bits.items()},
        errors={label: batch.table(each) for label, each in errors.items()},
        modes_compared={label: each is not None for label, each in names.items()},
    )


def _layout_modes(layout: Layout, estimate: Samples) -> Array | None:
    """The layout's index for each of the tracker's modes and for -1; None unless they are the layout's."""
    names = layout.modes if estimate.mode_names is None else estimate.mode_names
    if estimate.modes is None or not names or not set(names) <= set(layout.modes):
        return None
    return np.array([*map(layout.modes.index, names), -1])


def _differs(truth: Cells, estimate: Cells, modes: Array | None) -> Array:
    differs = (truth.boxes != estimate.boxes).any(axis=0)
    if modes is None or truth.labels is None:
        return differs
    return differs | ((modes[estimate.labels] != truth.labels) & (truth.labels >= 0))


def finish(plan: InformationPlan, totals: InformationTotals) -> dict[str, Scores]:
    finished = {}
    for label in totals.bits:
        scores = finished[label] = finish_on(plan, totals, label)
        state = finish_on(plan.state, totals.state, label) if plan.state and totals.state else scores
        if not plan.grid.components:
            state = _undefined("the grid has only modes")
        scores.measures["mi.state"] = state.measures["mi"].model_copy()
        if "mi" in state.curves:
            scores.curves["mi.state"] = state.curves["mi"]
    return finished


def _undefined(reason: str) -> Scores:
    return Scores(measures={name: Measure(note=reason) for name in NAMES})


def _mi(plan: InformationPlan, totals: InformationTotals, label: str) -> Measure:
    most = average(totals.entropy, totals.runs).value
    return judged(average(totals.bits[label], totals.runs, most), plan.filters[label].bias.overall, plan.few)


def finish_on(plan: InformationPlan, totals: InformationTotals, label: str) -> Scores:
    """The measures in `NAMES`, on the plan's own grid."""
    if plan.undefined:
        return _undefined(plan.undefined)
    own, runs = plan.filters[label], totals.runs
    if not plan.grid.components and not own.has_modes:
        return _undefined("the grid has only modes, and the tracker reports none")
    entropy, mi = average(totals.entropy, runs), _mi(plan, totals, label)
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
        "mi": _curve(plan.numbers, totals.bits[label], runs, own.bias.steps),
        "mi_plugin": own.plugin_curve,
        "truth_entropy": _curve(plan.numbers, totals.entropy, runs, plan.entropy.steps),
    }
    return Scores(
        measures=measures, curves={n: c for n, c in curves.items() if c and not math.isnan(measures[n].value)}
    )


def _ratio(plan: InformationPlan, mi: Measure, error: Measure, modes_compared: bool) -> Measure:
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


def _curve(numbers: Array, sums: Array, runs: Array, bias: Array | float) -> Curve:
    value, left_out = by_step(sums, runs)
    value, half = value.clip(0), half_width(left_out) + bias
    return Curve(x=numbers, value=value, low=(value - half).clip(0), high=value + half)
