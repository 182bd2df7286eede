"""The asymptotic information rate: beta = 2 dI / d ln N with I in nats, and dI_N = gain * N^-decay."""

import math

import numpy as np

from trackeval.data import Array
from trackeval.metrics.information.counts import BITS
from trackeval.metrics.information.grid import GridRequest, build, choose, power_of_two, spread
from trackeval.metrics.information.samples import Samples
from trackeval.metrics.information.steps import Batch, average, judged
from trackeval.metrics.information.summary import Grid, Rate
from trackeval.metrics.scores import Scores
from trackeval.metrics.values import Curve, Layout, Measure, half_width

NAMES = ("beta", "decay", "gain")
Sweep = dict[int, tuple[Samples, dict[str, Samples]]]


def rates(request: GridRequest, layout: Layout, axis: str, sweep: Sweep, grid: Grid | None = None) -> dict[str, Scores]:
    """`sweep` maps N to the truth and each filter's estimates. Without a `grid`, cells are chosen for it."""
    ns = sorted(sweep)
    labels = list(dict.fromkeys(label for n in ns for label in sweep[n][1]))
    grid = grid or fine_grid(request, layout, *sweep[ns[-1]])
    points: dict[str, list[Measure]] = {label: [] for label in labels}
    batch, judgement = None, {}
    for n in reversed(ns):
        truth, estimates = sweep[n]
        if batch is None or not _same(truth, batch.samples):
            batch = Batch(grid, layout, truth)
            if reason := batch.why_undefined():
                return {label: undefined(reason) for label in labels}
        for label in labels:
            if label not in estimates or not _has_any(estimates[label], grid):
                judgement[label] = Measure(note=f"the tracker gave no estimates at N = {n}")
                continue
            bits = batch.information(estimates[label])
            points[label].insert(0, average(batch.table(bits), batch.runs))
            if n == ns[-1]:  # the smallest errors are the hardest to measure
                bias = batch.bias_bound(bits, estimates[label]).overall
                judgement[label] = judged(points[label][0], bias, batch.few)
    runs = np.array([sweep[n][0].runs for n in ns])
    return {label: _scores(np.array(ns, float), runs, points[label], judgement[label], axis, grid) for label in labels}


def undefined(reason: str) -> Scores:
    return Scores(measures={name: Measure(note=reason) for name in NAMES})


def fine_grid(request: GridRequest, layout: Layout, truth: Samples, estimates: dict[str, Samples]) -> Grid:
    """Cells well below every filter's error, since information levels off once errors fit inside a cell."""
    asked, widths = choose(request, layout, truth), []
    for name in asked.components:
        index, period = layout.state.index(name), layout.angles.get(name)
        values = truth.state[..., index]
        with np.errstate(over="ignore", invalid="ignore"):
            errors = [each.state[..., index] - values for each in estimates.values()]
            limits = [spread(error, period) / 8 for error in errors]
            # Some runs may be far better than most, as just after a detection. Cells must resolve those too.
            limits += [2 * spread(error, period, share=0.1) for error in errors]
        whole = spread(values, period)
        width = min([whole / 1024, *filter(None, limits)])
        widths.append(power_of_two(max(width, whole / 2**30)))
    origin = "chosen for the sweep: at most an eighth of the smallest error at the largest N"
    return build(asked.components, widths, max(len(widths), 1), asked.modes, origin)


def _same(first: Samples, second: Samples) -> bool:
    modes = np.array_equal(np.asarray(first.modes), np.asarray(second.modes))
    return first is second or (modes and np.array_equal(first.state, second.state))


def _has_any(estimate: Samples, grid: Grid) -> bool:
    return bool(np.isfinite(estimate.state).any()) if grid.components else estimate.modes is not None


def _scores(ns: Array, runs: Array, points: list[Measure], judgement: Measure, axis: str, grid: Grid) -> Scores:
    if math.isnan(judgement.value):
        return undefined(judgement.note)
    groups = min(len(point.left_out) for point in points)
    left_out = np.stack([point.left_out[:groups] for point in points], axis=1)
    bias = judgement.allowance * np.sqrt(runs[-1] / runs)
    scores = fit(ns, np.array([point.value for point in points]), left_out, bias, axis, grid)
    for measure in scores.measures.values():
        measure.resolution = judgement.resolution
        if not judgement.trusted and not math.isnan(measure.value):
            measure.trusted, measure.note = False, judgement.note
    return scores


def fit(ns: Array, bits: Array, left_out: Array, bias: Array | float, axis: str, grid: Grid) -> Scores:
    """The three rates from the upper half of a curve. `left_out` is (group, N), with no groups if exact."""
    if len(ns) < 2:
        return undefined("a slope needs at least two values of N")
    upper = (ns**2 >= ns[0] * ns[-1]) | (np.arange(len(ns)) >= len(ns) - 3)
    x, curves = np.log(ns[upper]), np.vstack([bits, left_out])[:, upper] / BITS
    slope, intercept = np.polyfit(x, curves.T, 1)
    # The estimator's bias mostly cancels in a slope; allow for half of it to change along the range.
    beta = _measure(2 * slope, np.ravel(bias)[-1] / BITS / (x[-1] - x[0]))
    local = 2 * np.diff(curves) / np.diff(x)
    settled, statement = _settled(beta.value, local, ns[upper])
    if not settled:
        beta.note = "the slope has not settled"
    half = (half_width(left_out) if len(left_out) else 0.0) + bias
    rate = Rate(
        axis=axis,
        curve=Curve(x=ns, value=bits, low=(bits - half).clip(0), high=bits + half),
        fitted=(ns[upper][0], ns[-1]),
        slope=slope[0] * BITS,
        intercept=intercept[0] * BITS,
        settled=settled,
        statement=statement,
        grid=grid,
    )
    return Scores(measures={"beta": beta, **_power_law(ns[upper], np.diff(curves))}, details=[rate])


def _measure(values: Array, bias_bound: float = 0.0) -> Measure:
    return Measure(value=values[0], left_out=values[1:], allowance=bias_bound)


def _noise(values: Array) -> Array | float:
    return half_width(values[1:]) if len(values) > 2 else 0.0


def _settled(beta: float, local: Array, ns: Array) -> tuple[bool, str]:
    """Settled: the first and last pieces of the fitted range agree within a tenth, or 0.05."""
    span = f"N = {ns[0]:g} to {ns[-1]:g}"
    if local.shape[1] < 2:
        return False, f"Two values of N ({span}) cannot show whether the slope has settled."
    change, ends = local[:, -1] - local[:, 0], f"from {local[0, 0]:.2f} to {local[0, -1]:.2f}"
    tolerance = max(0.1 * abs(beta), 0.05)
    if abs(change[0]) > tolerance + _noise(change):
        return False, f"The slope has not settled: over {span} it goes {ends}, so beta is not yet the limit."
    if abs(change[0]) > tolerance or _noise(change) > 3 * tolerance:
        return False, f"The runs are too few to show whether the slope has settled: over {span} it goes {ends}."
    return True, f"The slope has settled: over {span} it goes {ends}."


def _power_law(ns: Array, rises: Array) -> dict[str, Measure]:
    """`rises` are the nats gained between consecutive N."""
    if len(ns) < 3:
        return {name: Measure(note="needs at least three values of N") for name in NAMES[1:]}
    if np.any(rises <= 0) or np.any(rises[0] <= _noise(rises)):
        return {name: Measure(note="information does not measurably rise at every N") for name in NAMES[1:]}
    middles = np.diff(ns) / np.diff(np.log(ns))  # where 1 / N equals its mean over each piece
    slope, intercept = np.polyfit(np.log(middles), np.log(rises / np.diff(ns)).T, 1)
    return {"decay": _measure(-slope), "gain": _measure(np.exp(intercept))}
